package catalog

import "slices"

// Mode is how a scenario takes its nodes away.
type Mode string

// The modes.
const (
	// ModeUnreachable is a real outage: the nodes go silent, and their objects stay.
	ModeUnreachable Mode = "unreachable"
	// ModeDeleted is an outage after the cloud has removed the Nodes.
	ModeDeleted Mode = "deleted"
	// ModeDrained is planned work: the nodes are cordoned, and their pods evicted as budgets allow.
	ModeDrained Mode = "drained"
	// ModeUpgraded drains the nodes a few at a time, and replaces each.
	ModeUpgraded Mode = "upgraded"
)

// Modes lists every way to lose nodes, the default first. An upgrade loses none.
func Modes() []Mode {
	return []Mode{ModeUnreachable, ModeDeleted, ModeDrained}
}

// Impact is how a workload stands at the worst moment of a scenario: a value of the impact label.
type Impact string

// The impacts.
const (
	ImpactDown          Impact = "down"
	ImpactBelowMinimum  Impact = "below_minimum"
	ImpactLosesMajority Impact = "loses_majority"
	ImpactDegraded      Impact = "degraded"
	ImpactNone          Impact = "none"
)

// Impacts lists every impact, the worst first.
func Impacts() []Impact {
	return []Impact{ImpactDown, ImpactBelowMinimum, ImpactLosesMajority, ImpactDegraded, ImpactNone}
}

// Compare puts the worse impact first.
func (i Impact) Compare(other Impact) int {
	return slices.Index(Impacts(), i) - slices.Index(Impacts(), other)
}

// Severe says whether the workload would stop working.
func (i Impact) Severe() bool {
	return i.Compare(ImpactDegraded) < 0
}

// The conditions of a gate that are not impacts.
const (
	NotRecovered = "not_recovered"
	DrainBlocked = "drain_blocked"
	Overloaded   = "overloaded"
)

// Certainty is how far a workload's forecast can be relied on.
type Certainty string

// The certainties.
const (
	Certain Certainty = "certain"
	// Contested means that the order in which pods are evicted and scheduled decides.
	Contested Certainty = "contested"
	// Unknown means that something which is not modelled decides.
	Unknown Certainty = "unknown"
)

// ScaleUp is whether a pool can add the nodes that a scenario needs: a value of the verdict label.
type ScaleUp string

// The verdicts on a pool.
const (
	ScaleUpBlocked  ScaleUp = "blocked"
	ScaleUpUnknown  ScaleUp = "unknown"
	ScaleUpPossible ScaleUp = "possible"
)

// ScaleUps lists every verdict, the worst first.
func ScaleUps() []ScaleUp {
	return []ScaleUp{ScaleUpBlocked, ScaleUpUnknown, ScaleUpPossible}
}

// Compare puts the worse verdict first.
func (s ScaleUp) Compare(other ScaleUp) int {
	return slices.Index(ScaleUps(), s) - slices.Index(ScaleUps(), other)
}

// Obstacle is why pods do not come back or, in a drain, cannot leave: a value of the obstacle label.
type Obstacle string

// The obstacles.
const (
	ObstacleNoRoom           Obstacle = "no_room"
	ObstacleSpreadConstraint Obstacle = "spread_constraint"
	ObstaclePodAffinity      Obstacle = "pod_affinity"
	ObstacleHostPort         Obstacle = "host_port"
	ObstacleNoSuitableNode   Obstacle = "no_suitable_node"
	ObstacleVolume           Obstacle = "volume"
	ObstacleStuckTerminating Obstacle = "stuck_terminating"
	ObstacleNeverEvicted     Obstacle = "never_evicted"
	ObstacleNoController     Obstacle = "no_controller"
	ObstaclePreempted        Obstacle = "preempted"
	ObstacleBudget           Obstacle = "budget"
	ObstacleRefused          Obstacle = "refused"
	ObstacleWebhook          Obstacle = "webhook"
)

// Obstacles lists every obstacle.
func Obstacles() []Obstacle {
	return []Obstacle{
		ObstacleNoRoom, ObstacleSpreadConstraint, ObstaclePodAffinity, ObstacleHostPort, ObstacleNoSuitableNode, ObstacleVolume,
		ObstacleStuckTerminating, ObstacleNeverEvicted, ObstacleNoController, ObstaclePreempted, ObstacleBudget, ObstacleRefused, ObstacleWebhook,
	}
}

