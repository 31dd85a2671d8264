package spread

import (
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Fit says whether a node suits a pod and, if not, why.
type Fit placement.Fit

// Suits says whether the pod belongs on the node, once that is up.
func (f Fit) Suits() bool {
	return placement.Fit(f).Suits()
}

// Fitter explains placement node by node. It is not safe for concurrent use.
type Fitter struct {
	nodes *placement.Nodes
}

// NewFitter indexes the nodes.
func NewFitter(nodes []*model.Node, options Options) *Fitter {
	return &Fitter{nodes: placement.NewNodes(nodes, options.PassingTaints)}
}

// Fits returns how each node fits the rules, sorted by the node's name.
func (f *Fitter) Fits(rules *model.Rules) []Fit {
	fits := make([]Fit, len(f.nodes.List))
	for i, fit := range f.nodes.Fits(rules) {
		fits[i] = Fit(fit)
	}
	return fits
}
