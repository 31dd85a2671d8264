package catalog

import "slices"

// Finding is a named fault in how a workload is placed or protected.
type Finding struct {
	// Name is the value of the finding label.
	Name string
	// Summary says it in a few plain words, for a list.
	Summary string
	// Meaning says exactly when it holds.
	Meaning string
	// Fix is the change that mends it in general. The plugin fits its advice to the case.
	Fix string
	// Ineffective marks a finding that says a constraint does nothing or cannot be met.
	Ineffective bool
	// Uncounted marks one that says a skew leaves out some of the workload's pods.
	Uncounted bool
	// OfPeers marks one that holds for a workload when it holds for a set of peers that the workload is in.
	OfPeers bool
	// OfZones marks one that goes by the zones of the pods, and so overlooks those in no known zone.
	OfZones bool
	// Alert names the warning that it raises by itself, if any.
	Alert string
}

var findings []*Finding

// Findings lists every finding in the order of the reference page.
func Findings() []*Finding {
	return slices.Clone(findings)
}

// BlockingBudgetFindings say that a workload's budgets let no eviction through, whatever they show.
func BlockingBudgetFindings() []*Finding {
	return []*Finding{PDBOverlap, PDBNeverAllows, PDBSyncFailed}
}

func finding(f Finding) *Finding {
	if f.Ineffective {
		f.Alert = AlertConstraintIneffective
	}
	findings = append(findings, &f)
	return &f
}

