package forecast

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// demand gathers the pods that more nodes would make room for.
type demand struct {
	*loss
	end *ending
	// followers would want room once the others had it: pods that were Pending before, or that a budget holds.
	followers []follower
	chosen    map[poolKey]*pool
	// starved are the budgets of the pods that want room.
	starved map[*model.Budget]bool
}

type follower struct {
	*sim.Replica
	// behind is the budget that holds it, if one does.
	behind *model.Budget
}

type poolKey struct {
	template *model.Template
	home     *pool
}

func (l *loss) newDemand(end *ending) *demand {
	return &demand{loss: l, end: end, chosen: map[poolKey]*pool{}, starved: map[*model.Budget]bool{}}
}

func (d *demand) add(r *sim.Replica, met sim.Obstacle) {
	lacksRoom := met.Code == catalog.ObstacleNoRoom || met.Refusal.Filter == placement.VolumeLimit
	lacksNode := met.Refusal.Filter == placement.NodeRules || met.Refusal.Filter == placement.VolumeReach
	switch {
	case d.scaledUp:
		// What a pool lacks is counted before any node is added.
	case foreign(r) || met.Cause == sim.SeveralBudgets:
	case met.Code == catalog.ObstacleBudget, lacksRoom && !r.Displaced():
		d.followers = append(d.followers, follower{r, met.Budget})
	case lacksRoom, lacksNode && r.Displaced() && d.anotherNodeWouldDo(r):
		d.end.wants[want{d.poolFor(r), r.Pod.Template}]++
		for _, budget := range r.Pod.Budgets() {
			d.starved[budget] = true
		}
	}
}

func (d *demand) addFollowers() {
	short := map[*pool]bool{}
	for wanted := range d.end.wants {
		short[wanted.pool] = true
	}
	for _, f := range d.followers {
		if f.behind != nil && !d.starved[f.behind] {
			continue
		}
		if pool := d.poolFor(f.Replica); short[pool] && pool.fitsEmptyNode(f.Pod.Template) {
			d.end.wants[want{pool, f.Pod.Template}]++
		}
	}
}

// poolFor is the pool that the pod came from, unless all the nodes left to it are in others.
func (d *demand) poolFor(r *sim.Replica) *pool {
	var home *pool
	if r.Home != placement.NoNode {
		home = d.pools.of[r.Home]
	}
	return placement.Remember(d.chosen, poolKey{r.Pod.Template, home}, func() *pool {
		allowed := d.cluster.State.Allowed(r.Pod)
		if home == nil || !allowed.Meets(home.nodes) {
			for node := range allowed.All() {
				return d.pools.byName[d.pools.nameOf(d.cluster.State.Nodes.List[node])]
			}
		}
		return home
	})
}

// anotherNodeWouldDo says whether a node like the one that the pod left could be added where the pod may run.
func (d *demand) anotherNodeWouldDo(r *sim.Replica) bool {
	rules, zones := r.Pod.Template.Scheduling.Rules, d.cluster.Zones
	if r.Home == placement.NoNode || namesNodes(rules) {
		return false
	}
	// A template that has changed may want another kind of node.
	if r.Pod.Template != r.Original.Template && !d.cluster.State.Nodes.Eligibility(rules).Matching.Has(r.Home) {
		return false
	}
	home := d.cluster.State.Nodes.List[r.Home].Labels[zones.Key]
	// To replace a node that was down already is no part of this loss.
	open := func(zone string) bool {
		return !d.takesZone(zone) && (zone != home || !d.cluster.NotReady.Has(r.Home)) && zones.Allows(rules, zone)
	}
	if d.cluster.HeldByVolume(r.Pod) {
		return d.zonalVolumes(r.Pod) && open(home)
	}
	return len(d.zoneNames) == 0 || slices.ContainsFunc(d.readyZones, open)
}

// takesZone tells the loss of a zone from that of some nodes, which may happen to be all that it has.
func (l *loss) takesZone(zone string) bool {
	nodes, key := l.cluster.State.Nodes, l.cluster.Zones.Key
	return zone == l.Zone || strings.Contains(l.Selector, key) && nodes.WithLabel(key, zone).Without(l.outage.Lost).Empty()
}

// zonalVolumes says that a new node could mount the pod's volumes, as their node affinity names only zones and regions.
func (l *loss) zonalVolumes(pod *placement.Pod) bool {
	return !slices.ContainsFunc(pod.ClaimNames(), func(claim string) bool {
		volume := l.cluster.State.Volume(pod.Namespace(), claim)
		return volume == nil || volume.Reach != nil && slices.ContainsFunc(volume.Reach.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
				return !strings.HasSuffix(r.Key, "zone") && !strings.HasSuffix(r.Key, "region") && r.Key != l.cluster.Zones.Key
			})
		})
	})
}

func namesNodes(rules *model.Rules) bool {
	if rules.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	return rules.Affinity != nil && slices.ContainsFunc(rules.Affinity.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		requirements := slices.Concat(term.MatchFields, term.MatchExpressions)
		return slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && (r.Key == corev1.LabelHostname || r.Key == "metadata.name")
		})
	})
}
