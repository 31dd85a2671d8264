package forecast

import (
	"math/rand/v2"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// play is a scenario in one order of events.
type play struct {
	*stage
	order
	dice *rand.Rand

	touched []*replica
	// spare is where the next replica goes.
	spare []replica
	// queue is for the scheduler, waiting is what it has refused, and starting what it has just bound.
	queue, waiting, starting []*replica
	// changed says that a pod has come or gone since those that wait were last tried.
	changed bool

	// These have an entry for each workload and threshold whose count of ready pods has moved.
	workloadTallies, thresholdTallies map[int]*tally
	budgets                           map[*model.Budget]*budget
	// refilled are budgets that hold pods, and have gained a ready one since they were last asked.
	refilled []*budget
	// settled is how many members of each StatefulSet, from the first, are known to be ready.
	settled map[*orderedSet]int
}

// tally follows a count of ready pods.
type tally struct {
	ready, lowest, atOnce int
}

// replica is one of a workload's places, which a pod and then its replacements fill.
type replica struct {
	*controller
	pod *placement.Pod
	// home is the node that it started on, or NoNode.
	home int
	// wasReady is its state at the start. Sound says that it is ready whenever it has a working node.
	wasReady, sound, ready bool
	// displaced says that it has left its home, and replaced that a new pod has been made for it.
	displaced, replaced bool
	preempted           bool
	// unmade says that its StatefulSet has yet to make it again.
	unmade bool
	// from and by bound the time at which its replacement is made.
	from, by time.Duration
	// fate is why it is not ready, or is held. It is zero once the replica runs again.
	fate
	// unknown is the controller's doubt, or one of the replica's own.
	unknown string
}

// play plays the stage in its nth order, and takes that back.
func (s *stage) play(n int) *ending {
	s.state.Fork()
	defer s.state.Revert()
	p := s.newPlay(n)
	defer p.close()

	p.takeNodes()
	for _, pending := range s.pending {
		r := p.replica(pending.id)
		r.sound = r.pod.Node == "" && !pending.unexplained && r.doubt == ""
		p.queue = append(p.queue, r)
	}
	p.schedule()
	p.displace()
	for p.changed {
		p.changed = false
		p.queue, p.waiting = p.waiting, p.queue
		p.proceed()
	}
	end := p.end()
	p.markRivals(end)
	return end
}

func (s *stage) newPlay(n int) *play {
	return &play{
		spare: s.scratch.replicas, touched: s.scratch.touched,
		queue: s.scratch.queue, waiting: s.scratch.waiting, starting: s.scratch.starting,
		stage: s, order: s.order(n), dice: rand.New(rand.NewPCG(uint64(n), 0)),
		workloadTallies: map[int]*tally{}, thresholdTallies: map[int]*tally{},
		budgets: map[*model.Budget]*budget{}, settled: map[*orderedSet]int{},
	}
}

func (p *play) close() {
	for _, r := range p.touched {
		p.replicas[r.pod.ID] = nil
	}
}

func (p *play) replica(id int32) *replica {
	if p.replicas[id] == nil {
		pod := p.pod(id)
		ready := p.servingPods.Has(int(id))
		if len(p.spare) == cap(p.spare) {
			p.spare = make([]replica, 0, 256)
		}
		p.spare = append(p.spare, replica{
			controller: p.controllers[id], pod: pod, home: pod.At(), wasReady: ready, sound: ready, ready: ready,
		})
		p.replicas[id] = &p.spare[len(p.spare)-1]
		p.touched = append(p.touched, p.replicas[id])
	}
	return p.replicas[id]
}

func (p *play) setReady(r *replica, ready bool) {
	if r.ready == ready {
		return
	}
	r.ready = ready
	step := -1
	if ready {
		step = 1
	}
	tallyOf(p.workloadTallies, r.workload, p.workloads[r.workload].ready).add(step)
	for _, number := range p.thresholdsOf[p.state.ByID(r.pod.ID).Pod] {
		tallyOf(p.thresholdTallies, number, p.thresholds[number].ready).add(step)
	}
	for _, spec := range r.pod.Budgets() {
		b := p.budget(spec)
		b.healthy += step
		if ready && len(b.holds) > 0 && !b.refilled {
			b.refilled = true
			p.refilled = append(p.refilled, b)
		}
	}
	if r.ordered != nil && !ready {
		delete(p.settled, r.ordered)
	}
}

func tallyOf(tallies map[int]*tally, number, ready int) *tally {
	return placement.Remember(tallies, number, func() *tally { return &tally{ready, ready, ready} })
}

func (t *tally) add(step int) {
	t.ready += step
	t.lowest = min(t.lowest, t.ready)
}

// noteAtOnce marks the end of the first minutes.
func (p *play) noteAtOnce() {
	for _, t := range p.workloadTallies {
		t.atOnce = t.ready
	}
}

// remove takes a replica's pod out of the cluster, and lets its controller answer.
func (p *play) remove(r *replica) {
	p.setReady(r, false)
	p.state.Unbind(r.pod)
	p.replace(r)
}

func (p *play) replace(r *replica) {
	r.displaced, r.fate, p.changed = true, fate{}, true
	switch {
	case r.kind == staysPut:
	case r.kind == noController:
		r.code = catalog.ObstacleNoController
	case r.ordered != nil:
		r.unmade = true
		p.advance(r.ordered)
	default:
		p.create(r)
	}
}

func (p *play) create(r *replica) {
	r.pod, r.replaced, r.unmade = p.state.Successor(r.pod, nil), true, false
	p.queue = append(p.queue, r)
}

// advance makes a StatefulSet's first missing pod, if all before it are ready.
func (p *play) advance(set *orderedSet) {
	if first := p.firstUnready(set); first != nil && first.unmade {
		p.create(first)
	}
}

func (p *play) firstUnready(set *orderedSet) *replica {
	i := p.settled[set]
	for i < len(set.members) && p.replica(set.members[i]).ready {
		i++
	}
	p.settled[set] = i
	if i == len(set.members) {
		return nil
	}
	return p.replica(set.members[i])
}

// proceed runs until the scheduler has nothing to do, and no budget lets another pod go.
func (p *play) proceed() {
	p.schedule()
	for len(p.refilled) > 0 {
		p.offerAgain()
		p.schedule()
	}
}