// The findings.
var (
	KeyMissing = finding(Finding{
		Name: "key_missing", Ineffective: true, Uncounted: true,
		Summary: "No node has the constraint's topology key",
		Meaning: "Nodes match the pod's selector and affinity, but none of them carries a constraint's topology key.",
		Fix:     "Correct the topologyKey, or label the nodes with it.",
	})
	PodsOutsideDomains = finding(Finding{
		Name: "pods_outside_domains", Ineffective: true, Uncounted: true,
		Summary: "Pods run on nodes without the topology key",
		Meaning: "Some matching nodes carry a constraint's topology key, but a pod runs on a node that does not, where nothing counts it.",
		Fix:     "Label every node with the key, or require the key in the pod's node affinity.",
	})
	SelectorMissesPods = finding(Finding{
		Name: "selector_misses_pods", Ineffective: true, Uncounted: true,
		Summary: "The constraint's selector misses its own pods",
		Meaning: "A constraint's labelSelector is absent, is empty, or does not match the workload's own pods.",
		Fix:     "Set the constraint's labelSelector to the labels of the pod template.",
	})
	MatchLabelKeyMissing = finding(Finding{
		Name: "match_label_key_missing", Ineffective: true,
		Summary: "matchLabelKeys names a label that the pods lack",
		Meaning: "matchLabelKeys names a label that the pod does not have, so that entry does nothing.",
		Fix:     "Name the label that marks a revision: pod-template-hash for a Deployment, controller-revision-hash for a StatefulSet, rollouts-pod-template-hash for an Argo Rollout.",
	})
	TooFewDomains = finding(Finding{
		Name: "too_few_domains", Ineffective: true,
		Summary: "Fewer domains than minDomains",
		Meaning: "The scheduler sees fewer domains than minDomains, so it allows only maxSkew pods in each.",
		Fix:     "Add nodes in another domain, or lower minDomains.",
	})
	OffLimitsDomain = finding(Finding{
		Name: "off_limits_domain", Ineffective: true,
		Summary: "A hard constraint counts a domain that the pods cannot use",
		Meaning: "A DoNotSchedule constraint counts a domain where the pod can never run, which holds the minimum at 0.",
		Fix:     "Add suitable nodes in that domain, or keep the scheduler from counting it. The second helps only if minDomains domains remain. " + KarpenterCondition,
	})
	NoMatchingNode = finding(Finding{
		Name: "no_matching_node", Ineffective: true,
		Summary: "No node matches the pods",
		Meaning: "No node matches the pod's nodeSelector and required node affinity.",
		Fix:     "Correct the nodeSelector or node affinity, or add nodes that match.",
	})
	NothingCounted = finding(Finding{
		Name: "nothing_counted", Ineffective: true, Uncounted: true,
		Summary: "The constraint counts no pod",
		Meaning: "A constraint has the right key and selector, yet counts no pod: they run only on nodes that no longer match their nodeSelector or affinity, or they are Pending and no node suits them.",
		Fix:     "Restore the nodes' labels, or make the pods' nodeSelector and affinity match them. If its pods are Pending, tolerate the taints of the nodes that they select.",
	})
	PodsUncounted = finding(Finding{
		Name: "pods_uncounted", Ineffective: true, Uncounted: true,
		Summary: "The constraint leaves out some of its pods",
		Meaning: "A constraint selects some of the workload's pods, on nodes that carry its key, and still leaves them out, because those nodes no longer match the pods' nodeSelector or affinity.",
		Fix:     "Restore the nodes' labels, or make the pods' nodeSelector and affinity match them.",
	})
	OneDomain = finding(Finding{
		Name:    "one_domain",
		Summary: "The constraint has one domain, so it is always met",
		Meaning: "A constraint counts two or more pods and has one domain, so it is met wherever they run.",
		Fix:     "Add suitable nodes in another domain. If other zones ought to exist, name them in --expected-zones, so that their absence shows.",
	})
	SingleZone = finding(Finding{
		Name: "single_zone", OfPeers: true, OfZones: true, Alert: AlertSingleZone,
		Summary: "Every pod is in one zone",
		Meaning: "Two or more placed peers are all in one zone, although the cluster has another that their own rule on the zone allows. Required pod affinity exempts a workload.",
		Fix:     "Give the pods suitable nodes in another zone, and a zone constraint. If volumes hold them, move the data.",
	})
	SingleNode = finding(Finding{
		Name: "single_node", OfPeers: true, Alert: AlertSingleNode,
		Summary: "Every pod is on one node",
		Meaning: "Two or more placed peers are all on one node, and the cluster has more nodes. Required pod affinity exempts a workload, and so does a virtual node.",
		Fix:     "Give the pods more suitable nodes, and a constraint on kubernetes.io/hostname. If volumes hold them, move the data.",
	})
	MajorityInOneZone = finding(Finding{
		Name: "majority_in_one_zone", OfPeers: true, OfZones: true,
		Summary: "One zone holds half or more of the members",
		Meaning: "One zone holds half or more of three or more stateful peers, so its loss leaves no majority. Stateful peers belong to a StatefulSet, or each have a claim of their own. It is not raised if their own rules allow no other zone, or if they have required pod affinity.",
		Fix:     "Move members to other zones, one at a time. To survive any zone's loss, a quorum needs three zones, and three members or five or more.",
	})
	NodeConcentration = finding(Finding{
		Name: "node_concentration", Alert: AlertNodeConcentration,
		Summary: "One node holds most of the pods",
		Meaning: "One node holds more than half of four or more placed pods, although at least three nodes suit them. Required pod affinity exempts a workload, and so does a virtual node.",
		Fix:     "Give the pods more suitable nodes, and a constraint on kubernetes.io/hostname. If volumes hold them, move the data.",
	})
	ZoneImbalance = finding(Finding{
		Name: "zone_imbalance", OfZones: true, Alert: AlertZoneImbalance,
		Summary: "Uneven zones and no zone constraint",
		Meaning: "A third or more of the workload's pods have no zone constraint, and its zone skew is above 5, the scheduler's built-in default.",
		Fix:     "Add a zone constraint.",
	})
	AntiAffinityOnly = finding(Finding{
		Name: "anti_affinity_only", OfZones: true,
		Summary: "Anti-affinity alone does not balance zones",
		Meaning: "The workload has pod anti-affinity and no zone constraint, and its zone skew is above 1.",
		Fix:     "Add a zone constraint beside the anti-affinity.",
	})
	VolumePinned = finding(Finding{
		Name:    "volume_pinned",
		Summary: "Volumes hold the pods where they are",
		Meaning: "The pods are skewed, no domain is down, and volumes forbid the moves that would mend it. Skewed is above a constraint's maxSkew or, with no zone constraint, above 1 between zones.",
		Fix:     "Move the data with the application's own tools, then replace the claim. Use a storage class with volumeBindingMode WaitForFirstConsumer.",
	})
	NoFailover = finding(Finding{
		Name: "no_failover", OfZones: true,
		Summary: "It stays down for as long as its zone does",
		Meaning: "All its ready pods are in one zone of several, their volumes hold them there, it has no peer elsewhere, and its own rules did not choose that zone.",
		Fix:     "Replicate the data to a member in another zone, or move it to a volume that another zone can mount. If it may wait for its zone, mute this finding.",
	})
	VolumeUnreachable = finding(Finding{
		Name: "volume_unreachable", Alert: AlertPodsUnplaceable,
		Summary: "No usable node can mount a Pending pod's volume",
		Meaning: "A Pending pod's volume can be mounted on no node that suits the pod and is up.",
		Fix:     "Bring up a suitable node where the volume is, or restore the data into a new volume elsewhere.",
	})
	AffinityBlocks = finding(Finding{
		Name: "affinity_blocks", Alert: AlertPodsUnplaceable,
		Summary: "Pod affinity or anti-affinity keeps a pod Pending",
		Meaning: "The scheduler's message for a Pending pod names pod affinity or anti-affinity.",
		Fix:     "Add nodes with room where the required terms allow the pod, or make the term a preferred one.",
	})
	CannotBeReplaced = finding(Finding{
		Name: "cannot_be_replaced", Alert: AlertCannotBeReplaced,
		Summary: "It runs, but would not get its next pod",
		Meaning: "The workload has a ready pod whose replacement the API server would refuse now, or would suit no node that there is or that a known pool could add.",
		Fix:     "Mend the object that refuses the pod, or the template. Until then, evict nothing.",
	})
	WebhookInOneZone = finding(Finding{
		Name: "webhook_in_one_zone", OfZones: true, Alert: AlertWebhookInOneZone,
		Summary: "It admits other pods, and runs in one zone",
		Meaning: "The workload serves a fail-closed webhook on the creation of pods, and all the ready pods of that Service are in one zone of several.",
		Fix:     "Run two or more replicas, with a zone constraint.",
	})
	ZoneOverloaded = finding(Finding{
		Name: "zone_overloaded", OfZones: true,
		Summary: "One zone's pods take twice their share of traffic",
		Meaning: "Its Service keeps traffic in the zone with trafficDistribution, and with even clients one zone's pods take twice the mean or more.",
		Fix:     "Even out the pods over the zones, or remove trafficDistribution from the Service.",
	})
	PDBMissing = finding(Finding{
		Name:    "pdb_missing",
		Summary: "No PodDisruptionBudget",
		Meaning: "The workload has two or more live pods and no PodDisruptionBudget selects any of them.",
		Fix:     "Add a PodDisruptionBudget: one that lets one pod go below ten replicas, and a tenth of them from there.",
	})
	PDBOverlap = finding(Finding{
		Name:    "pdb_overlap",
		Summary: "Two PodDisruptionBudgets select one pod",
		Meaning: "One pod is under two PodDisruptionBudgets, so every eviction of it fails.",
		Fix:     "Delete one of the budgets, or narrow its selector.",
	})
	PDBNeverAllows = finding(Finding{
		Name:    "pdb_never_allows",
		Summary: "The PodDisruptionBudget can never allow an eviction",
		Meaning: "The budget would allow no eviction even if every expected pod that has not finished were healthy. That includes a budget with neither minAvailable nor maxUnavailable.",
		Fix:     "Let the budget allow a disruption, or add a replica. If an operator owns the budget, use the operator's own procedure.",
	})
	PDBClosesAtMinimum = finding(Finding{
		Name:    "pdb_closes_at_minimum",
		Summary: "The PodDisruptionBudget allows no eviction at the HPA's minimum",
		Meaning: "The workload has a HorizontalPodAutoscaler, and its budget would allow no eviction if each workload under it were at its minReplicas, with every pod healthy.",
		Fix:     "Write the budget as maxUnavailable: 1, or raise the HPA's minReplicas until the budget leaves a pod to spare.",
	})
	PDBRoundsUp = finding(Finding{
		Name:    "pdb_rounds_up",
		Summary: "The PodDisruptionBudget allows more than its percentage",
		Meaning: "A percentage maxUnavailable comes to less than one pod and is rounded up to one.",
		Fix:     "Write maxUnavailable as a number of pods.",
	})
	PDBSyncFailed = finding(Finding{
		Name:    "pdb_sync_failed",
		Summary: "The PodDisruptionBudget's status cannot be computed",
		Meaning: "The disruption controller cannot compute the budget's status, so it allows nothing.",
		Fix:     "Narrow the selector to pods of scalable workloads; it often catches a Job's pods too. For pods whose owner has no scale subresource, use a whole number in minAvailable.",
	})
	AnnotationInvalid = finding(Finding{
		Name:    "annotation_invalid",
		Summary: "A spread-exporter annotation cannot be read",
		Meaning: "The mute or min-ready annotation on the workload, its namespace or its budget has a value that means nothing, or is on the pod template, and so has no effect. So too a needs annotation that names nothing.",
		Fix:     "Correct the annotation.",
	})
)
