package objectfile

import (
	"bytes"
	"slices"
)

// Unread lists, for a key or for the kind of an object, the keys directly under it that nobody reads.
// Under a list, an entry such as "type: Initialized" stands for the items that have that line.
type Unread map[string][]string

// parent is a key whose nested lines are being read.
type parent struct {
	indent int
	unread []string
	// holdsObjects says that the keys under it are those of whole objects.
	holdsObjects bool
}

// prune drops the lines of unread keys, which is far cheaper than parsing them.
// It goes by indentation, and leaves alone whatever kubectl would not have written.
func (u Unread) prune(text []byte) []byte {
	if len(u) == 0 {
		return text
	}
	kept := make([]byte, 0, len(text)/2)
	parents := []parent{{indent: -1, holdsObjects: true}}
	for len(text) > 0 {
		line, rest := cutLine(text)
		content := bytes.TrimLeft(line, " -")
		indent := len(line) - len(content)
		key, value, isKey := bytes.Cut(content, []byte(":"))
		if bytes.IndexByte([]byte("\n#{}[]"), content[0]) >= 0 {
			kept, text = append(kept, line...), rest
			continue
		}
		for parents[len(parents)-1].indent >= indent {
			parents = parents[:len(parents)-1]
		}
		above := &parents[len(parents)-1]
		if above.holdsObjects && string(key) == "apiVersion" {
			above.unread = nil
		} else if above.holdsObjects && string(key) == "kind" {
			above.unread = u[string(bytes.Trim(value, " \",\n"))]
		}

		switch {
		case isKey && indent >= 2 && line[indent-2] == '-' && isUnreadItem(text, indent, above.unread):
			rest = skipNested(rest, indent-1)
		case !isKey:
			// An item that is text has its further lines under its first.
			rest = skipNested(rest, indent-1)
			kept = append(kept, text[:len(text)-len(rest)]...)
		case slices.Contains(above.unread, string(key)) && !bytes.Contains(value, []byte(", ")):
			if dash := bytes.TrimRight(line[:indent], " "); len(dash) > 0 {
				kept = append(append(kept, dash...), '\n')
			}
			rest = skipNested(rest, indent)
		case string(value) == "\n" || string(value) == " {\n" || string(value) == " [{\n":
			parents = append(parents, parent{indent, u[string(key)], len(parents) == 1 && string(key) == "items"})
			kept = append(kept, line...)
		default:
			// What looks like a key in a long text is none.
			rest = skipNested(rest, indent)
			kept = append(kept, text[:len(text)-len(rest)]...)
		}
		text = rest
	}
	return kept
}

// isUnreadItem says whether the item that starts the text has one of the lines, among its own keys.
func isUnreadItem(text []byte, indent int, unread []string) bool {
	if len(unread) == 0 {
		return false
	}
	_, rest := cutLine(text)
	for line := range bytes.Lines(rest[:len(rest)-len(skipNested(rest, indent-1))]) {
		content := bytes.TrimLeft(line, " ")
		if len(line)-len(content) == indent && slices.Contains(unread, string(content[:len(content)-1])) {
			return true
		}
	}
	return false
}

// skipNested passes over the lines that belong to a key: those that are deeper, and its dashes and closing brackets.
func skipNested(text []byte, indent int) []byte {
	for len(text) > 0 {
		line, rest := cutLine(text)
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		blank := content[0] == '\n' || content[0] == '#'
		continues := depth == indent && bytes.IndexByte([]byte("-}]"), content[0]) >= 0
		if depth <= indent && !blank && !continues {
			break
		}
		text = rest
	}
	return text
}

// cutLine takes the newline too, with which every line of a piece ends.
func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexByte(text, '\n') + 1
	return text[:end], text[end:]
}
