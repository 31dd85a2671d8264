package objectfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	yamltree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// parse converts the piece to JSON as kubectl would, and scans that.
func (p piece) parse(options Options) ([]entry, error) {
	start := cmp.Or(p.contentLine, p.firstLine)
	converted, err := toJSON(options.Unread.prune(p.text), options.Manifests)
	if err != nil {
		// An alias may need what was pruned. Blank lines above make the parser's line numbers those of the file.
		converted, err = toJSON(append(bytes.Repeat(newline, p.firstLine-1), p.text...), options.Manifests)
	}
	if errors.Is(err, errExpansion) {
		return nil, atLine(start, err)
	} else if err != nil {
		return nil, fmt.Errorf("it is cut off or not valid YAML: %.300s%s", err.Error(), p.hint())
	}
	if p.mayEndEarly && p.endsDocument && hasMoreAfterDocument(p.text) {
		return nil, atLine(start, errors.New("more text follows the document that starts here; put --- between documents"))
	}
	if string(converted) == "null" {
		return nil, nil
	}
	if converted[0] != '{' && converted[0] != '[' {
		return nil, atLine(start, errNotAnObject)
	}

	tree := sync.OnceValue(func() *yamltree.Node { return parseTree(p.text) })
	var entries []entry
	text := &section{text: bufio.NewReader(bytes.NewReader(converted)), line: start}
	err = scanJSON(text, func(e entry) error {
		index := len(entries)
		e.tree = func() (*yamltree.Node, int) {
			node := tree()
			if e.role == item {
				if converted[0] == '{' {
					_, node = child(node, "items")
				}
				_, node = child(node, strconv.Itoa(index))
			}
			return node, p.firstLine - 1
		}
		if e.role == item && index < len(p.itemLines) {
			e.line = p.itemLines[index]
		}
		if e.role == item || p.endsDocument {
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

func hasMoreAfterDocument(text []byte) bool {
	documents := yamltree.NewDecoder(bytes.NewReader(text))
	var node yamltree.Node
	return documents.Decode(&node) == nil && !errors.Is(documents.Decode(&node), io.EOF)
}

var goTemplate = regexp.MustCompile(`\{\{-? *(\.|include|if|toYaml|template)`)

func (p piece) hint() string {
	if goTemplate.Match(p.text) {
		return "; if this is a chart's template, read the output of helm template"
	}
	return ""
}

// repeatedObject is the parser's complaint when a "---" is missing between two objects.
var repeatedObject = regexp.MustCompile(`key "(kind|metadata|items)" already set`)

func toJSON(text []byte, allowRepeatedKeys bool) ([]byte, error) {
	if expandsTooFar(text) {
		return nil, errExpansion
	}
	// Strictness catches a repeated key, where one object would silently replace another.
	converted, err := yaml.YAMLToJSONStrict(text)
	if err != nil && allowRepeatedKeys && !repeatedObject.MatchString(err.Error()) {
		return yaml.YAMLToJSON(text)
	}
	return converted, err
}