// These name no change to a manifest, as one is advice only after it has been played.
var obstacleRemedies = map[Obstacle]string{
	ObstacleNoRoom:           "Add nodes where the pods may run, or make sure that an autoscaler can.",
	ObstacleSpreadConstraint: "The constraint has to give way. kubectl spread whatif names a change wherever it can play one.",
	ObstaclePodAffinity:      "Add nodes, or a zone, that the term allows.",
	ObstacleHostPort:         "Add a node for each of these pods.",
	ObstacleNoSuitableNode:   "Add nodes that suit the pods, outside what is lost.",
	ObstacleVolume:           "Keep enough replicas elsewhere to do without these, or use storage that spans zones.",
	ObstacleStuckTerminating: "Once the machines are surely off, delete their Nodes. --mode deleted shows what follows.",
	ObstacleNeverEvicted:     "Once the machines are surely off, delete their Nodes. --mode deleted shows what follows.",
	ObstacleNoController:     "Have a controller run the pods, or make them again by hand.",
	ObstaclePreempted:        "Add nodes, so that pods of higher priority need not take this room.",
	ObstacleBudget:           "Give the replacement a place to run, and the drain goes on.",
	ObstacleRefused:          "Mend the object that refuses the pods, or their template.",
	ObstacleWebhook:          "Keep a ready pod of the webhook outside what is lost.",
}

// The remedies for an obstacle that is met in a particular way.
const (
	RemedyNotTheConstraint      = "No change to the constraint helps by itself. Add room where the pods may run, and ask again."
	RemedyClosedBudget          = "Add a ready replica, or accept the disruption and loosen the budget."
	RemedyClosedBudgetAndVolume = "Add a ready replica elsewhere. Once evicted, this pod stays down until the nodes return."
	RemedyOwnedBudget           = "A %s keeps the budget, and would undo a patch. Have its operator move the pods."
	RemedySeveralBudgets        = "Leave each pod under one budget. Then annotate that one, as its status can be stale until it is touched."
	RemedyBrokenBudget          = "Mend what the controller reports."
	RemedyUnhealthyPods         = "Make the pods ready, or let the budget give up those that are not."
	RemedySharedDisk            = "Give each pod a volume of its own, or use storage that several nodes can mount."
	RemedyEarlierPod            = "Make the earlier pod ready, and the rest follow."
	RemedyVolumeInUpgrade       = "Keep a node in the volume's zone. A volume that only the old node can mount goes with it: move the data first."
	RemedyNodeRulesInUpgrade    = "Select nodes by a label that new ones get too, and keep a node with it in each zone that the pods name."
	RemedyWebhookIsDown         = "It has no ready pod even now. Make its pods ready first."
	RemedyClaimGone             = "Make the claim, or correct its name. If it holds data and is being deleted, save that before its last pod goes."
	RemedyPaceOfUpgrade         = "Replace fewer nodes at a time, or give them surge nodes."
	RemedyOneZone               = "Add nodes in another zone."
)

// Remedy says what, in general, removes the obstacle.
func (o Obstacle) Remedy() string {
	return obstacleRemedies[o]
}

// The labels of Karpenter's nodes, today's and the older one.
const (
	KarpenterPoolLabel        = "karpenter.sh/nodepool"
	KarpenterProvisionerLabel = "karpenter.sh/provisioner-name"
)

const (
	// KarpenterAddsNoNode is why a hard zone constraint is withheld on Karpenter's nodes.
	KarpenterAddsNoNode = "Under a hard zone constraint, Karpenter adds no node while a zone is dead."
	// KarpenterCondition goes with advice that is given with no cluster to try it on.
	KarpenterCondition = "On Karpenter's nodes, a zone constraint should be hard only if the workload recovers from every zone's loss with no new node."
)

// UnnamedPool is the pool of the nodes that carry no pool label.
const UnnamedPool = "unnamed"

// PoolLabels are the node labels that name a pool, in the order in which they are tried.
func PoolLabels() []string {
	return []string{
		KarpenterPoolLabel, KarpenterProvisionerLabel,
		"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
		"cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "agentpool",
		"kops.k8s.io/instancegroup", "worker.gardener.cloud/pool", "doks.digitalocean.com/node-pool",
		"nodepool", "node-pool", "pool",
	}
}
