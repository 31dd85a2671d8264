package web

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// evictionTotals are the true totals: the lead-in is for Prometheus, not for people.
type evictionTotals map[eviction.Series]int

// evictions are one workload's.
type evictions struct {
	Total int
	// Notes say how many had each cause but the usual one, and how many the descheduler claimed.
	Notes []string
}

func tallyEvictions(counts []eviction.Count) evictionTotals {
	totals := evictionTotals{}
	for _, count := range counts {
		if count.Total > 0 {
			totals[count.Series] = count.Total
		}
	}
	return totals
}

func (totals evictionTotals) gaps() int {
	return totals[eviction.Series{Metric: catalog.EvictionGaps}]
}

func (totals evictionTotals) of(workload model.Workload) evictions {
	var e evictions
	if claimed := totals[eviction.Series{Metric: catalog.DeschedulerEvictions, Workload: workload}]; claimed > 0 {
		e.Notes = append(e.Notes, grouped(claimed)+" descheduled")
	}
	for _, cause := range catalog.Causes() {
		total := totals[eviction.Series{Metric: catalog.Evictions, Workload: workload, Cause: cause}]
		e.Total += total
		if total > 0 && cause != catalog.CauseEvictionAPI {
			e.Notes = append(e.Notes, grouped(total)+" "+causeWords[cause])
		}
	}
	return e
}
