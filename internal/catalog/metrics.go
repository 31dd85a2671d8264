// Package catalog declares every metric, finding and label value once. The
// exporter, the rules, the dashboards and the reference pages all read it.
package catalog

import "slices"

// MetricType is a Prometheus metric type.
type MetricType string

// The types that the exporter uses.
const (
	Gauge   MetricType = "gauge"
	Counter MetricType = "counter"
)

// Metric is one metric family.
type Metric struct {
	Name   string
	Type   MetricType
	Labels []string
	Help   string
}

var metrics []*Metric

// Metrics lists every family in the order of the reference page.
func Metrics() []*Metric {
	return slices.Clone(metrics)
}

func declare(kind MetricType, name string, labels []string, help string) *Metric {
	metric := &Metric{Name: name, Type: kind, Labels: labels, Help: help}
	metrics = append(metrics, metric)
	return metric
}

// WorkloadLabels names a workload, followed by more labels.
func WorkloadLabels(more ...string) []string {
	return slices.Concat([]string{"namespace", "workload", "workload_type"}, more)
}

// ConstraintLabels names one constraint of a workload, followed by more labels.
func ConstraintLabels(more ...string) []string {
	return slices.Concat(WorkloadLabels("topology_key", "when_unsatisfiable"), more)
}

// Where each workload runs.
var (
	WorkloadZonePods = declare(Gauge, "spread_workload_zone_pods", WorkloadLabels("zone"),
		"Live pods in each zone that is usable, is down or holds one of them. An empty zone reads 0.")
	WorkloadZoneSkew = declare(Gauge, "spread_workload_zone_skew", WorkloadLabels(),
		"Pods in the fullest zone minus pods in the emptiest, with or without a constraint.")
	WorkloadZoneReadyPods = declare(Gauge, "spread_workload_zone_ready_pods", WorkloadLabels("zone"),
		"Ready pods in each zone: what the loss of that zone would take.")
	WorkloadPods = declare(Gauge, "spread_workload_pods", WorkloadLabels("state"),
		"Live pods by state: ready, unready, blocked by topology spread, or unscheduled for another reason.")
	WorkloadBusiestNodePods = declare(Gauge, "spread_workload_busiest_node_pods", WorkloadLabels(),
		"The most pods of the workload on one node.")
	WorkloadFinding = declare(Gauge, "spread_workload_finding", WorkloadLabels("finding"),
		"1 while the finding holds, and absent otherwise.")
	WorkloadInfo = declare(Gauge, "spread_workload_info", WorkloadLabels(),
		"Always 1. Carries the allowed workload labels as label_<name> and namespace labels as namespace_label_<name>.")
	WorkloadMuted = declare(Gauge, "spread_workload_muted", WorkloadLabels(),
		"1 while the workload or its namespace has the mute annotation set to true, and absent otherwise.")
	WorkloadLevel = declare(Gauge, "spread_workload_level", WorkloadLabels("level"),
		"1 for the workload's level: outage, risk or advice. Absent for none. One that wants pods and has no live one is an outage, with no other gauge.")
	WorkloadAlertWithheld = declare(Gauge, "spread_workload_alert_withheld", AlertLabels("reason"),
		"1 while the workload must not raise an alert whose condition holds, and absent otherwise.")
	WorkloadAlertPeers = declare(Gauge, "spread_workload_alert_peers", AlertLabels("peers"),
		"1 while the workload carries an alert for others too. The peers label names the first few.")
)

// How each topology spread constraint stands.
var (
	ConstraintSkew = declare(Gauge, "spread_constraint_skew", ConstraintLabels(),
		"Largest minus smallest count over the domains that are usable, are down or hold a counted pod. Absent when the constraint counts nothing.")
	ConstraintCause = declare(Gauge, "spread_constraint_cause", ConstraintLabels("cause"),
		"1 for the one reason that the skew stays above maxSkew. Absent within maxSkew.")
	ConstraintMaxSkew = declare(Gauge, "spread_constraint_max_skew", ConstraintLabels(),
		"The maxSkew that the constraint asks for.")
	ConstraintMinMoves = declare(Gauge, "spread_constraint_min_moves", ConstraintLabels(),
		"The fewest evictions that would bring the usable domains within maxSkew, ignoring capacity, volumes and other constraints.")
	ConstraintSchedulerSkew = declare(Gauge, "spread_constraint_scheduler_skew", ConstraintLabels(),
		"Skew over exactly the domains that the scheduler filters by. DoNotSchedule constraints only.")
	ConstraintPods = declare(Gauge, "spread_constraint_pods", ConstraintLabels(),
		"Pods that the constraint counts, whichever workload owns them.")
	ConstraintDomains = declare(Gauge, "spread_constraint_domains", ConstraintLabels("state"),
		"Domains by state: usable, down or off_limits. Not for the hostname key.")
	ConstraintDomainPods = declare(Gauge, "spread_constraint_domain_pods", ConstraintLabels("domain"),
		"Counted pods in each domain, with zeros. Not for the zone or hostname key, nor for a constraint with more than 32 domains.")
)

