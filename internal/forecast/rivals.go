package forecast

import (
	"math"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// race is who wanted which nodes, at the end of a play.
type race struct {
	// starved has the nodes that had room, before other pods came, for a pod that now lacks it.
	// For a pod that was preempted, it and victims have every node that the pod may go to.
	starved, victims *wishes
	// These are the highest priorities of those pods.
	highestStarved, highestVictim int32
	victimCount                   int
}

// wishes are the nodes that workloads want.
type wishes struct {
	byWorkload map[int]placement.Set
	// wanted nodes are in one of those sets, and disputed ones in several.
	wanted, disputed placement.Set
}

func newWishes(nodes *placement.Nodes) *wishes {
	return &wishes{map[int]placement.Set{}, nodes.None(), nodes.None()}
}

func (w *wishes) add(workload int, nodes placement.Set) {
	added := nodes
	if known := w.byWorkload[workload]; known != nil {
		added, nodes = nodes.Without(known), nodes.Or(known)
	}
	w.byWorkload[workload] = nodes
	w.disputed.Include(w.wanted.And(added))
	w.wanted.Include(added)
}

func (w *wishes) ofAnother(workload, node int) bool {
	own := w.byWorkload[workload]
	return w.disputed.Has(node) || w.wanted.Has(node) && (own == nil || !own.Has(node))
}

// markRivals makes up for the orders that were not played. When a pod ends without room, the workloads
// that took room which it could have had are contested too, unless there is enough for them to come last.
func (p *play) markRivals(end *ending) {
	if p.raceJudged {
		return
	}
	var starved, placed []*replica
	for _, r := range p.touched {
		switch {
		case r.refusal.Filter == placement.Room:
			starved = append(starved, r)
		case r.pod.At() != placement.NoNode && (r.replaced || r.home == placement.NoNode):
			placed = append(placed, r)
		}
	}
	if len(starved) == 0 {
		return
	}
	race := p.newRace(starved, placed)
	p.raceJudged = !race.starved.wanted.Empty()
	race.markLosers(end, placed)
	p.markWinners(end, race, placed)
	p.markSpared(end, race)
}

func (p *play) newRace(starved, placed []*replica) *race {
	nodes := p.state.Nodes
	race := &race{starved: newWishes(nodes), victims: newWishes(nodes), highestStarved: math.MinInt32, highestVictim: math.MinInt32}
	arrivals := make([]*placement.Pod, len(placed))
	for i, r := range placed {
		arrivals[i] = r.pod
	}
	type kind struct {
		template  *model.Template
		preempted bool
	}
	hadRoom, seen := p.state.RoomWithout(arrivals), map[kind]bool{}
	for _, r := range starved {
		if r.preempted {
			race.victimCount++
		}
		if seen[kind{r.pod.Template, r.preempted}] && len(r.pod.ClaimNames()) == 0 {
			continue
		}
		seen[kind{r.pod.Template, r.preempted}] = true
		wanted := p.state.Candidates(r.pod)
		if r.preempted {
			race.highestVictim = max(race.highestVictim, r.pod.Priority())
			race.victims.add(r.workload, wanted)
		} else {
			wanted.Keep(hadRoom(r.pod))
		}
		if !wanted.Empty() {
			race.highestStarved = max(race.highestStarved, r.pod.Priority())
			race.starved.add(r.workload, wanted)
		}
	}
	return race
}

// markLosers leaves out a workload that only its own pods, or pods that can preempt it, have kept from room.
func (race *race) markLosers(end *ending, placed []*replica) {
	for workload, nodes := range race.starved.byWorkload {
		for _, r := range placed {
			if r.workload != workload && nodes.Has(r.pod.At()) && race.couldLose(r) {
				end.workloads[workload].raced = true
				break
			}
		}
	}
}

func (race *race) couldLose(r *replica) bool {
	return r.pod.Priority() <= race.highestStarved || r.pod.Template.Scheduling.NeverPreempts
}

func (p *play) markWinners(end *ending, race *race, placed []*replica) {
	winners := make([][]*replica, len(p.workloads))
	for _, r := range placed {
		if r.ready && race.starved.ofAnother(r.workload, r.pod.At()) && race.couldLose(r) {
			winners[r.workload] = append(winners[r.workload], r)
		}
	}
	for workload, replicas := range winners {
		if left := p.leftOverIfLast(replicas); left > 0 {
			end.workloads[workload].raced, end.workloads[workload].exposed = true, left
		}
	}
}

// leftOverIfLast counts the replicas that would find no node, had the room that they have gone to others.
func (p *play) leftOverIfLast(replicas []*replica) int {
	p.state.Fork()
	defer p.state.Revert()
	for i, r := range replicas {
		p.state.Terminate(r.pod)
		if p.state.Place(p.state.Successor(r.pod, nil), placement.Search{Limit: 1}).Filter != placement.Passed {
			return len(replicas) - i
		}
	}
	return 0
}

// markSpared finds the pods that could as well have been preempted, in place of another workload's.
func (p *play) markSpared(end *ending, race *race) {
	if race.victimCount == 0 {
		return
	}
	for id := range int32(p.state.Len()) {
		pod, c, r := p.pod(id), p.controllers[id], p.replicas[id]
		if c.kind == staysPut || pod.At() == placement.NoNode || r != nil && r.displaced {
			continue
		}
		if pod.Priority() <= race.highestVictim && race.victims.ofAnother(c.workload, pod.At()) && p.servingPods.Has(int(id)) {
			w := p.standingIn(end, c.workload)
			w.raced = true
			if w.exposed < race.victimCount {
				w.exposed++
			}
		}
	}
}
