// Package forecast gives the verdict on a loss of nodes, from several runs of the simulator. A snapshot, its
// analysis and a scenario go in; what becomes of each workload comes out. It does no I/O, and repeats exactly.
package forecast

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Options adapt the forecast to a cluster. The zero value suits a view of all of it.
type Options struct {
	// PoolLabel is the node label that names a pool. By default the providers' usual ones are tried.
	PoolLabel string
	// PoolMax and AssumeNodePools are as in placement.PoolOptions.
	PoolMax         placement.PoolMax
	AssumeNodePools bool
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
	// Strategy is for ModeUpgraded, which needs a view of every namespace.
	Strategy sim.UpgradeStrategy
}

// Subject names what it takes away.
func (s Scenario) Subject() string {
	return cmp.Or(s.Zone, s.Selector)
}

// Forecaster plays scenarios on one snapshot. It is not safe for concurrent use.
type Forecaster struct {
	options   Options
	cluster   *sim.Cluster
	judged    int
	zoneNames []string
	pools     *pools
	// autoscaled are the pools that an autoscaler is known to keep.
	autoscaled  *placement.Pools
	needs       *needsGraph
	autoscalers model.Autoscalers
	// readyZones have a node that is ready, so more could be added there.
	readyZones []string
}

// New prepares a snapshot. The analysis must be of all of it, since choosing
// workloads narrows a report and never the competition for room.
func New(snapshot *model.Snapshot, analysis *spread.Result, options Options) *Forecaster {
	c := sim.New(snapshot, analysis)
	all := c.State.Nodes.All
	autoscaled := c.Pools(placement.PoolOptions{PoolLabel: options.PoolLabel, PoolMax: options.PoolMax, AssumeNodePools: options.AssumeNodePools})
	return &Forecaster{
		options: options, cluster: c, judged: len(analysis.Workloads), pools: newPools(c.State, autoscaled.PoolOf), autoscaled: autoscaled,
		needs: newNeedsGraph(snapshot, c), autoscalers: model.NewAutoscalers(snapshot),
		zoneNames:  slices.Sorted(slices.Values(c.Zones.Names(c.Zones.Domains(all)))),
		readyZones: c.Zones.Names(c.Zones.Domains(all.Without(c.NotReady))),
	}
}

// Cluster is the one that it plays on. A caller may try more there, and must take it back.
func (f *Forecaster) Cluster() *sim.Cluster {
	return f.cluster
}

// Options are those that it was made with.
func (f *Forecaster) Options() Options {
	return f.options
}

// PoolOf names a node's pool.
func (f *Forecaster) PoolOf(node *model.Node) string {
	number, _ := f.cluster.State.Nodes.Number(node.Name)
	return f.pools.of[number].name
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
	nodes := f.cluster.State.Nodes
	lost := nodes.None()
	if scenario.Zone != "" {
		copy(lost, nodes.WithLabel(f.cluster.Zones.Key, scenario.Zone))
	}
	for _, name := range scenario.Nodes {
		if node, known := nodes.Number(name); known {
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

// loss is a scenario while it is played.
type loss struct {
	*Forecaster
	Scenario
	outage *sim.Outage
	// raceJudged says that a play has shown who competes for room.
	raceJudged bool
	// headless says that the loss takes the majority of the control plane's nodes.
	headless bool
	// scaledUp says that the run has gone on to add nodes.
	scaledUp bool
}

// Play forecasts a scenario. It leaves the Forecaster as it was.
func (f *Forecaster) Play(scenario Scenario) (outcome *Outcome) {
	scenario.Mode = cmp.Or(scenario.Mode, catalog.ModeUnreachable)
	f.cluster.Apart(func() {
		if scenario.Mode == catalog.ModeUpgraded {
			outcome = f.upgrade(scenario)
			return
		}
		l := &loss{Forecaster: f, Scenario: scenario, outage: f.cluster.Lose(f.lostNodes(scenario), scenario.Mode)}
		l.headless = scenario.Mode != catalog.ModeDrained && losesControlPlane(f.cluster.State.Nodes, l.outage.Lost, l.outage.Silent)
		outcome = l.outcome()
	})
	return outcome
}

func (l *loss) outcome() *Outcome {
	outcome := &Outcome{Scenario: l.Scenario, LostNodes: l.outage.Lost.Count(), LostPods: l.outage.LostPods, Judged: l.judged}
	if l.options.ImpactOnly {
		l.impactOnly(outcome)
		return outcome
	}
	outcome.Plays = min(max(podsToPlay/max(l.outage.Moves, 1), fewestPlays), mostPlays)
	endings, scaleUps := make([]*ending, outcome.Plays), l.newScaleUps()
	for order := range endings {
		run := l.outage.Play(order)
		endings[order] = l.end(run)
		scaleUps.play(run, endings[order])
		run.Revert()
	}
	usual := l.mostUsual(endings)
	l.judge(outcome, endings, func(played *sim.Workload) *Workload { return l.verdict(played, endings, usual) })
	outcome.Pools = l.pools.lacking(usual.wants)
	scaleUps.finish(outcome)
	return outcome
}

// losesControlPlane says whether a loss, with the nodes that are silent besides, takes half or more of the control
// plane. Some installers give etcd nodes of its own, and then it needs a majority of those too.
func losesControlPlane(nodes *placement.Nodes, lost, silent placement.Set) bool {
	const role = "node-role.kubernetes.io/"
	servers := nodes.WithKey(role + "control-plane").Or(nodes.WithKey(role + "controlplane")).Or(nodes.WithKey(role + "master")).
		Or(nodes.WithLabel("kubernetes.io/role", "master"))
	return slices.ContainsFunc([]placement.Set{servers, nodes.WithKey(role + "etcd")}, func(members placement.Set) bool {
		return members.Meets(lost) && 2*members.And(lost.Or(silent)).Count() >= members.Count()
	})
}
