package runbook

import (
	"fmt"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

const (
	restoreTemplate    = "Restore the former pod template."
	unlessConcentrated = " Where `SpreadSingleZone` or `SpreadNodeConcentration` applies too, you get only that alert."
)

var aboutPlacement = []Runbook{
	{
		Alert:   catalog.AlertSingleZone,
		Summary: "Every pod of a workload is in one zone.",
		Meaning: "All three replicas run in zone a, so its loss would take them all. It fires when two or more " +
			"[peers](skew.md#peers) have a node, all in one zone, and the cluster has another zone. It does not fire for pods " +
			"whose own nodeSelector or affinity allows only that zone, or that have required pod affinity.",
		Check: "`kubectl spread explain` says whether other zones have nodes that suit the pods, and whether volumes " +
			"hold them.",
		Fix:  catalog.SingleZone.Fix + " If one zone is intended, say so in the pods' node affinity.",
		Undo: restoreTemplate,
	},
	{
		Alert:   catalog.AlertSingleNode,
		Summary: "Every pod of a workload is on one node.",
		Meaning: "Both replicas run on one node, so its loss would take both. It fires when two or more [peers](skew.md#peers) " +
			"have a node, all the same one, and the cluster has other nodes. It does not fire for pods with required pod " +
			"affinity, or on a virtual node." + unlessConcentrated,
		Check: "`kubectl spread explain` says whether other nodes suit the pods, and whether volumes hold them.",
		Fix:   catalog.SingleNode.Fix,
		Undo:  restoreTemplate,
	},
	{
		Alert:   catalog.AlertZoneImbalance,
		Summary: "A workload with no zone constraint leans on one zone.",
		Meaning: fmt.Sprintf("The pods sit at 0/15/15, and nothing asks for them to be spread. It fires when a third or more of the pods have "+
			"no zone constraint, zone skew is above 5, and the fullest zone holds at least %d%% of an even share. It does not "+
			"fire while one of its zones is down, or for pods with required pod affinity.", catalog.ZoneImbalancePercent) + unlessConcentrated,
		Check: "`kubectl spread explain` shows the pods by zone, and the constraint to add.",
		Fix:   "Add a [zone constraint](#soft-or-hard-constraints).",
		Undo:  restoreTemplate,
	},
	{
		Alert:   catalog.AlertPodsUnplaceable,
		Summary: "A volume or pod affinity keeps pods Pending.",
		Meaning: "A database pod is Pending because its disk is in a zone with no node up. Or a fourth replica is Pending because " +
			"anti-affinity allows one in each of three zones. It fires when no node that suits a Pending pod and is up can " +
			"mount its volume, or when the scheduler's message names pod affinity or anti-affinity.",
		Check: "`kubectl spread explain` quotes the scheduler, and says where each volume is.",
		Fix: "For a volume: " + lowerFirst(catalog.VolumeUnreachable.Fix) + " For affinity: " +
			lowerFirst(catalog.AffinityBlocks.Fix),
		Undo: "Scale the node group back, or restore the former pod template.",
	},
	{
		Alert:   catalog.AlertNodeConcentration,
		Summary: "One node holds most pods of a workload.",
		Meaning: "Five of six replicas run on one node. It fires when four or more pods have a node, one node holds more than half " +
			"of them, and at least three nodes suit them. It does not fire for pods with required pod affinity, or on a " +
			"virtual node.",
		Check: "`kubectl get pods -o wide` names the node. This often follows a scale-up or a drain during which only " +
			"one node had room.",
		Fix:  catalog.NodeConcentration.Fix + " Keep it soft, or replicas will wait for new nodes.",
		Undo: restoreTemplate,
	},
	{
		Alert:   catalog.AlertPodsBlocked,
		Summary: "A topology spread constraint keeps pods Pending.",
		Meaning: "Zone c is full, and a `DoNotSchedule` constraint keeps new pods out of zones a and b. It fires when a pod has no " +
			"node and the scheduler's message names topology spread. It fires during a rollout too, since that rollout is " +
			"stuck.",
		Check: "`kubectl spread explain` quotes the message and says which domain holds the pods back. " +
			"By default the scheduler counts a cordoned or tainted zone, and while that is empty it allows only maxSkew pods " +
			"in each of the others. `spread_constraint_scheduler_skew` is the skew that it sees.",
		Fix: "Add capacity in the emptiest domain, or bring its nodes back. " +
			"[`ScheduleAnyway`](#soft-or-hard-constraints) lets the pods run wherever there is room. " +
			"`nodeTaintsPolicy: Honor` helps only for tainted nodes, and only if `minDomains` domains remain. " + catalog.KarpenterCondition,
		Undo: "Restore the constraint once the capacity is back.",
	},
	{
		Alert:   catalog.AlertConstraintIneffective,
		Summary: "A topology spread constraint does nothing or cannot be met.",
		Meaning: "A constraint selects `app: wbe` and the pods have `app: web`, so it spreads nothing. It has no skew either, so " +
			"no skew alert would tell you. It fires for each finding which says that a constraint does nothing, leaves pods " +
			"out or cannot be met. The `finding` label says which.",
		Check: "Look up the `finding` label in the [table of findings](metrics.md#findings), and compare the constraint " +
			"with the labels of the pods and nodes.",
		Fix: "Make the change that the description names. A hard constraint that starts to work can leave pods Pending, " +
			"so watch the rollout. " + catalog.KarpenterCondition,
		Undo: "Restore the former pod template; `kubectl label node NAME KEY-` removes a label.",
	},
}
