package placement

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// NoNode is the node of a pod that is not bound.
const NoNode = -1

// State is a cluster as the scheduler sees it, on which changes can be tried and taken back.
// Nodes go by their numbers in Nodes. It is not safe for concurrent use.
//
//	state.Fork()
//	defer state.Revert()
//	state.Unbind(pod)
//	best, refusal := state.Best(pod, placement.Search{})
type State struct {
	Nodes *Nodes

	pods   []Pod
	byPod  map[*model.Pod]*Pod
	on     [][]*Pod
	nextID int32
	// lowest is at most the priority of every bound pod.
	lowest int32

	present, cordoned Set
	// zones are the groups of nodes that a search takes in turn.
	zones []Set
	// taints keep pods away, and preferences only lower a node's score.
	taints, preferences []taintedSet
	// epoch rises when present or taints change, and outdates what was derived from them.
	epoch int

	room
	census
	storage
	profiles map[*model.Template]*profile
	access   map[model.Digest]*access
	ports    map[portKey]*counter
	// unsure are required terms that select namespaces by labels which the snapshot lacks.
	unsure  []model.AffinityTerm
	scratch scratch

	journal []undo
	forks   []int
}

// Pod is a pod in a State. Its Node and Terminating fields are those of the snapshot;
// At and Leaving say how it stands now.
type Pod struct {
	*model.Pod
	// Template and hasClaims repeat what the model has, since reaching for it is most of a large trial's time.
	Template *model.Template
	cohort   *cohort
	// ID numbers the pods from 0. A pod's successors have its ID.
	ID       int32
	priority int32
	node     int32
	// slot is its place among the bound pods of its cohort, and nodeSlot among those of its node.
	slot, nodeSlot     int32
	leaving, hasClaims bool
}

// At is the pod's node, or NoNode.
func (p *Pod) At() int { return int(p.node) }

// Priority is that of its template.
func (p *Pod) Priority() int32 { return p.priority }

// ClaimNames is Claims, and quicker for a pod that has none.
func (p *Pod) ClaimNames() []string {
	if !p.hasClaims {
		return nil
	}
	return p.Claims
}

// Leaving says whether the pod is terminating.
func (p *Pod) Leaving() bool { return p.leaving }

type taintedSet struct {
	taint corev1.Taint
	nodes Set
}

// NewState places the snapshot's pods on its nodes. Finished pods are left out, and one whose
// node is not known is not bound. The order of the snapshot's lists has no bearing on it.
func NewState(snapshot *model.Snapshot, nodes *Nodes) *State {
	s := &State{
		Nodes: nodes, on: make([][]*Pod, len(nodes.List)), present: nodes.All,
		room: newRoom(nodes), census: newCensus(snapshot), scratch: newScratch(nodes), zones: schedulerZones(nodes),
		storage:  newStorage(snapshot, nodes),
		profiles: map[*model.Template]*profile{}, access: map[model.Digest]*access{}, ports: map[portKey]*counter{},
	}
	s.readNodeConditions()

	s.pods = make([]Pod, 0, len(snapshot.Pods))
	for _, pods := range byTemplate(snapshot.Pods) {
		for _, pod := range pods {
			s.pods = append(s.pods, s.newPod(pod, s.nextID))
			s.nextID++
		}
	}
	s.index(snapshot.Budgets)
	s.bindAll()
	return s
}

// bindAll counts first, so that each list of bound pods is made once, with room for a third more.
func (s *State) bindAll() {
	homes, onNode, inCohort := make([]int32, len(s.pods)), make([]int, len(s.on)), make(map[*cohort]int, len(s.cohorts))
	for i := range s.pods {
		homes[i] = NoNode
		if node, known := s.Nodes.Number(s.pods[i].Node); known {
			homes[i] = int32(node)
			onNode[node]++
			inCohort[s.pods[i].cohort]++
		}
	}
	for node, pods := range onNode {
		s.on[node] = make([]*Pod, 0, pods+pods/3)
	}
	for c, pods := range inCohort {
		c.bound = make([]*Pod, 0, pods+pods/3)
	}
	for i, home := range homes {
		if home != NoNode {
			s.move(&s.pods[i], home, s.pods[i].Terminating)
		}
	}
}

