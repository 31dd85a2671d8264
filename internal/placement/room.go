package placement

import (
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// room is what the nodes offer and what their pods take, in thousandths.
type room struct {
	nodes       *Nodes
	resources   map[corev1.ResourceName]*resource
	cpu, memory *resource
	// scoredCPU and scoredMemory are each node's sums of the fields of model.Scheduling.
	scoredCPU, scoredMemory []int64
	sizes                   map[string]*size

	// A node that was too full for a size stays so until a pod leaves it. Remembering that
	// keeps a cluster with no room left from being searched again for every pod.
	full      map[fullKey]*fullNodes
	foundFull Set
	freed     []int32
}

// resource has one entry for each node.
type resource struct {
	allocatable, free []int64
}

// size is the room that a pod takes. Equal pods share one.
type size struct {
	requests                []request
	cpu, memory             int64
	scoredCPU, scoredMemory int64
}

type request struct {
	*resource
	milli int64
}

type fullKey struct {
	size *size
	// preempting asks whether a node is full even without its pods below priority.
	preempting bool
	priority   int32
}

type fullNodes struct {
	Set
	// seen is how much of room.freed has been taken out of the set.
	seen int
}

func newRoom(nodes *Nodes) room {
	r := room{
		nodes: nodes, resources: map[corev1.ResourceName]*resource{}, sizes: map[string]*size{},
		scoredCPU: make([]int64, len(nodes.List)), scoredMemory: make([]int64, len(nodes.List)),
		full: map[fullKey]*fullNodes{}, foundFull: nodes.None(),
	}
	r.cpu, r.memory = r.resource(corev1.ResourceCPU), r.resource(corev1.ResourceMemory)
	return r
}

func (r *room) resource(name corev1.ResourceName) *resource {
	return Remember(r.resources, name, func() *resource {
		offered := &resource{make([]int64, len(r.nodes.List)), make([]int64, len(r.nodes.List))}
		for i, node := range r.nodes.List {
			offered.allocatable[i] = model.Amount(node.Room, name)
		}
		copy(offered.free, offered.allocatable)
		return offered
	})
}

func (r *room) sizeOf(scheduling *model.Scheduling) *size {
	key := binary.AppendVarint(binary.AppendVarint(nil, scheduling.ScoredCPU), scheduling.ScoredMemory)
	for _, asked := range scheduling.Requests {
		key = binary.AppendVarint(append(append(key, asked.Resource...), ' '), asked.Milli)
	}
	return Remember(r.sizes, string(key), func() *size {
		z := &size{
			cpu: model.Amount(scheduling.Requests, corev1.ResourceCPU), memory: model.Amount(scheduling.Requests, corev1.ResourceMemory),
			scoredCPU: scheduling.ScoredCPU, scoredMemory: scheduling.ScoredMemory,
		}
		for _, asked := range scheduling.Requests {
			z.requests = append(z.requests, request{r.resource(asked.Resource), asked.Milli})
		}
		return z
	})
}

// take adds pods of a size to a node, or with a negative number removes them.
func (r *room) take(z *size, node int, pods int64) {
	r.reserve(z, node, pods)
	r.scoredCPU[node] += pods * z.scoredCPU
	r.scoredMemory[node] += pods * z.scoredMemory
	if pods < 0 {
		r.markFreed(node)
	}
}

func (r *room) markFreed(node int) {
	if r.foundFull.Has(node) {
		r.foundFull.Remove(node)
		r.freed = append(r.freed, int32(node))
	}
}

// reserve is take for a trial that is undone before any node is searched for.
func (r *room) reserve(z *size, node int, pods int64) {
	for _, asked := range z.requests {
		asked.free[node] -= pods * asked.milli
	}
}

func (z *size) fits(node int) bool {
	for _, asked := range z.requests {
		if asked.milli > asked.free[node] {
			return false
		}
	}
	return true
}

// knownFull returns nodes that are sure to be too full. Others may be too.
func (r *room) knownFull(key fullKey) Set {
	known := Remember(r.full, key, func() *fullNodes { return &fullNodes{make(Set, len(r.foundFull)), len(r.freed)} })
	if len(known.Set) < len(r.foundFull) {
		known.Set = known.resized(64 * len(r.foundFull))
	}
	for _, node := range r.freed[known.seen:] {
		known.Remove(int(node))
	}
	known.seen = len(r.freed)
	return known.Set
}

func (r *room) markFull(known Set, node int) {
	known.Add(node)
	r.foundFull.Add(node)
}

func (r *room) forgetFull() {
	clear(r.full)
	clear(r.foundFull)
	r.freed = r.freed[:0]
}

// Free is how much of a resource a node has left, in thousandths. It may be negative.
func (s *State) Free(node int, name corev1.ResourceName) int64 {
	return s.resource(name).free[node]
}

// RoomWithout returns a function that gives the nodes which would have room for a pod, if some
// bound pods had not come. It holds until the state changes, and the sets that it returns are shared.
func (s *State) RoomWithout(arrivals []*Pod) func(*Pod) Set {
	free := map[*resource][]int64{}
	freeOf := func(r *resource) []int64 {
		return Remember(free, r, func() []int64 { return slices.Clone(r.free) })
	}
	for _, p := range arrivals {
		for _, asked := range p.cohort.size.requests {
			freeOf(asked.resource)[p.node] += asked.milli
		}
	}
	bySize := map[*size]Set{}
	return func(p *Pod) Set {
		return Remember(bySize, p.cohort.size, func() Set {
			nodes := slices.Clone(s.Nodes.All)
			for _, asked := range p.cohort.size.requests {
				for node, left := range freeOf(asked.resource) {
					if left < asked.milli {
						nodes.Remove(node)
					}
				}
			}
			return nodes
		})
	}
}
