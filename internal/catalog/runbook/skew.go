package runbook

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const onlyGraveSkew = " Skew over hostnames, or an excess below `minExcessPercent` of the pods, raises `SpreadSkewMinor` instead."

var aboutSkew = []Runbook{
	{
		Alert:   catalog.AlertSkewSustained,
		Summary: "A workload has drifted, and a rebalance would mend it.",
		Meaning: "A zone was drained and is back, and the pods still sit at 250/250/0. The scheduler does not move running pods, " +
			"so do not expect this to heal by itself. It fires when skew is above maxSkew and the " +
			"[cause](skew.md#why-a-skew-lasts) is `movable`." + onlyGraveSkew,
		Check: "Run `kubectl spread plan` on the workload. It says whether there is room, and whether replacements would " +
			"land in the right place.",
		Fix: "Move the pods as the plan says; see [Rebalancing](rebalancing.md). " +
			"Do not count on a restart: the zone that was drained has the emptiest nodes, and can take too many of the new pods.",
		Undo: "Stop evicting. Pods that have moved stay where they are.",
	},
	{
		Alert:   catalog.AlertAwaitingCapacity,
		Summary: "A workload is skewed and has nowhere to move to.",
		Meaning: "The pods sit at 25/15/0, and the third zone is cordoned. Or they sit at 3/3 in two zones, and `minDomains` asks " +
			"for three. It fires when skew is above maxSkew and the [cause](skew.md#why-a-skew-lasts) is `domain_down` or " +
			"`no_move_helps`." + onlyGraveSkew,
		Check: "`kubectl spread explain` names the domain, and says whether its nodes are cordoned, not ready or gone.",
		Fix: "Uncordon or add nodes that suit the pods in that domain. Do not evict yet: the pods would land where they " +
			"were. " +
			"If the domain is gone for good, leave it out of the pods' node affinity.",
		Undo: "Cordon the nodes or scale the node group back, or restore the former affinity.",
	},
	{
		Alert:   catalog.AlertPinnedByVolumes,
		Summary: "A workload is skewed, and its volumes keep it so.",
		Meaning: "A database sits at 2/1/0, and each pod has a disk in its zone, so an evicted pod would come straight back. It " +
			"fires when skew is above maxSkew and the [cause](skew.md#why-a-skew-lasts) is `volume_pinned`." + onlyGraveSkew,
		Check: "`kubectl spread explain` says where each volume is. Look at the `volumeBindingMode` of their storage class.",
		Fix: "Keep the descheduler away from it. Take a snapshot and set the volume's reclaim policy to `Retain`. " +
			"Then, one replica at a time: " + lowerFirst(catalog.VolumePinned.Fix),
		Undo: "Bind a claim of the old name to the retained volume, or restore the snapshot. " +
			"A volume deleted without either cannot be brought back.",
	},
	{
		Alert:   catalog.AlertSkewMinor,
		Summary: "A workload is above its maxSkew.",
		Meaning: "The pods sit at 335/334/331 with maxSkew 1. It fires when skew is above maxSkew and none of the three warnings " +
			"about skew fires for that constraint. That happens when the excess is below `minExcessPercent`, when the key is " +
			"the hostname, or when the cause changes too often for a warning to finish its wait.",
		Check: "Read the share that the worst zone's loss would take, on the Workload dashboard. " +
			"Near an even share, little is at risk.",
		Fix:  "Usually nothing. If the workload does not need so tight a bound, raise `maxSkew`.",
		Undo: "Restore the former `maxSkew`.",
	},
}
