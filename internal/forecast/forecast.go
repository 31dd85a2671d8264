// Package forecast plays the loss of nodes to its end: controllers replace pods or do not, the scheduler
// places them or cannot, and budgets are spent and come back. A snapshot, its analysis and a scenario
// go in; what becomes of each workload comes out. It does no I/O, reads no clock, and repeats exactly.
package forecast

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Options adapt the forecast to a cluster. The zero value suits a view of all of it.
type Options struct {
	// PoolLabel is the node label that names a pool. By default the providers' usual ones are tried.
	PoolLabel string
	// ImpactOnly is for a snapshot that lacks some pods, as a shard's does. Nothing is scheduled:
	// the outcome has the impact at once, no obstacles and no pools, and every workload is unknown.
	ImpactOnly bool
}

// SeemsPartial says whether a snapshot looks like a dump of a few namespaces: it lists
// many more that have no pod, and kube-system is one of them.
func SeemsPartial(snapshot *model.Snapshot) bool {
	withPods := map[string]bool{}
	for _, pod := range snapshot.Pods {
		withPods[pod.Namespace()] = true
	}
	empty := 0
	for name := range snapshot.Namespaces {
		if !withPods[name] && name != metav1.NamespaceDefault && !strings.HasPrefix(name, "kube-") {
			empty++
		}
	}
	return !withPods[metav1.NamespaceSystem] && empty >= 3*max(len(withPods), 1)
}

// Scenario takes away a zone, or some nodes.
type Scenario struct {
	Zone string
	// Nodes are by name, and Selector says how they were chosen.
	Nodes    []string
	Selector string
	// Mode is ModeUnreachable if empty.
	Mode catalog.Mode
}

// Change is a new template for a workload. It is played as if rolled out, with each pod where it is now.
type Change struct {
	Workload model.Workload
	Revise   func(*model.Draft)
}

// Forecaster plays scenarios on one snapshot. It is not safe for concurrent use.
type Forecaster struct {
	options   Options
	state     *placement.State
	zones     *placement.Zones
	zoneNames []string
	pools     *pools
	fleet
	// down are the nodes that are not ready already.
	down placement.Set
	// readyZones have a node that is ready, so more could be added there.
	readyZones []string
	// pending are the live pods that have no node, or one that does not exist.
	pending []pendingPod
	// revised has the pods of changed workloads, by ID, while a change is played.
	revised map[int32]*placement.Pod
	// replicas has an entry for each pod, by ID, which is nil until a play touches the pod.
	replicas []*replica
	scratch  scratch
}

// scratch is memory that one play after another uses, with room for an entry for each moving pod.
type scratch struct {
	replicas                          []replica
	departures                        []departure
	touched, queue, waiting, starting []*replica
}

func (s *scratch) grow(pods int) {
	s.replicas, s.departures = slices.Grow(s.replicas, pods), slices.Grow(s.departures, pods)
	for _, list := range []*[]*replica{&s.touched, &s.queue, &s.waiting, &s.starting} {
		*list = slices.Grow(*list, pods)
	}
}

type pendingPod struct {
	id int32
	// unexplained says that the scheduler refuses the pod, though nothing that is modelled does.
	unexplained bool
}

// New prepares a snapshot. The analysis must be of all of it, since choosing
// workloads narrows a report and never the competition for room.
func New(snapshot *model.Snapshot, analysis *spread.Result, options Options) *Forecaster {
	nodes := placement.NewNodes(snapshot.Nodes, nil)
	f := &Forecaster{
		options: options, state: placement.NewState(snapshot, nodes), zones: nodes.Zones(analysis.ZoneLabel),
		down: nodes.None(), revised: map[int32]*placement.Pod{},
	}
	for i, node := range nodes.List {
		if !node.Ready {
			f.down.Add(i)
		}
	}
	f.zoneNames = slices.Sorted(slices.Values(f.zones.Names(f.zones.Domains(nodes.All))))
	f.readyZones = f.zones.Names(f.zones.Domains(nodes.All.Without(f.down)))
	f.replicas = make([]*replica, f.state.Len())
	f.readFleet(snapshot, analysis)
	f.readPending()
	f.pools = newPools(f.state, options.PoolLabel)
	for pod := range f.pods() {
		// These are gone in moments, unless their node cannot say so.
		if pod.Terminating && pod.At() != placement.NoNode && !f.down.Has(pod.At()) {
			f.state.Unbind(pod)
		}
	}
	return f
}

