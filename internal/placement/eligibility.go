package placement

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Eligibility is the nodes that pods with one set of rules may run on, room and other pods aside.
type Eligibility struct {
	Rules *model.Rules
	// Matching nodes pass the nodeSelector and required node affinity.
	Matching Set
	// Keyed nodes carry the key of every hard constraint.
	Keyed Set
	// Tolerated nodes have no taint that keeps the pod away, transient or not.
	Tolerated Set
	// Suited nodes are matching and keyed, and would be tolerated once they were up.
	Suited Set

	nodes *Nodes
}

// Eligibility applies the rules to every node, once for all pods that have them.
func (n *Nodes) Eligibility(rules *model.Rules) *Eligibility {
	return Remember(n.eligibility, rules.Digest, func() *Eligibility {
		e := &Eligibility{Rules: rules, Matching: n.Selected(rules.Affinity), Keyed: n.All, Tolerated: slices.Clone(n.All), nodes: n}
		for key, value := range rules.NodeSelector {
			e.Matching = e.Matching.And(n.WithLabel(key, value))
		}
		for _, key := range rules.HardKeys {
			e.Keyed = e.Keyed.And(n.WithKey(key))
		}
		e.Suited = e.Matching.And(e.Keyed)
		for i := range n.taints {
			tainted := &n.taints[i]
			if tolerates(rules, &tainted.taint) {
				continue
			}
			e.Tolerated.Drop(tainted.nodes)
			if !tainted.transient {
				e.Suited.Drop(tainted.nodes)
			}
		}
		return e
	})
}

// Usable gives the nodes that suit the pods and are up.
func (e *Eligibility) Usable() Set {
	return e.Suited.And(e.nodes.Up)
}

// CountedNodes pass a constraint's nodeAffinityPolicy.
func (e *Eligibility) CountedNodes(c *model.Constraint) Set {
	if c.HonorAffinity {
		return e.Matching
	}
	return e.nodes.All
}

// SchedulerNodes are those that the scheduler's Filter counts for a constraint, under both node policies.
func (e *Eligibility) SchedulerNodes(c *model.Constraint) Set {
	nodes := e.CountedNodes(c).And(e.Keyed)
	if c.HonorTaints {
		return nodes.And(e.Tolerated)
	}
	return nodes
}

// DomainStates sorts the domains of one topology by whether the pods can go there.
type DomainStates struct {
	// Usable domains have a node that suits the pods and is up. Down ones have nodes that suit them, and none up.
	Usable, Down Set
}

// DomainStates returns new sets, to which a caller may add.
func (e *Eligibility) DomainStates(t *Topology) DomainStates {
	usable := t.Domains(e.Usable())
	return DomainStates{Usable: usable, Down: t.Domains(e.Suited).Without(usable)}
}

// Of gives a domain's state as the catalog names it.
func (s DomainStates) Of(domain int) string {
	switch {
	case s.Usable.Has(domain):
		return catalog.DomainUsable
	case s.Down.Has(domain):
		return catalog.DomainDown
	}
	return catalog.DomainOffLimits
}
