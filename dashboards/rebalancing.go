package dashboards

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const unclaimed = "no Event"

const howToRead = `| You see | It is |
|---|---|
| Evictions in bursts; min moves and skew step down to their floor | **Convergence** |
| Evictions go on; min moves stays flat or swings | **A loop** |
| No evictions; min moves above 0; PDB headroom at 0 | **A blocking budget** |
| Unbound pods that stay after evictions | **No room** for the replacements |`

// rebalancingBoard says whether evictions are mending the drift.
func rebalancingBoard() board {
	return board{
		rebalancingUID, "Rebalancing",
		teamVariables(anyOf("workload", "Workload", someNamespaces.selector("spread:workload_team", `team=~"$team"`))),
		someWorkloads.alertsConcerning(),
		[]row{
			{8, []panel{
				evictionsByEvictor(),
				eachActive("Min moves", "The fewest evictions that would mend each workload's worst constraint.", "max", someWorkloads.of("spread:constraint_min_moves")),
				eachActive("Skew above maxSkew", "Skew minus maxSkew, for each workload's worst constraint.", "max", someWorkloads.of("spread:constraint_excess")),
			}},
			{8, []panel{
				descheduled(),
				eachActive("PDB headroom", "Disruptions that each workload's tightest budget allows.", "min", someWorkloads.of("spread:pdb_disruptions_allowed")),
				unboundPods(),
			}},
			{8, []panel{
				someWorkloads.evictionsByCause(),
				graph("Evictions by zone", "The zone that evicted pods left, in the whole cluster. A rebalance takes from the full zones; a drain empties one.", perMinute,
					query{"{{zone}}", `60 * sum by (zone) (` + wholeCluster.of("spread:zone_evictions:rate5m") + `)`}).with(zoneHues...),
				note("How to read this page", "The four shapes that a rebalance takes.", howToRead),
			}},
		},
	}
}

// active keeps a large fleet readable. It is judged once for the whole range, so lines do not come and go.
var active = `topk(20, max by (` + workloadKey + `) (` +
	`max_over_time(` + someWorkloads.selector("spread:constraint_min_moves:needed") + `[$__range] @ end()) or ` +
	`max_over_time(` + someWorkloads.selector("spread:workload_min_moves:evicting") + `[$__range] @ end())) ` +
	`unless on (` + workloadKey + `) max_over_time(` + someWorkloads.selector("spread:workload_team", `team!~"$team"`) +
	`[$__range] @ end()))`

func eachActive(title, description, aggregation, selector string) panel {
	// Colouring by name would keep a workload's colour across panels, but older Grafanas then draw every line in one.
	return graph(title, description+" Shown for up to 20 workloads that needed moves or were evicted in this range.", count,
		query{"{{<namespace>}}/{{workload}}", aggregation + ` by (` + workloadKey + `) (` + selector + `) and ` + active})
}

func evictionsByEvictor() panel {
	// Events are counted by namespace, so nothing here may be narrowed by team.
	claimed := someNamespaces.selector("spread:attributed_evictions:rate5m")
	zero := someNamespaces.zero()
	return graph("Evictions by evictor", "Calls of the Eviction API in the namespaces in view, by whose Event claims them. "+
		"kubectl drain leaves no Event. The team and workload variables do not apply.", perMinute,
		query{"{{evictor}}", `60 * sum by (evictor) (` + claimed + `) or ` + someNamespaces.zeroAs("evictor", string(catalog.Descheduler))},
		query{unclaimed, `60 * clamp_min((sum(` + someNamespaces.selector("spread:evictions:rate5m", voluntary) + `) or ` + zero +
			`) - (sum(` + claimed + `) or vector(0)), 0)`},
	).with(evictorHues...)
}

func descheduled() panel {
	return graph("Descheduler evictions", "Evictions of the workloads in view that the descheduler's Events claim: a lower bound, whose first count comes two minutes late.", perMinute,
		query{string(catalog.Descheduler), `60 * sum(` + someWorkloads.of("spread:descheduler_evictions:rate5m") + `) or ` + someWorkloads.zero()},
	).with(evictorHues...)
}

func unboundPods() panel {
	unbound := someWorkloads.of("spread:workload_pods", `state=~"`+catalog.PodBlocked+"|"+catalog.PodUnscheduled+`"`)
	return graph("Unbound pods", "Pending pods of the workloads in view: blocked by topology spread, or unscheduled for another reason.", count,
		query{"{{state}}", `sum by (state) (` + unbound + `) or ` +
			someWorkloads.zeroAs("state", catalog.PodBlocked) + ` or ` + someWorkloads.zeroAs("state", catalog.PodUnscheduled)},
	).with(podStateHues...)
}
