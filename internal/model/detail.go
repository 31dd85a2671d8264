package model

import (
	"cmp"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// PodDetail is what only explanations and plans need of a pod.
type PodDetail struct {
	// WhyPending is the scheduler's message for an unbound pod.
	WhyPending string
	// DoNotDisrupt is the key of an annotation that asks for the pod to be left in place.
	DoNotDisrupt string
	// ProtectedUntil is when a timed karpenter.sh/do-not-disrupt runs out. It is zero for a pod without one.
	ProtectedUntil time.Time
	// AlwaysEvict says that the pod has EvictAnnotation.
	AlwaysEvict bool
	// Requests is the room that the pod takes on a node.
	Requests []Request
	Priority int32

	// Pending is the pod's phase, which lasts past binding until its containers start.
	Pending bool
	// LocalStorage says that the pod has an emptyDir or hostPath volume.
	LocalStorage bool
	// Batch says that the pod is meant to finish.
	Batch bool
	// Constrained says that the pod has a spread constraint, even if its placement is not judged.
	Constrained bool
}

// Request is an amount of one resource, in thousandths of its unit.
type Request struct {
	Resource corev1.ResourceName
	Milli    int64
}

// OwnerDetail is what the spec and status of a Deployment or StatefulSet say.
type OwnerDetail struct {
	// Type is as in Workload.
	Type      string
	Replicas  int
	Selector  *metav1.LabelSelector
	PodLabels map[string]string
	// DoNotDisrupt is as in PodDetail.
	DoNotDisrupt string
	// Rollout says what the controller has still to do, and is empty when it is done.
	Rollout string
	// Held says that old pods stay until someone acts: it is paused, partitioned or updated on delete.
	Held bool
	// Deleting says that only a finalizer keeps the object.
	Deleting bool
	// Claims names the PersistentVolumeClaims in its template.
	Claims []string
	// NodeName is the node that its template names, which bypasses the scheduler.
	NodeName string
	// Gated says that its template has a scheduling gate.
	Gated bool
	// StrayAnnotations are those of ours that only its template has, where they do nothing.
	StrayAnnotations []string
	// Strategy is a Deployment's, and Refusal the API server's answer while that refuses its new pods.
	Strategy appsv1.DeploymentStrategy
	Refusal  string
	// UpdateRevision is the one that a StatefulSet is rolling out, or has.
	UpdateRevision string
}

// Autoscaler is a HorizontalPodAutoscaler.
type Autoscaler struct {
	Namespace, Name        string
	TargetKind, TargetName string
	Min, Max, Current      int
}

func podDetail(o *corev1.Pod) *PodDetail {
	detail := PodDetail{
		DoNotDisrupt: doNotDisrupt(o.Annotations),
		Priority:     ptr.Deref(o.Spec.Priority, 0),
		Pending:      o.Status.Phase == corev1.PodPending,
		Batch:        o.Spec.RestartPolicy == corev1.RestartPolicyNever || o.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		Constrained:  len(o.Spec.TopologySpreadConstraints) > 0,
	}
	detail.AlwaysEvict = hasKey(o.Annotations, EvictAnnotation)
	if length, timed := protectionLength(o.Annotations); timed && o.Status.StartTime != nil {
		detail.ProtectedUntil = o.Status.StartTime.Add(length)
	} else if timed {
		// Its time has not begun to run.
		detail.DoNotDisrupt = karpenterDoNotDisrupt
	}
	for _, condition := range o.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status != corev1.ConditionTrue {
			detail.WhyPending = condition.Message
		}
	}
	for _, volume := range o.Spec.Volumes {
		detail.LocalStorage = detail.LocalStorage || volume.EmptyDir != nil || volume.HostPath != nil
	}
	for name, amount := range resource.PodRequests(o, resource.PodResourcesOptions{UseStatusResources: true}) {
		if amount.Sign() > 0 {
			detail.Requests = append(detail.Requests, Request{name, amount.MilliValue()})
		}
	}
	return &detail
}

