package placement

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Two budgets over a pod already stop its eviction, and thousands can select it when a chart gives each the same label.
const maxBudgets = 8

// Tightest keeps the eight budgets that allow fewest disruptions. The budgets are sorted by name, and stay so.
func Tightest(budgets []*model.Budget) []*model.Budget {
	if len(budgets) <= maxBudgets {
		return budgets
	}
	byAllowed := func(a, b *model.Budget) int { return cmp.Compare(a.Allowed, b.Allowed) }
	tightest := slices.SortedStableFunc(slices.Values(budgets), byAllowed)[:maxBudgets]
	return slices.SortedFunc(slices.Values(tightest), budgetsByName)
}

func budgetsByName(a, b *model.Budget) int {
	return cmp.Compare(a.Name, b.Name)
}

// attachBudgets gives each cohort the budgets that select it, sorted by name. Of those with one selector it keeps the tightest.
func (s *State) attachBudgets(budgets []*model.Budget) {
	var selections []*podSet
	for _, budget := range slices.SortedFunc(slices.Values(budgets), budgetsByName) {
		selected := s.inNamespace(budget.Namespace, budget.Selector)
		if selected.budgets = append(selected.budgets, budget); len(selected.budgets) == 1 {
			selections = append(selections, selected)
		}
	}
	for _, selected := range selections {
		selected.budgets = Tightest(selected.budgets)
		for _, c := range selected.cohorts {
			c.budgets = append(c.budgets, selected.budgets...)
		}
	}
	for _, c := range s.everywhere.cohorts.items {
		slices.SortFunc(c.budgets, budgetsByName)
	}
}
