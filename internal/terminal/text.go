// Package terminal writes for a person's screen. Any text goes in; lines, tables,
// JSON and YAML come out, in which that text can only ever be text.
package terminal

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe spells out every character that a terminal would act on or hide: controls,
// line breaks, direction overrides and bytes that are not UTF-8.
func Safe(text string) string {
	return escape(strings.ToValidUTF8(text, string(utf8.RuneError)), func(r rune) string {
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

func escape(text string, spell func(rune) string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unprintable(r) {
			escaped.WriteString(spell(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func unprintable(r rune) bool {
	return !unicode.IsPrint(r)
}

var shellWord = regexp.MustCompile(`^[\w./][\w./=:-]*$`)

// Word quotes text, if need be, so that a shell takes it as one word.
func Word(text string) string {
	if shellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Count gives "1 pod" or "2 pods".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some joins the first few items, and counts the rest.
func Some(items []string) string {
	const few = 5
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
	}
	return strings.Join(items, ", ")
}

// Figure prints a number that may be unknown.
func Figure(n *int) string {
	if n == nil {
		return "-"
	}
	return strconv.Itoa(*n)
}

// Zone gives "zone a", but not "zone zone-a".
func Zone(zone string) string {
	if strings.HasPrefix(zone, "zone") {
		return zone
	}
	return "zone " + zone
}
