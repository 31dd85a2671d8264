package workloads

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// lasting says whether a label keeps its value when pods are replaced or rolled out.
func lasting(key string) bool {
	return !model.IsRevisionLabel(key) && key != appsv1.StatefulSetPodNameLabel && key != appsv1.PodIndexLabel
}

// fromNode says whether the API server copies the label from a pod's node, so that a pod elsewhere has another, and a Pending one none.
func fromNode(key string) bool {
	return key == corev1.LabelTopologyZone || key == corev1.LabelTopologyRegion || key == corev1.LabelHostname
}

// Selector returns a selector that catches all the pods of the workloads, which
// share a namespace, and no pod of any other. Its error says why there is none.
func (x *Index) Selector(workloads ...*spread.Workload) (*metav1.LabelSelector, error) {
	namespace := workloads[0].Namespace
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, errors.New("its namespace has no valid name")
	}
	var pods []*model.Pod
	own := map[model.Workload]bool{}
	for _, w := range workloads {
		pods, own[w.Workload] = append(pods, w.Pods...), true
	}
	common, carried := CommonLabels(pods), map[string]bool{}
	maps.DeleteFunc(common, func(key, _ string) bool { return fromNode(key) })
	for _, pod := range pods {
		for key := range pod.Labels.Set {
			carried[key] = true
		}
	}

	selector := startingSelector(workloads, common)
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, errors.New("its pods' labels are not valid in a selector")
	}
	requirements, _ := parsed.Requirements()
	if len(requirements) == 0 {
		return nil, errors.New("its pods have no lasting label in common")
	}
	for _, other := range x.Selected(namespace, requirements) {
		if own[other.Workload] || !parsed.Matches(other.Labels) {
			continue
		}
		apart := difference(common, carried, other.Labels)
		if apart != nil {
			selector.MatchExpressions = append(selector.MatchExpressions, *apart)
			parsed, err = metav1.LabelSelectorAsSelector(selector)
		}
		if apart == nil || err != nil {
			return nil, fmt.Errorf("no label tells its pods from those of %s", Name(other.Workload.Type, other.Workload.Name))
		}
	}
	return selector, nil
}

// startingSelector prefers the workload's own selector, which the API keeps from changing.
func startingSelector(workloads []*spread.Workload, common labels.Set) *metav1.LabelSelector {
	if detail := Detail(workloads[0]); len(workloads) == 1 && detail != nil && detail.Selector != nil {
		return detail.Selector.DeepCopy()
	}
	set := maps.Clone(common)
	maps.DeleteFunc(set, func(key, _ string) bool { return !lasting(key) })
	return &metav1.LabelSelector{MatchLabels: set}
}

// difference finds a requirement that one's own pods meet and the other's fail.
func difference(common labels.Set, carried map[string]bool, other labels.Set) *metav1.LabelSelectorRequirement {
	for _, key := range slices.Sorted(maps.Keys(other)) {
		if !carried[key] && !fromNode(key) {
			return &metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(common)) {
		if !other.Has(key) {
			return &metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpExists}
		}
	}
	// Values come last, and as In: if one changes, the selector then catches too few pods and not too many.
	for _, key := range slices.Sorted(maps.Keys(common)) {
		if lasting(key) && other[key] != common[key] {
			return &metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{common[key]}}
		}
	}
	return nil
}
