package sim

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// The scheduler scores every node of a small cluster, and a sample of a large one. A smaller
// sample than its own changes which node a pod gets, and hardly whether it gets one.
const (
	smallCluster   = 100
	scoredNodes    = 12
	preemptedNodes = 3
)

// scheduler binds Pending pods, the highest priority first, and preempts for those that fit nowhere.
type scheduler struct {
	*Run
	active queue
	// unschedulable are the pods that it has refused, with twins together: once one is refused, so are the rest.
	unschedulable []*twins
	byKind        map[twinsKey]*twins
	// These are Run.changes at the last refusal, and when all were last tried again.
	refusedAt, retriedAt int
}

type twinsKey struct {
	template *model.Template
	labels   *model.Labels
	// alone is set for a pod with volumes of its own.
	alone *Replica
}

func keyOf(r *Replica) twinsKey {
	if len(r.Pod.ClaimNames()) > 0 {
		return twinsKey{alone: r}
	}
	return twinsKey{template: r.Pod.Template, labels: r.Pod.Labels}
}

type twins struct {
	replicas []*Replica
	priority int32
	// obstacle is shared with the replicas, and refusedAt is Run.changes when it was met.
	obstacle  Obstacle
	refusedAt int
}

// Search is how the scheduler looks for a node in this run.
func (run *Run) Search() placement.Search {
	return run.search(scoredNodes)
}

func (run *Run) search(limit int) placement.Search {
	if len(run.State.Nodes.List) <= smallCluster {
		limit = 0
	}
	return placement.Search{Limit: limit, Rand: run.Rand, Slack: run.slack}
}

// TryPending has the scheduler try the pods that were Pending in the snapshot.
func (run *Run) TryPending() {
	for _, id := range run.pending {
		if r := run.Replica(id); r.State == Pending {
			run.scheduler.active.add(r)
		}
	}
}

func (s *scheduler) watch(r *Replica, _ State) {
	if r.State == Pending {
		s.active.add(r)
	}
}

func (s *scheduler) sync() bool {
	byPriority := func(a, b *Replica) int { return cmp.Compare(b.Pod.Priority(), a.Pod.Priority()) }
	if !slices.IsSortedFunc(s.active.noted, byPriority) {
		slices.SortStableFunc(s.active.noted, byPriority)
	}
	// Among rival rollouts it matters that a waiting pod takes room as soon as that is free.
	retried := s.lags != nil && s.retry()
	return s.active.drain(s.schedule) || retried
}

func (s *scheduler) schedule(r *Replica) {
	var waiting *twins
	if s.changes == s.refusedAt {
		waiting = s.byKind[keyOf(r)]
	}
	switch spec := r.Workload.spec(); {
	case r.State != Pending:
	case r.Pod.Template.OnFargate():
		// Fargate brings a node of its own.
		s.set(r, Starting)
	case spec != nil && spec.NodeName != "" && r.Home != placement.NoNode && s.outage.takes(r.Home):
		r.obstacle = &Obstacle{Code: catalog.ObstacleNoSuitableNode, Cause: NamesItsNode}
	case waiting != nil && waiting.refusedAt == s.changes:
		waiting.add(r)
	default:
		if refusal := s.place(r); refusal.Filter != placement.Passed {
			waiting = s.twinsOf(r)
			s.refusedAt = s.changes
			waiting.obstacle, waiting.refusedAt = refused(refusal), s.changes
			waiting.add(r)
		}
	}
}

func (s *scheduler) twinsOf(r *Replica) *twins {
	if s.byKind == nil {
		s.byKind = map[twinsKey]*twins{}
	}
	return placement.Remember(s.byKind, keyOf(r), func() *twins {
		s.unschedulable = append(s.unschedulable, &twins{priority: r.Pod.Priority()})
		return s.unschedulable[len(s.unschedulable)-1]
	})
}

func (t *twins) add(r *Replica) {
	t.replicas, r.obstacle = append(t.replicas, r), &t.obstacle
}

