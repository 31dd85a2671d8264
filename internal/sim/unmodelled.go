package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// This file is the list of what is not modelled. Each entry is a sentence for the user.

// The doubts that a verdict raises.
const (
	DoubtControlPlane    = "The control plane loses half its nodes or more, and may replace nothing."
	DoubtAutoscalersPods = "It needs new nodes, and it is not known whether the autoscaler's own pods come back."
	DoubtMissingNodes    = "Some of its pods are on nodes that are not known."
	DoubtOtherNamespaces = "Only some namespaces were read, so the room that is left is not known."
)

// The doubts that an actor raises about one replica, or that are looked for again.
const (
	doubtDriver          = "Whether its volume can be used twice depends on the storage driver."
	doubtInlineDisk      = "The scheduler does not know where its inline disk is, and may pick a node in another zone."
	doubtRemadeClaim     = "Its claim is going. The StatefulSet makes an empty one once that is gone, and where that can be made is not known."
	doubtNewVolume       = "Each of its pods gets a new volume, and where that can be made is not known."
	doubtOrderedQuorum   = "A member may need a majority to become ready, and its StatefulSet starts one at a time. Made again with podManagementPolicy: Parallel, it would start them together."
	doubtToleratesCordon = "Its pods tolerate the cordon, so a replacement can land on a drained node and stay there."
	doubtUnexplained     = "The scheduler refuses one of its pods now, for a reason that is not modelled."
	doubtWebhookMatch    = "A fail-closed webhook has no ready pod. Whether it is called depends on its matchConditions, or on a namespace that was not read."
	doubtWebhookReturn   = "It waits for a fail-closed webhook, and whether that comes back is not known."
	doubtQuotaRival      = "Another workload waits for room in its ResourceQuota, and may take what a lost pod frees."
	doubtUnreadyPod      = "One of its pods is not ready, and may become so by itself."
)

// The doubts about a new node.
const (
	doubtUnseenMachine  = "Only a kind of machine that the cluster does not have could take the pods, and a NodePool does not say which there are."
	doubtSmallerMachine = "A smaller machine than the cluster has may still be within it."
	doubtZoneOfNode     = "The pods need a node in a particular zone, and cluster-autoscaler cannot choose the zone within a group that spans several."
)

// The doubts that more evidence would end.
const (
	doubtUnreadNamespaces = "Pod affinity selects namespaces by their labels, and no namespace was read."
	doubtUnreadSet        = "Its StatefulSet was not read, so it is not known whether that makes its pods in order."
	doubtUnreadRoom       = "Some nodes do not say how much room they have."
	doubtUnreadVolume     = "The volume of its claim %s is not known."
	doubtUnreadRevision   = "Its pods come back at revision %s, whose ControllerRevision was not read."
)

// LacksEvidence tells a doubt about what was not read from one about what is not modelled.
func LacksEvidence(doubt string) bool {
	return slices.ContainsFunc([]string{
		DoubtMissingNodes, DoubtOtherNamespaces, doubtUnreadNamespaces, doubtUnreadSet, doubtUnreadRoom, doubtUnreadVolume, doubtUnreadRevision,
	}, func(format string) bool {
		start, end, _ := strings.Cut(format, "%s")
		return strings.HasPrefix(doubt, start) && strings.HasSuffix(doubt, end)
	})
}

// Unmodelled says why the scheduling of such pods cannot be played, and is empty if it can.
func Unmodelled(template *model.Template) string {
	switch {
	case template.Scheduler != "":
		return fmt.Sprintf("Another scheduler, %s, places its pods.", template.Scheduler)
	case template.Scheduling.Gang:
		return "Its pods are scheduled as a group, which is not modelled."
	case template.Scheduling.DeviceClaims:
		return "Its pods have device claims, which are not modelled."
	case template.Scheduling.EphemeralClaims:
		return doubtNewVolume
	}
	return ""
}

