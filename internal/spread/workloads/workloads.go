// Package workloads relates workloads to the other objects of a snapshot that was read with Detail:
// the state of their rollouts, and the selectors that tell their pods from others.
package workloads

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Name is how kubectl would name the workload.
func Name(workloadType, name string) string {
	if name == "" {
		return workloadType + "s"
	}
	return workloadType + "/" + name
}

// Names names workloads as seen from a namespace: one in another is NAMESPACE/TYPE/NAME.
func Names(from string, list []model.Workload) []string {
	names := make([]string, len(list))
	for i, w := range list {
		names[i] = Name(w.Type, w.Name)
		if w.Namespace != from {
			names[i] = w.Namespace + "/" + names[i]
		}
	}
	return names
}

// CommonLabels are the labels that all the pods agree on.
func CommonLabels(pods []*model.Pod) labels.Set {
	common := labels.Set{}
	for i, pod := range pods {
		if i == 0 {
			maps.Copy(common, pod.Labels.Set)
		}
		maps.DeleteFunc(common, func(key, value string) bool { return !pod.Labels.Has(key) || pod.Labels.Get(key) != value })
	}
	return common
}

// Detail is what is known of the workload's own object, or nil.
func Detail(w *spread.Workload) *model.WorkloadSpec {
	if w.Owner == nil {
		return nil
	}
	return w.Owner.Detail
}

// Unsettled says why the workload's pods are not yet where they will stay, or is empty.
func Unsettled(w *spread.Workload) string {
	detail := Detail(w)
	switch {
	case len(w.Pods) == 0:
		return "it has no pod yet"
	case w.Blocked > 0:
		return "topology spread keeps " + terminal.Count(w.Blocked, "pod") + " Pending"
	case w.Unscheduled > 0:
		return "no node has taken " + terminal.Count(w.Unscheduled, "pod")
	case w.OnMissingNodes > 0:
		return "the nodes of " + terminal.Count(w.OnMissingNodes, "pod") + " do not exist"
	case detail == nil && SeveralRevisions(w):
		return "it is rolling out: pods of several revisions run"
	case detail == nil && w.Unmade() > 0:
		return fmt.Sprintf("it has %s and wants %d", terminal.Count(len(w.Pods), "pod"), w.Replicas)
	case detail == nil:
		return ""
	case detail.Deleting:
		return "it is being deleted"
	case detail.Refusal != "":
		return "the API server refuses its new pods"
	case detail.Rollout != "" && (w.Unmade() == 0 || SeveralRevisions(w)):
		return "it is rolling out: " + detail.Rollout
	case detail.Held && len(w.Pods) >= detail.Replicas:
		return ""
	case len(w.Pods) != detail.Replicas:
		return fmt.Sprintf("it has %s and wants %d", terminal.Count(len(w.Pods), "pod"), detail.Replicas)
	case slices.ContainsFunc(w.Pods, func(p *model.Pod) bool { return p.Template.Controller != w.Pods[0].Template.Controller }):
		// The status can be ahead of the pods, as watches are not ordered against each other.
		return "it is rolling out: pods of an old revision remain"
	}
	return ""
}

// SeveralRevisions says whether a rollout or a canary is under way, or paused.
func SeveralRevisions(w *spread.Workload) bool {
	return slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return pod.Revision() != w.Pods[0].Revision() })
}

// On returns the workload's worst measured constraint on a topology key, or nil.
func On(w *spread.Workload, key string) *spread.Standing {
	var worst *spread.Standing
	for _, s := range w.Constraints {
		if s.TopologyKey == key && s.Measured && (worst == nil || s.Excess() > worst.Excess()) {
			worst = s
		}
	}
	return worst
}
