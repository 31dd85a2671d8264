package runbook

import "github.com/spread-exporter/spread-exporter/internal/catalog"

var aboutForecast = []Runbook{
	{
		Alert:   catalog.AlertWontSurviveZoneLoss,
		Summary: "One zone's loss would take a workload below its declared minimum.",
		Meaning: "A quorum of three sits at 2/1/0 and declares `" + catalog.MinReadyAnnotation + ": majority`. " +
			"It works now, but the loss of the first zone would stop it. It fires when the forecast for any one zone leaves " +
			"fewer ready pods than the [declared minimum](skew.md#declaring-a-minimum). A workload that declares none never " +
			"raises it. To let a rollout or a drain finish, the wait starts again whenever a zone gains a ready pod while " +
			"other pods are still Pending or unready.",
		Check: "`kubectl spread whatif` on the workload says what each zone's loss would leave, and what would come back. " +
			"`kubectl spread explain` says whether volumes hold the pods, and whether some are unready.",
		Fix: "Mend any unready pods first. Then move pods out of the fullest zone, as `kubectl spread explain` advises, " +
			"or add replicas elsewhere. A majority needs three zones: with two, one of them always holds half or more.",
		Undo: "Restore the former replica count or pod template. Pods that have moved stay where they are.",
	},
	{
		Alert:   catalog.AlertNoRoomForZoneLoss,
		Summary: "A node pool would lack room after one zone's loss.",
		Meaning: "A pool is 80% full in each of three zones, so two zones cannot hold all its pods. It fires when the forecast for " +
			"any one zone leaves replacement pods with no room in the pool. No autoscaler is simulated: the figure is what " +
			"one would have to supply, while the provider's other customers ask for the same. To let a drain finish, the wait " +
			"starts again while a node is cordoned and pods are being evicted, unless the pool lacked room six hours ago too.",
		Check: "`kubectl spread whatif -A` names the workloads that would wait. Compare the missing nodes with the pool's " +
			"maximum size in the other zones, and with your quota.",
		Fix: "For a pool of fixed size, add the missing nodes in the other zones. For an autoscaled one, make sure that it may " +
			"grow by that many, and silence the alert for that pool.",
		Undo: "Scale the pool back, or expire the silence.",
	},
}
