package spread

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// analysis holds the indexes of one snapshot.
type analysis struct {
	options    Options
	snapshot   *model.Snapshot
	nodes      *placement.Nodes
	zones      *placement.Zones
	zoneNames  []string
	namespaces map[string]*namespace
	volumes    map[model.Key]*model.Volume
	tally      tally
	// eligibilities are those of the pods that were judged.
	eligibilities map[model.Digest]*placement.Eligibility
	domainViews   map[domainViewKey]*domainView
	pools         map[int]placement.Set
}

func newAnalysis(snapshot *model.Snapshot, options Options) *analysis {
	if options.Nodes == nil {
		options.Nodes = placement.NewNodes(snapshot.Nodes, options.PassingTaints)
	}
	a := &analysis{
		options:       options,
		snapshot:      snapshot,
		nodes:         options.Nodes,
		namespaces:    map[string]*namespace{},
		volumes:       map[model.Key]*model.Volume{},
		tally:         tally{pods: make([]int, len(snapshot.Nodes))},
		eligibilities: map[model.Digest]*placement.Eligibility{},
		domainViews:   map[domainViewKey]*domainView{},
		pools:         map[int]placement.Set{},
	}
	a.zones = a.nodes.Zones(cmp.Or(options.ZoneLabel, corev1.LabelTopologyZone))
	a.zoneNames = a.allZoneNames()
	for _, volume := range snapshot.Volumes {
		if volume.Reach != nil {
			a.volumes[volume.Claim] = volume
		}
	}
	for _, c := range a.gatherCohorts(snapshot.Pods) {
		n := placement.Remember(a.namespaces, c.template.Namespace, func() *namespace {
			return &namespace{analysis: a, object: cmp.Or(snapshot.Namespaces[c.template.Namespace], &model.Namespace{})}
		})
		n.cohorts = append(n.cohorts, c)
	}
	for _, budget := range snapshot.Budgets {
		if n := a.namespaces[budget.Namespace]; n != nil {
			n.budgets = append(n.budgets, budget)
		}
	}
	return a
}

// Analyze judges every workload of the snapshot. The result does not depend on
// the order of the snapshot's lists, but for the order of Workload.Pods.
func Analyze(snapshot *model.Snapshot, options Options) *Result {
	a := newAnalysis(snapshot, options)
	result := &Result{
		ZoneLabel: a.zones.Key, Zones: a.countNodes(), Notes: a.notes(),
		NodesWithoutZone: a.nodes.All.Without(a.nodes.WithKey(a.zones.Key)).Count(),
	}
	var all []*workloadAnalysis
	for _, name := range slices.Sorted(maps.Keys(a.namespaces)) {
		judged, unjudged := a.namespaces[name].measure()
		all, result.Unjudged = append(all, judged...), append(result.Unjudged, unjudged...)
	}
	a.findPeers(all)
	for _, w := range all {
		w.diagnose()
		result.Workloads = append(result.Workloads, w.Workload)
	}
	chooseCarriers(all)
	result.Seen = a.seen()
	return result
}

func (a *analysis) eligibility(rules *model.Rules) *placement.Eligibility {
	return placement.Remember(a.eligibilities, rules.Digest, func() *placement.Eligibility { return a.nodes.Eligibility(rules) })
}

func (a *analysis) countNodes() []Zone {
	zones := make([]Zone, len(a.zoneNames))
	for i, name := range a.zoneNames {
		zones[i].Name = name
		for node := range a.nodes.WithLabel(a.zones.Key, name).All() {
			switch {
			case a.nodes.Up.Has(node):
				zones[i].Up++
			case a.nodes.List[node].Cordoned:
				zones[i].Cordoned++
			default:
				zones[i].NotReady++
			}
		}
	}
	return zones
}

func (a *analysis) seen() Memory {
	seen := Memory{Zones: a.zonesOf(a.nodes.All), Suited: make(map[model.Digest][]string, len(a.eligibilities))}
	for digest, e := range a.eligibilities {
		seen.Suited[digest] = a.zonesOf(e.Suited)
	}
	return seen
}

func (a *analysis) zonesOf(nodes placement.Set) []string {
	return a.zones.Names(a.zones.Domains(nodes))
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
