package catalog

import "slices"

// SkewCause is why a constraint stays above its maxSkew: a value of the cause label on ConstraintCause.
type SkewCause string

// The causes of skew.
const (
	SkewDomainDown   SkewCause = "domain_down"
	SkewVolumePinned SkewCause = "volume_pinned"
	SkewNoMoveHelps  SkewCause = "no_move_helps"
	SkewMovable      SkewCause = "movable"
)

// SkewCauses lists the causes in order. A constraint has the first that holds.
func SkewCauses() []SkewCause {
	return []SkewCause{SkewDomainDown, SkewVolumePinned, SkewNoMoveHelps, SkewMovable}
}

var skewCauses = map[SkewCause]struct{ summary, meaning, alert string }{
	SkewDomainDown: {
		"A domain is down, so moving pods cannot mend it yet",
		"A domain has no node up for the pods, and moves among the usable ones cannot reach maxSkew.",
		AlertAwaitingCapacity,
	},
	SkewVolumePinned: {
		"Volumes hold the pods, so eviction cannot mend it",
		"Min moves is above 0, and no move that the pods' volumes allow would mend the skew.",
		AlertPinnedByVolumes,
	},
	SkewNoMoveHelps: {
		"No move helps until there are more usable domains",
		"Min moves is 0: the usable domains are already even.",
		AlertAwaitingCapacity,
	},
	SkewMovable: {
		"Moving pods would mend it",
		"None of those. `kubectl spread plan` says whether there is room, and how to move the pods.",
		AlertSkewSustained,
	},
}

// Summary says it in a few plain words, for a list.
func (c SkewCause) Summary() string { return skewCauses[c].summary }

// Meaning says exactly when it holds.
func (c SkewCause) Meaning() string { return skewCauses[c].meaning }

// Alert names the warning that it raises.
func (c SkewCause) Alert() string { return skewCauses[c].alert }

// Level says how urgent a workload is, and orders every list.
type Level string

// The levels.
const (
	LevelOutage Level = "outage"
	LevelRisk   Level = "risk"
	LevelAdvice Level = "advice"
	LevelNone   Level = "none"
)

// Levels lists the levels, worst first.
func Levels() []Level {
	return []Level{LevelOutage, LevelRisk, LevelAdvice, LevelNone}
}

// Rank is 0 for the worst level, and rises from there.
func (l Level) Rank() int {
	return slices.Index(Levels(), l)
}

// Meaning says exactly when it holds.
func (l Level) Meaning() string {
	switch l {
	case LevelOutage:
		return "It has no ready pod, or fewer than its declared minimum."
	case LevelRisk:
		return "It raises a warning under the default rules, or one zone's loss would break its declared minimum, " +
			"leave it with no failover, or take a majority that another placement could keep."
	case LevelAdvice:
		return "Something else is worth saying: a missing PDB, skew over hostnames, a small excess, a Pending pod."
	}
	return "There is nothing to say, or it is muted."
}
