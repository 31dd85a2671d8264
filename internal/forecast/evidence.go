package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// NotChecked lists what bears on the forecast of some of a cluster's workloads, and was not read.
// The analysis has only those workloads.
func NotChecked(snapshot *model.Snapshot, chosen *spread.Result, options Options) []model.Gap {
	gaps := snapshot.GapsFor(model.ForForecast)
	gaps = append(gaps, admission.New(snapshot).NotChecked()...)
	gaps = append(gaps, unseenNeeds(snapshot, chosen)...)
	if options.ImpactOnly {
		gaps = append(gaps, OtherNamespaces)
	}
	for _, doubt := range workloadDoubts {
		var names []string
		for _, w := range chosen.Workloads {
			if doubt.holds(w) {
				names = append(names, w.Namespace+"/"+w.Name)
			}
		}
		if len(names) > 0 {
			gap := doubt.Gap
			gap.Subject, gap.Lack = fmt.Sprintf(gap.Subject, terminal.Some(names)), fmt.Sprintf(gap.Lack, terminal.Some(names))
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// unseenNeeds names what the chosen workloads need, and the snapshot does not have.
func unseenNeeds(snapshot *model.Snapshot, chosen *spread.Result) []model.Gap {
	exists := sync.OnceValue(snapshot.Needable)
	var names []string
	for _, w := range chosen.Workloads {
		for _, need := range w.Needs {
			if !exists()[need] {
				names = append(names, need.String())
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	some := terminal.Some(slices.Compact(slices.Sorted(slices.Values(names))))
	return []model.Gap{{
		Code: "needs", Subject: "the needs " + some, Lack: "Nothing that was read has the name of the needs " + some, Stops: onImpacts,
		Supply: "Correct the annotation " + catalog.NeedsAnnotation + ", or read the namespaces and Services that it names.",
	}}
}

// OtherNamespaces is the gap of a snapshot that lacks some pods. The forecast itself says which answers that leaves unknown.
var OtherNamespaces = model.Gap{
	Code: "other_namespaces", Subject: "the pods of other namespaces",
	Lack: "Only some namespaces were read, so the room that is left is not known", Supply: "Read every namespace.",
}

// InDoubt says whether something that is not known of the workload itself keeps a condition from being ruled out.
func InDoubt(w *spread.Workload, condition Condition) bool {
	return slices.ContainsFunc(workloadDoubts, func(d workloadDoubt) bool { return d.holds(w) && d.Blocks(string(condition)) })
}

// CodeZones is the gap of pods in no known zone. It does not bear on a scenario that names its nodes.
const CodeZones = "zones"

// workloadDoubt is a gap whose Subject and Lack take the names of the workloads that it holds for.
type workloadDoubt struct {
	model.Gap
	holds func(*spread.Workload) bool
}

var onMinimums = []string{string(catalog.ImpactBelowMinimum), string(catalog.ImpactLosesMajority)}

var onImpacts = append([]string{string(catalog.ImpactDown), string(catalog.ImpactDegraded)}, onMinimums...)

var workloadDoubts = []workloadDoubt{
	{model.Gap{
		Code: "needs_annotation", Subject: "the needs of %s", Lack: "The needs annotation of %s cannot be read", Stops: onImpacts,
		Supply: "Correct the annotation; kubectl spread explain says how.",
	}, func(w *spread.Workload) bool { return w.NeedsInvalid }},
	{model.Gap{
		Code: CodeZones, Subject: "the zones of %s", Lack: "Pods of %s are on nodes in no known zone", StopsAll: true,
		Supply: "Label each node with its zone, or name another label with --zone-label.",
	}, func(w *spread.Workload) bool { return w.InNoZone > 0 }},
	{model.Gap{
		Code: "min_ready", Subject: "the min-ready of %s", Lack: "The min-ready annotation of %s cannot be read", Stops: onMinimums,
		Supply: "Correct the annotation; kubectl spread explain says how.",
	}, func(w *spread.Workload) bool { return w.MinimumInvalid }},
	{model.Gap{
		Code: "replicas", Subject: "the replicas of %s", Lack: "The minimum of %s is a share of replicas that are not known", Stops: onMinimums,
		Supply: "Declare the minimum as a number.",
	}, func(w *spread.Workload) bool {
		return slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return m.Shrinks })
	}},
	{model.Gap{
		Code: "custom_workloads", Subject: "the annotations of %s", Lack: "The object that controls %s was not read, and may declare a minimum",
		Stops: []string{string(catalog.ImpactBelowMinimum)}, Supply: "Add their kind to the dump or the role, or declare min-ready on their PDB.",
	}, func(w *spread.Workload) bool {
		// A dump that lacks one of the built-in kinds has a gap for that.
		return w.Owner == nil && len(w.Minimums) == 0 && !slices.Contains([]string{"deployment", "statefulset", "replicaset"}, w.Type)
	}},
}

// OutAlready finds a scenario whose nodes are lost before it starts: half or more are not ready or cordoned, and no
// ready one runs a workload. The pods that they held no longer count as ready, so its forecast is all good news.
func OutAlready(snapshot *model.Snapshot, zoneLabel string, scenario Scenario) (model.Gap, bool) {
	named, ready := map[string]bool{}, map[string]bool{}
	for _, name := range scenario.Nodes {
		named[name] = true
	}
	var taken, out int
	for _, node := range snapshot.Nodes {
		if named[node.Name] || scenario.Zone != "" && node.Labels[zoneLabel] == scenario.Zone {
			taken, ready[node.Name] = taken+1, node.Ready
			if !node.Ready || node.Cordoned {
				out++
			}
		}
	}
	working := func(pod *model.Pod) bool { return ready[pod.Node] && pod.Live() && pod.Template.Rules != nil }
	subject := cmp.Or(scenario.Zone, scenario.Selector)
	return model.Gap{
		Code: "out_already", Subject: "the loss of " + subject + ", which is out already", StopsAll: true,
		Lack: subject + " is down or drained already, so what its loss takes cannot be seen", Supply: "Ask again once it is back.",
	}, 2*out >= taken && !slices.ContainsFunc(snapshot.Pods, working)
}
