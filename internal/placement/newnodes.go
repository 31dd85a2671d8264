package placement

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Copy returns a node that is made as another was. It is up, and has a name that no other has.
func (n *Nodes) Copy(like *model.Node) *model.Node {
	node := *like
	// No real name has a slash.
	original, _, _ := strings.Cut(like.Name, "/")
	node.Name, node.Ready, node.Cordoned = fmt.Sprint(original, "/new-", len(n.List)), true, false
	node.Taints = slices.DeleteFunc(slices.Clone(like.Taints), n.Transient)
	node.Preferences = slices.DeleteFunc(slices.Clone(like.Preferences), func(taint corev1.Taint) bool {
		return n.Transient(taint) || taint.Key == "DeletionCandidateOfClusterAutoscaler"
	})
	node.Labels = make(map[string]string, len(like.Labels)+1)
	for key, value := range like.Labels {
		// The drivers of local disks name the node under keys of their own.
		if value == like.Name || value != "" && value == like.Labels[corev1.LabelHostname] {
			value = node.Name
		}
		node.Labels[key] = value
	}
	node.Labels[corev1.LabelHostname] = node.Name
	return &node
}

// Move puts a Copy in another zone, under each name that it has for the zone.
func (z *Zones) Move(node *model.Node, zone string) {
	from := node.Labels[z.Key]
	if from == zone {
		return
	}
	for key, value := range node.Labels {
		switch {
		case key == z.Key || from != "" && value == from && strings.Contains(key, "zone"):
			node.Labels[key] = zone
		case strings.Contains(key, "zone"):
			delete(node.Labels, key)
			for neighbour := range z.nodes.WithLabel(z.Key, zone).And(z.nodes.WithKey(key)).All() {
				node.Labels[key] = z.nodes.List[neighbour].Labels[key]
				break
			}
		}
	}
	node.Labels[z.Key] = zone
}

// AddNode adds an empty node that is up, to the state and to its Nodes, and returns its number.
// It can attach as many volumes as the node that it is like, or any number if that is NoNode.
func (s *State) AddNode(node *model.Node, like int) int {
	number, zones := len(s.Nodes.List), s.zones
	s.Nodes.push(node)
	s.room.push(node)
	s.storage.push(like)
	s.on, s.zones = append(s.on, nil), schedulerZones(s.Nodes)
	s.fitScratch()
	s.OnRevert(func() {
		s.Nodes.pop()
		s.room.pop()
		s.storage.pop()
		s.on, s.zones = s.on[:number], zones
		s.fitScratch()
	})
	s.changeNodes(s.present.with(number), s.taints)
	for _, taint := range node.Preferences {
		s.Taint(Set{}.with(number), taint)
	}
	return number
}

func (s *State) fitScratch() {
	if len(s.scratch.nodes) != len(s.Nodes.All) {
		s.scratch = newScratch(s.Nodes)
	}
}

// push and pop replace the sets that they change, since callers may hold them.
func (n *Nodes) push(node *model.Node) {
	number := len(n.List)
	n.List, n.number[node.Name] = append(n.List, node), number
	n.All, n.Up, n.Virtual = n.All.with(number), n.Up.with(number), n.Virtual.resized(number+1)
	if node.Virtual {
		n.Virtual.Add(number)
	}
	for key, value := range node.Labels {
		n.byKey[key] = append(n.byKey[key], number)
		if byValue := n.byLabel[key]; byValue != nil {
			byValue[value] = append(byValue[value], number)
		}
	}
	for _, taint := range node.Taints {
		if !slices.ContainsFunc(n.taints, func(t taintedNodes) bool { return t.taint == taint }) {
			n.taints = append(n.taints, taintedNodes{taint: taint, transient: n.Transient(taint)})
		}
	}
	n.reviseSets(node, func(s Set) Set { return s.with(number) })
	for _, t := range n.topologies {
		t.domainOf, t.values = append(t.domainOf, NoDomain), append(t.values, "")
		t.solo = t.solo.resized(number + 1)
		t.revise(node)
	}
}

func (n *Nodes) pop() {
	number := len(n.List) - 1
	node, without := n.List[number], func(s Set) Set { return s.resized(number) }
	n.List, n.All, n.Up, n.Virtual = n.List[:number], without(n.All), without(n.Up), without(n.Virtual)
	delete(n.number, node.Name)
	for key, value := range node.Labels {
		dropLast(n.byKey, key)
		if byValue := n.byLabel[key]; byValue != nil {
			dropLast(byValue, value)
		}
	}
	n.reviseSets(node, without)
	for _, t := range n.topologies {
		t.domainOf, t.values, t.solo = t.domainOf[:number], t.values[:number], without(t.solo)
		t.revise(node)
	}
}

func dropLast(lists map[string][]int, key string) {
	if lists[key] = lists[key][:len(lists[key])-1]; len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// reviseSets changes the sets that a node is in by its labels and taints.
func (n *Nodes) reviseSets(node *model.Node, revised func(Set) Set) {
	n.revision++
	clear(n.eligibility)
	for key, value := range node.Labels {
		if nodes, known := n.withKey[key]; known {
			n.withKey[key] = revised(nodes)
		}
		if nodes, known := n.withLabel[label{key, value}]; known {
			n.withLabel[label{key, value}] = revised(nodes)
		}
	}
	for i := range n.taints {
		if tainted := &n.taints[i]; slices.Contains(node.Taints, tainted.taint) {
			tainted.nodes = revised(tainted.nodes)
		}
	}
}

// revise follows a node that has come to its domain, or left it.
func (t *Topology) revise(node *model.Node) {
	value, keyed := node.Labels[t.Key]
	if members := t.nodes.byValue(t.Key)[value]; keyed && len(members) > 0 {
		domain := members[0]
		t.domainOf[members[len(members)-1]], t.values[domain] = int32(domain), value
		if len(members) == 1 {
			t.solo.Add(domain)
			delete(t.members, domain)
		} else {
			t.solo.Remove(domain)
			t.members[domain] = t.nodes.WithLabel(t.Key, value)
		}
	}
	t.grouped = t.nodes.WithKey(t.Key).Without(t.solo)
}

func (r *room) push(node *model.Node) {
	for name, offered := range r.resources {
		amount := model.Amount(node.Room, name)
		offered.allocatable, offered.free = append(offered.allocatable, amount), append(offered.free, amount)
	}
	r.scoredCPU, r.scoredMemory = append(r.scoredCPU, 0), append(r.scoredMemory, 0)
	if len(r.foundFull) < len(r.nodes.All) {
		r.foundFull = r.foundFull.resized(len(r.scoredCPU))
	}
}

func (r *room) pop() {
	number := len(r.scoredCPU) - 1
	for _, offered := range r.resources {
		offered.allocatable, offered.free = offered.allocatable[:number], offered.free[:number]
	}
	r.scoredCPU, r.scoredMemory = r.scoredCPU[:number], r.scoredMemory[:number]
	r.markFreed(number)
}

func (st *storage) push(like int) {
	var limits map[string]int
	if like != NoNode {
		limits = st.limits[like]
	}
	st.limits = append(st.limits, limits)
	for driver, left := range st.attachable {
		limit, limited := limits[driver]
		if !limited {
			limit = math.MaxInt32
		}
		st.attachable[driver] = append(left, limit)
	}
}

func (st *storage) pop() {
	st.limits = st.limits[:len(st.limits)-1]
	for driver, left := range st.attachable {
		st.attachable[driver] = left[:len(st.limits)]
	}
}
