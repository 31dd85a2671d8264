package dashboards

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// resilienceBoard says what the loss of a zone would do.
func resilienceBoard() board {
	return board{resilienceUID, "Resilience", teamVariables(), alertsInView, []row{
		{4, resilienceFigures()},
		{7, []panel{zoneLosses(), stoppedOverTime()}},
		{9, []panel{wouldStop(), wouldNotRecover()}},
		{8, []panel{wouldBeCutOff(), wouldBeOverloaded(), admissionFaults()}},
		{8, []panel{
			missing("Missing CPU", "Cores requested by", "short", "spread:forecast_missing_cpu_cores"),
			missing("Missing memory", "Memory requested by", "bytes", "spread:forecast_missing_memory_bytes"),
			missing("Missing nodes", "Nodes of the pool's usual size that would hold", count, "spread:forecast_missing_nodes"),
		}},
		{6, []panel{scaleUps()}},
		{8, []panel{leastResilient(), notKnown()}},
	}}
}

var (
	stopped  = someNamespaces.of("spread:forecast_workload_impact")
	cutOff   = someNamespaces.of("spread:forecast_workload_cut_off")
	lostPods = someNamespaces.of("spread:forecast_workload_lost_pods")
	unknown  = someNamespaces.of("spread:forecast_workload_unknown")
	// These are 0 for each zone while there is a forecast, and absent while there is none. A shard's says nothing of room.
	zeroImpact = `0 * sum by (zone) (` + wholeCluster.of("spread:forecast_workloads") + `)`
	zeroRoom   = `0 * sum by (zone) (` + wholeCluster.of("spread:forecast_missing_cpu_cores") + `)`
)

// workloadsIn counts the workloads that have a series, however many each has.
func workloadsIn(series, zero string) string {
	return `count(count by (` + workloadKey + `) (` + series + `)) or sum(` + zero + `)`
}

func resilienceFigures() []panel {
	return []panel{
		stat("Would stop", "Workloads that the loss of some one zone would take down, below their minimum or out of their majority, or cut off from a declared need.",
			count, workloadsIn(stopped+` or `+cutOff, zeroImpact), from(0, good), from(1, warning)),
		stat("Would not recover",
			"Workloads with ready pods that would not come back while some one zone is lost. A shard cannot tell.",
			count, workloadsIn(lostPods, zeroRoom), from(0, good), from(1, warning)),
		stat("Not known", "Workloads whose recovery depends on something that is not modelled.",
			count, workloadsIn(unknown, zeroRoom), from(0, good), from(1, passing)),
		stat("Pools short of room", "Node pools of the whole cluster that would lack room after the loss of some one zone.",
			count, `count(`+wholeCluster.of("spread:pool_lacks_room")+`) or sum(`+zeroRoom+`)`, from(0, good), from(1, passing)),
		stat("Forecast age",
			"The age of the oldest shard's forecast. An old one is withdrawn, and this page then leaves that shard out.",
			"s", `max(`+wholeCluster.of("spread:shard_forecast_age_seconds")+`)`),
		healthyExporters(),
	}
}

func zoneLosses() panel {
	with := func(impact catalog.Impact) string {
		workloads := someNamespaces.of("spread:forecast_workload_impact", `impact="`+string(impact)+`"`)
		return `count by (zone) (` + workloads + `) or ` + zeroImpact
	}
	return table("What each zone's loss would take",
		"Workloads by their worst moment, the ready pods in the zone, and those that stay lost.",
		[]string{"zone"},
		column{"Down", count, with(catalog.ImpactDown)},
		column{"Below minimum", count, with(catalog.ImpactBelowMinimum)},
		column{"Lose majority", count, with(catalog.ImpactLosesMajority)},
		column{"Cut off", count, `count by (zone) (` + cutOff + `) or ` + zeroImpact},
		column{"DNS lost", count, `max by (zone) (` + wholeCluster.of("spread:forecast_dns_lost") + `) or ` + zeroImpact},
		column{"Ready pods", count, `sum by (zone) (` + someNamespaces.of("spread:workload_zone_ready_pods") + `)`},
		column{"Stay lost", count, `sum by (zone) (` + lostPods + `) or ` + zeroRoom},
	)
}

func stoppedOverTime() panel {
	return graph("Workloads that would stop, by lost zone", "A gap means that there was no forecast.", count,
		query{"{{zone}}", `count by (zone) (` + stopped + `) or ` + zeroImpact}).with(zoneHues...)
}

func wouldStop() panel {
	return table("Workloads that would stop", "With the loss of which zone, and how. Select a workload to open its page.",
		catalog.WorkloadLabels("zone", "impact"), column{expr: stopped},
	).with(toWorkload)
}

func wouldNotRecover() panel {
	return table("Workloads that would not recover",
		"What would keep their pods from coming back. kubectl spread whatif gives the remedy.",
		catalog.WorkloadLabels("zone", "obstacle"), column{"Pods", count, lostPods},
	).with(toWorkload)
}

func wouldBeCutOff() panel {
	return table("Workloads that would be cut off", "The zone's loss would take a need that they declare. kubectl spread whatif names it.",
		catalog.WorkloadLabels("zone"), column{expr: cutOff},
	).with(toWorkload)
}

func wouldBeOverloaded() panel {
	return table("Workloads that would be overloaded", "The pods that are left would use more CPU than they request, going by their HPA.",
		catalog.WorkloadLabels("zone"), column{expr: someNamespaces.of("spread:forecast_workload_overloaded")},
	).with(toWorkload)
}

func admissionFaults() panel {
	findings := `finding=~"` + catalog.CannotBeReplaced.Name + "|" + catalog.WebhookInOneZone.Name + `"`
	return table("What would keep pods from being admitted", "Workloads that would not get their next pod, and webhooks in one zone.",
		catalog.WorkloadLabels("finding"), column{expr: someNamespaces.of("spread:workload_finding", findings)},
	).with(toWorkload)
}

func missing(title, measure, unit, record string) panel {
	return graph(title, measure+" the pods that would find no room, in the whole cluster.", unit,
		query{"{{pool}} without {{zone}}", wholeCluster.of(record)})
}

func scaleUps() panel {
	return table("Whether each pool could scale up",
		"If the cloud has the machines. It is unknown for a pool with no NodePool and no --pool-max. kubectl spread whatif gives the reason.",
		[]string{"pool", "zone", "verdict"}, column{expr: wholeCluster.of("spread:forecast_scale_up")},
	)
}

func leastResilient() panel {
	survived := someNamespaces.of("spread:workload_survives_zone_loss:avg1w")
	return table("Most often at risk this week",
		"The 50 workloads that one zone's loss would have stopped for most of the last week.",
		catalog.WorkloadLabels(), column{"Time at risk", share, `topk(50, 1 - ` + survived + ` > 0)`},
	).with(toWorkload)
}

func notKnown() panel {
	return table("Workloads whose recovery is not known", "kubectl spread whatif gives the reason.",
		catalog.WorkloadLabels("zone"), column{expr: unknown},
	).with(toWorkload)
}
