package forecast

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Condition is a harm that a check can fail on: an Impact, which any worse impact meets too, or one of the two below.
type Condition string

// The conditions that are not impacts.
const (
	NotRecovered Condition = catalog.NotRecovered
	DrainBlocked Condition = catalog.DrainBlocked
)

// Conditions lists every condition.
func Conditions() []Condition {
	return []Condition{
		Condition(catalog.ImpactDown), Condition(catalog.ImpactBelowMinimum), Condition(catalog.ImpactLosesMajority),
		Condition(catalog.ImpactDegraded), NotRecovered, DrainBlocked,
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
	}
	reached, inDoubt := w.Impact.Compare(catalog.Impact(condition)) <= 0, w.ImpactUnknown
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
