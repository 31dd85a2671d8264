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
	Description: "Zone {{ $labels.zone }}" + inCluster + " has no node up. It had as many as " + theValue + " in the last <zoneMemory>.",
}
