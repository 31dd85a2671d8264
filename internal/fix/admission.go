package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podsecurity "k8s.io/pod-security-admission/api"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// The edits in this file change the object that refuses a workload's pods, and so start no rollout.
// Each only lets in again what runs already.

// objectEdit is applied to a snapshot whose maps are shared.
type objectEdit interface {
	Edit
	applyTo(*model.Snapshot)
}

// with returns a copy of a map in which one entry is set.
func with[K comparable, V any](entries map[K]V, key K, value V) map[K]V {
	copied := map[K]V{}
	maps.Copy(copied, entries)
	copied[key] = value
	return copied
}

// EditQuota sets some bounds of a ResourceQuota. A nil one is removed.
type EditQuota struct {
	Quota model.Key                                  `json:"-"`
	Hard  map[corev1.ResourceName]*resource.Quantity `json:"hard"`
}

func (e EditQuota) apply(d *draft) {
	d.objects, d.patch = append(d.objects, e), specPatch[EditQuota]{e}
}

func (e EditQuota) applyTo(s *model.Snapshot) {
	quota := *s.ResourceQuotas[e.Quota]
	quota.Hard = maps.Clone(quota.Hard)
	for name, amount := range e.Hard {
		if delete(quota.Hard, name); amount != nil {
			quota.Hard[name] = *amount
		}
	}
	s.ResourceQuotas = with(s.ResourceQuotas, e.Quota, &quota)
}

// Sentence says what to do.
func (e EditQuota) Sentence() string {
	var steps []string
	for _, name := range slices.Sorted(maps.Keys(e.Hard)) {
		if amount := e.Hard[name]; amount != nil {
			steps = append(steps, fmt.Sprintf("raise %s to %s", name, amount))
		} else {
			steps = append(steps, fmt.Sprintf("remove %s until every container states it", name))
		}
	}
	return fmt.Sprintf("In the ResourceQuota %s, %s.", e.Quota, strings.Join(steps, ", and "))
}

// LiftLimits takes one bound on one resource out of a LimitRange.
type LiftLimits struct {
	LimitRange *model.LimitRange
	Bound      admission.Bound
	Resource   corev1.ResourceName
}

func (e LiftLimits) limits() corev1.LimitRangeSpec {
	spec := (&corev1.LimitRangeSpec{Limits: e.LimitRange.Limits}).DeepCopy()
	for _, item := range spec.Limits {
		delete(e.Bound.Of(item), e.Resource)
	}
	return *spec
}

func (e LiftLimits) apply(d *draft) {
	d.objects, d.patch = append(d.objects, e), specPatch[corev1.LimitRangeSpec]{e.limits()}
}

func (e LiftLimits) applyTo(s *model.Snapshot) {
	s.LimitRanges = with(s.LimitRanges, e.LimitRange.Key, model.NewLimitRange(e.LimitRange.Key, e.limits()))
}

// Sentence says what to do.
func (e LiftLimits) Sentence() string {
	return fmt.Sprintf("In the LimitRange %s, remove %s.%s until the pods keep to it.", e.LimitRange.Key, e.Bound, e.Resource)
}

// EnforceBaseline lowers a namespace's level of Pod Security from restricted. No edit lowers it further.
type EnforceBaseline struct {
	Namespace string
}

var baselineLabel = labels.Set{podsecurity.EnforceLevelLabel: string(podsecurity.LevelBaseline)}

func (e EnforceBaseline) apply(d *draft) {
	d.objects, d.patch = append(d.objects, e), metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: baselineLabel}}
}

func (e EnforceBaseline) applyTo(s *model.Snapshot) {
	namespace := *s.Namespaces[e.Namespace]
	namespace.Labels = labels.Merge(namespace.Labels, baselineLabel)
	s.Namespaces = with(s.Namespaces, e.Namespace, &namespace)
}

// Sentence says what to do.
func (e EnforceBaseline) Sentence() string {
	return fmt.Sprintf("Label the Namespace %s with %s until its pods meet the restricted level.", e.Namespace, baselineLabel)
}

// RestorePriorityClass makes a class again, with the value that its pods have. It prints as its manifest.
type RestorePriorityClass schedulingv1.PriorityClass

func (e RestorePriorityClass) apply(d *draft) {
	d.objects, d.patch = append(d.objects, e), e
}

func (e RestorePriorityClass) applyTo(s *model.Snapshot) {
	s.PriorityClasses = with(s.PriorityClasses, e.Name, &model.PriorityClass{Name: e.Name, Value: e.Value, PreemptionPolicy: e.PreemptionPolicy})
}

// Sentence says what to do.
func (e RestorePriorityClass) Sentence() string {
	if e.PreemptionPolicy != nil {
		return fmt.Sprintf("Create the PriorityClass %s again, with value: %d and preemptionPolicy: %s.", e.Name, e.Value, *e.PreemptionPolicy)
	}
	return fmt.Sprintf("Create the PriorityClass %s again, with value: %d.", e.Name, e.Value)
}

// Admitting lists the edits that could let in pods which a built-in plugin refuses, the mildest first.
// Nothing shows the handler of a RuntimeClass that is gone, so there is none for that.
func Admitting(snapshot *model.Snapshot, refusal *admission.Refusal, pods []*model.Pod) []Edit {
	switch refusal.Kind {
	case admission.KindResourceQuota:
		if refusal.Full {
			return raisings(snapshot, refusal)
		}
		return []Edit{EditQuota{refusal.Key, map[corev1.ResourceName]*resource.Quantity{refusal.Resource: nil}}}
	case admission.KindLimitRange:
		return []Edit{LiftLimits{snapshot.LimitRanges[refusal.Key], refusal.Bound, refusal.Resource}}
	case admission.KindNamespace:
		return []Edit{EnforceBaseline{refusal.Name}}
	case admission.KindPriorityClass:
		if i := slices.IndexFunc(pods, func(pod *model.Pod) bool { return pod.Template.PriorityClass == refusal.Name }); i >= 0 {
			scheduling := pods[i].Template.Scheduling
			class := RestorePriorityClass{Value: scheduling.Priority}
			if class.APIVersion, class.Kind, class.Name = schedulingv1.SchemeGroupVersion.String(), refusal.Kind, refusal.Name; scheduling.NeverPreempts {
				class.PreemptionPolicy = new(corev1.PreemptNever)
			}
			return []Edit{class}
		}
	}
	return nil
}

// raisings are to what is used now, and then to room for a half and all of that more. Every workload under the quota gets the same.
func raisings(snapshot *model.Snapshot, refusal *admission.Refusal) (edits []Edit) {
	quota := snapshot.ResourceQuotas[refusal.Key]
	for _, percent := range []int64{100, 150, 200} {
		edit := EditQuota{refusal.Key, map[corev1.ResourceName]*resource.Quantity{}}
		for _, name := range append(quota.Overdrawn(), refusal.Resource) {
			used := quota.Used[name]
			scale := admission.ScaleOf(name)
			raised := resource.NewScaledQuantity((used.ScaledValue(scale)*percent+99)/100, scale)
			if raised.Format = used.Format; raised.Cmp(quota.Hard[name]) > 0 {
				edit.Hard[name] = raised
			}
		}
		if edit.Hard[refusal.Resource] != nil {
			edits = append(edits, edit)
		}
	}
	return edits
}
