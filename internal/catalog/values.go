package catalog

import "strings"

// MuteAnnotation silences the alerts of a workload or namespace that sets it to "true".
// Set to a list of findings, it silences only those.
const MuteAnnotation = "spread-exporter/mute"

// MinReadyAnnotation declares the fewest ready pods with which a workload, or the pods
// under a PodDisruptionBudget, still work: "majority", "3" or "50%".
const MinReadyAnnotation = "spread-exporter/min-ready"

// NeedsAnnotation lists what a workload cannot work without, as [NAMESPACE/]TYPE/NAME: "deployment/api,data/service/redis".
const NeedsAnnotation = "spread-exporter/needs"

// EventsResource is the one resource whose broken watch leaves no figure stale: Events only name evictors.
const EventsResource = "events"

// MaxDomainSeries is the most domains that ConstraintDomainPods lists for one constraint.
const MaxDomainSeries = 32

// Cause is why a pod was evicted: a value of the cause label.
type Cause string

// The causes.
const (
	CauseEvictionAPI Cause = "eviction_api"
	CausePreemption  Cause = "preemption"
	CauseTaint       Cause = "taint"
	CauseNodeLost    Cause = "node_lost"
	CauseKubelet     Cause = "kubelet"
	CauseOther       Cause = "other"
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{CauseEvictionAPI, CausePreemption, CauseTaint, CauseNodeLost, CauseKubelet, CauseOther}
}

// Evictor is a controller that claims its evictions in Events: a value of the evictor label.
type Evictor string

// The evictors.
const (
	Descheduler       Evictor = "descheduler"
	Karpenter         Evictor = "karpenter"
	ClusterAutoscaler Evictor = "cluster_autoscaler"
	VPA               Evictor = "vpa"
)

// Evictors lists every evictor.
func Evictors() []Evictor {
	return []Evictor{Descheduler, Karpenter, ClusterAutoscaler, VPA}
}

// Values of the state label on WorkloadPods.
const (
	PodReady       = "ready"
	PodUnready     = "unready"
	PodBlocked     = "blocked"
	PodUnscheduled = "unscheduled"
)

// Values of the state label on ConstraintDomains.
const (
	DomainUsable    = "usable"
	DomainDown      = "down"
	DomainOffLimits = "off_limits"
)

// Values of the state label on ZoneNodes.
const (
	NodeUp       = "up"
	NodeCordoned = "cordoned"
	NodeNotReady = "not_ready"
)

// WorkloadInfoLabel is the name under which WorkloadInfo carries a label of the workload.
func WorkloadInfoLabel(key string) string {
	return "label_" + strings.Map(underscorePunctuation, key)
}

// NamespaceInfoLabel is the name under which WorkloadInfo carries a label of the namespace.
func NamespaceInfoLabel(key string) string {
	return "namespace_" + WorkloadInfoLabel(key)
}

func underscorePunctuation(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
