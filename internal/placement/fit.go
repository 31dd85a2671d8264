package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Fit says whether a node suits a pod and, if not, why.
type Fit struct {
	Node *model.Node
	Up   bool
	// UnmetSelector lists the nodeSelector entries that the node fails, as key=value.
	UnmetSelector []string
	UnmetAffinity bool
	// MissingKeys are keys of hard constraints that the node lacks.
	MissingKeys []string
	// Untolerated are the taints that reserve the node for other pods, and
	// Passing the transient ones, tolerated or not.
	Untolerated, Passing []corev1.Taint
}

// Fits gives the reasons behind Eligibility, for each node by its number.
func (n *Nodes) Fits(rules *model.Rules) []Fit {
	affine := n.Selected(rules.Affinity)
	selectorKeys := slices.Sorted(maps.Keys(rules.NodeSelector))
	fits := make([]Fit, len(n.List))
	for i, node := range n.List {
		fit := Fit{Node: node, Up: n.Up.Has(i), UnmetAffinity: !affine.Has(i)}
		for _, key := range selectorKeys {
			if !n.WithLabel(key, rules.NodeSelector[key]).Has(i) {
				fit.UnmetSelector = append(fit.UnmetSelector, key+"="+rules.NodeSelector[key])
			}
		}
		for _, key := range rules.HardKeys {
			if !n.WithKey(key).Has(i) {
				fit.MissingKeys = append(fit.MissingKeys, key)
			}
		}
		for _, taint := range node.Taints {
			if n.Transient(taint) {
				fit.Passing = append(fit.Passing, taint)
			} else if !tolerates(rules, &taint) {
				fit.Untolerated = append(fit.Untolerated, taint)
			}
		}
		fits[i] = fit
	}
	return fits
}
