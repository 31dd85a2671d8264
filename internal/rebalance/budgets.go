package rebalance

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// MissingBudgets covers workloads that have not drifted too: a drain needs their budgets as much.
func (p *Planner) MissingBudgets() (budgets []fix.AddBudget, warnings []string) {
	names := fix.BudgetNames(p.Snapshot)
	for _, w := range p.Chosen.Workloads {
		if !w.Has(catalog.PDBMissing) {
			continue
		}
		selector, err := p.Index.Selector(w)
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("No PDB is written for %s, because %v.", title(w.Workload), err))
			continue
		}
		if slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return m.Pods >= w.Replicas }) {
			warnings = append(warnings, title(w.Workload)+" needs every pod, so a drain will take it below its declared minimum. "+
				"Its PDB still lets one go, or every drain would hang. Run more replicas than the minimum, or lower it.")
		}
		budgets = append(budgets, fix.NewBudget(w, selector, names))
	}
	return budgets, warnings
}
