package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// priority gives a pod the value and the policy that its PriorityClass has today.
func (c *Chain) priority(r *request) *Refusal {
	name, value := r.Template.PriorityClass, r.Template.Scheduling.Priority
	class := c.snapshot.PriorityClasses[name]
	same := class != nil && class.Value == value && (ptr.Deref(class.PreemptionPolicy, "") == corev1.PreemptNever) == r.Template.Scheduling.NeverPreempts
	switch {
	case !c.snapshot.HasSystemClasses(), same, name == "" && (value != 0 || c.defaultPriority == nil):
		return nil
	case class != nil:
	case name == "" || r.asked() != nil && r.asked().PriorityClassName == "":
		// Its class was the default of the day.
		class = cmp.Or(c.defaultPriority, &model.PriorityClass{})
	default:
		return missing(KindPriorityClass, name)
	}
	spec := r.spec()
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy, r.mutated = class.Name, &class.Value, class.PreemptionPolicy, true
	return nil
}

func missing(kind, name string) *Refusal {
	return &Refusal{
		Kind: kind, Key: model.Key{Name: name},
		Sentence: fmt.Sprintf("The API server refuses new pods, because their %s %s does not exist.", kind, name),
	}
}

// runtimeClass adds a RuntimeClass's overhead and its rules on nodes.
func (c *Chain) runtimeClass(r *request) *Refusal {
	name := r.Template.RuntimeClass
	class := c.snapshot.RuntimeClasses[name]
	switch {
	case name == "" || class == nil && (!c.snapshot.HasSystemClasses() || !c.snapshot.Read("runtimeclasses")):
		return nil
	case class == nil:
		return missing(KindRuntimeClass, name)
	}
	spec, before := r.spec(), r.spec().DeepCopy()
	asked := cmp.Or(r.asked(), before)
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		if own, set := asked.NodeSelector[key]; set && own != class.Scheduling.NodeSelector[key] {
			return &Refusal{
				Kind: KindRuntimeClass, Key: model.Key{Name: name},
				Sentence: fmt.Sprintf("The RuntimeClass %s refuses new pods, because their nodeSelector has another value for %s.", name, key),
			}
		}
	}
	spec.Overhead, spec.NodeSelector = class.Overhead, labels.Merge(spec.NodeSelector, class.Scheduling.NodeSelector)
	for _, toleration := range class.Scheduling.Tolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&toleration) }) {
			spec.Tolerations = append(spec.Tolerations, toleration)
		}
	}
	r.mutated = r.mutated || !equality.Semantic.DeepEqual(spec, before)
	return nil
}
