// Package rebalance tries remedies for drift on a fork of the placement state. Workloads go in;
// what the descheduler, evictions by hand or a rollout would really do to them comes out.
// It does no I/O, and repeats exactly.
package rebalance

import (
	"math/rand/v2"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

const (
	// scoredNodes is how many feasible nodes are scored. The scheduler scores as many in a cluster
	// of up to 200 nodes, and more in a larger one. A fixed number keeps the cost of a move flat.
	scoredNodes = 100

	// A remedy is played several times, since ties and timing vary. It gets fewer
	// plays the more moves it has, and the more all remedies have, so that a large plan stays quick.
	fewestPlays, mostPlays = 3, 24
	movesOfOne, movesOfAll = 96, 12000
)

// Player holds a cluster on which remedies are tried. One that works stays applied, so that the
// next meets the room that it has left. It is not safe for concurrent use.
type Player struct {
	state *placement.State
	index *workloads.Index
	// allMoves and allPods are summed over the chosen workloads.
	allMoves, allPods int
	// wide are the constraints, by namespace, that count more than their own workload's pods.
	wide map[string][]*spread.Standing
}

// NewPlayer takes a snapshot with its indexes, and the workloads that remedies will be tried on.
func NewPlayer(snapshot *model.Snapshot, nodes *placement.Nodes, index *workloads.Index, chosen []*spread.Workload) *Player {
	p := &Player{state: placement.NewState(snapshot, nodes), index: index, wide: map[string][]*spread.Standing{}}
	for _, w := range chosen {
		p.allMoves += w.MinMoves()
		p.allPods += len(w.Pods)
		for _, s := range w.Constraints {
			known := func(other *spread.Standing) bool { return other.Figures == s.Figures }
			if s.Measured && s.Pods > len(w.Pods) && !slices.ContainsFunc(p.wide[w.Namespace], known) {
				p.wide[w.Namespace] = append(p.wide[w.Namespace], s)
			}
		}
	}
	return p
}

func (p *Player) plays(g Group) int {
	plays := min(movesOfOne/max(g.gravest().MinMoves, 1), movesOfAll/max(p.allMoves, 1))
	return min(max(plays, fewestPlays), mostPlays)
}

// Apart runs trials, and then takes back all that they applied.
func (p *Player) Apart(trials func()) {
	p.state.Fork()
	defer p.state.Revert()
	trials()
}

// Group is drifted workloads of one namespace that move together, as they share a constraint. Mostly there is one.
type Group struct {
	Workloads []*spread.Workload
	// Evictable says which of their pods may be evicted.
	Evictable func(*model.Pod) bool
	// Constraint is the one to mend, if it is not the first workload's gravest.
	Constraint *spread.Standing
	// Steer has moves by hand steered even where they need not be.
	Steer bool
}

func (g Group) gravest() *spread.Standing {
	if g.Constraint != nil {
		return g.Constraint
	}
	return g.Workloads[0].Drifted()[0]
}

// trial is one group on the player's cluster.
type trial struct {
	*placement.State
	// tallies has each distinct constraint of the group, the gravest first. Others are those
	// of other workloads that count its pods too.
	tallies, others []*tally
	evictable       map[*placement.Pod]bool
	plays           int
	dice            *rand.Rand
	// lingering says that an evicted pod still holds its room when its replacement is placed.
	lingering bool
}

func (p *Player) newTrial(g Group) *trial {
	t := &trial{State: p.state, plays: p.plays(g), evictable: map[*placement.Pod]bool{}}
	standings := []*spread.Standing{g.gravest()}
	for _, w := range g.Workloads {
		standings = append(standings, w.Constraints...)
		for _, pod := range w.Pods {
			t.evictable[p.state.Find(pod)] = g.Evictable(pod)
		}
	}
	for _, s := range standings {
		same := func(other *tally) bool {
			return other.TopologyKey == s.TopologyKey && other.MaxSkew == s.MaxSkew && other.Selector.Text == s.Selector.Text
		}
		if s.Measured && !slices.ContainsFunc(t.tallies, same) {
			t.tallies = append(t.tallies, p.newTally(g.Workloads[0].Namespace, s))
		}
	}
	for _, s := range p.wide[g.Workloads[0].Namespace] {
		countsPodsOf := func(w *spread.Workload) bool { return s.Selector.Matches(w.Pods[0].Labels.Set) }
		if slices.ContainsFunc(g.Workloads, countsPodsOf) {
			t.others = append(t.others, p.newTally(g.Workloads[0].Namespace, s))
		}
	}
	return t
}

// start begins one of several plays. Revert or Commit ends it.
func (t *trial) start(play int) {
	t.Fork()
	t.dice, t.lingering = rand.New(rand.NewPCG(uint64(play), 1)), play%2 == 1
}

func (t *trial) search() placement.Search {
	return placement.Search{Limit: scoredNodes, Rand: t.dice}
}

// evict takes the pods off their nodes, and has place choose a node for each replacement in turn.
// It stops at the first for which place returns NoNode. Each pod stands in for its own replacement afterwards.
func (t *trial) evict(pods []*placement.Pod, place func(replacement *placement.Pod) int) bool {
	for _, pod := range pods {
		if t.lingering {
			t.Terminate(pod)
		} else {
			t.Unbind(pod)
		}
	}
	replacements := make([]*placement.Pod, len(pods))
	for i, pod := range pods {
		replacements[i] = t.Successor(pod, nil)
		node := place(replacements[i])
		if node == placement.NoNode {
			return false
		}
		t.Bind(replacements[i], node)
	}
	for i, pod := range pods {
		t.Bind(pod, replacements[i].At())
		t.Unbind(replacements[i])
	}
	return true
}

// Unplayable says why the scheduling of a workload's pods cannot be played, and is empty if it can.
func Unplayable(w *spread.Workload) string {
	if detail := workloads.Detail(w); detail != nil && detail.Gated {
		return "they wait for a scheduling gate"
	}
	for _, pod := range w.Pods {
		switch template := pod.Template; {
		case template.Scheduler != "":
			return "the scheduler " + template.Scheduler + " places them"
		case template.Scheduling.DeviceClaims:
			return "they claim devices"
		case template.Scheduling.Gang:
			return "they are scheduled as a group"
		}
	}
	return ""
}
