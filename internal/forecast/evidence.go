package forecast

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// unseenNeeds names what the chosen workloads need, and the snapshot has no pods for.
func unseenNeeds(snapshot *model.Snapshot, chosen *spread.Result) (gaps []model.Gap) {
	note := func(gap model.Gap, names []string) {
		if len(names) > 0 {
			some := terminal.Some(slices.Compact(slices.Sorted(slices.Values(names))))
			gap.Subject, gap.Lack = fmt.Sprintf(gap.Subject, some), fmt.Sprintf(gap.Lack, some)
			gaps = append(gaps, gap)
		}
	}
	if snapshot.Read("services") && !snapshot.Shows(metav1.NamespaceSystem) && snapshot.ClusterDNS() == nil {
		note(model.Gap{Code: "dns", Subject: "DNS in %s", Lack: "The Services of %s were not read, so DNS is taken to stay up", Supply: OtherNamespaces.Supply},
			[]string{metav1.NamespaceSystem})
	}
	own := map[model.Need]bool{}
	for _, w := range chosen.Workloads {
		for _, need := range w.Needs {
			own[need] = true
		}
	}
	if len(own) == 0 {
		return gaps
	}
	// Those of other workloads are named too, since a chosen one may need such a workload.
	var missing, missingForOthers, external []string
	exists := snapshot.Needable()
	for _, owner := range snapshot.Owners {
		needs, malformed := model.ParseNeeds(owner.Namespace, owner.Needs)
		missingForOthers = append(missingForOthers, malformed...)
		for _, need := range needs {
			switch service := snapshot.Services[model.Key{Namespace: need.Namespace, Name: need.Name}]; {
			case !exists[need] && own[need]:
				missing = append(missing, need.String())
			case !exists[need]:
				missingForOthers = append(missingForOthers, need.String())
			case need.Type == model.ServiceType && service.Selector == nil:
				external = append(external, need.String())
			}
		}
	}
	const correct = "Correct the annotation " + catalog.NeedsAnnotation + ", or read the namespaces and Services that it names."
	note(model.Gap{Code: "needs", Subject: "the needs %s", Lack: "Nothing that was read has the name of the needs %s", Stops: onImpacts, Supply: correct}, missing)
	note(model.Gap{Code: "indirect_needs", Subject: "the unmatched needs %s", Lack: "Nothing matches %s, which some workload needs", Supply: correct}, missingForOthers)
	note(model.Gap{
		Code: "external_needs", Subject: "what is behind %s", Lack: "The needs %s select no pods, so they are taken to stay up",
		Supply: "If that runs in this cluster, name its workload as the need.",
	}, external)
	return gaps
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
