package model

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// WorkloadSpec is what a workload asks for, whether it was read from a cluster or from a manifest.
type WorkloadSpec struct {
	// Type is as in Workload.
	Type     string
	Replicas int
	Selector *metav1.LabelSelector
	Strategy Strategy
	Template PodTemplate

	// These repeat parts of the template that are read for every workload. NodeName bypasses the scheduler.
	PodLabels map[string]string
	Claims    []string
	NodeName  string
	Gated     bool
	// Hosts are the Services that the template's env and args may name, sorted.
	Hosts []HostHash

	// ClaimTemplates, FirstOrdinal and Parallel are a StatefulSet's. A parallel one makes its pods without waiting for the earlier ones.
	ClaimTemplates []ClaimTemplate
	FirstOrdinal   int
	Parallel       bool

	// DoNotDisrupt is as in PodDetail.
	DoNotDisrupt string
	// StrayAnnotations are those of ours that only its template has, where they do nothing.
	StrayAnnotations []string
	// Held says that old pods stay until someone acts: it is paused, partitioned or updated on delete.
	Held   bool
	Keeper Keeper

	WorkloadStatus
}

// WorkloadStatus is what a workload's controller reports. It is zero for a manifest.
type WorkloadStatus struct {
	// Rollout says what the controller has still to do, and is empty when it is done.
	Rollout string
	// Deleting says that only a finalizer keeps the object.
	Deleting bool
	// Refusal is the API server's answer while that refuses a Deployment's new pods.
	Refusal string
	// A StatefulSet is rolling from CurrentRevision to UpdateRevision, or has.
	CurrentRevision, UpdateRevision string
}

// Strategy is how a workload replaces its pods when its template changes.
type Strategy struct {
	Type StrategyType
	// MaxSurge and MaxUnavailable pace a Deployment's rolling update. They are nil for the default.
	MaxSurge, MaxUnavailable *intstr.IntOrString
	// Partition is how many of a StatefulSet's pods, from the first, keep their revision.
	Partition int
	// Steps are those of an InSteps rollout. One to 100% is implied at the end.
	Steps []Step
	// AvoidsStable is Argo's required antiAffinity: no new pod goes on a node that has an old one.
	AvoidsStable bool
}

// Step has new pods made, and once they are ready lets the old ones go that its traffic no longer needs.
type Step struct {
	// Traffic is the percentage that the new pods take. They are Percent of the replicas, or Pods if that is more.
	Traffic, Percent, Pods int
}

// StrategyType is a way of replacing pods.
type StrategyType int

// The types of strategy.
const (
	RollingUpdate StrategyType = iota
	Recreate
	OnDelete
	// InSteps is Argo's blue-green, or its canary behind a router. Old pods go only once a whole step's new ones are ready.
	InSteps
)

// Pace is how many pods a rolling update may add above the replicas, and lack below them.
func (s Strategy) Pace(replicas int) (surge, unavailable int) {
	surge, unavailable = podsIn(s.MaxSurge, replicas, true), podsIn(s.MaxUnavailable, replicas, false)
	if surge == 0 && unavailable == 0 {
		return 0, 1
	}
	return surge, unavailable
}

// podsIn reads a setting of a rolling update. Argo also takes a whole number in quotes.
func podsIn(setting *intstr.IntOrString, replicas int, roundUp bool) int {
	amount := intstr.Parse(cmp.Or(setting, new(intstr.FromString("25%"))).String())
	pods, _ := intstr.GetScaledValueFromIntOrPercent(&amount, replicas, roundUp)
	return pods
}

// NewWorkloadSpec reads what all kinds of workload have in common.
func NewWorkloadSpec(
	workloadType string, meta *metav1.ObjectMeta, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec,
) *WorkloadSpec {
	spec := &WorkloadSpec{
		Type: workloadType, Replicas: int(ptr.Deref(replicas, 1)), Selector: selector, Template: NewPodTemplate(template),
		PodLabels: template.Labels, Claims: claimNames(template.Spec.Volumes),
		NodeName: template.Spec.NodeName, Gated: len(template.Spec.SchedulingGates) > 0, Hosts: hostsOf(meta.Namespace, &template.Spec),
		Keeper: keeper(meta), DoNotDisrupt: doNotDisrupt(meta.Annotations), WorkloadStatus: WorkloadStatus{Deleting: meta.DeletionTimestamp != nil},
	}
	for _, key := range []string{catalog.MinReadyAnnotation, catalog.MuteAnnotation, catalog.NeedsAnnotation} {
		if hasKey(template.Annotations, key) && !hasKey(meta.Annotations, key) {
			spec.StrayAnnotations = append(spec.StrayAnnotations, key)
		}
	}
	return spec
}

func deploymentSpec(o *appsv1.Deployment) *WorkloadSpec {
	spec := NewWorkloadSpec("deployment", &o.ObjectMeta, o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
	spec.Held = o.Spec.Paused
	if update := o.Spec.Strategy.RollingUpdate; o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		spec.Strategy.Type = Recreate
	} else if update != nil {
		spec.Strategy.MaxSurge, spec.Strategy.MaxUnavailable = update.MaxSurge, update.MaxUnavailable
	}
	for _, c := range o.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && c.Reason == "FailedCreate" {
			spec.Refusal = cmp.Or(c.Message, c.Reason)
		}
	}
	spec.noteRollout(o.Status.ObservedGeneration < o.Generation, int(o.Status.UpdatedReplicas))
	return spec
}

func statefulSetSpec(o *appsv1.StatefulSet) *WorkloadSpec {
	// A member's own claim takes the place of the template's volume of that name.
	template := o.Spec.Template
	template.Spec.Volumes = slices.DeleteFunc(slices.Clone(template.Spec.Volumes), func(volume corev1.Volume) bool {
		return slices.ContainsFunc(o.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == volume.Name })
	})
	spec := NewWorkloadSpec("statefulset", &o.ObjectMeta, o.Spec.Replicas, o.Spec.Selector, &template)
	spec.CurrentRevision, spec.UpdateRevision = o.Status.CurrentRevision, o.Status.UpdateRevision
	spec.Parallel = o.Spec.PodManagementPolicy == appsv1.ParallelPodManagement
	if o.Spec.Ordinals != nil {
		spec.FirstOrdinal = int(o.Spec.Ordinals.Start)
	}
	for _, claim := range o.Spec.VolumeClaimTemplates {
		spec.ClaimTemplates = append(spec.ClaimTemplates, claimTemplate(&claim))
	}
	if strategy := o.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		spec.Strategy.Type = OnDelete
	} else if strategy.RollingUpdate != nil {
		spec.Strategy.Partition = int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
	}
	spec.Held = spec.Strategy.Type == OnDelete || spec.Strategy.Partition > 0
	spec.noteRollout(o.Status.ObservedGeneration < o.Generation, int(o.Status.UpdatedReplicas))
	return spec
}

func (s *WorkloadSpec) noteRollout(unobserved bool, updated int) {
	if unobserved {
		s.Rollout = "its controller has not seen the latest change"
	} else if !s.Held && updated < s.Replicas {
		s.Rollout = fmt.Sprintf("%d of %d pods are up to date", updated, s.Replicas)
	}
}
