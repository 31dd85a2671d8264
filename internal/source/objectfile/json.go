package objectfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// batchSize is large enough to make the handing over cheap.
const batchSize = 256 << 10

// AsKubernetes reads JSON as the API server does: of a repeated name, the last counts.
var AsKubernetes = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// role is an entry's part in its file.
type role int

const (
	// A document stands alone.
	document role = iota
	item
	// endOfList is what a list says of itself, without its items.
	endOfList
	endOfArray
)

type entry struct {
	Object
	role role
	// list is what an item's list had said of its type before the item.
	list metav1.TypeMeta
}

func (s *splitter) splitJSON(f *file, text *section) error {
	var entries []entry
	size := 0
	flush := func() error {
		full := batch{file: f, entries: entries}
		entries, size = nil, 0
		return s.send(func() batch { return full })
	}
	err := scanJSON(text, func(e entry) error {
		entries = append(entries, e)
		if size += len(e.JSON) + 1; size < batchSize {
			return nil
		}
		return flush()
	})
	return errors.Join(err, flush())
}

// jsonScanner takes a list one item at a time.
type jsonScanner struct {
	*jsontext.Decoder
	text  *section
	limit *limitedReader
	emit  func(entry) error
}

func scanJSON(text *section, emit func(entry) error) error {
	limit := &limitedReader{reader: text, left: MaxObjectSize, exceeded: errObjectTooLarge}
	s := jsonScanner{Decoder: jsontext.NewDecoder(limit, AsKubernetes), text: text, limit: limit, emit: emit}
	for {
		opening, err := s.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.document(opening.Kind())
		}
		if err != nil {
			return s.locate(err)
		}
	}
}

// line is that of the last byte scanned.
func (s jsonScanner) line() int {
	return s.text.line - bytes.Count(s.UnreadBuffer(), newline)
}

func (s jsonScanner) locate(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return atLine(s.text.line, errors.New("it is cut off in the middle of the JSON"))
	case errors.Is(err, errObjectTooLarge):
		return atLine(s.line(), errObjectTooLarge)
	case !errors.As(err, &syntax):
		return atLine(s.line(), err)
	}
	unread := s.UnreadBuffer()
	at := min(max(int(syntax.ByteOffset-s.InputOffset()), 0), len(unread))
	line := s.line() + bytes.Count(unread[:at], newline)
	if s.StackDepth() == 0 {
		rest, _ := io.ReadAll(io.LimitReader(s.text, 200))
		stray, _, _ := bytes.Cut(bytes.TrimSpace(append(bytes.Clone(unread), rest...)), newline)
		return atLine(line, strayText(stray))
	}
	return atLine(line, fmt.Errorf("the JSON is not valid after byte %d: %w", syntax.ByteOffset, syntax.Err))
}

func (s jsonScanner) document(opening jsontext.Kind) error {
	switch opening {
	case '{':
		return s.object()
	case '[':
		if err := s.items(metav1.TypeMeta{}); err != nil {
			return err
		}
	case 'n':
		// Go writes an empty array so.
	default:
		return errNotAnObject
	}
	return s.emit(entry{role: endOfArray, Object: Object{position: position{line: s.line()}}})
}

// object copies all but the items, and keeps each field on its line.
func (s jsonScanner) object() error {
	e := entry{role: document}
	e.line, e.JSON = s.line(), []byte("{")
	var own metav1.TypeMeta
	for reached := e.line; s.PeekKind() != '}'; {
		token, err := s.ReadToken()
		if err != nil {
			return err
		}
		name, line := token.String(), s.line()
		if name == "items" && (s.PeekKind() == '[' || s.PeekKind() == 'n') {
			e.role = endOfList
			if token, err = s.ReadToken(); err == nil && token.Kind() == '[' {
				err = s.items(own)
			}
			if err != nil {
				return err
			}
			reached = s.line()
			continue
		}
		value, err := s.ReadValue()
		if err != nil {
			return err
		}
		switch name {
		case "items":
			return fmt.Errorf("%w: items is not a list", errNotAnObject)
		case "kind":
			own.Kind = unquote(value)
		case "apiVersion":
			own.APIVersion = unquote(value)
		}
		if len(e.JSON) > 1 {
			e.JSON = append(e.JSON, ',')
		}
		e.JSON, _ = jsontext.AppendQuote(append(e.JSON, bytes.Repeat(newline, line-reached)...), name)
		e.JSON = append(append(e.JSON, ':'), value...)
		reached = s.line()
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	s.limit.left = MaxObjectSize
	e.JSON, e.Kind = append(e.JSON, '}'), own.GroupVersionKind()
	return s.emit(e)
}

func (s jsonScanner) items(list metav1.TypeMeta) error {
	for s.PeekKind() != ']' {
		value, err := s.ReadValue()
		if err != nil {
			return err
		}
		s.limit.left = MaxObjectSize
		e := entry{role: item, list: list}
		e.JSON, e.line = value.Clone(), s.line()-bytes.Count(value, newline)
		if err := s.emit(e); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

// unquote is empty for a value that is not a string.
func unquote(value jsontext.Value) string {
	text, _ := jsontext.AppendUnquote(nil, value)
	return string(text)
}
