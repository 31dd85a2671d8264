package whatif

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// EmptiedService is forecast.EmptiedService for a script.
type EmptiedService struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Workload is TYPE/NAME.
	Workload string `json:"workload"`
}

func (s *Scenario) noteEmptied(emptied []forecast.EmptiedService) {
	chosen := map[model.Workload]bool{}
	for _, w := range s.Workloads {
		chosen[w.forecast.Workload] = true
	}
	for _, e := range emptied {
		if chosen[e.Workload] {
			s.EmptiedServices = append(s.EmptiedServices, EmptiedService{e.Namespace, e.Name, workloads.Name(e.Workload.Type, e.Workload.Name)})
		}
	}
}

func (w *Workload) noteNeeds() {
	w.CutOffBy = w.forecast.LostNeeds()
	for _, need := range w.forecast.MayNeed {
		w.MayNeed = append(w.MayNeed, need.String())
	}
}

func (w *Workload) cutOff() bool {
	return len(w.CutOffBy) > 0
}

// cutOff has a group for each root cause, the one that takes most first.
func (s *Scenario) cutOff() (all groups) {
	byRoot := map[*forecast.LostNeed]*group{}
	for _, w := range s.Workloads {
		for _, need := range w.forecast.CutOffBy {
			if byRoot[need] == nil {
				byRoot[need] = &group{heading: "by " + need.String(), sentence: need.Sentence()}
				all = append(all, byRoot[need])
			}
			byRoot[need].members = append(byRoot[need].members, w.label())
		}
	}
	slices.SortStableFunc(all, func(a, b *group) int { return len(b.members) - len(a.members) })
	return all
}

// hints are what may be wrong too, and fails no gate.
func (s *Scenario) hints() (all groups) {
	for _, w := range s.Workloads {
		for _, need := range w.MayNeed {
			g := all.of("may need "+need, "Their env or args name this Service, which is lost. If they cannot work without it, list it in "+catalog.NeedsAnnotation+".", "")
			g.members = append(g.members, w.label())
		}
	}
	for _, e := range s.EmptiedServices {
		g := all.of("Services left with no pod", "Their workloads stay up, so failover is their operators' affair.", "")
		g.members = append(g.members, e.Namespace+"/"+e.Name)
	}
	return all
}

func (s *Scenario) overloaded() (names []string) {
	for _, w := range s.where(func(w *Workload) bool { return w.forecast.Overloaded() }) {
		names = append(names, fmt.Sprintf("%s (%d%% of its CPU requests)", w.label(), *w.UtilizationAtOnce))
	}
	return names
}

// refusers names the objects that keep pods from being admitted.
func (s *Scenario) refusers() (names []string) {
	for _, w := range s.Workloads {
		for _, met := range w.forecast.Obstacles {
			if refusal := met.Admission; refusal != nil && refusal.Webhook != nil {
				names = append(names, "webhook "+refusal.Webhook.Name)
			} else if refusal != nil {
				names = append(names, refusal.Kind+" "+strings.TrimPrefix(refusal.String(), "/"))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
