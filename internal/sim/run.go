package sim

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// An actor stands for one of Kubernetes' controllers. Like them, actors do not call each other:
// each watches the replicas, and changes them through the Run.
type actor interface {
	// watch is told of each change of a replica's state. It only takes note.
	watch(r *Replica, was State)
	// sync acts on what was noted, and says whether it did anything.
	sync() bool
}

// queue is an actor's work.
type queue struct {
	noted, done []*Replica
}

func (q *queue) add(r *Replica) {
	q.noted = append(q.noted, r)
}

// drain handles what has been noted so far, and says whether that was anything.
func (q *queue) drain(handle func(*Replica)) bool {
	round := q.noted
	q.noted, q.done = q.done[:0], round
	for _, r := range round {
		handle(r)
	}
	return len(round) > 0
}

// Run is one way in which events can fall. End it with Revert or Commit before starting another.
//
//	run := cluster.Start(0)
//	defer run.Revert()
//	run.Evict(pod)
//	run.Settle()
type Run struct {
	*Cluster
	// Rand settles what Kubernetes leaves to chance.
	Rand *rand.Rand
	// Lingering says that a pod which stops promptly still holds its room when its replacement is first tried.
	Lingering bool
	// awayFromDisks says that a pod goes to another node than the one that has its disk, if another would take it.
	awayFromDisks bool
	// slack is as in placement.Search.
	slack int
	// lags, if set, has the actors work at different speeds.
	lags []float64
	// BeforeScheduling, if set, is called each time that the scheduler is about to try a pod.
	BeforeScheduling func(*placement.Pod)
	// Avoided, if set, are nodes that have a PreferNoSchedule taint for this run alone.
	Avoided placement.Set
	// Preempted are the replicas whose pod the scheduler has deleted to make room.
	Preempted []*Replica
	// Touched are the replicas that the run has looked at, in that order.
	Touched []*Replica

	order  int
	now    time.Duration
	events []event
	// lastReady is when a pod last became ready.
	lastReady time.Duration
	// changes counts the pods that have come to a node or begun to leave one, so that an actor can tell when to try again.
	changes int
	// moved are the counts of ready pods that have changed.
	moved []*Availability
	free  []Replica

	actors       []actor
	statefulSets *statefulSetController
	scheduler    *scheduler
	evictions    *evictionAPI
	admitter     *admitter
}

type event struct {
	at     time.Duration
	happen func()
}

// Start begins a run. Each order has its own luck.
func (c *Cluster) Start(order int) *Run {
	c.State.Fork()
	run := &Run{Cluster: c, order: order, Rand: rand.New(rand.NewPCG(uint64(order), 0)), free: c.spare}
	run.statefulSets = &statefulSetController{Run: run}
	run.admitter, run.scheduler, run.evictions = &admitter{Run: run}, &scheduler{Run: run}, &evictionAPI{Run: run}
	// They take turns in the order in which a new pod meets them. A rollout puts its Deployment first.
	run.actors = []actor{
		&replicaSetController{Run: run}, &jobController{Run: run}, run.statefulSets,
		run.admitter, run.scheduler, &kubelet{Run: run}, run.evictions,
	}
	return run
}

// at adds an event. Those of one time happen in the order in which they were added.
func (run *Run) at(when time.Duration, happen func()) {
	i := sort.Search(len(run.events), func(i int) bool { return run.events[i].at > when })
	run.events = slices.Insert(run.events, i, event{when, happen})
}

// inLull says that no event is due for a while, which is when pods that wait are tried again.
// Trying them after every event would change little, and cost the square of their number.
func (run *Run) inLull() bool {
	return len(run.events) == 0 || run.events[0].at > run.now+promptTermination
}

// Settle plays until nothing more would happen.
func (run *Run) Settle() {
	for {
		if run.takeTurns(run.lags) || run.lags != nil && run.takeTurns(nil) {
			continue
		}
		if run.inLull() && run.scheduler.retry() {
			continue
		}
		if len(run.events) == 0 {
			return
		}
		next := run.events[0]
		run.events, run.now = run.events[1:], max(run.now, next.at)
		next.happen()
	}
}