// EvictAnnotation takes a pod past every protection of the descheduler's evictor, whatever its value.
const EvictAnnotation = "descheduler.alpha.kubernetes.io/evict"

const karpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"

// protectionLength reads Karpenter's annotation when it is a duration, which counts from the pod's start.
func protectionLength(annotations map[string]string) (length time.Duration, timed bool) {
	length, err := time.ParseDuration(annotations[karpenterDoNotDisrupt])
	return length, err == nil
}

// doNotDisrupt finds an annotation that holds for ever.
func doNotDisrupt(annotations map[string]string) string {
	_, timed := protectionLength(annotations)
	for _, key := range []string{karpenterDoNotDisrupt, "karpenter.sh/do-not-evict"} {
		if value := annotations[key]; value != "" && value != "false" && (key != karpenterDoNotDisrupt || !timed) {
			return key
		}
	}
	if key := "cluster-autoscaler.kubernetes.io/safe-to-evict"; annotations[key] == "false" {
		return key
	}
	// The descheduler asks only whether this one is present.
	if key := "descheduler.alpha.kubernetes.io/prefer-no-eviction"; hasKey(annotations, key) {
		return key
	}
	return ""
}

func ownerDetail(workloadType string, meta *metav1.ObjectMeta, replicas *int32, template *corev1.PodTemplateSpec) *OwnerDetail {
	detail := &OwnerDetail{
		Type: workloadType, Replicas: int(ptr.Deref(replicas, 1)), DoNotDisrupt: doNotDisrupt(meta.Annotations),
		PodLabels: template.Labels, NodeName: template.Spec.NodeName, Gated: len(template.Spec.SchedulingGates) > 0,
		Deleting: meta.DeletionTimestamp != nil, Claims: claimNames(template.Spec.Volumes),
	}
	for _, key := range []string{catalog.MinReadyAnnotation, catalog.MuteAnnotation} {
		if hasKey(template.Annotations, key) && !hasKey(meta.Annotations, key) {
			detail.StrayAnnotations = append(detail.StrayAnnotations, key)
		}
	}
	return detail
}

func deploymentDetail(o *appsv1.Deployment) *OwnerDetail {
	detail := ownerDetail("deployment", &o.ObjectMeta, o.Spec.Replicas, &o.Spec.Template)
	detail.Selector, detail.Held, detail.Strategy = o.Spec.Selector, o.Spec.Paused, o.Spec.Strategy
	for _, c := range o.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
			detail.Refusal = cmp.Or(c.Message, c.Reason)
		}
	}
	detail.noteRollout(o.Status.ObservedGeneration < o.Generation, int(o.Status.UpdatedReplicas))
	return detail
}

func statefulSetDetail(o *appsv1.StatefulSet) *OwnerDetail {
	detail, strategy := ownerDetail("statefulset", &o.ObjectMeta, o.Spec.Replicas, &o.Spec.Template), o.Spec.UpdateStrategy
	detail.Selector, detail.UpdateRevision = o.Spec.Selector, o.Status.UpdateRevision
	detail.Held = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
		strategy.RollingUpdate != nil && ptr.Deref(strategy.RollingUpdate.Partition, 0) > 0
	detail.noteRollout(o.Status.ObservedGeneration < o.Generation, int(o.Status.UpdatedReplicas))
	return detail
}

func (d *OwnerDetail) noteRollout(unobserved bool, updated int) {
	if unobserved {
		d.Rollout = "its controller has not seen the latest change"
	} else if !d.Held && updated < d.Replicas {
		d.Rollout = fmt.Sprintf("%d of %d pods are up to date", updated, d.Replicas)
	}
}

func autoscaler(o *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	return &Autoscaler{
		Namespace: o.Namespace, Name: o.Name,
		TargetKind: o.Spec.ScaleTargetRef.Kind, TargetName: o.Spec.ScaleTargetRef.Name,
		Min: int(ptr.Deref(o.Spec.MinReplicas, 1)), Max: int(o.Spec.MaxReplicas), Current: int(o.Status.CurrentReplicas),
	}
}
