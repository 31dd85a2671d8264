package runbook

import (
	"slices"
	"strings"
	"testing"
)

func TestSpans(t *testing.T) {
	got := Spans("Run `plan`; see [`Soft`](#soft) and [peers](skew.md#peers).")
	want := []Span{
		{Text: "Run "}, {Text: "plan", Code: true}, {Text: "; see "}, {Text: "Soft", Code: true, Link: "#soft"},
		{Text: " and "}, {Text: "peers", Link: "skew.md#peers"}, {Text: "."},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryRunbookIsWholeAndItsLinksLand(t *testing.T) {
	var anchors []string
	for _, guide := range Guides() {
		anchors = append(anchors, "#"+guide.Anchor)
	}
	for _, r := range All() {
		for _, text := range []string{r.Summary, r.Meaning, r.Check, r.Fix, r.Undo} {
			if text == "" {
				t.Errorf("%s lacks its summary, meaning, check, fix or undo", r.Alert)
			}
			for _, span := range Spans(text) {
				if strings.Contains(span.Text, "`") || strings.HasPrefix(span.Link, "#") && !slices.Contains(anchors, span.Link) {
					t.Errorf("%s: %+v has stray markup or leads nowhere", r.Alert, span)
				}
			}
		}
	}
}
