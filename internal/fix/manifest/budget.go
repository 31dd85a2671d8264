// Package manifest writes the objects and changes that advice proposes. A workload goes in; values that print as YAML come out.
package manifest

import (
	"fmt"
	"regexp"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Budget is the manifest of a PodDisruptionBudget. The API's type would print a status.
type Budget struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta                `json:"metadata"`
	Spec            policyv1.PodDisruptionBudgetSpec `json:"spec"`
}

// Limit is how a budget bounds disruptions. In a patch, the field that is nil prints as null and so is removed.
type Limit struct {
	MinAvailable   *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

// Scales says whether the disruption controller is sure to find the number of replicas, which
// maxUnavailable and percentages need. Owners such as a StrimziPodSet have no scale subresource.
func Scales(w *spread.Workload) bool {
	controller := w.Pods[0].Template.Controller
	return controller.Group == "apps" || controller.Intermediate()
}

// LimitFor lets one pod go below ten replicas, where 10% would be less than one, and a tenth from there.
// It lets no more go than the workload's declared minimums spare, but never none: that would hang every drain.
func LimitFor(w *spread.Workload, replicas int, scales bool) Limit {
	spare := replicas
	for _, m := range w.Minimums {
		spare = min(spare, max(replicas-m.Pods, 1))
	}
	switch {
	case !scales:
		return Limit{MinAvailable: new(intstr.FromInt(replicas - min(max(replicas/10, 1), spare)))}
	case replicas < 10:
		return Limit{MaxUnavailable: new(intstr.FromInt32(1))}
	case 10*spare < replicas:
		return Limit{MaxUnavailable: new(intstr.FromInt(spare))}
	}
	return Limit{MaxUnavailable: new(intstr.FromString("10%"))}
}

// BudgetPatch is a change to an existing budget.
type BudgetPatch struct {
	Spec struct {
		Limit    `json:",inline"`
		Selector *metav1.LabelSelector `json:"selector,omitempty"`
	} `json:"spec"`
}

// PatchBudget sets the limit and, unless it is nil, the selector.
func PatchBudget(limit Limit, selector *metav1.LabelSelector) *BudgetPatch {
	var patch BudgetPatch
	patch.Spec.Limit, patch.Spec.Selector = limit, selector
	return &patch
}

// NewBudget writes the budget that a workload lacks.
func NewBudget(w *spread.Workload, selector *metav1.LabelSelector, names Names) Budget {
	limit := LimitFor(w, w.Replicas, Scales(w))
	return Budget{
		TypeMeta: metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"},
		Metadata: metav1.ObjectMeta{Namespace: w.Namespace, Name: names.Take(w.Namespace, w.Name)},
		Spec:     policyv1.PodDisruptionBudgetSpec{MinAvailable: limit.MinAvailable, MaxUnavailable: limit.MaxUnavailable, Selector: selector},
	}
}

// Names are those in use.
type Names map[model.Key]bool

// BudgetNames are taken, because applying a budget under one would overwrite another.
func BudgetNames(snapshot *model.Snapshot) Names {
	names := Names{}
	for _, budget := range snapshot.Budgets {
		names[model.Key{Namespace: budget.Namespace, Name: budget.Name}] = true
	}
	return names
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Take returns a valid, unused object name that is as near to the wish as may be.
func (n Names) Take(namespace, wish string) string {
	const longest = 200
	base := notInName.ReplaceAllString(strings.ToLower(wish), "-")
	if base = strings.Trim(base[:min(len(base), longest)], "-"); base == "" {
		base = "workload"
	}
	key := model.Key{Namespace: namespace, Name: base}
	for i := 2; n[key]; i++ {
		key.Name = fmt.Sprintf("%s-%d", base, i)
	}
	n[key] = true
	return key.Name
}
