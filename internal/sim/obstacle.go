package sim

import (
	"fmt"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Obstacle is why a replica is not ready, or cannot leave. Its zero value is none.
type Obstacle struct {
	Code  catalog.Obstacle
	Cause Cause
	// Refusal is the scheduler's, if it was asked.
	Refusal placement.Refusal
	Budget  *model.Budget
	// Admission is the API server's refusal, if that is the obstacle.
	Admission *admission.Refusal
}

// HoldsEviction says that it keeps a pod from leaving, where any other keeps one from coming back.
func (o Obstacle) HoldsEviction() bool {
	return o.Code == catalog.ObstacleBudget || o.Cause == EvictionRefused
}

// Cause tells apart the ways to meet one obstacle. It is zero for the usual way.
type Cause uint8

// The causes.
const (
	ToleratesForever Cause = iota + 1
	EveryZoneFailed
	ZonePartlyFailed
	BoundToSilentNode
	NamesItsNode
	AttachedToSilentNode
	AttachedElsewhere
	AwaitsEarlierPod
	AwaitsFailure
	AwaitsOldPods
	AwaitsUnreadyPod
	SeveralBudgets
	BudgetBroken
	BudgetClosed
	BudgetAwaitsHealth
	EvictionRefused
)

var causeSentences = map[Cause]string{
	ToleratesForever:     "The pods tolerate an unreachable node for ever, so they are never replaced.",
	EveryZoneFailed:      "No zone is left, and then Kubernetes evicts nothing.",
	ZonePartlyFailed:     "Kubernetes evicts nothing from a zone of up to 50 nodes when 55% or more of them fail, but not all.",
	BoundToSilentNode:    "The pods tolerate the taints of an unreachable node, so the scheduler puts their replacements on one.",
	NamesItsNode:         "The pod template names a lost node in nodeName.",
	AttachedToSilentNode: "The volume stays with the old pod, whose deletion cannot finish on a silent node.",
	AttachedElsewhere:    "The pods' ReadWriteOnce volume is attached to another node, where a pod still uses it.",
	AwaitsEarlierPod:     "The StatefulSet makes no pod while an earlier one is not ready.",
	AwaitsFailure:        "The Job replaces a pod only once it has failed, and a silent node never reports that.",
	AwaitsOldPods:        "Recreate makes no new pod until the old are gone, and one stays Terminating on a silent node.",
	AwaitsUnreadyPod:     "The StatefulSet updates no pod while one is not ready.",
	SeveralBudgets:       "The Eviction API refuses a pod that is under two budgets, whatever they allow.",
	BudgetBroken:         "The disruption controller cannot compute the budget, so it allows nothing.",
	BudgetClosed:         "The budget allows no disruption even now.",
	BudgetAwaitsHealth:   "The pods are not ready, and the budget keeps even those while too few are.",
}

var codeSentences = map[catalog.Obstacle]string{
	catalog.ObstacleNoController: "No controller owns the pods, so nothing replaces them.",
	catalog.ObstaclePreempted:    "Pods of higher priority take their room, and no other node takes them.",
	catalog.ObstacleBudget:       "A replacement that never becomes ready spends the budget for good.",
}

// refusals has the code and the wording of each filter.
var refusals = map[placement.Filter]struct {
	code     catalog.Obstacle
	sentence string
}{
	placement.NodeRules:          {catalog.ObstacleNoSuitableNode, "No {node} passes the pods' node selector, node affinity and tolerations"},
	placement.ClaimGone:          {catalog.ObstacleVolume, "The pods' claim {subject} does not exist, is being deleted or has lost its volume"},
	placement.VolumeReach:        {catalog.ObstacleVolume, "No {node}, and suits the pods, can mount their volumes"},
	placement.VolumeInUse:        {catalog.ObstacleVolume, "No {node} takes the pods while another pod has the ReadWriteOncePod claim {subject}"},
	placement.VolumeLimit:        {catalog.ObstacleVolume, "No {node}, and has room, can attach another volume"},
	placement.TopologySpread:     {catalog.ObstacleSpreadConstraint, "The DoNotSchedule constraint on {subject} refuses every {node}"},
	placement.PodAffinity:        {catalog.ObstaclePodAffinity, "Required pod affinity on {subject} leads to no {node}"},
	placement.PodAntiAffinity:    {catalog.ObstaclePodAffinity, "Required pod anti-affinity on {subject} rules out every {node}"},
	placement.OthersAntiAffinity: {catalog.ObstaclePodAffinity, "The required anti-affinity of other pods, on {subject}, rules out every {node}"},
	placement.HostPorts:          {catalog.ObstacleHostPort, "Host port {subject} is taken on every {node}"},
	placement.Room:               {catalog.ObstacleNoRoom, "No {node}, and suits the pods, has room for their requests"},
}

func refused(refusal placement.Refusal) Obstacle {
	return Obstacle{Code: refusals[refusal.Filter].code, Refusal: refusal}
}

// Obstacle says what holds a replica up, once the run has settled.
func (run *Run) Obstacle(r *Replica) Obstacle {
	switch {
	case r.obstacle != nil && r.obstacle.Budget != nil && r.obstacle.Cause == 0:
		return Obstacle{Code: catalog.ObstacleBudget, Cause: run.budget(r.obstacle.Budget).whyHolding(r), Budget: r.obstacle.Budget}
	case r.obstacle != nil:
		return *r.obstacle
	case r.Kind == NoController && (r.State == Missing || r.State == Terminating):
		return Obstacle{Code: catalog.ObstacleNoController}
	case r.State == Terminating && r.Kind == Job:
		return Obstacle{Code: catalog.ObstacleStuckTerminating, Cause: AwaitsFailure}
	case r.State == Terminating:
		return Obstacle{Code: catalog.ObstacleStuckTerminating}
	case r.State == Missing && r.Kind == StatefulSet && r.wanted():
		return run.statefulSets.whyMissing(r)
	}
	return Obstacle{}
}

// Explain words an obstacle that the pod has met. The sentence is the same for all pods that meet it in the same way.
func (c *Cluster) Explain(met Obstacle, pod *placement.Pod) string {
	switch {
	case met.Admission != nil:
		return met.Admission.Sentence
	case met.Cause != 0:
		return causeSentences[met.Cause]
	case met.Refusal.Filter != placement.Passed:
		return c.ExplainRefusal(met.Refusal, pod)
	case met.Code == catalog.ObstacleStuckTerminating && c.HeldByVolume(pod):
		return "A StatefulSet's pod stays Terminating on a silent node, and no node that is left can mount its volume."
	case met.Code == catalog.ObstacleStuckTerminating:
		return "A StatefulSet's pod stays Terminating on a silent node, and is not replaced until it is gone."
	}
	return codeSentences[met.Code]
}

// ExplainRefusal words the scheduler's refusal of a pod.
func (c *Cluster) ExplainRefusal(refusal placement.Refusal, pod *placement.Pod) string {
	nodes, subject, ending := "node that is left", refusal.Subject, "."
	if c.outage.Lost.Empty() {
		nodes = "node that is up"
	}
	switch refusal.Filter {
	case placement.VolumeReach:
		if zones := c.Zones.Names(c.Zones.Domains(c.State.Reach(pod))); len(zones) == 1 {
			ending = " in " + zones[0] + "."
		}
	case placement.VolumeInUse:
		if model.IsInlineDisk(subject) {
			return "Only one pod at a time can have the inline disk " + subject + "."
		}
	case placement.TopologySpread:
		constraint := pod.Template.HardConstraint(subject)
		if subject += fmt.Sprint(" (maxSkew ", constraint.MaxSkew); constraint.MinDomains > 1 {
			subject += fmt.Sprint(", minDomains ", constraint.MinDomains)
		}
		if subject += ")"; !constraint.HonorTaints && !c.outage.Lost.Empty() && c.outage.Mode != catalog.ModeDeleted {
			ending = ", and still counts the lost ones."
		}
	}
	return strings.NewReplacer("{node}", nodes, "{subject}", subject).Replace(refusals[refusal.Filter].sentence) + ending
}

// HeldByVolume says whether the pod's volumes can be mounted only on lost or silent nodes.
func (c *Cluster) HeldByVolume(pod *placement.Pod) bool {
	return len(pod.ClaimNames()) > 0 && c.State.Reach(pod).Without(c.outage.Lost).Without(c.outage.Silent).Empty()
}
