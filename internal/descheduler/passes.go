package descheduler

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// passes plays the spread plugin on one group, as descheduler 0.36 runs it.
type passes struct {
	*rebalance.Trial
	group       rebalance.Group
	constraints []*constraint
}

// constraint is one as the plugin sees it. It counts only the pods that it may evict, and also domains that they cannot use.
type constraint struct {
	*spread.Standing
	topology       *placement.Topology
	nodes, domains placement.Set
	pods           []int32
}

func (a *advisor) newPasses(group rebalance.Group) *passes {
	p := &passes{Trial: a.NewTrial(group), group: group}
	evictable := slices.DeleteFunc(slices.Clone(p.Pods), func(pod *placement.Pod) bool { return a.skips(pod.Pod) })
	index := placement.NewSelectorIndex(evictable, func(pod *placement.Pod) labels.Set { return pod.Labels.Set })
	type identity struct {
		rebalance.ConstraintID
		maxSkew int
	}
	known := map[identity]bool{}
	for _, w := range group {
		for _, s := range w.Subject.Constraints {
			if !s.Measured || known[identity{rebalance.IDOf(w.Namespace, s), s.MaxSkew}] {
				continue
			}
			known[identity{rebalance.IDOf(w.Namespace, s), s.MaxSkew}] = true
			eligibility := a.Nodes.Eligibility(s.Template.Rules)
			c := &constraint{Standing: s, topology: a.Nodes.Topology(s.TopologyKey), nodes: eligibility.CountedNodes(s.Constraint).And(a.Nodes.Up)}
			if c.HonorTaints {
				c.nodes.Keep(eligibility.Tolerated)
			}
			c.domains = c.topology.Domains(c.nodes)
			for _, pod := range index.Selected(s.Selector) {
				c.pods = append(c.pods, pod.ID)
			}
			slices.Sort(c.pods)
			p.constraints = append(p.constraints, c)
		}
	}
	return p
}

// converge gives the middle number of evictions if every run mends the group, and else why one does not.
func (p *passes) converge() (evictions int, failure *rebalance.Reason) {
	var all []int
	p.Try(func(run *sim.Run) bool {
		evictions, failure = p.play(run)
		all = append(all, evictions)
		return failure == nil
	})
	slices.Sort(all)
	return all[len(all)/2], failure
}

// play makes passes until one evicts nothing.
func (p *passes) play(run *sim.Run) (evictions int, failure *rebalance.Reason) {
	// Some returns are harmless. Past this many evictions, luck would have to end them.
	patience := 3
	for _, c := range p.constraints {
		patience += 2 * c.MinMoves
	}
	// A pass gets through as many evictions as the budget allows, or through all if replacements are quick.
	perPass := math.MaxInt
	if run.Rand.IntN(2) == 0 {
		perPass = max(rebalance.Allowed(p.group[0].Subject), p.group.Gravest().MinMoves/10, 1)
	}
	for {
		victims := p.victims(run)
		switch {
		case len(victims) == 0 && p.Mended():
			return evictions, nil
		case len(victims) == 0:
			return evictions, new(rebalance.Reasonf("descheduler_stops", "The descheduler would stop at %s. It counts only the pods that it may evict, "+
				"counts domains that they cannot use, and evicts none that has no room in an emptier one.", p.Layout()))
		case evictions >= patience:
			return evictions, new(rebalance.Reasonf("pods_return", "Replacements would return, because the scheduler's other scores outweigh the constraint. "+
				"After %s the descheduler would leave it at %s, and go on.", terminal.Count(evictions, "eviction"), p.Layout()))
		}
		victims = victims[:min(len(victims), perPass)]
		evictions += len(victims)
		for batch := range slices.Chunk(victims, 1+run.Rand.IntN(len(victims))) {
			if failure := p.evict(run, batch); failure != nil {
				return evictions, failure
			}
		}
	}
}

