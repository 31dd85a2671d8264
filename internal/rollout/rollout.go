// Package rollout plays the replacement of one revision's pods by the next's, as their controller and the
// scheduler would carry it out. Every pod that finds a node is taken to become ready.
package rollout

import (
	"math/rand/v2"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Stage is the cluster on which rollouts are played. They change its state.
type Stage struct {
	*placement.State
	Search placement.Search
	Zones  *placement.Topology
	order  int
}

// Ending is how a rollout ended.
type Ending struct {
	// Pods are those of the new revision, placed or not.
	Pods []*placement.Pod
	// Refusal is why the first pod that found no node did not.
	Refusal placement.Refusal
	// Preempted are the pods of lower priority that had to make room.
	Preempted []*placement.Pod
}

// Stalled says that a new pod found no node, and nothing more would happen.
func (e *Ending) Stalled() bool {
	return e.Refusal.Filter != placement.Passed
}

// Placed counts the new pods that have a node.
func (e *Ending) Placed() int {
	return len(slices.DeleteFunc(slices.Clone(e.Pods), func(p *placement.Pod) bool { return p.At() == placement.NoNode }))
}

// Shuffled returns the stage with the scheduler's ties, and the choice of old pods, decided another way.
func (s Stage) Shuffled(order int) Stage {
	s.order, s.Search.Rand = order, rand.New(rand.NewPCG(uint64(order), 0))
	return s
}

// place says whether the pod found a node.
func (s Stage) place(pod *placement.Pod, end *Ending) bool {
	end.Refusal = s.Place(pod, s.Search)
	if !end.Stalled() {
		return true
	}
	preemption := s.Preempt(pod, s.Search, func(budget *model.Budget) int { return budget.Allowed })
	if preemption == nil {
		return false
	}
	for _, victim := range preemption.Victims {
		s.Unbind(victim)
	}
	s.Bind(pod, preemption.Node)
	end.Refusal, end.Preempted = placement.Refusal{}, append(end.Preempted, preemption.Victims...)
	return true
}

// InOrder rolls a StatefulSet. It removes the members that are no longer wanted, adds those that are missing,
// then replaces the rest from the last.
func (s Stage) InOrder(old, pods []*placement.Pod) *Ending {
	end := &Ending{Pods: pods}
	predecessors := map[string]*placement.Pod{}
	for _, pod := range end.Pods {
		predecessors[pod.Name] = nil
	}
	for _, pod := range old {
		if _, wanted := predecessors[pod.Name]; wanted {
			predecessors[pod.Name] = pod
		} else {
			s.Unbind(pod)
		}
	}
	for _, pod := range end.Pods {
		if predecessors[pod.Name] == nil && !s.place(pod, end) {
			return end
		}
	}
	for _, pod := range slices.Backward(end.Pods) {
		if predecessor := predecessors[pod.Name]; predecessor != nil {
			s.Unbind(predecessor)
			if !s.place(pod, end) {
				return end
			}
		}
	}
	return end
}

// AtPace rolls a Deployment, or another workload whose pods are interchangeable. The stage must be Shuffled.
func (s Stage) AtPace(before, pods []*placement.Pod, pace Pace) *Ending {
	end, replicas := &Ending{Pods: pods}, len(pods)
	// The controller brings the old revision to the new number of replicas before it rolls.
	old := s.newOldRevision(s.scaledUp(before, replicas))
	s.scaleDown(old, replicas)
	for placed := 0; placed < replicas || len(old.pods) > 0; {
		progress := placed - len(old.pods)
		created := min(replicas, replicas+pace.Surge-len(old.pods))
		for placed < created && s.place(pods[placed], end) {
			old.onNode[pods[placed].At()]++
			placed++
		}
		// Old pods go while enough others are available.
		s.scaleDown(old, replicas-pace.Unavailable-placed)
		if placed-len(old.pods) == progress {
			return end
		}
	}
	return end
}

func (s Stage) scaledUp(pods []*placement.Pod, replicas int) []*placement.Pod {
	pods = slices.Clone(pods)
	for len(pods) > 0 && len(pods) < replicas {
		twin := s.NewPod(pods[0].Pod)
		s.Place(twin, s.Search)
		pods = append(pods, twin)
	}
	return pods
}
