package objectfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The faults of a file that is not damaged, and yet gives no object.
var (
	ErrNotAnObject = errors.New("it holds text or a value that is not a Kubernetes object")
	ErrEmpty       = errors.New("it is empty")
)

var (
	errListCutOff = errors.New("it is cut off, or an item has no kind")
	errJSONCutOff = errors.New("it is cut off in the middle of the JSON")
)

// take gives each item its kind, and sees that each list is whole.
func (f *file) take(e entry) error {
	f.entries++
	e.File = f.name
	var err error
	switch {
	case e.role == item:
		err = f.takeItem(e)
	case e.role == endOfList && e.Kind.Empty() && len(f.kindless) > 0, e.role == endOfArray:
		err = f.release(f.impliedKind(), fmt.Errorf("%w: an item has no kind", ErrNotAnObject))
	case e.Kind.Kind == "" && len(f.kindless) > 0:
		err = atLine(e.line, errListCutOff)
	case e.Kind.Kind == "" && (e.role == endOfList || e.Kind.Version != ""):
		err = atLine(e.line, errors.New("a document has no kind, as if the file were cut off"))
	case e.Kind.Kind == "":
		err = atLine(e.line, ErrNotAnObject)
	case e.role == document && !strings.HasSuffix(e.Kind.Kind, "List"):
		err = f.hand(e.Object)
	case listOf(e.JSON).Continue != "":
		err = atLine(e.line, errors.New("it is cut off: it holds only the first page of a list"))
	default:
		err = f.release(itemKind(e.Kind), errListCutOff)
	}
	// A value of another sort must not hide the objects that follow it.
	if errors.Is(err, ErrNotAnObject) && f.forgives(err) {
		f.stray, err = cmp.Or(f.stray, err), nil
	}
	return err
}

func (f *file) takeItem(e entry) error {
	switch {
	case e.JSON.Kind() != '{':
		return atLine(e.line, ErrNotAnObject)
	case e.Kind.Kind == "":
		f.kindless = append(f.kindless, e.Object)
		if f.kindlessBytes += len(e.JSON); f.kindlessBytes > maxKindless || len(f.kindless) > maxValues {
			return atLine(e.line, errKindless)
		}
		return nil
	case strings.HasSuffix(e.Kind.Kind, "List") && listOf(e.JSON).Items != nil:
		return atLine(e.line, fmt.Errorf("it holds a %s inside a List", e.Kind.Kind))
	}
	return f.hand(e.Object)
}

// release hands on the items that waited for their kind.
func (f *file) release(kind schema.GroupVersionKind, ifUnknown error) error {
	waiting := f.kindless
	f.kindless, f.kindlessBytes = nil, 0
	for _, object := range waiting {
		if object.Kind = kind; kind.Kind == "" {
			return atLine(object.line, ifUnknown)
		}
		if err := f.hand(object); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) hand(object Object) error {
	if hasTooManyValues(object.JSON) {
		return atLine(object.line, errTooManyValues)
	}
	err := f.use(object)
	if mismatch, isMismatch := errors.AsType[*fieldError](err); isMismatch {
		return atLine(object.Line(mismatch.path()...), err)
	} else if err != nil {
		return atLine(object.line, err)
	}
	return nil
}

func itemKind(list schema.GroupVersionKind) schema.GroupVersionKind {
	list.Kind = strings.TrimSuffix(list.Kind, "List")
	return list
}

// listOf is as full as the object's fields allow.
func listOf(object jsontext.Value) (list metav1.List) {
	_ = json.Unmarshal(object, &list, AsKubernetes)
	return list
}
