package rules

import (
	"fmt"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// forecastRecords merge the forecast, and hold the alerts' conditions while an old one is withdrawn.
var forecastRecords = []record{
	merged(catalog.WorkloadMinReady),
	merged(catalog.ForecastWorkloadImpact),
	merged(catalog.ForecastWorkloadCutOff),
	merged(catalog.ForecastWorkloadOverloaded),
	merged(catalog.ForecastDNSLost),
	merged(catalog.ForecastWorkloadLostPods),
	merged(catalog.ForecastWorkloadUnknown),
	merged(catalog.ForecastMissingCPU),
	merged(catalog.ForecastMissingMemory),
	merged(catalog.ForecastMissingNodes),
	merged(catalog.ForecastScaleUp),
	{
		recordName(catalog.ForecastWorkloads),
		"`spread_forecast_workloads`, merged, and summed over the shards.",
		`sum by (cluster, zone, impact) (max by (<shard>, zone, impact) (
		  ` + trusted(scraped(catalog.ForecastWorkloads)) + `
		))`,
	},
	{
		"spread:shard_forecast_age_seconds",
		"The age of each shard's latest forecast, even if it has been withdrawn.",
		`time() - max by (<shard>) (` + scraped(catalog.ForecastTimestamp) + `)`,
	},
	{
		"spread:namespace_forecast",
		"1 for a namespace whose shard has a current forecast.",
		`group by (cluster, <namespace>) (
		  spread:shard_namespaces and on (<shard>) (` + trusted(scraped(catalog.ForecastWorkloads)) + `)
		)`,
	},
	{
		"spread:workload_zones_needed",
		"1 for each zone whose loss would stop a workload that declares a minimum or that others need, or take a need that it declares.",
		// A member of a group goes down with its own zone, though it may be another whose loss breaks the group's minimum.
		`(
		  spread:forecast_workload_impact{impact="` + string(catalog.ImpactBelowMinimum) + `"}
		  or on (<workload>) spread:forecast_workload_impact{impact="` + string(catalog.ImpactDown) + `"}
		)
		and on (<workload>) spread:workload_min_ready
		or on (<workload>, zone) spread:forecast_workload_cut_off
		or on (<workload>) (spread:forecast_workload_impact and on (<workload>) ` + carrying(catalog.AlertWontSurviveZoneLoss) + `)`,
	},
	{
		"spread:workload_wont_survive",
		"1 while one zone's loss would break a declared minimum or take a declared need, for the workload that carries the alert. " +
			"Held for `outageHold` without a forecast.",
		`(
		  max by (<workload>) (spread:workload_zones_needed)
		  unless on (<workload>) spread:workload_alert_withheld{alert="` + catalog.AlertWontSurviveZoneLoss + `"}
		)
		or on (<workload>) (
		  spread:workload_wont_survive
		  and on (cluster, <namespace>) (last_over_time(spread:namespace_forecast[<outageHold>]) <unforecast>)
		)`,
	},
	{
		"spread:pool_lacks_room",
		"1 while one zone's loss would leave a pool short of room. Held for `outageHold` without a forecast.",
		`group by (cluster, pool) (
		  spread:forecast_missing_cpu_cores > 0 or spread:forecast_missing_memory_bytes > 0 or spread:forecast_missing_nodes > 0
		)
		or on (cluster, pool) (
		  spread:pool_lacks_room
		  and on (cluster) (
		    last_over_time(spread:forecast_missing_cpu_cores[<outageHold>]) <poolsUnforecast>
		  )
		)`,
	},
	{
		"spread:pool_cannot_scale_up",
		"1 while one zone's loss would need nodes that the pool cannot add. Held for `outageHold` without a forecast.",
		`group by (cluster, pool) (spread:forecast_scale_up{verdict="` + string(catalog.ScaleUpBlocked) + `"})
		or on (cluster, pool) (
		  spread:pool_cannot_scale_up
		  and on (cluster) (
		    last_over_time(spread:forecast_missing_cpu_cores[<outageHold>]) <poolsUnforecast>
		  )
		)`,
	},
}

// survivalRecords read a long range, so they are among the slow ones.
var survivalRecords = []record{
	{
		"spread:workload_survives_zone_loss",
		"1 if a workload would go on working through the loss of any one zone. 0 if not, or if it is down already. " +
			"Absent without a forecast.",
		`(
		  0 * group by (<workload>) (spread:forecast_workload_impact or spread:workload_level{level="` + string(catalog.LevelOutage) + `"})
		  or 0 * group by (<workload>) (spread:forecast_workload_cut_off)
		  or 0 * group by (<workload>) (spread:workload_info and on (cluster) spread:forecast_dns_lost)
		  or group by (<workload>) (spread:workload_info)
		)
		and on (cluster, <namespace>) spread:namespace_forecast`,
	},
	{
		"spread:workload_survives_zone_loss:avg1w",
		"The share of the last week in which a workload would have survived any one zone, of the time that it was forecast.",
		`avg_over_time(spread:workload_survives_zone_loss[1w]) and on (<workload>) spread:workload_info`,
	},
}

// unlessFiring ends an excuse once the alert fires, so that routine work does not resolve it.
func unlessFiring(labels, alert string) string {
	return fmt.Sprintf(`unless on (%s) ALERTS{alertstate="firing", alertname=%q}`, labels, alert)
}

var wontSurviveZoneLoss = alert{
	Name: catalog.AlertWontSurviveZoneLoss, Severity: "warning", For: 30 * time.Minute,
	// In a slow rollout or drain some pod always waits, but others keep becoming ready.
	Condition: `
		spread:workload_wont_survive
		unless on (<workload>) (
		  spread:workload_waiting_pods
		  and on (<workload>) spread:workload_zone_ready_pods > min_over_time(spread:workload_zone_ready_pods[5m])
		  ` + unlessFiring("<workload>", catalog.AlertWontSurviveZoneLoss) + `
		)`,
	Description: theWorkload + " would " +
		ifAny("spread:forecast_workload_cut_off", "stop working, or lose a need that it declares,",
			ifAny("spread:workload_min_ready", "fall below the declared minimum of "+figure("spread:workload_min_ready", whole)+" ready pod(s)",
				"stop working, and cut off those that need it,")) +
		" with the loss of " + each("spread:workload_zones_needed", "zone {{ .Labels.zone }}", " or ", "one zone") + "." +
		andPeers(catalog.AlertWontSurviveZoneLoss),
}

var dnsWontSurviveZoneLoss = alert{
	Name: catalog.AlertDNSWontSurviveZoneLoss, Severity: "warning", For: 30 * time.Minute,
	Expr: `group by (cluster) (spread:forecast_dns_lost)`,
	Description: "The loss of one zone would take the DNS" + inCluster + ", and with it every pod that looks up a name." +
		"\nRun: kubectl spread whatif -A --fail-on down",
}

var poolLabels = []string{"cluster", "pool"}

var noRoomForZoneLoss = alert{
	Name: catalog.AlertNoRoomForZoneLoss, Severity: "info", For: time.Hour,
	// A rolling upgrade keeps a node out of use for hours. One that was cordoned and forgotten stays so,
	// and some clusters evict all day, so that excuse must run out.
	Expr: `
		spread:pool_lacks_room
		unless on (cluster, pool) (
		  spread:pool_lacks_room
		  and on (cluster) spread:zone_nodes{state="` + catalog.NodeCordoned + `"} > 0
		  and on (cluster) ` + voluntaryRate + `
		  unless on (cluster, pool) spread:pool_lacks_room offset 6h
		  ` + unlessFiring("cluster, pool", catalog.AlertNoRoomForZoneLoss) + `
		)`,
	Description: "After the loss of one zone, pool {{ $labels.pool }}" + inCluster + " would lack up to " +
		figure("spread:forecast_missing_cpu_cores", `printf "%.1f"`) + " cores and " +
		figure("spread:forecast_missing_memory_bytes", "humanize1024") + "B of memory: " +
		figure("spread:forecast_missing_nodes", whole) + " node(s) of its usual size.",
}

var scaleUpBlocked = alert{
	Name: catalog.AlertScaleUpBlocked, Severity: "warning", For: time.Hour,
	Expr: `spread:pool_cannot_scale_up`,
	Description: "The loss of one zone would need nodes that pool {{ $labels.pool }}" + inCluster + " cannot add, " +
		"so pods would stay Pending until the zone returns. kubectl spread whatif -A says why.",
}