// Nodes and disruption budgets.
var (
	ZoneNodes = declare(Gauge, "spread_zone_nodes", []string{"zone", "state"},
		"Nodes by state: up, cordoned, or not_ready for any other that is not up. Remembered and expected zones read 0.")
	NodesWithoutZone = declare(Gauge, "spread_nodes_without_zone", nil,
		"Nodes that lack the zone label.")
	PDBDisruptionsAllowed = declare(Gauge, "spread_pdb_disruptions_allowed", WorkloadLabels("poddisruptionbudget"),
		"Disruptions allowed by each PodDisruptionBudget that selects a live pod of the workload, from its status. "+
			"Of more than eight, those that allow fewest.")
)

// What the outage of each zone would do.
var (
	WorkloadMinReady = declare(Gauge, "spread_workload_min_ready", WorkloadLabels(),
		"The fewest ready pods with which the workload works, as declared on it or its budgets: the largest. Absent unless declared.")
	ForecastWorkloads = declare(Gauge, "spread_forecast_workloads", []string{"zone", "impact"},
		"Workloads by how they would stand at the worst moment of the zone's outage, with zeros.")
	ForecastWorkloadImpact = declare(Gauge, "spread_forecast_workload_impact", WorkloadLabels("zone", "impact"),
		"1 if the zone's outage would stop the workload: down, below_minimum or loses_majority. Absent otherwise.")
	ForecastWorkloadCutOff = declare(Gauge, "spread_forecast_workload_cut_off", WorkloadLabels("zone"),
		"1 if the zone's outage would take a need that the workload declares, directly or through others. Absent otherwise.")
	ForecastWorkloadOverloaded = declare(Gauge, "spread_forecast_workload_overloaded", WorkloadLabels("zone"),
		"1 if the pods that the zone's outage leaves would use more CPU than they request, going by the workload's HPA. Absent otherwise.")
	ForecastDNSLost = declare(Gauge, "spread_forecast_dns_lost", []string{"zone"},
		"1 if the zone's outage would take the cluster's DNS. Absent otherwise.")
	ForecastWorkloadLostPods = declare(Gauge, "spread_forecast_workload_lost_pods", WorkloadLabels("zone", "obstacle"),
		"Ready pods that would not come back during the zone's outage, by what stops them. Absent at 0.")
	ForecastWorkloadUnknown = declare(Gauge, "spread_forecast_workload_unknown", WorkloadLabels("zone"),
		"1 if something that is not modelled decides whether the workload's pods come back. Absent otherwise, and in a shard.")
	ForecastMissingCPU = declare(Gauge, "spread_forecast_missing_cpu_cores", []string{"zone", "pool"},
		"CPU requested by the pods that would find no room in the node pool during the zone's outage, with zeros.")
	ForecastMissingMemory = declare(Gauge, "spread_forecast_missing_memory_bytes", []string{"zone", "pool"},
		"Memory requested by the pods that would find no room in the node pool during the zone's outage, with zeros.")
	ForecastMissingNodes = declare(Gauge, "spread_forecast_missing_nodes", []string{"zone", "pool"},
		"Nodes of the pool's usual size that would hold the pods that find no room during the zone's outage, with zeros.")
	ForecastScaleUp = declare(Gauge, "spread_forecast_scale_up", []string{"zone", "pool", "verdict"},
		"1 for the verdict on whether the pool could add the nodes that the zone's outage needs: possible, blocked or unknown.")
	ForecastNotChecked = declare(Gauge, "spread_forecast_not_checked", []string{"code"},
		"1 for each thing that bears on this cluster's forecast and was not read, such as a resource that the role lacks. Absent otherwise.")
	ForecastTimestamp = declare(Gauge, "spread_forecast_timestamp_seconds", nil,
		"When the cluster stood as the last forecast assumes, in Unix time. It stays when an old forecast is withdrawn.")
	ForecastDuration = declare(Gauge, "spread_forecast_duration_seconds", nil,
		"How long the last forecast took, for all zones together.")
)

// Evictions.
var (
	Evictions = declare(Counter, "spread_evictions_total", WorkloadLabels("cause"),
		"Evicted pods, each counted once. One-off Jobs, bare pods and static pods are summed with no workload label.")
	ZoneEvictions = declare(Counter, "spread_zone_evictions_total", []string{"zone", "cause"},
		"Evicted pods by the zone that they left.")
	DeschedulerEvictions = declare(Counter, "spread_descheduler_evictions_total", WorkloadLabels(),
		"Counted evictions that an Event of the descheduler claims. A lower bound, since Events can be lost.")
	AttributedEvictions = declare(Counter, "spread_attributed_evictions_total", []string{"namespace", "evictor"},
		"Counted evictions that an Event claims, by evictor. A lower bound, since Events can be lost.")
)

// The exporter itself.
var (
	BuildInfo = declare(Gauge, "spread_exporter_build_info", []string{"version", "revision", "goversion"},
		"Always 1. Names the build.")
	WatchHealthy = declare(Gauge, "spread_exporter_watch_healthy", []string{"resource"},
		"1 while the watch of the resource is current, 0 while figures from it are the last known.")
	SourceAvailable = declare(Gauge, "spread_exporter_source_available", []string{"resource"},
		"For each optional resource, 1 once it has been read and 0 while the exporter is not allowed to.")
	AnalysisDuration = declare(Gauge, "spread_exporter_analysis_duration_seconds", nil,
		"How long the analysis behind this scrape took. The forecast is apart from it.")
	EvictionGaps = declare(Counter, "spread_exporter_eviction_gaps_total", nil,
		"Times that the pod watch had to start again from a list, so that evictions may have been missed.")
)
