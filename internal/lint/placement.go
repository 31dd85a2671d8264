package lint

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// Placement is what would become of one workload on the cluster.
type Placement struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	// Replaces counts the pods that it has now. Placed is how many of its Replicas would find a node.
	Replaces int `json:"replaces"`
	Replicas int `json:"replicas"`
	Placed   int `json:"placed"`
	// Zones gives the placed pods of each zone. Those on nodes with no zone are left out.
	Zones map[string]int `json:"zones"`
	// Preempts counts the pods of lower priority that it would displace. Preempted has each workload that loses some in any order.
	Preempts  int          `json:"preempts"`
	Preempted []Preempted  `json:"preempted,omitempty"`
	Rollout   RolloutState `json:"rollout"`
	// Reason says why the rollout is unknown.
	Reason string `json:"reason,omitempty"`
	// WaitsSeconds is how long an old pod's termination may keep a new one waiting, where that is long.
	WaitsSeconds int        `json:"waitsSeconds,omitempty"`
	ZoneLoss     []ZoneLoss `json:"zoneLoss"`
}

// Preempted is a workload that may lose so many pods to a rollout.
type Preempted struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Pods      int    `json:"pods"`
}

// Neighbour is a workload that is not among the manifests, with the gravest condition that they make it meet, or meet worse.
type Neighbour struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Condition string   `json:"condition"`
	Zones     []string `json:"zones"`
	// Doubt says that it meets it only in some orders of events.
	Doubt   bool   `json:"doubt"`
	Message string `json:"message"`
}

// RolloutState says whether this rollout and the next can finish.
type RolloutState string

// The states of a rollout.
const (
	Finishes RolloutState = "finishes"
	// MayStall depends on the order in which the scheduler and the controller choose.
	MayStall RolloutState = "may_stall"
	Stalls   RolloutState = "stalls"
	Unknown  RolloutState = "unknown"
)

// ZoneLoss is what an outage of one zone would do to a workload, once the manifests are applied.
type ZoneLoss struct {
	Zone        string         `json:"zone"`
	Impact      catalog.Impact `json:"impact"`
	ReadyAtOnce int            `json:"readyAtOnce"`
	ReadyAfter  int            `json:"readyAfter"`
	// Obstacles say why pods do not come back.
	Obstacles []Obstacle        `json:"obstacles"`
	Certainty catalog.Certainty `json:"certainty"`
	Reason    string            `json:"reason,omitempty"`
	// CutOffBy are the needs that it loses, as NAMESPACE/TYPE/NAME.
	CutOffBy []string `json:"cutOffBy,omitempty"`
}

// Obstacle is one reason why some pods do not come back.
type Obstacle struct {
	Code    catalog.Obstacle `json:"code"`
	Count   int              `json:"count"`
	Message string           `json:"message"`
}
