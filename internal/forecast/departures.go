package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// pace is how many pods leave before the scheduler has placed their replacements.
type pace int

const (
	allTogether pace = iota
	nodeByNode
	podByPod
)

// order is one way in which a scenario's events can fall.
type order struct {
	pace pace
	// byWorkload keeps each workload's pods together, which gives one all the room before the next gets any.
	byWorkload bool
}

// The orders in which each mode is played, over and over with other dice. The first two are the extremes, and
// all that a large scenario gets: pods leave together, which is the worst moment, or one by one. Then the likeliest
// comes most often: silent nodes are evicted from one at a time, and deleted or drained ones nearly at once.
var (
	silentOrders = []order{
		{allTogether, true}, {podByPod, true}, {nodeByNode, false}, {nodeByNode, true}, {nodeByNode, false}, {nodeByNode, true},
	}
	suddenOrders = []order{
		{allTogether, true}, {podByPod, true}, {allTogether, false}, {nodeByNode, false}, {allTogether, true}, {podByPod, false},
	}
)

func (s *stage) order(n int) order {
	if s.Mode == catalog.ModeUnreachable {
		return silentOrders[n%len(silentOrders)]
	}
	return suddenOrders[n%len(suddenOrders)]
}

// departure is a pod's turn to leave its node. Those with the same at and turn leave together, by their draw.
type departure struct {
	*replica
	at         time.Duration
	turn, draw int32
}

// takeNodes stops the pods of nodes that are silent or deleted.
func (p *play) takeNodes() {
	for _, moving := range p.moving {
		r := p.replica(moving.id)
		// A pod that is unready only because its node is down has a sound replacement.
		r.home, r.sound = int(moving.node), r.sound || p.down.Has(int(moving.node))
		if p.silent.Has(r.home) || p.Mode == catalog.ModeDeleted {
			r.displaced = true
			p.setReady(r, false)
		}
	}
	p.noteAtOnce()
}

// displace moves every pod off the affected nodes, as far as it can be.
func (p *play) displace() {
	departures := p.departures()
	for i, d := range departures {
		switch {
		case p.silent.Has(d.home):
			p.evictFromSilentNode(d.replica)
		case p.Mode == catalog.ModeDeleted:
			p.replace(d.replica)
		case !d.displaced:
			p.offer(d.replica)
		}
		last := i == len(departures)-1
		if last && p.Mode == catalog.ModeDrained {
			p.noteAtOnce()
		}
		if last || p.pace == podByPod || departures[i+1].at != d.at || departures[i+1].turn != d.turn {
			p.proceed()
		}
	}
}

func (p *play) departures() []departure {
	draws, turns := p.dice.Perm(len(p.workloads)), p.turns()
	departures := p.scratch.departures
	for _, moving := range p.moving {
		d := departure{replica: p.replica(moving.id), draw: p.dice.Int32()}
		zone := p.lifecycle[d.home]
		if !p.setTimes(d.replica, zone) {
			continue
		}
		if p.byWorkload {
			d.draw = int32(draws[d.workload])
		}
		d.at = d.from
		switch {
		case p.Mode == catalog.ModeDrained && zone != nil:
			// Its node was down before the drain began.
			d.at = -1
		case p.pace != nodeByNode:
		case zone != nil:
			d.at += time.Duration(turns[d.home]) * zone.interval
		default:
			d.turn = turns[d.home]
		}
		departures = append(departures, d)
	}
	slices.SortFunc(departures, func(a, b departure) int {
		switch {
		case a.at != b.at:
			return cmp.Compare(a.at, b.at)
		case a.turn != b.turn:
			return cmp.Compare(a.turn, b.turn)
		}
		return cmp.Compare(a.draw, b.draw)
	})
	return departures
}

// turns draws each affected node's place in line. The silent nodes of each zone form a line of their own.
func (p *play) turns() []int32 {
	turns, ahead := make([]int32, len(p.state.Nodes.List)), map[*lifecycleZone]int32{}
	for _, node := range p.dice.Perm(len(turns)) {
		if p.lost.Has(node) || p.silent.Has(node) {
			turns[node] = ahead[p.lifecycle[node]]
			ahead[p.lifecycle[node]]++
		}
	}
	return turns
}

// setTimes works out when a replica leaves its node, and says whether it ever does.
func (p *play) setTimes(r *replica, zone *lifecycleZone) bool {
	tolerates := r.pod.Template.Scheduling.UnreachableSeconds
	switch {
	case zone == nil && p.Mode == catalog.ModeDeleted:
		r.from, r.by = orphanDeletion, orphanDeletion
	case zone == nil:
	case zone.everywhere:
		r.fate = fate{code: catalog.ObstacleNeverEvicted, cause: everyZoneFailed}
	case zone.interval == 0:
		r.fate = fate{code: catalog.ObstacleNeverEvicted, cause: zonePartlyFailed}
	case tolerates == model.Forever:
		r.fate = fate{code: catalog.ObstacleNeverEvicted, cause: toleratesForever}
	default:
		r.from = nodeMonitorGrace + time.Duration(tolerates)*time.Second
		r.by = r.from + time.Duration(max(zone.failed-1, 0))*zone.interval
	}
	return r.code != catalog.ObstacleNeverEvicted
}

// evictFromSilentNode starts a deletion that no kubelet will finish.
func (p *play) evictFromSilentNode(r *replica) {
	if r.replaced {
		return
	}
	p.state.Terminate(r.pod)
	if r.kind == remakes {
		r.code, p.changed = catalog.ObstacleStuckTerminating, true
	} else {
		p.replace(r)
	}
}
