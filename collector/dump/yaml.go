package dump

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"sigs.k8s.io/yaml"
)

// A YAML parser needs some thirty times a document's size in memory, and a List is
// one document. So a List longer than pieceSize is parsed in pieces, cut between items.
const pieceSize = 2 << 20

type yamlReader struct {
	loader *loader
	piece  []byte
	// firstLine is the line of the file that the piece's first stands for.
	firstLine int
	// inItems is true from "items:" to the next key, and dash is how each item's first line starts.
	inItems bool
	dash    []byte
	// head is the length of what comes before the first item. Every piece starts with it.
	head int
}

func readYAML(text io.Reader, l *loader) error {
	r := yamlReader{loader: l, firstLine: 1}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxObjectSize)
	for number := 1; lines.Scan(); number++ {
		if err := r.line(lines.Bytes(), number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errObjectTooLarge
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	return r.parse(true)
}

func (r *yamlReader) line(line []byte, number int) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	var err error
	switch {
	case len(content) == 0 || content[0] == '#':
	case startsWord(line, "---"):
		err = r.parse(true)
		*r = yamlReader{loader: r.loader, piece: r.piece[:0], firstLine: number}
	case startsWord(line, "items:"):
		// Outputs that were appended to one file have no "---" between them.
		if r.dash != nil {
			return fmt.Errorf("line %d starts a second List in one document; put a line of --- between the outputs", number)
		}
		r.inItems = true
	case r.inItems && startsWord(content, "-") && (r.dash == nil || indent == len(r.dash)-1):
		if r.dash == nil {
			r.dash, r.head = slices.Clone(line[:indent+1]), len(r.piece)
		}
		if len(r.piece) > pieceSize+r.head {
			err = r.parse(false)
			r.piece = r.piece[:r.head]
			r.firstLine = number - bytes.Count(r.piece, []byte("\n"))
		}
	case indent == 0:
		r.inItems = false
	}
	r.piece = append(append(r.piece, line...), '\n')
	if err == nil && len(r.piece) > pieceSize+maxObjectSize {
		return errObjectTooLarge
	}
	return err
}

func startsWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

func (r *yamlReader) parse(endsDocument bool) error {
	if expandsTooFar(r.piece) {
		return fmt.Errorf("its aliases expand past the limit of %d MiB", maxExpansion>>20)
	}
	// Strictness catches a repeated key, where one object would silently replace another.
	converted, err := yaml.YAMLToJSONStrict(r.piece)
	if err != nil {
		// Blank lines in place of the earlier pieces make the parser's line numbers those of the file.
		_, err = yaml.YAMLToJSONStrict(append(bytes.Repeat([]byte("\n"), r.firstLine-1), r.piece...))
		return fmt.Errorf("it is cut off or not valid YAML: %.300s", err.Error())
	}
	if string(converted) == "null" {
		return nil
	}
	if converted[0] == '[' {
		return readJSON(bytes.NewReader(converted), r.loader)
	}
	var list struct {
		Items []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(converted, &list); err != nil {
		return errNotAnObject
	}
	for _, item := range list.Items {
		if err := r.loader.item(item); err != nil {
			return err
		}
	}
	if !endsDocument {
		return nil
	}
	return r.loader.document(converted, list.Items != nil)
}
