// Package runbook says what each alert means and what to do about it, for the rule pack's
// reference page and for the exporter to serve. Its texts are inline Markdown.
package runbook

import (
	"regexp"
	"slices"
	"strings"
)

// Runbook is the page of one alert.
type Runbook struct {
	Alert, Summary            string
	Meaning, Check, Fix, Undo string
}

// All lists the runbook of every alert.
func All() []Runbook {
	return slices.Concat(aboutSkew, aboutPlacement, aboutForecast, aboutEvictions, aboutCluster)
}

// Of returns an alert's runbook, which is empty if there is no such alert.
func Of(alert string) Runbook {
	for _, r := range All() {
		if r.Alert == alert {
			return r
		}
	}
	return Runbook{}
}

// Anchor is what follows the # in the alert's runbook_url.
func (r Runbook) Anchor() string {
	return strings.ToLower(r.Alert)
}

// Span is a piece of text in one style.
type Span struct {
	Text string
	Code bool
	// Link is the #anchor of a runbook or a guide, or a page under docs, such as skew.md#peers.
	Link string
}

var markup = regexp.MustCompile("`([^`]+)`|\\[([^\\]]+)\\]\\(([^)]+)\\)")

// Spans splits one of this package's texts at its code and its links, which is all the Markdown that they use.
func Spans(text string) []Span {
	var spans []Span
	for text != "" {
		match := markup.FindStringSubmatch(text)
		if match == nil {
			return append(spans, Span{Text: text})
		}
		before, after, _ := strings.Cut(text, match[0])
		if before != "" {
			spans = append(spans, Span{Text: before})
		}
		if code, label, link := match[1], match[2], match[3]; code != "" {
			spans = append(spans, Span{Text: code, Code: true})
		} else {
			spans = append(spans, Span{Text: strings.Trim(label, "`"), Code: label[0] == '`', Link: link})
		}
		text = after
	}
	return spans
}

func lowerFirst(sentence string) string {
	return strings.ToLower(sentence[:1]) + sentence[1:]
}
