package objectfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	newline   = []byte("\n")
	logsStart = []byte("==== START logs for container ")

	startOfJSON = regexp.MustCompile(`^(\[\s*)?(\{\s*("|\}|$)|\[|\]|"|$)|^null$`)
	// textAboveJSON has the first line, if JSON starts on a later one of the same document.
	textAboveJSON = regexp.MustCompile(`^([^#{\s-].*)\n(?:(?:[^\n-].*)?\n)*?\{\s*"`)
	table         = regexp.MustCompile(`^NAME(SPACE)? `)
)

const bufferSize = 64 << 10

// readText reads the file, and decides what a fault in it means.
func (f *file) readText(raw io.Reader) error {
	f.tail = []byte("\n")
	decoded := io.TeeReader(transform.NewReader(raw, unicode.BOMOverride(unicode.UTF8.NewDecoder())), f)
	err := cmp.Or(f.readSections(decoded), f.stray)
	if err == nil && f.entries == 0 && !f.AllowEmpty {
		err = ErrEmpty
	}
	if err == nil || !f.forgives(err) {
		return err
	}
	// What is needed may come after the fault.
	if _, unread := io.Copy(io.Discard, decoded); unread != nil || !f.forgives(err) {
		return cmp.Or(unread, err)
	}
	f.skip(f.name, err)
	return nil
}

// readSections reads what stands between the logs that kubectl cluster-info dump prints.
func (f *file) readSections(decoded io.Reader) error {
	text := &section{text: bufio.NewReaderSize(decoded, bufferSize), line: 1, atLineStart: true}
	head, err := text.text.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	read, err := f.chooseFormat(head)
	for more := true; more && err == nil; {
		if err = read(text); err == nil {
			more, err = text.skipLogs()
		}
	}
	return err
}

func (f *file) chooseFormat(head []byte) (func(*section) error, error) {
	start := bytes.TrimSpace(head)
	line := 1 + bytes.Count(head[:bytes.Index(head, start)], newline)
	switch {
	case len(start) == 0:
		return f.readYAML, nil
	case bytes.IndexByte(head, 0) >= 0 && bytes.IndexByte(head, 0) < 16:
		return nil, errors.New("it is not text, gzip or tar; unpack it first, or save UTF-16 with a byte-order mark")
	case start[0] != '"' && startOfJSON.Match(start):
		return func(text *section) error { return scanJSON(text, f.take) }, nil
	case table.Match(start):
		return nil, errors.New("it is a table, printed without -o yaml or -o json")
	}
	if above := textAboveJSON.FindSubmatch(start); above != nil {
		return nil, atLine(line, strayText(above[1]))
	}
	return f.readYAML, nil
}

func strayText(line []byte) error {
	return fmt.Errorf("%.200q is not part of any object; remove it, and keep kubectl's standard error out of the file",
		bytes.TrimSpace(line))
}

// section reads as far as the next container's logs.
type section struct {
	text *bufio.Reader
	// line is that of the next byte.
	line        int
	atLineStart bool
}

func (s *section) Read(p []byte) (int, error) {
	// Looking a little further shows the whole of any marker that starts within p.
	want := min(len(p), s.text.Size()/2)
	ahead, err := s.text.Peek(want + len(logsStart))
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if len(ahead) == 0 || s.atLineStart && bytes.HasPrefix(ahead, logsStart) {
		return 0, io.EOF
	}
	// Stopping at a marker that is inside a line does no harm: the next read goes on.
	if at := bytes.Index(ahead[1:], logsStart); at >= 0 {
		ahead = ahead[:at+1]
	}
	n := copy(p[:want], ahead)
	s.line += bytes.Count(p[:n], newline)
	s.atLineStart = n > 0 && p[n-1] == '\n'
	return s.text.Discard(n)
}

// skipLogs passes over the logs at which a read ended, and says whether there were any.
func (s *section) skipLogs() (bool, error) {
	opening, err := s.text.ReadSlice('\n')
	if len(opening) == 0 {
		return false, nil
	}
	firstLine := s.line
	closing := bytes.Replace(bytes.TrimSpace(opening), []byte("START"), []byte("END"), 1)
	var recent []byte
	for s.line++; err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = s.text.ReadSlice('\n')
		recent = append(recent, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			recent = append(recent[:0], recent[max(len(recent)-bufferSize, 0):]...)
			continue
		}
		s.line++
		// After a log with no final newline, the marker is not at the start of a line.
		if bytes.HasSuffix(bytes.TrimSpace(recent), closing) {
			return true, nil
		}
		recent = recent[:0]
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is cut off in the logs that start here")
	}
	return false, atLine(firstLine, err)
}
