package sim

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// deploymentController moves a workload's pods from its old ReplicaSets to a new one. It stands for Argo's controller too.
type deploymentController struct {
	*Run
	*update
	old *oldReplicaSets
	// ready counts the new pods that are, and steps are those of an InSteps rollout that are still to come.
	ready int
	steps []model.Step
	// These are the pace of a rolling update.
	surge, unavailable int
	// resized says that the old ReplicaSets have been brought to the new number of replicas, which comes first.
	resized bool
}

func (run *Run) newDeploymentController(u *update) *deploymentController {
	c := &deploymentController{Run: run, update: u, old: run.newOldReplicaSets(u.workload)}
	c.steps = append(slices.Clip(u.spec.Strategy.Steps), model.Step{Traffic: 100, Percent: 100})
	c.surge, c.unavailable = u.spec.Strategy.Pace(u.spec.Replicas)
	return c
}

func (c *deploymentController) watch(r *Replica, was State) {
	switch {
	case r.Controller != c.controller:
	case r.State == Starting:
		c.old.onNode[r.Pod.At()]++
	case r.State == Ready:
		c.ready++
	case was == Ready:
		c.ready--
	}
}

func (c *deploymentController) sync() bool {
	replicas := c.spec.Replicas
	if c.scalesOnly {
		return c.scaleUp(replicas - len(c.old.replicas))
	}
	if !c.resized {
		c.resized = true
		if c.spec.Strategy.Type != model.Recreate {
			c.old.scaleUp(replicas)
			c.old.scaleDown(replicas)
		}
		return true
	}
	switch c.spec.Strategy.Type {
	case model.Recreate:
		return c.old.scaleDown(0) || c.old.stillLeaving() == nil && c.scaleUp(replicas)
	case model.InSteps:
		return c.step()
	}
	// Old pods go while enough others are available.
	return c.scaleUp(min(replicas, replicas+c.surge-len(c.old.replicas))) || c.old.scaleDown(replicas-c.unavailable-c.ready)
}

func (c *deploymentController) step() bool {
	if len(c.steps) == 0 {
		return false
	}
	// Argo rounds both revisions up.
	share := func(percent int) int { return (c.spec.Replicas*min(percent, 100) + 99) / 100 }
	wanted := max(share(c.steps[0].Percent), c.steps[0].Pods)
	if c.ready < wanted {
		return c.scaleUp(wanted)
	}
	c.old.scaleDown(share(100 - c.steps[0].Traffic))
	c.steps = c.steps[1:]
	return true
}

// scaleUp brings the new ReplicaSet to so many pods, and says whether it had fewer.
func (c *deploymentController) scaleUp(pods int) bool {
	lacking := pods - len(c.replicas)
	for range lacking {
		r := c.addReplica(c.controller, c.pod)
		c.replicas = append(c.replicas, r)
		c.submit(r, r.Pod)
	}
	return lacking > 0
}
