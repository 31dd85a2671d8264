package runbook

var aboutCluster = []Runbook{
	{
		Alert:   "SpreadZoneUnavailable",
		Summary: "A zone has no node up.",
		Meaning: "Zone c had seven nodes this morning, and now each is cordoned, not ready or gone. " +
			"The alert fires for any zone that had a node up within `zoneMemory` and has none now. " +
			"Prometheus remembers the zone, so a restart of the exporter changes nothing. " +
			"You get this one alert, not one for every workload that the zone leaves skewed.",
		Check: "`kubectl spread -A` says what the zone took, what is coming back, what is stuck and what to do first; " +
			"so does the status page. Then look at the provider's status and the node group's events.",
		Fix: "Uncordon or replace the nodes. Pods do not move back by themselves, so expect `SpreadSkewSustained` next. " +
			"If the zone was retired, or an autoscaler may empty it, silence this alert for that zone; it still inhibits " +
			"others until `zoneMemory` has passed.",
		Undo: "Cordon the nodes again, or expire the silence.",
	},
	{
		Alert:   "SpreadSharedDrift",
		Summary: "Many workloads have drifted the same way.",
		Meaning: "Zone a was drained and is back, and thirty workloads still sit in b and c. The alert fires when ten or more workloads " +
			"that raise `SpreadSkewSustained` or `SpreadZoneImbalance` have the same emptiest zone, or most of their pods in the same zone. " +
			"The shipped routing holds those two alerts back in the whole cluster while it fires.",
		Check: "`kubectl spread -A --level risk` lists the workloads. `kubectl spread plan -A` says which can be moved.",
		Fix: "Move the pods as the plan says; see [Rebalancing](rebalancing.md). " +
			"Once fewer than ten are left, each of those alerts its own team.",
		Undo: "Stop evicting. Pods that have moved stay where they are.",
	},
	{
		Alert:   "SpreadExporterDown",
		Summary: "No replica of spread-exporter is scraped.",
		Meaning: "Both exporter pods are crashing, say, so nothing watches the workloads. " +
			"The alert fires in three cases: no replica of a shard answers; a shard that had targets within `shardMemory` has none; " +
			"or no target matches `selector` at all. " +
			"Other alerts keep their state for `outageHold` and then resolve. That does not mean that they are mended.",
		Check: "Read the error on Prometheus's targets page. A 503 means that the exporter has not finished its first " +
			"sync, and its log says why. With no target, compare the `job` label with `selector`.",
		Fix: "Mend the pods, their permissions, the network policy or the scrape configuration. " +
			"Run two replicas in different zones. If the shard or cluster was retired, silence the alert for `shardMemory`.",
		Undo: "Roll the release back, or expire the silence.",
	},
	{
		Alert:   "SpreadExporterStale",
		Summary: "No replica of spread-exporter has current figures.",
		Meaning: "The exporter has lost its permission to watch pods, say, and still reports what it last saw. " +
			"New drift goes unseen, and old drift may be mended already. " +
			"The alert fires when every scraped replica of a shard has a broken watch. The watch of Events does not count.",
		Check: "`spread_exporter_watch_healthy == 0` names the resource, and the exporter's log gives the error.",
		Fix: "Restore the permission or the path to the API server. The exporter recovers by itself; a restart would " +
			"only lose its last known figures.",
		Undo: "Revert the change to the role or the network policy.",
	},
	{
		Alert:   "SpreadLabelsOverwritten",
		Summary: "Prometheus overwrites the exporter's namespace label.",
		Meaning: "The workload `shop/web` arrives as `monitoring/web`, because the scrape gives every series the exporter's " +
			"namespace and moves the workload's to `exported_namespace`. Workloads of the same name are then merged, " +
			"and alerts go to the wrong team. The alert also fires for the opposite mistake: " +
			"the rules are set to read `exported_namespace`, and the series have none.",
		Check: "Query `spread_workload_info`, and see which label holds the workloads' namespaces.",
		Fix: "Set `honorLabels: true` on the ServiceMonitor, or `honor_labels: true` in the scrape configuration. " +
			"[OpenShift](platforms.md#openshift) ignores that, so there give the rules the setting " +
			"`workloadNamespaceLabel: exported_namespace`. Under [Google's managed collection](platforms.md#googles-managed-collection), " +
			"scrape with a ClusterPodMonitoring whose `targetLabels.metadata` is empty. For the opposite mistake, remove the setting.",
		Undo: "Revert the change to the scrape or to the settings.",
	},
}
