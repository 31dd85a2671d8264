package sim

import (
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

const (
	// promptTermination is the longest grace period that is not waited for, as most pods stop in seconds.
	promptTermination = 2 * time.Minute
	// forcedDetach is how long the attach and detach controller waits before it takes a disk from a node that is gone.
	forcedDetach = 6 * time.Minute
)

// kubelet starts the pods that are bound to its node, once their disks are attached, and stops those that are deleted.
// Pods take a while to be ready, so none is until the scheduler has bound all that it could.
type kubelet struct {
	*Run
	bound queue
	// attaching are the pods whose disk another node had, when Run.changes was triedAt.
	attaching []*Replica
	triedAt   int
}

func gracePeriod(pod *placement.Pod) time.Duration {
	return time.Duration(pod.Template.Scheduling.TerminationSeconds) * time.Second
}

func (run *Run) stopsAtOnce(pod *placement.Pod) bool {
	return !run.outage.Silent.Has(pod.At()) && !run.Lingering && gracePeriod(pod) <= promptTermination
}

func (k *kubelet) watch(r *Replica, _ State) {
	switch {
	case r.State == Starting:
		k.bound.add(r)
	case r.State == Terminating && !k.outage.Silent.Has(r.Pod.At()):
		pod := r.Pod
		k.at(k.now+gracePeriod(pod), func() { k.stopped(r, pod) })
	}
}

func (k *kubelet) stopped(r *Replica, pod *placement.Pod) {
	if r.State != Ready && gracePeriod(pod) > promptTermination {
		r.delay(0, gracePeriod(pod))
	}
	if r.Pod == pod && r.State == Terminating {
		k.finishDeletion(r)
	} else if pod.At() != placement.NoNode {
		k.State.Unbind(pod)
		k.changes++
	}
}

// holdsDeletion gives a webhook that keeps a stopped pod from going, where its controller waits for that.
func (run *Run) holdsDeletion(r *Replica) *webhook {
	if !r.awaitsDeletion() {
		return nil
	}
	return run.admitter.blocking(r, r.Pod, admission.Delete)
}

func (k *kubelet) finishDeletion(r *Replica) {
	if hook := k.holdsDeletion(r); hook != nil {
		k.admitter.holdFor(hook, r, func() { k.finishDeletion(r) })
	} else {
		k.remove(r)
	}
}

func (k *kubelet) sync() bool {
	started := k.bound.drain(func(r *Replica) {
		if r.State == Starting && !k.start(r) {
			k.attaching = append(k.attaching, r)
		}
	})
	if waiting := len(k.attaching); waiting > 0 && k.triedAt != k.changes && k.inLull() {
		k.triedAt = k.changes
		k.attaching = slices.DeleteFunc(k.attaching, func(r *Replica) bool { return r.State != Starting || k.start(r) })
		return started || len(k.attaching) < waiting
	}
	return started
}

// start says whether the kubelet has done all that it can for the pod.
func (k *kubelet) start(r *Replica) bool {
	switch node := r.Pod.At(); {
	case node == placement.NoNode:
	case k.outage.Silent.Has(node):
		k.set(r, Unreachable)
		r.obstacle = &Obstacle{Code: catalog.ObstacleNeverEvicted, Cause: BoundToSilentNode}
		return true
	case k.outage.Lost.Has(node):
		r.Unknown = doubtToleratesCordon
	case !k.attach(r):
		return false
	}
	if hook := k.admitter.blocking(r, r.Pod, admission.UpdateStatus); hook != nil {
		k.admitter.holdFor(hook, r, func() { k.bound.add(r) })
	} else if r.failsAgain() {
		k.set(r, NotReady)
	} else {
		k.set(r, Ready)
	}
	return true
}

// failsAgain says that nothing shows the replica's pods to work. A new template is taken to mend that.
func (r *Replica) failsAgain() bool {
	return r.Disruption != Updated &&
		(r.Was == NotReady || r.Was == Pending && (r.Doubt != "" || r.Workload.Doubt == doubtUnexplained))
}

// attach says whether the pod's disks can be attached to its node: none that only one node can have is on another.
func (k *kubelet) attach(r *Replica) bool {
	disks := k.State.Attached(r.Pod)
	for _, disk := range disks {
		for _, node := range k.State.UsedOn(disk) {
			if node == r.Pod.At() || k.startingOnly(disk, node) {
				continue
			}
			r.obstacle = &Obstacle{Code: catalog.ObstacleVolume, Cause: AttachedElsewhere}
			if k.outage.Silent.Has(node) {
				r.obstacle.Cause = AttachedToSilentNode
			}
			if !disk.Block() {
				r.Unknown = doubtDriver
			}
			return false
		}
	}
	if r.Unknown == doubtDriver {
		r.Unknown = ""
	}
	if slices.ContainsFunc(r.Pod.ClaimNames(), model.IsInlineDisk) && k.mayLeaveItsZone(r.Pod) {
		r.Unknown = doubtInlineDisk
	}
	if len(disks) > 0 && k.outage.Mode == catalog.ModeDeleted && r.Home != placement.NoNode && k.outage.Lost.Has(r.Home) {
		r.delay(forcedDetach, forcedDetach)
	}
	return true
}

func (k *kubelet) mayLeaveItsZone(pod *placement.Pod) bool {
	return k.Zones.Domains(k.State.Nodes.Eligibility(pod.Template.Scheduling.Rules).Suited).Count() > 1
}

// startingOnly says that the node's pods with the disk are all still waiting for it, so that it is not attached there.
func (k *kubelet) startingOnly(disk *model.Volume, node int) bool {
	return !slices.ContainsFunc(k.State.On(node), func(pod *placement.Pod) bool {
		r := k.records[pod.ID].replica
		return slices.Contains(k.State.Attached(pod), disk) && (r == nil || r.Pod != pod || r.State != Starting)
	})
}
