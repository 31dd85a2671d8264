package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// PriorityClass is what the API server copies into the pods that name it.
type PriorityClass struct {
	Name             string
	Value            int32
	GlobalDefault    bool
	PreemptionPolicy *corev1.PreemptionPolicy
}

func priorityClass(o *schedulingv1.PriorityClass) *PriorityClass {
	return &PriorityClass{o.Name, o.Value, o.GlobalDefault, o.PreemptionPolicy}
}

// systemPriorities are those of the classes that every cluster has.
var systemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

// PodRequest is a controller's request for a pod.
type PodRequest struct {
	Namespace  string
	Controller Reference
	Template   PodTemplate
	// RevisionLabel, if set, is added to the template's labels with the value Revision.
	RevisionLabel, Revision string

	// Like is a pod of the workload, if it has one. What admission added to that is added again.
	Like *Pod
	// LikeTemplate is the template that Like was made from. Without it, what the new template has
	// dropped cannot be told from what admission added, and only containers and requests are kept.
	LikeTemplate PodTemplate
	// Running is the template that the workload has in the cluster. Its containers, at least, were not injected.
	Running PodTemplate
}

// NewPod returns the pod that the API server would store for a request. It has no name and no node.
func (c *Converter) NewPod(request PodRequest, classes map[string]*PriorityClass) *Pod {
	template := request.Template.Decode()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Spec.NodeName = ""
	setPriority(&pod.Spec, classes)
	if request.Like != nil {
		like, was := request.Like.Template.Admitted.Decode(), cmp.Or(request.LikeTemplate, request.Running, request.Template).Decode()
		like.Labels = request.Like.Labels.Set
		if request.LikeTemplate != "" {
			addRules(pod, like, was)
		}
		// What a LimitRange filled in is known to hold only while the containers ask for the same.
		if sameResources(&pod.Spec, &was.Spec) {
			pod.Annotations = overlaid(like.Annotations, pod.Annotations)
		} else {
			DropLimitRangeDefaults(like)
		}
		addContainers(&pod.Spec, &like.Spec, &was.Spec)
		// The class was not read, but the pod shows its value.
		if pod.Spec.Priority == nil && pod.Spec.PriorityClassName == like.Spec.PriorityClassName {
			pod.Spec.Priority, pod.Spec.PreemptionPolicy = like.Spec.Priority, like.Spec.PreemptionPolicy
		}
	}
	addDefaultTolerations(&pod.Spec)

	if request.RevisionLabel != "" {
		pod.Labels = labels.Merge(pod.Labels, labels.Set{request.RevisionLabel: request.Revision})
	}
	mergeLabelKeys(pod)
	owner := request.Controller
	pod.Namespace, pod.OwnerReferences = request.Namespace, []metav1.OwnerReference{{
		APIVersion: schema.GroupVersion{Group: owner.Group, Version: "v1"}.String(),
		Kind:       owner.Kind, Name: owner.Name, UID: owner.UID, Controller: new(true),
	}}
	return c.pod(pod)
}

