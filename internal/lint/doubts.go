package lint

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// doubts says what a trial on the cluster cannot do without: the pods that take room, and the budgets and volumes that new pods meet.
func doubts(cluster *model.Snapshot) []string {
	var found []string
	for _, gap := range cluster.GapsFor(model.ForForecast) {
		// A new cluster has no pods.
		if gap.Code != "pods" && gap.Blocks(catalog.PDBOverlap.Name, catalog.VolumeUnreachable.Name) {
			found = append(found, gap.Sentence())
		}
	}
	if forecast.SeemsPartial(cluster) {
		found = append(found, forecast.OtherNamespaces.Sentence())
	}
	return found
}
