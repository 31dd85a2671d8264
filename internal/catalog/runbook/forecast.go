package runbook

import "github.com/spread-exporter/spread-exporter/internal/catalog"

var aboutForecast = []Runbook{
	{
		Alert:   catalog.AlertCannotBeReplaced,
		Summary: "A workload runs, but would not get its next pod.",
		Meaning: "Its PriorityClass was deleted last month. The pods run on, and the next drain takes them for good. It fires when " +
			"[admission](needs.md#admission) would refuse a ready pod's replacement, or no node would suit that. " +
			"All the workloads that one object refuses share one alert. For a webhook with no ready pod, it goes to the workload that should serve it.",
		Check: "`kubectl spread explain` names the object that would refuse the pod.",
		Fix:   catalog.CannotBeReplaced.Fix,
		Undo:  "Restore the object or the pod template that you changed.",
	},
	{
		Alert:   catalog.AlertWebhookInOneZone,
		Summary: "A fail-closed webhook runs in one zone.",
		Meaning: "A policy engine has one pod, in zone a. Without that zone the API server refuses every new pod, perhaps the engine's own too. " +
			"It fires when all the ready pods behind a fail-closed webhook on the creation of pods are in one zone of several.",
		Check: "`kubectl spread whatif -A` names the workloads that would wait for it, and says whether it would come back.",
		Fix:   catalog.WebhookInOneZone.Fix,
		Undo:  "Restore the former replica count and pod template.",
	},
	{
		Alert:   catalog.AlertDNSWontSurviveZoneLoss,
		Summary: "One zone's loss would take the cluster's DNS.",
		Meaning: "Both CoreDNS pods run in zone a. Without that zone no name resolves until they are replaced, which takes six minutes or more. " +
			"It fires once for the cluster, when the forecast for any one zone leaves its DNS Service with no ready pod.",
		Check: "`kubectl spread whatif -A` names the zone, and the workloads that would be cut off.",
		Fix:   "Run two or more DNS pods, with a zone constraint. For a managed add-on, set both in the add-on's own configuration.",
		Undo:  "Restore the former replica count and pod template.",
	},
	{
		Alert:   catalog.AlertWontSurviveZoneLoss,
		Summary: "One zone's loss would take a workload below its declared minimum, or take what it needs.",
		Meaning: "A quorum of three sits at 2/1/0 and declares `" + catalog.MinReadyAnnotation + ": majority`. " +
			"It works now, but the loss of the first zone would stop it. It fires when the forecast for any one zone leaves " +
			"fewer ready pods than the [declared minimum](skew.md#declaring-a-minimum), or takes a [declared need](needs.md). " +
			"For a need, the alert goes to the workload that is needed, unless that is muted. A workload that declares no minimum and no need, " +
			"and that none needs, never raises it. To let a rollout or a drain finish, the wait starts again whenever a zone gains a ready pod while " +
			"other pods are still Pending or unready.",
		Check: "`kubectl spread whatif` on the workload says what each zone's loss would leave, and what would come back. " +
			"`kubectl spread explain` says whether volumes hold the pods, and whether some are unready.",
		Fix: "Mend any unready pods first. Then move pods out of the fullest zone, as `kubectl spread explain` advises, " +
			"or add replicas elsewhere. A majority needs three zones: with two, one of them always holds half or more. For a lost need, do that for the workload that is needed.",
		Undo: "Restore the former replica count or pod template. Pods that have moved stay where they are.",
	},
	{
		Alert:   catalog.AlertNoRoomForZoneLoss,
		Summary: "A node pool would lack room after one zone's loss.",
		Meaning: "A pool is 80% full in each of three zones, so two zones cannot hold all its pods. It fires when the forecast for " +
			"any one zone leaves replacement pods with no room in the pool. The figure is what " +
			"an autoscaler would have to supply, while the provider's other customers ask for the same. To let a drain finish, the wait " +
			"starts again while a node is cordoned and pods are being evicted, unless the pool lacked room six hours ago too.",
		Check: "`kubectl spread whatif -A` names the workloads that would wait. Compare the missing nodes with the pool's " +
			"maximum size in the other zones, and with your quota.",
		Fix: "For a pool of fixed size, add the missing nodes in the other zones. For an autoscaled one, " +
			"`" + catalog.AlertScaleUpBlocked + "` says if it could not grow by that many.",
		Undo: "Scale the pool back.",
	},
	{
		Alert:   catalog.AlertScaleUpBlocked,
		Summary: "One zone's loss would need nodes that a pool cannot add.",
		Meaning: "A NodePool is at its limit, and the dead nodes would still count toward it. It fires when the forecast for any one zone " +
			"leaves pods Pending that a new node would take, and the pool's [autoscaler](autoscalers.md) is known not to add it.",
		Check: "`kubectl spread whatif -A` gives the pool's reason, and the workloads that would wait.",
		Fix: "Raise the limit by what the fullest zone holds, soften the zone constraint that `whatif` names, or run the autoscaler's " +
			"own pods in several zones. If cluster-autoscaler would halt, keep the room on today's nodes.",
		Undo: "Restore the former limit or pod template.",
	},
}
