package drillreport

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// writeHarm comes right after the outcome, since skew can converge around an outage.
func writeHarm(page *terminal.Page, r *drill.Record) {
	var harmed, still, unforeseen []string
	for _, w := range r.BelowMinimum() {
		name := w.Namespace + "/" + workloads.Name(w.Type, w.Name)
		harmed = append(harmed, name)
		if w.BelowMinimumAtEnd {
			still = append(still, name)
		}
		if w.Forecast != nil && !w.Forecast.Impact.Severe() && len(w.Forecast.CutOffBy) == 0 && w.ReadyBefore > 0 && !w.BelowMinimumBefore {
			unforeseen = append(unforeseen, name)
		}
	}
	if len(harmed) > 0 {
		page.Linef(terminal.Bad, "Down or below the minimum: %s.", terminal.Some(harmed))
	}
	if len(unforeseen) > 0 {
		page.Linef(terminal.Bad, "The forecast did not foresee that for %s.", terminal.Some(unforeseen))
	}
	if len(still) > 0 {
		page.Linef(terminal.Bad, "Still so at the end: %s.", terminal.Some(still))
	}
	if len(r.Unfollowed) > 0 {
		page.Linef(terminal.Warn, "Not followed, for lack of a pod at the start: %s.", terminal.Some(r.Unfollowed))
	}
}

func writeReadiness(page *terminal.Page, r *drill.Record) {
	if !r.HasReadiness() {
		return
	}
	rows := [][]terminal.Cell{terminal.Cells("NAMESPACE", "WORKLOAD", "READY", "MINIMUM", "FEWEST", "BELOW MINIMUM", "WITHOUT ZONE",
		"AT END", "FORECAST", "AT ONCE", "AFTER")}
	for _, w := range r.Workloads {
		if w.Readiness == nil {
			continue
		}
		row := terminal.Cells(w.Namespace, workloads.Name(w.Type, w.Name), w.ReadyBefore, w.Minimum, w.FewestReady,
			duration(w.SecondsBelowMinimum), terminal.Figure(w.ReadyWithoutZone), w.ReadyAtEnd)
		rows = append(rows, append(row, forecastCells(w.Forecast)...))
	}
	page.Gap()
	page.Table("", rows)
	if r.Scenario == nil {
		return
	}
	page.Linef(terminal.Plain, "The last three columns were forecast at the start, for %s alone in mode %s.", r.Scenario.Zone,
		r.Scenario.Mode)
	if r.Scenario.Mode == catalog.ModeDrained {
		page.Linef(terminal.Warn, "A drain does not rehearse an outage; kubectl spread whatif forecasts one.")
	}
}

func forecastCells(f *drill.Forecast) []terminal.Cell {
	if f == nil {
		return terminal.Cells("-", "-", "-")
	}
	impact := string(f.Impact)
	if len(f.CutOffBy) > 0 {
		impact += ", cut off"
	}
	if f.Certainty != catalog.Certain {
		impact += " (" + string(f.Certainty) + ")"
	}
	return terminal.Cells(impact, f.ReadyAtOnce, terminal.Figure(f.ReadyAfter))
}
