package objectfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"sync"
)

// A YAML parser needs some thirty times a document's size in memory, and a List is
// one document. So a long List is parsed in pieces, cut between items.
const (
	pieceSize = 256 << 10
	// anchoredPieceSize leaves more room between an anchor and its aliases.
	anchoredPieceSize = 2 << 20
	mostParsers       = 4
)

// KYAML, which kubectl prints for -o kyaml, puts these on lines of their own.
const (
	kyamlFirstItem = "  items: [{"
	kyamlNextItem  = "  }, {"
	kyamlEnd       = "  }],\n}\n"
)

var kubectlError = regexp.MustCompile(`^(Error from server|error: |Unable to connect to the server|[EFIW]\d{4} \d\d:\d\d)`)

// piece is a YAML document, or some of a List's items made into one.
type piece struct {
	text []byte
	// firstLine is the line of the file that the text's first stands for.
	firstLine int
	// itemLines are where its items start, as far as that shows without parsing.
	itemLines []int
	// contentLine is where its first key stands.
	contentLine  int
	endsDocument bool
	// mayEndEarly marks a document in brackets or indented, after which the parser would ignore any further text.
	mayEndEarly bool
	template    string
}

type yamlSplitter struct {
	file *file
	// parsing holds the pieces that other cores are at work on, in order.
	parsing []func() ([]entry, error)
	piece
	anchored bool

	// inItems is true from "items:" to the next key, and dash is the indent of each item's dash.
	inItems, inKYAML bool
	dash             int
	// head is the length of what comes before the first item, or 0 until then. Every piece starts with it.
	head int
}

func (f *file) readYAML(text *section) error {
	y := yamlSplitter{file: f, piece: piece{firstLine: text.line}}
	err := y.split(text)
	// A fault in a piece comes earlier in the file.
	return cmp.Or(y.takeParsed(0), err)
}

func (y *yamlSplitter) split(text *section) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxObjectSize)
	lines.Split(scanLines)
	number := text.line
	for ; lines.Scan() && lines.Err() == nil; number++ {
		if err := y.add(lines.Bytes(), number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return atLine(number, errObjectTooLarge)
	} else if lines.Err() != nil {
		return atLine(number, lines.Err())
	}
	return y.endDocument(number)
}

// scanLines also ends a line at a lone CR, as YAML does.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	if end := bytes.IndexByte(data[:cmp.Or(advance, len(data))], '\r'); end >= 0 && end+1 < len(data) && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return advance, line, err
}

func (y *yamlSplitter) add(line []byte, number int) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	var err error
	if template, named := bytes.CutPrefix(line, []byte("# Source: ")); named && y.contentLine == 0 {
		y.template = string(template)
	}
	switch {
	case startsWord(line, "Pulled:") || startsWord(line, "Digest:"):
		// Helm prints these above a chart that it took from a registry.
		y.appendLine(nil)
		return nil
	case startsWord(line, "LAST DEPLOYED:"):
		return atLine(number, errors.New("it is Helm's report on a release; give the output of helm template, or of helm get manifest"))
	case len(bytes.TrimSpace(content)) == 0 || content[0] == '#' || y.contentLine == 0 && startsWord(line, "%YAML"):
		y.appendLine(line)
		return y.checkSize(number)
	case startsWord(line, "---"):
		err = y.endDocument(number)
		y.appendLine(line)
		if rest := bytes.TrimSpace(line[len("---"):]); len(rest) > 0 && rest[0] != '#' {
			y.contentLine, y.mayEndEarly = number, true
		}
		return err
	case startsWord(line, "..."):
		return y.endDocument(number + 1)
	case startsWord(line, "items:"):
		// Outputs that were appended to one file have no "---" between them.
		if y.head > 0 {
			return atLine(number, errors.New("a second List starts in one document; put a line of --- between the outputs"))
		}
		y.inItems = true
	case y.inItems && startsWord(content, "-") && (y.head == 0 || indent == y.dash):
		if y.head == 0 {
			y.dash, y.head = indent, len(y.text)
		}
		_, err = y.startItem(number, "")
	case string(line) == kyamlFirstItem && y.head == 0 && y.mayEndEarly:
		y.inKYAML, y.head = true, len(y.text)+len(line)+1
		y.itemLines = append(y.itemLines, number)
	case y.inKYAML && string(line) == kyamlNextItem:
		if cut, err := y.startItem(number, kyamlEnd); cut {
			// The head's last line stands for this one.
			y.firstLine++
			return err
		}
	case y.inKYAML && indent <= 2:
		y.inKYAML = false
	case indent == 0 && kubectlError.Match(line):
		return atLine(number, strayText(line))
	case indent == 0:
		y.inItems = false
	}
	if y.contentLine == 0 {
		y.contentLine, y.mayEndEarly = number, indent > 0 || line[0] == '{' || line[0] == '['
	}
	y.anchored = y.anchored || hasAnchor(line)
	y.appendLine(line)
	if err != nil {
		return err
	}
	return y.checkSize(number)
}

