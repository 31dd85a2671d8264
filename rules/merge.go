package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

var (
	workloadLabels   = withCluster(catalog.WorkloadLabels())
	constraintLabels = withCluster(catalog.ConstraintLabels())
)

// withCluster gives a metric's labels as the rules know them.
func withCluster(labels []string) []string {
	labels = slices.Concat([]string{"cluster"}, labels)
	if i := slices.Index(labels, ownNamespaceLabel); i >= 0 {
		labels[i] = "<namespace>"
	}
	return labels
}

// scraped selects a metric as the exporter's replicas report it.
func scraped(m *catalog.Metric, matchers ...string) string {
	return m.Name + "{" + strings.Join(slices.Concat([]string{"<selector>"}, matchers), ", ") + "}"
}

// recordName is a metric's name once its replicas are merged.
func recordName(m *catalog.Metric) string {
	return "spread:" + strings.TrimSuffix(strings.TrimPrefix(m.Name, "spread_"), "_total")
}

// merge keeps one series for each of a metric's own label sets. Naming the
// labels to keep drops every target label, whatever it is called.
func merge(m *catalog.Metric, expr string) string {
	return fmt.Sprintf("max by (%s) (\n  %s\n)", strings.Join(withCluster(m.Labels), ", "), expr)
}

// trusted leaves out the series of replicas that yield to a healthy one.
func trusted(expr string) string {
	return expr + " unless on (<replica>) spread:replica_yielding"
}

// believedDown believes any replica that says a domain is down, since one that restarted has forgotten a zone with
// no nodes. One that sees fewer zones up is behind, so a zone is back here as soon as it is back in spread:zone_nodes.
func believedDown(expr string) string {
	return trusted(expr) + `
		  unless on (<replica>) (
		    count by (<replica>) (` + nodesUp + `)
		    < on (cluster) group_left () count by (cluster) (group by (cluster, zone) (` + believedNodes(nodesUp) + `))
		  )`
}

var nodesUp = scraped(catalog.ZoneNodes, `state="`+catalog.NodeUp+`"`) + " > 0"

// believedNodes prefers any healthy replica in the cluster, since every shard sees all nodes.
func believedNodes(expr string) string {
	return expr + `
		  unless on (<replica>) (spread:replica_healthy == 0 and on (cluster) spread:shard_healthy > 0)`
}

func firstCause() string {
	var causes []string
	for _, cause := range catalog.SkewCauses() {
		believed := trusted
		if cause == catalog.SkewDomainDown {
			believed = believedDown
		}
		causes = append(causes,
			merge(catalog.ConstraintCause, believed(scraped(catalog.ConstraintCause, fmt.Sprintf("cause=%q", cause)))))
	}
	return strings.Join(causes, "\nor on (<constraint>) ")
}

func merged(m *catalog.Metric) record {
	return record{recordName(m), "`" + m.Name + "`, merged.", merge(m, trusted(scraped(m)))}
}

// healthRecords say which replicas to believe.
var healthRecords = []record{
	{
		"spread:replica_healthy",
		"1 for a replica whose watches are all current, else 0. The watch of Events is left out, as it only names evictors.",
		`min by (<replica>) (` + scraped(catalog.WatchHealthy, `resource!="`+catalog.EventsResource+`"`) + `)`,
	},
	{"spread:shard_up", "How many replicas of each shard are scraped.", `sum by (<shard>) (max by (<replica>) (up{<selector>}))`},
	{"spread:shard_healthy", "How many replicas of each shard are healthy.", `sum by (<shard>) (spread:replica_healthy)`},
	{
		"spread:replica_yielding",
		"Present for an unhealthy replica whose shard has a healthy one. Its figures are ignored.",
		`spread:replica_healthy == 0 and on (<shard>) spread:shard_healthy > 0`,
	},
}

// mergedRecords is the first layer. It is most of the pack's cost, so it holds
// only what an alert or a dashboard reads, and reads each scraped series once.
var mergedRecords = []record{
	{
		recordName(catalog.ZoneNodes),
		"`spread_zone_nodes`, merged. Every shard sees all nodes, so any healthy replica in the cluster is preferred.",
		merge(catalog.ZoneNodes, believedNodes(scraped(catalog.ZoneNodes))),
	},
	{
		recordName(catalog.WorkloadInfo),
		"`spread_workload_info`, merged, with the routing labels.",
		// While a label changes the replicas disagree, and two series for a workload would fail every join.
		`topk by (<workload>) (1, max by (<workload>, <routingLabels>) (
		  ` + trusted(scraped(catalog.WorkloadInfo)) + `
		))`,
	},
	merged(catalog.WorkloadMuted),
	merged(catalog.WorkloadFinding),
	merged(catalog.WorkloadLevel),
	merged(catalog.WorkloadAlertWithheld),
	merged(catalog.WorkloadAlertPeers),
	merged(catalog.WorkloadZonePods),
	merged(catalog.WorkloadZoneReadyPods),
	{
		recordName(catalog.WorkloadPods),
		"`spread_workload_pods`, merged. Absent at 0.",
		merge(catalog.WorkloadPods, trusted(scraped(catalog.WorkloadPods)+" > 0")),
	},
	merged(catalog.ConstraintSkew),
	merged(catalog.ConstraintMaxSkew),
	merged(catalog.ConstraintMinMoves),
	{
		"spread:constraint_domains_down",
		"How many of a constraint's domains are down. Absent at 0.",
		`max by (<constraint>) (
		  ` + believedDown(scraped(catalog.ConstraintDomains, `state="`+catalog.DomainDown+`"`)+" > 0") + `
		)`,
	},
	{
		recordName(catalog.ConstraintCause),
		"`spread_constraint_cause`, merged. Where replicas disagree it has the first cause in order, so there is always one.",
		firstCause(),
	},
	merged(catalog.PDBDisruptionsAllowed),
	{
		"spread:shard_overwritten_workloads",
		"Workloads whose `namespace` label arrived as `exported_namespace`, or did not though `workloadNamespaceLabel` says so. Absent at 0.",
		`max by (<shard>) (count by (<replica>) (` + scraped(catalog.WorkloadInfo, "<misread>") + `))`,
	},
	{
		"spread:shard_namespaces",
		"1 for each namespace in which a shard has workloads.",
		`group by (<shard>, <namespace>) (` + scraped(catalog.WorkloadInfo) + `) and on (<shard>) spread:shard_up > 0`,
	},
}

// outageRecords follow the first layer. A scrape can fail or recover while that
// layer runs, so a shard is seen only if it was up both before it and after it.
var outageRecords = []record{{
	"spread:namespace_unseen",
	"1 for a namespace whose shard has no replica scraped, for up to `outageHold`.",
	`group by (cluster, <namespace>) (
	  last_over_time(spread:shard_namespaces[<outageHold>])
	  unless on (<shard>) (spread:shard_up > 0 and on (<shard>) up{<selector>} == 1)
	)`,
}}
