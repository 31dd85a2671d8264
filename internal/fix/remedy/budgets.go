package remedy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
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
		r := try("Add a PodDisruptionBudget.", "Apply:", fix.NewBudget(c.Workload, own, fix.BudgetNames(c.snapshot)))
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

// mendBudget advises on every budget with the fault, and tries changes for the first that takes any.
func (c Case) mendBudget(finding *catalog.Finding) Remedy {
	const most = 3
	var r Remedy
	faulty := c.BudgetFaults[finding]
	for _, b := range faulty[:min(len(faulty), most)] {
		advice, attempts := c.mendOneBudget(finding, b)
		if b.Message != "" {
			advice = fmt.Sprintf("The disruption controller says: %q. %s", b.Message, advice)
		}
		r.Advice = sentences(r.Advice, advice)
		if len(r.attempts) == 0 {
			r.attempts, r.mended = attempts, func(result *fix.Result) bool {
				return !slices.ContainsFunc(result.After.BudgetFaults[finding], func(after *model.Budget) bool { return after.Name == b.Name })
			}
		}
	}
	return r
}

func (c Case) mendOneBudget(finding *catalog.Finding, b *model.Budget) (advice string, attempts []attempt) {
	name := BudgetName(b)
	pods, strangers := c.selectedBy(b)
	set := func(limit fix.Limit, selector *metav1.LabelSelector) []attempt {
		edit := fix.EditBudget{Budget: b, Limit: limit, Selector: selector}
		return []attempt{{edits: []fix.Edit{edit}, where: "Set in the PodDisruptionBudget " + b.Name + ":"}}
	}
	switch {
	case b.Owner.Kind != "" && finding == catalog.PDBNeverAllows:
		return name + " may be closed on purpose, as for a database's primary, and its operator would undo a patch. " +
			"Before a drain, use that operator's own procedure.", nil
	case b.Owner.Kind != "":
		return name + " is kept by an operator, which would undo a patch. Change it in the owner's settings.", nil
	case finding == catalog.PDBRoundsUp:
		return name + " lets one pod go. Say so with a number, or add replicas.", set(fix.Limit{MaxUnavailable: new(intstr.FromInt32(1))}, nil)
	case finding == catalog.PDBSyncFailed && len(strangers) > 0:
		if selector, err := c.Index.Selector(c.Workload); err == nil && pods == len(c.Pods) {
			attempts = set(fix.Limit{MinAvailable: b.MinAvailable, MaxUnavailable: b.MaxUnavailable}, selector)
		}
		return fmt.Sprintf("%s also selects the pods of %s. Narrow its selector.", name, terminal.Some(strangers)), attempts
	case finding == catalog.PDBSyncFailed && fix.Scales(c.Workload) && !strings.Contains(b.Message, "scale"):
		return name + " selects a pod whose controller cannot be found or scaled. Narrow its selector.", nil
	case pods < 2:
		return name + " guards a single pod, so any eviction would be an outage. Add a replica, and let the budget allow one disruption.",
			c.oneMoreReplica(finding)
	case finding == catalog.PDBSyncFailed:
		return name + " needs a whole number in minAvailable, since the pods' owner has no scale subresource.",
			set(fix.LimitFor(c.Workload, pods, false), nil)
	case c.sparesNoPod():
		return name + " agrees with the declared minimum, which leaves no pod to spare. Add a replica first.", c.oneMoreReplica(finding)
	}
	limit := fix.LimitFor(c.Workload, pods, fix.Scales(c.Workload) && len(strangers) == 0)
	return "Let " + name + " allow a disruption, by more replicas or a looser limit.", append(c.oneMoreReplica(finding), set(limit, nil)...)
}

// oneMoreReplica is what whatif tries first for a closed budget.
func (c Case) oneMoreReplica(finding *catalog.Finding) []attempt {
	edit, safe := fix.OneMoreReplica(c.Workload, c.Autoscalers.Of(c.Workload.Workload))
	if !safe {
		return nil
	}
	if edit.Autoscaler != nil && finding == catalog.PDBClosesAtMinimum && !c.Has(catalog.PDBNeverAllows) {
		edit.Replicas = edit.Autoscaler.Min + 1
	}
	return []attempt{{edits: []fix.Edit{edit}}}
}

// FreeUnready is for pods that are not ready, and that their budget would hold on a drained node. It is zero if there is none.
func (c Case) FreeUnready() Remedy {
	if len(c.Budgets) != 1 {
		return Remedy{}
	}
	b, nodes := c.Budgets[0], []string{}
	for _, pod := range c.Pods {
		if pod.Node != "" && !pod.Ready && !pod.Starting && b.Selector.Matches(pod.Labels.Set) {
			nodes = append(nodes, pod.Node)
		}
	}
	if len(nodes) == 0 || b.Owner.Kind != "" || b.EvictsUnhealthy || b.SyncFailed || b.Allowed > 0 || c.readyUnder(b) >= max(b.DesiredHealthy, 1) {
		return Remedy{}
	}
	r := try(BudgetName(b)+" lacks healthy pods, so it refuses to evict even those that are not ready.", "", fix.EvictUnhealthy{Budget: b})
	r.scenarios = []forecast.Scenario{{Nodes: []string{slices.Min(nodes)}, Mode: catalog.ModeDrained}}
	r.mended = func(result *fix.Result) bool {
		// A drain is not played to its end where some pods are out of sight.
		drain := result.Losses[len(result.Losses)-1]
		return c.Partial || drain.After.Held < drain.Before.Held
	}
	return c.prove(r)
}

func (c Case) readyUnder(b *model.Budget) (ready int) {
	for _, cohort := range c.Index.Selected(c.Namespace, b.Selector.Requirements) {
		ready += len(slices.DeleteFunc(slices.Clone(cohort.Live), func(pod *model.Pod) bool { return !pod.Ready }))
	}
	return ready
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
