package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// undo is how a pod stood before a change, or else a function that takes back any other change.
type undo struct {
	pod     *Pod
	other   func()
	node    int32
	leaving bool
}

// Fork starts a trial, which Revert or Commit ends. Trials nest, and cost only what they change.
func (s *State) Fork() {
	s.forks = append(s.forks, len(s.journal))
}

// Revert takes back every change since the last Fork.
func (s *State) Revert() {
	start := s.forks[len(s.forks)-1]
	for _, step := range slices.Backward(s.journal[start:]) {
		if step.other != nil {
			step.other()
		} else {
			s.move(step.pod, step.node, step.leaving)
		}
	}
	s.journal = slices.Delete(s.journal, start, len(s.journal))
	s.Commit()
}

// Commit keeps the changes since the last Fork.
func (s *State) Commit() {
	s.forks = s.forks[:len(s.forks)-1]
	if len(s.forks) == 0 {
		s.journal = slices.Delete(s.journal, 0, len(s.journal))
		s.forgetFull()
	}
}

func (s *State) record(step undo) {
	if len(s.forks) > 0 {
		s.journal = append(s.journal, step)
	}
}

// OnRevert has the trial that is under way call a function when it is taken back, for what a caller keeps beside the state.
func (s *State) OnRevert(takeBack func()) {
	s.record(undo{other: takeBack})
}

// Bind puts a pod on a node, whether or not it fits there.
func (s *State) Bind(p *Pod, node int) {
	s.record(undo{pod: p, node: p.node, leaving: p.leaving})
	s.move(p, int32(node), false)
}

// Unbind takes a pod off its node. It may then be placed again, as its own replacement.
func (s *State) Unbind(p *Pod) {
	s.Bind(p, NoNode)
}

// Terminate starts a pod's deletion. It stops counting for spread, and keeps its room, ports and affinity.
func (s *State) Terminate(p *Pod) {
	s.record(undo{pod: p, node: p.node, leaving: p.leaving})
	s.move(p, p.node, true)
}

func (s *State) move(p *Pod, node int32, leaving bool) {
	c := p.cohort
	if p.node == node && node != NoNode {
		c.count(p, -1)
		p.leaving = leaving
		c.count(p, 1)
		return
	}
	if p.node != NoNode {
		c.count(p, -1)
		s.mount(p, -1)
		s.take(c.size, int(p.node), -1)
		neighbours := s.on[p.node]
		neighbours[len(neighbours)-1].nodeSlot = p.nodeSlot
		s.on[p.node] = removeAt(neighbours, int(p.nodeSlot))
		c.bound[len(c.bound)-1].slot = p.slot
		c.bound = removeAt(c.bound, int(p.slot))
	}
	p.node, p.leaving = node, leaving
	if node != NoNode {
		c.count(p, 1)
		s.mount(p, 1)
		s.take(c.size, int(node), 1)
		p.nodeSlot = int32(len(s.on[node]))
		s.on[node] = append(s.on[node], p)
		p.slot = int32(len(c.bound))
		c.bound = append(c.bound, p)
		s.lowest = min(s.lowest, p.priority)
	}
}

// removeAt fills the gap with the last pod.
func removeAt(pods []*Pod, i int) []*Pod {
	last := len(pods) - 1
	pods[i], pods[last] = pods[last], nil
	return pods[:last]
}

// Taint adds a taint of any effect to nodes. It evicts nothing.
func (s *State) Taint(nodes Set, taint corev1.Taint) {
	if taint.Effect == corev1.TaintEffectPreferNoSchedule {
		before := s.preferences
		s.preferences = withTaint(before, nodes, taint)
		s.record(undo{other: func() { s.preferences = before }})
		return
	}
	s.changeNodes(s.present, withTaint(s.taints, nodes, taint))
}

// withTaint returns a new list, which has each taint once however many nodes get it in turn.
func withTaint(list []taintedSet, nodes Set, taint corev1.Taint) []taintedSet {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, func(t taintedSet) bool { return t.taint == taint }); i >= 0 {
		list[i].nodes = list[i].nodes.Or(nodes)
		return list
	}
	return append(list, taintedSet{taint, slices.Clone(nodes)})
}

// Present gives the nodes that have not been deleted. The set is shared.
func (s *State) Present() Set {
	return s.present
}

// Delete takes nodes out of the cluster, and unbinds their pods.
func (s *State) Delete(nodes Set) {
	s.changeNodes(s.present.Without(nodes), s.taints)
	for node := range nodes.All() {
		for len(s.on[node]) > 0 {
			s.Unbind(s.on[node][0])
		}
	}
}

func (s *State) changeNodes(present Set, taints []taintedSet) {
	set := func(present Set, taints []taintedSet) {
		s.present, s.taints = present, taints
		s.epoch++
		clear(s.access)
		s.dropSpreadCounters()
	}
	presentBefore, taintsBefore := s.present, s.taints
	s.record(undo{other: func() { set(presentBefore, taintsBefore) }})
	set(present, taints)
}
