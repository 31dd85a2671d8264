package model

import (
	"cmp"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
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
	// LocalStorage says that the pod has an emptyDir or hostPath volume.
	LocalStorage bool
	// Constrained says that the pod has a spread constraint, even if its placement is not judged.
	Constrained bool
}

// Request is an amount of one resource, in thousandths of its unit.
type Request struct {
	Resource corev1.ResourceName
	Milli    int64
}

// Autoscaler is a HorizontalPodAutoscaler.
type Autoscaler struct {
	Namespace, Name        string
	Keeper                 Keeper
	TargetKind, TargetName string
	Min, Max, Current      int
	// Utilization is the CPU that its pods use, in percent of their requests. It is nil if it does not report that.
	Utilization *int32
}

func podDetail(o *corev1.Pod) *PodDetail {
	detail := PodDetail{
		DoNotDisrupt: doNotDisrupt(o.Annotations),
		Constrained:  len(o.Spec.TopologySpreadConstraints) > 0,
		AlwaysEvict:  hasKey(o.Annotations, EvictAnnotation),
	}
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

func autoscaler(o *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	a := &Autoscaler{
		Namespace: o.Namespace, Name: o.Name, Keeper: keeper(&o.ObjectMeta),
		TargetKind: o.Spec.ScaleTargetRef.Kind, TargetName: o.Spec.ScaleTargetRef.Name,
		Min: int(ptr.Deref(o.Spec.MinReplicas, 1)), Max: int(o.Spec.MaxReplicas), Current: int(o.Status.CurrentReplicas),
	}
	for _, metric := range o.Status.CurrentMetrics {
		if metric.Resource != nil && metric.Resource.Name == corev1.ResourceCPU {
			a.Utilization = metric.Resource.Current.AverageUtilization
		} else if metric.ContainerResource != nil && metric.ContainerResource.Name == corev1.ResourceCPU {
			a.Utilization = cmp.Or(a.Utilization, metric.ContainerResource.Current.AverageUtilization)
		}
	}
	return a
}
