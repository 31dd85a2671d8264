package sim

import (
	"cmp"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Kind is the kind of controller that replaces a pod.
type Kind uint8

// The kinds.
const (
	// ReplicaSet also stands for a ReplicationController, and for a kind that is not modelled.
	ReplicaSet Kind = iota
	StatefulSet
	Job
	// DaemonSet also stands for the kubelet's static pods: both belong to their node.
	DaemonSet
	NoController
)

// Controller is what stands behind the pods of one template.
type Controller struct {
	Kind     Kind
	Workload *Workload
	// Doubt says why it is unknown what becomes of its replacements, or is empty.
	Doubt string
	// owner is nil if it was not read.
	owner *model.Owner

	// These keep the last answers, since its pods mostly have the same labels and template.
	labels   *model.Labels
	services []*Service
	reviewed *model.Template
	review   admission.Review
	charged  *model.Template
	charges  []admission.Charge
}

func (c *Cluster) readController(pod *placement.Pod) *Controller {
	template := pod.Template
	owner := c.snapshot.Owners[template.Controller.UID]
	name, uid := template.Workload(owner)
	w := c.Workload(name)
	w.revision = Revision{Top: template.TopController(owner), Owner: c.snapshot.Owners[uid]}
	return c.newController(w, pod, owner)
}

func (c *Cluster) newController(w *Workload, pod *placement.Pod, owner *model.Owner) *Controller {
	controller := &Controller{Workload: w, owner: owner}
	switch reference := pod.Template.Controller; {
	case pod.Template.Scheduling.Rules == nil:
		return &Controller{Kind: DaemonSet, Workload: w}
	case reference.Kind == "":
		return &Controller{Kind: NoController, Workload: w}
	case reference.KeepsReplicas() && reference.Kind == "StatefulSet":
		controller.Kind = StatefulSet
	case reference.Intermediate() && reference.Kind == "Job":
		controller.Kind = Job
	}
	controller.Doubt = c.controllerDoubt(pod)
	return controller
}

// spec is nil if the workload's own object was not read whole.
func (w *Workload) spec() *model.WorkloadSpec {
	if w.revision.Owner == nil {
		return nil
	}
	return w.revision.Owner.Detail
}

// newPod makes a pod from a template. What admission added to an earlier pod, if there is one, is added again.
func (c *Cluster) newPod(w *Workload, request model.PodRequest, earlier *placement.Pod) *model.Pod {
	request.Namespace = w.Namespace
	if earlier != nil {
		request.Like, request.LikeTemplate = earlier.Pod, cmp.Or(request.LikeTemplate, c.snapshot.TemplateOf(earlier.Pod, w.spec()))
	}
	if spec := w.spec(); spec != nil && !spec.Template.Empty() {
		request.Running = spec.Template
	}
	return c.converter.NewPod(request, c.snapshot.PriorityClasses)
}
