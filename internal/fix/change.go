// Package fix proposes changes, and proves them. A Change is data: it can be applied to the model, printed as a
// patch and said in a sentence. Evaluate rolls changes out, loses each zone, and objects to those that do harm.
package fix

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// Change is some edits for the sake of one workload. They all have the same target.
type Change struct {
	Workload model.Workload
	Edits    []Edit
	// Manifest, if set, is what the edits apply to, in place of the workload as it runs.
	Manifest *sim.Revision
}

// Edit is one thing to change. Each kind is a struct in this package.
type Edit interface {
	// Sentence says what to do.
	Sentence() string
	apply(*draft)
}

// Sentence says what to do.
func (c Change) Sentence() string {
	sentences := make([]string, len(c.Edits))
	for i, edit := range c.Edits {
		sentences[i] = edit.Sentence()
	}
	return strings.Join(sentences, " ")
}

// draft is what a change's edits work on.
type draft struct {
	// spec and template are copies of the workload's.
	spec     *model.WorkloadSpec
	template *corev1.PodTemplateSpec
	// budgets take the place of those with their names, and a node is added like each of nodes.
	budgets []*model.Budget
	nodes   []*model.Node
	// objects are edits of what admits pods.
	objects []objectEdit
	// staleStatus says that the budgets need a new status.
	staleStatus bool
	// scaled is set by an edit of the replicas.
	scaled *SetReplicas
	// patch is set by an edit whose target is not the pod template.
	patch any
}

func (c Change) draft(spec model.WorkloadSpec) *draft {
	d := &draft{spec: &spec, template: spec.Template.Decode()}
	for _, edit := range c.Edits {
		edit.apply(d)
	}
	d.spec.Template = model.NewPodTemplate(d.template)
	return d
}