// takeTurns says whether any actor did anything. Each misses its turn by the chance that lags gives it.
func (run *Run) takeTurns(lags []float64) (busy bool) {
	for i, a := range run.actors {
		if i >= len(lags) || run.Rand.Float64() >= lags[i] {
			busy = a.sync() || busy
		}
	}
	return busy
}

// Replica gives the replica of a pod's ID.
func (run *Run) Replica(id int32) *Replica {
	record := &run.records[id]
	if record.replica == nil {
		if len(run.free) == cap(run.free) {
			run.free = make([]Replica, 0, max(len(run.Touched)/8, 8))
		}
		run.free = append(run.free, Replica{
			Controller: record.controller, Pod: record.pod, Original: record.pod, Home: record.pod.At(), State: record.state, Was: record.state,
		})
		record.replica = &run.free[len(run.free)-1]
		run.Touched = append(run.Touched, record.replica)
	}
	return record.replica
}

// Undisturbed yields the ready pods that have stayed where they were, with their controllers.
func (run *Run) Undisturbed() iter.Seq2[*placement.Pod, *Controller] {
	return func(yield func(*placement.Pod, *Controller) bool) {
		for i := range run.records {
			r := &run.records[i]
			if r.state == Ready && r.pod.At() != placement.NoNode && (r.replica == nil || !r.replica.Displaced()) && !yield(r.pod, r.controller) {
				return
			}
		}
	}
}

// set changes a replica's state, and tells every actor.
func (run *Run) set(r *Replica, state State) {
	was := r.State
	if r.State, r.obstacle = state, nil; was == Ready {
		run.countReady(r, -1)
	}
	if state == Ready {
		run.countReady(r, 1)
		run.lastReady = run.now
	}
	for _, a := range run.actors {
		a.watch(r, was)
	}
}

// addReplica gives a workload one more place, which has no pod yet. It counts toward the thresholds of the first.
func (run *Run) addReplica(controller *Controller, made *model.Pod) *Replica {
	pod, w := run.State.NewPod(made), controller.Workload
	run.records = append(run.records, record{pod: pod, controller: controller})
	w.replicas = append(w.replicas, pod.ID)
	if thresholds := run.thresholdsOf[w.replicas[0]]; thresholds != nil {
		run.thresholdsOf[pod.ID] = thresholds
	}
	run.State.OnRevert(func() {
		run.records, w.replicas = run.records[:pod.ID], w.replicas[:len(w.replicas)-1]
		delete(run.thresholdsOf, pod.ID)
	})
	return run.Replica(pod.ID)
}

// delete starts the deletion of a replica's pod. Its kubelet ends that.
func (run *Run) delete(r *Replica, why Disruption) {
	if !r.Displaced() || why == Updated || why == ScaledDown {
		r.Disruption = why
	}
	if r.Pod.At() == placement.NoNode {
		run.set(r, Missing)
		return
	}
	run.changes++
	if run.stopsAtOnce(r.Pod) && run.holdsDeletion(r) == nil {
		run.remove(r)
		return
	}
	run.State.Terminate(r.Pod)
	run.set(r, Terminating)
}

// remove takes a replica's pod out of the cluster.
func (run *Run) remove(r *Replica) {
	run.State.Unbind(r.Pod)
	run.changes++
	run.set(r, Missing)
}

// Revert takes the run back.
func (run *Run) Revert() {
	for _, r := range run.Touched {
		run.records[r.Pod.ID].replica = nil
	}
	for _, count := range run.moved {
		count.reset(count.Before)
	}
	run.State.Revert()
}

// Commit makes the end of the run the start of the next.
func (run *Run) Commit() {
	for _, r := range run.Touched {
		id, before := r.Pod.ID, run.records[r.Pod.ID]
		before.replica = nil
		run.records[id] = record{pod: r.Pod, controller: r.Controller, state: r.State}
		run.State.OnRevert(func() { run.records[id] = before })
	}
	for _, count := range run.moved {
		before := count.Before
		count.reset(count.Ready)
		run.State.OnRevert(func() { count.reset(before) })
	}
	run.State.Commit()
}
