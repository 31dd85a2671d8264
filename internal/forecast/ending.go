package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// ending is how one play ended.
type ending struct {
	// workloads has those that the play touched, by number.
	workloads map[int]*standing
	// wants counts the pods that more nodes would make room for.
	wants map[want]int
}

// standing is how one workload ended.
type standing struct {
	atOnce, after, held int
	impact              catalog.Impact
	shortfall           Shortfall
	breaksMinimum       bool
	setbacks            []setback
	returned            int
	from, by            time.Duration
	unknown             string
	// raced is the judgement of markRivals, and exposed how many more ready pods another order could cost it.
	raced   bool
	exposed int
}

// setback is some replicas of a workload that share a fate.
type setback struct {
	fate
	pods    int
	example *placement.Pod
}

func (s *stage) untouched(workload int) *standing {
	ready := s.workloads[workload].ready
	return &standing{atOnce: ready, after: ready, impact: catalog.ImpactNone}
}

func (s *stage) standingIn(end *ending, workload int) *standing {
	return placement.Remember(end.workloads, workload, func() *standing { return s.untouched(workload) })
}

// impacts starts an ending from the lowest counts of ready pods.
func (p *play) impacts() *ending {
	end := &ending{workloads: map[int]*standing{}, wants: map[want]int{}}
	for number, t := range p.workloadTallies {
		w := p.standingIn(end, number)
		w.atOnce, w.after = t.atOnce, t.ready
		switch {
		case t.lowest == p.workloads[number].ready:
		case t.lowest == 0 && p.workloads[number].serves():
			w.impact = catalog.ImpactDown
		default:
			w.impact = catalog.ImpactDegraded
		}
	}
	for number, threshold := range p.thresholds {
		t := p.thresholdTallies[number]
		if t == nil || t.lowest >= min(threshold.needed, threshold.ready) {
			continue
		}
		for _, workload := range threshold.workloads {
			w := p.standingIn(end, workload)
			w.breaksMinimum = w.breaksMinimum || threshold.impact == catalog.ImpactBelowMinimum
			if threshold.impact.Compare(w.impact) < 0 {
				w.impact, w.shortfall = threshold.impact, Shortfall{t.lowest, threshold.needed}
			}
		}
	}
	return end
}

// serves is false for Jobs, which nobody waits on to answer.
func (w *workload) serves() bool {
	return w.subject != nil || w.Type == "barepod"
}

func (p *play) end() *ending {
	end := p.impacts()
	// A Pending pod that gets a node makes up for a replacement that does not.
	gained := map[int]int{}
	for _, r := range p.touched {
		if r.ready && !r.wasReady {
			gained[r.workload]++
		}
	}
	demand := p.newDemand(end)
	for _, r := range p.touched {
		if r.kind == staysPut {
			continue
		}
		if r.unmade {
			r.fate = p.fateOfUnmade(r)
		}
		demand.add(r)
		w := p.standingIn(end, r.workload)
		if r.displaced {
			r.unknown = cmp.Or(p.doubtOf(r), r.unknown)
		}
		w.unknown = cmp.Or(w.unknown, r.unknown)
		switch {
		case r.code == catalog.ObstacleBudget:
			w.held++
			w.add(r, p.fateOfHeld(r))
		case r.ready && r.unknown != "":
			w.after--
		case r.ready && r.replaced && r.wasReady:
			w.noteReturn(r)
		case r.ready || !r.wasReady || r.foreign && r.refusal.Filter != placement.Passed:
		case gained[r.workload] > 0:
			gained[r.workload]--
		case r.preempted && r.code != catalog.ObstacleNoController:
			w.add(r, fate{code: catalog.ObstaclePreempted})
		default:
			w.add(r, r.fate)
		}
	}
	demand.addFollowers()
	return end
}

func (w *standing) noteReturn(r *replica) {
	if w.from == 0 || r.from != 0 && r.from < w.from {
		w.from = r.from
	}
	w.by = max(w.by, r.by)
	w.returned++
}

func (w *standing) add(r *replica, f fate) {
	if f.refusal.Filter == placement.VolumeReach {
		// Each pod has a claim of its own.
		f.refusal.Subject = ""
	}
	i := slices.IndexFunc(w.setbacks, func(s setback) bool { return s.fate == f })
	if i < 0 {
		i = len(w.setbacks)
		w.setbacks = append(w.setbacks, setback{fate: f, example: r.pod})
	}
	w.setbacks[i].pods++
}

// fateOfUnmade is the pod's own refusal, if it would meet one, and else what holds up the pod before it.
func (p *play) fateOfUnmade(r *replica) fate {
	if _, refusal := p.state.Best(p.state.Successor(r.pod, nil), placement.Search{Limit: 1}); refusal.Filter != placement.Passed {
		return fate{code: obstacleOf[refusal.Filter], refusal: refusal}
	}
	earlier := p.firstUnready(r.ordered).code
	if earlier == "" || earlier == catalog.ObstacleBudget {
		earlier = catalog.ObstacleNoController
	}
	return fate{code: earlier, cause: awaitsEarlierPod}
}

func (p *play) fateOfHeld(r *replica) fate {
	held := fate{code: catalog.ObstacleBudget, cause: r.cause, budget: r.pod.Budgets()[0]}
	switch {
	case held.cause == severalBudgets:
	case held.budget.SyncFailed:
		held.cause = budgetBroken
	case p.budgetAtStart(held.budget).allowed() == 0:
		held.cause = budgetClosed
	}
	return held
}

// doubtOf says why what becomes of a displaced replica is unknown, or is empty.
func (p *play) doubtOf(r *replica) string {
	switch {
	case p.headless:
		return "The control plane loses half its nodes or more, and may replace nothing."
	case r.doubt != "":
		return r.doubt
	case p.workloads[r.workload].newPodsDoubt != "":
		return p.workloads[r.workload].newPodsDoubt
	case p.workloads[r.workload].unexplained:
		return "The scheduler refuses one of its pods now, for a reason that is not modelled."
	case r.cause == awaitsEarlierPod && r.ordered.assumed:
		return "Its StatefulSet was not read, so it is not known whether that makes its pods in order."
	case r.refusal.Filter == placement.Room && p.pools.unmeasured:
		return "Some nodes do not say how much room they have."
	}
	for _, claim := range r.pod.ClaimNames() {
		if p.state.Volume(r.pod.Namespace(), claim) == nil && r.kind != noController {
			return fmt.Sprintf("The volume of its claim %s is not known.", claim)
		}
	}
	return ""
}
