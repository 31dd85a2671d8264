package spread

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// analysis holds the indexes of one snapshot.
type analysis struct {
	options     Options
	snapshot    *model.Snapshot
	nodes       *placement.Nodes
	zones       *placement.Zones
	zoneNames   []string
	zoneless    placement.Set
	namespaces  map[string]*namespace
	volumes     map[model.Key]*model.Volume
	tally       tally
	autoscalers model.Autoscalers
	// eligibilities are those of the pods that were judged.
	eligibilities map[model.Digest]*placement.Eligibility
	domainViews   map[domainViewKey]*domainView
	pools         map[int]placement.Set

	surroundings     *Surroundings
	admission        *admission.Chain
	creationWebhooks []*model.Webhook
	converter        model.Converter
}

func newAnalysis(snapshot *model.Snapshot, options Options) *analysis {
	if options.Nodes == nil {
		options.Nodes = placement.NewNodes(snapshot.Nodes, options.PassingTaints)
	}
	if options.Surroundings == nil {
		options.Surroundings = Survey(snapshot)
	}
	a := &analysis{
		surroundings:  options.Surroundings,
		admission:     admission.New(snapshot),
		options:       options,
		snapshot:      snapshot,
		nodes:         options.Nodes,
		namespaces:    map[string]*namespace{},
		volumes:       map[model.Key]*model.Volume{},
		autoscalers:   model.NewAutoscalers(snapshot),
		tally:         tally{pods: make([]int, len(snapshot.Nodes))},
		eligibilities: map[model.Digest]*placement.Eligibility{},
		domainViews:   map[domainViewKey]*domainView{},
		pools:         map[int]placement.Set{},
	}
	a.zones = a.nodes.Zones(cmp.Or(options.ZoneLabel, corev1.LabelTopologyZone))
	a.zoneNames = a.allZoneNames()
	a.creationWebhooks = a.admission.Webhooks(admission.Create)
	a.zoneless = a.inNoKnownZone()
	for _, volume := range snapshot.Volumes {
		if volume.Reach != nil {
			a.volumes[volume.Claim] = volume
		}
	}
	for _, c := range a.gatherCohorts(snapshot.Pods) {
		n := a.namespaceNamed(c.template.Namespace)
		n.cohorts = append(n.cohorts, c)
	}
	for _, owner := range snapshot.Owners {
		if _, wants := owner.WantsPods(); wants {
			n := a.namespaceNamed(owner.Namespace)
			n.owners = append(n.owners, owner)
		}
	}
	for _, budget := range snapshot.Budgets {
		if n := a.namespaces[budget.Namespace]; n != nil {
			n.budgets = append(n.budgets, budget)
		}
	}
	return a
}

func (a *analysis) namespaceNamed(name string) *namespace {
	return placement.Remember(a.namespaces, name, func() *namespace {
		return &namespace{analysis: a, object: cmp.Or(a.snapshot.Namespaces[name], &model.Namespace{})}
	})
}

// Analyze judges every workload of the snapshot. The result does not depend on
// the order of the snapshot's lists, but for the order of Workload.Pods.
func Analyze(snapshot *model.Snapshot, options Options) *Result {
	a := newAnalysis(snapshot, options)
	result := &Result{
		ZoneLabel: a.zones.Key, Zones: a.countNodes(), Notes: a.notes(),
		NodesWithoutZone: a.nodes.All.Without(a.nodes.WithKey(a.zones.Key)).Count(),
	}
	for node := range a.zoneless.All() {
		result.Zoneless = append(result.Zoneless, a.nodes.List[node].Name)
	}
	slices.Sort(result.Zoneless)
	var all []*workloadAnalysis
	for _, name := range slices.Sorted(maps.Keys(a.namespaces)) {
		judged, podless, unjudged := a.namespaces[name].measure()
		all = append(all, judged...)
		result.Workloads, result.Unjudged = append(result.Workloads, podless...), append(result.Unjudged, unjudged...)
	}
	a.findPeers(all)
	a.judgeServices()
	for _, w := range all {
		w.diagnose()
		result.Workloads = append(result.Workloads, w.Workload)
	}
	slices.SortFunc(result.Workloads, func(a, b *Workload) int { return a.Compare(b.Workload) })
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
