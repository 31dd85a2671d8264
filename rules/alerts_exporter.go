package rules

import "time"

var exporterDown = alert{
	Name: "SpreadExporterDown", Severity: "warning", For: 5 * time.Minute,
	// absent() cannot name a shard or a cluster, so those are remembered.
	Expr: `
		(max_over_time(spread:shard_up[<shardMemory>]) unless spread:shard_up > 0)
		or on () max(absent(up{<selector>}))`,
	Summary:     "No replica of spread-exporter is scraped.",
	Description: "No replica of " + theExporter + " is scraped. Its workloads are not watched, and evictions are not counted.",
	Meaning:     "No replica of a shard answers, or its targets have vanished within `shardMemory`, or no target matches `selector` at all. Other alerts keep their state for `outageHold` and then resolve, which is no all-clear.",
	Check:       "Read the error on Prometheus's targets page. A 503 means that the exporter has not finished its first sync, and its log says why. With no target, compare the `job` label with `selector`.",
	Fix:         "Mend the pods, their permissions, the network policy or the scrape configuration. Run two replicas in different zones. If the shard or cluster was retired, silence the alert for `shardMemory`.",
	Undo:        "Roll the release back, or expire the silence.",
}

var exporterStale = alert{
	Name: "SpreadExporterStale", Severity: "warning", For: 10 * time.Minute,
	Expr:        `last_over_time(spread:shard_healthy[<outageHold>]) == 0`,
	Summary:     "No replica of spread-exporter has current figures.",
	Description: "Every replica of " + theExporter + " has a broken watch. Its figures and alerts rest on the last known state.",
	Meaning:     "Replicas are scraped, but each has a broken watch, so new drift goes unseen and old drift may be mended already.",
	Check:       "`spread_exporter_watch_healthy == 0` names the resource, and the exporter's log gives the error.",
	Fix:         "Restore the permission or the path to the API server. The exporter recovers by itself; a restart would only lose its last known figures.",
	Undo:        "Revert the change to the role or the network policy.",
}

var labelsOverwritten = alert{
	Name: "SpreadLabelsOverwritten", Severity: "warning", For: 10 * time.Minute,
	Expr: `
		spread:shard_overwritten_workloads
		or (last_over_time(spread:shard_overwritten_workloads[<outageHold>]) unless spread:shard_up > 0)`,
	Summary:     "Prometheus overwrites the exporter's namespace label.",
	Description: theValue + " workload(s) of " + theExporter + " arrive with their namespace in exported_namespace, so their alerts name the wrong one.",
	Meaning:     "The scrape puts the exporter's own namespace on every series. Workloads of the same name are then merged, and alerts are routed by the wrong namespace.",
	Check:       "Query `spread_workload_info{exported_namespace!=\"\"}`.",
	Fix:         "Set `honorLabels: true` on the ServiceMonitor, or `honor_labels: true` in the scrape configuration.",
	Undo:        "Remove that setting.",
}