func (y *yamlSplitter) appendLine(line []byte) {
	y.text = append(append(y.text, line...), '\n')
}

func (y *yamlSplitter) checkSize(number int) error {
	if len(y.text) <= anchoredPieceSize+MaxObjectSize {
		return nil
	}
	if len(y.itemLines) > 0 {
		return atLine(y.itemLines[len(y.itemLines)-1], errObjectTooLarge)
	}
	return atLine(min(max(y.contentLine, y.firstLine), number), errObjectTooLarge)
}

// startItem first sends the items so far, with the closing text after them, if they fill a piece.
func (y *yamlSplitter) startItem(number int, closing string) (cut bool, err error) {
	size := len(y.text) - y.head
	if cut = size > anchoredPieceSize || size > pieceSize && !y.anchored; cut {
		full, head := y.piece, slices.Clone(y.text[:y.head])
		full.text = append(full.text, closing...)
		y.piece = piece{
			text:        head,
			firstLine:   number - bytes.Count(head, newline),
			contentLine: full.contentLine,
			mayEndEarly: full.mayEndEarly,
		}
		y.anchored = false
		err = y.sendPiece(full)
	}
	y.itemLines = append(y.itemLines, number)
	return cut, err
}

func (y *yamlSplitter) endDocument(nextLine int) error {
	last := y.piece
	last.endsDocument = true
	*y = yamlSplitter{file: y.file, parsing: y.parsing, piece: piece{firstLine: nextLine}}
	if last.contentLine == 0 {
		return nil
	}
	return y.sendPiece(last)
}

func (y *yamlSplitter) sendPiece(p piece) error {
	parse := sync.OnceValues(p.parse)
	go parse() //nolint:errcheck // takeParsed asks again, and gets the same answer.
	y.parsing = append(y.parsing, parse)
	// Large pieces take turns, for the sake of memory.
	if len(p.text) > 2*pieceSize {
		return y.takeParsed(0)
	}
	return y.takeParsed(min(runtime.GOMAXPROCS(0), mostParsers))
}

// takeParsed hands on the oldest pieces, until only so many are left.
func (y *yamlSplitter) takeParsed(left int) error {
	for len(y.parsing) > left {
		entries, err := y.parsing[0]()
		y.parsing = slices.Delete(y.parsing, 0, 1)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = y.file.take(entries[i])
		}
		if err != nil {
			y.parsing = nil
			return err
		}
	}
	return nil
}

func startsWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

// hasAnchor may be wrong about text in quotes, which only makes a piece longer.
func hasAnchor(line []byte) bool {
	return bytes.IndexByte(line, '&') >= 0 && (bytes.Contains(line, []byte(": &")) || bytes.Contains(line, []byte("- &")))
}
