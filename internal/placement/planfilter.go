package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// This file applies the filters that depend on other pods to a node that does not exist yet.

// domain gives the node's value for a counter's key. Each node is a host of its own.
func (node *Planned) domain(c *counter) (value string, keyed bool) {
	if c.topology == nil || c.topology.Key == corev1.LabelHostname {
		return node.name, true
	}
	value, keyed = node.Node.Labels[c.topology.Key]
	return value, keyed
}

// count has the pods of a domain, with those of the plan.
func (plan *Plan) count(c *counter, value string) int {
	pods := plan.counts[plannedDomain{c, value}]
	if c.topology != nil {
		pods += c.in(int32(c.topology.Find(value)))
	}
	return pods
}

func (plan *Plan) around(c *counter, node *Planned) int {
	if value, keyed := node.domain(c); keyed {
		return plan.count(c, value)
	}
	return 0
}

// schedulerTakes is State.amongPods for a planned node.
func (plan *Plan) schedulerTakes(p *Pod, node *Planned) bool {
	r := plan.state.rulesOf(p.cohort)
	for v := range plan.state.volumesOf(p) {
		if v.Access == model.OnePod && len(v.users.domains) > 0 {
			return false
		}
	}
	first := slices.Contains(p.cohort.selections, r.nearPods) && !slices.ContainsFunc(r.near, func(c *counter) bool { return len(c.domains) > 0 })
	occupied := func(d difference) bool {
		pods := plan.around(d.all, node)
		for _, except := range d.except {
			pods -= plan.around(except, node)
		}
		return pods > 0
	}
	for _, selected := range p.cohort.selections {
		for _, term := range selected.terms {
			if term.weight == 0 && term.exempts == nil && occupied(p.cohort.heldAgainst(term)) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(r.hard, func(rule spreadRule) bool { return !plan.withinSkew(p, rule, node, false) }) &&
		!slices.ContainsFunc(r.near, func(c *counter) bool { return !first && plan.around(c, node) == 0 }) &&
		!slices.ContainsFunc(r.apart, occupied) &&
		!slices.ContainsFunc(r.ports, func(rule portRule) bool { return plan.around(rule.holders, node) > 0 })
}

// karpenterTakes applies the hard constraints as Karpenter does. It relaxes soft ones until the pod fits.
func (plan *Plan) karpenterTakes(p *Pod, node *Planned) bool {
	return node.Pool.NodePool == nil ||
		!slices.ContainsFunc(plan.state.rulesOf(p.cohort).hard, func(rule spreadRule) bool { return !plan.withinSkew(p, rule, node, true) })
}

// inEmptiest says whether Karpenter would ask for the node. It asks only in the emptiest domain, whether or not that has machines.
func (plan *Plan) inEmptiest(p *Pod, node *Planned, suited Set) bool {
	if node.Pool.NodePool == nil {
		return true
	}
	for _, rule := range plan.state.rulesOf(p.cohort).hard {
		if rule.TopologyKey == corev1.LabelHostname {
			continue
		}
		pods := plan.around(rule.counter, node)
		for _, value := range plan.offered.Topology(rule.TopologyKey).Names(plan.offered.Topology(rule.TopologyKey).Domains(suited)) {
			if plan.count(rule.counter, value) < pods {
				return false
			}
		}
	}
	return true
}

func (plan *Plan) withinSkew(p *Pod, rule spreadRule, node *Planned, karpenters bool) bool {
	own, _ := node.domain(rule.counter)
	pods, fewest := plan.count(rule.counter, own), 0
	if rule.TopologyKey != corev1.LabelHostname {
		if domains := plan.domainsOf(p, rule, karpenters); len(domains) >= rule.MinDomains {
			fewest = pods
			for _, value := range domains {
				fewest = min(fewest, plan.count(rule.counter, value))
			}
		}
	}
	if slices.Contains(p.cohort.selections, rule.selected) {
		pods++
	}
	return pods-fewest <= rule.MaxSkew
}

// domainsOf lists the domains that a constraint counts. Karpenter adds each that any of its pools could use,
// so a dead zone counts whatever nodeTaintsPolicy says, and it leaves out those that the pod's own rules forbid.
func (plan *Plan) domainsOf(p *Pod, rule spreadRule, karpenters bool) []string {
	rules, key := nodeRules(p.Template), rule.TopologyKey
	return Remember(plan.domains, domainsKey{rule.counter, rules, karpenters}, func() []string {
		domains := rule.topology.Names(rule.topology.Domains(rule.nodes.Set))
		if !karpenters {
			return domains
		}
		for _, pool := range plan.List {
			if spec := pool.NodePool; spec != nil && !spec.Idle && (!rule.HonorTaints || toleratesAll(rules, spec.Taints)) {
				offered := plan.offered.Topology(key)
				domains = slices.Concat(domains, valuesNamed(spec.Requirements, key), offered.Names(offered.Domains(pool.offers)))
				if key == plan.zones.Key {
					domains = append(domains, pool.zones...)
				}
			}
		}
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(domains))), func(value string) bool {
			return !slices.ContainsFunc(alternatives(rules), func(wanted []corev1.NodeSelectorRequirement) bool { return allMeet(wanted, key, value) })
		})
	})
}
