package sim

import (
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Substitute gives a workload's pods a changed template where they stand.
func (c *Cluster) Substitute(name model.Workload, revise func(*model.Draft)) {
	templates := map[*model.Template]*model.Template{}
	for _, pod := range c.Pods(c.Workload(name)) {
		changed := *pod.Pod
		changed.Template = placement.Remember(templates, pod.Template, func() *model.Template { return pod.Template.Revise(revise) })
		successor := c.State.Successor(pod, &changed)
		c.State.Bind(successor, pod.At())
		c.State.Unbind(pod)
		assign(c, &c.records[pod.ID].pod, successor)
	}
}
