package runbook

import "github.com/spread-exporter/spread-exporter/internal/catalog"

var aboutEvictions = []Runbook{
	{
		Alert:   "SpreadEvictionsNotConverging",
		Summary: "A workload keeps being evicted, to no effect.",
		Meaning: "The descheduler evicts two pods on every pass, and the workload stays at 12/9/9. It fires when evictions go on, " +
			"with no pause longer than `evictionGap`, and [min moves](skew.md#the-figures) does not fall or is already 0. " +
			"Drains are not meant to raise it. So if a node was cordoned in the last hour and nodes are changing, it fires " +
			"only when the descheduler made more than half of the evictions. At other times, evictions that no Event explains " +
			"count too, unless Karpenter, the cluster autoscaler or VPA is evicting in that namespace.",
		Check: "On the Rebalancing dashboard a loop is steady evictions beside flat min moves. " +
			"`kubectl get events` gives the descheduler's plugin as the reason. " +
			"Usual causes: `LowNodeUtilization` or `RemoveDuplicates` undoes the spread plugin; zone and hostname " +
			"constraints pull against each other; the emptiest zone has no room, so replacements land where they came from.",
		Fix: "Suspend the descheduler's CronJob. Run the spread plugin alone, add room in the emptiest zone, or leave " +
			"the workload out of the policy; then resume.",
		Undo: "Restore the former policy and resume the CronJob.",
	},
	{
		Alert:   "SpreadEvictedPodsNotReplaced",
		Summary: "Pods were evicted and their replacements do not run.",
		Meaning: "A drain evicted four of ten pods, and their replacements are still Pending. It fires when, after an eviction of " +
			"any cause, fewer pods are ready and more are Pending or unready than ten minutes before it. It goes on until the " +
			"pods run, however old the eviction is. It does not fire for a drain whose replacements keep becoming ready, for " +
			"a scale-up, or for a pod that was failing already. A slow rollout just after an eviction can raise it falsely. " +
			"It misses a replacement that is never created: one that a quota refuses, or that a StatefulSet holds back while " +
			"the old pod is stuck Terminating. Keep an alert on missing replicas for those.",
		Check: "`kubectl describe pod` on a replacement says why: no room, a hard constraint, a volume in a lost zone, " +
			"an image that cannot be pulled, a failing probe.",
		Fix: "Stop the evictions first: suspend the descheduler or halt the drain. Then uncordon or add nodes, or mend " +
			"what keeps the pods unready.",
		Undo: "When the pods are ready, resume the descheduler or the drain.",
	},
	{
		Alert:   catalog.AlertRebalanceBlockedByPDB,
		Summary: "A PodDisruptionBudget blocks a rebalance.",
		Meaning: "The pods sit at 3/3/0 under a budget with `maxUnavailable: 0`, so none can be moved. That budget blocks node " +
			"drains too. It fires when the condition of `SpreadSkewSustained` holds and the budget either cannot work, or " +
			"allows no disruption. A budget that reads 0 while pods were evicted in the last five minutes is only in use, and " +
			"does not count.",
		Check: "Run `kubectl get pdb`, and look for `pdb_overlap`, `pdb_never_allows` or `pdb_sync_failed` among the " +
			"workload's findings. With none of them, unready pods have used up the budget.",
		Fix: "Mend the unready pods, or give the workload exactly one budget that [allows a disruption](#budgets-first). " +
			"Do not delete the budget to get a rebalance through, and do not patch one that an operator owns.",
		Undo: "Apply the former budget. It takes effect at once, with no rollout.",
	},
	{
		Alert:   catalog.AlertEvictionsWithoutPDB,
		Summary: "The descheduler evicts a workload that has no PodDisruptionBudget.",
		Meaning: "The descheduler evicted one of four replicas, and nothing would have kept it from taking more at once. It fires " +
			"when a workload of two or more pods has no budget, and an Event says that the descheduler evicted one of them in " +
			"the last hour.",
		Check: "Run `kubectl get pdb` in the namespace, and compare each selector with the pods' labels.",
		Fix: catalog.PDBMissing.Fix + " If it is one of the [workloads never to " +
			"deschedule](#workloads-never-to-deschedule), leave it out of the policy too.",
		Undo: "`kubectl delete pdb` removes the budget.",
	},
}
