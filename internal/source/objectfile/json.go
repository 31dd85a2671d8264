package objectfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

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
}

// jsonScanner takes a list one item at a time.
type jsonScanner struct {
	*jsontext.Decoder
	text  *section
	limit *limitedReader
	emit  func(entry) error
	// peek looks into an object that has been scanned.
	peek *jsontext.Decoder
}

func scanJSON(text *section, emit func(entry) error) error {
	limit := &limitedReader{reader: text, left: MaxObjectSize, exceeded: errObjectTooLarge}
	s := jsonScanner{Decoder: jsontext.NewDecoder(limit, AsKubernetes), text: text, limit: limit, emit: emit, peek: new(jsontext.Decoder)}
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
	case errors.As(err, new(lineError)):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return atLine(s.text.line, errJSONCutOff)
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
		if err := s.items(schema.GroupVersionKind{}); err != nil {
			return err
		}
	case 'n':
		// Go writes an empty array so.
	default:
		return ErrNotAnObject
	}
	return s.emit(entry{role: endOfArray, Object: Object{position: position{line: s.line()}}})
}

// object copies all but the items, and keeps each field on its line.
func (s jsonScanner) object() error {
	e := entry{role: document}
	e.line, e.JSON = s.line(), []byte("{")
	for reached := e.line; s.PeekKind() != '}'; {
		token, err := s.ReadToken()
		if err != nil {
			return err
		}
		name, line := token.String(), s.line()
		if name == "items" && (s.PeekKind() == '[' || s.PeekKind() == 'n') {
			e.role = endOfList
			if token, err = s.ReadToken(); err == nil && token.Kind() == '[' {
				err = s.items(s.kindOf(e.JSON))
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
		if name == "items" {
			return fmt.Errorf("%w: items is not a list", ErrNotAnObject)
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
	e.JSON, e.Kind = append(e.JSON, '}'), s.kindOf(e.JSON)
	return s.emit(e)
}

// items takes what the list has said of its own kind so far.
func (s jsonScanner) items(list schema.GroupVersionKind) error {
	for s.PeekKind() != ']' {
		value, err := s.ReadValue()
		if err != nil {
			return err
		}
		s.limit.left = MaxObjectSize
		e := entry{role: item}
		e.JSON, e.line = value.Clone(), s.line()-bytes.Count(value, newline)
		if e.Kind = s.kindOf(e.JSON); e.Kind.Kind == "" && list.Version != "" {
			e.Kind = itemKind(list)
		}
		if err := s.emit(e); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

// kindOf stops as soon as it has both fields, which nearly always come first.
func (s jsonScanner) kindOf(object jsontext.Value) schema.GroupVersionKind {
	// The text has been scanned once, so a read can fail only at its end.
	s.peek.Reset(bytes.NewBuffer(object), AsKubernetes)
	_, _ = s.peek.ReadToken()
	var own metav1.TypeMeta
	for (own.Kind == "" || own.APIVersion == "") && s.peek.PeekKind() == '"' {
		token, _ := s.peek.ReadToken()
		name := token.String()
		value, _ := s.peek.ReadValue()
		switch name {
		case "kind":
			_ = json.Unmarshal(value, &own.Kind)
		case "apiVersion":
			_ = json.Unmarshal(value, &own.APIVersion)
		}
	}
	return own.GroupVersionKind()
}