// byTemplate puts the unfinished pods in a fixed order. Like pods are mostly visited together, so they are kept together.
func byTemplate(pods []*model.Pod) [][]*model.Pod {
	groups := map[*model.Template][]*model.Pod{}
	for _, pod := range pods {
		if !pod.Finished {
			groups[pod.Template] = append(groups[pod.Template], pod)
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, comparePods)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []*model.Pod) int { return comparePods(a[0], b[0]) })
}

// comparePods goes by the name last. That is random, and a forecast must not change with it.
func comparePods(a, b *model.Pod) int {
	if x, y := a.Template, b.Template; x != y {
		return cmp.Or(strings.Compare(x.Controller.Name, y.Controller.Name), strings.Compare(x.Namespace, y.Namespace), bytes.Compare(x.Digest[:], y.Digest[:]))
	}
	if a.Node != b.Node {
		return strings.Compare(a.Node, b.Node)
	}
	return strings.Compare(a.Name, b.Name)
}

// readNodeConditions keeps pods off nodes that are cordoned or not ready even before the taints that say so are written.
func (s *State) readNodeConditions() {
	preferences := map[corev1.Taint]Set{}
	notReady := s.Nodes.None()
	s.cordoned = s.Nodes.None()
	for i, node := range s.Nodes.List {
		for _, taint := range node.Preferences {
			Remember(preferences, taint, s.Nodes.None).Add(i)
		}
		if node.Cordoned {
			s.cordoned.Add(i)
		}
		if !node.Ready && !slices.ContainsFunc(node.Taints, marksUnready) {
			notReady.Add(i)
		}
	}
	for taint, nodes := range preferences {
		s.preferences = append(s.preferences, taintedSet{taint, nodes})
	}
	s.taints = []taintedSet{{corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}, notReady}}
}

func marksUnready(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

// Cordon is the taint that a cordoned node has.
var Cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func (s *State) newPod(pod *model.Pod, id int32) Pod {
	return Pod{
		Pod: pod, Template: pod.Template, cohort: s.cohortOf(pod), ID: id,
		priority: pod.Template.Scheduling.Priority, node: NoNode, hasClaims: len(pod.Claims) > 0,
	}
}

// Len is how many of the snapshot's pods the state has. Their IDs are below it.
func (s *State) Len() int { return len(s.pods) }

// ByID returns one of the snapshot's pods.
func (s *State) ByID(id int32) *Pod { return &s.pods[id] }

// Find returns one of the snapshot's pods, or nil for one that has finished.
func (s *State) Find(pod *model.Pod) *Pod {
	if s.byPod == nil {
		s.byPod = make(map[*model.Pod]*Pod, len(s.pods))
		for i := range s.pods {
			s.byPod[s.pods[i].Pod] = &s.pods[i]
		}
	}
	return s.byPod[pod]
}

// NewPod returns an unbound pod that the snapshot need not have. Its template, labels and claims count.
func (s *State) NewPod(pod *model.Pod) *Pod {
	s.nextID++
	s.OnRevert(func() { s.nextID-- })
	return new(s.newPod(pod, s.nextID-1))
}

// Successor returns an unbound pod to follow p. It is a copy of p unless made is given.
func (s *State) Successor(p *Pod, made *model.Pod) *Pod {
	if made != nil {
		return new(s.newPod(made, p.ID))
	}
	successor := *p
	successor.node, successor.leaving = NoNode, false
	return &successor
}

// On lists the pods that are bound to a node, by ID.
func (s *State) On(node int) []*Pod {
	pods := slices.Clone(s.on[node])
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Compare(a.ID, b.ID) })
	return pods
}
