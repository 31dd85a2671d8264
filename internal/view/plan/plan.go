// Package plan prints the advice of packages rebalance and descheduler: as text, as JSON and as a shell script.
package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// Plan is the advice on a selection of workloads.
type Plan struct {
	// Workloads has those to rebalance first, and the worst first within each verdict.
	Workloads []*Workload          `json:"workloads"`
	Estimate  descheduler.Estimate `json:"estimate"`
	// MissingBudgets names, as NAMESPACE/NAME, the PodDisruptionBudgets that Budgets writes.
	MissingBudgets []string `json:"missingBudgets"`
	Warnings       []string `json:"warnings"`

	Descheduler *descheduler.Advice `json:"-"`
	advice      *rebalance.Plan
	budgets     []fix.AddBudget
	flags       []string
}

// Workload is a verdict, with the constraint that is furthest above its maxSkew, or nil if none is.
type Workload struct {
	rebalance.Workload
	Constraint *report.Constraint `json:"constraint"`
}

// Options adjust a plan.
type Options struct {
	rebalance.Options
	// CapPercent is the share of a namespace's pods that one pass may evict; the most by default.
	CapPercent int
	// Flags are those of the command line that bear on a verdict. The script passes them on to its checks.
	Flags []string
	// NoLastingFixes saves their forecasts, for output that does not show them.
	NoLastingFixes bool
}

// Input gives a selection as package rebalance takes it.
func Input(s *report.Selection) rebalance.Input {
	return rebalance.Input{Snapshot: s.Snapshot, Partial: s.Partial, Chosen: s.Result, Analysis: s.Options}
}

// New gathers the advice on the chosen workloads.
func New(s *report.Selection, options Options) *Plan {
	planner := rebalance.NewPlanner(Input(s), options.Options)
	p := &Plan{Workloads: []*Workload{}, MissingBudgets: []string{}, advice: planner.Plan(), flags: options.Flags}
	p.Descheduler = descheduler.Advise(planner, p.advice, cmp.Or(options.CapPercent, descheduler.MaxCapPercent))
	if !options.NoLastingFixes {
		planner.OfferLastingFixes(p.advice.Workloads)
	}
	budgets, warnings := planner.MissingBudgets()
	p.Estimate, p.budgets = p.Descheduler.Estimate, budgets
	p.Warnings = append(p.advice.Warnings, slices.Concat(warnings, p.Descheduler.Warnings)...)
	for _, budget := range budgets {
		p.MissingBudgets = append(p.MissingBudgets, budget.Metadata.Namespace+"/"+budget.Metadata.Name)
	}
	for _, w := range p.advice.Workloads {
		row := &Workload{Workload: *w}
		if len(w.Drifted) > 0 {
			row.Constraint = &report.NewWorkload(w.Subject).Constraints[0]
		}
		p.Workloads = append(p.Workloads, row)
	}
	return p
}

// Budgets is the manifests of the missing PodDisruptionBudgets.
func (p *Plan) Budgets() (string, error) {
	documents := make([]string, len(p.budgets))
	for i, budget := range p.budgets {
		var err error
		if documents[i], err = terminal.YAML(budget); err != nil {
			return "", err
		}
	}
	return strings.Join(documents, "---\n"), nil
}
