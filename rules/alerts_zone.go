package rules

import (
	"time"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

var zoneUnavailable = alert{
	Name: "SpreadZoneUnavailable", Severity: "warning", For: 10 * time.Minute,
	// The last clause keeps a long exporter outage from reading as the loss of every zone.
	Expr: `
		max by (cluster, zone) (max_over_time(spread:zone_nodes{state="` + catalog.NodeUp + `"}[<zoneMemory>])) > 0
		unless on (cluster, zone) last_over_time(spread:zone_nodes{state="` + catalog.NodeUp + `"}[<outageHold>]) > 0
		and on (cluster) last_over_time(spread:zone_nodes[<outageHold>])`,
	Summary:     "A zone has no node up.",
	Description: "Zone {{ $labels.zone }}" + inCluster + " has no node up. It had as many as " + theValue + " in the last <zoneMemory>.",
	Meaning:     "A zone that had nodes up within `zoneMemory` has none. This reads Prometheus's history, so it survives a restart of the exporter. It stands in for the alerts of every workload that the zone leaves skewed.",
	Check:       "`kubectl get nodes -L topology.kubernetes.io/zone` shows whether the nodes are cordoned, not ready or gone. Then look at the provider's status and the node group's events.",
	Fix:         "Uncordon or replace the nodes. Pods do not move back by themselves, so expect `SpreadSkewSustained` next. If the zone was retired, or an autoscaler may empty it, silence this alert for that zone; it still inhibits others until `zoneMemory` has passed.",
	Undo:        "Cordon the nodes again, or expire the silence.",
}
