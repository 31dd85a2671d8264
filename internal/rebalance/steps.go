package rebalance

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Steps are evictions, one at a time, that mend a group's gravest constraint in min moves.
type Steps struct {
	Group      Group
	Constraint *spread.Standing
	Stages     []Stage
	// Steered says that replacements land right only while the domains that want none are tainted.
	Steered bool
	// From and To spell the counts, as in 12/9/9.
	From, To string
	// Replicas and Ready are summed over the group.
	Replicas, Ready int
}

// Stage is evictions whose replacements may land anywhere within the quotas.
type Stage struct {
	Evict []*model.Pod
	// Quotas says how many more pods each domain may take. One that is not listed may take Default.
	Quotas  map[string]int
	Default int
}

// Unwanted selects the nodes that the first eviction needs tainted. It is empty if there are none.
func (s *Steps) Unwanted() string {
	var full []string
	for domain, pods := range s.Stages[0].Quotas {
		if pods == 0 {
			full = append(full, domain)
		}
	}
	if !s.Steered || len(full) == 0 {
		return ""
	}
	slices.Sort(full)
	return s.Constraint.TopologyKey + " in (" + strings.Join(full, ",") + ")"
}

// Evictions counts them over all stages.
func (s *Steps) Evictions() int {
	total := 0
	for _, stage := range s.Stages {
		total += len(stage.Evict)
	}
	return total
}

// Evicts says whether some pod of the workload is among those that go.
func (s *Steps) Evicts(w *spread.Workload) bool {
	own := map[*model.Template]bool{}
	for _, pod := range w.Pods {
		own[pod.Template] = true
	}
	return slices.ContainsFunc(s.Stages, func(stage Stage) bool {
		return slices.ContainsFunc(stage.Evict, func(pod *model.Pod) bool { return own[pod.Template] })
	})
}

// Failure is why no steps mend a group.
type Failure struct {
	// Refusal is the scheduler's for the domains that want a pod. It is zero if they could take one.
	Refusal placement.Refusal
	// TooFewEvictable says that the pods which would have to go may not be evicted.
	TooFewEvictable bool
	// Wanted are those domains, if they can be listed. Of Needed pods, Placed got there.
	Wanted         []string
	Needed, Placed int
	// Pod is the one that did not.
	Pod *model.Pod
}

// ByHand finds the steps for a group. It steers only if it must, or the group asks for it.
func (p *Player) ByHand(g Group) (*Steps, *Failure) {
	t := p.newTrial(g)
	c := t.tallies[0]
	steps := &Steps{Group: g, Constraint: c.Standing, From: c.layout(), Steered: g.Steer}
	for _, w := range g.Workloads {
		steps.Replicas += w.Replicas
		steps.Ready += w.Ready
	}
	if steps.Stages = t.stages(c); steps.Stages == nil {
		return nil, &Failure{TooFewEvictable: true}
	}
	failure := t.rehearse(steps)
	if failure != nil && !steps.Steered {
		steps.Steered = true
		failure = t.rehearse(steps)
	}
	if failure != nil {
		return nil, failure
	}
	steps.To = c.layout()
	return steps, nil
}

// stages first lifts every domain to the floor, and then takes from those still too far above it.
// It returns nil if a pod that must go may not.
func (t *trial) stages(c *tally) []Stage {
	filled := c.byUsableDomain()
	sources, floor := level(filled, c.usable.Count(), c.MaxSkew)
	victims := make([]*model.Pod, len(sources))
	left := maps.Clone(filled)
	for i, domain := range sources {
		pod := t.mostCrowded(left[domain])
		if pod == nil {
			return nil
		}
		victims[i] = pod.Pod
		left[domain] = slices.DeleteFunc(slices.Clone(left[domain]), func(other *placement.Pod) bool { return other == pod })
	}
	lift, trim := Stage{Quotas: map[string]int{}}, Stage{Quotas: map[string]int{}}
	listed := c.usable
	if c.Domains == nil {
		lift.Default, trim.Default, listed = floor, c.MaxSkew, t.Nodes.None()
		listed.Add(slices.Collect(maps.Keys(filled))...)
	}
	shortfall := lift.Default * (c.usable.Count() - listed.Count())
	for domain := range listed.All() {
		name, pods := c.topology.Name(domain), len(filled[domain])
		lift.Quotas[name], trim.Quotas[name] = max(floor-pods, 0), max(floor+c.MaxSkew-max(pods, floor), 0)
		shortfall += lift.Quotas[name]
	}
	lift.Evict, trim.Evict = victims[:shortfall], victims[shortfall:]
	return slices.DeleteFunc([]Stage{lift, trim}, func(stage Stage) bool { return len(stage.Evict) == 0 })
}

