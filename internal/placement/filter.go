package placement

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Filter is one of the scheduler's reasons to pass a node over.
type Filter int

// The filters, in the order in which they narrow the nodes.
const (
	// Passed means that some node passed them all.
	Passed Filter = iota
	// NodeRules are the node selector, required node affinity, taints and cordons.
	NodeRules
	// ClaimGone is as in model.Claim.
	ClaimGone
	VolumeReach
	// VolumeInUse is a volume for one pod that another has.
	VolumeInUse
	TopologySpread
	PodAffinity
	PodAntiAffinity
	// OthersAntiAffinity is the required anti-affinity of pods that are already placed.
	OthersAntiAffinity
	HostPorts
	// Room is requests of any resource, and pod slots.
	Room
	// VolumeLimit is the most volumes that a node can attach.
	VolumeLimit
)

// Refusal names the filter that took the last node away. Its zero value means that one was left.
type Refusal struct {
	Filter Filter
	// Subject is the topology key, the claim or the port that the filter was applying.
	Subject string
}

// Feasible returns a new set of the nodes that pass every filter for an unbound pod.
func (s *State) Feasible(p *Pod) (Set, Refusal) {
	nodes := s.Nodes.None()
	if refusal := s.narrow(p, nodes); refusal.Filter != Passed {
		return nodes, refusal
	}
	return nodes, s.keepRoomy(p, nodes)
}

// keepRoomy narrows the set by the filters that are applied a node at a time.
func (s *State) keepRoomy(p *Pod, nodes Set) Refusal {
	refusal := Refusal{Filter: Room}
	for node := range nodes.All() {
		switch {
		case !p.cohort.size.fits(node):
			nodes.Remove(node)
		case !s.canAttach(p, node):
			nodes.Remove(node)
			refusal.Filter = VolumeLimit
		}
	}
	if nodes.Empty() {
		return refusal
	}
	return Refusal{}
}

// FitsAmong says which filter, if any, keeps an unbound pod off all of some nodes.
func (s *State) FitsAmong(p *Pod, among Set) Refusal {
	nodes := s.scratch.nodes
	if refusal := s.allow(p, nodes); refusal.Filter != Passed {
		return refusal
	}
	if nodes.Keep(among); nodes.Empty() {
		return Refusal{Filter: NodeRules}
	}
	if refusal := s.amongPods(p, nodes); refusal.Filter != Passed {
		return refusal
	}
	return s.keepRoomy(p, nodes)
}

// RoomAnywhere says whether some node that the pod's node rules and volumes allow has room for it.
func (s *State) RoomAnywhere(p *Pod) bool {
	nodes := s.Allowed(p)
	nodes.Drop(s.knownFull(fullKey{size: p.cohort.size}))
	return s.keepRoomy(p, nodes).Filter == Passed
}

// Candidates is Feasible, but for room.
func (s *State) Candidates(p *Pod) Set {
	nodes := s.Nodes.None()
	s.narrow(p, nodes)
	return nodes
}

// Allowed returns a new set of the nodes that the pod's node rules and volumes allow, whatever other pods do.
func (s *State) Allowed(p *Pod) Set {
	nodes := s.Nodes.None()
	s.allow(p, nodes)
	return nodes
}

// narrow fills the set with the nodes that pass every filter but Room.
func (s *State) narrow(p *Pod, nodes Set) Refusal {
	if refusal := s.allow(p, nodes); refusal.Filter != Passed {
		return refusal
	}
	return s.amongPods(p, nodes)
}

// allow applies the filters that no pod's leaving would change.
func (s *State) allow(p *Pod, nodes Set) Refusal {
	copy(nodes, s.rulesOf(p.cohort).access.allowed)
	if nodes.Empty() {
		return Refusal{Filter: NodeRules}
	}
	for v := range s.volumesOf(p) {
		if v.gone {
			clear(nodes)
			return Refusal{ClaimGone, v.Claim.Name}
		}
		if nodes.Keep(s.reachOf(v)); nodes.Empty() {
			return Refusal{VolumeReach, v.Claim.Name}
		}
	}
	return Refusal{}
}

// amongPods narrows the set by the filters that depend on where other pods are.
func (s *State) amongPods(p *Pod, nodes Set) Refusal {
	r := s.rulesOf(p.cohort)
	for v := range s.volumesOf(p) {
		if v.Access == model.OnePod && len(v.users.domains) > 0 {
			clear(nodes)
			return Refusal{VolumeInUse, v.Claim.Name}
		}
	}
	for _, rule := range r.hard {
		nodes.Keep(s.Nodes.WithKey(rule.TopologyKey))
		rule.dropAbove(nodes, rule.mostPods(p))
		if nodes.Empty() {
			return Refusal{TopologySpread, rule.TopologyKey}
		}
	}
	// The first of a group of pods that want to be together may go anywhere.
	anyPlaced := slices.ContainsFunc(r.near, func(c *counter) bool { return len(c.domains) > 0 })
	first := !anyPlaced && slices.Contains(p.cohort.selections, r.nearPods)
	for _, near := range r.near {
		nodes.Keep(s.Nodes.WithKey(near.topology.Key))
		if !first {
			lacking := s.scratch.lacking
			copy(lacking, nodes)
			near.dropAbove(lacking, 0)
			nodes.Drop(lacking)
		}
		if nodes.Empty() {
			return Refusal{PodAffinity, near.topology.Key}
		}
	}
	for _, apart := range r.apart {
		if apart.empties(nodes) {
			return Refusal{PodAntiAffinity, apart.all.topology.Key}
		}
	}
	for _, selected := range p.cohort.selections {
		for _, term := range selected.terms {
			if term.weight == 0 && term.exempts == nil && p.cohort.heldAgainst(term).empties(nodes) {
				return Refusal{OthersAntiAffinity, term.holders.topology.Key}
			}
		}
	}
	for _, rule := range r.ports {
		if (difference{all: rule.holders}).empties(nodes) {
			return Refusal{HostPorts, fmt.Sprintf("%d/%s", rule.port.Port, rule.port.Protocol)}
		}
	}
	return Refusal{}
}

// heldAgainst counts the pods whose required anti-affinity under a term is against the cohort's.
func (c *cohort) heldAgainst(term *heldTerm) difference {
	pods := difference{all: term.holders}
	for _, selected := range c.selections {
		for _, other := range selected.terms {
			if other.exempts == term {
				pods.except = append(pods.except, other.holders)
			}
		}
	}
	return pods
}

// empties drops the domains that have a pod from the set, and says whether that was all of it.
func (d difference) empties(nodes Set) bool {
	for _, count := range d.all.domains {
		for _, except := range d.except {
			count.pods -= int32(except.in(count.domain))
		}
		if count.pods > 0 {
			d.all.drop(nodes, int(count.domain))
		}
	}
	return nodes.Empty()
}

// mostPods is the most that a domain may hold and still take the pod.
func (rule spreadRule) mostPods(p *Pod) int {
	domains := Remember(rule.nodes.domains, rule.topology, func() int { return rule.topology.Domains(rule.nodes.Set).Count() })
	most := rule.MaxSkew
	if domains >= rule.MinDomains {
		most += rule.fewest(domains)
	}
	if slices.Contains(p.cohort.selections, rule.selected) {
		most--
	}
	return most
}
