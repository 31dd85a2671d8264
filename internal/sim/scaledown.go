package sim

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// A large revision is ranked again only once a share of it has gone, so that the work does not grow with the square.
const rankings = 32

// oldReplicaSets give up their pods as a ReplicaSet does: the unscheduled, the unready, and then
// those of the nodes that have most of the workload's pods, of either revision.
type oldReplicaSets struct {
	*Run
	replicas []*Replica
	// leaving are the pods whose deletion has begun.
	leaving []*placement.Pod
	// turn settles ties, as the pods' ages would.
	turn        map[*Replica]int
	onNode      map[int]int
	sinceRanked int
}

func (run *Run) newOldReplicaSets(w *Workload) *oldReplicaSets {
	old := &oldReplicaSets{Run: run, turn: map[*Replica]int{}, onNode: map[int]int{}, sinceRanked: math.MaxInt32}
	for _, id := range w.replicas {
		switch run.records[id].state {
		case Missing:
		case Terminating:
			old.leaving = append(old.leaving, run.Pod(id))
		default:
			old.replicas = append(old.replicas, run.Replica(id))
		}
	}
	run.Rand.Shuffle(len(old.replicas), reflect.Swapper(old.replicas))
	byZone := map[int][]*Replica{}
	for i, r := range old.replicas {
		old.turn[r] = i
		if node := r.Pod.At(); node != placement.NoNode {
			old.onNode[node]++
			byZone[run.Zones.DomainOf(node)] = append(byZone[run.Zones.DomainOf(node)], r)
		}
	}
	// A rollout can stall when the old pods of a full zone are the last to go. A random
	// order seldom has that, so every other run keeps one zone's pods to the end.
	if zones := slices.Sorted(maps.Keys(byZone)); run.order%2 == 1 && len(zones) > 0 {
		for _, r := range byZone[zones[run.order/2%len(zones)]] {
			old.turn[r] += len(old.replicas)
		}
	}
	return old
}

func (old *oldReplicaSets) scaleUp(pods int) {
	for len(old.replicas) > 0 && len(old.replicas) < pods {
		r := old.addReplica(old.replicas[0].Controller, old.replicas[0].Pod.Pod)
		old.replicas = append(old.replicas, r)
		old.submit(r, r.Pod)
	}
}

func (old *oldReplicaSets) rank(r *Replica) int {
	switch r.State {
	case Missing, Pending:
		return math.MaxInt
	case Ready:
		return old.onNode[r.Pod.At()]
	}
	return math.MaxInt - 1
}

// sort puts first the pods that go first. Each is ranked once, as ranking within the comparison would be most of a large rollout's work.
func (old *oldReplicaSets) sort() {
	type ranked struct {
		*Replica
		rank, turn int
	}
	line := make([]ranked, len(old.replicas))
	for i, r := range old.replicas {
		line[i] = ranked{r, old.rank(r), old.turn[r]}
	}
	slices.SortFunc(line, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.rank, a.rank), a.turn-b.turn) })
	for i := range line {
		old.replicas[i] = line[i].Replica
	}
}

// scaleDown leaves so many pods, and says whether there were more. Those that go together are ranked together, so they may all leave one node.
func (old *oldReplicaSets) scaleDown(pods int) bool {
	surplus := len(old.replicas) - max(pods, 0)
	if surplus <= 0 {
		return false
	}
	if old.sinceRanked >= len(old.replicas)/rankings {
		old.sort()
		old.sinceRanked = 0
	}
	for _, r := range old.replicas[:surplus] {
		old.onNode[r.Pod.At()]--
		old.leaving = append(old.leaving, r.Pod)
		old.delete(r, ScaledDown)
	}
	old.replicas, old.sinceRanked = old.replicas[surplus:], old.sinceRanked+surplus
	return true
}

// stillLeaving gives an old pod that is not yet gone, or nil.
func (old *oldReplicaSets) stillLeaving() *placement.Pod {
	for len(old.leaving) > 0 && old.leaving[0].At() == placement.NoNode {
		old.leaving = old.leaving[1:]
	}
	if len(old.leaving) == 0 {
		return nil
	}
	return old.leaving[0]
}
