package dashboards

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// workloadBoard says why one workload has drifted.
func workloadBoard() board {
	return board{
		workloadUID, "Workload",
		variables(
			oneOf(namespaceLabel, "Namespace", wholeCluster.of("spread:workload_info")),
			oneOf("workload", "Workload", wholeCluster.of("spread:workload_info", `<namespace>="$namespace"`)),
			oneOf("workload_type", "Type", wholeCluster.of("spread:workload_info", `<namespace>="$namespace"`, `workload="$workload"`)),
		),
		oneWorkload.firingAlerts(),
		[]row{
			{4, workloadFigures()},
			{8, placement()},
			{8, constraints()},
			{8, []panel{podStates(), budgetHeadroom(), oneWorkload.evictionsByCause()}},
			{6, []panel{
				alertsTable("Its firing alerts, before Alertmanager inhibits any.", oneWorkload.firingAlerts()),
				table("Findings", "Faults in how it is placed or protected. docs/metrics.md gives the meaning and the fix of each.", []string{"finding"},
					column{expr: oneWorkload.of("spread:workload_finding")}),
			}},
		},
	}
}

func workloadFigures() []panel {
	greatest := func(record string) string { return "max(" + oneWorkload.of(record) + ")" }
	return []panel{
		stat("Above maxSkew by", "Skew minus maxSkew, for its worst constraint. No data means that it has no constraint that counts pods.", count,
			greatest("spread:constraint_excess"), from(0, good), from(1, warning)),
		stat("Moves needed", "The fewest evictions that would bring its worst constraint within maxSkew, using the domains that are up.", count,
			greatest("spread:constraint_min_moves")),
		stat("Domains down", "Domains whose suitable nodes are all cordoned, not ready or gone. Not for the hostname key.", count,
			greatest("spread:constraint_domains_down")+" or 0 * "+greatest("spread:constraint_skew"), from(0, good), from(1, bad)),
		worstZoneLoss("ready pods", oneWorkload.of("spread:workload_zone_ready_pods")),
		fullestZoneShare("ready pods", greatest("spread:workload_zone_loss:ratio")),
		stat("Week survivable",
			"The share of the last week in which it would have gone on working through the loss of any one zone.", share,
			greatest("spread:workload_survives_zone_loss:avg1w")),
		stat("Day within maxSkew", "The share of the last day that its worst constraint spent within maxSkew.", share,
			"min("+oneWorkload.of("spread:constraint_within_max_skew:avg1d")+")"),
		stat("Evicted in the last hour", "Its pods evicted for any cause. This follows a few minutes behind.", count,
			"sum("+oneWorkload.of("spread:evictions:increase1h")+") or "+oneWorkload.zero()),
	}
}

func placement() []panel {
	return []panel{
		graph("Pods by zone", "Its live pods in each zone. An empty zone is a line at 0; a gap means that no exporter was scraped.", count,
			query{"{{zone}}", oneWorkload.of("spread:workload_zone_pods")}).with(zoneHues...),
		graph("Ready pods by zone", "Its ready pods in each zone. In an outage these fall minutes before the pods are evicted.", count,
			query{"{{zone}}", oneWorkload.of("spread:workload_zone_ready_pods")}).with(zoneHues...),
		graph("Share by zone", "Each zone's share of its placed pods.", share,
			query{"{{zone}}", oneWorkload.of("spread:workload_zone_pods:ratio")}).with(zoneHues...),
	}
}

func constraints() []panel {
	const constraint = "{{topology_key}} ({{when_unsatisfiable}})"
	type lineStyle struct {
		Fill string `json:"fill"`
		Dash []int  `json:"dash"`
	}
	return []panel{
		graph("Skew against maxSkew", "The fullest domain minus the emptiest, for each constraint. The dashed line is what the constraint asks for.", count,
			query{"skew " + constraint, oneWorkload.of("spread:constraint_skew")},
			query{"maxSkew " + constraint, oneWorkload.of("spread:constraint_max_skew")},
		).with(
			matching("^skew .*", hue(slate)), matching("^skew .*zone.*", hue(blue)),
			matching("^maxSkew .*", hue(neutral), property{"custom.lineStyle", lineStyle{"dash", []int{10, 10}}}, property{"custom.fillOpacity", 0}),
		),
		graph("Min moves", "The fewest evictions that would mend each constraint. It is 0 while the empty domain is down, and jumps when that returns.", count,
			query{constraint, oneWorkload.of("spread:constraint_min_moves")},
		).with(matching(".*", hue(slate)), matching(".*zone.*", hue(blue))),
	}
}

func podStates() panel {
	expr := `sum by (state) (` + oneWorkload.of("spread:workload_pods") + `)`
	for _, state := range []string{catalog.PodReady, catalog.PodUnready, catalog.PodBlocked, catalog.PodUnscheduled} {
		expr += " or " + oneWorkload.zeroAs("state", state)
	}
	return graph("Pods by state", "blocked pods are Pending because of topology spread; unscheduled ones for another reason.", count,
		query{"{{state}}", expr}).with(podStateHues...)
}

func budgetHeadroom() panel {
	return graph("PDB headroom", "Disruptions that each PodDisruptionBudget allows. Brief zeros are normal. No data means no budget.", count,
		query{"{{poddisruptionbudget}}", oneWorkload.of("spread:pdb_disruptions_allowed")}).with(matching(".*", hue(blue)))
}
