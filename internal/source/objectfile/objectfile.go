// Package objectfile reads Kubernetes objects as people keep them. Paths of files,
// folders and archives go in; each object comes out as JSON, with where it stood.
//
// A list is taken a few items at a time, so memory does not follow a file's size.
package objectfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The limits, which apply after unpacking.
const (
	MaxFileSize = 8 << 30
	// MaxObjectSize is far above the 1.5 MiB that etcd stores of one object.
	MaxObjectSize = 16 << 20
	// maxValues bounds an object too, since a parser needs some 250 bytes for each value, however short.
	maxValues = 500_000
	// maxKindless is for the items that wait in memory until their list says its kind.
	maxKindless = 1 << 30
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var (
	errFileTooLarge   = fmt.Errorf("it is larger than the limit of %d GiB", MaxFileSize>>30)
	errObjectTooLarge = fmt.Errorf("one object is larger than the limit of %d MiB", MaxObjectSize>>20)
	errTooManyValues  = fmt.Errorf("an object, or a YAML list in brackets, is past the limit of %d values; "+
		"give a long list as kubectl prints it", maxValues)
	errKindless = fmt.Errorf("a list names its kind only after more than the limit of %d items or %d GiB", maxValues, maxKindless>>30)
)

// Options say how to read.
type Options struct {
	Stdin io.Reader
	// AllowEmpty forgives an empty file, as kubectl apply does.
	AllowEmpty bool
	// Progress is told now and then how many bytes have been read, after unpacking.
	Progress func(bytes int64)
	// Skipped is told of each file in a folder or an archive that was passed over, whole or in part, and why.
	Skipped func(*Error)
}

// Object is one object. A list is never one; its items are.
type Object struct {
	Kind schema.GroupVersionKind
	JSON jsontext.Value
	// File is the path as given, joined with the path inside a folder or an archive.
	File string
	// Template is the file of a chart that Helm says it rendered the object from.
	Template string

	position
}

// Error says which file could not be read.
type Error struct {
	File string
	Err  error
}

func (e *Error) Error() string { return DisplayName(e.File) + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// DisplayName names a path in a message.
func DisplayName(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

type reader struct {
	Options
	use func(Object) error
	// bytesRead is over all files.
	bytesRead int64
	// folders holds the real path of each that has been read, since links can form a loop.
	folders map[string]bool
}

// Read hands each object to use, in order. Its errors are of type *Error, and add the line to those of use.
func Read(paths []string, options Options, use func(Object) error) error {
	r := &reader{Options: options, use: use, folders: map[string]bool{}}
	for i, path := range paths {
		// Standard input can be read only once.
		if slices.Contains(paths[:i], path) {
			continue
		}
		if err := r.readPath(path); err != nil {
			return err
		}
	}
	return nil
}

// hasTooManyValues counts the marks that can start one, in text or not.
func hasTooManyValues(text []byte) bool {
	values := 0
	for _, mark := range []byte(",:-[{?") {
		values += bytes.Count(text, []byte{mark})
	}
	return values > maxValues
}

type lineError struct{ error }

func (e lineError) Unwrap() error { return e.error }

func atLine(line int, err error) error {
	return lineError{fmt.Errorf("line %d: %w", line, err)}
}
