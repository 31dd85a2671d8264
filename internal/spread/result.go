// Package spread is the analysis. A snapshot of the cluster goes in; each
// workload's figures and its diagnosis come out: findings, the cause of its skew,
// the alerts that it raises and its level. It does no I/O and reads no clock.
package spread

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Options adapt the analysis to a cluster. The zero value suits most.
type Options struct {
	// ZoneLabel is the node label that names a zone; topology.kubernetes.io/zone by default.
	ZoneLabel string
	// ExpectedZones ought to exist whether or not they have nodes. They replace Memory.
	ExpectedZones []string
	// ExpectedZonesFor gives node pools expected zones of their own.
	ExpectedZonesFor []PoolZones
	// PassingTaints are more taint keys that mark a node's condition. A trailing * matches any ending.
	PassingTaints []string
	Memory        Memory
	// Nodes may be an index of the snapshot's nodes with PassingTaints, to save making one.
	Nodes *placement.Nodes
	// Surroundings must be given with a snapshot that is only part of a cluster.
	Surroundings *Surroundings
}

// Memory is what the cluster's zones were like lately.
type Memory struct {
	// Zones had nodes.
	Zones []string
	// Suited gives, for the digest of placement rules, the zones with a node that suited them.
	Suited map[model.Digest][]string
}

// Result is the analysis of one snapshot.
type Result struct {
	ZoneLabel string
	// Zones is sorted by name, and includes remembered and expected zones.
	Zones            []Zone
	NodesWithoutZone int
	// Zoneless names the nodes that could be in any zone: their label is absent, is empty, or is AKS's "0".
	Zoneless []string
	Notes    []catalog.Note
	// Workloads are sorted. They have live pods whose placement is judged, or are Deployments and
	// StatefulSets that want pods and have none. That is an outage, with no findings or alerts.
	Workloads []*Workload
	// Unjudged are the other workloads that have a pod, in any state.
	Unjudged []model.Workload
	// Seen is this snapshot's contribution to a later Memory.
	Seen Memory
}

// Narrowed is a copy with only the chosen workloads.
func (r *Result) Narrowed(chosen func(model.Workload) bool) *Result {
	narrowed, unchosen := *r, func(w *Workload) bool { return !chosen(w.Workload) }
	narrowed.Workloads = slices.DeleteFunc(slices.Clone(r.Workloads), unchosen)
	narrowed.Unjudged = slices.DeleteFunc(slices.Clone(r.Unjudged), func(w model.Workload) bool { return !chosen(w) })
	return &narrowed
}

// Names has every workload of the result, judged or not.
func (r *Result) Names() map[model.Workload]bool {
	names := map[model.Workload]bool{}
	for _, w := range r.Workloads {
		names[w.Workload] = true
	}
	for _, w := range r.Unjudged {
		names[w] = true
	}
	return names
}

// Running lists the workloads that have a pod.
func (r *Result) Running() []*Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads), func(w *Workload) bool { return len(w.Pods) == 0 })
}

// Zone counts the nodes of one zone.
type Zone struct {
	Name                   string
	Up, Cordoned, NotReady int
}

// Workload is how one workload stands.
type Workload struct {
	model.Workload
	// Owner is the workload's own object, or nil when that kind is not read.
	Owner *model.Owner
	// NamespaceLabels are the labels of its namespace.
	NamespaceLabels map[string]string
	// Muted says that all of its alerts are. See Mutes for single findings.
	Muted bool
	// Replicas is how many pods it wants or, when its controller does not say, how many it has.
	Replicas int

	// Pods are its live pods, in no order. There may be none.
	Pods                                 []*model.Pod
	Ready, Unready, Blocked, Unscheduled int
	// OnMissingNodes are bound to a node that does not exist, and so are in no domain.
	OnMissingNodes int
	// InNoZone are on a node of Result.Zoneless.
	InNoZone int
	// Zones are those that are usable, are down or hold one of its pods, sorted by name.
	Zones           []ZonePods
	ZoneSkew        int
	BusiestNodePods int

	// Constraints has one entry for each topology key and mode, sorted.
	Constraints []*Standing
	// Budgets select one of its live pods, and are sorted by name.
	Budgets []*model.Budget
	// TightestBudgets are the eight of those that allow fewest disruptions, in the same order.
	TightestBudgets []*model.Budget
	// Findings are in the catalog's order.
	Findings []*catalog.Finding
	// BudgetFaults gives the budgets that each finding about budgets holds for.
	BudgetFaults map[*catalog.Finding][]*model.Budget
	// InvalidAnnotations says what is wrong with each of ours that cannot be read.
	InvalidAnnotations []string
	// MinimumInvalid says that one of those is a min-ready, so that Minimums may lack one.
	MinimumInvalid bool
	// Needs are as its annotation names them. NeedsInvalid says that one cannot be read, so that they may lack it.
	Needs        []model.Need
	NeedsInvalid bool
	// Unreplaceable is nil unless cannot_be_replaced holds.
	Unreplaceable *Unreplaceable
	// ResizesPods says that a replacement would differ from the pod that it follows, and so may need more of a quota.
	ResizesPods   bool
	ServiceFaults []ServiceFault

	// Peers are the sets that it has pods in. The first is the workload itself.
	Peers []*PeerSet
	// Minimums are declared on it or on its budgets.
	Minimums []*Minimum
	Alerts   []*Alert
	Level    catalog.Level

	mutedFindings []*catalog.Finding
	replicasKnown bool
}

