package main

import (
	"fmt"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

// judge gives the answer its verdict on --fail-on, and what a later run needs to take it as a baseline.
func (f *whatifFlags) judge(answer *whatif.Report, g *forecast.Gate, covers func(model.Workload) bool) {
	conditions := f.conditions
	if f.recorded {
		conditions = forecast.Conditions()
	}
	faults := g.Faults(conditions)
	answer.Baseline = gate.NewBaseline(f.baseline.command, f.question(), faults)
	if len(f.conditions) == 0 {
		return
	}
	answer.Since = f.baseline.known.Compare(faults, func(fault *gate.Fault) bool { return g.Asks(fault) && covers(fault.Workload()) })
	answer.Judge(g, faults)
	if answer.Check.Passed() && !f.byNodes() {
		answer.Check.Doubts = append(answer.Check.Doubts, g.Zoneless(g.Chosen.Zoneless, f.baseline.known)...)
	}
}

// question gives the flags that a baseline must have been made with. The zones or nodes are in each fault.
func (f *whatifFlags) question() string {
	if s := f.upgrade.strategy; f.upgrade.asked() {
		return fmt.Sprintf("--upgrade --surge %d --max-unavailable %d --surge-zone %s", s.Surge, s.MaxUnavailable, f.upgrade.surgeZone)
	}
	if f.scaleUp {
		return fmt.Sprintf("--mode %s --scale-up", f.mode)
	}
	return fmt.Sprint("--mode ", f.mode)
}
