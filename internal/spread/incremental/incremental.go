// Package incremental analyses one snapshot after another, and judges again only the workloads
// that the changes in between can have touched. The result is always what spread.Analyze would give.
package incremental

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Analyzer keeps the last analysis. Its zero value is ready, and it is not safe for concurrent use.
type Analyzer struct {
	snapshot     *model.Snapshot
	options      spread.Options
	result       *spread.Result
	surroundings *spread.Surroundings
	// links are by namespace, and are found when a change there first needs them.
	links map[string]*links
	// nodes serves updates, which are counted.
	nodes   *placement.Nodes
	updates int
}

// An index of nodes remembers every rule that it was asked about, so it serves only this many updates.
const indexLifetime = 32

// Analyze is spread.Analyze, but that its results share the workloads that have not changed.
func (a *Analyzer) Analyze(snapshot *model.Snapshot, options spread.Options) *spread.Result {
	surroundings := spread.Survey(snapshot)
	if a.snapshot == nil || !reflect.DeepEqual(options, a.options) || !reflect.DeepEqual(surroundings, a.surroundings) || !a.update(snapshot) {
		// Let the old analysis be collected while the new one is made.
		*a = Analyzer{options: options, surroundings: surroundings, links: map[string]*links{}}
		options.Surroundings = surroundings
		a.result = spread.Analyze(snapshot, options)
	}
	a.snapshot = snapshot
	result := *a.result
	result.Workloads, result.Unjudged = slices.Clone(result.Workloads), slices.Clone(result.Unjudged)
	return &result
}

// update returns false if any workload may have changed.
func (a *Analyzer) update(snapshot *model.Snapshot) bool {
	changed := compare(a.snapshot, snapshot)
	if changed.everything {
		return false
	}
	runs := runsOf(snapshot)
	if slices.ContainsFunc(runs, func(r run) bool { return reachesOtherNamespaces(r.template) }) {
		return false
	}
	for _, w := range a.result.Workloads {
		if w.ResizesPods && changed.spent[w.Namespace] {
			changed.namespaces[w.Namespace] = true
		}
	}
	stale := a.findStale(changed, snapshot, runs)
	for i, r := range runs {
		runs[i].stale = stale.has(r.workload)
	}
	if a.updates%indexLifetime == 0 {
		a.nodes = placement.NewNodes(snapshot.Nodes, a.options.PassingTaints)
	}
	a.updates++
	options := a.options
	options.Nodes, options.Surroundings = a.nodes, a.surroundings
	result := spread.Analyze(stale.partOf(snapshot, runs), options)
	// Workloads that one object refuses share their alert, wherever they are, and with the server of a webhook.
	refused := func(w *spread.Workload) bool {
		if w.Unreplaceable == nil || w.Unreplaceable.Refusal == nil {
			return false
		}
		webhook := w.Unreplaceable.Refusal.Webhook
		return stale.has(w.Workload) || webhook != nil && stale.reaches(webhook.Service.Namespace)
	}
	if slices.ContainsFunc(a.result.Workloads, refused) || slices.ContainsFunc(result.Workloads, refused) {
		return false
	}
	nameOf := func(w *spread.Workload) model.Workload { return w.Workload }
	// A stale pod can name the owner of a workload that is not stale, which the part then shows without its own pods.
	fresh := slices.DeleteFunc(result.Workloads, func(w *spread.Workload) bool { return len(w.Pods) == 0 && !stale.has(w.Workload) })
	result.Workloads = replace(a.result.Workloads, fresh, stale, nameOf)
	result.Unjudged = replace(a.result.Unjudged, result.Unjudged, stale, func(w model.Workload) model.Workload { return w })
	for _, r := range runs {
		if rules := r.template.Rules; rules != nil && !r.stale && slices.ContainsFunc(r.pods, (*model.Pod).Live) {
			result.Seen.Suited[rules.Digest] = a.result.Seen.Suited[rules.Digest]
		}
	}
	a.result = result
	return true
}

// replace puts the fresh workloads in place of the stale ones. Both lists are sorted.
func replace[W any](old, fresh []W, stale *staleness, nameOf func(W) model.Workload) []W {
	merged := slices.Grow([]W(nil), len(old))
	for _, kept := range old {
		name := nameOf(kept)
		if stale.has(name) {
			continue
		}
		for len(fresh) > 0 && nameOf(fresh[0]).Compare(name) < 0 {
			merged, fresh = append(merged, fresh[0]), fresh[1:]
		}
		merged = append(merged, kept)
	}
	if len(merged)+len(fresh) == 0 {
		return nil
	}
	return append(merged, fresh...)
}

// run is pods of one template that follow each other in a snapshot.
type run struct {
	template    *model.Template
	workload    model.Workload
	workloadUID types.UID
	pods        []*model.Pod
	stale       bool
}

func runsOf(snapshot *model.Snapshot) []run {
	// Most workloads have two owners and one template.
	runs := make([]run, 0, len(snapshot.Owners)/2)
	for pods := snapshot.Pods; len(pods) > 0; {
		template, length := pods[0].Template, 1
		for length < len(pods) && pods[length].Template == template {
			length++
		}
		workload, uid := snapshot.WorkloadOf(template)
		runs = append(runs, run{template: template, workload: workload, workloadUID: uid, pods: pods[:length]})
		pods = pods[length:]
	}
	return runs
}
