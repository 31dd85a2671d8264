package forecast

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// OnKarpenter says whether some of the pods run on Karpenter's nodes, or may.
func OnKarpenter(nodes *placement.Nodes, pods []*model.Pod) bool {
	karpenters := nodes.WithKey(catalog.KarpenterPoolLabel).Or(nodes.WithKey(catalog.KarpenterProvisionerLabel))
	return !karpenters.Empty() && slices.ContainsFunc(pods, func(pod *model.Pod) bool {
		node, known := nodes.Number(pod.Node)
		return known && karpenters.Has(node) || nodes.Eligibility(pod.Template.Rules).Suited.Meets(karpenters)
	})
}
