package model

import (
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/component-helpers/resource"
)

// PodTemplate is the labels of a pod template, and the parts of its spec that bear on whether and where pods run, with the
// API's defaults filled in. It is kept encoded, as there is one for each workload and few are ever read.
type PodTemplate string

// NewPodTemplate keeps nothing that can hold a secret, such as env or args.
func NewPodTemplate(from *corev1.PodTemplateSpec) PodTemplate {
	spec := &from.Spec
	kept := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints, SchedulerName: spec.SchedulerName,
		SchedulingGates: spec.SchedulingGates, SchedulingGroup: spec.SchedulingGroup, ResourceClaims: spec.ResourceClaims,
		PriorityClassName: spec.PriorityClassName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
		RuntimeClassName: spec.RuntimeClassName, Overhead: spec.Overhead,
		RestartPolicy: spec.RestartPolicy, TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		InitContainers: keptContainers(spec.InitContainers, spec.HostNetwork), Containers: keptContainers(spec.Containers, spec.HostNetwork),
	}}
	kept.Labels = from.Labels
	keepForAdmission(&kept, from)
	if spec.Resources != nil {
		kept.Spec.Resources = &corev1.ResourceRequirements{Requests: podRequests(spec.Resources, &kept.Spec), Limits: spec.Resources.Limits}
	}
	for _, volume := range spec.Volumes {
		if name := claimName(&volume); name != "" {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			kept.Spec.Volumes = append(kept.Spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: source})
		} else if volume.Ephemeral != nil {
			kept.Spec.Volumes = append(kept.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
		}
	}
	kept.Spec.Volumes = append(kept.Spec.Volumes, restrictedVolumes(spec.Volumes)...)
	// The generated encoder fails only on a short buffer, which it sizes itself.
	encoded, _ := kept.Marshal()
	return PodTemplate(encoded)
}

// Decode returns a copy that the caller may change.
func (t PodTemplate) Decode() *corev1.PodTemplateSpec {
	var decoded corev1.PodTemplateSpec
	// Only NewPodTemplate makes these, so they are whole.
	_ = decoded.Unmarshal([]byte(t))
	return &decoded
}

// Empty says that it has no container, as when only part of an object was saved.
func (t PodTemplate) Empty() bool {
	return len(t.Decode().Spec.Containers) == 0
}

// Describes says whether the pod could have been made from the template: it has all that the template asks for.
func (t PodTemplate) Describes(pod *Pod) bool {
	asked, has := t.Decode().Spec, pod.Template.Admitted.Decode().Spec
	// Admission adds its own to these lists, in any place.
	has.Tolerations = slices.DeleteFunc(has.Tolerations, func(own corev1.Toleration) bool {
		return !slices.ContainsFunc(asked.Tolerations, func(other corev1.Toleration) bool { return other.MatchToleration(&own) })
	})
	has.Containers = slices.DeleteFunc(has.Containers, func(own corev1.Container) bool {
		return !slices.ContainsFunc(asked.Containers, func(other corev1.Container) bool { return other.Name == own.Name })
	})
	asked.NodeName, asked.Volumes, asked.SchedulingGates, asked.InitContainers = "", nil, nil, nil
	return equality.Semantic.DeepDerivative(asked, has)
}

// AsTemplate stands in for the template of a pod whose controller was not read.
func (p *Pod) AsTemplate() PodTemplate {
	template := p.Template.Admitted.Decode()
	template.Labels = p.Labels.Set
	return NewPodTemplate(template)
}

func keptContainers(containers []corev1.Container, hostNetwork bool) []corev1.Container {
	kept := make([]corev1.Container, len(containers))
	for i := range containers {
		container := &containers[i]
		kept[i].Name, kept[i].RestartPolicy = container.Name, container.RestartPolicy
		kept[i].Resources.Requests = overlaid(container.Resources.Limits, container.Resources.Requests)
		kept[i].Resources.Limits, kept[i].SecurityContext = container.Resources.Limits, container.SecurityContext
		if host := probedHost(container); host != "" {
			kept[i].LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: host}}}
		}
		for _, port := range container.Ports {
			if hostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort > 0 {
				kept[i].Ports = append(kept[i].Ports, corev1.ContainerPort{Protocol: port.Protocol, HostPort: port.HostPort, HostIP: port.HostIP})
			}
		}
	}
	return kept
}

// podRequests requests a pod-level limit, unless the pod or one of its containers requests that resource.
func podRequests(own *corev1.ResourceRequirements, spec *corev1.PodSpec) corev1.ResourceList {
	limits, ofContainers := maps.Clone(own.Limits), resource.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resource.PodResourcesOptions{})
	// Huge pages cannot be overcommitted, so their limit stands.
	for name := range ofContainers {
		if slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, name) {
			delete(limits, name)
		}
	}
	return overlaid(limits, own.Requests)
}

// overlaid returns the entries of both, and those of over where they differ.
func overlaid[M ~map[K]V, K comparable, V any](under, over M) M {
	both := M{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// ControllerRevision is a template that a StatefulSet has had. Its name is in the revision label of its pods.
type ControllerRevision struct {
	Key
	// Template is empty for a revision of any other kind.
	Template PodTemplate
}

func controllerRevision(o *appsv1.ControllerRevision) *ControllerRevision {
	revision := &ControllerRevision{Key: Key{o.Namespace, o.Name}}
	// The data is a patch that replaces the whole template.
	var patch appsv1.StatefulSet
	if controller(&o.ObjectMeta).is("apps", "StatefulSet") && json.Unmarshal(o.Data.Raw, &patch) == nil {
		revision.Template = NewPodTemplate(&patch.Spec.Template)
	}
	return revision
}
