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

// fromChangedTemplate is nil if a copy of the last pod will do.
func (c *replicaSetController) fromChangedTemplate(r *Replica) *model.Pod {
	if r.owner == nil || r.owner.Template == "" {
		return nil
	}
	if request, changed := c.snapshot.Replacement(r.Pod.Pod, nil); changed {
		return c.newPod(r.Workload, request, r.Pod)
	}
	return nil
}
