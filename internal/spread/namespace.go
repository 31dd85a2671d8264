package spread

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// namespace is the unit of measurement, since no constraint or budget reaches beyond one.
type namespace struct {
	*analysis
	// object is empty when namespaces are not read.
	object  *model.Namespace
	cohorts []*cohort
	budgets []*model.Budget
	// owners are those that want pods.
	owners []*model.Owner

	pods *placement.SelectorIndex[*cohort]
	// podless is nil when there is none.
	podless *placement.SelectorIndex[*Workload]
	// Workloads can share a selector, a whole constraint, or their budgets.
	selected  map[string]*selected
	figures   map[constraintKey]*Figures
	coverages map[string]*coverage
}

// measure returns the namespace's workloads, sorted, with their figures.
func (n *namespace) measure() (judged []*workloadAnalysis, podless []*Workload, unjudged []model.Workload) {
	n.pods = placement.NewSelectorIndex(n.cohorts, func(c *cohort) labels.Set { return c.labels.Set })
	n.selected, n.figures = make(map[string]*selected, len(n.budgets)), make(map[constraintKey]*Figures, len(n.budgets))
	n.coverages = make(map[string]*coverage, len(n.budgets))
	byName := n.gatherWorkloads()
	podless = n.findPodless(byName)
	n.attachBudgets()
	for _, name := range slices.SortedFunc(maps.Keys(byName), model.Workload.Compare) {
		if w := byName[name]; len(w.cohorts) > 0 {
			w.measure()
			judged = append(judged, w)
		} else if _, wantsPods := slices.BinarySearchFunc(podless, name, (*Workload).Compare); !wantsPods {
			unjudged = append(unjudged, name)
		}
	}
	n.selected, n.figures, n.coverages = nil, nil, nil
	return judged, podless, unjudged
}

func (n *namespace) gatherWorkloads() map[model.Workload]*workloadAnalysis {
	byName := map[model.Workload]*workloadAnalysis{}
	traces := map[*cohort]*workloadAnalysis{}
	for _, c := range n.cohorts {
		controller := n.controllerOf(c)
		name, uid := c.template.Workload(controller)
		w := placement.Remember(byName, name, func() *workloadAnalysis { return &workloadAnalysis{namespace: n, Workload: &Workload{Workload: name}} })
		w.terminating += c.terminating
		if c.template.Rules == nil {
			continue
		}
		if len(c.live) == 0 {
			// A ReplicaSet replaces a terminating pod at once, so one without a live pod wants none.
			if !c.template.Controller.Intermediate() && (controller == nil || controller.Detail == nil) {
				traces[c] = w
			}
			continue
		}
		c.workload, w.cohorts = w, append(w.cohorts, c)
		// Pods of a deleted workload can linger beside those of a new one with its name.
		w.Owner = cmp.Or(w.Owner, n.snapshot.Owners[uid])
		if controller != nil {
			w.Replicas = max(w.Replicas, controller.Replicas)
		}
	}
	for c, w := range traces {
		c.onlyTrace = len(w.cohorts) == 0
	}
	return byName
}

// controllerOf returns nil for a controller that was not read.
func (n *namespace) controllerOf(c *cohort) *model.Owner {
	return n.snapshot.Owners[c.template.Controller.UID]
}

// selected is the pods that a selector matches. Its lists must not be changed.
type selected struct {
	cohorts []*cohort
	// byNode is worked out on first use.
	byNode []podCount
}

func (n *namespace) selectedBy(selector *model.Selector) *selected {
	if selector == nil {
		return &selected{}
	}
	return placement.Remember(n.selected, selector.Text, func() *selected { return &selected{cohorts: n.pods.Selected(selector)} })
}

// selectedByNode says where the live pods that a selector matches are.
func (n *namespace) selectedByNode(selector *model.Selector) []podCount {
	s := n.selectedBy(selector)
	if s.byNode == nil {
		s.byNode = n.byNode(s.cohorts)
	}
	return s.byNode
}
