package rebalance

import (
	"maps"
	"slices"
	"sort"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Stage is evictions whose replacements may land anywhere within the quotas.
type Stage struct {
	Evict []*model.Pod
	// Quotas says how many more pods each domain may take. One that is not listed may take Default.
	Quotas  map[string]int
	Default int
}

// stages first lifts every domain to the floor, and then takes from those still too far above it.
// It returns nil if a pod that must go may not.
func (t *Trial) stages(evictable func(*model.Pod) bool) []Stage {
	c, lines := t.gravest, t.lineUp(evictable)
	sources, floor := c.level()
	victims := make([]*model.Pod, len(sources))
	for i, domain := range sources {
		if len(lines[domain]) == 0 {
			return nil
		}
		victims[i], lines[domain] = lines[domain][0], lines[domain][1:]
	}
	lift, trim := Stage{Quotas: map[string]int{}}, Stage{Quotas: map[string]int{}}
	listed := c.usable
	if c.Domains == nil {
		lift.Default, trim.Default, listed = floor, c.MaxSkew, t.Nodes.None()
		listed.Add(slices.Collect(maps.Keys(c.pods))...)
	}
	shortfall := lift.Default * (c.usable.Count() - listed.Count())
	for domain := range listed.All() {
		name, pods := c.topology.Name(domain), c.pods[domain]
		lift.Quotas[name], trim.Quotas[name] = max(floor-pods, 0), max(floor+c.MaxSkew-max(pods, floor), 0)
		shortfall += lift.Quotas[name]
	}
	lift.Evict, trim.Evict = victims[:shortfall], victims[shortfall:]
	return slices.DeleteFunc([]Stage{lift, trim}, func(stage Stage) bool { return len(stage.Evict) == 0 })
}

// level moves pods from the fullest domain to the emptiest, which takes the fewest moves.
// It returns the domain that each leaves, and the smallest count at the end.
func (c *count) level() (sources []int, floor int) {
	if len(c.pods) == 0 {
		return nil, 0
	}
	// No more empty domains can take a pod than there are pods.
	empty := make([]int, min(c.usable.Count()-len(c.pods), c.Pods+1))
	pods, moves := append(empty, slices.Sorted(maps.Values(c.pods))...), 0
	// Taking from the first of the fullest, and giving to the last of the emptiest, keeps the list sorted.
	for last := len(pods) - 1; pods[last]-pods[0] > max(c.MaxSkew, 1); moves++ {
		from, to := sort.SearchInts(pods, pods[last]), sort.SearchInts(pods, pods[0]+1)-1
		pods[from]--
		pods[to]++
	}
	// Of equally full domains the first gives up a pod, so that a plan made after some of the moves has the rest.
	fullest := slices.SortedFunc(maps.Keys(c.pods), func(a, b int) int { return c.pods[b] - c.pods[a] })
	for height := c.pods[fullest[0]]; len(sources) < moves; height-- {
		reaching := sort.Search(len(fullest), func(i int) bool { return c.pods[fullest[i]] < height })
		sources = append(sources, slices.Sorted(slices.Values(fullest[:reaching]))...)
	}
	return sources[:moves], pods[0]
}

// share is the pods of one controller in one domain.
type share struct {
	controller model.Reference
	domain     int
}

// shares counts the group's pods as they stand.
func (t *Trial) shares(nodeOf func(id int32) int) map[share]int {
	pods := map[share]int{}
	for _, pod := range t.Pods {
		if domain := t.gravest.domainOf(nodeOf(pod.ID)); domain != placement.NoDomain && slices.Contains(t.ofPod[pod.ID], t.gravest) {
			pods[share{pod.Template.Controller, domain}]++
		}
	}
	return pods
}

// lineUp gives each domain's evictable pods in the order in which they should go: first those of
// the controller that has most there, from the node that has most, so that workloads and nodes even out too.
func (t *Trial) lineUp(evictable func(*model.Pod) bool) map[int][]*model.Pod {
	ofController, onNode := t.shares(t.nodeOf), map[int]int{}
	for _, pod := range t.Pods {
		onNode[t.nodeOf(pod.ID)]++
	}
	// A pod's rank is how many its node, and then its controller, still has when its turn comes.
	var line []*placement.Pod
	rank := map[*placement.Pod]int{}
	byRank := func(a, b *placement.Pod) int { return rank[b] - rank[a] }
	for _, pod := range t.Pods {
		if node := t.nodeOf(pod.ID); evictable(pod.Pod) && slices.Contains(t.ofPod[pod.ID], t.gravest) {
			line, rank[pod] = append(line, pod), onNode[node]
			onNode[node]--
		}
	}
	slices.SortStableFunc(line, byRank)
	for _, pod := range line {
		own := share{pod.Template.Controller, t.gravest.domainOf(t.nodeOf(pod.ID))}
		rank[pod] = ofController[own]
		ofController[own]--
	}
	slices.SortStableFunc(line, byRank)
	lines := map[int][]*model.Pod{}
	for _, pod := range line {
		domain := t.gravest.domainOf(t.nodeOf(pod.ID))
		lines[domain] = append(lines[domain], pod.Pod)
	}
	return lines
}

// nodeOf is where a pod is between runs.
func (t *Trial) nodeOf(id int32) int {
	return t.Cluster.Pod(id).At()
}
