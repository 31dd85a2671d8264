package rules

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// recently sums a workload's rate over the last <evictionGap>, to compare with another.
func recently(rate string) string {
	return `sum by (<workload>) (sum_over_time(` + rate + `[<evictionGap>]))`
}

const movesWhileEvicting = "spread:workload_min_moves:evicting"

var evictionsNotConverging = alert{
	Name: "SpreadEvictionsNotConverging", Severity: "warning", For: time.Hour,
	// A drain gives the descheduler at most one pod to move for each that it
	// evicts, so a descheduler with more than half of the evictions has its own cause.
	// One evaluation that sees progress restarts the wait, so progress is strict:
	// min moves has fallen, and is nowhere in this window above any value of the last.
	Condition: movesWhileEvicting + `
		and on (<workload>) (
		  2 * ` + recently("spread:descheduler_evictions:rate5m") + `
		    > ` + recently(voluntaryRate) + `
		  or (` + recently("spread:descheduler_evictions:rate5m") + ` unless on (cluster) spread:cluster_draining == 1)
		  or (
		    ` + movesWhileEvicting + `
		    and on (cluster) spread:cluster_draining == 0
		    unless on (cluster, <namespace>) max_over_time(spread:attributed_evictions:rate5m{evictor!="` + string(catalog.Descheduler) + `"}[<evictionGap>])
		  )
		)
		unless (
		  max_over_time(` + movesWhileEvicting + `[<evictionGap>])
		    <= min_over_time(` + movesWhileEvicting + `[<evictionGap>] offset <evictionGap>)
		    < max_over_time(` + movesWhileEvicting + `[<evictionGap>] offset <evictionGap>)
		)`,
	Description: theWorkload + " keeps losing pods to evictions, and min moves is not falling: it is " + theValue + ".",
}

const unreplaced = `(spread:workload_waiting_pods - spread:workload_waiting_pods:before_eviction)`

var evictedPodsNotReplaced = alert{
	Name: "SpreadEvictedPodsNotReplaced", Severity: "critical", For: 15 * time.Minute,
	// While as many pods are ready as before, those that wait come from a scale-up or a surge.
	// In a long drain some pod always waits, but never the same one: the queue
	// does not grow, and is shorter than 15 minutes of evictions. That excuse ends once the alert fires.
	Condition: unreplaced + ` > 0
		unless on (<workload>) ` + readyPods + ` >= ignoring (state) spread:workload_ready_pods:before_eviction
		unless (
		  ` + unreplaced + ` <= ignoring (cause) 15 * 60 * ` + voluntaryRate + `
		  and spread:workload_waiting_pods <= spread:workload_waiting_pods offset 5m
		  unless on (<workload>) ALERTS{alertstate="firing", alertname="SpreadEvictedPodsNotReplaced"}
		)`,
	Description: theWorkload + " has " + theValue + " more unbound or unready pod(s) than before its pods were evicted.",
}

var rebalanceBlockedByPDB = alert{
	Name: catalog.AlertRebalanceBlockedByPDB, Severity: "warning", For: 30 * time.Minute,
	// A budget that reads 0 because each disruption is used at once blocks nothing.
	Condition: `
		spread:workload_min_moves:needed
		and on (<workload>) ` + causedBy(catalog.AlertSkewSustained) + `
		and on (<workload>) (
		  (spread:pdb_disruptions_allowed == 0 unless on (<workload>) ` + voluntaryRate + `)
		  or ` + finding(catalog.BlockingBudgetFindings()...) + `
		)`,
	Description: theWorkload + " needs at least " + theValue + " eviction(s) to come within maxSkew, and its PodDisruptionBudget lets none through." +
		andPeers(catalog.AlertRebalanceBlockedByPDB),
}

var evictionsWithoutPDB = alert{
	Name: catalog.AlertEvictionsWithoutPDB, Severity: "warning", For: time.Minute,
	Condition:   `spread:descheduler_evictions:increase1h and on (<workload>) ` + finding(catalog.PDBMissing),
	Description: theWorkload + " lost " + theValue + " pod(s) to the descheduler in the last hour, and has no PodDisruptionBudget.",
}
