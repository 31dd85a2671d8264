package sim

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Availability follows a count of ready pods through a run.
type Availability struct {
	// Before is the count at the start, AtOnce in the first minutes of an outage, and Lowest at the worst moment.
	Ready, Before, AtOnce, Lowest int
	moved                         bool
}

// Moved says whether the run has changed the count at all.
func (a *Availability) Moved() bool {
	return a.moved
}

func (a *Availability) reset(ready int) {
	*a = Availability{Ready: ready, Before: ready, AtOnce: ready, Lowest: ready}
}

// addReady counts one more pod that is ready in the snapshot.
func (a *Availability) addReady() {
	a.reset(a.Ready + 1)
}

// Threshold is a number of ready pods, among some, below which workloads stop working.
type Threshold struct {
	Availability
	Impact catalog.Impact
	Needed int
}

// Broken says whether the run has taken it below what is needed or, if it was below already, lower still.
func (t *Threshold) Broken() bool {
	return t.Lowest < min(t.Needed, t.Before)
}

// readThresholds takes the declared minimums or, for a workload that has none, the majorities of its peers.
func (c *Cluster) readThresholds() {
	c.thresholdsOf = map[int32][]*Threshold{}
	// Workloads that are peers share a Minimum or a PeerSet.
	known := map[any]*Threshold{}
	add := func(w *Workload, source any, impact catalog.Impact, needed int, among []*model.Pod) {
		w.Thresholds = append(w.Thresholds, placement.Remember(known, source, func() *Threshold {
			t := &Threshold{Impact: impact, Needed: needed}
			for _, pod := range among {
				id := c.State.Find(pod).ID
				if c.thresholdsOf[id] = append(c.thresholdsOf[id], t); c.records[id].state == Ready {
					t.addReady()
				}
			}
			return t
		}))
	}
	for _, w := range c.Workloads {
		if w.Subject == nil {
			continue
		}
		for _, minimum := range w.Subject.Minimums {
			add(w, minimum, catalog.ImpactBelowMinimum, minimum.Pods, minimum.Among)
		}
		for _, peers := range w.Subject.Peers {
			if peers.Quorum && len(w.Subject.Minimums) == 0 {
				add(w, peers, catalog.ImpactLosesMajority, peers.Size/2+1, peers.Pods)
			}
		}
	}
}

func (run *Run) countReady(r *Replica, step int) {
	run.move(&r.Workload.Availability, step)
	for _, t := range run.thresholdsOf[r.Pod.ID] {
		run.move(&t.Availability, step)
	}
	for _, spec := range r.Pod.Budgets() {
		run.move(&run.budget(spec).Availability, step)
	}
	for _, service := range run.servicesOf(r.Controller, r.Pod) {
		run.move(&service.Availability, step)
	}
}

func (run *Run) move(a *Availability, step int) {
	if !a.moved {
		a.moved, run.moved = true, append(run.moved, a)
	}
	a.Ready += step
	a.Lowest = min(a.Lowest, a.Ready)
}

// noteAtOnce marks the end of the first minutes.
func (run *Run) noteAtOnce() {
	for _, a := range run.moved {
		a.AtOnce = a.Ready
	}
}

// Impact is how the workload stood at the run's worst moment. The threshold is the one that decided that, if one did.
func (w *Workload) Impact() (impact catalog.Impact, broken *Threshold) {
	// Nobody waits on a Job to answer.
	switch serves := w.Subject != nil || w.Type == "barepod"; {
	case w.Lowest == w.Before:
		impact = catalog.ImpactNone
	case w.Lowest == 0 && serves:
		impact = catalog.ImpactDown
	default:
		impact = catalog.ImpactDegraded
	}
	for _, t := range w.Thresholds {
		if t.Broken() && t.Impact.Compare(impact) < 0 {
			impact, broken = t.Impact, t
		}
	}
	return impact, broken
}
