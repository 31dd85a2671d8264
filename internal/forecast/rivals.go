package forecast

import (
	"math"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// rivals makes up for the orders that were not played. When a pod ends without room, the workloads
// that took room which it could have had are contested too, unless there is enough for them to come last.
type rivals struct {
	*sim.Run
	end *ending
	// starved are the replicas that lack room, and placed those that found a node.
	starved, placed []*sim.Replica

	// wanted has the nodes that had room, before other pods came, for a pod that now lacks it.
	// For a pod that was preempted, it and ofVictims have every node that the pod may go to.
	wanted, ofVictims *candidates
	// These are the highest priorities of those pods.
	highestStarved, highestVictim int32
	victims                       int
}

// candidates are the nodes that each workload could use.
type candidates struct {
	byWorkload map[*sim.Workload]placement.Set
	// any nodes are in one of those sets, and shared ones in several.
	any, shared placement.Set
}

func newCandidates(nodes *placement.Nodes) *candidates {
	return &candidates{map[*sim.Workload]placement.Set{}, nodes.None(), nodes.None()}
}

func (c *candidates) add(w *sim.Workload, nodes placement.Set) {
	added := nodes
	if known := c.byWorkload[w]; known != nil {
		added, nodes = nodes.Without(known), nodes.Or(known)
	}
	c.byWorkload[w] = nodes
	c.shared.Include(c.any.And(added))
	c.any.Include(added)
}

func (c *candidates) ofAnother(w *sim.Workload, node int) bool {
	return c.shared.Has(node) || c.any.Has(node) && (c.byWorkload[w] == nil || !c.byWorkload[w].Has(node))
}

func (rs *rivals) add(r *sim.Replica, met sim.Obstacle) {
	switch {
	case met.Refusal.Filter == placement.Room || met.Refusal.Filter == placement.VolumeLimit:
		rs.starved = append(rs.starved, r)
	case r.Pod.At() != placement.NoNode && (r.Replaced() || r.Home == placement.NoNode):
		rs.placed = append(rs.placed, r)
	}
}

// mark notes the contested workloads in the ending, and says whether there was a race.
func (rs *rivals) mark() bool {
	if len(rs.starved) == 0 {
		return false
	}
	rs.findWanted()
	rs.markLosers()
	rs.markWinners()
	rs.markSpared()
	return !rs.wanted.any.Empty()
}

func (rs *rivals) findWanted() {
	rs.wanted, rs.ofVictims = newCandidates(rs.State.Nodes), newCandidates(rs.State.Nodes)
	rs.highestStarved, rs.highestVictim = math.MinInt32, math.MinInt32
	arrivals := make([]*placement.Pod, len(rs.placed))
	for i, r := range rs.placed {
		arrivals[i] = r.Pod
	}
	type kind struct {
		template  *model.Template
		preempted bool
	}
	hadRoom, seen := rs.State.RoomWithout(arrivals), map[kind]bool{}
	for _, r := range rs.starved {
		preempted := r.Disruption == sim.Preempted
		if preempted {
			rs.victims++
		}
		if seen[kind{r.Pod.Template, preempted}] && len(r.Pod.ClaimNames()) == 0 {
			continue
		}
		seen[kind{r.Pod.Template, preempted}] = true
		wanted := rs.State.Candidates(r.Pod)
		if preempted {
			rs.highestVictim = max(rs.highestVictim, r.Pod.Priority())
			rs.ofVictims.add(r.Workload, wanted)
		} else {
			wanted.Keep(hadRoom(r.Pod))
		}
		if !wanted.Empty() {
			rs.highestStarved = max(rs.highestStarved, r.Pod.Priority())
			rs.wanted.add(r.Workload, wanted)
		}
	}
}

// markLosers leaves out a workload that only its own pods, or pods that can preempt it, have kept from room.
func (rs *rivals) markLosers() {
	taken := newCandidates(rs.State.Nodes)
	takers := map[int]*sim.Workload{}
	for _, r := range rs.placed {
		if node := r.Pod.At(); rs.couldLose(r) {
			if taken.any.Has(node) && takers[node] != r.Workload {
				taken.shared.Add(node)
			}
			taken.any.Add(node)
			takers[node] = r.Workload
		}
	}
	for w, nodes := range rs.wanted.byWorkload {
		for node := range nodes.And(taken.any).All() {
			if taken.shared.Has(node) || takers[node] != w {
				rs.end.of(w).raced = true
				break
			}
		}
	}
}

func (rs *rivals) couldLose(r *sim.Replica) bool {
	return r.Pod.Priority() <= rs.highestStarved || r.Pod.Template.Scheduling.NeverPreempts
}

func (rs *rivals) markWinners() {
	winners := make([][]*sim.Replica, len(rs.Workloads))
	for _, r := range rs.placed {
		if r.State == sim.Ready && rs.wanted.ofAnother(r.Workload, r.Pod.At()) && rs.couldLose(r) {
			winners[r.Workload.Number] = append(winners[r.Workload.Number], r)
		}
	}
	for number, replicas := range winners {
		if left := rs.leftOverIfLast(replicas); left > 0 {
			w := rs.end.of(rs.Workloads[number])
			w.raced, w.exposed = true, left
		}
	}
}

// leftOverIfLast counts the replicas that would find no node, had the room that they have gone to others.
func (rs *rivals) leftOverIfLast(replicas []*sim.Replica) int {
	rs.State.Fork()
	defer rs.State.Revert()
	for i, r := range replicas {
		rs.State.Terminate(r.Pod)
		if rs.State.Place(rs.State.Successor(r.Pod, nil), placement.Search{Limit: 1}).Filter != placement.Passed {
			return len(replicas) - i
		}
	}
	return 0
}

// markSpared finds the pods that could as well have been preempted, in place of another workload's.
func (rs *rivals) markSpared() {
	if rs.victims == 0 {
		return
	}
	for pod, controller := range rs.Undisturbed() {
		if controller.Kind != sim.DaemonSet && pod.Priority() <= rs.highestVictim && rs.ofVictims.ofAnother(controller.Workload, pod.At()) {
			w := rs.end.of(controller.Workload)
			w.raced, w.exposed = true, max(w.exposed, min(w.exposed+1, rs.victims))
		}
	}
}
