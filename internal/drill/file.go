package drill

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const maxRecordSize = 256 << 20

// Read reads a record that this or an earlier version wrote.
func Read(r io.Reader) (*Record, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxRecordSize))
	if err != nil {
		return nil, err
	}
	// The version is read alone first, since a newer format may give other fields new types.
	var header struct {
		Kind          string `json:"kind"`
		FormatVersion int    `json:"formatVersion"`
	}
	switch err := json.Unmarshal(content, &header); {
	case err != nil:
		return nil, fmt.Errorf("it is cut off, or is not a drill's JSON record: %w", err)
	case header.Kind != recordKind || header.FormatVersion < 1:
		return nil, fmt.Errorf("it is not a drill's record, which has kind %s and a formatVersion", recordKind)
	case header.FormatVersion > formatVersion:
		return nil, fmt.Errorf("it has format version %d, and this kubectl-spread reads up to version %d; use a newer one", header.FormatVersion, formatVersion)
	}
	var record Record
	if err := json.Unmarshal(content, &record); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if !slices.Contains([]Outcome{Running, Converged, TimedOut, Interrupted}, record.Outcome) || (record.Outcome == Converged) != (record.SecondsToConverge != nil) {
		return nil, fmt.Errorf("it is damaged: the outcome %q is unknown, or does not go with secondsToConverge", record.Outcome)
	}
	return &record, nil
}

// File keeps the record of a running drill on disk.
type File struct {
	path string
	// own is the file as it was last written, so that anyone else's is never replaced.
	own fs.FileInfo
}

// Create saves a first record, and fails if the path is taken.
func Create(path string, record *Record) (*File, error) {
	empty, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and a record never overwrites a file", path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot save a record: %w", err)
	}
	f := &File{path: path}
	f.own, err = empty.Stat()
	if err := errors.Join(err, empty.Close()); err != nil {
		return nil, err
	}
	return f, f.Save(record)
}

// Save replaces the record in one step, so that a crash leaves the last one whole.
func (f *File) Save(record *Record) error {
	if err := f.save(record); err != nil {
		return fmt.Errorf("cannot save the record to %s: %w", f.path, err)
	}
	return nil
}

func (f *File) save(record *Record) error {
	if now, err := os.Stat(f.path); err == nil && (!os.SameFile(now, f.own) || now.Size() != f.own.Size()) {
		return errors.New("something else has written that file since")
	}
	text, err := terminal.JSON(record)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(f.path), ".drill-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	// Some mounted file systems have no modes, and the record matters more.
	_ = next.Chmod(f.own.Mode())
	_, writeErr := next.WriteString(text)
	written, statErr := next.Stat()
	if err := errors.Join(writeErr, statErr, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), f.path); err != nil {
		return err
	}
	f.own = written
	return nil
}
