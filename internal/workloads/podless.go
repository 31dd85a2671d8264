package workloads

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/collector/model"
	"github.com/spread-exporter/spread-exporter/collector/spread"
)

// Podless gives the object of each Deployment and StatefulSet that wants pods and has no live one, which is an outage.
func Podless(snapshot *model.Snapshot, result *spread.Result) map[model.Workload]*model.Owner {
	podless := map[model.Workload]*model.Owner{}
	for _, owner := range snapshot.Owners {
		if owner.Detail == nil || owner.Detail.Replicas == 0 {
			continue
		}
		workload := model.Workload{Namespace: owner.Namespace, Name: owner.Name, Type: owner.Detail.Type}
		if !judged(result, workload) {
			podless[workload] = owner
		}
	}
	return podless
}

func judged(result *spread.Result, workload model.Workload) bool {
	_, found := slices.BinarySearchFunc(result.Workloads, workload, (*spread.Workload).Compare)
	return found
}

// OwnerLabels are the labels of a workload that has no pod: its own, over those of its template.
func OwnerLabels(owner *model.Owner) labels.Set {
	return labels.Merge(owner.Detail.PodLabels, owner.Labels.Set)
}
