package spread

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// nodeIndex numbers the nodes, and answers which of them meet a rule without
// visiting each one.
type nodeIndex struct {
	nodes   []*model.Node
	number  map[string]int
	all, up bitset
	byLabel map[string]map[string][]int
	taints  []taintedNodes
	withKey map[string]bitset
}

type taintedNodes struct {
	taint   corev1.Taint
	passing bool
	nodes   bitset
}

func newNodeIndex(nodes []*model.Node, options Options) *nodeIndex {
	x := &nodeIndex{
		nodes:   slices.SortedFunc(slices.Values(nodes), func(a, b *model.Node) int { return cmp.Compare(a.Name, b.Name) }),
		number:  make(map[string]int, len(nodes)),
		byLabel: map[string]map[string][]int{},
		withKey: map[string]bitset{},
	}
	x.all, x.up = x.none(), x.none()
	byTaint := map[corev1.Taint]bitset{}
	for i, node := range x.nodes {
		x.number[node.Name] = i
		x.all.add(i)
		if options.up(node) {
			x.up.add(i)
		}
		for key, value := range node.Labels {
			if x.byLabel[key] == nil {
				x.byLabel[key] = map[string][]int{}
			}
			x.byLabel[key][value] = append(x.byLabel[key][value], i)
		}
		for _, taint := range node.Taints {
			remember(byTaint, taint, x.none).add(i)
		}
	}
	for taint, nodes := range byTaint {
		x.taints = append(x.taints, taintedNodes{taint, options.passing(taint), nodes})
	}
	return x
}

func (x *nodeIndex) none() bitset {
	return newBitset(len(x.nodes))
}

func (x *nodeIndex) carrying(key string) bitset {
	return remember(x.withKey, key, func() bitset {
		set := x.none()
		for _, nodes := range x.byLabel[key] {
			set.add(nodes...)
		}
		return set
	})
}

func (x *nodeIndex) labelled(key string, values ...string) bitset {
	set := x.none()
	for _, value := range values {
		set.add(x.byLabel[key][value]...)
	}
	return set
}

// matching applies a pod's nodeSelector and required node affinity.
func (x *nodeIndex) matching(rules *model.Rules) bitset {
	set := x.selected(rules.Affinity)
	for key, value := range rules.NodeSelector {
		set = set.and(x.labelled(key, value))
	}
	return set
}

func (x *nodeIndex) selected(selector *corev1.NodeSelector) bitset {
	if selector == nil {
		return x.all
	}
	set := x.none()
	for _, term := range selector.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			continue
		}
		met := x.all
		for _, requirement := range term.MatchExpressions {
			met = met.and(x.meeting(requirement))
		}
		for _, requirement := range term.MatchFields {
			met = met.and(x.named(requirement))
		}
		set = set.or(met)
	}
	return set
}

func (x *nodeIndex) meeting(requirement corev1.NodeSelectorRequirement) bitset {
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn:
		return x.labelled(requirement.Key, requirement.Values...)
	case corev1.NodeSelectorOpNotIn:
		return x.all.without(x.labelled(requirement.Key, requirement.Values...))
	case corev1.NodeSelectorOpExists:
		return x.carrying(requirement.Key)
	case corev1.NodeSelectorOpDoesNotExist:
		return x.all.without(x.carrying(requirement.Key))
	}
	set := x.none()
	accepts := labelTest(requirement)
	for value, nodes := range x.byLabel[requirement.Key] {
		if accepts(value) {
			set.add(nodes...)
		}
	}
	return set
}

// named applies a matchFields entry. The API allows only In and NotIn, on the node's name.
func (x *nodeIndex) named(requirement corev1.NodeSelectorRequirement) bitset {
	set := x.none()
	for _, name := range requirement.Values {
		if i, ok := x.number[name]; ok {
			set.add(i)
		}
	}
	if requirement.Operator == corev1.NodeSelectorOpNotIn {
		return x.all.without(set)
	}
	return set
}

// labelTest asks the scheduler's own matcher whether a value of the requirement's key meets it.
func labelTest(requirement corev1.NodeSelectorRequirement) func(value string) bool {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}},
	})
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}}}
	return func(value string) bool {
		node.Labels[requirement.Key] = value
		// As in the scheduler, a requirement that does not parse matches nothing.
		matches, _ := selector.Match(node)
		return matches
	}
}

// remember returns the value under key, computing it on first use.
func remember[K comparable, V any](known map[K]V, key K, compute func() V) V {
	value, ok := known[key]
	if !ok {
		value = compute()
		known[key] = value
	}
	return value
}
