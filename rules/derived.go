package rules

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const readyPods = `spread:workload_pods{state="` + catalog.PodReady + `"}`

// derivedRecords answer what people ask next. Those that are absent when all is
// well let each alert start from a few series, not from every workload.
var derivedRecords = []record{
	{
		"spread:constraint_excess",
		"Skew minus maxSkew, or 0 within maxSkew.",
		`clamp_min(spread:constraint_skew - spread:constraint_max_skew, 0)`,
	},
	{
		"spread:constraint_excess:ratio",
		"The excess as a share of the counted pods. Absent within maxSkew.",
		`(spread:constraint_excess > 0) / on (<constraint>) ` + merge(catalog.ConstraintPods, trusted(scraped(catalog.ConstraintPods))),
	},
	{
		"spread:constraint_skew:above",
		"The skew, only while it is above maxSkew.",
		`spread:constraint_skew and spread:constraint_excess > 0`,
	},
	{
		"spread:constraint_min_moves:needed",
		"Min moves, only while it is above 0.",
		`spread:constraint_min_moves > 0`,
	},
	{
		"spread:workload_min_moves:needed",
		"A workload's min moves: the most that one of its constraints needs, since one move can serve several. Absent at 0.",
		`max by (<workload>) (spread:constraint_min_moves:needed)`,
	},
	{
		"spread:constraint_cause:grave",
		"The cause of each skew that is worth a warning: not over hostnames, and with an excess of `minExcessPercent` or more.",
		// A new, empty node puts every hostname constraint above its maxSkew.
		`spread:constraint_cause{topology_key!="kubernetes.io/hostname"}
		and on (<constraint>) spread:constraint_excess:ratio >= <minExcessPercent> / 100`,
	},
	{
		"spread:workload_zone_pods:ratio",
		"Each zone's share of a workload's placed pods.",
		`spread:workload_zone_pods / on (<workload>) group_left () (sum by (<workload>) (spread:workload_zone_pods) > 0)`,
	},
	{
		"spread:workload_zone_loss:ratio",
		"The share of a workload's ready pods that the loss of its worst zone would take: 0.43 for 9/8/4.",
		`clamp_max(
		  max by (<workload>) (spread:workload_zone_ready_pods)
		  / on (<workload>) ` + readyPods + `,
		1)`,
	},
	{
		"spread:workload_waiting_pods",
		"Live pods that are unbound or unready. Absent at 0.",
		`sum by (<workload>) (spread:workload_pods{state!="` + catalog.PodReady + `"})`,
	},
	{
		"spread:workload_team",
		"1 for each workload. Its `team` is its value of the first of `workloadLabels`, or else of the first of `namespaceLabels`.",
		`group by (<workload>, team) (
		  label_replace(label_join(spread:workload_info, "team", ","<teamLabels>), "team", "$1", "team", ",?([^,]*).*")
		)`,
	},
	{"spread:fleet_zone_pods", "The pods of all workloads in each zone.", `sum by (cluster, zone) (spread:workload_zone_pods)`},
	{
		"spread:fleet_zone_skew",
		"The fullest zone of the fleet minus the emptiest: 500 for 500/500/0.",
		`max by (cluster) (spread:fleet_zone_pods) - min by (cluster) (spread:fleet_zone_pods)`,
	},
}

var historyRecords = []record{
	hourlyIncrease(catalog.Evictions, "<evictionsRose>"),
	hourlyIncrease(catalog.DeschedulerEvictions, "<deschedulerEvictionsRose>"),
	{
		"spread:constraint_within_max_skew",
		"1 within maxSkew, else 0.",
		`spread:constraint_excess == bool 0`,
	},
	{
		"spread:constraint_within_max_skew:avg1d",
		"The share of the last day spent within maxSkew, of the time that it was observed.",
		`avg_over_time(spread:constraint_within_max_skew[1d])`,
	},
}
