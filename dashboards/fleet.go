package dashboards

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// fleetBoard says which workloads have drifted.
func fleetBoard() board {
	return board{fleetUID, "Fleet", teamVariables(), alertsInView, []row{
		{4, fleetFigures()},
		{6, []panel{downWorkloads(), allClusters()}},
		{9, []panel{drifted()}},
		{8, zones()},
		{9, []panel{fleetAlerts(), fleetFindings()}},
		{9, []panel{exposedWorkloads(), exporterHealth()}},
	}}
}

var (
	nodesUp    = wholeCluster.of("spread:zone_nodes", `state="`+catalog.NodeUp+`"`)
	fleetPods  = wholeCluster.of("spread:fleet_zone_pods")
	shardsSeen = `0 * max_over_time(` + wholeCluster.of("spread:shard_up") + `[1d])`
	// A shard that has gone has no series, and must not drop out of the minimum.
	healthyReplicas = `min(` + wholeCluster.of("spread:shard_healthy") + ` or ` + shardsSeen + `)`
)

func fleetFigures() []panel {
	return []panel{
		stat("Workloads down", "Workloads with no ready pod, or with fewer ready than their declared minimum.", count,
			`count(`+someNamespaces.atLevel(catalog.LevelOutage)+`) or `+someNamespaces.zero(), from(0, good), from(1, bad)),
		stat("Workloads above maxSkew", "Workloads with a constraint above its maxSkew now. Brief spells are normal under autoscaling.", count,
			`count(count by (`+workloadKey+`) (`+someNamespaces.of("spread:constraint_skew:above")+`)) or `+someNamespaces.zero(),
			from(0, good), from(1, warning)),
		stat("Zones with no node up", "Zones that had a node up in the last day and have none now.", count,
			`(count(max_over_time(`+nodesUp+`[1d]) > 0 unless `+nodesUp+` > 0) or vector(0)) and on () `+nodesUp,
			from(0, good), from(1, bad)),
		worstZoneLoss("cluster's placed pods", fleetPods),
		fullestZoneShare("cluster's placed pods", `max(`+fleetPods+`) / (sum(`+fleetPods+`) > 0)`),
		stat("Fleet zone skew", "The cluster's fullest zone minus its emptiest. Workloads can cancel out here, so judge each by itself.", count,
			`max(`+wholeCluster.of("spread:fleet_zone_skew")+`)`),
		stat("Firing alerts", "Warnings and worse from this rule pack, before Alertmanager inhibits any.", count,
			`count(`+alertsInView+` unless ALERTS{severity="info"}) or `+someNamespaces.zero(),
			from(0, good), from(1, warning)),
		healthyExporters(),
	}
}

func healthyExporters() panel {
	return stat("Healthy exporters",
		"Replicas with current watches, in the shard that has fewest. At 0, this page is stale or incomplete.",
		count, healthyReplicas, from(0, bad), from(1, passing), from(2, good))
}

func downWorkloads() panel {
	down := someNamespaces.atLevel(catalog.LevelOutage)
	whereDown := func(series string) string { return `(` + series + ` and on (` + workloadKey + `) ` + down + `)` }
	orZero := func(series string) string { return whereDown(series) + ` or on (` + workloadKey + `) 0 * ` + down }
	return table("Down now", "Workloads with no ready pod, or with fewer ready than their declared minimum. Muted ones too.",
		catalog.WorkloadLabels(),
		column{"Waiting", count, orZero(someNamespaces.of("spread:workload_waiting_pods"))},
		column{"Ready", count, orZero(someNamespaces.of("spread:workload_pods", `state="`+catalog.PodReady+`"`))},
		column{"Minimum", count, whereDown(someNamespaces.of("spread:workload_min_ready"))},
	).with(toWorkload)
}

func drifted() panel {
	above := someNamespaces.of("spread:constraint_skew:above")
	whereAbove := func(record string) string { return someNamespaces.of(record) + " and " + above }
	return table("Above maxSkew", "Worst first. Min moves of 0 or a domain down means that it needs capacity, not a rebalance. Select a workload to open its page.",
		catalog.ConstraintLabels(),
		column{"Excess", count, whereAbove("spread:constraint_excess")},
		column{"Skew", count, above},
		column{"maxSkew", count, whereAbove("spread:constraint_max_skew")},
		column{"Min moves", count, whereAbove("spread:constraint_min_moves")},
		column{"Domains down", count, whereAbove("spread:constraint_domains_down") + " or 0 * " + above},
	).with(toWorkload)
}

func zones() []panel {
	return []panel{
		graph("Pods by zone", "Placed pods of the workloads in view. An empty zone is a line at 0.", count,
			query{"{{zone}}", `sum by (zone) (` + someNamespaces.of("spread:workload_zone_pods") + `)`}).with(zoneHues...),
		graph("Ready pods by zone",
			"Ready pods of the workloads in view. In an outage these fall minutes before the pods are evicted.", count,
			query{"{{zone}}", `sum by (zone) (` + someNamespaces.of("spread:workload_zone_ready_pods") + `)`}).with(zoneHues...),
		graph("Nodes up by zone", "Nodes that are Ready, not cordoned and not being removed.", count,
			query{"{{zone}}", nodesUp}).with(zoneHues...),
		graph("Nodes not up by zone", "Nodes that are cordoned or not ready.", count,
			query{"{{zone}}", `sum by (zone) (` + wholeCluster.of("spread:zone_nodes", `state!="`+catalog.NodeUp+`"`) + `)`}).with(zoneHues...),
	}
}

func fleetAlerts() panel {
	return alertsTable("This rule pack's firing alerts, before Alertmanager inhibits any.", alertsInView,
		"namespace", "workload", "workload_type", "zone", "pool",
	).with(toWorkload)
}

func fleetFindings() panel {
	return table("Findings", "Faults in how workloads are placed or protected. docs/metrics.md gives the meaning and the fix of each.",
		append([]string{"finding"}, catalog.WorkloadLabels()...),
		column{expr: someNamespaces.of("spread:workload_finding")},
	).with(toWorkload)
}

func exposedWorkloads() panel {
	return table("Most exposed to a zone's loss", "The 50 workloads of two or more ready pods that would lose the greatest share of them with one zone.",
		catalog.WorkloadLabels(),
		column{"Share lost", share, `topk(50, ` + someNamespaces.of("spread:workload_zone_loss:ratio") +
			` and on (` + workloadKey + `) ` + someNamespaces.of("spread:workload_pods", `state="`+catalog.PodReady+`"`) + ` > 1)`},
	).with(toWorkload)
}

func exporterHealth() panel {
	return graph("Exporter replicas", "Replicas that are scraped, and those of them with current watches, in the shard that has fewest.", count,
		query{"scraped", `min(` + wholeCluster.of("spread:shard_up") + ` or ` + shardsSeen + `)`},
		query{"healthy", healthyReplicas},
	).with(named("scraped", hue(slate)), named("healthy", hue(blue)))
}
