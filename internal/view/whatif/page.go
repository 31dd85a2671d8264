package whatif

import "github.com/spread-exporter/spread-exporter/internal/forecast"

// This file has what the status page shares with the report.

// Shortages has a sentence for each pool that lacks room.
func (s *Scenario) Shortages() []string {
	return s.shortages()
}

// Harmed lists the workloads of which there is anything to say, worst first.
func (s *Scenario) Harmed() []*forecast.Workload {
	var harmed []*forecast.Workload
	for _, w := range s.where((*Workload).harmed) {
		harmed = append(harmed, w.forecast)
	}
	return harmed
}

// BackIn says when a workload's replacements are made, as in "5 to 7 min". It is empty if none is.
func BackIn(w *forecast.Workload) string {
	return span(int(w.BackFrom.Seconds()), int(w.BackBy.Seconds()))
}
