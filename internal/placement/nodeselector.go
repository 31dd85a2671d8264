package placement

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Selected gives the nodes that meet a pod's or a volume's node affinity. A nil one selects all.
func (n *Nodes) Selected(selector *corev1.NodeSelector) Set {
	if selector == nil {
		return n.All
	}
	set := n.None()
	for _, term := range selector.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			continue
		}
		met := n.All
		for _, requirement := range term.MatchExpressions {
			met = met.And(n.meeting(requirement))
		}
		for _, requirement := range term.MatchFields {
			met = met.And(n.named(requirement))
		}
		set = set.Or(met)
	}
	return set
}

func (n *Nodes) meeting(requirement corev1.NodeSelectorRequirement) Set {
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn:
		return n.withAny(requirement.Key, requirement.Values)
	case corev1.NodeSelectorOpNotIn:
		return n.All.Without(n.withAny(requirement.Key, requirement.Values))
	case corev1.NodeSelectorOpExists:
		return n.WithKey(requirement.Key)
	case corev1.NodeSelectorOpDoesNotExist:
		return n.All.Without(n.WithKey(requirement.Key))
	}
	set := n.None()
	accepts := labelTest(requirement)
	for value, nodes := range n.byValue(requirement.Key) {
		if accepts(value) {
			set.Add(nodes...)
		}
	}
	return set
}

func (n *Nodes) withAny(key string, values []string) Set {
	if len(values) == 1 {
		return n.WithLabel(key, values[0])
	}
	set := n.None()
	for _, value := range values {
		if nodes := n.byValue(key)[value]; len(nodes) <= len(set) {
			set.Add(nodes...)
		} else {
			set.Include(n.WithLabel(key, value))
		}
	}
	return set
}

// named applies a matchFields entry. The API allows only In and NotIn, on the node's name.
func (n *Nodes) named(requirement corev1.NodeSelectorRequirement) Set {
	set := n.None()
	for _, name := range requirement.Values {
		if i, ok := n.number[name]; ok {
			set.Add(i)
		}
	}
	if requirement.Operator == corev1.NodeSelectorOpNotIn {
		return n.All.Without(set)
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
