package spread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

func (a *analysis) notes() []catalog.Note {
	var notes []catalog.Note
	const beta = corev1.LabelFailureDomainBetaZone
	if nodes := a.nodes.WithKey(beta).Without(a.nodes.WithKey(a.zones.Key)).Count(); nodes > 0 && a.zones.Key == corev1.LabelTopologyZone {
		notes = append(notes, catalog.BetaZoneLabelNote(nodes, a.zones.Key, beta))
	}
	if a.zoneZeroIsNoZone() {
		notes = append(notes, catalog.ZoneZeroNote(a.zones.Key))
	}
	return notes
}

func (a *analysis) inNoKnownZone() placement.Set {
	nodes := a.nodes.All.Without(a.nodes.WithKey(a.zones.Key)).Or(a.nodes.WithLabel(a.zones.Key, ""))
	if a.zoneZeroIsNoZone() {
		return nodes.Or(a.nodes.WithLabel(a.zones.Key, "0"))
	}
	return nodes
}

// zoneZeroIsNoZone spares a cluster that numbers its own zones from 0. AKS names real ones like westeurope-1.
func (a *analysis) zoneZeroIsNoZone() bool {
	nodes := a.nodes.WithLabel(a.zones.Key, "0")
	if nodes.Empty() {
		return false
	}
	onAKS := nodes.Meets(a.nodes.WithKey("kubernetes.azure.com/cluster"))
	return onAKS || !slices.Contains(a.zoneNames, "1")
}
