package placement

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Search says how widely to look for a node. Its zero value scores every feasible node, and
// takes the first by name of those that tie.
type Search struct {
	// Limit, if above 0, is how many feasible nodes to score. They are taken evenly from the zones, as the scheduler takes them.
	Limit int
	// Rand, if set, varies which nodes those are, and breaks ties as the scheduler does.
	Rand *rand.Rand
	// Slack is how many points below the highest score still tie with it.
	Slack int
}

func (search Search) below(n int) int {
	if search.Rand == nil || n == 0 {
		return 0
	}
	return search.Rand.IntN(n)
}

// scratch is memory that one search after another uses.
type scratch struct {
	nodes, lacking, domains Set
	candidates, victimsOn   Set
	found, best             []int
	zones                   []Set
	scores                  []Score
	raw                     []int
	lower                   []*Pod
	attraction              []weightedCounter
}

func newScratch(nodes *Nodes) scratch {
	return scratch{nodes: nodes.None(), lacking: nodes.None(), domains: nodes.None(), candidates: nodes.None(), victimsOn: nodes.None()}
}

// Best lists the nodes that tie for the highest score. The scheduler picks one of them at random.
func (s *State) Best(p *Pod, search Search) ([]int, Refusal) {
	best, refusal := s.best(p, search)
	return append([]int(nil), best...), refusal
}

// Place binds an unbound pod to one of the Best nodes, if there is one. It preempts nothing.
func (s *State) Place(p *Pod, search Search) Refusal {
	best, refusal := s.best(p, search)
	if len(best) > 0 {
		s.Bind(p, best[search.below(len(best))])
	}
	return refusal
}

func (s *State) best(p *Pod, search Search) ([]int, Refusal) {
	found, refusal := s.search(p, search)
	if len(found) <= 1 {
		return found, refusal
	}
	best, scores, highest := s.scratch.best[:0], s.score(p, found), 0
	for i := range scores {
		highest = max(highest, scores[i].Total())
	}
	for i := range scores {
		if scores[i].Total() >= highest-search.Slack {
			best = append(best, scores[i].Node)
		}
	}
	s.scratch.best = best
	return best, Refusal{}
}

// search finds feasible nodes, up to the limit.
func (s *State) search(p *Pod, search Search) ([]int, Refusal) {
	nodes, z := s.scratch.nodes, p.cohort.size
	if refusal := s.narrow(p, nodes); refusal.Filter != Passed {
		return nil, refusal
	}
	full := s.knownFull(fullKey{size: z})
	nodes.Drop(full)
	found, refusal := s.scratch.found[:0], Refusal{Filter: Room}
	s.sample(nodes, search, func(node int) bool {
		if !z.fits(node) {
			s.markFull(full, node)
			return false
		}
		if !s.canAttach(p, node) {
			refusal.Filter = VolumeLimit
			return false
		}
		found = append(found, node)
		return true
	})
	s.scratch.found = found
	if len(found) == 0 {
		return nil, refusal
	}
	return found, Refusal{}
}

// schedulerZones goes by the well-known label, as the scheduler does. Nodes without it are one more zone.
func schedulerZones(nodes *Nodes) []Set {
	topology := nodes.Topology(corev1.LabelTopologyZone)
	zones := []Set{nodes.All.Without(nodes.WithKey(topology.Key))}
	for _, name := range topology.Names(topology.Domains(nodes.All)) {
		zones = append(zones, nodes.WithLabel(topology.Key, name))
	}
	return slices.DeleteFunc(zones, Set.Empty)
}

// sample offers nodes from the set, which it uses up, until accept has taken the search's limit or a few more.
func (s *State) sample(nodes Set, search Search, accept func(node int) bool) {
	if search.Limit == 0 {
		nodes.offer(nodes, search.below(len(s.on)), len(s.on), accept)
		return
	}
	zones := append(s.scratch.zones[:0], s.zones...)
	s.scratch.zones = zones
	for wanted := search.Limit; wanted > 0; {
		if zones = slices.DeleteFunc(zones, func(zone Set) bool { return !zone.Meets(nodes) }); len(zones) == 0 {
			return
		}
		each := (wanted + len(zones) - 1) / len(zones)
		for _, zone := range zones {
			wanted -= nodes.offer(zone, search.below(len(s.on)), each, accept)
		}
	}
}

// offer takes out the members that are also among some others, going round from a start, until so many are accepted.
func (s Set) offer(among Set, start, wanted int, accept func(member int) bool) (accepted int) {
	// The first word comes twice: from the start on, and at the end for what is before the start.
	i, mask := start/64, ^uint64(0)<<(start%64)
	for range len(s) + min(len(s), 1) {
		for word := s[i] & among.word(i) & mask; word != 0; word &= word - 1 {
			member := i*64 + bits.TrailingZeros64(word)
			s.Remove(member)
			if !accept(member) {
				continue
			}
			if accepted++; accepted == wanted {
				return accepted
			}
		}
		if i, mask = i+1, ^uint64(0); i == len(s) {
			i = 0
		}
	}
	return accepted
}
