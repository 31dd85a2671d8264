package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

var singleZone = alert{
	Name: "SpreadSingleZone", Severity: "warning", For: 30 * time.Minute,
	Condition:   `max by (<workload>) (` + finding(catalog.SingleZone) + `)`,
	Summary:     "Every pod of a workload is in one zone.",
	Description: theWorkload + " has all " + figure("max", "spread:workload_zone_pods", workloadLabels) + " of its placed pods in one zone.",
	Meaning:     catalog.SingleZone.Meaning + " The loss of that zone would take the whole workload.",
	Check:       "See whether nodes in other zones match the pods' selector, affinity and tolerations, and whether volumes hold the pods where they are.",
	Fix:         catalog.SingleZone.Fix + " Start with a [soft constraint](#soft-or-hard-constraints). If one zone is intended, say so in the pods' node affinity.",
	Undo:        "`kubectl rollout undo` restores the former template.",
}

var nodeConcentration = alert{
	Name: "SpreadNodeConcentration", Severity: "warning", For: 30 * time.Minute,
	Condition: merge(catalog.WorkloadBusiestNodePods, trusted(scraped(catalog.WorkloadBusiestNodePods))+`
		  and on (<workload>) `+finding(catalog.NodeConcentration)),
	Summary:     "One node holds most pods of a workload.",
	Description: theWorkload + " has " + theValue + " of its " + figure("sum", "spread:workload_pods", workloadLabels) + " pods on one node.",
	Meaning:     catalog.NodeConcentration.Meaning,
	Check:       "`kubectl get pods -o wide` names the node. This often follows a scale-up or a drain during which only one node had room.",
	Fix:         catalog.NodeConcentration.Fix + " Keep it soft, or replicas will wait for new nodes.",
	Undo:        "`kubectl rollout undo` restores the former template.",
}

var podsBlocked = alert{
	Name: "SpreadPodsBlocked", Severity: "warning", For: 15 * time.Minute,
	Condition:   `max by (<workload>) (spread:workload_pods{state="` + catalog.PodBlocked + `"})`,
	Summary:     "A topology spread constraint keeps pods Pending.",
	Description: theWorkload + " has " + theValue + " Pending pod(s) that the scheduler refuses for topology spread.",
	Meaning:     "Pods are unbound, and the scheduler's message names topology spread. It fires during a rollout too, since that rollout is stuck.",
	Check:       "Read the message with `kubectl describe pod`. `spread_constraint_scheduler_skew` is the skew as the scheduler sees it: by default it counts cordoned and tainted nodes, so a domain that is down holds the minimum at 0.",
	Fix:         "Add capacity in the emptiest domain. To get the pods running now, set `nodeTaintsPolicy: Honor` or change the constraint to [`ScheduleAnyway`](#soft-or-hard-constraints).",
	Undo:        "Restore the constraint with `kubectl rollout undo` once the capacity is back.",
}

var ineffectiveFindings = slices.DeleteFunc(catalog.Findings(), func(f *catalog.Finding) bool { return !f.Ineffective })

var constraintIneffective = alert{
	Name: "SpreadConstraintIneffective", Severity: "warning", For: 30 * time.Minute,
	Condition:   finding(ineffectiveFindings...),
	Summary:     "A topology spread constraint does nothing or cannot be met.",
	Description: theWorkload + " has the finding {{ $labels.finding }}." + explanations(ineffectiveFindings),
	Meaning:     "A finding says that a constraint does nothing or cannot be met. A constraint that counts nothing has no skew, so no skew alert can speak for it.",
	Check:       "Look up the `finding` label in the [table of findings](metrics.md#findings), and compare the constraint with the labels of the pods and nodes.",
	Fix:         "Make the change that the description names. A hard constraint that starts to work can leave pods Pending, so watch the rollout.",
	Undo:        "`kubectl rollout undo` restores the former template; `kubectl label node NAME KEY-` removes a label.",
}

// explanations is a template that gives the meaning and the fix of the alert's own finding.
func explanations(findings []*catalog.Finding) string {
	var text string
	for _, f := range findings {
		text += fmt.Sprintf("\n{{- if eq $labels.finding %q }} %s %s{{ end }}", f.Name, f.Meaning, f.Fix)
	}
	return text
}

// finding selects the workloads that have any of the findings.
func finding(findings ...*catalog.Finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, f.Name)
	}
	if len(names) == 1 {
		return fmt.Sprintf(`spread:workload_finding{finding=%q}`, names[0])
	}
	return fmt.Sprintf(`spread:workload_finding{finding=~%q}`, strings.Join(names, "|"))
}
