package sim

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Service counts the ready pods that a Service selects.
type Service struct {
	*model.Service
	Availability
	// Workloads are those of the pods that it selected in the snapshot.
	Workloads []*Workload
}

func (c *Cluster) readServices() {
	c.serviceIndex, c.Services = model.NewServiceIndex(c.snapshot.Services), make(map[model.Key]*Service, len(c.snapshot.Services))
	for key, spec := range c.snapshot.Services {
		c.Services[key] = &Service{Service: spec}
	}
	for i := range c.records {
		r := &c.records[i]
		for _, service := range c.servicesOf(r.controller, r.pod) {
			if r.state == Ready {
				service.addReady()
			}
			if w := r.controller.Workload; r.state != Terminating && !slices.Contains(w.Services, service) {
				service.Workloads, w.Services = append(service.Workloads, w), append(w.Services, service)
			}
		}
	}
}

func (c *Cluster) servicesOf(controller *Controller, pod *placement.Pod) []*Service {
	if len(c.serviceIndex) > 0 && controller.labels != pod.Labels {
		controller.labels, controller.services = pod.Labels, nil
		for _, spec := range c.serviceIndex.Selecting(pod.Template.Namespace, pod.Labels.Set) {
			controller.services = append(controller.services, c.Services[spec.Key])
		}
	}
	return controller.services
}
