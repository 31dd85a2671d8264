package dashboards

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// allClusters is the one panel that the cluster variable does not narrow.
func allClusters() panel {
	workloads := func(series string) string {
		return `count by (cluster) (count by (cluster, ` + workloadKey + `) (` + series + `))`
	}
	orZero := func(figure, whileKnown string) string {
		return figure + ` or 0 * count by (cluster) (` + everyCluster.of(whileKnown) + `)`
	}
	atLevel := func(level catalog.Level) string {
		return orZero(workloads(everyClustersNamespaces.atLevel(level)), "spread:workload_info")
	}
	up := everyCluster.of("spread:zone_nodes", `state="`+catalog.NodeUp+`"`)
	// A cluster whose exporters have gone must keep its row.
	healthy := everyCluster.of("spread:shard_healthy") + ` or 0 * max_over_time(` + everyCluster.of("spread:shard_up") + `[1d])`

	return table("All clusters",
		"Every cluster of this data source. An empty cell is not known. Select a cluster to show it on this page.",
		[]string{"cluster"},
		column{"Down", count, atLevel(catalog.LevelOutage)},
		column{"At risk", count, atLevel(catalog.LevelRisk)},
		column{"Stopped by a zone's loss", count,
			orZero(workloads(everyClustersNamespaces.of("spread:forecast_workload_impact")), "spread:forecast_workloads")},
		column{"Zones with no node up", count,
			`(` + orZero(`count by (cluster) (max_over_time(`+up+`[1d]) > 0 unless `+up+` > 0)`, "spread:zone_nodes") +
				`) and on (cluster) ` + up},
		column{"Healthy exporters", count, `min by (cluster) (` + healthy + `)`},
	).with(named("cluster", property{"links", []dataLink{{
		Title: "Show this cluster",
		URL: "/d/" + fleetUID +
			"?${datasource:queryparam}&${team:queryparam}&${__url_time_range}&var-cluster=${__value.raw:percentencode}",
	}}}))
}
