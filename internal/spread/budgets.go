package spread

import (
	"cmp"
	"encoding/binary"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

type budget struct {
	*model.Budget
	*budgetSelection
	minimum *Minimum
}

// budgetSelection is the pods of one selector, which any number of budgets can share.
type budgetSelection struct {
	number  int
	budgets []*budget
	// unfinished counts the pods, but for those that can never be healthy again.
	unfinished       int
	severalWorkloads bool
	// fewest counts the live pods once every autoscaler is at its minimum. It is 0 if none of them has one.
	fewest int
}

// coverage is the budgets over a workload. Workloads under the same selectors share one, or
// work and memory would grow with the square when every budget selects every pod.
type coverage struct {
	all, tightest []*model.Budget
	// faults is nil when the budgets are sound, as most are.
	faults map[*catalog.Finding][]*model.Budget
	// declaring have a minimum, and spanning are the first of each selector that reaches several workloads.
	declaring, spanning []*budget
}

func (n *namespace) attachBudgets() {
	selections := make(map[string]*budgetSelection, len(n.budgets))
	for _, spec := range n.budgets {
		if spec.Selector == nil {
			continue
		}
		s := placement.Remember(selections, spec.Selector.Text, func() *budgetSelection { return n.selectForBudget(spec.Selector, len(selections)) })
		s.budgets = append(s.budgets, &budget{Budget: spec, budgetSelection: s})
	}
}

func (n *namespace) selectForBudget(selector *model.Selector, number int) *budgetSelection {
	s, selected := &budgetSelection{number: number}, n.selectedBy(selector).cohorts
	for _, c := range selected {
		s.unfinished += len(c.live) + c.terminating
		c.selections = append(c.selections, s)
	}
	s.fewest = n.atAutoscalersMinimum(selected)
	s.severalWorkloads = severalWorkloads(judgedOnly(selected)) || n.absentUnder(selector, selected).members > 0
	return s
}

func (n *namespace) atAutoscalersMinimum(selected []*cohort) int {
	pods, scaled := 0, map[*model.Autoscaler]bool{}
	for _, c := range selected {
		var hpa *model.Autoscaler
		if c.workload != nil {
			hpa = n.autoscalers.Of(c.workload.Workload.Workload)
		}
		if hpa == nil {
			pods += len(c.live)
		} else if !scaled[hpa] {
			// With no pod, there is nothing for a budget to hold.
			pods, scaled[hpa] = pods+max(hpa.Min, 1), true
		}
	}
	if len(scaled) == 0 {
		return 0
	}
	return pods
}

func (n *namespace) coverageOf(cohorts []*cohort) *coverage {
	var all, overlapping []*budgetSelection
	for _, c := range cohorts {
		all = append(all, c.selections...)
		if len(c.selections) > 1 || len(c.selections) == 1 && len(c.selections[0].budgets) > 1 {
			overlapping = append(overlapping, c.selections...)
		}
	}
	all, overlapping = distinct(all), distinct(overlapping)
	key := binary.AppendUvarint(nil, uint64(len(all)))
	for _, s := range slices.Concat(all, overlapping) {
		key = binary.AppendUvarint(key, uint64(s.number))
	}
	return placement.Remember(n.coverages, string(key), func() *coverage { return newCoverage(budgetsOf(all), budgetsOf(overlapping)) })
}

func distinct(selections []*budgetSelection) []*budgetSelection {
	slices.SortFunc(selections, func(a, b *budgetSelection) int { return a.number - b.number })
	return slices.Compact(selections)
}

func budgetsOf(selections []*budgetSelection) []*budget {
	var budgets []*budget
	for _, s := range selections {
		budgets = append(budgets, s.budgets...)
	}
	slices.SortFunc(budgets, func(a, b *budget) int { return cmp.Compare(a.Name, b.Name) })
	return budgets
}

func newCoverage(budgets, overlapping []*budget) *coverage {
	c, spanned := &coverage{}, map[*budgetSelection]bool{}
	for _, b := range budgets {
		c.all = append(c.all, b.Budget)
		c.noteFault(catalog.PDBNeverAllows, b, b.neverAllows())
		c.noteFault(catalog.PDBClosesAtMinimum, b, b.fewest > 0 && b.DesiredHealthyOf(b.fewest) >= b.fewest)
		c.noteFault(catalog.PDBRoundsUp, b, b.roundsUp())
		c.noteFault(catalog.PDBSyncFailed, b, b.SyncFailed)
		if b.MinReady != "" {
			c.declaring = append(c.declaring, b)
		}
		if b.severalWorkloads && !spanned[b.budgetSelection] {
			c.spanning, spanned[b.budgetSelection] = append(c.spanning, b), true
		}
	}
	for _, b := range overlapping {
		c.noteFault(catalog.PDBOverlap, b, true)
	}
	c.all = slices.Clip(c.all)
	c.tightest = placement.Tightest(c.all)
	return c
}

func (c *coverage) noteFault(finding *catalog.Finding, b *budget, holds bool) {
	if !holds {
		return
	}
	if c.faults == nil {
		c.faults = map[*catalog.Finding][]*model.Budget{}
	}
	c.faults[finding] = append(c.faults[finding], b.Budget)
}

func (b *budget) neverAllows() bool {
	// The controller expects no pods of such a budget, and so allows nothing.
	if b.MinAvailable == nil && b.MaxUnavailable == nil {
		return true
	}
	if b.SyncFailed || b.Allowed > 0 || b.Expected == 0 {
		return false
	}
	expected := b.Expected
	// Only for this form does the controller count pods and not replicas, finished ones included.
	if b.MinAvailable != nil && b.MinAvailable.Type == intstr.Int {
		expected = min(expected, b.unfinished)
	}
	return expected <= b.DesiredHealthy
}

func (b *budget) roundsUp() bool {
	if b.SyncFailed || b.MaxUnavailable == nil || b.MaxUnavailable.Type != intstr.String {
		return false
	}
	percent, err := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, 100, false)
	return err == nil && 0 < percent*b.Expected && percent*b.Expected < 100
}