func (p *passes) evict(run *sim.Run, batch []*sim.Replica) *rebalance.Reason {
	switch stuck := p.Evict(run, batch...); {
	case len(run.Preempted) > 0:
		victim := run.Preempted[0].Workload
		return new(rebalance.NoRoomf("The descheduler would evict a pod whose replacement preempts one of %s in %s.",
			workloads.Name(victim.Type, victim.Name), victim.Namespace))
	case stuck == nil:
		return nil
	case run.Obstacle(stuck).Budget != nil:
		return new(rebalance.Reasonf("descheduler_stops", "The descheduler would stop at %s. %s", p.Layout(), run.Explain(run.Obstacle(stuck), stuck.Pod)))
	}
	return new(rebalance.NoRoomf("The descheduler would evict a pod whose replacement finds no node."))
}

// victims are those of one pass. The descheduler picks them for each constraint apart, and evicts in no order.
func (p *passes) victims(run *sim.Run) (all []*sim.Replica) {
	for _, c := range p.constraints {
		all = append(all, c.victims(run)...)
	}
	slices.SortFunc(all, func(a, b *sim.Replica) int { return int(a.Pod.ID - b.Pod.ID) })
	all = slices.Compact(all)
	run.Rand.Shuffle(len(all), reflect.Swapper(all))
	return all
}

// victims pairs the fullest domain with the emptiest, and takes as many pods as bring either to the mean or halve their gap.
func (c *constraint) victims(run *sim.Run) []*sim.Replica {
	domains, byDomain, total := slices.Clone(c.domains), map[int][]*sim.Replica{}, 0
	for _, id := range c.pods {
		r := run.Replica(id)
		if node := r.Pod.At(); node != placement.NoNode && c.topology.DomainOf(node) != placement.NoDomain {
			domain := c.topology.DomainOf(node)
			byDomain[domain] = append(byDomain[domain], r)
			domains.Add(domain)
			total++
		}
	}
	if total == 0 {
		return nil
	}
	mean := float64(total) / float64(domains.Count())
	// No more empty domains can take a pod than there are pods.
	piles := make([][]*sim.Replica, min(domains.Count()-len(byDomain), total))
	belowMean := c.nodes.And(run.State.Nodes.WithKey(c.TopologyKey))
	for _, domain := range slices.Sorted(maps.Keys(byDomain)) {
		pile := byDomain[domain]
		run.Rand.Shuffle(len(pile), reflect.Swapper(pile))
		piles = append(piles, pile)
		if float64(len(pile)) >= mean {
			belowMean.Drop(run.State.Nodes.WithLabel(c.TopologyKey, c.topology.Name(domain)))
		}
	}
	run.Rand.Shuffle(len(piles), reflect.Swapper(piles))
	slices.SortStableFunc(piles, func(a, b []*sim.Replica) int { return len(a) - len(b) })
	victims := evenOut(piles, mean, c.MaxSkew)
	// topologyBalanceNodeFit asks of each pod alone, so room for one lets all go.
	if len(victims) > 0 && run.State.FitsAmong(run.State.Successor(victims[0].Pod, nil), belowMean).Filter != placement.Passed {
		return nil
	}
	return victims
}

// evenOut takes piles from the smallest to the largest.
func evenOut(piles [][]*sim.Replica, mean float64, maxSkew int) (taken []*sim.Replica) {
	for low, high := 0, len(piles)-1; low < high; {
		if float64(len(piles[high])) <= mean {
			high--
		}
		from, to := len(piles[high]), len(piles[low])
		pods := min(int(math.Ceil(float64(from)-mean)), int(math.Ceil(mean-float64(to))), (from-to-maxSkew+1)/2)
		if pods <= 0 {
			low++
			continue
		}
		moved := piles[high][from-pods:]
		taken = append(taken, moved...)
		piles[high], piles[low] = piles[high][:from-pods:from-pods], append(piles[low], moved...)
	}
	return taken
}
