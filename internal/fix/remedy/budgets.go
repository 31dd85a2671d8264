package remedy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// BudgetName names a budget and, if an operator keeps it, its owner.
func BudgetName(b *model.Budget) string {
	if b.Owner.Kind == "" {
		return "PDB " + b.Name
	}
	return fmt.Sprintf("PDB %s (owned by %s %s)", b.Name, b.Owner.Kind, b.Owner.Name)
}

func (c Case) addBudget() Remedy {
	return c.withSelector(func(own *metav1.LabelSelector) Remedy {
		r := Remedy{Advice: "Add a PodDisruptionBudget.", Where: "Apply:", Change: fix.NewBudget(c.Workload, own, fix.BudgetNames(c.snapshot))}
		if c.sparesNoPod() {
			r.Advice += " Add a replica first, since its declared minimum leaves no pod to spare."
		}
		if !fix.Scales(c.Workload) {
			r.Advice += fmt.Sprintf(" A %s may have no scale subresource, and then only a whole number in minAvailable works. "+
				"Keep it in step with the number of pods. If its operator can make a budget, prefer that.", c.Type)
		}
		return r
	})
}

func (c Case) sparesNoPod() bool {
	return slices.ContainsFunc(c.Minimums, func(m *spread.Minimum) bool { return m.Pods >= len(m.Among) })
}

func (c Case) keepOneBudget() Remedy {
	var owned, free []string
	for _, b := range c.BudgetFaults[catalog.PDBOverlap] {
		if b.Owner.Kind == "" {
			free = append(free, BudgetName(b))
		} else {
			owned = append(owned, BudgetName(b))
		}
	}
	switch {
	case len(owned) == 0:
		return Remedy{Advice: "Keep one of " + terminal.Some(free) + ". Delete the rest, or narrow their selectors."}
	case len(free) == 0:
		return Remedy{Advice: "Operators keep " + terminal.Some(owned) + ", and would undo a change. Switch all but one off in their owners' settings."}
	}
	return Remedy{Advice: "Keep " + terminal.Some(owned) + ". Delete " + terminal.Some(free) + ", or narrow the selector."}
}

// mendBudget advises on every budget with the fault, and gives a patch for the first that takes one.
func (c Case) mendBudget(finding *catalog.Finding) Remedy {
	const most = 3
	var r Remedy
	faulty := c.BudgetFaults[finding]
	for _, b := range faulty[:min(len(faulty), most)] {
		advice, patch := c.mendOneBudget(finding, b)
		if b.Message != "" {
			advice = fmt.Sprintf("The disruption controller says: %q. %s", b.Message, advice)
		}
		r.Advice = strings.TrimSpace(r.Advice + " " + advice)
		if patch != nil && r.Change == nil {
			r.Where, r.Change = "Set in the PodDisruptionBudget "+b.Name+":", patch
		}
	}
	return r
}

func (c Case) mendOneBudget(finding *catalog.Finding, b *model.Budget) (advice string, patch any) {
	name := BudgetName(b)
	pods, strangers := c.selectedBy(b)
	switch {
	case b.Owner.Kind != "" && finding == catalog.PDBNeverAllows:
		return name + " may be closed on purpose, as for a database's primary, and its operator would undo a patch. " +
			"Before a drain, use that operator's own procedure.", nil
	case b.Owner.Kind != "":
		return name + " is kept by an operator, which would undo a patch. Change it in the owner's settings.", nil
	case finding == catalog.PDBRoundsUp:
		return name + " lets one pod go. Say so with a number, or add replicas.", patchBudget(fix.Limit{MaxUnavailable: new(intstr.FromInt32(1))}, nil)
	case finding == catalog.PDBSyncFailed && len(strangers) > 0:
		advice = fmt.Sprintf("%s also selects the pods of %s. Narrow its selector.", name, terminal.Some(strangers))
		if selector, err := c.Index.Selector(c.Workload); err == nil && pods == len(c.Pods) {
			patch = patchBudget(fix.Limit{MinAvailable: b.MinAvailable, MaxUnavailable: b.MaxUnavailable}, selector)
		}
		return advice, patch
	case finding == catalog.PDBSyncFailed && fix.Scales(c.Workload) && !strings.Contains(b.Message, "scale"):
		return name + " selects a pod whose controller cannot be found or scaled. Narrow its selector.", nil
	case pods < 2:
		return name + " guards a single pod, so any eviction would be an outage. Add a replica, and let the budget allow one disruption.", nil
	case finding == catalog.PDBSyncFailed:
		return name + " needs a whole number in minAvailable, since the pods' owner has no scale subresource.",
			patchBudget(fix.LimitFor(c.Workload, pods, false), nil)
	}
	if c.sparesNoPod() {
		return name + " agrees with the declared minimum, which leaves no pod to spare. Add a replica first.", nil
	}
	return "Let " + name + " allow a disruption.", patchBudget(fix.LimitFor(c.Workload, pods, fix.Scales(c.Workload) && len(strangers) == 0), nil)
}

// selectedBy counts the replicas under a budget, and names the others that it catches, such as a Job's pods.
func (c Case) selectedBy(b *model.Budget) (replicas int, strangers []string) {
	for _, cohort := range c.Index.Selected(c.Namespace, b.Selector.Requirements) {
		switch {
		case cohort.Judged:
			replicas += len(cohort.Live)
		case !slices.Contains(strangers, workloads.Name(cohort.Workload.Type, cohort.Workload.Name)):
			strangers = append(strangers, workloads.Name(cohort.Workload.Type, cohort.Workload.Name))
		}
	}
	return replicas, strangers
}

func patchBudget(limit fix.Limit, selector *metav1.LabelSelector) any {
	return struct {
		Spec fix.EditBudget `json:"spec"`
	}{fix.EditBudget{Limit: limit, Selector: selector}}
}