func (c *Cluster) controllerDoubt(pod *placement.Pod) string {
	switch owner := pod.Template.Controller; {
	case Unmodelled(pod.Template) != "":
		return Unmodelled(pod.Template)
	case c.State.NeedsNamespaces(pod):
		return doubtUnreadNamespaces
	case !owner.KeepsReplicas() && !owner.Intermediate():
		return fmt.Sprintf("What a %s does about a lost pod is not modelled.", owner.Kind)
	}
	return ""
}

// specDoubt is for a template whose pods do not go straight to the scheduler.
func specDoubt(spec *model.WorkloadSpec) string {
	switch {
	case spec.Gated:
		return "Its new pods wait for a scheduling gate."
	case spec.NodeName != "":
		return "Its pods name their node, and so pass the scheduler by."
	}
	return ""
}

// newPodsDoubt says why a replacement may not run, going by what the workload's controller and the scheduler report.
func (c *Cluster) newPodsDoubt(w *Workload) string {
	terminating, unexplained := 0, false
	for _, id := range w.replicas {
		switch r := &c.records[id]; {
		case r.state == Terminating:
			terminating++
		case r.state == Pending && r.pod.Unschedulable && r.controller.Kind != DaemonSet && !unexplained:
			_, refusal := c.State.Best(r.pod, placement.Search{Limit: 1})
			unexplained = refusal.Filter == placement.Passed
		}
	}
	if unexplained {
		return doubtUnexplained
	}
	subject, spec := w.Subject, w.spec()
	switch {
	case subject == nil:
	case spec == nil && subject.Unmade() > 0:
		return "Its controller has not made all of its pods, so the API server may be refusing new ones."
	case spec == nil:
	case spec.Deleting:
		return "It is being deleted."
	case spec.Refusal != "":
		return "The API server refuses its new pods now, as for a quota or a missing ServiceAccount."
	case spec.Gated:
		return specDoubt(spec)
	case spec.Type != "statefulset":
	case subject.Unmade() > terminating && (spec.Parallel || subject.Ready == len(subject.Pods) && terminating == 0):
		// Its status has no condition for a refusal, but nothing else holds the next pod up.
		return "Its StatefulSet has not made all of its pods, so the API server may be refusing new ones."
	case spec.UpdateRevision != "" && failing(subject.Pods, spec.UpdateRevision):
		return fmt.Sprintf("Its pods may come back at revision %s, of which none is ready.", spec.UpdateRevision)
	}
	return ""
}

// failing says whether the revision has no ready pod, while an older one has.
func failing(pods []*model.Pod, revision string) bool {
	ofIt := func(pod *model.Pod) bool { return pod.Revision() == revision }
	readyOfIt := func(pod *model.Pod) bool { return ofIt(pod) && pod.Ready }
	ready := func(pod *model.Pod) bool { return pod.Ready }
	return slices.ContainsFunc(pods, ofIt) && !slices.ContainsFunc(pods, readyOfIt) && slices.ContainsFunc(pods, ready)
}

// Unknown says why it is not known what becomes of a replica, or is empty.
func (run *Run) Unknown(r *Replica, met Obstacle) string {
	switch {
	case !r.Displaced():
		return r.Unknown
	case r.Doubt != "" || r.Workload.Doubt != "":
		return cmp.Or(r.Doubt, r.Workload.Doubt)
	case met.Cause == AwaitsEarlierPod && r.Workload.revision.Owner == nil:
		return doubtUnreadSet
	case met.Refusal.Filter == placement.Room && run.unmeasured:
		return doubtUnreadRoom
	case met.Refusal.Filter == placement.ClaimGone && r.Kind == StatefulSet && strings.HasSuffix(met.Refusal.Subject, "-"+r.Pod.Name):
		return doubtRemadeClaim
	case met.Refusal.Filter == placement.ClaimGone, met.Refusal.Filter != placement.Passed && r.Unknown == doubtOrderedQuorum:
		// With no node, it does not matter what else it would wait for.
		return ""
	}
	for _, claim := range r.Pod.ClaimNames() {
		if run.State.Volume(r.Pod.Namespace(), claim) == nil && r.Kind != NoController {
			return fmt.Sprintf(doubtUnreadVolume, claim)
		}
	}
	return r.Unknown
}
