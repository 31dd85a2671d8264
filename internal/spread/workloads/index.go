package workloads

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Cohort is the pods of one workload that have one set of labels.
type Cohort struct {
	Workload model.Workload
	Labels   labels.Set
	// Live is empty for pods that have finished or are yet to be made.
	Live []*model.Pod
	// Judged is false for the pods of Jobs and DaemonSets, and for static and bare pods.
	Judged bool
}

// Index finds what a label selector would catch, without visiting every pod.
type Index struct {
	cohorts map[string][]*Cohort
	// indexes is filled one namespace at a time.
	indexes map[string]*placement.SelectorIndex[*Cohort]
}

// NewIndex also holds the pods that each Deployment and StatefulSet would make,
// since one that is scaled to zero today must still be kept out of a selector.
func NewIndex(snapshot *model.Snapshot) *Index {
	type identity struct {
		workload model.Workload
		labels   *model.Labels
	}
	x := &Index{map[string][]*Cohort{}, map[string]*placement.SelectorIndex[*Cohort]{}}
	known := map[identity]*Cohort{}
	present := map[model.Workload]bool{}
	for _, pod := range snapshot.Pods {
		workload, _ := snapshot.WorkloadOf(pod.Template)
		id := identity{workload, pod.Labels}
		if known[id] == nil {
			known[id], present[workload] = x.add(workload, pod.Labels.Set), true
			known[id].Judged = pod.Template.Rules != nil
		}
		if pod.Live() {
			known[id].Live = append(known[id].Live, pod)
		}
	}
	for _, owner := range snapshot.Owners {
		if owner.Detail == nil {
			continue
		}
		if workload := (model.Workload{Namespace: owner.Namespace, Name: owner.Name, Type: owner.Detail.Type}); !present[workload] {
			revision := appsv1.ControllerRevisionHashLabelKey
			if workload.Type == "deployment" {
				revision = appsv1.DefaultDeploymentUniqueLabelKey
			}
			x.add(workload, labels.Merge(owner.Detail.PodLabels, labels.Set{revision: ""})).Judged = true
		}
	}
	return x
}

func (x *Index) add(workload model.Workload, set labels.Set) *Cohort {
	c := &Cohort{Workload: workload, Labels: set}
	x.cohorts[workload.Namespace] = append(x.cohorts[workload.Namespace], c)
	return c
}

// Selected returns the cohorts of a namespace that meet the requirements, in a fixed order.
func (x *Index) Selected(namespace string, requirements labels.Requirements) []*Cohort {
	index := placement.Remember(x.indexes, namespace, func() *placement.SelectorIndex[*Cohort] {
		return placement.NewSelectorIndex(x.cohorts[namespace], func(c *Cohort) labels.Set { return c.Labels })
	})
	selected := index.Selected(&model.Selector{Requirements: requirements})
	slices.SortFunc(selected, func(a, b *Cohort) int {
		if order := a.Workload.Compare(b.Workload); order != 0 {
			return order
		}
		return cmp.Compare(a.Labels.String(), b.Labels.String())
	})
	return selected
}
