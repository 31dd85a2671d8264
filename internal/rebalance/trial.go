package rebalance

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// A remedy is played several times, since ties and timing vary. It gets fewer
// runs the more moves it has, and the more all remedies have, so that a large plan stays quick.
const (
	fewestRuns, mostRuns   = 3, 24
	movesOfOne, movesOfAll = 96, 12000
)

// Group is drifted workloads of one namespace that move together, as they share their gravest constraint. Mostly there is one.
type Group []*Workload

// Groups joins the chosen workloads, and keeps their order.
func Groups(candidates []*Workload, chosen func(*Workload) bool) (groups []Group) {
	position := map[ConstraintID]int{}
	for _, w := range candidates {
		if len(w.Drifted) == 0 || !chosen(w) {
			continue
		}
		i := placement.Remember(position, IDOf(w.Namespace, w.Drifted[0]), func() int {
			groups = append(groups, nil)
			return len(groups) - 1
		})
		groups[i] = append(groups[i], w)
	}
	return groups
}

// Gravest is the constraint to mend.
func (g Group) Gravest() *spread.Standing {
	return g[0].Drifted[0]
}

// Trial is an attempt to mend one group, on the cluster as earlier trials have left it.
type Trial struct {
	*Planner
	// Pods are the group's as the snapshot has them, by name.
	Pods []*placement.Pod

	gravest *count
	// limits has the skew at which each constraint that selects those pods must end, at most.
	limits map[*count]int
}

// NewTrial lets no constraint end worse than it was and above its maxSkew. As in the alerts, skew over hostnames is let pass.
func (p *Planner) NewTrial(g Group) *Trial {
	t := &Trial{Planner: p, gravest: p.countOf(g[0].Namespace, g.Gravest())}
	t.limits = map[*count]int{t.gravest: t.gravest.MaxSkew}
	for _, w := range g {
		for _, pod := range w.Subject.Pods {
			found := p.Cluster.State.Find(pod)
			t.Pods = append(t.Pods, found)
			for _, c := range p.ofPod[found.ID] {
				if _, known := t.limits[c]; !known && c.TopologyKey != corev1.LabelHostname {
					t.limits[c] = max(c.MaxSkew, c.skew())
				}
			}
		}
	}
	slices.SortFunc(t.Pods, func(a, b *placement.Pod) int { return strings.Compare(a.Name, b.Name) })
	return t
}

// Try plays a remedy in several runs, and says whether it worked in all. The
// last then stays applied, so that the next trial meets the room that it has left.
func (t *Trial) Try(works func(*sim.Run) bool) bool {
	runs := min(movesOfOne/max(t.gravest.MinMoves, 1), movesOfAll/max(t.allMoves, 1))
	runs = min(max(runs, fewestRuns), mostRuns)
	for order := 0; ; order++ {
		run := t.Cluster.Start(order)
		run.Lingering = order%2 == 1
		worked := works(run)
		if worked && order == runs-1 {
			run.Commit()
			return true
		}
		if run.Revert(); !worked {
			return false
		}
	}
}

// Evict asks for the pods together, and lets the cluster settle. It gives a replica that has no new pod on a node, or nil.
func (t *Trial) Evict(run *sim.Run, replicas ...*sim.Replica) (stuck *sim.Replica) {
	pods, homes := make([]*placement.Pod, len(replicas)), make([]int, len(replicas))
	for i, r := range replicas {
		pods[i], homes[i] = r.Pod, r.Pod.At()
		run.Evict(r)
	}
	run.Settle()
	for i, r := range replicas {
		t.move(r.Pod.ID, homes[i], r.Pod.At())
		if r.Pod == pods[i] || r.Pod.At() == placement.NoNode {
			stuck = cmp.Or(stuck, r)
		}
	}
	return stuck
}

// Mended says that the gravest constraint is met, and that no other has been broken for it.
func (t *Trial) Mended() bool {
	for c, limit := range t.limits {
		if c.skew() > limit {
			return false
		}
	}
	return true
}

// Layout spells the gravest constraint's counts.
func (t *Trial) Layout() string {
	return t.gravest.layout()
}
