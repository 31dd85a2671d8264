package sim

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// State is how a replica stands.
type State uint8

// The states, in the order in which a pod goes through them.
const (
	// Missing means that it has no pod.
	Missing State = iota
	// Pending means that its pod waits for a node.
	Pending
	// Starting means that its pod has a node, and waits for its volumes and containers.
	Starting
	Ready
	// NotReady means that its pod runs and fails its probe, or never starts.
	NotReady
	// Unreachable means that its pod is on a node that does not answer.
	Unreachable
	Terminating
)

// deleted says that it has no pod, or one whose deletion has begun.
func (s State) deleted() bool {
	return s == Missing || s == Terminating
}

// Disruption is why a replica lost the pod that it began with.
type Disruption uint8

// The disruptions.
const (
	Undisrupted Disruption = iota
	NodeLost
	Evicted
	Preempted
	// Updated means that its StatefulSet makes it again from a new template.
	Updated
	// ScaledDown means that its controller no longer wants it.
	ScaledDown
)

// Replica is one of a workload's places, which a pod and then its replacements fill.
type Replica struct {
	*Controller
	// Pod is the latest that it has had, and Original the one that it began the run with.
	Pod, Original *placement.Pod
	// Home is the node that it began on, or NoNode.
	Home int
	// Was is its state at the start of the run.
	State, Was State
	Disruption Disruption
	// From and By bound the time at which its replacement can start.
	From, By time.Duration
	// Unknown says why it is not known what becomes of this replica, beyond its controller's Doubt.
	Unknown string
	// obstacle is set by the actor that holds it up.
	obstacle *Obstacle
}

// Replaced says whether a new pod has been made for it.
func (r *Replica) Replaced() bool {
	return r.Pod != r.Original
}

// Displaced says whether it has lost the pod that it began with.
func (r *Replica) Displaced() bool {
	return r.Disruption != Undisrupted
}

// wanted says whether its controller would make it a new pod.
func (r *Replica) wanted() bool {
	return r.Disruption != ScaledDown
}

// delay puts off the time at which its replacement can start.
func (r *Replica) delay(least, most time.Duration) {
	r.From, r.By = r.From+least, r.By+most
}
