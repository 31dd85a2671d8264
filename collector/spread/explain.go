package spread

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/model"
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
	// Passing those that mark its condition, tolerated or not.
	Untolerated, Passing []corev1.Taint
}

// Suits says whether the pod belongs on the node, once that is up.
func (f Fit) Suits() bool {
	return !f.UnmetAffinity && len(f.UnmetSelector)+len(f.MissingKeys)+len(f.Untolerated) == 0
}

// Fitter explains placement node by node. It is not safe for concurrent use.
type Fitter struct {
	options Options
	nodes   *nodeIndex
}

// NewFitter indexes the nodes.
func NewFitter(nodes []*model.Node, options Options) *Fitter {
	return &Fitter{options, newNodeIndex(nodes, options)}
}

// Fits returns how each node fits the rules, sorted by the node's name.
func (f *Fitter) Fits(rules *model.Rules) []Fit {
	affine := f.nodes.selected(rules.Affinity)
	selectorKeys := slices.SortedFunc(maps.Keys(rules.NodeSelector), cmp.Compare)
	fits := make([]Fit, len(f.nodes.nodes))
	for i, node := range f.nodes.nodes {
		fit := Fit{Node: node, Up: f.nodes.up.has(i), UnmetAffinity: !affine.has(i)}
		for _, key := range selectorKeys {
			if value, ok := node.Labels[key]; !ok || value != rules.NodeSelector[key] {
				fit.UnmetSelector = append(fit.UnmetSelector, key+"="+rules.NodeSelector[key])
			}
		}
		for _, key := range rules.HardKeys {
			if !f.nodes.carrying(key).has(i) {
				fit.MissingKeys = append(fit.MissingKeys, key)
			}
		}
		for _, taint := range node.Taints {
			if f.options.passing(taint) {
				fit.Passing = append(fit.Passing, taint)
			} else if !tolerates(rules, &taint) {
				fit.Untolerated = append(fit.Untolerated, taint)
			}
		}
		fits[i] = fit
	}
	return fits
}
