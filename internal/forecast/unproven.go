package forecast

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// newPodsInDoubt says why a replacement may not run as the pod before it did, or is empty. The forecast
// copies that pod, and so sees none of this by itself. terminating counts its pods that are.
func newPodsInDoubt(w *spread.Workload, terminating int) string {
	detail := workloads.Detail(w)
	switch {
	case detail == nil && w.Unmade() > 0:
		return "Its controller has not made all of its pods, so the API server may be refusing new ones."
	case detail == nil:
		return ""
	case detail.Deleting:
		return "It is being deleted."
	case detail.Refusal != "":
		return "The API server refuses its new pods now, as for a quota or a missing ServiceAccount."
	case detail.Gated:
		return "Its new pods wait for a scheduling gate."
	case detail.Type != "statefulset":
		return ""
	case w.Unmade() > terminating && (detail.Parallel || w.Ready == len(w.Pods) && terminating == 0):
		// Its status has no condition for a refusal, but nothing else holds the next pod up.
		return "Its StatefulSet has not made all of its pods, so the API server may be refusing new ones."
	case detail.UpdateRevision != "" && failing(w.Pods, detail.UpdateRevision):
		return fmt.Sprintf("Its pods may come back at revision %s, of which none is ready.", detail.UpdateRevision)
	}
	return ""
}

// failing says whether the revision has no ready pod, while an older one has.
func failing(pods []*model.Pod, revision string) bool {
	ofIt := func(pod *model.Pod) bool { return pod.Revision() == revision }
	readyOfIt := func(pod *model.Pod) bool { return ofIt(pod) && pod.Ready }
	return slices.ContainsFunc(pods, ofIt) && !slices.ContainsFunc(pods, readyOfIt) && slices.ContainsFunc(pods, serving)
}
