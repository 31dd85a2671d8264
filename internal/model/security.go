package model

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// This file keeps of a pod what admission reads besides its requests: the fields of the Pod Security Standards, and little else.

// keepForAdmission copies the fields that are not a container's or a volume's.
func keepForAdmission(kept, from *corev1.PodTemplateSpec) {
	to, spec := &kept.Spec, &from.Spec
	to.HostNetwork, to.HostPID, to.HostIPC, to.HostUsers, to.OS = spec.HostNetwork, spec.HostPID, spec.HostIPC, spec.HostUsers, spec.OS
	to.ActiveDeadlineSeconds, to.SecurityContext = spec.ActiveDeadlineSeconds, spec.SecurityContext
	if spec.DNSPolicy != corev1.DNSClusterFirst {
		to.DNSPolicy = spec.DNSPolicy
	}
	// The API server gives every pod an empty one.
	if to.SecurityContext.Size() == 0 {
		to.SecurityContext = nil
	}
	kept.Annotations = admissionAnnotations(from.Annotations)
}

func admissionAnnotations(all map[string]string) (kept map[string]string) {
	for key, value := range all {
		if key == limitRangerAnnotation || strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) ||
			strings.Contains(key, "seccomp.security.alpha.kubernetes.io/") {
			kept = overlaid(kept, map[string]string{key: value})
		}
	}
	return kept
}

// probedHost gives a host that one of the container's probes or hooks names, which the baseline level forbids. Most name none.
func probedHost(container *corev1.Container) (host string) {
	note := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		if get != nil {
			host = cmp.Or(host, get.Host)
		}
		if socket != nil {
			host = cmp.Or(host, socket.Host)
		}
	}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
		if probe != nil {
			note(probe.HTTPGet, probe.TCPSocket)
		}
	}
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				note(hook.HTTPGet, hook.TCPSocket)
			}
		}
	}
	return host
}

// restrictedVolumes has one empty hostPath volume if the pod has any, and one empty NFS volume for all the other types that a level forbids.
func restrictedVolumes(volumes []corev1.Volume) (kept []corev1.Volume) {
	var hostPath, other bool
	for i := range volumes {
		switch v := &volumes[i].VolumeSource; {
		case v.HostPath != nil:
			hostPath = true
		case v.ConfigMap == nil && v.CSI == nil && v.DownwardAPI == nil && v.EmptyDir == nil && v.Ephemeral == nil && v.Image == nil &&
			v.PersistentVolumeClaim == nil && v.Projected == nil && v.Secret == nil:
			// A volume with no source is an emptyDir.
			other = other || *v != corev1.VolumeSource{}
		}
	}
	if hostPath {
		kept = append(kept, corev1.Volume{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}})
	}
	if other {
		kept = append(kept, corev1.Volume{VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}}})
	}
	return kept
}

// admission adds what this file keeps, so that pods which admission could tell apart share no template.
func (f *fingerprint) admission(o *corev1.Pod) {
	spec := &o.Spec
	f.text(spec.PriorityClassName, ptr.Deref(spec.RuntimeClassName, ""), string(spec.DNSPolicy), string(ptr.Deref(spec.OS, corev1.PodOS{}).Name))
	f.flags(spec.HostNetwork, spec.HostPID, spec.HostIPC, ptr.Deref(spec.HostUsers, true), spec.ActiveDeadlineSeconds != nil)
	f.pairs(admissionAnnotations(o.Annotations))
	f.message(cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{}))
	f.resources(ptr.Deref(spec.Resources, corev1.ResourceRequirements{}).Limits)
	for _, volume := range restrictedVolumes(spec.Volumes) {
		f.flags(true, volume.HostPath != nil)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			f.text(containers[i].Name, probedHost(&containers[i]))
			f.resources(containers[i].Resources.Limits)
			f.message(cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{}))
		}
	}
}

// usesClusterDNS follows the kubelet: a pod on the host's network has to ask for it.
func usesClusterDNS(spec *corev1.PodSpec) bool {
	return spec.DNSPolicy == corev1.DNSClusterFirstWithHostNet || cmp.Or(spec.DNSPolicy, corev1.DNSClusterFirst) == corev1.DNSClusterFirst && !spec.HostNetwork
}
