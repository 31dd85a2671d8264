package catalog

// Meaning says exactly when it holds.
func (i Impact) Meaning() string { return impactMeanings[i] }

var impactMeanings = map[Impact]string{
	ImpactDown:          "No ready pod is left.",
	ImpactBelowMinimum:  "Fewer are left than its declared minimum.",
	ImpactLosesMajority: "Half or fewer are left of three or more peers that keep state. A declared minimum overrides this guess at a quorum.",
	ImpactDegraded:      "It loses some ready pods.",
	ImpactNone:          "It loses no ready pod, or has none to lose.",
}

// Meaning says exactly when it holds.
func (o Obstacle) Meaning() string { return obstacleMeanings[o] }

var obstacleMeanings = map[Obstacle]string{
	ObstacleNoRoom:           "No node that suits the pods has enough CPU, memory, pod slots or extended resources left.",
	ObstacleSpreadConstraint: "A DoNotSchedule constraint refuses every node that is left.",
	ObstaclePodAffinity:      "Required affinity or anti-affinity, theirs or another pod's, refuses every node that is left.",
	ObstacleHostPort:         "Their port is taken on every node.",
	ObstacleNoSuitableNode:   "No node passes their selector, node affinity and tolerations.",
	ObstacleVolume:           "No node can mount or attach their volume, or another pod keeps it.",
	ObstacleStuckTerminating: "Their controller waits for a deletion that no kubelet will finish.",
	ObstacleNeverEvicted: "They tolerate a silent node for ever. Or Kubernetes holds evictions back, as it does when every zone has failed, " +
		"or when most but not all nodes fail in a zone of up to 50.",
	ObstacleNoController: "They are bare pods, or their StatefulSet waits for an earlier pod that is unready.",
	ObstaclePreempted:    "Pods of higher priority take their room, and they find no other.",
	ObstacleBudget:       "In a drain they cannot leave: the budget is closed, broken or one of two, or a replacement never becomes ready.",
	ObstacleRefused:      "A ResourceQuota, LimitRange or Pod Security level refuses the new pod, or its PriorityClass or RuntimeClass is gone.",
	ObstacleWebhook:      "A fail-closed webhook has no ready pod, and none will come.",
}
