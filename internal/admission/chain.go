// Package admission says whether the API server would take a request about a pod. A snapshot and a pod go in; the pod as
// it would be stored, or the object that refuses it, comes out. It knows nothing of time: the caller says what is ready and what is used.
package admission

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Chain is a snapshot's admission plugins. It is not safe for concurrent use.
type Chain struct {
	snapshot    *model.Snapshot
	converter   model.Converter
	limitRanges map[string][]*model.LimitRange
	quotas      map[string][]*Quota
	webhooks    map[Operation][]*model.Webhook
	// defaultPriority is nil if no PriorityClass is the global default.
	defaultPriority *model.PriorityClass

	reviews map[*model.Template]Review
	charges map[*model.Template][]Charge
	sizes   map[model.Digest]size
}

// New indexes a snapshot.
func New(snapshot *model.Snapshot) *Chain {
	c := &Chain{
		snapshot: snapshot, limitRanges: map[string][]*model.LimitRange{}, quotas: map[string][]*Quota{},
		defaultPriority: model.DefaultPriorityClass(snapshot.PriorityClasses),
		reviews:         map[*model.Template]Review{}, charges: map[*model.Template][]Charge{}, sizes: map[model.Digest]size{},
	}
	for _, key := range slices.SortedFunc(maps.Keys(snapshot.LimitRanges), model.Key.Compare) {
		c.limitRanges[key.Namespace] = append(c.limitRanges[key.Namespace], snapshot.LimitRanges[key])
	}
	c.readQuotas()
	c.readWebhooks()
	return c
}

// Refusal is why the API server would not take a request.
type Refusal struct {
	// Kind and Key name the object that refuses, or that is missing. A cluster-wide one has no namespace.
	Kind string
	model.Key
	// Sentence names the object, and says why.
	Sentence string
	// Webhook is set if the refusal is that it cannot be called.
	Webhook *model.Webhook
	// Resource is the one that a quota or a LimitRange refuses for, and Full says that the quota has too little of it left.
	Resource corev1.ResourceName
	Full     bool
	// Bound is the field of a LimitRange that refuses.
	Bound Bound
}

// The kinds of object that refuse a pod, besides the two kinds of webhook configuration.
const (
	KindLimitRange    = "LimitRange"
	KindNamespace     = "Namespace"
	KindPriorityClass = "PriorityClass"
	KindResourceQuota = "ResourceQuota"
	KindRuntimeClass  = "RuntimeClass"
)

// Review is what the built-in plugins make of a new pod, leaving aside how full its quotas are.
type Review struct {
	// Refusal is nil if they take it.
	Refusal *Refusal
	// Template is what the stored pod has. It differs where today's defaults do.
	Template *model.Template
}

// Review judges a pod that is about to be made. Its workload's spec, if known, tells what the pod asks for from what admission once added.
func (c *Chain) Review(pod *model.Pod, spec *model.WorkloadSpec) Review {
	review, known := c.reviews[pod.Template]
	if !known {
		review = c.review(pod, spec)
		c.reviews[pod.Template] = review
	}
	return review
}

// request is a pod on its way through the plugins. Most pods meet no rule, so it is decoded on first use.
type request struct {
	*model.Pod
	decoded *corev1.PodTemplateSpec
	// asked gives the controller's template, or nil if that is not known.
	asked   func() *corev1.PodSpec
	mutated bool
}

func (r *request) spec() *corev1.PodSpec {
	if r.decoded == nil {
		r.decoded = r.Template.Admitted.Decode()
	}
	return &r.decoded.Spec
}

func (c *Chain) review(pod *model.Pod, spec *model.WorkloadSpec) Review {
	review := Review{Template: pod.Template}
	r := &request{Pod: pod, asked: func() *corev1.PodSpec {
		if template := c.snapshot.TemplateOf(pod, spec); template != "" {
			return &template.Decode().Spec
		}
		return nil
	}}
	// This is the API server's order: the plugins that change a pod, and then those that only judge it.
	for _, plugin := range []func(*request) *Refusal{c.defaultLimits, c.priority, c.runtimeClass, c.limitRanger, c.podSecurity} {
		if review.Refusal = plugin(r); review.Refusal != nil {
			return review
		}
	}
	if r.mutated {
		review.Template = c.converter.Mutated(pod, r.decoded)
	}
	for _, charge := range c.Charges(review.Template) {
		review.Refusal = cmp.Or(review.Refusal, charge.unspecified)
	}
	return review
}

// namespaceLabels has at least the label that the API server gives every namespace.
func (c *Chain) namespaceLabels(name string) (set labels.Set, read bool) {
	if namespace := c.snapshot.Namespaces[name]; namespace != nil && namespace.Labels[corev1.LabelMetadataName] != "" {
		return namespace.Labels, true
	} else if namespace != nil {
		return labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: name}), true
	}
	return labels.Set{corev1.LabelMetadataName: name}, false
}
