package model

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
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
}

func budget(o *policyv1.PodDisruptionBudget) *Budget {
	condition := meta.FindStatusCondition(o.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return &Budget{
		Namespace: o.Namespace, Name: o.Name, Selector: selector(o.Spec.Selector),
		MinAvailable: o.Spec.MinAvailable, MaxUnavailable: o.Spec.MaxUnavailable,
		Allowed:        int(o.Status.DisruptionsAllowed),
		Expected:       int(o.Status.ExpectedPods),
		DesiredHealthy: int(o.Status.DesiredHealthy),
		SyncFailed:     condition != nil && condition.Reason == policyv1.SyncFailedReason,
	}
}
