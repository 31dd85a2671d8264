package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Preemption is a node that would take a pod, once the victims had left it.
type Preemption struct {
	Node int
	// Victims are sorted by priority, highest first.
	Victims []*Pod
	// Violations counts the victims that their budget would not have let go.
	Violations int
}

// Preempt finds what the scheduler would evict for a pod that no node takes, and changes nothing.
// allowed gives the disruptions that a budget allows now. It returns nil if no eviction helps.
//
// The scheduler spares the older of two equal pods. Here the search's Rand decides between them.
func (s *State) Preempt(p *Pod, search Search, allowed func(*model.Budget) int) *Preemption {
	if p.priority <= s.lowest || p.Template.Scheduling.NeverPreempts {
		return nil
	}
	candidates, nodes := s.scratch.candidates, s.scratch.victimsOn
	s.narrow(p, candidates)
	copy(nodes, candidates)
	if s.hinderedByLower(p) {
		s.allow(p, nodes)
	}
	hopeless := s.knownFull(fullKey{p.cohort.size, true, p.priority})
	nodes.Drop(hopeless)

	var best *Preemption
	s.sample(nodes, search, func(node int) bool {
		if !s.canAttach(p, node) {
			return false
		}
		if best.unbeatenOn(s.on[node]) {
			return true
		}
		trial := trial{State: s, pod: p, node: node}
		// Where only room is short, sums are enough, and the counters need not follow each pod.
		trial.roomOnly = candidates.Has(node) && len(s.rulesOf(p.cohort).near) == 0
		found := trial.selectVictims(search, allowed)
		if found == nil {
			if trial.roomOnly {
				s.markFull(hopeless, node)
			}
			return false
		}
		// The search starts at a random node, which settles ties.
		if found.compare(best) < 0 {
			best = found
		}
		return true
	})
	return best
}

// unbeatenOn says that no choice of victims among a node's pods would be preferred, which spares trying them.
func (a *Preemption) unbeatenOn(pods []*Pod) bool {
	if a == nil || a.Violations > 0 {
		return false
	}
	highest := a.Victims[0].priority
	return !slices.ContainsFunc(pods, func(p *Pod) bool { return p.priority < highest || p.priority == highest && len(a.Victims) > 1 })
}

// hinderedByLower says whether a pod of lower priority may be what a filter other than Room counts.
func (s *State) hinderedByLower(p *Pod) bool {
	r := s.rulesOf(p.cohort)
	lowest := int32(math.MaxInt32)
	for _, rule := range r.hard {
		lowest = min(lowest, rule.lowest)
	}
	for _, pods := range r.apart {
		lowest = min(lowest, pods.all.lowest)
	}
	for _, pods := range r.near {
		lowest = min(lowest, pods.lowest)
	}
	for _, rule := range r.ports {
		lowest = min(lowest, rule.holders.lowest)
	}
	for _, selected := range p.cohort.selections {
		for _, term := range selected.terms {
			if term.weight == 0 {
				lowest = min(lowest, term.holders.lowest)
			}
		}
	}
	return lowest < p.priority
}

// compare puts first the preemption that the scheduler prefers. Any comes before nil.
func (a *Preemption) compare(b *Preemption) int {
	if b == nil {
		return -1
	}
	return cmp.Or(
		cmp.Compare(a.Violations, b.Violations),
		cmp.Compare(a.Victims[0].priority, b.Victims[0].priority),
		cmp.Compare(a.cost(), b.cost()),
		cmp.Compare(len(a.Victims), len(b.Victims)),
	)
}

// cost sums the victims' priorities, each raised so that none is negative.
func (a *Preemption) cost() int64 {
	var sum int64
	for _, victim := range a.Victims {
		sum += int64(victim.priority) - math.MinInt32
	}
	return sum
}

// trial takes pods off one node and puts them back, to see which must go.
type trial struct {
	*State
	pod      *Pod
	node     int
	roomOnly bool
}

// shift takes a pod off the node with -1, and puts it back with 1.
func (t trial) shift(other *Pod, pods int32) {
	t.reserve(other.cohort.size, t.node, int64(pods))
	if !t.roomOnly {
		other.cohort.count(other, pods)
	}
}

func (t trial) fits() bool {
	if !t.pod.cohort.size.fits(t.node) {
		return false
	}
	if t.roomOnly {
		return true
	}
	nodes := t.scratch.nodes
	clear(nodes)
	nodes.Add(t.node)
	return t.amongPods(t.pod, nodes).Filter == Passed
}

// selectVictims removes every pod of lower priority, then reprieves as many as it can: first
// those whose budget is spent, and then by priority.
func (t trial) selectVictims(search Search, allowed func(*model.Budget) int) *Preemption {
	lower := t.scratch.lower[:0]
	for _, other := range t.on[t.node] {
		if other.priority < t.pod.priority {
			lower = append(lower, other)
			t.shift(other, -1)
		}
	}
	t.scratch.lower = lower
	if len(lower) == 0 || !t.fits() {
		t.putBack(lower)
		return nil
	}
	if search.Rand == nil {
		slices.SortFunc(lower, func(a, b *Pod) int {
			return cmp.Or(higherPriority(a, b), cmp.Compare(a.Name, b.Name), comparePods(a.Pod, b.Pod))
		})
	} else {
		// Multiplying by an odd number shuffles the IDs, whatever order the node has its pods in.
		shuffle := search.Rand.Uint32() | 1
		key := func(p *Pod) int64 { return -int64(p.priority)<<32 | int64(uint32(p.ID+1)*shuffle) }
		slices.SortFunc(lower, func(a, b *Pod) int { return cmp.Compare(key(a), key(b)) })
	}
	found := &Preemption{Node: t.node}
	guarded, rest := splitByBudget(lower, allowed)
	for i, other := range slices.Concat(guarded, rest) {
		t.shift(other, 1)
		if !t.fits() {
			t.shift(other, -1)
			found.Victims = append(found.Victims, other)
			if i < len(guarded) {
				found.Violations++
			}
		}
	}
	t.putBack(found.Victims)
	if len(found.Victims) == 0 {
		return nil
	}
	slices.SortStableFunc(found.Victims, higherPriority)
	return found
}

func (t trial) putBack(pods []*Pod) {
	for _, other := range pods {
		t.shift(other, 1)
	}
}

func higherPriority(a, b *Pod) int {
	return cmp.Compare(b.priority, a.priority)
}

// splitByBudget sets apart the pods whose eviction, after those before them, would exceed a budget.
// It reuses the list.
func splitByBudget(pods []*Pod, allowed func(*model.Budget) int) (guarded, rest []*Pod) {
	rest = pods[:0]
	spent := make([]*model.Budget, 0, 64)
	for _, pod := range pods {
		exceeds := false
		for _, budget := range pod.Budgets() {
			spent = append(spent, budget)
			// Unlike the Eviction API, the scheduler takes an empty selector to match nothing.
			exceeds = exceeds || occurrences(spent, budget) > allowed(budget) && len(budget.Selector.Requirements) > 0
		}
		if exceeds {
			guarded = append(guarded, pod)
		} else {
			rest = append(rest, pod)
		}
	}
	return guarded, rest
}

func occurrences(budgets []*model.Budget, budget *model.Budget) int {
	count := 0
	for _, other := range budgets {
		if other == budget {
			count++
		}
	}
	return count
}
