package rules

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

var zoneUnavailable = alert{
	Name: "SpreadZoneUnavailable", Severity: "warning", For: 10 * time.Minute,
	// The last clause keeps a long exporter outage from reading as the loss of every zone.
	Expr: `
		max by (cluster, zone) (max_over_time(spread:zone_nodes{state="` + catalog.NodeUp + `"}[<zoneMemory>])) > 0
		unless on (cluster, zone) <zoneIsBack>
		and on (cluster) last_over_time(spread:zone_nodes[<outageHold>])`,
	Description: "Zone {{ $labels.zone }}" + inCluster + " has no node up. It had as many as " + theValue + " in the last <zoneMemory>." +
		"\nRun: kubectl spread -A",
}

const (
	// sharedDriftWorkloads is how many must drift the same way for it to be the cluster's affair.
	sharedDriftWorkloads = "10"

	driftedPods      = "spread:workload_zone_pods:drifted"
	driftedWorkloads = "spread:zone_drifted_workloads"
)

// driftRecords follow routedConditions, so they count each warning that would be sent, and no other.
var driftRecords = []record{
	{
		driftedPods,
		"The pods by zone of each workload whose drift raises a warning. It is held for as long as the warning is.",
		`(spread:workload_zone_pods or on (<workload>) ` + driftedPods + `)
		and on (<workload>) ` + routedConditions.Name + `{alert=~"` + catalog.AlertSkewSustained + "|" + catalog.AlertZoneImbalance + `"}`,
	},
	{
		driftedWorkloads,
		"How many of those have drifted `from` a zone, which is their emptiest, or `into` it, so that it holds most of their pods.",
		// Drift over racks can leave the zones even, and then none is the emptiest.
		`count by (cluster, zone, direction) (
		  label_replace(
		    ` + driftedPods + `
		      == on (<workload>) group_left () (min by (<workload>) (` + driftedPods + `) < max by (<workload>) (` + driftedPods + `) - 1),
		    "direction", "from", "", "")
		  or label_replace(
		    ` + driftedPods + `
		      > on (<workload>) group_left () (sum by (<workload>) (` + driftedPods + `) / 2),
		    "direction", "into", "", "")
		)`,
	},
}

// It waits less than the warnings that it inhibits, so that it is there before them.
var sharedDrift = alert{
	Name: "SpreadSharedDrift", Severity: "warning", For: 25 * time.Minute,
	Expr: `max by (cluster) (` + driftedWorkloads + `) >= ` + sharedDriftWorkloads,
	Description: "Workloads" + inCluster + " have drifted together." +
		`{{ range $series }}{{ if and (eq .Labels.__name__ "` + driftedWorkloads + `") (ge .Value ` + sharedDriftWorkloads + `.0) }}` +
		` {{ ` + whole + ` .Value }} moved {{ .Labels.direction }} {{ .Labels.zone }}.{{ end }}{{ end }}` +
		"\nRun: kubectl spread plan -A",
}
