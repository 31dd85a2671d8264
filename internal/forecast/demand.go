package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// demand gathers the pods that more nodes would make room for.
type demand struct {
	*play
	end *ending
	// followers would want room once the others had it: pods that were Pending before, or that a budget holds.
	followers []*replica
	chosen    map[poolKey]*pool
	// starved are the budgets of the pods that want room.
	starved map[*model.Budget]bool
}

type poolKey struct {
	template *model.Template
	home     *pool
}

func (p *play) newDemand(end *ending) *demand {
	return &demand{play: p, end: end, chosen: map[poolKey]*pool{}, starved: map[*model.Budget]bool{}}
}

func (d *demand) add(r *replica) {
	switch {
	case r.foreign:
	case r.code == catalog.ObstacleBudget, r.code == catalog.ObstacleNoRoom && !r.displaced:
		d.followers = append(d.followers, r)
	case r.code == catalog.ObstacleNoRoom, r.displaced && r.refusal.Filter == placement.NodeRules && d.anotherNodeWouldDo(r):
		d.end.wants[want{d.poolFor(r), r.pod.Template}]++
		for _, budget := range r.pod.Budgets() {
			d.starved[budget] = true
		}
	}
}

func (d *demand) addFollowers() {
	short := map[*pool]bool{}
	for wanted := range d.end.wants {
		short[wanted.pool] = true
	}
	for _, r := range d.followers {
		if r.code == catalog.ObstacleBudget && (r.cause == severalBudgets || !d.starved[r.pod.Budgets()[0]]) {
			continue
		}
		if pool := d.poolFor(r); short[pool] && pool.fitsEmptyNode(r.pod.Template) {
			d.end.wants[want{pool, r.pod.Template}]++
		}
	}
}

// poolFor is the pool that the pod came from, unless all the nodes left to it are in others.
func (d *demand) poolFor(r *replica) *pool {
	var home *pool
	if r.home != placement.NoNode {
		home = d.pools.of[r.home]
	}
	return placement.Remember(d.chosen, poolKey{r.pod.Template, home}, func() *pool {
		allowed := d.state.Allowed(r.pod)
		if home == nil || !allowed.Meets(home.nodes) {
			for node := range allowed.All() {
				return d.pools.of[node]
			}
		}
		return home
	})
}

// anotherNodeWouldDo says whether a node like the one that the pod left could be added where the pod may run.
func (d *demand) anotherNodeWouldDo(r *replica) bool {
	rules := r.pod.Template.Scheduling.Rules
	if r.home == placement.NoNode || namesNodes(rules) || d.heldByVolume(r.pod) {
		return false
	}
	// To replace a node that was down already is no part of this loss.
	downBefore := ""
	if d.down.Has(r.home) {
		downBefore = d.state.Nodes.List[r.home].Labels[d.zones.Key]
	}
	return len(d.zoneNames) == 0 || slices.ContainsFunc(d.readyZones, func(zone string) bool {
		return zone != d.Zone && zone != downBefore && d.zones.Allows(rules, zone)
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
