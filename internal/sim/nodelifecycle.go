package sim

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// The defaults of the node lifecycle and pod garbage collection controllers.
const (
	nodeMonitorGrace = 50 * time.Second
	evictionInterval = 10 * time.Second
	// A zone is partly disrupted when this share of its nodes fail, and more than two, but not all.
	// Eviction then slows down if it has more than largeZone nodes, and otherwise stops.
	unhealthyZoneShare   = 0.55
	largeZone            = 50
	slowEvictionInterval = 100 * time.Second
	orphanDeletion       = time.Minute

	excludeDisruptionLabel = "node.kubernetes.io/exclude-disruption"
)

// lifecycleZone is a zone as the node lifecycle controller sees it, which evicts from its silent nodes one at a time.
type lifecycleZone struct {
	nodes, failed int
	// interval is the time from one node to the next. It is 0 when the controller evicts nothing, and halted says why.
	interval time.Duration
	halted   Cause
}

// lifecycleZones gives the zone of each silent node, and nil for any other.
func (o *Outage) lifecycleZones(nodes []*model.Node) []*lifecycleZone {
	byKey, byNode := map[[2]string]*lifecycleZone{}, make([]*lifecycleZone, len(nodes))
	for i, node := range nodes {
		if o.Mode == catalog.ModeDeleted && o.Lost.Has(i) {
			continue
		}
		zone := placement.Remember(byKey, lifecycleKey(node), func() *lifecycleZone { return &lifecycleZone{} })
		if o.Silent.Has(i) {
			byNode[i] = zone
		}
		if _, excluded := node.Labels[excludeDisruptionLabel]; !excluded {
			zone.nodes++
			if o.Silent.Has(i) {
				zone.failed++
			}
		}
	}
	everywhere := true
	for _, zone := range byKey {
		everywhere = everywhere && zone.failed == zone.nodes
	}
	for _, zone := range byKey {
		partly := zone.failed < zone.nodes && zone.failed > 2 && float64(zone.failed) >= unhealthyZoneShare*float64(zone.nodes)
		switch {
		case everywhere:
			zone.halted = EveryZoneFailed
		case !partly:
			zone.interval = evictionInterval
		case zone.nodes > largeZone:
			zone.interval = slowEvictionInterval
		default:
			zone.halted = ZonePartlyFailed
		}
	}
	return byNode
}

// lifecycleKey reads the well-known labels, whichever one the analysis takes for the zone.
func lifecycleKey(node *model.Node) [2]string {
	return [2]string{
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaRegion], node.Labels[corev1.LabelTopologyRegion]),
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaZone], node.Labels[corev1.LabelTopologyZone]),
	}
}

// timeEviction works out when a replica's pod is deleted from a silent node, and says whether it ever is.
func (zone *lifecycleZone) timeEviction(r *Replica) bool {
	tolerates, cause := r.Pod.Template.Scheduling.UnreachableSeconds, zone.halted
	if cause == 0 && tolerates == model.Forever {
		cause = ToleratesForever
	}
	if cause != 0 {
		r.obstacle = &Obstacle{Code: catalog.ObstacleNeverEvicted, Cause: cause}
		return false
	}
	r.From = nodeMonitorGrace + time.Duration(tolerates)*time.Second
	r.By = r.From + time.Duration(max(zone.failed-1, 0))*zone.interval
	return true
}
