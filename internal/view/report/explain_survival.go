package report

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// MostPodsToPlay keeps an explanation cheap: proving one change analyses and forecasts the whole cluster again.
const MostPodsToPlay = 20_000

// AddSurvival gives the safe change that the fix command has for the workload. It plays several forecasts, so the status page does without.
func (e *Explanation) AddSurvival(s *Selection, w *spread.Workload) {
	mended := slices.ContainsFunc(e.Fixes, func(f Fix) bool { return f.Change != "" })
	if mended || e.Missing != nil || s.Partial || forecast.SeemsPartial(s.Snapshot) || len(s.Snapshot.Pods) > MostPodsToPlay {
		return
	}
	whole := spread.Analyze(s.Snapshot, s.Options)
	i, _ := slices.BinarySearchFunc(whole.Workloads, w.Workload, (*spread.Workload).Compare)
	plan := survival.Find(survival.Input{
		Snapshot: s.Snapshot, Analysis: whole, Options: s.Options, Today: forecast.New(s.Snapshot, whole, forecast.Options{}), Chosen: whole.Workloads[i : i+1],
	})
	for _, change := range plan.Changes {
		if change.Workload == w.Workload {
			e.Survival.Advice = change.Sentence()
		}
	}
	if e.Survival.Advice != "" && plan.AddedNodes() > 0 {
		e.Survival.Where = fmt.Sprintf("First add %s; kubectl spread fix says where.", terminal.Count(plan.AddedNodes(), "node"))
	}
}
