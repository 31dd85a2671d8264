package survival

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// TooFew is a workload that survives at its size, and would not at its autoscaler's minimum. Replicas would do.
type TooFew struct {
	model.Workload
	Replicas int
}

// tooFew supposes every autoscaler at its minimum, and the pods evenly spread.
func (s *search) tooFew() (found []TooFew) {
	type headcount struct{ wanted, left int }
	shared := map[*spread.Minimum]headcount{}
	for _, w := range s.Analysis.Workloads {
		for _, m := range w.Minimums {
			least := s.fewestReplicas(w)
			shared[m] = headcount{shared[m].wanted + least, shared[m].left + outsideFullest(least, max(usableZones(w), 1))}
		}
	}
	broken := func(m *spread.Minimum) bool { return shared[m].left < m.Of(shared[m].wanted) }
	for _, w := range s.subjects {
		least := s.fewestReplicas(w.Workload)
		if !w.chosen || w.harm&stops != 0 || least >= w.Replicas {
			continue
		}
		switch enough := enoughReplicas(w.Workload, least, usableZones(w.Workload)); {
		case enough != nil && enough[0] > least:
			found = append(found, TooFew{w.Workload.Workload, enough[0]})
		case slices.ContainsFunc(w.Minimums, broken):
			found = append(found, TooFew{w.Workload.Workload, w.Replicas})
		}
	}
	return found
}

func (s *search) fewestReplicas(w *spread.Workload) int {
	// A change that adds replicas sets the minimum.
	if changed := s.byName[w.Workload]; changed != nil && changed.result != nil && changed.result.After.Replicas > w.Replicas {
		return changed.result.After.Replicas
	}
	if autoscaler := s.advisor.Autoscalers.Of(w.Workload); autoscaler != nil {
		return max(autoscaler.Min, 1)
	}
	return w.Replicas
}
