package terminal

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Tone is a colour, as the parameter of its escape sequence.
type Tone string

// The tones.
const (
	Plain Tone = ""
	Bold  Tone = "1"
	Bad   Tone = "31"
	Good  Tone = "32"
	Warn  Tone = "33"
)

const proseWidth = 100

// Page gathers output. Everything that it is given passes through Safe.
type Page struct {
	Color bool
	text  strings.Builder
}

// Cell is one entry of a table.
type Cell struct {
	Text string
	Tone Tone
}

// Cells makes a plain cell of each value.
func Cells(values ...any) []Cell {
	cells := make([]Cell, len(values))
	for i, value := range values {
		var ok bool
		if cells[i], ok = value.(Cell); !ok {
			cells[i].Text = fmt.Sprint(value)
		}
	}
	return cells
}

func (p *Page) String() string {
	return p.text.String()
}

func (p *Page) paint(tone Tone, safe string) string {
	if !p.Color || tone == Plain {
		return safe
	}
	return "\x1b[" + string(tone) + "m" + safe + "\x1b[0m"
}

// Linef adds one line.
func (p *Page) Linef(tone Tone, format string, args ...any) {
	p.text.WriteString(p.paint(tone, Safe(fmt.Sprintf(format, args...))) + "\n")
}

// Gap adds an empty line, unless the page is empty.
func (p *Page) Gap() {
	if p.text.Len() > 0 {
		p.text.WriteString("\n")
	}
}

// Headingf starts a section.
func (p *Page) Headingf(format string, args ...any) {
	p.Gap()
	p.Linef(Bold, format, args...)
}

// Prose wraps text, with lead before its first line and as many spaces before the rest.
func (p *Page) Prose(lead, text string) {
	p.Paragraph(Plain, lead, text)
}

// Paragraph is Prose in a tone.
func (p *Page) Paragraph(tone Tone, lead, text string) {
	line, empty := Safe(lead), true
	indent := strings.Repeat(" ", width(line))
	for word := range strings.FieldsSeq(Safe(text)) {
		if !empty && width(line)+1+width(word) > proseWidth {
			p.text.WriteString(p.paint(tone, line) + "\n")
			line, empty = indent, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	p.text.WriteString(p.paint(tone, line) + "\n")
}

// Block adds lines that must not be wrapped, such as a manifest.
func (p *Page) Block(indent, text string) {
	for line := range strings.Lines(text) {
		p.Linef(Plain, "%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
}

// Table aligns rows. text/tabwriter would count the colour codes as text.
func (p *Page) Table(indent string, rows [][]Cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(Safe(cell.Text)))
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			text := Safe(cell.Text)
			line += p.paint(cell.Tone, text) + strings.Repeat(" ", widths[i]-width(text)+2)
		}
		p.text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func width(text string) int {
	return utf8.RuneCountInString(text)
}
