// Package objectfile reads Kubernetes objects as people keep them. Paths of files,
// folders and archives go in; each object comes out as JSON, with where it stood.
//
// A list is taken a few items at a time, so memory does not follow a file's size.
package objectfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The limits, which apply after unpacking.
const (
	MaxFileSize = 8 << 30
	// MaxObjectSize is far above the 1.5 MiB that etcd stores of one object.
	MaxObjectSize = 16 << 20
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var (
	errFileTooLarge   = fmt.Errorf("it is larger than the limit of %d GiB", MaxFileSize>>30)
	errObjectTooLarge = fmt.Errorf("one object is larger than the limit of %d MiB", MaxObjectSize>>20)
)

// Options say how to read.
type Options struct {
	Stdin io.Reader
	// Manifests forgives what kubectl apply does: an empty file, and a repeated key within an object.
	Manifests bool
	// Unread is what need not be parsed of YAML. It may then be absent from an object.
	Unread Unread
	// Progress is told now and then how many bytes have been read, after unpacking.
	Progress func(bytes int64)
}

// Object is one object. A list is never one; its items are.
type Object struct {
	Kind schema.GroupVersionKind
	JSON jsontext.Value
	// File is the path as given, joined with the path inside a folder or an archive.
	File string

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

// batch is a stretch of one file.
type batch struct {
	file    *file
	entries []entry
	// last is set on the batch that ends the file.
	last bool
	err  error
}

// splitter cuts files into batches. It runs ahead of their use, and parses YAML on several cores.
type splitter struct {
	Options
	ctx context.Context
	// queue holds the batches in the order of the files, each to arrive when it is parsed.
	queue chan chan batch
	read  atomic.Int64
}

// Read hands each object to use, in order. Its errors are of type *Error, and add the line to those of use.
func Read(paths []string, options Options, use func(Object) error) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	const mostParsers = 4
	s := &splitter{Options: options, ctx: ctx, queue: make(chan chan batch, min(runtime.GOMAXPROCS(0), mostParsers))}
	go func() {
		defer close(s.queue)
		s.splitPaths(paths)
	}()

	lists := listReader{use: use, allowEmpty: options.Manifests}
	for parsed := range s.queue {
		b := <-parsed
		if err := lists.take(b); err != nil {
			return &Error{File: b.file.name, Err: err}
		}
		if options.Progress != nil {
			options.Progress(s.read.Load())
		}
	}
	return nil
}

// send queues a batch that parse will make. It fails once nobody is reading.
func (s *splitter) send(parse func() batch) error {
	parsed := make(chan batch, 1)
	select {
	case s.queue <- parsed:
		go func() { parsed <- parse() }()
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// end queues the end of a file, or its failure.
func (s *splitter) end(f *file, err error) {
	if !errors.Is(err, context.Canceled) {
		_ = s.send(func() batch { return batch{file: f, last: true, err: err} })
	}
}

func atLine(line int, err error) error {
	return fmt.Errorf("line %d: %w", line, err)
}
