package fix

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// PreferAffinity turns the required pod affinity, or anti-affinity, on a key into a preference.
type PreferAffinity struct {
	Key  string
	Anti bool
}

func (e PreferAffinity) apply(d *draft) {
	prefer := func(required *[]corev1.PodAffinityTerm, preferred *[]corev1.WeightedPodAffinityTerm) {
		*required = slices.DeleteFunc(*required, func(term corev1.PodAffinityTerm) bool {
			if term.TopologyKey == e.Key {
				*preferred = append(*preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
			}
			return term.TopologyKey == e.Key
		})
	}
	affinity := ptr.Deref(d.template.Spec.Affinity, corev1.Affinity{})
	if a := affinity.PodAntiAffinity; e.Anti && a != nil {
		prefer(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAffinity; !e.Anti && a != nil {
		prefer(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

// Sentence says what to do.
func (e PreferAffinity) Sentence() string {
	rule := "affinity"
	if e.Anti {
		rule = "anti-affinity"
	}
	return fmt.Sprintf("Make the pod %s on %s preferred, with weight 100, in place of required.", rule, e.Key)
}

// DropNodeRule takes a node label out of the nodeSelector and the required node affinity.
type DropNodeRule struct {
	Key string
}

func (e DropNodeRule) apply(d *draft) {
	spec := &d.template.Spec
	delete(spec.NodeSelector, e.Key)
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return
	}
	terms := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		term := &terms[i]
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == e.Key })
		// An empty term would match no node, where one that asked only for this label should now match all.
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	}
}

// Sentence says what to do.
func (e DropNodeRule) Sentence() string {
	return fmt.Sprintf("Take %s out of the nodeSelector and required node affinity.", e.Key)
}

// LeaveSilentNodes has pods evicted from an unreachable node after the usual five minutes.
type LeaveSilentNodes struct{}

func (LeaveSilentNodes) apply(d *draft) {
	d.template.Spec.Tolerations = slices.Insert(d.template.Spec.Tolerations, 0, corev1.Toleration{
		Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
	})
}

// Sentence says what to do.
func (LeaveSilentNodes) Sentence() string {
	return "Make the first toleration of " + corev1.TaintNodeUnreachable + " one with effect: NoExecute and tolerationSeconds: 300."
}
