package spread

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// analysis holds the indexes of one snapshot.
type analysis struct {
	options    Options
	nodes      *nodeIndex
	zones      *topology
	zoneNames  []string
	volumes    map[model.Key]*model.Volume
	tally      tally
	topologies map[string]*topology
	placements map[model.Digest]*placement
}

func newAnalysis(nodes []*model.Node, options Options) *analysis {
	options.ExpectedZones = slices.Compact(slices.Sorted(slices.Values(options.ExpectedZones)))
	a := &analysis{
		options:    options,
		nodes:      newNodeIndex(nodes, options),
		volumes:    map[model.Key]*model.Volume{},
		tally:      tally{pods: make([]int, len(nodes))},
		topologies: map[string]*topology{},
		placements: map[model.Digest]*placement{},
	}
	a.zones = a.topology(cmp.Or(options.ZoneLabel, corev1.LabelTopologyZone))
	return a
}

func (a *analysis) topology(key string) *topology {
	return remember(a.topologies, key, func() *topology { return newTopology(a.nodes, key) })
}

// Analyze judges every workload of the snapshot. The result does not depend on
// the order of the snapshot's lists, but for the order of Workload.Pods.
func Analyze(snapshot *model.Snapshot, options Options) *Result {
	a := newAnalysis(snapshot.Nodes, options)
	result := &Result{ZoneLabel: a.zones.key, NodesWithoutZone: a.nodes.all.without(a.nodes.carrying(a.zones.key)).count()}
	result.Zones = a.countNodes()
	for _, volume := range snapshot.Volumes {
		if volume.Reach != nil {
			a.volumes[volume.Claim] = volume
		}
	}

	namespaces := map[string]*namespace{}
	for _, c := range a.gatherCohorts(snapshot.Pods) {
		n := remember(namespaces, c.template.Namespace, func() *namespace { return &namespace{analysis: a} })
		n.cohorts = append(n.cohorts, c)
	}
	for _, budget := range snapshot.Budgets {
		if n := namespaces[budget.Namespace]; n != nil {
			n.budgets = append(n.budgets, budget)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		judged, unjudged := namespaces[name].judge(snapshot.Owners, snapshot.Namespaces[name])
		result.Workloads, result.Unjudged = append(result.Workloads, judged...), append(result.Unjudged, unjudged...)
		delete(namespaces, name)
	}
	result.Seen = a.seen()
	return result
}

func (a *analysis) countNodes() []Zone {
	owed := a.options.ExpectedZones
	if len(owed) == 0 {
		owed = a.options.Memory.Zones
	}
	byZone := a.nodes.byLabel[a.zones.key]
	a.zoneNames = slices.AppendSeq(slices.Clone(owed), maps.Keys(byZone))
	slices.Sort(a.zoneNames)
	a.zoneNames = slices.Compact(a.zoneNames)

	zones := make([]Zone, len(a.zoneNames))
	for i, name := range a.zoneNames {
		zones[i].Name = name
		for _, node := range byZone[name] {
			switch {
			case a.nodes.up.has(node):
				zones[i].Up++
			case a.nodes.nodes[node].Cordoned:
				zones[i].Cordoned++
			default:
				zones[i].NotReady++
			}
		}
	}
	return zones
}

func (a *analysis) seen() Memory {
	seen := Memory{Zones: a.zones.names(a.zones.domains(a.nodes.all)), Suited: make(map[model.Digest][]string, len(a.placements))}
	for digest, p := range a.placements {
		seen.Suited[digest] = a.zones.names(a.zones.domains(p.suited))
	}
	return seen
}
