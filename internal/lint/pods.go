package lint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Revisions of the pods that lint makes. No real hash has a vowel, so these are never those of running pods.
const (
	thisRevision = "applied"
	nextRevision = "later"
)

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

// makePods returns pods as the controller would create them and the API server complete them, with no node.
func (b *base) makePods(w *workload, revision string, count int) []*model.Pod {
	pod := &corev1.Pod{ObjectMeta: *w.spec.Template.ObjectMeta.DeepCopy(), Spec: *w.podSpec().DeepCopy()}
	pod.Namespace = w.meta.Namespace
	pod.Labels = labels.Merge(pod.Labels, labels.Set{w.revisionLabel(): revision})
	pod.OwnerReferences = w.controller(revision)
	applyDefaults(&pod.Spec)
	if priority, known := b.priority(w); known && pod.Spec.Priority == nil {
		pod.Spec.Priority = &priority
	}

	pods := make([]*model.Pod, count)
	for i := range pods {
		switch {
		case w.Kind.Kind == statefulSet:
			pods[i] = b.create(w.member(pod, int(w.spec.Ordinals.Start)+i))
		case i == 0:
			pods[i] = b.create(pod)
		default:
			pods[i] = new(*pods[0])
		}
		if w.Kind.Kind != statefulSet {
			pods[i].Name = fmt.Sprintf("%s-%s-%d", w.meta.Name, revision, i)
		}
		pods[i].UID = w.uid(pods[i].Name)
	}
	return pods
}

// create merges the pod's own labels into its affinity terms, as the API server does.
func (b *base) create(pod *corev1.Pod) *model.Pod {
	pod.Spec.Affinity = pod.Spec.Affinity.DeepCopy()
	visitTerms(pod.Spec.Affinity, field{}, func(term *corev1.PodAffinityTerm, _ *int32, _ field) {
		merge := func(keys []string, operator metav1.LabelSelectorOperator) {
			for _, key := range keys {
				if value, has := pod.Labels[key]; has && term.LabelSelector != nil {
					term.LabelSelector.MatchExpressions = append(term.LabelSelector.MatchExpressions,
						metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
				}
			}
		}
		merge(term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	})
	return b.converter.Convert(pod).(*model.Pod)
}

// priority is taken from the running pods, since a cluster's PriorityClasses are not read.
func (b *base) priority(w *workload) (priority int32, known bool) {
	if priority, known = systemPriorities[w.podSpec().PriorityClassName]; known {
		return priority, true
	}
	if running := b.workloads[w.name()]; running != nil {
		return slices.MinFunc(running.Pods, byName).Template.Scheduling.Priority, true
	}
	return 0, false
}

// member is the StatefulSet's pod with an ordinal.
func (w *workload) member(template *corev1.Pod, ordinal int) *corev1.Pod {
	pod := *template
	pod.Name = fmt.Sprintf("%s-%d", w.meta.Name, ordinal)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal),
	})
	for _, claim := range w.spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes),
			func(v corev1.Volume) bool { return v.Name == claim.Name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod.Name},
		}})
	}
	return &pod
}

func applyDefaults(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			requests := corev1.ResourceList{}
			maps.Copy(requests, container.Resources.Limits)
			maps.Copy(requests, container.Resources.Requests)
			container.Resources.Requests = requests
			for j, port := range container.Ports {
				if spec.HostNetwork && port.HostPort == 0 {
					container.Ports[j].HostPort = port.ContainerPort
				}
			}
		}
	}
	if spec.Resources != nil {
		defaultPodRequests(spec)
	}
	// A lower one is reported as invalid, and the analysis could not work with it.
	for i, c := range spec.TopologySpreadConstraints {
		spec.TopologySpreadConstraints[i].MaxSkew = max(c.MaxSkew, 1)
	}
	// The DefaultTolerationSeconds admission plugin adds these.
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		covers := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(spec.Tolerations, covers) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key:               key,
				Operator:          corev1.TolerationOpExists,
				Effect:            corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(300)),
			})
		}
	}
}

// defaultPodRequests requests a pod-level limit, unless the pod or one of its containers requests that resource.
func defaultPodRequests(spec *corev1.PodSpec) {
	requests := corev1.ResourceList{}
	maps.Copy(requests, spec.Resources.Limits)
	for name := range resource.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resource.PodResourcesOptions{}) {
		// Huge pages cannot be overcommitted, so their limit stands.
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			delete(requests, name)
		}
	}
	maps.Copy(requests, spec.Resources.Requests)
	spec.Resources.Requests = requests
}

// uid names the workload's own object, or a part of it.
func (w *workload) uid(part string) types.UID {
	return types.UID(fmt.Sprintf("manifest/%s/%s/%s/%s", w.Kind.Kind, w.meta.Namespace, w.meta.Name, part))
}

func (w *workload) reference() []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: w.Kind.GroupVersion().String(), Kind: w.Kind.Kind, Name: w.meta.Name, UID: w.uid(""), Controller: new(true),
	}}
}

func (w *workload) controller(revision string) []metav1.OwnerReference {
	if w.Kind.Kind == statefulSet {
		return w.reference()
	}
	return []metav1.OwnerReference{
		{
			APIVersion: "apps/v1",
			Kind:       "ReplicaSet",
			Name:       w.meta.Name + "-" + revision,
			UID:        w.uid(revision),
			Controller: new(true),
		},
	}
}

// makeOwners returns the workload and its ReplicaSet, as they are once the rollout has ended.
func (b *base) makeOwners(w *workload, replicas int) []*model.Owner {
	meta, count := w.meta, int32(replicas)
	meta.UID, meta.Generation = w.uid(""), 0
	var own any = &metav1.PartialObjectMetadata{ObjectMeta: meta}
	switch w.Kind.Kind {
	case statefulSet:
		return []*model.Owner{b.converter.Convert(&appsv1.StatefulSet{
			ObjectMeta: meta, Status: appsv1.StatefulSetStatus{UpdatedReplicas: count},
			Spec: appsv1.StatefulSetSpec{
				Replicas: &count, Selector: w.spec.Selector, Template: w.spec.Template, PodManagementPolicy: w.spec.PodManagementPolicy,
			},
		}).(*model.Owner)}
	case deployment:
		own = &appsv1.Deployment{
			ObjectMeta: meta, Status: appsv1.DeploymentStatus{UpdatedReplicas: count},
			Spec: appsv1.DeploymentSpec{Replicas: &count, Selector: w.spec.Selector, Template: w.spec.Template},
		}
	}
	controller := w.controller(thisRevision)[0]
	replicaSet := b.converter.Convert(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: controller.Name, UID: controller.UID, OwnerReferences: w.reference(),
	}}).(*model.Owner)
	replicaSet.Replicas = replicas
	return []*model.Owner{b.converter.Convert(own).(*model.Owner), replicaSet}
}
