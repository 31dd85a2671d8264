package placement

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// census knows which selectors match which pods. Each distinct selector is matched once,
// against groups of like pods, and from then on its counters follow the pods that move.
type census struct {
	cohorts    map[cohortKey]*cohort
	selections map[string]*podSet
	objects    map[string]*model.Namespace
	// namespaces has a scope for each, and everywhere serves terms that look beyond one.
	namespaces map[string]*scope
	everywhere *scope
	// families are the pods of each controller.
	families map[family]*podSet
	// indexed is false until the snapshot's own pods are all known.
	indexed bool
	// counted are the selections that have a spread counter.
	counted []*podSet
}

// scope is the cohorts and selections of one namespace, or of all.
type scope struct {
	cohorts *SelectorIndex[*cohort]
	// A selection that needs a label is filed under that, so that a new cohort is matched against few.
	byLabel map[label][]*podSet
	others  []*podSet
}

func newScope() *scope {
	return &scope{cohorts: NewSelectorIndex(nil, func(c *cohort) labels.Set { return c.labels.Set }), byLabel: map[label][]*podSet{}}
}

func (within *scope) add(c *cohort) {
	within.cohorts.Add(c)
	for _, selected := range within.others {
		selected.offer(c)
	}
	if len(within.byLabel) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(c.labels.Set)) {
		for _, selected := range within.byLabel[label{key, c.labels.Set[key]}] {
			selected.offer(c)
		}
	}
}

// file takes, of the labels that the selector needs, the one that has fewest selections so far.
func (within *scope) file(selected *podSet, selector *model.Selector) {
	var rarest *label
	for _, requirement := range selector.Requirements {
		values, operator := requirement.ValuesUnsorted(), requirement.Operator()
		if len(values) == 1 && (operator == selection.Equals || operator == selection.In) {
			if needed := (label{requirement.Key(), values[0]}); rarest == nil || len(within.byLabel[needed]) < len(within.byLabel[*rarest]) {
				rarest = &needed
			}
		}
	}
	if rarest == nil {
		within.others = append(within.others, selected)
	} else {
		within.byLabel[*rarest] = append(within.byLabel[*rarest], selected)
	}
}

type family struct {
	namespace  string
	controller model.Reference
}

type cohortKey struct {
	template *model.Template
	labels   *model.Labels
}

// cohort is the pods that have one template and one set of labels.
type cohort struct {
	cohortKey
	profile    *profile
	size       *size
	bound      []*Pod
	selections []*podSet
	budgets    []*model.Budget
}

// podSet is the pods that one selector matches.
type podSet struct {
	matches  func(*cohort) bool
	cohorts  []*cohort
	counters []*counter
	// terms are the affinity terms, of any pod, that name these pods.
	terms   []*heldTerm
	budgets []*model.Budget
}

func newCensus(snapshot *model.Snapshot) census {
	return census{
		cohorts: map[cohortKey]*cohort{}, selections: map[string]*podSet{},
		objects: snapshot.Namespaces, namespaces: map[string]*scope{}, everywhere: newScope(), families: map[family]*podSet{},
	}
}

func (x *census) namespace(name string) *scope {
	return Remember(x.namespaces, name, newScope)
}

