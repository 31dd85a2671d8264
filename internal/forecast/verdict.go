package forecast

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

const reasonWorstMoment = "Its worst moment depends on the order of eviction and scheduling."

// result is what two plays must agree on for a workload to be certain.
type result struct {
	workload    *sim.Workload
	after, held int
}

// mostUsual picks the ending that agrees most with the others, and on a tie the worse.
// Reporting one whole play keeps the workloads and the pools consistent with each other.
func (l *loss) mostUsual(endings []*ending) *ending {
	for _, end := range endings {
		for workload := range end.workloads {
			endings[0].of(workload)
		}
	}
	votes := map[result]int{}
	for _, end := range endings {
		for workload := range endings[0].workloads {
			w := end.of(workload)
			votes[result{workload, w.after, w.held}]++
		}
	}
	var usual *ending
	var mostAgreed, fewestMoved int
	for _, end := range endings {
		agreed, moved := 0, 0
		for workload, w := range end.workloads {
			agreed += votes[result{workload, w.after, w.held}]
			moved += w.after - w.held
		}
		if usual == nil || agreed > mostAgreed || agreed == mostAgreed && moved < fewestMoved {
			usual, mostAgreed, fewestMoved = end, agreed, moved
		}
	}
	return usual
}

// judge fills in the outcome's workloads.
func (l *loss) judge(outcome *Outcome, endings []*ending, verdict func(*sim.Workload) *Workload) {
	verdicts := make([]*Workload, len(l.cluster.Workloads))
	var others []*Workload
	for i, played := range l.cluster.Workloads {
		w := verdict(played)
		verdicts[i] = w
		w.noteLoad(l.autoscalers.Of(w.Workload))
		switch {
		case w.Subject != nil:
			outcome.Workloads = append(outcome.Workloads, w)
		case len(w.Obstacles) > 0 || w.HeldAtWorst > 0:
			others = append(others, w)
		}
	}
	slices.SortFunc(others, func(a, b *Workload) int { return a.Compare(b.Workload) })
	outcome.Workloads = append(outcome.Workloads, others...)
	l.judgeNeeds(outcome, verdicts, endings)
}

func newWorkload(w *sim.Workload, as *standing) *Workload {
	return &Workload{
		Workload: w.Workload, Subject: w.Subject, Impact: as.impact, Shortfall: as.shortfall, Certainty: catalog.Certain,
		Ready: w.Before, ReadyAtOnce: as.atOnce, ReadyAfter: as.after, ReadyAtWorst: as.after,
		Held: as.held, HeldAtWorst: as.held, Returned: as.returned, BackFrom: as.from, BackBy: as.by, lowest: as.lowest,
		groupHolds: w.Subject != nil && sharesAMinimum(w.Subject) && !as.breaksMinimum,
	}
}

func sharesAMinimum(w *spread.Workload) bool {
	return slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return m.Pods > 0 && len(m.Among) > len(w.Pods) })
}

func (l *loss) verdict(played *sim.Workload, endings []*ending, usual *ending) *Workload {
	as := usual.workloads[played]
	if as == nil {
		return l.doubted(played, newWorkload(played, untouched(played)), "")
	}
	w, first := newWorkload(played, as), endings[0].workloads[played]
	w.ReadyAtOnce = first.atOnce
	for _, met := range as.hindered {
		w.Obstacles = append(w.Obstacles, l.obstacle(met))
	}
	slices.SortFunc(w.Obstacles, func(a, b Obstacle) int { return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Sentence, b.Sentence)) })

	unknown, best, raced, heldVaries := as.unknown, as.after, false, false
	for _, end := range endings {
		other := end.workloads[played]
		unknown, best, raced = cmp.Or(unknown, other.unknown), max(best, other.after), raced || other.raced
		w.ReadyAtWorst = max(min(w.ReadyAtWorst, other.after-other.exposed), 0)
		w.HeldAtWorst, heldVaries = max(w.HeldAtWorst, other.held+other.perhapsHeld), heldVaries || other.held != as.held
		w.groupHolds, w.lowest = w.groupHolds && !other.breaksMinimum, min(w.lowest, other.lowest)
		if other.impact.Compare(w.Impact) < 0 {
			w.Impact, w.Shortfall = other.impact, other.shortfall
		}
	}
	switch {
	case raced:
		w.Reason = "It competes for too little room, and the order of scheduling decides who gets it."
	case w.ReadyAtWorst < best:
		w.Reason = "The order of eviction and scheduling decides how many pods come back."
	case heldVaries:
		w.Reason = "How many of its pods a budget holds depends on the order of eviction and scheduling."
	case w.Impact.Severe() && w.Impact != first.impact:
		w.Reason = reasonWorstMoment
	}
	if w.Reason != "" {
		w.Certainty = catalog.Contested
	}
	return l.doubted(played, w, unknown)
}

// doubted makes a verdict unknown, if there is a reason.
func (l *loss) doubted(played *sim.Workload, w *Workload, reason string) *Workload {
	if played.OnMissingNodes {
		reason, w.ImpactUnknown = sim.DoubtMissingNodes, true
	}
	if reason != "" {
		w.Certainty, w.Reason = catalog.Unknown, reason
		// How low a drain goes depends on the replacements.
		w.ImpactUnknown = w.ImpactUnknown || l.Mode == catalog.ModeDrained || l.Mode == catalog.ModeUpgraded
	}
	return w
}

// impactOnly takes the pods away, and replaces none.
func (l *loss) impactOnly(outcome *Outcome) {
	defer l.outage.AtOnce().Revert()
	end := l.impacts()
	l.judge(outcome, []*ending{end}, func(played *sim.Workload) *Workload {
		w := newWorkload(played, end.of(played))
		w.ImpactUnknown = true
		return l.doubted(played, w, sim.DoubtOtherNamespaces)
	})
}