func (f *Forecaster) readPending() {
	for pod := range f.pods() {
		c := f.controllers[pod.ID]
		if pod.At() != placement.NoNode || pod.Terminating || pod.Gated || c.kind == staysPut {
			continue
		}
		waiting := pendingPod{id: pod.ID}
		if pod.Unschedulable && !f.options.ImpactOnly {
			_, refusal := f.state.Best(pod, placement.Search{Limit: 1})
			waiting.unexplained = refusal.Filter == placement.Passed
		}
		f.pending = append(f.pending, waiting)
		w := &f.workloads[c.workload]
		w.unexplained = w.unexplained || waiting.unexplained
		w.onMissingNodes = w.onMissingNodes || pod.Node != ""
	}
}

// Zones lists the zones that have a node, by name.
func (f *Forecaster) Zones() []string {
	return slices.Clone(f.zoneNames)
}

// ImpactOnly is as in Options.
func (f *Forecaster) ImpactOnly() bool {
	return f.options.ImpactOnly
}

func (f *Forecaster) lostNodes(scenario Scenario) placement.Set {
	lost := f.state.Nodes.None()
	if scenario.Zone != "" {
		copy(lost, f.state.Nodes.WithLabel(f.zones.Key, scenario.Zone))
	}
	for _, name := range scenario.Nodes {
		if node, known := f.state.Nodes.Number(name); known {
			lost.Add(node)
		}
	}
	return lost
}

// A scenario is played in several orders, to see whether the order matters. Small ones get the most.
const (
	fewestPlays, mostPlays = 2, 48
	podsToPlay             = 8000
)

// Play forecasts a scenario, after the changes if there are any. It leaves the Forecaster as it was.
func (f *Forecaster) Play(scenario Scenario, changes ...Change) *Outcome {
	if scenario.Mode == "" {
		scenario.Mode = catalog.ModeUnreachable
	}
	f.state.Fork()
	defer f.state.Revert()
	defer clear(f.revised)
	f.revise(changes)

	s := f.newStage(scenario)
	outcome := &Outcome{Scenario: scenario, LostNodes: s.lost.Count(), LostPods: s.lostPods}
	if f.options.ImpactOnly {
		outcome.Workloads = s.impactOnly()
		return outcome
	}
	outcome.Plays = min(max(podsToPlay/max(len(s.moving)+len(f.pending), 1), fewestPlays), mostPlays)
	endings := make([]*ending, outcome.Plays)
	for i := range endings {
		endings[i] = s.play(i)
	}
	usual := s.mostUsual(endings)
	outcome.Workloads = s.verdicts(endings, usual)
	outcome.Pools = f.pools.lacking(usual.wants)
	return outcome
}

func (f *Forecaster) revise(changes []Change) {
	if len(changes) == 0 {
		return
	}
	revisions := map[model.Workload]func(*model.Draft){}
	for _, change := range changes {
		revisions[change.Workload] = change.Revise
	}
	templates := map[*model.Template]*model.Template{}
	for pod := range f.pods() {
		revise := revisions[f.workloads[f.controllers[pod.ID].workload].Workload]
		if revise == nil || pod.Terminating {
			continue
		}
		template := placement.Remember(templates, pod.Template, func() *model.Template { return pod.Template.Revise(revise) })
		f.revised[pod.ID] = f.state.Successor(pod, template)
		f.state.Bind(f.revised[pod.ID], pod.At())
		f.state.Unbind(pod)
	}
}

// pod is the pod with an ID as a scenario starts.
func (f *Forecaster) pod(id int32) *placement.Pod {
	if revised := f.revised[id]; revised != nil {
		return revised
	}
	return f.state.ByID(id)
}
