// Package placement is the one copy of the scheduler's reasoning. Nodes answers which nodes
// and domains suit a pod's rules. State adds the other pods: it filters, scores and preempts as
// the default scheduler does, on a cluster that can be changed and changed back.
package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Nodes numbers the nodes, and answers which of them meet a rule without visiting each one.
// It is not safe for concurrent use. The sets that it returns are shared, and must not be changed.
type Nodes struct {
	// List is sorted by name, but for the nodes that a State has added. A node's number is its index.
	List []*model.Node
	// All has every node, and Up those that are Ready, not cordoned and free of transient taints.
	All, Up Set
	// Virtual nodes each stand for many machines.
	Virtual Set

	moreTransient []string
	number        map[string]int
	byKey         map[string][]int
	taints        []taintedNodes
	// revision rises when a node is added or taken back.
	revision int

	// These are filled on first use.
	byLabel     map[string]map[string][]int
	withKey     map[string]Set
	withLabel   map[label]Set
	topologies  map[string]*Topology
	eligibility map[model.Digest]*Eligibility
}

type label struct {
	key, value string
}

type taintedNodes struct {
	taint     corev1.Taint
	transient bool
	nodes     Set
}

// NewNodes indexes the nodes. moreTransient adds to the taint keys that mark a node's
// condition; a trailing * matches any ending.
func NewNodes(nodes []*model.Node, moreTransient []string) *Nodes {
	n := &Nodes{
		List:          slices.SortedFunc(slices.Values(nodes), func(a, b *model.Node) int { return cmp.Compare(a.Name, b.Name) }),
		moreTransient: moreTransient,
		number:        make(map[string]int, len(nodes)),
		byKey:         map[string][]int{},
		byLabel:       map[string]map[string][]int{},
		withKey:       map[string]Set{},
		withLabel:     map[label]Set{},
		topologies:    map[string]*Topology{},
		eligibility:   map[model.Digest]*Eligibility{},
	}
	n.All, n.Up, n.Virtual = n.None(), n.None(), n.None()
	byTaint := map[corev1.Taint]Set{}
	for i, node := range n.List {
		n.number[node.Name] = i
		n.All.Add(i)
		if n.up(node) {
			n.Up.Add(i)
		}
		if node.Virtual {
			n.Virtual.Add(i)
		}
		for key := range node.Labels {
			n.byKey[key] = append(n.byKey[key], i)
		}
		for _, taint := range node.Taints {
			Remember(byTaint, taint, n.None).Add(i)
		}
	}
	for taint, nodes := range byTaint {
		n.taints = append(n.taints, taintedNodes{taint, n.Transient(taint), nodes})
	}
	return n
}

// Number finds a node by its name.
func (n *Nodes) Number(name string) (number int, known bool) {
	number, known = n.number[name]
	return number, known
}

// None returns a new, empty set of nodes.
func (n *Nodes) None() Set {
	return NewSet(len(n.List))
}

// byValue lists the nodes under each value of a label.
func (n *Nodes) byValue(key string) map[string][]int {
	return Remember(n.byLabel, key, func() map[string][]int {
		nodes := map[string][]int{}
		for _, i := range n.byKey[key] {
			value := n.List[i].Labels[key]
			nodes[value] = append(nodes[value], i)
		}
		return nodes
	})
}

// WithKey gives the nodes that carry a label, whatever its value.
func (n *Nodes) WithKey(key string) Set {
	return Remember(n.withKey, key, func() Set {
		set := n.None()
		set.Add(n.byKey[key]...)
		return set
	})
}

// WithLabel gives the nodes that carry a label with that value.
func (n *Nodes) WithLabel(key, value string) Set {
	return Remember(n.withLabel, label{key, value}, func() Set {
		set := n.None()
		set.Add(n.byValue(key)[value]...)
		return set
	})
}

// Remember returns the value under key, computing it on first use.
func Remember[K comparable, V any](known map[K]V, key K, compute func() V) V {
	value, ok := known[key]
	if !ok {
		value = compute()
		known[key] = value
	}
	return value
}
