package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// withAny selects each workload once, however many of the findings it has.
func withAny(findings ...*catalog.Finding) string {
	return `max by (<workload>) (` + finding(findings...) + `)`
}

var singleZone = alert{
	Name: catalog.AlertSingleZone, Severity: "warning", For: 30 * time.Minute,
	Condition:   withAny(catalog.SingleZone),
	Description: theWorkload + " has pods that stand in for each other all in one zone." + andPeers(catalog.AlertSingleZone),
}

var singleNode = alert{
	Name: catalog.AlertSingleNode, Severity: "warning", For: 30 * time.Minute,
	Condition:   withAny(catalog.SingleNode),
	Description: theWorkload + " has pods that stand in for each other all on one node." + andPeers(catalog.AlertSingleNode),
}

var zoneImbalance = alert{
	Name: catalog.AlertZoneImbalance, Severity: "warning", For: 30 * time.Minute,
	Condition:   withAny(catalog.ZoneImbalance),
	Description: theWorkload + " has no zone constraint, and its zones are uneven." + andPeers(catalog.AlertZoneImbalance),
}

var podsUnplaceable = alert{
	Name: catalog.AlertPodsUnplaceable, Severity: "warning", For: 15 * time.Minute,
	Condition: withAny(catalog.VolumeUnreachable, catalog.AffinityBlocks),
	Description: theWorkload + " has Pending pods that their volumes or pod affinity allow on no node." +
		andPeers(catalog.AlertPodsUnplaceable),
}

var cannotBeReplaced = alert{
	Name: catalog.AlertCannotBeReplaced, Severity: "warning", For: 30 * time.Minute,
	Condition: withAny(catalog.CannotBeReplaced) + "\nor " + carrying(catalog.AlertCannotBeReplaced),
	Description: theWorkload + ifAny("spread:workload_finding", " runs, but a pod that it lost now would not be replaced.",
		" has no ready pod for its fail-closed webhook, so the pods that it admits would not be replaced.",
		"finding", catalog.CannotBeReplaced.Name) + andPeers(catalog.AlertCannotBeReplaced),
}

var webhookInOneZone = alert{
	Name: catalog.AlertWebhookInOneZone, Severity: "warning", For: 30 * time.Minute,
	Condition: withAny(catalog.WebhookInOneZone),
	Description: theWorkload + " serves a fail-closed webhook from one zone. Without that zone, the pods that it admits would not be replaced." +
		andPeers(catalog.AlertWebhookInOneZone),
}

var nodeConcentration = alert{
	Name: catalog.AlertNodeConcentration, Severity: "warning", For: 30 * time.Minute,
	Condition: merge(catalog.WorkloadBusiestNodePods, trusted(scraped(catalog.WorkloadBusiestNodePods))+`
		  and on (<workload>) `+finding(catalog.NodeConcentration)),
	Description: theWorkload + " has " + theValue + " pods on one node, which is most of them." +
		andPeers(catalog.AlertNodeConcentration),
}

var podsBlocked = alert{
	Name: catalog.AlertPodsBlocked, Severity: "warning", For: 15 * time.Minute,
	Condition: `max by (<workload>) (spread:workload_pods{state="` + catalog.PodBlocked + `"})`,
	Description: theWorkload + " has " + theValue + " Pending pod(s) that the scheduler refuses for topology spread." +
		andPeers(catalog.AlertPodsBlocked),
}

var ineffectiveFindings = slices.DeleteFunc(catalog.Findings(), func(f *catalog.Finding) bool { return !f.Ineffective })

var constraintIneffective = alert{
	Name: catalog.AlertConstraintIneffective, Severity: "warning", For: 30 * time.Minute,
	Condition: finding(ineffectiveFindings...),
	Description: theWorkload + " has the finding {{ $labels.finding }}." + explanations(ineffectiveFindings) +
		andPeers(catalog.AlertConstraintIneffective),
}

// explanations is a template that gives the meaning of the alert's own finding.
func explanations(findings []*catalog.Finding) string {
	var text string
	for _, f := range findings {
		text += fmt.Sprintf("\n{{- if eq $labels.finding %q }} %s{{ end }}", f.Name, f.Meaning)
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
