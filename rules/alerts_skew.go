package rules

import (
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

// A new, empty node puts every hostname constraint above its maxSkew, which is no cause for a warning.
const aboveBeyondHostname = `spread:constraint_skew:above{topology_key!="kubernetes.io/hostname"}`

var skewSustained = alert{
	Name: "SpreadSkewSustained", Severity: "warning", For: 30 * time.Minute,
	Condition: aboveBeyondHostname + `
		and spread:constraint_excess:ratio >= <minExcessPercent> / 100
		and spread:constraint_min_moves:needed
		unless spread:constraint_domains_down
		unless on (<workload>) ` + finding(catalog.VolumePinned),
	Summary:     "A workload has drifted, and a rebalance would mend it.",
	Description: theSkew + " Evictions needed: at least " + figure("max", "spread:constraint_min_moves", constraintLabels) + ".",
	Meaning: "Skew is above maxSkew by at least `minExcessPercent` of the counted pods, no domain is down, and moving pods would mend it. " +
		"The scheduler weighs a constraint only when it places a pod, so this does not heal by itself. The hostname key and workloads pinned by volumes are left to other alerts.",
	Check: "Read the pods by zone on the Workload dashboard. Make sure that the emptiest zone has room for the pods, and that the workload has a PodDisruptionBudget.",
	Fix: "For one workload, run `kubectl rollout restart`; with `matchLabelKeys: [pod-template-hash]` the new pods are spread without regard to the old. " +
		"For many, run the descheduler's `RemovePodsViolatingTopologySpreadConstraint` with a cap on evictions, after reading [Before you rebalance](#before-you-rebalance). " +
		"It skips soft constraints unless its `constraints` list has `ScheduleAnyway`.",
	Undo: "Halt a restart with `kubectl rollout pause`, and the descheduler by suspending its CronJob. Pods that have moved stay where they are.",
}

var awaitingCapacity = alert{
	Name: "SpreadAwaitingCapacity", Severity: "warning", For: 30 * time.Minute,
	Condition: `
		(` + aboveBeyondHostname + ` and spread:constraint_domains_down)
		or (
		  ` + aboveBeyondHostname + `
		  unless spread:constraint_min_moves:needed
		  unless on (<workload>) ` + finding(catalog.VolumePinned) + `
		)`,
	Summary:     "A workload is skewed and has nowhere to move to.",
	Description: theSkew + " It needs nodes in another domain before a rebalance can mend that.",
	Meaning:     "Skew is above maxSkew, and either a domain is down or no move among the usable domains would help. Not for the hostname key, nor for a workload pinned by volumes while no domain is down.",
	Check:       "Find the empty domain on the Workload dashboard, then see whether its nodes are cordoned, not ready or gone: `kubectl get nodes -L topology.kubernetes.io/zone`. Compare the number of domains with `minDomains`.",
	Fix:         "Uncordon or add nodes that suit the pods in that domain. Do not evict yet: the pods would land where they were. If the domain is gone for good, leave it out of the pods' node affinity.",
	Undo:        "Cordon the nodes or scale the node group back, or restore the affinity with `kubectl rollout undo`.",
}

var pinnedByVolumes = alert{
	Name: "SpreadPinnedByVolumes", Severity: "warning", For: 30 * time.Minute,
	Condition: aboveBeyondHostname + `
		and on (<workload>) ` + finding(catalog.VolumePinned) + `
		unless spread:constraint_domains_down`,
	Summary:     "A workload is skewed, and its volumes keep it so.",
	Description: theSkew + " Volumes tie its pods to their zones, so eviction cannot mend that.",
	Meaning:     "Skew is above maxSkew and a volume ties a pod to its zone. An evicted pod comes back to the same zone. While a domain is down, `SpreadAwaitingCapacity` fires instead. Not for the hostname key.",
	Check:       "Read the node affinity of the pods' volumes with `kubectl describe pv`, and the `volumeBindingMode` of their storage class.",
	Fix:         "Keep the descheduler away from it. Take a snapshot and set the volume's reclaim policy to `Retain`. Then, one replica at a time: " + lowerFirst(catalog.VolumePinned.Fix),
	Undo:        "Bind a claim of the old name to the retained volume, or restore the snapshot. A volume deleted without either cannot be brought back.",
}

// Its timer runs whichever way the skew is classed, so a workload that wavers
// between two of the alerts above, and restarts both, is still reported.
var skewMinor = alert{
	Name: "SpreadSkewMinor", Severity: "info", For: 30 * time.Minute,
	Condition: `spread:constraint_skew:above`,
	Expr: routed("SpreadSkewMinor") + `
		unless on (<constraint>)
		ALERTS{alertstate="firing", alertname=~"` + skewSustained.Name + "|" + awaitingCapacity.Name + "|" + pinnedByVolumes.Name + `"}`,
	Summary:     "A workload is above its maxSkew.",
	Description: theSkew,
	Meaning:     "Skew is above maxSkew and no other skew alert fires for the constraint: the excess is small, as in 335/334/331, or the key is the hostname, or the cause keeps changing.",
	Check:       "Read the share that the worst zone's loss would take, on the Workload dashboard. Near an even share, little is at risk.",
	Fix:         "Usually nothing: the next rollout mends it. If the workload does not need so tight a bound, raise `maxSkew`.",
	Undo:        "Restore `maxSkew` with `kubectl rollout undo`.",
}

func lowerFirst(sentence string) string {
	return strings.ToLower(sentence[:1]) + sentence[1:]
}
