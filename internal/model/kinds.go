package model

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Kind is one kind of object that every source reads.
type Kind struct {
	APIVersion, Name string
	// Resource is its name in a role, and Short the one that kubectl also takes.
	Resource, Short string
	// Example has the type that Converter takes it in.
	Example     runtime.Object
	ClusterWide bool
	// Optional kinds may be refused by a live cluster.
	Optional bool
	// Custom kinds are only in some clusters. kubectl refuses a list that names an unknown kind, so a dump gets them by a command of their own.
	Custom bool
	// Loss says what is not known without it. It is empty if a dump's own pods show that it is missing.
	Loss string
	// Bears says whether that loss matters to a cluster. It is nil if it always does.
	Bears func(*Snapshot) bool
	// Stops names the values of --fail-on that cannot pass without it.
	Stops []string
	Use   Use
}

// Use says what reads a kind.
type Use int

// The uses.
const (
	ForAll Use = iota
	ForFindings
	ForForecast
)

// Kinds is the one list of what is read. The sources, the chart's role and what a gate says that it lacks all follow it.
var Kinds = []*Kind{
	{APIVersion: "v1", Name: "Pod", Resource: "pods", Example: &corev1.Pod{}},
	{APIVersion: "v1", Name: "Node", Resource: "nodes", Example: &corev1.Node{}, ClusterWide: true},
	{APIVersion: "apps/v1", Name: "ReplicaSet", Resource: "replicasets", Example: &appsv1.ReplicaSet{}},
	{APIVersion: "apps/v1", Name: "Deployment", Resource: "deployments", Example: &appsv1.Deployment{}},
	{APIVersion: "apps/v1", Name: "StatefulSet", Resource: "statefulsets", Example: &appsv1.StatefulSet{}},
	{APIVersion: "batch/v1", Name: "Job", Resource: "jobs", Example: &batchv1.Job{}},
	{
		APIVersion: "policy/v1", Name: "PodDisruptionBudget", Resource: "poddisruptionbudgets", Short: "pdb",
		Example: &policyv1.PodDisruptionBudget{}, Loss: "disruption budgets",
		Stops: []string{
			catalog.DrainBlocked, catalog.PDBMissing.Name, catalog.PDBOverlap.Name, catalog.PDBNeverAllows.Name,
			catalog.PDBClosesAtMinimum.Name, catalog.PDBRoundsUp.Name, catalog.PDBSyncFailed.Name,
		},
	},
	{
		APIVersion: "v1", Name: "Namespace", Resource: "namespaces", Example: &corev1.Namespace{}, ClusterWide: true,
		Optional: true, Loss: "Pod Security levels and mutes", Stops: onAdmission,
	},
	{
		APIVersion: "v1", Name: "PersistentVolume", Resource: "persistentvolumes", Short: "pv",
		Example: &corev1.PersistentVolume{}, ClusterWide: true,
		Optional: true, Loss: "where volumes let pods run", Bears: anyPod((*Pod).HasClaims),
		Stops: []string{
			catalog.NotRecovered, catalog.DrainBlocked, catalog.VolumePinned.Name, catalog.VolumeUnreachable.Name, string(catalog.LevelRisk),
		},
	},
	{
		APIVersion: "karpenter.sh/v1", Name: "NodePool", Resource: "nodepools", Example: &NodePoolObject{}, ClusterWide: true,
		Optional: true, Custom: true, Loss: "the nodes that Karpenter would add", Bears: (*Snapshot).HasKarpenterNodes,
	},
	{
		APIVersion: "autoscaling/v2", Name: "HorizontalPodAutoscaler", Resource: "horizontalpodautoscalers", Short: "hpa",
		Example: &autoscalingv2.HorizontalPodAutoscaler{}, Use: ForFindings,
		Optional: true, Loss: "the bounds of autoscalers", Bears: hasMinAvailable, Stops: []string{catalog.PDBClosesAtMinimum.Name},
	},
	{
		APIVersion: "v1", Name: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Short: "pvc",
		Example: &corev1.PersistentVolumeClaim{}, Use: ForForecast,
		Optional: true, Loss: "the access modes of claims whose volume was not found", Bears: hasClaimWithoutVolume,
	},
	{
		APIVersion: "storage.k8s.io/v1", Name: "CSINode", Resource: "csinodes", Example: &storagev1.CSINode{}, ClusterWide: true, Use: ForForecast,
		Optional: true, Loss: "how many disks a node can attach", Bears: hasDisks,
	},
	{
		APIVersion: "apps/v1", Name: "ControllerRevision", Resource: "controllerrevisions", Example: &appsv1.ControllerRevision{},
		Optional: true, Loss: "the older templates of StatefulSets", Bears: hasOlderRevision,
	},
	{
		APIVersion: "scheduling.k8s.io/v1", Name: "PriorityClass", Resource: "priorityclasses",
		Example: &schedulingv1.PriorityClass{}, ClusterWide: true,
		Optional: true, Loss: "the priority that new pods get", Bears: usesPriorities, Stops: onAdmission,
	},
	{
		APIVersion: "node.k8s.io/v1", Name: "RuntimeClass", Resource: "runtimeclasses", Example: &nodev1.RuntimeClass{}, ClusterWide: true,
		Optional: true, Loss: "runtime classes", Bears: anyPod(func(pod *Pod) bool { return pod.Template.RuntimeClass != "" }), Stops: onAdmission,
	},
	{
		APIVersion: "v1", Name: "Service", Resource: "services", Short: "svc", Example: &corev1.Service{},
		Optional: true, Loss: "DNS and other Services", Stops: append(slices.Clip(onWebhooks), catalog.ZoneOverloaded.Name),
	},
	{
		APIVersion: "v1", Name: "ResourceQuota", Resource: "resourcequotas", Short: "quota", Example: &corev1.ResourceQuota{},
		Optional: true, Loss: "quotas", Stops: onAdmission,
	},
	{
		APIVersion: "v1", Name: "LimitRange", Resource: "limitranges", Short: "limits", Example: &corev1.LimitRange{},
		Optional: true, Loss: "limits on containers", Stops: onAdmission,
	},
	{
		APIVersion: "admissionregistration.k8s.io/v1", Name: MutatingWebhooks, Resource: "mutatingwebhookconfigurations",
		Example: &admissionv1.MutatingWebhookConfiguration{}, ClusterWide: true, Optional: true, Loss: "mutating webhooks", Stops: onWebhooks,
	},
	{
		APIVersion: "admissionregistration.k8s.io/v1", Name: ValidatingWebhooks, Resource: "validatingwebhookconfigurations",
		Example: &admissionv1.ValidatingWebhookConfiguration{}, ClusterWide: true, Optional: true, Loss: "validating webhooks", Stops: onWebhooks,
	},
}

