package rollout

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// A large revision is ranked again only once a share of it has gone, so that the work does not grow with the square.
const rankings = 32

// oldRevision gives up its pods as a ReplicaSet does: the unscheduled, the unready, and then
// those of the nodes that have most of the workload's pods, of either revision.
type oldRevision struct {
	pods []*placement.Pod
	// turn settles ties, as the pods' ages would.
	turn        map[*placement.Pod]int
	onNode      map[int]int
	sinceRanked int
}

func (s Stage) newOldRevision(pods []*placement.Pod) *oldRevision {
	old := &oldRevision{pods: pods, turn: map[*placement.Pod]int{}, onNode: map[int]int{}, sinceRanked: len(pods)}
	s.Search.Rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	byZone := map[int][]*placement.Pod{}
	for i, pod := range pods {
		old.turn[pod] = i
		if node := pod.At(); node != placement.NoNode {
			old.onNode[node]++
			byZone[s.Zones.DomainOf(node)] = append(byZone[s.Zones.DomainOf(node)], pod)
		}
	}
	// A full zone stalls a rollout when its old pods lose no tie. Chance seldom plays that, so every other order does.
	if zones := slices.Sorted(maps.Keys(byZone)); s.order%2 == 1 && len(zones) > 0 {
		for _, pod := range byZone[zones[s.order/2%len(zones)]] {
			old.turn[pod] += len(pods)
		}
	}
	return old
}

func (old *oldRevision) rank(pod *placement.Pod) int {
	switch {
	case pod.At() == placement.NoNode:
		return math.MaxInt
	case pod.Node != "" && !pod.Ready:
		return math.MaxInt - 1
	}
	return old.onNode[pod.At()]
}

// scaleDown leaves so many pods. Those that go together are ranked together, so they may all leave one node.
func (s Stage) scaleDown(old *oldRevision, replicas int) {
	surplus := len(old.pods) - max(replicas, 0)
	if surplus <= 0 {
		return
	}
	if old.sinceRanked >= len(old.pods)/rankings {
		slices.SortFunc(old.pods, func(a, b *placement.Pod) int {
			return cmp.Or(cmp.Compare(old.rank(b), old.rank(a)), cmp.Compare(old.turn[a], old.turn[b]))
		})
		old.sinceRanked = 0
	}
	for _, pod := range old.pods[:surplus] {
		old.onNode[pod.At()]--
		s.Unbind(pod)
	}
	old.pods, old.sinceRanked = old.pods[surplus:], old.sinceRanked+surplus
}
