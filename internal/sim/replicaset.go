package sim

import (
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// replicaSetController replaces a pod as soon as its deletion starts.
type replicaSetController struct {
	*Run
	lacking queue
}

func (c *replicaSetController) watch(r *Replica, _ State) {
	if r.Kind == ReplicaSet && r.wanted() && (r.State == Terminating || r.State == Missing) {
		c.lacking.add(r)
	}
}

func (c *replicaSetController) sync() bool {
	return c.lacking.drain(func(r *Replica) {
		if r.State == Terminating || r.State == Missing {
			c.create(r, c.fromChangedTemplate(r))
		}
	})
}

// fromChangedTemplate is nil if a copy of the last pod will do. That is so under a
// Deployment, which makes a new ReplicaSet for each template and leaves the old as it is.
func (c *replicaSetController) fromChangedTemplate(r *Replica) *model.Pod {
	if r.owner == nil || r.owner.Template == "" || r.owner.Template.Describes(r.Pod.Pod) {
		return nil
	}
	return c.newPod(r.Workload, model.PodRequest{Controller: r.Pod.Template.Controller, Template: r.owner.Template}, r.Pod)
}
