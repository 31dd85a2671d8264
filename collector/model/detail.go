package model

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// PodDetail is what only explanations and plans need of a pod.
type PodDetail struct {
	// WhyPending is the scheduler's message for an unbound pod.
	WhyPending string
}

// OwnerDetail is what only explanations and plans need of a Deployment or StatefulSet.
type OwnerDetail struct {
	Replicas int
}

// Autoscaler is a HorizontalPodAutoscaler.
type Autoscaler struct {
	Namespace, Name        string
	TargetKind, TargetName string
	Min, Max, Current      int
}

func podDetail(o *corev1.Pod) *PodDetail {
	var detail PodDetail
	for _, condition := range o.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue {
			detail.WhyPending = condition.Message
		}
	}
	return &detail
}

func deploymentDetail(o *appsv1.Deployment) *OwnerDetail {
	return &OwnerDetail{Replicas: int(ptr.Deref(o.Spec.Replicas, 1))}
}

func statefulSetDetail(o *appsv1.StatefulSet) *OwnerDetail {
	return &OwnerDetail{Replicas: int(ptr.Deref(o.Spec.Replicas, 1))}
}

func autoscaler(o *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	return &Autoscaler{
		Namespace: o.Namespace, Name: o.Name,
		TargetKind: o.Spec.ScaleTargetRef.Kind, TargetName: o.Spec.ScaleTargetRef.Name,
		Min: int(ptr.Deref(o.Spec.MinReplicas, 1)), Max: int(o.Spec.MaxReplicas), Current: int(o.Status.CurrentReplicas),
	}
}
