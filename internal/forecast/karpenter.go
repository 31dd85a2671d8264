package forecast

import (
	"fmt"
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

// WithheldOnKarpenter takes changes that set or keep a hard zone constraint, and says why each that must not be offered is
// withheld. While a zone is dead Karpenter asks for a node only there, so the workload must recover on the nodes that it has.
func (f *Forecaster) WithheldOnKarpenter(changes ...Change) map[model.Workload]string {
	changed, withheld := map[model.Workload]bool{}, map[model.Workload]string{}
	for _, change := range changes {
		changed[change.Workload] = true
	}
	for _, zone := range f.Zones() {
		if len(withheld) == len(changed) {
			break
		}
		for _, w := range f.Play(Scenario{Zone: zone}, changes...).Workloads {
			if !changed[w.Workload] || withheld[w.Workload] != "" || w.Subject == nil || !OnKarpenter(f.cluster.State.Nodes, w.Subject.Pods) {
				continue
			}
			if w.Certainty == catalog.Unknown {
				withheld[w.Workload] = fmt.Sprintf("%s Whether it would recover from losing %s without one cannot be told.", catalog.KarpenterAddsNoNode, zone)
			} else if w.ReadyAtWorst < w.Ready {
				withheld[w.Workload] = fmt.Sprintf("%s Losing %s could leave %d of %d ready until it returns.",
					catalog.KarpenterAddsNoNode, zone, w.ReadyAtWorst, w.Ready)
			}
		}
	}
	return withheld
}
