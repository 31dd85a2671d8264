package rebalance

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// ConstraintID is equal for constraints that select the same pods over the same key.
type ConstraintID struct {
	namespace, topologyKey, selector string
}

// IDOf identifies a constraint of a namespace.
func IDOf(namespace string, s *spread.Standing) ConstraintID {
	return ConstraintID{namespace, s.TopologyKey, s.Selector.Text}
}

// count follows one constraint's pods by usable domain, while they move.
type count struct {
	*spread.Standing
	topology *placement.Topology
	// nodes are those that the constraint counts, and usable the domains that its pods can go to.
	nodes, usable placement.Set
	// pods has no entry for an empty domain.
	pods map[int]int
}

// counts has one count for each distinct constraint, however many workloads have it.
type counts struct {
	distinct map[countKey]*count
	// ofPod gives those that select a pod, by its ID.
	ofPod map[int32][]*count
}

type countKey struct {
	ConstraintID
	maxSkew        int
	nodesAndUsable string
}

// countConstraints takes in the workloads that were not chosen, since a move must not break their constraints either.
func (p *Planner) countConstraints() {
	p.counts = counts{map[countKey]*count{}, map[int32][]*count{}}
	drifted := map[string]bool{}
	for _, w := range p.Chosen.Workloads {
		drifted[w.Namespace] = drifted[w.Namespace] || w.Cause() != ""
	}
	for _, w := range p.whole.Workloads {
		for _, s := range w.Constraints {
			if s.Measured && s.TopologyKey != corev1.LabelHostname && drifted[w.Namespace] {
				p.countOf(w.Namespace, s)
			}
		}
	}
}

// countOf finds a count, or starts it from where the pods are between runs.
func (p *Planner) countOf(namespace string, s *spread.Standing) *count {
	topology, eligibility := p.Nodes.Topology(s.TopologyKey), p.Nodes.Eligibility(s.Template.Rules)
	c := &count{s, topology, eligibility.CountedNodes(s.Constraint), eligibility.DomainStates(topology).Usable, map[int]int{}}
	return placement.Remember(p.distinct, countKey{IDOf(namespace, s), s.MaxSkew, fmt.Sprint(c.nodes, c.usable)}, func() *count {
		for _, cohort := range p.Index.Selected(namespace, s.Selector.Requirements) {
			for _, pod := range cohort.Live {
				id := p.Cluster.State.Find(pod).ID
				p.ofPod[id] = append(p.ofPod[id], c)
				c.add(p.Cluster.Pod(id).At(), 1)
			}
		}
		return c
	})
}

// move changes the counts of a pod, until the trial that is under way is taken back.
func (p *Planner) move(id int32, from, to int) {
	shift := func(pods int) {
		for _, c := range p.ofPod[id] {
			c.add(from, -pods)
			c.add(to, pods)
		}
	}
	shift(1)
	p.Cluster.State.OnRevert(func() { shift(-1) })
}

// domainOf is NoDomain for a node whose pods do not count.
func (c *count) domainOf(node int) int {
	if node != placement.NoNode && c.nodes.Has(node) {
		if domain := c.topology.DomainOf(node); domain != placement.NoDomain && c.usable.Has(domain) {
			return domain
		}
	}
	return placement.NoDomain
}

func (c *count) add(node, pods int) {
	domain := c.domainOf(node)
	if c.pods[domain] += pods; c.pods[domain] == 0 || domain == placement.NoDomain {
		delete(c.pods, domain)
	}
}

// skew is over the usable domains, so it is within maxSkew exactly when min moves is 0.
func (c *count) skew() int {
	fewest, most := math.MaxInt, 0
	for _, pods := range c.pods {
		fewest, most = min(fewest, pods), max(most, pods)
	}
	if len(c.pods) < c.usable.Count() || len(c.pods) == 0 {
		return most
	}
	return most - fewest
}

// layout spells the counts, as in 12/9/9, or the skew when the domains are too many to list.
func (c *count) layout() string {
	if c.Domains == nil {
		return fmt.Sprint("skew ", c.skew())
	}
	var pods []string
	for _, domain := range c.Domains {
		if domain.State == catalog.DomainUsable {
			pods = append(pods, strconv.Itoa(c.pods[c.topology.Find(domain.Domain)]))
		}
	}
	return strings.Join(pods, "/")
}