var (
	onAdmission = []string{catalog.NotRecovered, catalog.CannotBeReplaced.Name}
	onWebhooks  = []string{catalog.NotRecovered, catalog.CannotBeReplaced.Name, catalog.WebhookInOneZone.Name}
)

// GroupVersionKind names the kind as its objects do.
func (k *Kind) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Name)
}

func anyPod(holds func(*Pod) bool) func(*Snapshot) bool {
	return func(s *Snapshot) bool {
		return slices.ContainsFunc(s.Pods, func(pod *Pod) bool { return pod.Live() && holds(pod) })
	}
}

// A maxUnavailable that lets a pod go does so at any size.
func hasMinAvailable(s *Snapshot) bool {
	return slices.ContainsFunc(s.Budgets, func(b *Budget) bool { return b.MinAvailable != nil })
}

func hasClaimWithoutVolume(s *Snapshot) bool {
	bound := map[Key]bool{}
	for _, volume := range s.Volumes {
		bound[volume.Claim] = true
	}
	return anyPod(func(pod *Pod) bool {
		return slices.ContainsFunc(pod.Claims, func(claim string) bool { return !IsInlineDisk(claim) && !bound[Key{pod.Namespace(), claim}] })
	})(s)
}

func hasDisks(s *Snapshot) bool {
	return anyPod((*Pod).HasClaims)(s) && slices.ContainsFunc(s.Volumes, func(v *Volume) bool { return v.Driver != "" })
}

func anySpec(s *Snapshot, holds func(*WorkloadSpec) bool) bool {
	for _, owner := range s.Owners {
		if owner.Detail != nil && holds(owner.Detail) {
			return true
		}
	}
	return false
}

func hasOlderRevision(s *Snapshot) bool {
	return anySpec(s, func(spec *WorkloadSpec) bool { return spec.CurrentRevision != spec.UpdateRevision })
}

// A pod that has a priority, and whose template names no class, shows that there is a default one.
func usesPriorities(s *Snapshot) bool {
	const highestOfUsers = 1_000_000_000
	return anyPod(func(pod *Pod) bool {
		priority := pod.Template.Scheduling.Priority
		return priority != 0 && priority <= highestOfUsers
	})(s) || anySpec(s, func(spec *WorkloadSpec) bool {
		class := spec.Template.Decode().Spec.PriorityClassName
		return class != "" && systemPriorities[class] == 0
	})
}
