package dump

import (
	"fmt"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// lacks warns of objects that live pods refer to and the dump does not have.
func lacks(snapshot *model.Snapshot, hasVolumes bool) []string {
	nodes := map[string]bool{"": true}
	for _, node := range snapshot.Nodes {
		nodes[node.Name] = true
	}
	var noReplicaSet, noWorkload, noNode, noVolume int
	for _, pod := range snapshot.Pods {
		if !pod.Live() {
			continue
		}
		owner := snapshot.Owners[pod.Template.Controller.UID]
		switch workload, uid := pod.Template.Workload(owner); {
		case pod.Template.Controller.Kind == "ReplicaSet" && owner == nil:
			noReplicaSet++
		case (workload.Type == "deployment" || workload.Type == "statefulset") && snapshot.Owners[uid] == nil:
			noWorkload++
		}
		if !nodes[pod.Node] {
			noNode++
		}
		if !hasVolumes && pod.Node != "" && len(pod.Claims) > 0 {
			noVolume++
		}
	}
	var warnings []string
	if len(snapshot.Pods) == 0 {
		warnings = append(warnings, "The dump has no pods in the chosen namespaces, so no workload is judged")
	}
	warn := func(pods int, objects, effect string) {
		if pods > 0 {
			warnings = append(warnings, fmt.Sprintf("The dump lacks the %s of %d pod(s), so %s", objects, pods, effect))
		}
	}
	warn(noReplicaSet, "ReplicaSets", "their Deployments are not known")
	warn(noWorkload, "Deployments or StatefulSets", "their rollouts and mutes are not known")
	warn(noNode, "nodes", "they are in no zone")
	warn(noVolume, "PersistentVolumes", "none is known to be pinned")
	return warnings
}
