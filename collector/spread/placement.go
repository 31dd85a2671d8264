package spread

import (
	"slices"
	"strings"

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
	// keyCarried says that a node matches the pods' selector and affinity, and has the key.
	keyCarried bool

	// These are worked out on first use, once for all workloads with the placement.
	listed    []listedDomain
	scheduler map[nodePolicies]schedulerView
}

type listedDomain struct {
	DomainPods
	number int
}

type nodePolicies struct {
	honorAffinity, honorTaints bool
}

// schedulerView is the nodes that the scheduler counts for a constraint, and the number of their domains.
type schedulerView struct {
	nodes              bitset
	domains, offLimits int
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
		r := &reach{
			topology: t, usable: t.domains(p.suited.and(a.nodes.up)), down: t.domains(p.suited),
			keyCarried: !p.matching.and(a.nodes.carrying(t.key)).empty(), scheduler: map[nodePolicies]schedulerView{},
		}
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

// list names the domains that are usable, are down or hold pods, and gives the pods in each.
func (r *reach) list(held []spot) []DomainPods {
	if r.listed == nil {
		for domain := range r.usable.or(r.down).all() {
			state := catalog.DomainDown
			if r.usable.has(domain) {
				state = catalog.DomainUsable
			}
			r.listed = append(r.listed, listedDomain{DomainPods{Domain: r.topology.name(domain), State: state}, domain})
		}
	}
	list := make([]DomainPods, len(r.listed), len(r.listed)+len(r.vanished))
	for i, domain := range r.listed {
		list[i] = domain.DomainPods
	}
	for _, zone := range r.vanished {
		list = append(list, DomainPods{Domain: zone, State: catalog.DomainDown})
	}
	for _, domain := range held {
		if i, ok := slices.BinarySearchFunc(r.listed, domain.node, func(d listedDomain, number int) int { return d.number - number }); ok {
			list[i].Pods = domain.pods
		} else {
			list = append(list, DomainPods{r.topology.name(domain.node), domain.pods, catalog.DomainOffLimits})
		}
	}
	slices.SortFunc(list, func(a, b DomainPods) int { return strings.Compare(a.Domain, b.Domain) })
	return list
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

func (a *analysis) schedulerView(p *placement, r *reach, c *model.Constraint) schedulerView {
	return remember(r.scheduler, nodePolicies{c.HonorAffinity, c.HonorTaints}, func() schedulerView {
		view := schedulerView{nodes: a.countedNodes(p, c).and(p.keyed)}
		if c.HonorTaints {
			view.nodes.drop(p.repelled)
		}
		domains := r.topology.domains(view.nodes)
		view.domains = domains.count()
		domains.drop(r.usable)
		domains.drop(r.down)
		view.offLimits = domains.count()
		return view
	})
}
