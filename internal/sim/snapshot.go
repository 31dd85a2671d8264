package sim

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Snapshot is the cluster as the committed runs have left it.
func (c *Cluster) Snapshot() *model.Snapshot {
	after := *c.snapshot
	after.Owners, after.Volumes = maps.Clone(after.Owners), slices.Clip(after.Volumes)
	after.Pods = slices.DeleteFunc(slices.Clone(after.Pods), func(pod *model.Pod) bool { return !pod.Finished })
	after.Nodes = nil
	for node := range c.State.Present().All() {
		after.Nodes = append(after.Nodes, c.State.Nodes.List[node])
	}
	for id := range c.records {
		r := &c.records[id]
		if r.state == Missing {
			continue
		}
		pod := r.pod.Pod
		if id >= c.State.Len() || r.pod != c.State.ByID(int32(id)) || r.state != c.stateOf(r.pod) || r.pod.At() != placement.NoNode && pod.Node == "" {
			pod = c.asItStands(r, id)
		}
		after.Pods = append(after.Pods, pod)
		if w := r.controller.Workload; w.revised {
			c.addOwners(&after, w, pod.Template.Controller)
			after.Volumes = append(after.Volumes, c.newVolumes(w, r.pod)...)
		}
	}
	after.Budgets, after.ResourceQuotas = c.syncBudgets(&after), c.quotas()
	return &after
}

// syncBudgets gives a new status to the budgets of the workloads whose number of pods has changed.
func (c *Cluster) syncBudgets(after *model.Snapshot) []*model.Budget {
	selected := map[*model.Budget][]*model.Pod{}
	for _, w := range c.Workloads {
		if w.revised && (w.Subject == nil || w.Subject.Replicas != w.spec().Replicas) {
			for _, pod := range c.Pods(w) {
				for _, budget := range pod.Budgets() {
					selected[budget] = nil
				}
			}
		}
	}
	if len(selected) == 0 {
		return after.Budgets
	}
	for _, r := range c.records {
		for _, budget := range r.pod.Budgets() {
			if pods, stale := selected[budget]; stale && r.state != Missing && r.state != Terminating {
				selected[budget] = append(pods, r.pod.Pod)
			}
		}
	}
	budgets := slices.Clone(after.Budgets)
	for i, budget := range budgets {
		if pods, stale := selected[budget]; stale && !budget.SyncFailed {
			budgets[i] = SyncBudget(budget, pods)
		}
	}
	return budgets
}

func (c *Cluster) asItStands(r *record, id int) *model.Pod {
	pod := *r.pod.Pod
	if pod.Node = ""; r.pod.At() != placement.NoNode {
		pod.Node = c.State.Nodes.List[r.pod.At()].Name
	}
	if r.controller.Kind != StatefulSet {
		pod.Name = fmt.Sprintf("%s-%d", pod.Template.Controller.Name, id)
	}
	pod.UID = types.UID(fmt.Sprint("replica/", id))
	pod.Ready, pod.Terminating, pod.Starting = r.state == Ready, r.state == Terminating, r.state == Pending || r.state == Starting
	pod.Unschedulable, pod.Blocked, pod.AffinityBlocked = false, false, false
	return &pod
}

// addOwners puts a workload that was rolled out in the snapshot, with the ReplicaSet of one of its pods.
func (c *Cluster) addOwners(after *model.Snapshot, w *Workload, controller model.Reference) {
	top, spec := w.revision.Top, *w.spec()
	if after.Owners[top.UID] == nil || after.Owners[top.UID] == c.snapshot.Owners[top.UID] {
		owner := *w.revision.Owner
		spec.WorkloadStatus = model.WorkloadStatus{}
		owner.UID, owner.Replicas, owner.Detail = top.UID, spec.Replicas, &spec
		after.Owners[top.UID] = &owner
	}
	if after.Owners[controller.UID] == nil {
		after.Owners[controller.UID] = &model.Owner{
			UID: controller.UID, Namespace: w.Namespace, Name: controller.Name, Controller: top, Labels: &model.Labels{}, Replicas: spec.Replicas,
		}
	}
}

// newVolumes takes each claim that a StatefulSet has yet to make for a disk in its pod's zone, as most are.
func (c *Cluster) newVolumes(w *Workload, pod *placement.Pod) (volumes []*model.Volume) {
	if pod.At() == placement.NoNode {
		return nil
	}
	zone := c.State.Nodes.List[pod.At()].Labels[c.Zones.Key]
	for _, template := range w.spec().ClaimTemplates {
		claim := model.Key{Namespace: w.Namespace, Name: template.For(pod.Name)}
		if zone != "" && c.State.Volume(claim.Namespace, claim.Name) == nil {
			volumes = append(volumes, &model.Volume{Name: "new/" + claim.Namespace + "/" + claim.Name, Claim: claim, Reach: model.Narrowed(nil, c.Zones.Key, zone)})
		}
	}
	return volumes
}