// Mutated returns a pod's Template with the spec that admission has given it.
func (c *Converter) Mutated(pod *Pod, spec *corev1.PodTemplateSpec) *Template {
	labelled := *spec
	labelled.Labels = pod.Labels.Set
	if pod.Template.Scheduling.EphemeralClaims {
		labelled.Spec.Volumes = append(slices.Clip(spec.Spec.Volumes), corev1.Volume{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	}
	return c.NewPod(PodRequest{Namespace: pod.Namespace(), Controller: pod.Template.Controller, Template: NewPodTemplate(&labelled)}, nil).Template
}

// Member returns a StatefulSet's pod with an ordinal, given one that NewPod made.
func (c *Converter) Member(pod *Pod, ordinal int, claimTemplates []ClaimTemplate) *Pod {
	member := *pod
	member.Name = pod.Template.Controller.Name + "-" + strconv.Itoa(ordinal)
	member.Labels = c.shareLabels(labels.Merge(pod.Labels.Set, labels.Set{
		appsv1.StatefulSetPodNameLabel: member.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal),
	}))
	for _, template := range claimTemplates {
		member.Claims = append(slices.Clip(member.Claims), template.For(member.Name))
	}
	return &member
}

func sameResources(a, b *corev1.PodSpec) bool {
	return slices.EqualFunc(slices.Concat(a.InitContainers, a.Containers), slices.Concat(b.InitContainers, b.Containers), func(a, b corev1.Container) bool {
		return a.Name == b.Name && equality.Semantic.DeepEqual(a.Resources, b.Resources)
	})
}

// addContainers adds the sidecars that were injected, and the resources that were filled in.
func addContainers(spec, like, was *corev1.PodSpec) {
	merge := func(own, admitted, asked []corev1.Container) []corev1.Container {
		for _, container := range admitted {
			named := func(other corev1.Container) bool { return other.Name == container.Name }
			i, j := slices.IndexFunc(own, named), slices.IndexFunc(asked, named)
			switch {
			case i < 0 && j < 0:
				own = append(own, container)
			case i >= 0 && j >= 0:
				own[i].Resources.Requests = overlaid(added(container.Resources.Requests, asked[j].Resources.Requests), own[i].Resources.Requests)
				own[i].Resources.Limits = overlaid(added(container.Resources.Limits, asked[j].Resources.Limits), own[i].Resources.Limits)
			}
		}
		return own
	}
	spec.Containers = merge(spec.Containers, like.Containers, was.Containers)
	spec.InitContainers = merge(spec.InitContainers, like.InitContainers, was.InitContainers)
	if spec.Overhead == nil && ptr.Equal(spec.RuntimeClassName, was.RuntimeClassName) {
		spec.Overhead = like.Overhead
	}
}

// addRules adds the labels, the rules on placement and the security contexts that admission gave the pod before.
func addRules(pod *corev1.Pod, like, was *corev1.PodTemplateSpec) {
	spec := &pod.Spec
	pod.Labels = overlaid(added(like.Labels, was.Labels), pod.Labels)
	spec.NodeSelector = overlaid(added(like.Spec.NodeSelector, was.Spec.NodeSelector), spec.NodeSelector)
	for _, toleration := range like.Spec.Tolerations {
		same := func(other corev1.Toleration) bool {
			return other.Key == toleration.Key && other.Effect == toleration.Effect
		}
		if !slices.ContainsFunc(was.Spec.Tolerations, same) && !slices.ContainsFunc(spec.Tolerations, same) {
			spec.Tolerations = append(spec.Tolerations, toleration)
		}
	}
	if spec.Affinity == nil && was.Spec.Affinity == nil {
		spec.Affinity = like.Spec.Affinity
	}
	if spec.TopologySpreadConstraints == nil && was.Spec.TopologySpreadConstraints == nil {
		spec.TopologySpreadConstraints = like.Spec.TopologySpreadConstraints
	}
	if spec.Priority == nil && spec.PriorityClassName == "" && was.Spec.PriorityClassName == "" {
		spec.PriorityClassName = like.Spec.PriorityClassName
	}
	if equality.Semantic.DeepEqual(spec.SecurityContext, was.Spec.SecurityContext) {
		spec.SecurityContext = like.Spec.SecurityContext
	}
	for i, own := range spec.Containers {
		named := func(other corev1.Container) bool { return other.Name == own.Name }
		j, k := slices.IndexFunc(like.Spec.Containers, named), slices.IndexFunc(was.Spec.Containers, named)
		if j >= 0 && k >= 0 && equality.Semantic.DeepEqual(own.SecurityContext, was.Spec.Containers[k].SecurityContext) {
			spec.Containers[i].SecurityContext = like.Spec.Containers[j].SecurityContext
		}
	}
	isDefault := func(name string) bool { return name == "" || name == corev1.DefaultSchedulerName }
	if isDefault(spec.SchedulerName) && isDefault(was.Spec.SchedulerName) {
		spec.SchedulerName = like.Spec.SchedulerName
	}
}

// added returns the entries whose keys the template did not have.
func added[M ~map[K]V, K comparable, V any](admitted, asked M) M {
	rest := maps.Clone(admitted)
	for key := range asked {
		delete(rest, key)
	}
	return rest
}

// DefaultPriorityClass is nil if none is the global default. Of several, the API server takes the lowest.
func DefaultPriorityClass(classes map[string]*PriorityClass) (lowest *PriorityClass) {
	for _, class := range classes {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

// setPriority leaves it unset if the class is not known.
func setPriority(spec *corev1.PodSpec, classes map[string]*PriorityClass) {
	class := classes[spec.PriorityClassName]
	if spec.PriorityClassName == "" {
		class = DefaultPriorityClass(classes)
	}
	value, isSystem := systemPriorities[spec.PriorityClassName]
	switch {
	case spec.Priority != nil:
	case class != nil:
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, &class.Value, class.PreemptionPolicy
	case isSystem:
		spec.Priority = &value
	}
}

// addDefaultTolerations does what the admission plugin DefaultTolerationSeconds does.
func addDefaultTolerations(spec *corev1.PodSpec) {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		covers := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(spec.Tolerations, covers) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
}

// mergeLabelKeys puts the pod's own values of matchLabelKeys into its selectors, in place of an earlier pod's.
func mergeLabelKeys(pod *corev1.Pod) {
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, has := pod.Labels[key]; has && selector != nil {
				others := slices.DeleteFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
				selector.MatchExpressions = append(others, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, c := range pod.Spec.TopologySpreadConstraints {
		merge(c.LabelSelector, c.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	mergeTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, weighted := range preferred {
			required = append(slices.Clip(required), weighted.PodAffinityTerm)
		}
		for _, term := range required {
			merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
			merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
	}
	if a := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAffinity; a != nil {
		mergeTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}).PodAntiAffinity; a != nil {
		mergeTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}
