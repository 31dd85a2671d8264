package rebalance

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/rollout"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Harden is the lasting fix: the soft constraint on a key becomes DoNotSchedule, with nodeTaintsPolicy Honor.
func Harden(key string) func(*model.Draft) {
	return func(draft *model.Draft) {
		for i := range draft.Constraints {
			if c := &draft.Constraints[i]; c.TopologyKey == key {
				c.Hard, c.HonorTaints = true, true
			}
		}
	}
}

// Rollout is where a rollout would leave a workload.
type Rollout struct {
	// Nodes gives the node of each pod's successor.
	Nodes  map[*model.Pod]string
	Layout string
}

// A rollout is played in several orders, since ties and the choice of old pods vary. A large plan gets fewer.
const (
	mostRollouts = 8
	podsToRoll   = 30_000
)

// RollOut plays a rolling update to a changed template, under matchLabelKeys: the old pods hold their room
// until they go, and do not count for spread. It returns nil unless every order mends the skew.
// An order stalls if a new pod finds no node, or finds one only by preempting.
func (p *Player) RollOut(w *spread.Workload, change func(*model.Draft)) (first *Rollout, stalls bool) {
	t := p.newTrial(Group{Workloads: []*spread.Workload{w}, Evictable: func(*model.Pod) bool { return true }})
	old := slices.SortedFunc(maps.Keys(t.evictable), func(a, b *placement.Pod) int { return int(a.ID - b.ID) })
	template := old[0].Template.Revise(change)
	for play := range min(max(podsToRoll/p.allPods, 1), mostRollouts) {
		played, stalled := t.rollOut(play, old, template, rollout.LivePace(w))
		if played == nil {
			return nil, stalled
		}
		first = cmp.Or(first, played)
	}
	return first, false
}

func (t *trial) rollOut(play int, old []*placement.Pod, template *model.Template, pace rollout.Pace) (_ *Rollout, stalled bool) {
	t.start(play)
	defer t.Revert()
	successors := make([]*placement.Pod, len(old))
	for i, pod := range old {
		t.Terminate(pod)
		changed := *pod.Pod
		changed.Template = template
		successors[i] = t.Successor(pod, &changed)
	}
	end := rollout.Stage{State: t.State, Search: t.search(), Zones: t.tallies[0].topology}.Shuffled(play).AtPace(old, successors, pace)
	if end.Stalled() || len(end.Preempted) > 0 {
		return nil, true
	}
	played := &Rollout{Nodes: map[*model.Pod]string{}}
	for i, pod := range old {
		t.Bind(pod, successors[i].At())
		t.Unbind(successors[i])
		played.Nodes[pod.Pod] = t.Nodes.List[pod.At()].Name
	}
	if !t.mended() {
		return nil, false
	}
	played.Layout = t.tallies[0].layout()
	return played, false
}