// level moves pods from the fullest domain to the emptiest, which takes the fewest moves.
// It returns the domain that each leaves, and the smallest count at the end.
func level(filled map[int][]*placement.Pod, domains, maxSkew int) (sources []int, floor int) {
	numbers := slices.Sorted(maps.Keys(filled))
	counts := make([]int, len(numbers))
	for i, domain := range numbers {
		counts[i] = len(filled[domain])
	}
	for len(counts) > 0 {
		// An empty domain joins the list only when a pod is to go there.
		if floor = slices.Min(counts); floor > 0 && len(counts) < domains {
			counts, floor = append(counts, 0), 0
		}
		fullest := slices.Index(counts, slices.Max(counts))
		if counts[fullest]-floor <= maxSkew {
			break
		}
		counts[slices.Index(counts, floor)]++
		counts[fullest]--
		sources = append(sources, numbers[fullest])
	}
	return sources, floor
}

// mostCrowded picks an evictable pod of the controller that has most of the pods, from the node that has most,
// so that workloads and nodes even out too.
func (t *trial) mostCrowded(pods []*placement.Pod) (chosen *placement.Pod) {
	onNode, ofController := map[int]int{}, map[model.Reference]int{}
	for _, pod := range pods {
		onNode[pod.At()]++
		ofController[pod.Template.Controller]++
	}
	byCrowding := func(a, b *placement.Pod) int {
		return cmp.Or(ofController[a.Template.Controller]-ofController[b.Template.Controller], onNode[a.At()]-onNode[b.At()])
	}
	for _, pod := range pods {
		if t.evictable[pod] && (chosen == nil || byCrowding(pod, chosen) > 0) {
			chosen = pod
		}
	}
	return chosen
}

// rehearse plays the steps several times, and keeps the last play if all succeed.
func (t *trial) rehearse(steps *Steps) *Failure {
	for play := range t.plays {
		t.start(play)
		failure := t.follow(steps)
		landed := map[*placement.Pod]int{}
		for pod := range t.evictable {
			landed[pod] = pod.At()
		}
		// The taints go with the fork, so the moves are made again without them.
		t.Revert()
		if failure != nil {
			return failure
		}
		if play == t.plays-1 {
			t.moveAll(landed)
		}
	}
	return nil
}

func (t *trial) moveAll(nodes map[*placement.Pod]int) {
	byID := func(a, b *placement.Pod) int { return int(a.ID - b.ID) }
	for _, pod := range slices.SortedFunc(maps.Keys(nodes), byID) {
		if pod.At() != nodes[pod] {
			t.Bind(pod, nodes[pod])
		}
	}
}

var steering = corev1.Taint{Key: taintPrefix, Effect: corev1.TaintEffectPreferNoSchedule}

// follow does what the script does.
func (t *trial) follow(steps *Steps) *Failure {
	placed, fullestBefore := 0, t.tallies[0].fullest()
	for _, stage := range steps.Stages {
		q := newQuotas(t.tallies[0], stage)
		for _, victim := range stage.Evict {
			var refusal placement.Refusal
			landed := t.evict([]*placement.Pod{t.Find(victim)}, func(pod *placement.Pod) (node int) {
				node, refusal = t.land(pod, q, steps.Steered)
				return node
			})
			if !landed {
				return q.failure(victim, refusal, steps.Evictions(), placed)
			}
			q.take(t.Find(victim))
			placed++
		}
	}
	// Evening out a shared constraint must not pile one of its workloads up.
	piledUp := false
	for controller, pods := range t.tallies[0].fullest() {
		piledUp = piledUp || pods > fullestBefore[controller]
	}
	if piledUp || !t.mended() {
		return &Failure{Needed: placed, Placed: placed}
	}
	return nil
}

// land fails if any node that the scheduler might pick is in the wrong domain. So a steered pod always
// has room on a node without the taint, and Karpenter, which takes the taint as hard, is never needed.
func (t *trial) land(pod *placement.Pod, q *quotas, steered bool) (int, placement.Refusal) {
	t.Fork()
	defer t.Revert()
	if steered {
		t.Taint(q.closed, steering)
	}
	best, _ := t.Best(pod, t.search())
	if len(best) == 0 || slices.ContainsFunc(best, func(node int) bool { return !q.open.Has(node) }) {
		return placement.NoNode, t.FitsAmong(pod, q.open)
	}
	return best[t.dice.IntN(len(best))], placement.Refusal{}
}
