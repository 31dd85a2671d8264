package placement

import (
	"math"
	"slices"
)

// counter counts some pods in each domain of a topology, and is kept current as they move.
// It lists only the domains that have any, as most workloads are on few of the nodes.
type counter struct {
	// topology is nil when each node is its own domain, whatever its labels.
	topology *Topology
	// nodes is set for a spread constraint, which counts only the pods on them that are not terminating.
	nodes   *nodeScope
	domains []domainCount
	// lowest is at most the priority of every pod that is counted.
	lowest int32
}

type domainCount struct {
	domain, pods int32
}

// nodeScope is the nodes that a spread constraint counts.
type nodeScope struct {
	Set
	// domains is how many domains of each topology they are in.
	domains map[*Topology]int
}

func newCounter(topology *Topology, nodes *nodeScope) *counter {
	return &counter{topology: topology, nodes: nodes, lowest: math.MaxInt32}
}

func (c *counter) domainOf(node int) int32 {
	if c.topology == nil {
		return int32(node)
	}
	return c.topology.domainOf[node]
}

// find is a binary search, written out because every score calls it.
func (c *counter) find(domain int32) (int, bool) {
	low, high := 0, len(c.domains)
	for low < high {
		if middle := int(uint(low+high) / 2); c.domains[middle].domain < domain {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(c.domains) && c.domains[low].domain == domain
}

func (c *counter) add(p *Pod, pods int32) {
	domain := c.domainOf(p.At())
	if domain == NoDomain || c.nodes != nil && (p.leaving || !c.nodes.Has(p.At())) {
		return
	}
	c.lowest = min(c.lowest, p.priority)
	switch i, found := c.find(domain); {
	case !found:
		c.domains = slices.Insert(c.domains, i, domainCount{domain, pods})
	case c.domains[i].pods+pods == 0:
		c.domains = slices.Delete(c.domains, i, i+1)
	default:
		c.domains[i].pods += pods
	}
}

// around is the count in the node's domain.
func (c *counter) around(node int) int {
	return c.in(c.domainOf(node))
}

func (c *counter) in(domain int32) int {
	if i, found := c.find(domain); found {
		return int(c.domains[i].pods)
	}
	return 0
}

// dropAbove takes out of the set the nodes of each domain that has more pods than most.
func (c *counter) dropAbove(nodes Set, most int) {
	for _, count := range c.domains {
		if int(count.pods) > most {
			c.drop(nodes, int(count.domain))
		}
	}
}

func (c *counter) drop(nodes Set, domain int) {
	if c.topology == nil || c.topology.solo.Has(domain) {
		nodes.Remove(domain)
	} else {
		nodes.Drop(c.topology.members[domain])
	}
}

// fewest is the count in the emptiest of so many domains.
func (c *counter) fewest(domains int) int {
	if len(c.domains) < domains || domains == 0 {
		return 0
	}
	fewest := c.domains[0].pods
	for _, count := range c.domains[1:] {
		fewest = min(fewest, count.pods)
	}
	return int(fewest)
}
