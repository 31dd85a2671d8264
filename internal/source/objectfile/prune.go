package objectfile

import "bytes"

// prune drops the blocks of YAML under the unread keys, which is far cheaper than parsing them.
// A key with its value on the same line stays, so no label is lost.
func prune(text []byte, unread map[string]bool) []byte {
	if len(unread) == 0 {
		return text
	}
	const none = -1
	kept, dropping := make([]byte, 0, len(text)), none
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		// A list's dashes may stand level with its key.
		nested := indent > dropping || indent == dropping && content[0] == '-' || content[0] == '\n' || content[0] == '#'
		if dropping != none && nested {
			continue
		}
		if key, opens := bytes.CutSuffix(content, []byte(":\n")); opens && indent > 0 && unread[string(key)] {
			dropping = indent
		} else {
			kept, dropping = append(kept, line...), none
		}
	}
	return kept
}
