package rules

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// Each replica counts from its own start, so the maximum of raw counters would
// read as a reset. Rates come first and the merge after. A replica with a
// broken watch counts less, so the maximum already passes it over.

func rate(m *catalog.Metric) record {
	return record{
		recordName(m) + ":rate5m",
		"`" + m.Name + "` a second, merged. Absent at 0.",
		merge(m, "rate("+scraped(m)+"[5m]) > 0"),
	}
}

func hourlyIncrease(m *catalog.Metric, check string) record {
	return record{
		recordName(m) + ":increase1h",
		"The rise of `" + m.Name + "` in the last hour, by the replica that saw most. Absent at 0.",
		"round(" + merge(m, "increase("+scraped(m)+"[1h]) > 0"+check) + ")",
	}
}

const voluntaryRate = `spread:evictions:rate5m{cause="` + string(catalog.CauseEvictionAPI) + `"}`

var evictionRecords = []record{
	rate(catalog.Evictions),
	rate(catalog.DeschedulerEvictions),
	rate(catalog.AttributedEvictions),
	{
		"spread:zone_evictions:rate5m",
		"`spread_zone_evictions_total` a second, merged within each shard and summed over shards.",
		`sum by (cluster, zone, cause) (max by (<shard>, zone, cause) (rate(` + scraped(catalog.ZoneEvictions) + `[5m])))`,
	},
	{
		"spread:cluster_draining",
		"1 for a cluster where, in the last hour, a node was cordoned and the nodes changed; else 0.",
		// A node that was cordoned and forgotten is no drain. VictoriaMetrics's changes() would count a first sample.
		`(max by (cluster) (max_over_time(spread:zone_nodes{state="` + catalog.NodeCordoned + `"}[1h])) > bool 0)
		* (max by (cluster) (max_over_time(spread:zone_nodes[1h]) - min_over_time(spread:zone_nodes[1h])) > bool 0)`,
	},
	{
		"spread:workload_min_moves:evicting",
		"A workload's min moves, only while pods leave it through the Eviction API.",
		`(spread:workload_min_moves:needed and on (<workload>) max_over_time(` + voluntaryRate + `[<evictionGap>]))
		or on (<workload>) 0 * sum by (<workload>) (spread:workload_info and on (<workload>) max_over_time(` + voluntaryRate + `[<evictionGap>]))`,
	},
	{
		"spread:workload_waiting_pods:before_eviction",
		"The pods that already waited ten minutes before an eviction. It is kept for as long as more than that wait.",
		// Ten minutes, as the pods of a lost node are unready for five before they are evicted.
		`spread:workload_waiting_pods:before_eviction < spread:workload_waiting_pods
		or (spread:workload_waiting_pods:before_eviction and on (cluster, <namespace>) <unseen>)
		or (spread:workload_waiting_pods offset 10m and on (<workload>) spread:evictions:rate5m)
		or on (<workload>) (0 * sum by (<workload>) (spread:evictions:rate5m) unless on (cluster, <namespace>) <unseenBefore>)`,
	},
	{
		"spread:workload_ready_pods:before_eviction",
		"The most ready pods in the ten minutes before an eviction, kept for as long.",
		`(spread:workload_ready_pods:before_eviction and spread:workload_waiting_pods:before_eviction < spread:workload_waiting_pods)
		or (spread:workload_ready_pods:before_eviction and on (cluster, <namespace>) <unseen>)
		or on (<workload>) max by (<workload>) (max_over_time(` + readyPods + `[10m]) and on (<workload>) spread:evictions:rate5m)`,
	},
}
