package spread

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// analysis holds the indexes of one snapshot, and the answers that workloads share.
type analysis struct {
	options    Options
	nodes      *nodeIndex
	zones      *topology
	zoneNames  []string
	pods       map[string]*podIndex
	volumes    map[model.Key]*model.Volume
	tally      tally
	topologies map[string]*topology
	placements map[model.Digest]*placement
	answers    map[question]*Figures
}

func newAnalysis(nodes []*model.Node, options Options) *analysis {
	options.ExpectedZones = slices.Compact(slices.Sorted(slices.Values(options.ExpectedZones)))
	a := &analysis{
		options:    options,
		nodes:      newNodeIndex(nodes, options),
		pods:       map[string]*podIndex{},
		volumes:    map[model.Key]*model.Volume{},
		tally:      tally{pods: make([]int, len(nodes))},
		topologies: map[string]*topology{},
		placements: map[model.Digest]*placement{},
		answers:    map[question]*Figures{},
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

	judged := map[model.Workload]*subject{}
	unjudged := map[model.Workload]bool{}
	for _, c := range a.gatherCohorts(snapshot.Pods) {
		remember(a.pods, c.template.Namespace, newPodIndex).add(c)
		name, uid := c.template.Workload(snapshot.Owners[c.template.Controller.UID])
		if c.template.Rules == nil || len(c.live) == 0 {
			unjudged[name] = true
			continue
		}
		s := remember(judged, name, func() *subject { return &subject{analysis: a, Workload: &Workload{Workload: name}} })
		s.cohorts = append(s.cohorts, c)
		// Pods of a deleted workload can linger beside those of a new one with its name.
		s.Owner = cmp.Or(s.Owner, snapshot.Owners[uid])
	}
	a.attachBudgets(snapshot.Budgets)

	for name, s := range judged {
		delete(unjudged, name)
		s.judge(snapshot.Namespaces[name.Namespace])
		result.Workloads = append(result.Workloads, s.Workload)
	}
	slices.SortFunc(result.Workloads, func(a, b *Workload) int { return a.Compare(b.Workload) })
	result.Unjudged = slices.SortedFunc(maps.Keys(unjudged), model.Workload.Compare)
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