// retry tries the unschedulable pods again, and says whether the cluster had changed since they were last tried.
func (s *scheduler) retry() bool {
	if s.retriedAt == s.changes || len(s.unschedulable) == 0 {
		return false
	}
	s.retriedAt = s.changes
	if s.outage.Mode == catalog.ModeUpgraded && s.order > 0 {
		// Each has its own back-off, so the pod that has waited longest need not be first on a new node.
		s.Rand.Shuffle(len(s.unschedulable), reflect.Swapper(s.unschedulable))
	}
	slices.SortStableFunc(s.unschedulable, func(a, b *twins) int { return cmp.Compare(b.priority, a.priority) })
	for _, waiting := range s.unschedulable {
		for len(waiting.replicas) > 0 && waiting.refusedAt != s.changes {
			// Its controller may have deleted it meanwhile.
			if r := waiting.replicas[0]; r.obstacle == &waiting.obstacle {
				if refusal := s.place(r); refusal.Filter != placement.Passed {
					waiting.obstacle, waiting.refusedAt = refused(refusal), s.changes
					break
				}
			}
			waiting.replicas = waiting.replicas[1:]
		}
	}
	return true
}

func (s *scheduler) place(r *Replica) placement.Refusal {
	if hook := s.admitter.blocking(r, r.Pod, admission.Bind); hook != nil {
		s.admitter.holdFor(hook, r, func() { s.active.add(r) })
		return placement.Refusal{}
	}
	if s.BeforeScheduling != nil {
		s.BeforeScheduling(r.Pod)
	}
	if nodes := s.bestWithoutItsDisks(r.Pod); len(nodes) > 0 {
		s.State.Bind(r.Pod, nodes[0])
	} else if refusal := s.bind(r.Pod); refusal.Filter != placement.Passed && !s.preempt(r) {
		return refusal
	}
	s.changes++
	s.set(r, Starting)
	return placement.Refusal{}
}

// Best lists the nodes that the scheduler might pick for an unbound pod now.
func (run *Run) Best(pod *placement.Pod) ([]int, placement.Refusal) {
	if run.Avoided != nil {
		run.State.Fork()
		defer run.State.Revert()
		run.State.Taint(run.Avoided, corev1.Taint{Key: "spread-exporter/avoided", Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return run.State.Best(pod, run.Search())
}

func (s *scheduler) bind(pod *placement.Pod) placement.Refusal {
	if s.Avoided == nil {
		return s.State.Place(pod, s.Search())
	}
	best, refusal := s.Best(pod)
	if len(best) > 0 {
		s.State.Bind(pod, best[s.Rand.IntN(len(best))])
	}
	return refusal
}

// bestWithoutItsDisks is empty unless the run asks for such nodes. The scheduler does not look at where
// a disk is attached, so a pod that scores best on that node today does so by luck.
func (s *scheduler) bestWithoutItsDisks(pod *placement.Pod) []int {
	if !s.awayFromDisks || len(pod.ClaimNames()) == 0 {
		return nil
	}
	holders := s.State.Nodes.None()
	for _, disk := range s.State.Attached(pod) {
		for _, node := range s.State.UsedOn(disk) {
			holders.Add(node)
		}
	}
	if holders.Empty() {
		return nil
	}
	s.State.Fork()
	defer s.State.Revert()
	s.State.Taint(holders, placement.Cordon)
	nodes, _ := s.State.Best(pod, s.Search())
	return nodes
}

// preempt takes the victims away at once, since the node is kept for the pod while they stop.
func (s *scheduler) preempt(r *Replica) bool {
	found := s.State.Preempt(r.Pod, s.search(preemptedNodes), func(b *model.Budget) int { return s.budget(b).allowed() })
	if found == nil {
		return false
	}
	for _, pod := range found.Victims {
		victim := s.Replica(pod.ID)
		if victim.Pod != pod {
			// It was terminating, and has been replaced already.
			s.State.Unbind(pod)
			continue
		}
		// One that was only just placed lost a race for room, and never ran there.
		if !victim.Displaced() {
			victim.Disruption = Preempted
		}
		s.Preempted = append(s.Preempted, victim)
		s.remove(victim)
	}
	s.State.Bind(r.Pod, found.Node)
	return true
}
