package terminal

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	// progressDelay keeps a short job silent.
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// Progress is one line that is rewritten while a long job runs.
type Progress struct {
	out   io.Writer
	next  time.Time
	shown bool
}

// NewProgress writes nothing unless the file is a terminal.
func NewProgress(file *os.File) *Progress {
	p := &Progress{out: io.Discard, next: time.Now().Add(progressDelay)}
	if term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.out = file
	}
	return p
}

// Bytes shows how much of a dump has been read.
func (p *Progress) Bytes(read int64) {
	p.Showf("Reading the dump: %d MiB", read>>20)
}

// Showf rewrites the line, unless it was just written.
func (p *Progress) Showf(format string, args ...any) {
	if now := time.Now(); now.After(p.next) {
		p.next, p.shown = now.Add(progressInterval), true
		fmt.Fprint(p.out, clearLine, Safe(fmt.Sprintf(format, args...)))
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.shown {
		fmt.Fprint(p.out, clearLine)
	}
}
