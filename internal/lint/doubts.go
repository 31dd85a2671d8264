package lint

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// lacks says what keeps the manifests from passing, whatever a baseline holds. It also notes the rest of what was not checked.
func (z *zoneLoss) lacks() (doubts []string) {
	gaps := forecast.NotChecked(z.after.snapshot, z.gate.Chosen, forecast.Options{ImpactOnly: forecast.SeemsPartial(z.Cluster)})
	for _, scenario := range z.gate.Scenarios {
		if gap, out := forecast.OutAlready(z.Cluster, z.Analysis.ZoneLabel, scenario); out {
			gaps = append(gaps, gap)
		}
	}
	// A new cluster has no pods.
	gaps = slices.DeleteFunc(gaps, func(gap model.Gap) bool { return gap.Code == "pods" })

	// No rollout can be tried without the pods that take room, and the budgets and volumes that new pods meet.
	unread := z.after.snapshot.GapsFor(model.ForForecast)
	var stopping []model.Gap
	for _, gap := range gaps {
		ofCluster := slices.ContainsFunc(unread, func(other model.Gap) bool { return other.Code == gap.Code })
		needed := gap.Code == forecast.OtherNamespaces.Code || ofCluster && gap.Blocks(catalog.PDBOverlap.Name, catalog.VolumeUnreachable.Name)
		if needed || slices.ContainsFunc(z.gate.Conditions, func(c forecast.Condition) bool { return gap.Blocks(string(c)) }) {
			gap.StopsAll = true
			stopping = append(stopping, gap)
		} else {
			z.result.NotChecked = append(z.result.NotChecked, NotChecked{gap.Code, gap.Sentence(), gap})
		}
	}
	if len(z.gate.Conditions) == 0 {
		return model.Sentences(stopping)
	}
	if len(z.gate.Scenarios) > 0 {
		doubts = z.gate.Lacks(stopping)
	} else {
		doubts = append(model.Sentences(stopping), fmt.Sprintf("No node has the label %s, so no zone could be lost. Name another with --zone-label.", z.Analysis.ZoneLabel))
	}
	for _, w := range z.workloads {
		if w.invalid {
			doubts = append(doubts, fmt.Sprintf("The %s %s is not valid, so it was not tried on the cluster.", w.Kind.Kind, w.meta.Name))
		}
	}
	return doubts
}
