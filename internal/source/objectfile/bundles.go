package objectfile

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// neededKinds are those that are read, and the other owners of pods that are understood.
var neededKinds = append(slices.Clip(model.Kinds),
	&model.Kind{APIVersion: "v1", Name: "ReplicationController", Resource: "replicationcontrollers"},
	&model.Kind{APIVersion: "argoproj.io/v1alpha1", Name: "Rollout", Resource: "rollouts", Optional: true},
	&model.Kind{APIVersion: "keda.sh/v1alpha1", Name: "ScaledObject", Resource: "scaledobjects", Optional: true},
)

// kindNamed knows the names that kubectl and the support tools give to the files and folders of each kind. It is nil for any other.
func kindNamed(name string) *model.Kind {
	stem := strings.ReplaceAll(extensions.ReplaceAllString(filepath.Base(name), ""), "-", "")
	for _, kind := range neededKinds {
		if stem == kind.Resource || kind.Short != "" && stem == kind.Short+"s" {
			return kind
		}
	}
	return nil
}

// kindByPlace is what the file's folder or its own name says that it holds, or nil.
func (f *file) kindByPlace() *model.Kind {
	// A bundle's folders have a file for each namespace, which may itself be called jobs.
	return cmp.Or(kindNamed(filepath.Dir(f.name)), kindNamed(f.name))
}

// impliedKind is for the kindless lists of older support bundles, where only a name such as nodes.json or
// pods/shop.json says what the items are. A folder such as services may as well hold lists of any other sort.
func (f *file) impliedKind() schema.GroupVersionKind {
	kind := f.kindByPlace()
	if kind == nil || len(f.kindless) == 0 || kind.Optional && !hasName(f.kindless[0]) {
		return schema.GroupVersionKind{}
	}
	return kind.GroupVersionKind()
}

func hasName(object Object) bool {
	var partial metav1.PartialObjectMetadata
	return object.Decode(&partial) == nil && partial.Name != ""
}

var neededKind = func() string {
	var names []string
	for _, kind := range neededKinds {
		names = append(names, kind.Name)
	}
	return `kind["']?\s*:\s*["']?(` + strings.Join(names, "|") + `)(List)?\b`
}()

// An object's own kind starts a line, or is followed by its other parts. That in a reference is neither.
var (
	kindAtTop      = regexp.MustCompile(`\n` + neededKind)
	kindBeforeBody = regexp.MustCompile(neededKind + `["',\s]*(apiVersion["']?\s*:\s*["']?[\w./]+["',\s]*)?(metadata|items|spec)\b`)
)

// Write sees all of the file's text go by.
func (f *file) Write(text []byte) (int, error) {
	if f.bytesRead += int64(len(text)); f.Progress != nil {
		f.Progress(f.bytesRead)
	}
	if f.found && !f.needed {
		const longestSign = 256
		f.tail = append(f.tail, text...)
		f.needed = kindAtTop.Match(f.tail) || kindBeforeBody.Match(f.tail)
		f.tail = append(f.tail[:0], f.tail[max(len(f.tail)-longestSign, 0):]...)
	}
	return len(text), nil
}

// forgives says whether a fault only shows the file to be of no use. Damage to one that shows a needed kind is never
// forgiven, since its objects would go unjudged. One that is only named for an optional kind, and is not cut off, is skipped and so reported.
func (f *file) forgives(err error) bool {
	required := func(kind *model.Kind) bool { return kind != nil && !kind.Optional }
	switch {
	case !f.found || required(kindNamed(f.name)) || errors.Is(err, errListCutOff):
		return false
	case errors.Is(err, ErrNotAnObject):
		return true
	case errors.Is(err, errJSONCutOff) && f.kindByPlace() != nil:
		return false
	}
	return !f.needed && !required(f.kindByPlace())
}
