package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// filenames is the value of -f.
type filenames []string

func (f *filenames) Type() string   { return "path" }
func (f *filenames) String() string { return strings.Join(*f, ",") }

func (f *filenames) Set(text string) error {
	*f = append(*f, splitPaths(text)...)
	return nil
}

func (s *source) readsStdin() bool {
	return slices.Contains(s.files, objectfile.Stdin)
}

// splitPaths parts a list at its commas as kubectl does, unless a file has that very name.
func splitPaths(text string) []string {
	if _, err := os.Stat(text); err == nil {
		return []string{text}
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func openDump(paths []string, scope model.Scope, quiet bool) (*dump.Dump, error) {
	options := dump.Options{Scope: scope, Detail: true}
	if !quiet {
		progress := terminal.NewProgress(os.Stderr)
		defer progress.Clear()
		options.Progress = progress.Bytes
	}
	return dump.OpenAll(paths, os.Stdin, options)
}

// readingFrom returns a copy that reads these paths, or the live cluster if there are none.
func (s *source) readingFrom(paths []string) *source {
	other := *s
	other.files = paths
	return &other
}
