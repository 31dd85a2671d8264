package fix

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodSpecPatch is the parts of a pod's spec that a change sets. A null removes a field.
type PodSpecPatch struct {
	NodeSelector map[string]*string  `json:"nodeSelector,omitempty"`
	Affinity     *corev1.Affinity    `json:"affinity,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
	Constraints  []ConstraintPatch   `json:"topologySpreadConstraints,omitempty"`
}

// ConstraintPatch has the fields that say which constraint is meant, and then those to set.
type ConstraintPatch struct {
	TopologyKey        string                               `json:"topologyKey"`
	WhenUnsatisfiable  corev1.UnsatisfiableConstraintAction `json:"whenUnsatisfiable"`
	MaxSkew            int32                                `json:"maxSkew"`
	MinDomains         **int32                              `json:"minDomains,omitempty"`
	NodeAffinityPolicy *corev1.NodeInclusionPolicy          `json:"nodeAffinityPolicy,omitempty"`
	NodeTaintsPolicy   *corev1.NodeInclusionPolicy          `json:"nodeTaintsPolicy,omitempty"`
	LabelSelector      *metav1.LabelSelector                `json:"labelSelector,omitempty"`
	MatchLabelKeys     *[]string                            `json:"matchLabelKeys,omitempty"`
}

// changed returns the new value, or the zero one if it is as before.
func changed[T any](before, after T) (value T) {
	if equality.Semantic.DeepEqual(before, after) {
		return value
	}
	return after
}

// podSpecPatch relies on edits to keep the constraints in their places.
func podSpecPatch(before, after *corev1.PodSpec) PodSpecPatch {
	patch := PodSpecPatch{
		NodeSelector: map[string]*string{}, Affinity: changed(before.Affinity, after.Affinity), Tolerations: changed(before.Tolerations, after.Tolerations),
	}
	for key := range before.NodeSelector {
		if _, kept := after.NodeSelector[key]; !kept {
			patch.NodeSelector[key] = nil
		}
	}
	for i, c := range after.TopologySpreadConstraints {
		var was corev1.TopologySpreadConstraint
		if i < len(before.TopologySpreadConstraints) {
			was = before.TopologySpreadConstraints[i]
		}
		if changed(&was, &c) != nil {
			patch.Constraints = append(patch.Constraints, ConstraintPatch{
				c.TopologyKey, c.WhenUnsatisfiable, c.MaxSkew, changed(&was.MinDomains, &c.MinDomains),
				changed(was.NodeAffinityPolicy, c.NodeAffinityPolicy), changed(was.NodeTaintsPolicy, c.NodeTaintsPolicy),
				changed(was.LabelSelector, c.LabelSelector), changed(&was.MatchLabelKeys, &c.MatchLabelKeys),
			})
		}
	}
	return patch
}
