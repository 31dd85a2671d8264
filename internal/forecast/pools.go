package forecast

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

type pools struct {
	// sorted is by name, and of has an entry for each node.
	sorted, of []*pool
	byName     map[string]*pool
	// nameOf serves for a node that a run has added too.
	nameOf func(*model.Node) string
}

type pool struct {
	name    string
	nodes   placement.Set
	example int
	// usual is the commonest size of its nodes, and spare what that leaves beside the pods that every node runs.
	usual, spare []model.Request
}

// want is a kind of pod that a pool has no room for.
type want struct {
	pool     *pool
	template *model.Template
}

func newPools(state *placement.State, nameOf func(*model.Node) string) *pools {
	byName := map[string]*pool{}
	all := &pools{byName: byName, nameOf: nameOf}
	for i, node := range state.Nodes.List {
		name := nameOf(node)
		p := placement.Remember(byName, name, func() *pool { return &pool{name: name, example: i, nodes: state.Nodes.None()} })
		p.nodes.Add(i)
		all.of = append(all.of, p)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		byName[name].measure(state)
		all.sorted = append(all.sorted, byName[name])
	}
	return all
}

// measure goes by CPU, since like machines differ a little in the memory that they report.
func (p *pool) measure(state *placement.State) {
	bySize := map[int64][]int{}
	for node := range p.nodes.All() {
		cpu := model.Amount(state.Nodes.List[node].Room, corev1.ResourceCPU)
		bySize[cpu] = append(bySize[cpu], node)
	}
	var commonest []int
	for _, cpu := range slices.Sorted(maps.Keys(bySize)) {
		if len(bySize[cpu]) > len(commonest) {
			commonest = bySize[cpu]
		}
	}
	p.usual = state.Nodes.List[commonest[0]].Room
	p.spare = slices.Clone(p.usual)
	for _, pod := range state.On(commonest[0]) {
		if scheduling := pod.Template.Scheduling; scheduling.Rules == nil {
			subtract(p.spare, p.sizeOf(pod.Template), 1)
		}
	}
}

// sizeOf gives a pod's request for each resource of the pool's usual node.
func (p *pool) sizeOf(template *model.Template) []int64 {
	size := make([]int64, len(p.usual))
	for i, offered := range p.usual {
		size[i] = model.Amount(template.Scheduling.Requests, offered.Resource)
	}
	return size
}

func subtract(room []model.Request, size []int64, pods int) {
	for i := range room {
		room[i].Milli -= int64(pods) * size[i]
	}
}

func howManyFit(room []model.Request, size []int64) int {
	fit := int64(math.MaxInt32)
	for i, asked := range size {
		if asked > 0 && asked > room[i].Milli {
			return 0
		}
		if asked > 0 {
			fit = min(fit, room[i].Milli/asked)
		}
	}
	return int(fit)
}

func (p *pool) fitsEmptyNode(template *model.Template) bool {
	return howManyFit(p.spare, p.sizeOf(template)) > 0
}

func (all *pools) lacking(wants map[want]int) []Pool {
	wanted := map[*pool][]*model.Template{}
	for w := range wants {
		wanted[w.pool] = append(wanted[w.pool], w.template)
	}
	list := make([]Pool, len(all.sorted))
	for i, p := range all.sorted {
		lack := Pool{Name: p.name, NodeRoom: p.usual}
		// The largest pods are packed first, each on the first new node that has room.
		slices.SortFunc(wanted[p], largerFirst)
		var nodes [][]model.Request
		for _, template := range wanted[p] {
			pods, requests := wants[want{p, template}], template.Scheduling.Requests
			lack.MissingPods += pods
			lack.MissingMilliCPU += int64(pods) * model.Amount(requests, corev1.ResourceCPU)
			lack.MissingMemoryBytes += int64(pods) * (model.Amount(requests, corev1.ResourceMemory) / 1000)
			nodes = p.pack(nodes, template, pods)
		}
		lack.MissingNodes = len(nodes)
		list[i] = lack
	}
	return list
}

func largerFirst(a, b *model.Template) int {
	by := func(name corev1.ResourceName) int {
		return cmp.Compare(model.Amount(b.Scheduling.Requests, name), model.Amount(a.Scheduling.Requests, name))
	}
	return cmp.Or(by(corev1.ResourceCPU), by(corev1.ResourceMemory), bytes.Compare(a.Digest[:], b.Digest[:]))
}

// pack returns the room left on the new nodes, with more of them if need be. A pod that is too large gets one to itself.
func (p *pool) pack(nodes [][]model.Request, template *model.Template, pods int) [][]model.Request {
	size, mostOnNode := p.sizeOf(template), pods
	apart := func(term model.AffinityTerm) bool { return term.Required() && term.TopologyKey == corev1.LabelHostname }
	if len(template.Scheduling.HostPorts) > 0 || slices.ContainsFunc(template.AntiAffinity, apart) {
		mostOnNode = 1
	}
	for i := 0; pods > 0; i++ {
		fewest := 0
		if i == len(nodes) {
			nodes, fewest = append(nodes, slices.Clone(p.spare)), 1
		}
		if fit := max(min(howManyFit(nodes[i], size), mostOnNode, pods), fewest); fit > 0 {
			subtract(nodes[i], size, fit)
			pods -= fit
		}
	}
	return nodes
}
