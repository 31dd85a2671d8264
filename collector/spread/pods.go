package spread

import (
	"slices"

	"k8s.io/apimachinery/pkg/selection"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// cohort is the pods that have one template and one set of labels. Selectors
// are matched against cohorts, never against each pod.
type cohort struct {
	template *model.Template
	labels   *model.Labels
	live     []*model.Pod
	// nodes has an entry for each live pod on a node that is known, and readyNodes for each that is Ready.
	nodes, readyNodes []int32
	terminating       int
	budgets           []*budget
}

func (a *analysis) gatherCohorts(pods []*model.Pod) []*cohort {
	type identity struct {
		template *model.Template
		labels   *model.Labels
	}
	var cohorts []*cohort
	known := map[identity]*cohort{}
	for _, pod := range pods {
		c := remember(known, identity{pod.Template, pod.Labels}, func() *cohort {
			cohorts = append(cohorts, &cohort{template: pod.Template, labels: pod.Labels})
			return cohorts[len(cohorts)-1]
		})
		if pod.Live() {
			c.live = append(c.live, pod)
			if node, ok := a.nodes.number[pod.Node]; ok {
				c.nodes = append(c.nodes, int32(node))
				if pod.Ready {
					c.readyNodes = append(c.readyNodes, int32(node))
				}
			}
		} else if !pod.Finished {
			c.terminating++
		}
	}
	return cohorts
}

// podIndex finds the cohorts of one namespace that a selector matches.
type podIndex struct {
	cohorts []*cohort
	// byLabel is filled one key at a time, as selectors ask for them.
	byLabel map[string]map[string][]*cohort
	byKey   map[string][]*cohort
}

// spot is a number of pods on one node.
type spot struct {
	node, pods int
}

func newPodIndex(cohorts []*cohort) *podIndex {
	x := &podIndex{cohorts: cohorts, byLabel: map[string]map[string][]*cohort{}, byKey: map[string][]*cohort{}}
	for _, c := range cohorts {
		for key := range c.labels.Set {
			x.byKey[key] = append(x.byKey[key], c)
		}
	}
	return x
}

func (x *podIndex) withLabel(key, value string) []*cohort {
	return remember(x.byLabel, key, func() map[string][]*cohort {
		byValue := map[string][]*cohort{}
		for _, c := range x.byKey[key] {
			byValue[c.labels.Set[key]] = append(byValue[c.labels.Set[key]], c)
		}
		return byValue
	})[value]
}

func (x *podIndex) selected(selector *model.Selector) []*cohort {
	if selector == nil {
		return nil
	}
	var selected []*cohort
	for _, candidates := range x.candidates(selector) {
		for _, c := range candidates {
			if selector.Matches(c.labels.Set) {
				selected = append(selected, c)
			}
		}
	}
	return selected
}

// candidates returns the cohorts that meet the selector's narrowest requirement.
func (x *podIndex) candidates(selector *model.Selector) [][]*cohort {
	narrowest, fewest := [][]*cohort{x.cohorts}, len(x.cohorts)
	for _, requirement := range selector.Requirements {
		var lists [][]*cohort
		switch requirement.Operator() {
		case selection.Equals, selection.In:
			values := requirement.ValuesUnsorted()
			slices.Sort(values)
			for _, value := range slices.Compact(values) {
				lists = append(lists, x.withLabel(requirement.Key(), value))
			}
		case selection.Exists:
			lists = append(lists, x.byKey[requirement.Key()])
		default:
			continue
		}
		size := 0
		for _, list := range lists {
			size += len(list)
		}
		if size < fewest {
			narrowest, fewest = lists, size
		}
	}
	return narrowest
}

func (a *analysis) spots(cohorts []*cohort) []spot {
	for _, c := range cohorts {
		for _, node := range c.nodes {
			a.tally.add(int(node), 1)
		}
	}
	return a.tally.take()
}

// tally sums pods by node or domain, in time that depends on the pods alone.
type tally struct {
	pods    []int
	touched []int
}

func (t *tally) add(node, pods int) {
	if t.pods[node] == 0 {
		t.touched = append(t.touched, node)
	}
	t.pods[node] += pods
}

// take returns the sums, none of them 0, and empties the tally.
func (t *tally) take() []spot {
	spots := make([]spot, len(t.touched))
	for i, node := range t.touched {
		spots[i], t.pods[node] = spot{node, t.pods[node]}, 0
	}
	t.touched = t.touched[:0]
	return spots
}
