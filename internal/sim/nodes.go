package sim

import (
	"cmp"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// AddNode brings up a node, which placement's Copy makes, and returns its number. It gets the
// DaemonSets' and static pods of the node that it is like, unless that is NoNode. Pending pods are tried again.
func (run *Run) AddNode(node *model.Node, like int) int {
	number := run.State.AddNode(node, like)
	var daemons []int32
	if like != placement.NoNode {
		daemons = run.daemons[like]
	}
	assign(run.Cluster, &run.daemons, append(run.daemons, daemons))
	for _, id := range daemons {
		made := *run.Pod(id).Pod
		made.Node, made.Claims = "", nil
		r := run.addReplica(run.records[id].controller, &made)
		run.State.Bind(r.Pod, number)
		run.set(r, Starting)
	}
	run.changes++
	return number
}

// Cordon keeps new pods off nodes.
func (run *Run) Cordon(nodes placement.Set) {
	run.State.Taint(nodes, placement.Cordon)
	run.changes++
}

// RemoveNode deletes a node, and with it the pods that are still there.
func (run *Run) RemoveNode(node int) {
	for _, pod := range run.State.On(node) {
		if r := run.Replica(pod.ID); r.Pod == pod {
			r.Disruption = cmp.Or(r.Disruption, NodeLost)
			run.remove(r)
		}
	}
	removed := run.State.Nodes.None()
	removed.Add(node)
	run.State.Delete(removed)
	run.changes++
}
