package rebalance

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Progress is what the script planned for one group of workloads, and how far it has come.
type Progress struct {
	// TopologyKey and Counted, its selector, say which constraint is being mended.
	TopologyKey, Counted string
	// Workloads is how many the group has.
	Workloads int
	// Replicas is as planned, and Ready as before the last eviction. Both are summed over the group.
	Replicas, Ready int
	Pods            []PlannedPod
	// Evicted has the UID of each pod that has been evicted, by name.
	Evicted map[string]string
	Steer   bool
	// Taint is the key of the script's own taint.
	Taint string
}

// PlannedPod is a pod that the script may evict. Its UID is empty if the dump gave none.
type PlannedPod struct {
	Name, Node, UID string
}

// Action is what the script is to do next.
type Action string

// The actions.
const (
	Evict Action = "evict"
	// Wait ends in skipping the workload. Await is for a replacement, and ends in stopping:
	// whatever keeps it from running may do so to the next workload's too.
	Wait  Action = "wait"
	Await Action = "await"
	Skip  Action = "skip"
	Done  Action = "done"
)

// Answer is an action with its reason or, for Evict, the pod's name and UID, the ready pods and a selector of nodes to taint.
type Answer struct {
	Action Action
	Detail string
}

func answerf(action Action, format string, args ...any) Answer {
	return Answer{action, fmt.Sprintf(format, args...)}
}

// unsettled is for what an eviction causes for a while. Before the first, something else has caused it.
func (progress Progress) unsettled() Action {
	if len(progress.Evicted) > 0 {
		return Wait
	}
	return Skip
}

// Next plans the chosen workloads afresh. It lets a pod go only if the planned pods that are left
// are just those that a new plan would need, and may evict.
func Next(in Input, options Options, progress Progress) Answer {
	if len(in.Chosen.Workloads) < max(progress.Workloads, 1) {
		return answerf(progress.unsettled(), "It has no pods here. This is another cluster, or the plan is old.")
	}
	if answer, changed := progress.headcount(in.Chosen.Workloads); changed {
		return answer
	}
	members := progress.stillDrifted(in.Chosen.Workloads)
	left := slices.DeleteFunc(slices.Clone(progress.Pods), func(pod PlannedPod) bool { return progress.Evicted[pod.Name] != "" })
	switch {
	case len(left) == 0 && len(members) == 0:
		return Answer{Action: Done}
	case len(left) == 0:
		return answerf(Skip, "It is still above its maxSkew. %s", planAgain)
	case len(members) == 0:
		return answerf(Skip, "It is no longer above its maxSkew, so the plan is old.")
	}
	in.Snapshot = withoutTaint(in.Snapshot, progress.Taint)
	p, group := NewPlanner(in, options), make(Group, len(members))
	for i, w := range members {
		group[i] = p.judge(w.Subject, w.Drifted)
	}
	if answer, refused := p.refuses(group, progress); refused {
		return answer
	}
	return p.replan(group, left, progress)
}

const planAgain = "Pods are not where the plan expects them. Plan again and, if a replacement returned, try STEER=always."

// headcount finds a group that has been scaled, or that has fewer ready pods than it had.
func (progress Progress) headcount(group []*spread.Workload) (answer Answer, changed bool) {
	replicas, ready, scaled := 0, 0, Skip
	for _, w := range group {
		replicas, ready = replicas+w.Replicas, ready+w.Ready
		if w.Owner == nil {
			// Its replicas are counted from its pods, so an eviction changes them for a while.
			scaled = progress.unsettled()
		}
		for _, pod := range w.Pods {
			if uid, evicted := progress.Evicted[pod.Name]; evicted && uid == string(pod.UID) {
				return answerf(Wait, "The evicted pod %s is still there.", pod.Name), true
			}
		}
	}
	if replicas != progress.Replicas {
		return answerf(scaled, "It has been scaled from %d to %d, so the plan is old.", progress.Replicas, replicas), true
	}
	short := Skip
	if len(progress.Evicted) > 0 {
		short = Await
	}
	return answerf(short, "It has %s, and had %d.", terminal.Count(ready, "ready pod"), progress.Ready), ready < progress.Ready
}

// stillDrifted gives the workloads that break the planned constraint. That stays first, though another may now be graver.
func (progress Progress) stillDrifted(group []*spread.Workload) (members []*Workload) {
	for _, subject := range group {
		i := slices.IndexFunc(subject.Drifted(), func(s *spread.Standing) bool {
			return s.TopologyKey == progress.TopologyKey && s.Selector.Text == progress.Counted
		})
		if i >= 0 {
			w := &Workload{Subject: subject, Drifted: subject.Drifted()}
			w.Drifted[0], w.Drifted[i] = w.Drifted[i], w.Drifted[0]
			members = append(members, w)
		}
	}
	return members
}

// refuses applies the plan's own verdict.
func (p *Planner) refuses(members []*Workload, progress Progress) (answer Answer, refused bool) {
	action := progress.unsettled()
	var messages []string
	for _, w := range members {
		for _, reason := range p.againstEviction(w) {
			if reason.ends != onceSettled {
				action = Skip
			}
			if len(members) > 1 {
				reason.Message = w.Name + ": " + reason.Message
			}
			messages = append(messages, reason.Message)
		}
	}
	return Answer{action, strings.Join(messages, " ")}, len(messages) > 0
}

// replan plays the moves again, with no pod evictable but those that are left of the plan.
func (p *Planner) replan(members Group, left []PlannedPod, progress Progress) Answer {
	found := map[PlannedPod]*model.Pod{}
	for _, w := range members {
		for _, pod := range w.Subject.Pods {
			found[PlannedPod{pod.Name, pod.Node, string(pod.UID)}], found[PlannedPod{Name: pod.Name, Node: pod.Node}] = pod, pod
		}
	}
	evictable := map[*model.Pod]bool{}
	for _, planned := range left {
		switch pod := found[planned]; {
		case pod == nil:
			return answerf(Skip, "The planned pod %s is not on %s. This is another cluster, or the plan is old.", planned.Name, planned.Node)
		case !p.evictableByHand(pod):
			return answerf(Skip, "The planned pod %s is not ready, or holds data.", pod.Name)
		default:
			evictable[pod] = true
		}
	}
	t := p.NewTrial(members)
	steps := t.newSteps(members, func(pod *model.Pod) bool { return evictable[pod] })
	steps.Steered = progress.Steer
	switch worked, noRoom := t.rehearse(steps); {
	case noRoom != nil:
		return Answer{Skip, noRoom.Message}
	case len(steps.Pods()) != len(left):
		return Answer{Skip, planAgain}
	case !worked:
		return answerf(Skip, "The evictions would no longer mend it, even if they were steered.")
	}
	pod := steps.Stages[0].Evict[0]
	return answerf(Evict, "%s %s %d %s", pod.Name, pod.UID, steps.Ready, steps.Unwanted())
}

// withoutTaint lets the moves be played from where the plan started them. The play puts on taints of its own.
func withoutTaint(snapshot *model.Snapshot, key string) *model.Snapshot {
	changed := *snapshot
	changed.Nodes = slices.Clone(snapshot.Nodes)
	for i, node := range changed.Nodes {
		untainted := *node
		untainted.Preferences = slices.DeleteFunc(slices.Clone(node.Preferences), func(taint corev1.Taint) bool { return taint.Key == key })
		changed.Nodes[i] = &untainted
	}
	return &changed
}
