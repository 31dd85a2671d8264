// Package drillreport prints a drill's record, and its comparison with an earlier one.
package drillreport

import (
	"fmt"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}

// Text is the acceptance record.
func Text(r *drill.Record, style report.Style) string {
	page := &terminal.Page{Color: style.Color}
	writeOutcome(page, r)
	writeHarm(page, r)
	writeReadiness(page, r)

	rows := [][]terminal.Cell{terminal.Cells("NAMESPACE", "WORKLOAD", "PODS", "MAX SKEW", "BEFORE", "WORST", "AFTER", "DRAINED", "IN PASSES", "FLOOR")}
	for _, w := range r.Workloads {
		rows = append(rows, terminal.Cells(w.Namespace, workloads.Name(w.Type, w.Name), w.Pods, terminal.Figure(w.MaxSkew),
			w.SkewBefore, w.SkewWorst, terminal.Figure(w.SkewAfter), w.Evictions.Drain, w.Evictions.InPasses, w.Floor))
	}
	page.Gap()
	page.Table("", rows)
	writePasses(page, r)

	e := r.Evictions
	page.Gap()
	page.Linef(terminal.Plain, "Evictions: %d in all; %d by the drain, %d in passes against a floor of %d, %d other.", e.Total, e.Drain, e.InPasses, r.Floor, e.Other)
	page.Linef(terminal.Plain, "Pending pods at the peak: %d. Without a node: %d.", r.PeakPending, r.PeakUnscheduled)
	if r.EventsUnread {
		page.Linef(terminal.Warn, "Events could not be read, so passes are told by their timing alone.")
	}
	if !r.Whole() {
		page.Linef(terminal.Bad, "The watch had %s, the first at %s, so counts and peaks may be too low.",
			terminal.Count(len(r.Gaps), "gap"), r.Gaps[0].UTC().Format(time.TimeOnly+" MST"))
	}
	return page.String()
}

func writeOutcome(page *terminal.Page, r *drill.Record) {
	zones := strings.Join(r.Zones, ", ")
	page.Linef(terminal.Bold, "Drill of %s, lasting %s", r.StartedAt.UTC().Format(time.DateTime+" MST"), r.EndedAt.Sub(r.StartedAt).Round(time.Second))
	ending := map[drill.Outcome]string{drill.TimedOut: "Timed out", drill.Interrupted: "Interrupted", drill.Running: "Unfinished"}[r.Outcome]
	switch waited, converged := r.Took(); {
	case converged:
		page.Linef(terminal.Good, "Converged %s after %s came back, with a tolerance of %s.", duration(waited), zones, r.Tolerance)
	case r.LostAt.IsZero():
		page.Linef(terminal.Warn, "%s before any zone went down.", ending)
	case r.RestoredAt.IsZero():
		page.Linef(terminal.Warn, "%s before %s came back.", ending, zones)
	default:
		page.Linef(terminal.Bad, "%s %s after %s came back, without lasting convergence.", ending, duration(waited), zones)
	}
}

func writePasses(page *terminal.Page, r *drill.Record) {
	if len(r.Passes) == 0 {
		return
	}
	rows := [][]terminal.Cell{terminal.Cells("PASS", "BEGAN AT", "EVICTIONS", "FLOOR", "NOTES")}
	for i, p := range r.Passes {
		var notes []string
		for _, name := range p.CapsHit {
			notes = append(notes, "hit the "+name+" cap")
		}
		if p.Claimed == 0 {
			notes = append(notes, "no Event names the evictor")
		} else if p.Claimed < p.Evictions {
			notes = append(notes, fmt.Sprintf("%d without an Event", p.Evictions-p.Claimed))
		}
		rows = append(rows, terminal.Cells(i+1, p.StartedAt.Sub(r.StartedAt).Round(time.Second), p.Evictions, p.Floor, strings.Join(notes, "; ")))
	}
	page.Gap()
	page.Table("", rows)
	if r.Caps == nil {
		page.Linef(terminal.Plain, "The caps are not known, as the drill was run without --policy.")
	}
}

// ComparisonText sets the two drills side by side, and ends with the verdict.
func ComparisonText(c *drill.Comparison, style report.Style) string {
	page := &terminal.Page{Color: style.Color}
	took := func(s drill.Summary) string {
		if s.SecondsToConverge == nil {
			return "did not"
		}
		return duration(*s.SecondsToConverge).String()
	}
	rows := [][]terminal.Cell{
		terminal.Cells("", "EARLIER", "NOW"),
		terminal.Cells("Time to converge", took(c.Old), took(c.New)),
		terminal.Cells("Passes", c.Old.Passes, c.New.Passes),
		terminal.Cells("Evictions in passes", c.Old.EvictionsInPasses, c.New.EvictionsInPasses),
		terminal.Cells("Floor", c.Old.Floor, c.New.Floor),
		terminal.Cells("Peak of Pending pods", c.Old.PeakPending, c.New.PeakPending),
	}
	if c.Old.BelowMinimum != nil || c.New.BelowMinimum != nil {
		rows = append(rows,
			terminal.Cells("Workloads below minimum", terminal.Figure(c.Old.BelowMinimum), terminal.Figure(c.New.BelowMinimum)))
	}
	page.Table("", rows)
	for _, caveat := range c.Caveats {
		page.Linef(terminal.Warn, "%s", caveat)
	}
	verdict := map[string]terminal.Cell{
		"slower":  {Text: "Convergence got slower.", Tone: terminal.Bad},
		"faster":  {Text: "Convergence got faster.", Tone: terminal.Good},
		"same":    {Text: "Convergence took about as long.", Tone: terminal.Good},
		"unknown": {Text: "The times cannot be compared, as a drill ended before it converged.", Tone: terminal.Warn},
	}[c.Convergence]
	page.Linef(verdict.Tone, "%s", verdict.Text)
	return page.String()
}
