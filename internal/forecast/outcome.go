package forecast

import (
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Outcome is one scenario, played to the end.
type Outcome struct {
	Scenario
	// LostNodes counts the nodes that it takes away, and LostPods the pods on them that a controller might move.
	LostNodes, LostPods int
	// Plays is in how many orders it was played. It is 0 when only the impact was asked for.
	Plays int
	// Workloads has every judged workload, in the order of the analysis. Then come a namespace's
	// bare pods and Jobs, if one of them meets an obstacle.
	Workloads []*Workload
	// Judged counts the former.
	Judged int
	// Pools has every pool, sorted by name. It is nil for an upgrade, and when only the impact was asked for.
	Pools []Pool
	// Upgrade is set in ModeUpgraded.
	Upgrade *Upgrade
	// LostDNS is nil while the cluster's DNS keeps a ready pod.
	LostDNS *LostNeed
	// EmptiedServices are sorted.
	EmptiedServices []EmptiedService
}

// Find returns what the scenario does to a judged workload, or nil if it has no such one.
func (o *Outcome) Find(workload model.Workload) *Workload {
	i, found := slices.BinarySearchFunc(o.Workloads[:o.Judged], workload, (*Workload).Compare)
	if !found {
		return nil
	}
	return o.Workloads[i]
}

// Workload is what a scenario does to one workload.
type Workload struct {
	model.Workload
	// Subject is nil for bare pods and Jobs, which are not judged.
	Subject *spread.Workload

	// Ready counts its ready pods now, ReadyAtOnce in the first minutes, and ReadyAfter once nothing more
	// happens by itself. Replacements whose fate is unknown are left out of ReadyAfter.
	Ready, ReadyAtOnce, ReadyAfter int
	// ReadyAtWorst is ReadyAfter, or less if another order of events would end worse.
	ReadyAtWorst int
	// Held pods cannot be evicted from drained nodes. They count as ready. HeldAtWorst is as ReadyAtWorst.
	Held, HeldAtWorst int
	// Impact is the worst of any moment in any order.
	Impact catalog.Impact
	// Shortfall is set for below_minimum and loses_majority.
	Shortfall Shortfall
	// Obstacles account for the ready pods that are lost, and those that are held. The largest comes first.
	Obstacles []Obstacle
	// Returned pods are replaced and ready again. The first is made BackFrom after the start
	// at the earliest, and the last by BackBy. Both are 0 for a drain, which waits on no timer.
	Returned         int
	BackFrom, BackBy time.Duration
	// In an upgrade, ReadyAtOnce is the fewest of any moment. Its pods move Moves times in the mean order, and one
	// of them at most MostMoves times. SevereOrders counts those in which the workload stops working.
	Moves, MostMoves, SevereOrders int

	Certainty catalog.Certainty
	// Reason says why it is not certain.
	Reason string
	// ImpactUnknown says that the doubt extends to Impact. Mostly it concerns only what comes back.
	ImpactUnknown bool

	// ScaledUp is the workload if each known autoscaler gets the nodes that it asks for. It is nil where none is known.
	ScaledUp *Workload
	// Declined is set on that, if some of its pods wait for a node even then.
	Declined *Declined
	// AsksForLostZone is set on that too: in some order, a hard zone constraint keeps Karpenter from adding a node for it.
	AsksForLostZone bool

	// CutOffBy are the lost needs at the roots of its chains, and NeedsInDoubt says that one which is not known may be lost.
	CutOffBy     []*LostNeed
	NeedsInDoubt bool
	// MayNeed are the lost Services that its template names. It is only a hint.
	MayNeed []model.Need
	// UtilizationAtOnce is the CPU that each pod which is left would use, in percent of its requests. It is nil if that is not known, or none is left.
	UtilizationAtOnce *int

	// lowest counts its ready pods at the worst moment.
	lowest    int
	loadKnown bool
	// groupHolds says that it shares a declared minimum with other workloads, and that no order breaks one of its minimums.
	groupHolds bool
}

// Shortfall counts ready pods at the worst moment, among the peers or under the budget that the minimum is for.
type Shortfall struct {
	Left, Needed int
}

// Recovers says whether the workload ends with no fewer ready pods than it has now.
func (w *Workload) Recovers() bool {
	return w.ReadyAfter >= w.Ready
}

// Obstacle is one reason why some of a workload's pods do not come back or cannot leave.
type Obstacle struct {
	sim.Obstacle
	Pods int
	// Sentence is the same for workloads that meet the same obstacle in the same way.
	Sentence string
	// Remedy says what removes it. Where the workload has a Fix for it, that is the better advice.
	Remedy string
	// Budgets are those that hold the pods.
	Budgets []*model.Budget
	// RoomElsewhere says that they lack room only on the nodes that a hard constraint leaves them.
	RoomElsewhere bool
	// LacksNode is set where a volume holds the pods to a zone in which one more node like this would take them.
	LacksNode *model.Node
	// Template is that of one of the pods.
	Template *model.Template
}

// Pool is the room that a node pool lacks: what an autoscaler would have to supply.
type Pool struct {
	Name string
	// These sum the requests of the pods that find no room.
	MissingMilliCPU, MissingMemoryBytes int64
	MissingPods                         int
	// MissingNodes of the pool's commonest size would hold those pods, beside its DaemonSets'.
	MissingNodes int
	// NodeRoom is that size.
	NodeRoom []model.Request
	ScaleUp  ScaleUp
}

// LosesAllAtOnce says that every ready pod is on the nodes that are lost.
func (w *Workload) LosesAllAtOnce() bool {
	return w.Ready > 0 && w.ReadyAtOnce == 0
}