func (x *census) namespaceLabels(name string) labels.Set {
	if object := x.objects[name]; object != nil && object.Labels[corev1.LabelMetadataName] != "" {
		return object.Labels
	} else if object != nil {
		return labels.Merge(object.Labels, labels.Set{corev1.LabelMetadataName: name})
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

func (s *State) cohortOf(pod *model.Pod) *cohort {
	key := cohortKey{pod.Template, pod.Labels}
	if known := s.cohorts[key]; known != nil {
		return known
	}
	c := &cohort{cohortKey: key, profile: s.profileOf(pod.Template), size: s.sizeOf(pod.Template.Scheduling)}
	s.cohorts[key] = c
	s.namespace(pod.Namespace()).add(c)
	s.everywhere.add(c)
	s.siblings(c).offer(c)
	return c
}

// index ends the first phase, in which no selector is matched.
func (s *State) index(budgets []*model.Budget) {
	s.indexed = true
	for _, c := range s.everywhere.cohorts.items {
		s.holdTerms(c.profile)
	}
	s.attachBudgets(budgets)
}

func (selected *podSet) offer(c *cohort) {
	if selected.matches(c) {
		selected.cohorts = append(selected.cohorts, c)
		c.selections, c.budgets = append(c.selections, selected), append(c.budgets, selected.budgets...)
	}
}

// selection finds the cohorts of a scope that match. They must all meet the selector too.
func (x *census) selection(key string, within *scope, selector *model.Selector, matches func(*cohort) bool) *podSet {
	return Remember(x.selections, key, func() *podSet {
		selected := &podSet{matches: matches}
		for _, c := range within.cohorts.Selected(selector) {
			selected.offer(c)
		}
		if selector != nil {
			within.file(selected, selector)
		}
		return selected
	})
}

func selectorKey(selector *model.Selector) string {
	if selector == nil {
		return "none"
	}
	return "{" + selector.Text + "}"
}

func (x *census) inNamespace(namespace string, selector *model.Selector) *podSet {
	return x.selection(namespace+selectorKey(selector), x.namespace(namespace), selector, func(c *cohort) bool {
		return selector.Matches(c.labels.Set)
	})
}

// namedBy gives the pods that meet all of the terms.
func (x *census) namedBy(terms ...model.AffinityTerm) *podSet {
	first, within := terms[0], x.everywhere
	if len(first.Namespaces) == 1 && first.NamespaceSelector == nil {
		if len(terms) == 1 {
			return x.inNamespace(first.Namespaces[0], first.Selector)
		}
		within = x.namespace(first.Namespaces[0])
	}
	var key []byte
	for _, term := range terms {
		key = fmt.Appendf(key, "%q%s%s", term.Namespaces, selectorKey(term.NamespaceSelector), selectorKey(term.Selector))
	}
	return x.selection(string(key), within, first.Selector, func(c *cohort) bool {
		namespace := c.template.Namespace
		return !slices.ContainsFunc(terms, func(term model.AffinityTerm) bool {
			return !term.Selector.Matches(c.labels.Set) || !term.Covers(namespace, x.namespaceLabels(namespace))
		})
	})
}

// siblings gives the pods of the cohort's controller.
func (x *census) siblings(of *cohort) *podSet {
	return Remember(x.families, family{of.template.Namespace, of.template.Controller}, func() *podSet {
		return &podSet{matches: func(*cohort) bool { return true }}
	})
}

// counter counts the selected pods over a topology. Given nodes, it counts as a spread constraint does.
func (x *census) counter(selected *podSet, topology *Topology, nodes *nodeScope) *counter {
	for _, known := range selected.counters {
		if known.topology == topology && known.nodes == nodes {
			return known
		}
	}
	made := newCounter(topology, nodes)
	for _, c := range selected.cohorts {
		for _, p := range c.bound {
			made.add(p, 1)
		}
	}
	selected.counters = append(selected.counters, made)
	if nodes != nil {
		x.counted = append(x.counted, selected)
	}
	return made
}

// dropSpreadCounters is for when the nodes that they count have changed.
func (x *census) dropSpreadCounters() {
	for _, selected := range x.counted {
		selected.counters = slices.DeleteFunc(selected.counters, func(c *counter) bool { return c.nodes != nil })
	}
	x.counted = x.counted[:0]
}

func (c *cohort) count(p *Pod, pods int32) {
	for _, selected := range c.selections {
		for _, counted := range selected.counters {
			counted.add(p, pods)
		}
	}
	for _, held := range c.profile.holds {
		held.add(p, pods)
	}
}

// Budgets lists the PodDisruptionBudgets that select the pod. The list is shared.
func (p *Pod) Budgets() []*model.Budget {
	return p.cohort.budgets
}
