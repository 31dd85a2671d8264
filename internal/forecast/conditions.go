package forecast

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// Condition is a harm that a check can fail on: an Impact, which any worse impact meets too, or one of those below.
type Condition string

// The conditions that are not impacts.
const (
	NotRecovered Condition = catalog.NotRecovered
	DrainBlocked Condition = catalog.DrainBlocked
	Overloaded   Condition = catalog.Overloaded
)

// Conditions lists every condition.
func Conditions() []Condition {
	return []Condition{
		Condition(catalog.ImpactDown), Condition(catalog.ImpactBelowMinimum), Condition(catalog.ImpactLosesMajority),
		Condition(catalog.ImpactDegraded), NotRecovered, DrainBlocked, Overloaded,
	}
}

// Answer says whether a workload meets a condition.
type Answer int

// The answers.
const (
	No Answer = iota
	// Perhaps means that it is unknown, or that it happens in some orders of events and not in the usual one.
	Perhaps
	Yes
)

// Meets judges the workload by a condition. Only a drain can meet DrainBlocked.
func (w *Workload) Meets(condition Condition) Answer {
	unknown := w.Certainty == catalog.Unknown
	switch condition {
	case NotRecovered:
		return answer(!unknown && !w.Recovers(), unknown || w.ReadyAtWorst < w.Ready)
	case DrainBlocked:
		return answer(w.Held > 0, w.HeldAtWorst > 0 || w.ImpactUnknown && w.Subject != nil && len(w.Subject.Budgets) > 0)
	case Overloaded:
		// With no pod left, nothing carries the load.
		return answer(w.loadKnown && w.Ready > 0 && (w.UtilizationAtOnce == nil || *w.UtilizationAtOnce > 100), w.loadKnown && w.ImpactUnknown)
	}
	// It is of no more use without what it needs than if it were down.
	if len(w.CutOffBy) > 0 {
		return Yes
	}
	reached, inDoubt := w.Impact.Compare(catalog.Impact(condition)) <= 0, w.ImpactUnknown || w.NeedsInDoubt
	// One member of a group can go down while the others make up its minimum.
	switch catalog.Impact(condition) {
	case catalog.ImpactBelowMinimum:
		reached = reached && !w.groupHolds
	case catalog.ImpactLosesMajority:
		if w.Subject != nil {
			reached = reached && (!w.groupHolds || w.Subject.Peers[0].Quorum)
			inDoubt = inDoubt || w.Subject.LacksMajority() && len(w.Subject.Minimums) == 0
		}
	}
	return answer(reached, inDoubt)
}

func answer(yes, perhaps bool) Answer {
	switch {
	case yes:
		return Yes
	case perhaps:
		return Perhaps
	}
	return No
}

// fault says how badly the workload meets a condition. Baselines store these measures, so none may change.
func (w *Workload) fault(condition Condition, scenario Scenario) *gate.Fault {
	f := &gate.Fault{Key: gate.KeyOf(w.Workload, string(condition)), Doubt: w.Meets(condition) == Perhaps, Contested: w.Certainty == catalog.Contested}
	f.Zone, f.LacksEvidence = scenario.Subject(), f.Doubt && (w.NeedsInDoubt || sim.LacksEvidence(w.Reason))
	lost, lostAtWorst := max(w.Ready-w.ReadyAfter, 0), max(w.Ready-w.ReadyAtWorst, 0)
	switch {
	case condition == NotRecovered:
		f.Severity, f.AtWorst = lost, lostAtWorst
	case condition == DrainBlocked:
		f.Severity, f.AtWorst = w.Held, w.HeldAtWorst
	case condition == Overloaded:
		// The load changes by the minute, so this goes by the share of the pods that is lost.
		f.Severity = 100 * (w.Ready - w.ReadyAtOnce) / max(w.Ready, 1)
	case w.StaysCutOff():
		f.Impact, f.Severity = catalog.ImpactDown, 100
	case w.Impact == catalog.ImpactDown || len(w.CutOffBy) > 0:
		// A share, since one that stays down is no worse for having more pods.
		f.Impact, f.Severity, f.AtWorst = catalog.ImpactDown, 100*lost/max(w.Ready, 1), 100*lostAtWorst/max(w.Ready, 1)
	case w.Impact.Severe():
		f.Impact, f.Severity = w.Impact, w.Shortfall.Needed-w.Shortfall.Left
	default:
		f.Impact, f.Severity = w.Impact, w.Ready-w.ReadyAtOnce
	}
	if f.AtWorst == f.Severity {
		f.AtWorst = 0
	}
	return f
}
