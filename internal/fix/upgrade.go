package fix

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// DeleteBudget removes a PodDisruptionBudget, and prints as the patch that has kustomize do so.
type DeleteBudget struct {
	Budget *model.Budget
}

type deletionPatch struct {
	Directive       string `json:"$patch"`
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
}

func (e DeleteBudget) apply(d *draft) {
	// With no selector it selects nothing.
	d.budgets = append(d.budgets, &model.Budget{Namespace: e.Budget.Namespace, Name: e.Budget.Name})
	d.patch = deletionPatch{
		"delete", metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"},
		metav1.ObjectMeta{Namespace: e.Budget.Namespace, Name: e.Budget.Name},
	}
}

// Sentence says what to do.
func (e DeleteBudget) Sentence() string {
	return fmt.Sprintf("Delete the PodDisruptionBudget %s. Annotate the other, as its status can be stale until it is touched.", e.Budget.Name)
}

// givingWay lists the edits by which a budget lets its pods go. They are a last resort: a drain can be put off, and an upgrade cannot.
func givingWay(w *spread.Workload, met forecast.Obstacle) (edits []Edit) {
	// An operator would undo a change to its budget, and one that covers other pods too is not this workload's to change.
	own := slices.DeleteFunc(slices.Clone(met.Budgets), func(b *model.Budget) bool { return b.Owner.Kind != "" || b.Expected > max(w.Replicas, len(w.Pods)) })
	switch {
	case len(own) == 0:
	case met.Cause == sim.SeveralBudgets && len(met.Budgets) == 2:
		// The looser goes first, which keeps the most protection.
		slices.SortStableFunc(own, func(a, b *model.Budget) int { return a.DesiredHealthy - b.DesiredHealthy })
		for _, budget := range own {
			edits = append(edits, DeleteBudget{budget})
		}
	case met.Cause == sim.BudgetClosed && Scales(w):
		edits = append(edits, EditBudget{Budget: own[0], Limit: Limit{MaxUnavailable: new(intstr.FromInt32(1))}})
	}
	return edits
}