// ZonePods is a workload's share of one zone.
type ZonePods struct {
	Zone        string
	Pods, Ready int
	// State is catalog.DomainUsable, DomainDown, or DomainOffLimits for a zone that only holds pods.
	State string
}

// Standing is how one constraint stands, for the group of a workload's pods that fares worst.
type Standing struct {
	*model.Constraint
	// Template is one of the group that was judged.
	Template *model.Template
	// Measured is false when the constraint counts nothing, and then Figures means nothing.
	Measured bool
	*Figures
}

// Figures are the counts behind a constraint.
type Figures struct {
	Skew, MinMoves int
	// Cause is empty within maxSkew.
	Cause catalog.SkewCause
	// SchedulerSkew means something only when Standing.Filters.
	SchedulerSkew, SchedulerDomains int
	// SchedulerDown are the scheduler's domains that are down.
	SchedulerDown           int
	Pods                    int
	Usable, Down, OffLimits int
	// Domains are those that Skew is taken over, sorted by name. It is nil for the
	// hostname key, and past catalog.MaxDomainSeries.
	Domains []DomainPods
	// domains counts them, listed or not.
	domains int
}

// DomainPods is a constraint's count in one domain.
type DomainPods struct {
	Domain string
	Pods   int
	// State is as in ZonePods.
	State string
}

// Excess is how far the skew is above maxSkew; it is negative when there is room.
func (s *Standing) Excess() int {
	return s.Skew - s.MaxSkew
}

// Filters says whether the scheduler filters nodes by the constraint, and so whether SchedulerSkew means anything.
func (s *Standing) Filters() bool {
	return s.Hard && s.SchedulerDomains > 0
}

// Has says whether the finding holds.
func (w *Workload) Has(finding *catalog.Finding) bool {
	return slices.Contains(w.Findings, finding)
}

// PeersWith lists the sets of peers for which a finding holds.
func (w *Workload) PeersWith(finding *catalog.Finding) []*PeerSet {
	var sets []*PeerSet
	for _, set := range w.Peers {
		if slices.Contains(set.Findings, finding) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Drifted lists the constraints that are above their maxSkew, the gravest first. Those
// on the hostname come last, however far above, since one new node is enough for that.
func (w *Workload) Drifted() []*Standing {
	var drifted []*Standing
	for _, s := range w.Constraints {
		if s.Cause != "" {
			drifted = append(drifted, s)
		}
	}
	slices.SortStableFunc(drifted, func(a, b *Standing) int {
		return cmp.Or(trueFirst(a.TopologyKey != corev1.LabelHostname, b.TopologyKey != corev1.LabelHostname), b.Excess()-a.Excess())
	})
	return drifted
}

// Cause is that of its gravest skew, or empty if it has not drifted.
func (w *Workload) Cause() catalog.SkewCause {
	if drifted := w.Drifted(); len(drifted) > 0 {
		return drifted[0].Cause
	}
	return ""
}

// MinMoves is the most that one of its constraints needs, since one move can serve several.
func (w *Workload) MinMoves() int {
	moves := 0
	for _, s := range w.Drifted() {
		moves = max(moves, s.MinMoves)
	}
	return moves
}

// Label reads a label of the workload's object or, failing that, one that all its pods agree on. With no pod, its template stands in.
func (w *Workload) Label(key string) string {
	if w.Owner != nil && w.Owner.Labels.Has(key) {
		return w.Owner.Labels.Get(key)
	}
	if len(w.Pods) == 0 && w.Owner != nil && w.Owner.Detail != nil {
		return w.Owner.Detail.PodLabels[key]
	}
	value := ""
	for _, pod := range w.Pods {
		// A rollout that adds the label must not wait for the last old pod, so only two values conflict.
		switch own := pod.Labels.Get(key); {
		case value == "":
			value = own
		case own != "" && own != value:
			return ""
		}
	}
	return value
}

// WorstZoneLoss is the share of its ready pods, from 0 to 1, that the loss of one zone could take.
func (w *Workload) WorstZoneLoss() float64 {
	worst := 0
	for _, zone := range w.Zones {
		worst = max(worst, zone.Ready)
	}
	return float64(worst) / float64(max(w.Ready, 1))
}
