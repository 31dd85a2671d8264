package model

import (
	"regexp"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Pod is what differs between the pods of one template. The fields that every analysis reads
// come first, so that they share a cache line.
type Pod struct {
	// Node is empty until the pod is bound.
	Node string
	// Labels are apart from the template because a StatefulSet's differ from pod to pod.
	Labels   *Labels
	Template *Template

	Ready bool
	// Blocked says that the scheduler's message names topology spread.
	Blocked bool
	// AffinityBlocked says that it names pod affinity or anti-affinity.
	AffinityBlocked bool
	Terminating     bool
	Finished        bool
	// Unschedulable says that the scheduler has found no node for it, and Gated that it has not been let try.
	Unschedulable, Gated bool
	// Starting says that its phase is Pending, which lasts past binding until its containers start.
	Starting bool
	// DisruptedLate says that the condition came after the pod's deletion had begun.
	DisruptedLate bool
	// EvictedByKubelet is the only trace that an eviction over a storage limit leaves.
	EvictedByKubelet bool

	Name string
	UID  types.UID
	// Claims names the PersistentVolumeClaims that outlive the pod, and its inline disks; see InlineDisk.
	Claims []string
	// Disruption is the reason on the pod's DisruptionTarget condition while that is true.
	Disruption string
	// Detail is there with Converter.Detail, and for a pod that has no node.
	Detail *PodDetail
}

// Labels is one set of labels, shared by all that carry it.
type Labels struct {
	labels.Set
}

// Live says whether the pod is neither terminating nor finished.
func (p *Pod) Live() bool {
	return !p.Terminating && !p.Finished
}

// Namespace is the pod's namespace.
func (p *Pod) Namespace() string {
	return p.Template.Namespace
}

const blockedBySpread = "didn't match pod topology spread constraints"

var blockedByAffinity = regexp.MustCompile(`\bpods? (anti-)?affinity`)

func (c *Converter) pod(o *corev1.Pod) *Pod {
	// One copy of both takes less memory, and does not pin the pages that the decoded pod was on.
	identity := o.Name + string(o.UID)
	pod := &Pod{
		Name:             identity[:len(o.Name)],
		UID:              types.UID(identity[len(o.Name):]),
		Node:             unique.Make(o.Spec.NodeName).Value(),
		Labels:           c.shareLabels(o.Labels),
		Template:         c.template(o),
		Terminating:      o.DeletionTimestamp != nil,
		Finished:         o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed,
		Gated:            len(o.Spec.SchedulingGates) > 0,
		Starting:         o.Status.Phase == corev1.PodPending,
		EvictedByKubelet: o.Status.Phase == corev1.PodFailed && o.Status.Reason == "Evicted",
		Claims:           claimNames(o.Spec.Volumes),
	}
	for _, condition := range o.Status.Conditions {
		holds := condition.Status == corev1.ConditionTrue
		switch {
		case condition.Type == corev1.PodReady:
			pod.Ready = holds
		case condition.Type == corev1.PodScheduled && !holds:
			pod.Unschedulable = pod.Node == "" && condition.Reason == corev1.PodReasonUnschedulable
			pod.Blocked = pod.Node == "" && strings.Contains(condition.Message, blockedBySpread)
			pod.AffinityBlocked = pod.Node == "" && blockedByAffinity.MatchString(condition.Message)
		case condition.Type == corev1.DisruptionTarget && holds:
			pod.Disruption = condition.Reason
			if pod.Disruption == "" {
				pod.Disruption = "Unknown"
			}
			pod.DisruptedLate = pod.Terminating && condition.LastTransitionTime.After(deletionStart(o).Add(clockAllowance))
		}
	}
	if c.Detail || pod.Node == "" {
		pod.Detail = podDetail(o)
	}
	return pod
}

// The condition and the deletion are stamped by different clocks, to the second.
const clockAllowance = 2 * time.Second

// deletionStart undoes the grace period that deletionTimestamp includes.
func deletionStart(o *corev1.Pod) time.Time {
	if o.DeletionGracePeriodSeconds == nil {
		return o.DeletionTimestamp.Time
	}
	return o.DeletionTimestamp.Add(-time.Duration(*o.DeletionGracePeriodSeconds) * time.Second)
}

func (c *Converter) shareLabels(set map[string]string) *Labels {
	content := make(fingerprint, 0, 256)
	content.pairs(set)
	return c.labels.get(content.digest(), func() *Labels { return &Labels{Set: interned(set)} })
}

// interned copies labels, so that their text is shared with the like ones that came just before.
func interned(set map[string]string) map[string]string {
	if set == nil {
		return nil
	}
	copied := make(map[string]string, len(set))
	for key, value := range set {
		copied[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	return copied
}
