package model

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Budget is a PodDisruptionBudget. Its figures are the status as the cluster computed it.
type Budget struct {
	Namespace, Name string
	// Selector is nil when the budget selects nothing. An empty one selects the whole namespace.
	Selector                     *Selector
	MinAvailable, MaxUnavailable *intstr.IntOrString

	Allowed, Expected, DesiredHealthy int
	// SyncFailed forces Allowed to 0 and leaves the other figures stale.
	SyncFailed bool
	// EvictsUnhealthy says that unhealthyPodEvictionPolicy is AlwaysAllow.
	EvictsUnhealthy bool
	// Message is what the disruption controller says of the budget, mostly why the sync failed.
	Message string
	// Owner is the object whose operator keeps the budget, and would undo a patch. It is zero for most.
	Owner Reference
	// MinReady is the annotation, as written.
	MinReady string
}

func budget(o *policyv1.PodDisruptionBudget) *Budget {
	condition := meta.FindStatusCondition(o.Status.Conditions, policyv1.DisruptionAllowedCondition)
	b := &Budget{
		Namespace: o.Namespace, Name: o.Name, Selector: NewSelector(o.Spec.Selector),
		MinAvailable: o.Spec.MinAvailable, MaxUnavailable: o.Spec.MaxUnavailable,
		EvictsUnhealthy: ptr.Deref(o.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow,
		Allowed:         int(o.Status.DisruptionsAllowed),
		Expected:        int(o.Status.ExpectedPods),
		DesiredHealthy:  int(o.Status.DesiredHealthy),
		SyncFailed:      condition != nil && condition.Reason == policyv1.SyncFailedReason,
		MinReady:        o.Annotations[catalog.MinReadyAnnotation],
		Owner:           controller(&o.ObjectMeta),
	}
	if condition != nil {
		b.Message = condition.Message
	}
	// Some operators, Strimzi among them, own an object without calling themselves its controller.
	if b.Owner.Kind == "" && len(o.OwnerReferences) > 0 {
		b.Owner = reference(&o.OwnerReferences[0])
	}
	return b
}

// DesiredHealthyOf is how many of so many expected pods the disruption controller would keep healthy.
func (b *Budget) DesiredHealthyOf(expected int) int {
	switch {
	case b.MaxUnavailable != nil:
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(b.MaxUnavailable, expected, true)
		return max(expected-unavailable, 0)
	case b.MinAvailable != nil:
		desired, _ := intstr.GetScaledValueFromIntOrPercent(b.MinAvailable, expected, true)
		return desired
	}
	return expected
}
