// Package dump reads a cluster from the saved output of kubectl get. JSON or
// YAML goes in, as a List or as several documents; a model.Snapshot comes out.
package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// Command makes a good dump.
const Command = "kubectl get nodes,namespaces,pods,replicasets,deployments,statefulsets,jobs,pdb,pv,hpa -A -o yaml"

const (
	maxFileSize = 8 << 30
	// maxObjectSize is far above the 1.5 MiB that etcd stores of one object.
	maxObjectSize = 16 << 20
)

var (
	errFileTooLarge   = fmt.Errorf("it is larger than the limit of %d GiB", maxFileSize>>30)
	errObjectTooLarge = fmt.Errorf("one object is larger than the limit of %d MiB", maxObjectSize>>20)
)

// Options choose what to keep.
type Options struct {
	Scope model.Scope
	// Detail keeps what explanations and plans need; see model.Converter.
	Detail bool
}

// Dump is a saved cluster.
type Dump struct {
	*model.Store
	// Warnings name what the dump seems to lack, and the figures that suffer.
	Warnings []string
}

// Watches is empty, as a dump is not live.
func (*Dump) Watches() []model.Watch {
	return nil
}

// Open reads the file at path, or stdin if the path is "-". Its errors end with Command.
func Open(path string, stdin io.Reader, options Options) (*Dump, error) {
	dump, err := open(path, stdin, options)
	if err != nil {
		if path == "-" {
			path = "standard input"
		}
		return nil, fmt.Errorf("cannot read a cluster from %s: %w\nMake a dump with: %s > cluster.yaml", path, err, Command)
	}
	return dump, nil
}

func open(path string, stdin io.Reader, options Options) (*Dump, error) {
	if path == "-" {
		return read(stdin, options)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, errFileTooLarge
	}
	return read(file, options)
}

func read(raw io.Reader, options Options) (*Dump, error) {
	limited := &limitedReader{raw, maxFileSize, errFileTooLarge}
	text := bufio.NewReaderSize(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())), 64<<10)
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}

	l := newLoader(options)
	switch head = bytes.TrimSpace(head); {
	case bytes.HasPrefix(head, []byte("{")), bytes.HasPrefix(head, []byte("[")):
		err = readJSON(text, l)
	case bytes.HasPrefix(head, []byte("NAME ")), bytes.HasPrefix(head, []byte("NAMESPACE ")):
		err = errors.New("it is a table, printed without -o yaml or -o json")
	default:
		err = readYAML(text, l)
	}
	if err != nil {
		return nil, err
	}
	return l.finish()
}

// limitedReader fails past its limit, where io.LimitReader would pass for a whole file.
type limitedReader struct {
	reader   io.Reader
	left     int64
	exceeded error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, r.exceeded
	}
	n, err := r.reader.Read(p)
	r.left -= int64(n)
	return n, err
}
