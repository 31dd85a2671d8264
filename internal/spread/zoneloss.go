package spread

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// This file has what can be known of a zone's loss without playing it, so that the level agrees with the forecast.

// noFailover says that the workload goes down with one zone, and that nothing can take its place until the zone is back.
func (w *workloadAnalysis) noFailover() bool {
	i := slices.IndexFunc(w.Zones, func(zone ZonePods) bool { return zone.Ready > 0 && zone.Ready == w.Ready })
	// A member that is stuck terminating in a lost zone is a peer there.
	if i < 0 || w.Unmade() > 0 && w.terminating > 0 {
		return false
	}
	home := w.Zones[i].Zone
	nodes := w.nodes.WithLabel(w.zones.Key, home)
	couldServeElsewhere := func(pod *model.Pod) bool {
		if mountable := w.mountable(pod); mountable != nil {
			return !mountable.Without(nodes).Empty()
		}
		return pod.Ready || pod.Node == "" && !pod.Unschedulable
	}
	elsewhere := func(set *PeerSet) bool { return set.FullestZone != home || set.FullestZonePods < set.placed }
	return !slices.ContainsFunc(w.Pods, couldServeElsewhere) && !slices.ContainsFunc(w.Peers, elsewhere) &&
		w.allowAnotherZone(w.eligibilities, home)
}

// weighZones finds the zone whose loss would leave a minimum with the fewest ready pods.
func (a *analysis) weighZones(m *Minimum) {
	for _, pod := range m.Among {
		if node, known := a.nodes.Number(pod.Node); known && pod.Ready && a.zones.DomainOf(node) != placement.NoDomain {
			a.tally.add(a.zones.DomainOf(node), 1)
		}
	}
	m.ReadyWithoutIt = m.Ready
	for _, zone := range a.tally.take() {
		if name, left := a.zones.Name(zone.number), m.Ready-zone.pods; left < m.ReadyWithoutIt || left == m.ReadyWithoutIt && name < m.FullestZone {
			m.FullestZone, m.ReadyWithoutIt = name, left
		}
	}
}

// BreaksWithAZone says that it is met now, and would not be without its fullest zone.
func (m *Minimum) BreaksWithAZone() bool {
	return m.Ready >= m.Pods && m.ReadyWithoutIt < m.Pods
}
