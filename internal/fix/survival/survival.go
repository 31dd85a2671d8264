// Package survival finds the fewest changes that it can with which workloads survive the loss of any one zone. A snapshot
// and the chosen workloads go in; the changes, the nodes that they rest on, and what they leave come out.
//
// Each trial evaluates every change together, so the number of trials does not grow with the cluster.
package survival

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Input is a whole cluster, and what is asked of it.
type Input struct {
	Snapshot *model.Snapshot
	// Analysis is of all the snapshot, with Options. Today is its forecaster.
	Analysis *spread.Result
	Options  spread.Options
	Today    *forecast.Forecaster
	Chosen   []*spread.Workload
	// Unsafe allows the changes that the application may not bear.
	Unsafe bool
	// Progress, if set, is called before each trial.
	Progress func(trial, changes int)
}

// Plan is what to change, and what comes of it.
type Plan struct {
	// Before and After count the chosen workloads. After supposes the Nodes added and the Changes made.
	Before, After Counts
	Nodes         []Nodes
	// Changes come in the order of what they buy. Withheld are the unsafe ones that were not allowed.
	Changes, Withheld []*Change
	// Left has the worst first.
	Left []Left
	// NotCertain are those that After counts so.
	NotCertain []model.Workload
	TooFew     []TooFew
}

// AddedNodes counts the Nodes.
func (p *Plan) AddedNodes() (count int) {
	for _, nodes := range p.Nodes {
		count += nodes.Count
	}
	return count
}

// Change is the edits of one workload, which have passed with all the others.
type Change struct {
	*fix.Result
	Unsafe bool
	// Mends is the workload's own harm that it removes, and Saves are the other workloads that this harm reached.
	Mends Harm
	Saves []model.Workload
	// Pods is how many it adds.
	Pods int
}

// Find searches, and leaves the forecaster as it was.
func Find(in Input) *Plan {
	s := newSearch(in)
	s.settle()
	s.simplify()
	s.retry()
	plan := &Plan{Nodes: s.supply.list(), Changes: s.changes(), TooFew: s.tooFew()}
	harmed := map[*subject]Left{}
	for _, w := range s.subjects {
		if w.chosen {
			plan.Before.add(w.before)
			plan.After.add(w.harm)
			if w.harm.notCertain() {
				plan.NotCertain = append(plan.NotCertain, w.Workload.Workload)
			}
		}
		if w.chosen && w.harm.Certain() != 0 || w.harm&stops != 0 {
			harmed[w] = s.left(w)
		}
	}
	// What was not allowed is tried too, so that it can be counted and named.
	if s.barred {
		s.anything, s.confirmations = true, 1
		for _, w := range s.subjects {
			for _, sentence := range w.outages {
				delete(w.tried, sentence)
			}
		}
		s.settle()
	}
	s.sortOut(plan, harmed)
	return plan
}

// sortOut tells what an unsafe change would mend from what is left to someone else.
func (s *search) sortOut(plan *Plan, harmed map[*subject]Left) {
	kept := map[*subject]bool{}
	for _, change := range s.changes() {
		w := s.byName[change.Workload]
		left, wasHarmed := harmed[w]
		switch keeper := keeperOfEdits(w, change.Edits); {
		case !wasHarmed:
		case keeper != "":
			left.Sentence, left.Saves = keeper+" "+change.Sentence(), change.Saves
			harmed[w], kept[w] = left, true
		case change.Unsafe && !s.Unsafe:
			plan.Withheld = append(plan.Withheld, change)
			delete(harmed, w)
		}
	}
	for _, w := range s.subjects {
		// One that waits only for another's change is named with that.
		if left, wasHarmed := harmed[w]; wasHarmed && (len(w.roots) == 0 || w.harm.Certain() != 0 || kept[w]) {
			plan.Left = append(plan.Left, left)
		}
	}
	slices.SortStableFunc(plan.Left, func(a, b Left) int {
		return cmp.Or(len(b.Saves)-len(a.Saves), cmp.Compare(b.Harm.Worst(), a.Harm.Worst()))
	})
}

// changes lists those that are accepted, root causes first, and then by the harm and the pods that they spare.
func (s *search) changes() (changes []*Change) {
	saves := map[*subject][]model.Workload{}
	for _, w := range s.subjects {
		if w.chosen && w.unchanged.mendedIn(w.harm)&(CutOff|NotRecovered) != 0 {
			for _, root := range w.roots {
				saves[root] = append(saves[root], w.Workload.Workload)
			}
		}
	}
	for _, w := range s.subjects {
		if r := w.result; r != nil {
			changes = append(changes, &Change{r, unsafe(w, r), w.mended(), saves[w], max(r.After.Replicas-w.Replicas, 0)})
		}
	}
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(len(b.Saves)-len(a.Saves), cmp.Compare(b.Mends.Worst(), a.Mends.Worst()),
			s.byName[b.Workload].Replicas-s.byName[a.Workload].Replicas)
	})
	return changes
}
