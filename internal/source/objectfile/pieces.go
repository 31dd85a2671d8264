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

const maxExpansion = 2 * MaxObjectSize

var errExpansion = fmt.Errorf("its aliases expand past the limit of %d MiB", maxExpansion>>20)

// parse converts the piece to JSON as kubectl would, and scans that.
func (p piece) parse() ([]entry, error) {
	converted, err := p.toJSON(p.text)
	if err != nil {
		// Blank lines above make the parser's line numbers those of the file.
		converted, err = p.toJSON(append(bytes.Repeat(newline, p.firstLine-1), p.text...))
	}
	if err != nil || string(converted) == "null" {
		return nil, err
	}
	if converted[0] != '{' && converted[0] != '[' {
		return []entry{{Object: Object{position: position{line: p.contentLine}}}}, nil
	}

	tree := sync.OnceValue(func() *yamltree.Node { return parseTree(p.text) })
	var entries []entry
	text := &section{text: bufio.NewReader(bytes.NewReader(converted)), line: p.contentLine}
	err = scanJSON(text, func(e entry) error {
		index := len(entries)
		e.Template = p.template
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

var (
	// anchorName is what the parser takes after an ampersand. Shell commands are full of other ampersands.
	anchorName = regexp.MustCompile(`&[\w-]`)
	goTemplate = regexp.MustCompile(`\{\{-? *(\.|include|if|toYaml|template)`)
)

func (p piece) toJSON(text []byte) ([]byte, error) {
	if hasTooManyValues(text) {
		return nil, atLine(p.contentLine, errTooManyValues)
	}
	// Vetting parses the text twice, which the block style that kubectl writes never needs.
	if mayAlias := bytes.ContainsRune(text, '*') && anchorName.Match(text); !mayAlias && (!p.mayEndEarly || !p.endsDocument) {
		if converted, err := yaml.YAMLToJSONStrict(text); err == nil {
			return converted, nil
		}
	}
	if err := vet(text); err != nil {
		return nil, atLine(p.contentLine, err)
	}
	converted, err := yaml.YAMLToJSON(text)
	switch {
	case err == nil:
		return converted, nil
	case goTemplate.Match(text):
		return nil, fmt.Errorf("it is not valid YAML: %.300s; if this is a chart's template, read the output of helm template", err.Error())
	}
	return nil, fmt.Errorf("it is cut off or not valid YAML: %.300s", err.Error())
}

// vet refuses what the parser would drop in silence, or choke on. It leaves errors of syntax to the parser.
func vet(text []byte) error {
	documents := yamltree.NewDecoder(bytes.NewReader(text))
	var root yamltree.Node
	if valid := documents.Decode(&root) == nil; !valid {
		return nil
	}
	if !errors.Is(documents.Decode(new(yamltree.Node)), io.EOF) {
		return errors.New("more text follows the document that starts here; put --- between documents")
	}
	_, err := measure(&root, map[*yamltree.Node]int{})
	return err
}

// measure gives a node's size with its aliases written out. The parser limits only their number.
func measure(node *yamltree.Node, anchored map[*yamltree.Node]int) (int, error) {
	if node.Kind == yamltree.AliasNode {
		// An alias inside its own anchor never ends.
		return cmp.Or(anchored[node.Alias], maxExpansion), nil
	}
	size, seen := 1+len(node.Value), map[string]bool{}
	for i, child := range node.Content {
		// Of other repeated keys the last counts, as for kubectl. With these, one object would replace another.
		if key := child.Value; node.Kind == yamltree.MappingNode && i%2 == 0 && (key == "kind" || key == "metadata" || key == "items") {
			if seen[key] {
				return 0, fmt.Errorf("key %q already set; put --- between documents", key)
			}
			seen[key] = true
		}
		more, err := measure(child, anchored)
		if size += more; err != nil || size > maxExpansion {
			return 0, cmp.Or(err, errExpansion)
		}
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size, nil
}
