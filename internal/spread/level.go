package spread

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// level is the one definition of how urgent a workload is. Muting hides everything but an outage.
func (w *workloadAnalysis) level() catalog.Level {
	warning := func(a *Alert) bool { return a.Raised() && a.Name != catalog.AlertSkewMinor }
	avoidableMajority := func(set *PeerSet) bool {
		return slices.Contains(set.Findings, catalog.MajorityInOneZone) && set.MajorityAvoidable() && !w.Mutes(catalog.MajorityInOneZone)
	}
	switch {
	case w.Ready == 0 || slices.ContainsFunc(w.Minimums, func(m *Minimum) bool { return m.Ready < m.Pods }):
		return catalog.LevelOutage
	case w.Muted:
		return catalog.LevelNone
	case slices.ContainsFunc(w.Alerts, warning) || w.Has(catalog.MajorityInOneZone) && slices.ContainsFunc(w.Peers, avoidableMajority):
		return catalog.LevelRisk
	case w.Has(catalog.NoFailover) && !w.Mutes(catalog.NoFailover) || slices.ContainsFunc(w.Minimums, (*Minimum).BreaksWithAZone):
		return catalog.LevelRisk
	case slices.ContainsFunc(w.Alerts, (*Alert).Raised) || !w.mutesAll(w.Findings) || w.LacksMajority():
		return catalog.LevelAdvice
	case w.Unscheduled+w.OnMissingNodes+w.Unmade() > 0:
		return catalog.LevelAdvice
	}
	return catalog.LevelNone
}

// Risks names what can put it at LevelRisk, besides skew. It has those too that a graver one hides, so that mending adds none.
func (w *Workload) Risks() (names []string) {
	for _, finding := range w.Findings {
		if (finding.Alert != "" || finding == catalog.MajorityInOneZone || finding == catalog.NoFailover) && !w.Mutes(finding) {
			names = append(names, finding.Name)
		}
	}
	if w.Blocked > 0 {
		names = append(names, "blocked_pods")
	}
	if slices.ContainsFunc(w.Minimums, (*Minimum).BreaksWithAZone) {
		names = append(names, string(catalog.ImpactBelowMinimum))
	}
	return names
}

// LacksMajority says that it is in what looks like a quorum, and no more than half of the members are ready.
// That is an outage only if it declares so.
func (w *Workload) LacksMajority() bool {
	return slices.ContainsFunc(w.Peers, func(set *PeerSet) bool {
		return set.Kind != PeersOfRevision && set.Quorum && 2*set.ready <= set.Size
	})
}

// Unmade counts the pods that it is known to want and does not have, not even as Pending ones.
func (w *Workload) Unmade() int {
	if !w.replicasKnown {
		return 0
	}
	return max(w.Replicas-len(w.Pods), 0)
}
