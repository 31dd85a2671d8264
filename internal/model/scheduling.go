package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// Scheduling is what the scheduler reads of a pod, besides its labels, its volumes and the pods
// that it names. Every pod has one, judged or not, and pods that ask for the same share it.
type Scheduling struct {
	Digest Digest
	// Rules is nil for the pods of a DaemonSet and static pods, which never move.
	Rules *Rules
	// Preferred is the preferred node affinity.
	Preferred []corev1.PreferredSchedulingTerm
	// Requests is the room that the pod takes, sorted by resource. It includes one pod slot.
	Requests []Request
	// ScoredCPU and ScoredMemory are the requests as the scheduler scores them, in thousandths:
	// a container that asks for none counts as 100m and 200Mi.
	ScoredCPU, ScoredMemory int64
	HostPorts               []HostPort
	Priority                int32
	NeverPreempts           bool
	// UnreachableSeconds is how long the pod may stay on a node that has gone silent, or Forever.
	UnreachableSeconds int64
	// TerminationSeconds is how long its containers may take to stop.
	TerminationSeconds int64
	// Gang says that the pod is scheduled together with a group.
	Gang bool
	// DeviceClaims says that the pod has resource claims, and EphemeralClaims that a volume is made for each pod.
	DeviceClaims, EphemeralClaims bool
}

// HostPort is a port that a pod takes on its node.
type HostPort struct {
	Protocol corev1.Protocol
	Port     int32
	// IP is empty for every address of the node.
	IP string
}

var scoredAtLeast = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("100m"),
	corev1.ResourceMemory: resource.MustParse("200Mi"),
}

func (c *Converter) shareScheduling(o *corev1.Pod, rules *Rules) *Scheduling {
	spec := &o.Spec
	scheduling := Scheduling{
		Rules:           rules,
		HostPorts:       hostPorts(spec),
		Priority:        ptr.Deref(spec.Priority, 0),
		NeverPreempts:   ptr.Deref(spec.PreemptionPolicy, "") == corev1.PreemptNever,
		Gang:            spec.SchedulingGroup != nil,
		DeviceClaims:    len(spec.ResourceClaims) > 0,
		EphemeralClaims: slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }),
	}
	scheduling.TerminationSeconds = min(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), math.MaxInt32)
	scheduling.UnreachableSeconds = unreachableSeconds(spec.Tolerations)
	if rules != nil && spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		scheduling.Preferred = spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	}
	scheduling.Digest = scheduling.digest(spec)

	return c.scheduling.get(scheduling.Digest, func() *Scheduling {
		built := scheduling
		requests := resourcehelper.PodRequests(o, resourcehelper.PodResourcesOptions{})
		requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		built.Requests = amounts(requests)
		scored := resourcehelper.PodRequests(o, resourcehelper.PodResourcesOptions{NonMissingContainerRequests: scoredAtLeast})
		built.ScoredCPU = milli(corev1.ResourceCPU, *scored.Cpu())
		built.ScoredMemory = milli(corev1.ResourceMemory, *scored.Memory())
		return &built
	})
}

// digest takes the requests container by container, as summing them costs more than the rest of a pod.
func (s *Scheduling) digest(spec *corev1.PodSpec) Digest {
	content := make(fingerprint, 0, 256)
	content.flags(s.Rules != nil, s.NeverPreempts, s.Gang, s.DeviceClaims, s.EphemeralClaims, spec.Resources != nil)
	content.numbers(s.UnreachableSeconds, s.TerminationSeconds)
	content.numbers(int64(s.Priority), int64(len(s.Preferred)), int64(len(s.HostPorts)), int64(len(spec.Containers)))
	if s.Rules != nil {
		content.text(string(s.Rules.Digest[:]))
	}
	for i := range s.Preferred {
		content.message(&s.Preferred[i])
	}
	for _, port := range s.HostPorts {
		content.text(string(port.Protocol), port.IP)
		content.numbers(int64(port.Port))
	}
	content.resources(spec.Overhead)
	if spec.Resources != nil {
		content.resources(spec.Resources.Requests)
	}
	for i := range spec.Containers {
		content.resources(spec.Containers[i].Resources.Requests)
	}
	for i := range spec.InitContainers {
		content.flags(sidecar(&spec.InitContainers[i]))
		content.resources(spec.InitContainers[i].Resources.Requests)
	}
	return content.digest()
}

// Forever is the length of a toleration that sets none.
const Forever = -1

// unreachableSeconds reads the first toleration that matches, as the taint eviction controller does.
func unreachableSeconds(tolerations []corev1.Toleration) int64 {
	taint := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
	for i := range tolerations {
		switch toleration := &tolerations[i]; {
		case !toleration.ToleratesTaint(logr.Discard(), &taint, false):
		case toleration.TolerationSeconds == nil:
			return Forever
		default:
			return min(max(*toleration.TolerationSeconds, 0), math.MaxInt32)
		}
	}
	return 0
}

func sidecar(container *corev1.Container) bool {
	return ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

func hostPorts(spec *corev1.PodSpec) []HostPort {
	var ports []HostPort
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, HostPort{cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort, port.HostIP})
			}
		}
	}
	for i := range spec.InitContainers {
		if sidecar(&spec.InitContainers[i]) {
			add(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

// amounts lists the resources that are above 0, by name.
func amounts(list corev1.ResourceList) []Request {
	var sorted []Request
	for name, amount := range list {
		if amount.Sign() > 0 {
			sorted = append(sorted, Request{name, milli(name, amount)})
		}
	}
	slices.SortFunc(sorted, func(a, b Request) int { return cmp.Compare(a.Resource, b.Resource) })
	return sorted
}

// mostUnits keeps a sum of amounts from overflowing. It is 32 TiB of memory or storage.
const mostUnits = 1 << 45

// milli rounds up to a whole unit of anything but CPU, as the scheduler does.
func milli(name corev1.ResourceName, amount resource.Quantity) int64 {
	switch {
	case amount.CmpInt64(mostUnits) > 0:
		return mostUnits * 1000
	case name == corev1.ResourceCPU:
		return amount.MilliValue()
	}
	return amount.Value() * 1000
}

// Amount finds one resource in a list, and is 0 if it is not there.
func Amount(list []Request, name corev1.ResourceName) int64 {
	for _, request := range list {
		if request.Resource == name {
			return request.Milli
		}
	}
	return 0
}
