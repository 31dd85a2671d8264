package spread

import (
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// domainView is the domains of one topology, as pods with one set of rules see them.
type domainView struct {
	topology *placement.Topology
	placement.DomainStates
	// vanished zones are down and have no node, and so no number.
	vanished []string
	// keyCarried says that a node matches the pods' selector and affinity, and has the key.
	keyCarried bool

	// These are worked out on first use, once for all workloads with the rules.
	listed    []listedDomain
	scheduler map[nodePolicies]schedulerView
}

type domainViewKey struct {
	eligibility *placement.Eligibility
	topology    *placement.Topology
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
	nodes                    placement.Set
	domains, down, offLimits int
}

func (a *analysis) domainView(e *placement.Eligibility, t *placement.Topology) *domainView {
	return placement.Remember(a.domainViews, domainViewKey{e, t}, func() *domainView {
		v := &domainView{
			topology: t, DomainStates: e.DomainStates(t),
			keyCarried: e.Matching.Meets(a.nodes.WithKey(t.Key)), scheduler: map[nodePolicies]schedulerView{},
		}
		if !a.zones.NamedBy(t.Key) {
			return v
		}
		for _, zone := range a.expectedZones(e) {
			// A zone's number is that of its first node, which also finds it under another name.
			if node := a.zones.Find(zone); node == placement.NoDomain {
				v.vanished = append(v.vanished, zone)
			} else if domain := t.DomainOf(node); !v.Usable.Has(domain) {
				v.Down.Add(domain)
			}
		}
		return v
	})
}

// list names the domains that are usable, are down or hold pods, and gives the pods in each.
func (v *domainView) list(filled []podCount) []DomainPods {
	if v.listed == nil {
		for domain := range v.Usable.Or(v.Down).All() {
			v.listed = append(v.listed, listedDomain{DomainPods{Domain: v.topology.Name(domain), State: v.Of(domain)}, domain})
		}
	}
	list := make([]DomainPods, len(v.listed), len(v.listed)+len(v.vanished))
	for i, domain := range v.listed {
		list[i] = domain.DomainPods
	}
	for _, zone := range v.vanished {
		list = append(list, DomainPods{Domain: zone, State: catalog.DomainDown})
	}
	for _, domain := range filled {
		i, listed := slices.BinarySearchFunc(v.listed, domain.number, func(d listedDomain, number int) int { return d.number - number })
		if listed {
			list[i].Pods = domain.pods
		} else {
			list = append(list, DomainPods{v.topology.Name(domain.number), domain.pods, catalog.DomainOffLimits})
		}
	}
	slices.SortFunc(list, func(a, b DomainPods) int { return strings.Compare(a.Domain, b.Domain) })
	return list
}

// down counts the domains that are down, with or without nodes.
func (v *domainView) down() int {
	return v.Down.Count() + len(v.vanished)
}

func (v *domainView) schedulerView(e *placement.Eligibility, c *model.Constraint) schedulerView {
	return placement.Remember(v.scheduler, nodePolicies{c.HonorAffinity, c.HonorTaints}, func() schedulerView {
		nodes := e.SchedulerNodes(c)
		domains := v.topology.Domains(nodes)
		return schedulerView{
			nodes: nodes, domains: domains.Count(),
			down: domains.And(v.Down).Count(), offLimits: domains.Without(v.Usable).Without(v.Down).Count(),
		}
	})
}

// joined is the view of pods whose rules differ, as two revisions' can: a domain is usable if it is for any.
func joined(views []*domainView) *domainView {
	all := views[0]
	for _, v := range views[1:] {
		usable := all.Usable.Or(v.Usable)
		all = &domainView{
			topology: all.topology, DomainStates: placement.DomainStates{Usable: usable, Down: all.Down.Or(v.Down).Without(usable)},
			vanished: sortedSet(all.vanished, v.vanished),
		}
	}
	return all
}

func (a *analysis) zoneView(eligibilities []*placement.Eligibility) *domainView {
	views := make([]*domainView, len(eligibilities))
	for i, e := range eligibilities {
		views[i] = a.domainView(e, a.zones.Topology)
	}
	return joined(views)
}
