package sim

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Outage is nodes that go silent, are deleted or are drained. Its runs share it.
type Outage struct {
	Mode catalog.Mode
	// Lost are its nodes. Of the nodes that remain, Silent ones have no kubelet to answer for them.
	Lost, Silent placement.Set
	// LostPods counts the pods on lost nodes that a controller might move.
	LostPods int
	// Moves is how many pods a run may have to place.
	Moves int

	cluster *Cluster
	// moving are those pods and the ones on silent nodes.
	moving []departure
	// daemons are the pods that stop with their nodes, and that something needs.
	daemons    []int32
	departures []departure
	lifecycle  []*lifecycleZone
}

// departure is a pod's turn to leave its node. Those with the same at and turn leave together, by their draw.
type departure struct {
	at                   time.Duration
	id, node, turn, draw int32
}

func (o *Outage) takes(node int) bool {
	return o.Lost.Has(node) || o.Silent.Has(node)
}

// Lose takes nodes away, and moves no pod yet. Call it within Apart.
func (c *Cluster) Lose(nodes placement.Set, mode catalog.Mode) *Outage {
	o := &Outage{cluster: c, Mode: mode, Lost: nodes, Silent: c.NotReady}
	switch mode {
	case catalog.ModeUnreachable:
		o.Silent = c.NotReady.Or(nodes)
	case catalog.ModeDeleted:
		o.Silent = c.NotReady.Without(nodes)
	}
	o.lifecycle = o.lifecycleZones(c.State.Nodes.List)
	for id := range c.records {
		r := &c.records[id]
		node := r.pod.At()
		if w := r.controller.Workload; r.controller.Kind == DaemonSet && r.state == Ready && (w.Needed || len(w.Services) > 0) &&
			node != placement.NoNode && nodes.Has(node) && mode != catalog.ModeDrained {
			o.daemons = append(o.daemons, int32(id))
		}
		// A ReplicaSet has replaced its terminating pods already.
		if node == placement.NoNode || !o.takes(node) || r.controller.Kind == DaemonSet || r.state == Terminating && !r.controller.awaitsDeletion() {
			continue
		}
		if o.moving = append(o.moving, departure{id: int32(id), node: int32(node)}); nodes.Has(node) {
			o.LostPods++
		}
	}
	o.Moves, c.spare = len(o.moving)+len(c.pending), slices.Grow(c.spare, len(o.moving))

	switch mode {
	case catalog.ModeUnreachable:
		c.State.Taint(nodes, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
		c.State.Taint(nodes, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	case catalog.ModeDeleted:
		c.State.Delete(nodes)
	case catalog.ModeDrained:
		c.State.Taint(nodes, placement.Cordon)
	}
	assign(c, &c.outage, o)
	return o
}

// pace is how many pods leave before the scheduler has placed their replacements.
type pace int

const (
	allTogether pace = iota
	nodeByNode
	podByPod
)

// sequence is one way in which the pods can leave.
type sequence struct {
	pace pace
	// byWorkload keeps each workload's pods together, which gives one all the room before the next gets any.
	byWorkload bool
}

// The sequences in which each mode is played, over and over with other luck. The first two are the extremes, and
// all that a large outage gets: pods leave together, which is the worst moment, or one by one. Then the likeliest
// comes most often: silent nodes are evicted from one at a time, and deleted or drained ones nearly at once.
var (
	silentSequences = []sequence{
		{allTogether, true}, {podByPod, true}, {nodeByNode, false}, {nodeByNode, true}, {nodeByNode, false}, {nodeByNode, true},
	}
	suddenSequences = []sequence{
		{allTogether, true}, {podByPod, true}, {allTogether, false}, {nodeByNode, false}, {allTogether, true}, {podByPod, false},
	}
)

// Play plays the outage to its end, in one order. The caller ends the run.
func (o *Outage) Play(order int) *Run {
	run, sequences := o.stopPods(order), suddenSequences
	if o.Mode == catalog.ModeUnreachable {
		sequences = silentSequences
	}
	run.TryPending()
	chosen := sequences[order%len(sequences)]
	o.depart(run, o.lineUp(run, chosen), chosen.pace)
	run.Settle()
	return run
}

// AtOnce plays only the first minutes, in which nothing is replaced. The caller ends the run.
func (o *Outage) AtOnce() *Run {
	run := o.stopPods(0)
	for _, d := range o.moving {
		if r := run.Replica(d.id); !r.Displaced() {
			run.Evict(r)
		}
	}
	run.noteAtOnce()
	return run
}

// stopPods starts a run, in which the pods of silent and deleted nodes have stopped serving.
func (o *Outage) stopPods(order int) *Run {
	run := o.cluster.Start(order)
	for _, id := range o.daemons {
		run.set(run.Replica(id), Unreachable)
	}
	for _, d := range o.moving {
		r := run.Replica(d.id)
		if r.Home = int(d.node); o.Silent.Has(r.Home) || o.Mode == catalog.ModeDeleted {
			if r.Disruption = NodeLost; r.State != Terminating {
				run.set(r, Unreachable)
			}
		}
	}
	run.noteAtOnce()
	return run
}

// lineUp lists the pods that ever leave, in the order in which they do.
func (o *Outage) lineUp(run *Run, chosen sequence) []departure {
	draws, turns := run.Rand.Perm(len(run.Workloads)), o.turns(run)
	o.departures = slices.Grow(o.departures[:0], len(o.moving))
	for _, d := range o.moving {
		r, zone := run.Replica(d.id), o.lifecycle[d.node]
		if zone != nil && !zone.timeEviction(r) {
			continue
		}
		if zone == nil && o.Mode == catalog.ModeDeleted {
			r.delay(orphanDeletion, orphanDeletion)
		}
		if d.at, d.draw = r.From, run.Rand.Int32(); chosen.byWorkload {
			d.draw = int32(draws[r.Workload.Number])
		}
		switch {
		case o.Mode == catalog.ModeDrained && zone != nil:
			// Its node was down before the drain began.
			d.at = -1
		case chosen.pace != nodeByNode:
		case zone != nil:
			d.at += time.Duration(turns[d.node]) * zone.interval
		default:
			d.turn = turns[d.node]
		}
		o.departures = append(o.departures, d)
	}
	slices.SortFunc(o.departures, func(a, b departure) int {
		switch {
		case a.at != b.at:
			return cmp.Compare(a.at, b.at)
		case a.turn != b.turn:
			return cmp.Compare(a.turn, b.turn)
		}
		return cmp.Compare(a.draw, b.draw)
	})
	return o.departures
}

// turns draws each affected node's place in line. The silent nodes of each zone form a line of their own.
func (o *Outage) turns(run *Run) []int32 {
	turns, ahead := make([]int32, len(o.lifecycle)), map[*lifecycleZone]int32{}
	for _, node := range run.Rand.Perm(len(turns)) {
		if o.takes(node) {
			turns[node] = ahead[o.lifecycle[node]]
			ahead[o.lifecycle[node]]++
		}
	}
	return turns
}

// depart adds the event in which the first pods of the line leave. That adds the next.
func (o *Outage) depart(run *Run, line []departure, pace pace) {
	var leave func()
	leave = func() {
		for first := line[0]; len(line) > 0 && line[0].at == first.at && line[0].turn == first.turn; {
			o.leave(run, run.Replica(line[0].id))
			if line = line[1:]; pace == podByPod {
				break
			}
		}
		if len(line) > 0 {
			run.at(line[0].at, leave)
		} else if o.Mode == catalog.ModeDrained {
			run.noteAtOnce()
		}
	}
	if len(line) > 0 {
		run.at(line[0].at, leave)
	}
}

func (o *Outage) leave(run *Run, r *Replica) {
	switch {
	case r.Replaced() || r.State == Missing:
		// It was preempted first.
	case o.Silent.Has(r.Home) || o.Mode == catalog.ModeDeleted:
		o.deleteLost(run, r)
	default:
		run.Evict(r)
	}
}

// deleteLost takes several requests, of which a dead webhook can refuse any. The node comes first, unless it is gone or was silent already.
func (o *Outage) deleteLost(run *Run, r *Replica) {
	requests := []admission.Operation{admission.MarkNode, admission.Taint, admission.UpdateStatus, admission.Delete}
	if !o.Silent.Has(r.Home) || run.NotReady.Has(r.Home) {
		requests = requests[2:]
	}
	if hook := run.admitter.blocking(r, r.Pod, requests...); hook != nil {
		run.admitter.holdFor(hook, r, func() { o.deleteLost(run, r) })
	} else {
		run.delete(r, NodeLost)
	}
}
