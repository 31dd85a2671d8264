package spread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
	"github.com/spread-exporter/spread-exporter/collector/model"
)

// placement is where pods with one set of rules may run.
type placement struct {
	rules *model.Rules
	// matching nodes pass the nodeSelector and required affinity.
	matching bitset
	// keyed nodes carry the key of every hard constraint.
	keyed bitset
	// repelled nodes have a taint that the pod does not tolerate, passing or not.
	repelled bitset
	suited   bitset
	reach    map[*topology]*reach
}

// reach is the state of one topology's domains for one placement.
type reach struct {
	topology     *topology
	usable, down bitset
	// vanished zones are down and have no node, and so no number.
	vanished []string
}

func (a *analysis) placement(rules *model.Rules) *placement {
	return remember(a.placements, rules.Digest, func() *placement {
		p := &placement{rules: rules, matching: a.nodes.matching(rules), keyed: a.nodes.all, reach: map[*topology]*reach{}}
		for _, key := range rules.HardKeys {
			p.keyed = p.keyed.and(a.nodes.carrying(key))
		}
		p.suited = p.matching.and(p.keyed)
		tolerated := slices.Clone(a.nodes.all)
		for i := range a.nodes.taints {
			tainted := &a.nodes.taints[i]
			if tolerates(rules, &tainted.taint) {
				continue
			}
			tolerated.drop(tainted.nodes)
			if !tainted.passing {
				p.suited.drop(tainted.nodes)
			}
		}
		p.repelled = a.nodes.all.without(tolerated)
		return p
	})
}

func (a *analysis) reach(p *placement, t *topology) *reach {
	return remember(p.reach, t, func() *reach {
		r := &reach{topology: t, usable: t.domains(p.suited.and(a.nodes.up))}
		r.down = t.domains(p.suited)
		if t == a.zones {
			for _, zone := range a.owedZones(p.rules) {
				if domain := t.find(zone); domain != noDomain {
					r.down.add(domain)
				} else {
					r.vanished = append(r.vanished, zone)
				}
			}
		}
		r.down.drop(r.usable)
		return r
	})
}

func (r *reach) state(domain int) string {
	switch {
	case r.usable.has(domain):
		return catalog.DomainUsable
	case r.down.has(domain):
		return catalog.DomainDown
	}
	return catalog.DomainOffLimits
}

// owedZones are the zones that count for these rules even with no node that suits them.
func (a *analysis) owedZones(rules *model.Rules) []string {
	if len(a.options.ExpectedZones) == 0 {
		return a.options.Memory.Suited[rules.Digest]
	}
	return slices.DeleteFunc(slices.Clone(a.options.ExpectedZones), func(zone string) bool {
		return !a.allowsZone(rules, zone)
	})
}

// allowsZone applies only what the rules say about the zone label.
func (a *analysis) allowsZone(rules *model.Rules, zone string) bool {
	if required, ok := rules.NodeSelector[a.zones.key]; ok && required != zone {
		return false
	}
	excludes := func(requirement corev1.NodeSelectorRequirement) bool {
		return requirement.Key == a.zones.key && !labelTest(requirement)(zone)
	}
	return rules.Affinity == nil || slices.ContainsFunc(rules.Affinity.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchExpressions)+len(term.MatchFields) > 0 && !slices.ContainsFunc(term.MatchExpressions, excludes)
	})
}

// countedNodes pass the constraint's nodeAffinityPolicy.
func (a *analysis) countedNodes(p *placement, c *model.Constraint) bitset {
	if c.HonorAffinity {
		return p.matching
	}
	return a.nodes.all
}

// schedulerNodes are the nodes whose domains the scheduler counts for the constraint.
func (a *analysis) schedulerNodes(p *placement, c *model.Constraint) bitset {
	nodes := a.countedNodes(p, c).and(p.keyed)
	if c.HonorTaints {
		nodes.drop(p.repelled)
	}
	return nodes
}
