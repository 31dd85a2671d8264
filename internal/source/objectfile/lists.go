package objectfile

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	errNotAnObject = errors.New("it holds text or a value that is not a Kubernetes object")
	errEmpty       = errors.New("it is empty")
)

// listReader gives each item its kind, and sees that each list is whole.
type listReader struct {
	use        func(Object) error
	allowEmpty bool

	// The rest is about the present file.
	entries  int
	skipping bool
	kindless *spool
	decoder  jsontext.Decoder
}

func (r *listReader) take(b batch) error {
	if !r.skipping {
		err := r.takeEntries(b)
		if err != nil && !b.file.forgives(err) {
			return err
		}
		r.skipping = err != nil
	}
	if b.last {
		r.entries, r.skipping, r.kindless = 0, false, nil
	}
	return nil
}

func (r *listReader) takeEntries(b batch) error {
	for _, e := range b.entries {
		r.entries++
		e.File = b.file.name
		// A value of another sort must not hide the objects that follow it.
		if err := r.takeEntry(b.file, e); err != nil && !b.file.forgives(err) {
			return err
		}
	}
	if b.last && b.err == nil && r.entries == 0 && !r.allowEmpty {
		return errEmpty
	}
	return b.err
}

func (r *listReader) takeEntry(f *file, e entry) error {
	var err error
	switch {
	case e.role == item:
		return r.takeItem(e)
	case e.role == endOfArray:
		return r.release(e.File, f.impliedKind(), fmt.Errorf("%w: an item has no kind", errNotAnObject))
	case e.Kind.Kind == "" && (e.role == endOfList || e.Kind.Version != ""):
		err = errors.New("a document has no kind, as if the file were cut off")
	case e.Kind.Kind == "":
		err = errNotAnObject
	case e.role == document && !strings.HasSuffix(e.Kind.Kind, "List"):
		return r.hand(e.Object)
	case continues(e.JSON):
		err = errors.New("it is cut off: it holds only the first page of a list")
	default:
		return r.release(e.File, itemKind(e.Kind), errors.New("it is cut off, or an item has no kind"))
	}
	return atLine(e.Line(), err)
}

func (r *listReader) takeItem(e entry) error {
	if e.JSON.Kind() != '{' {
		return atLine(e.Line(), errNotAnObject)
	}
	if e.Kind = r.ownKind(e.JSON); e.Kind.Kind == "" && e.list.APIVersion != "" {
		e.Kind = itemKind(e.list.GroupVersionKind())
	}
	switch e.Kind.Kind {
	case "":
		if r.kindless == nil {
			r.kindless = newSpool()
		}
		return r.kindless.encoder.Encode(spooled{JSON: e.JSON, Line: e.line})
	case "List":
		return atLine(e.Line(), errors.New("it holds a List inside a List"))
	}
	if strings.HasSuffix(e.Kind.Kind, "List") && hasItems(e.JSON) {
		return atLine(e.Line(), fmt.Errorf("it holds a %s inside a List", e.Kind.Kind))
	}
	return r.hand(e.Object)
}

func (r *listReader) hand(object Object) error {
	if err := r.use(object); err != nil {
		var mismatch *fieldError
		if errors.As(err, &mismatch) {
			return atLine(object.Line(pathOf(mismatch.JSONPointer)...), err)
		}
		return atLine(object.Line(), err)
	}
	return nil
}

// ownKind stops as soon as it has both fields, which nearly always come first.
func (r *listReader) ownKind(object jsontext.Value) schema.GroupVersionKind {
	// The object is valid JSON, so no read can fail.
	r.decoder.Reset(bytes.NewBuffer(object), AsKubernetes)
	_, _ = r.decoder.ReadToken()
	var own metav1.TypeMeta
	for (own.Kind == "" || own.APIVersion == "") && r.decoder.PeekKind() == '"' {
		token, _ := r.decoder.ReadToken()
		name := token.String()
		value, _ := r.decoder.ReadValue()
		switch name {
		case "kind":
			own.Kind = unquote(value)
		case "apiVersion":
			own.APIVersion = unquote(value)
		}
	}
	return own.GroupVersionKind()
}

func itemKind(list schema.GroupVersionKind) schema.GroupVersionKind {
	list.Kind = strings.TrimSuffix(list.Kind, "List")
	return list
}

func continues(list jsontext.Value) bool {
	var page metav1.List
	return json.Unmarshal(list, &page, AsKubernetes) == nil && page.Continue != ""
}

func hasItems(object jsontext.Value) bool {
	var list struct {
		Items jsontext.Value `json:"items"`
	}
	return json.Unmarshal(object, &list, AsKubernetes) == nil && list.Items != nil
}

// spool holds the items of a list such as a PodList, whose kind is printed after them.
// They are so alike that compression leaves a small part of their size.
type spool struct {
	packed  bytes.Buffer
	packer  *s2.Writer
	encoder *gob.Encoder
}

type spooled struct {
	JSON []byte
	Line int
}

func newSpool() *spool {
	s := &spool{}
	s.packer = s2.NewWriter(&s.packed, s2.WriterConcurrency(1), s2.WriterBlockSize(batchSize))
	s.encoder = gob.NewEncoder(s.packer)
	return s
}

// release hands on the items that waited for their kind.
func (r *listReader) release(file string, kind schema.GroupVersionKind, ifUnknown error) error {
	waiting := r.kindless
	if waiting == nil {
		return nil
	}
	r.kindless = nil
	if err := waiting.packer.Close(); err != nil {
		return err
	}
	for items := gob.NewDecoder(s2.NewReader(&waiting.packed)); ; {
		var next spooled
		if err := items.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if kind.Kind == "" {
			return atLine(next.Line, ifUnknown)
		}
		if err := r.hand(Object{Kind: kind, JSON: next.JSON, File: file, position: position{line: next.Line}}); err != nil {
			return err
		}
	}
}
