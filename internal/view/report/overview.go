// Package report presents an analysis to people and to scripts. A spread.Result
// goes in; an Overview, an explanation of one workload or a Check comes out.
package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// Status sums up a workload in one word.
type Status string

// The statuses, worst first.
const (
	// Drifted workloads have a constraint whose skew is above its maxSkew.
	Drifted Status = "drifted"
	// Attention workloads have a finding, pods that have no node, or any level but none.
	Attention Status = "attention"
	// OK workloads have neither.
	OK Status = "ok"
)

// Overview is the state of a cluster.
type Overview struct {
	// Outage is set, by whoever has the Selection, while a zone is down.
	Outage           *Outage    `json:"outage,omitempty"`
	Zones            []Zone     `json:"zones"`
	NodesWithoutZone int        `json:"nodesWithoutZone"`
	Workloads        []Workload `json:"workloads"`
	// Levels counts the workloads at each level, with zeros.
	Levels map[catalog.Level]int `json:"levels"`
	Notes  []catalog.Note        `json:"notes,omitempty"`
}

// Zone is one zone's nodes, and the pods that the judged workloads have there.
type Zone struct {
	Name     string `json:"name"`
	Up       int    `json:"up"`
	Cordoned int    `json:"cordoned"`
	NotReady int    `json:"notReady"`
	Pods     int    `json:"pods"`
}

// Workload has the same figures as a workload's metrics.
type Workload struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Status    Status `json:"status"`
	Muted     bool   `json:"muted"`

	Level catalog.Level `json:"level"`
	// Cause is that of its gravest skew, and MinMoves the most that one constraint needs.
	Cause    catalog.SkewCause `json:"cause,omitempty"`
	MinMoves int               `json:"minMoves"`
	Alerts   []Alert           `json:"alerts"`
	Minimums []Minimum         `json:"minimums,omitempty"`

	Pods  Pods       `json:"pods"`
	Zones []ZonePods `json:"zones"`
	// ZoneSkew is nil for a workload with no zone.
	ZoneSkew *int `json:"zoneSkew"`
	// WorstZoneLoss is the share of ready pods, from 0 to 1, in the zone that has most.
	WorstZoneLoss   float64 `json:"worstZoneLoss"`
	BusiestNodePods int     `json:"busiestNodePods"`
	// PodsOnMissingNodes are bound to a node that does not exist.
	PodsOnMissingNodes int `json:"podsOnMissingNodes,omitempty"`
	// UnmadePods are wanted and do not exist, or are terminating. Refusal is the API server's answer, if it refuses them.
	UnmadePods int    `json:"unmadePods,omitempty"`
	Refusal    string `json:"refusal,omitempty"`
	// LacksMajority says that it looks like a quorum, and half or fewer of its members are ready.
	LacksMajority bool `json:"lacksMajority,omitempty"`

	// Constraints has the one furthest above its maxSkew first.
	Constraints []Constraint `json:"constraints"`
	// Budgets are the eight tightest at most, and MoreBudgets counts the rest.
	Budgets     []Budget  `json:"podDisruptionBudgets"`
	MoreBudgets int       `json:"morePodDisruptionBudgets,omitempty"`
	Findings    []Finding `json:"findings"`
}

// Pods counts live pods by state.
type Pods struct {
	Ready       int `json:"ready"`
	Unready     int `json:"unready"`
	Blocked     int `json:"blocked"`
	Unscheduled int `json:"unscheduled"`
}

// ZonePods is a workload's share of one zone.
type ZonePods struct {
	Zone  string `json:"zone"`
	Pods  int    `json:"pods"`
	Ready int    `json:"ready"`
	State string `json:"state"`
}

// Constraint is one topology spread constraint.
type Constraint struct {
	TopologyKey       string `json:"topologyKey"`
	WhenUnsatisfiable string `json:"whenUnsatisfiable"`
	MaxSkew           int    `json:"maxSkew"`
	// Skew and MinMoves are nil when the constraint counts nothing.
	Skew          *int `json:"skew"`
	MinMoves      *int `json:"minMoves"`
	SchedulerSkew *int `json:"schedulerSkew,omitempty"`
	// Cause is empty within maxSkew.
	Cause catalog.SkewCause `json:"cause,omitempty"`
}

// Budget is a PodDisruptionBudget's headroom.
type Budget struct {
	Name               string `json:"name"`
	DisruptionsAllowed int    `json:"disruptionsAllowed"`
	// Owner is the kind and name of the object whose operator keeps it.
	Owner string `json:"owner,omitempty"`
}

// Finding is a finding that holds.
type Finding struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Muted   bool   `json:"muted,omitempty"`
}

// NewOverview lists the result's workloads, worst first.
func NewOverview(result *spread.Result) Overview {
	overview := Overview{Zones: []Zone{}, NodesWithoutZone: result.NodesWithoutZone, Workloads: make([]Workload, len(result.Workloads))}
	pods := map[string]int{}
	for i, w := range result.Workloads {
		overview.Workloads[i] = NewWorkload(w)
		for _, zone := range w.Zones {
			pods[zone.Zone] += zone.Pods
		}
	}
	for _, zone := range result.Zones {
		overview.Zones = append(overview.Zones, Zone{zone.Name, zone.Up, zone.Cordoned, zone.NotReady, pods[zone.Name]})
	}
	overview.Notes = result.Notes
	overview.rank()
	return overview
}

// rank counts the workloads by level, and puts the worst first.
func (o *Overview) rank() {
	o.Levels = map[catalog.Level]int{}
	for _, level := range catalog.Levels() {
		o.Levels[level] = 0
	}
	for _, w := range o.Workloads {
		o.Levels[w.Level]++
	}
	ranks := map[Status]int{Drifted: 2, Attention: 1}
	slices.SortStableFunc(o.Workloads, func(a, b Workload) int {
		return cmp.Or(
			cmp.Compare(a.Level.Rank(), b.Level.Rank()),
			cmp.Compare(ranks[b.Status], ranks[a.Status]),
			cmp.Compare(b.Excess(), a.Excess()),
			cmp.Compare(b.Pods.Blocked, a.Pods.Blocked),
			cmp.Compare(len(b.Findings), len(a.Findings)),
		)
	})
}

// NewWorkload gives the figures of one workload.
func NewWorkload(w *spread.Workload) Workload {
	row := Workload{
		Namespace: w.Namespace, Name: w.Name, Type: w.Type, Status: OK, Muted: w.Muted,
		Level: w.Level, Cause: w.Cause(), MinMoves: w.MinMoves(), Alerts: newAlerts(w), Minimums: newMinimums(w),
		Pods:          Pods{w.Ready, w.Unready, w.Blocked, w.Unscheduled},
		WorstZoneLoss: w.WorstZoneLoss(), BusiestNodePods: w.BusiestNodePods, PodsOnMissingNodes: w.OnMissingNodes, LacksMajority: w.LacksMajority(),
		Zones: []ZonePods{}, Constraints: []Constraint{}, Budgets: []Budget{}, Findings: []Finding{},
	}
	row.UnmadePods = w.Unmade()
	if detail := workloads.Detail(w); detail != nil {
		row.Refusal = detail.Refusal
	}
	for _, zone := range w.Zones {
		row.Zones, row.ZoneSkew = append(row.Zones, ZonePods(zone)), &w.ZoneSkew
	}
	for _, standing := range w.Constraints {
		row.Constraints = append(row.Constraints, newConstraint(standing))
	}
	slices.SortStableFunc(row.Constraints, func(a, b Constraint) int { return cmp.Compare(b.Excess(), a.Excess()) })
	row.MoreBudgets = len(w.Budgets) - len(w.TightestBudgets)
	for _, budget := range w.TightestBudgets {
		row.Budgets = append(row.Budgets, Budget{budget.Name, budget.Allowed, strings.TrimSpace(budget.Owner.Kind + " " + budget.Owner.Name)})
	}
	for _, finding := range w.Findings {
		row.Findings = append(row.Findings, Finding{finding.Name, finding.Summary, w.Mutes(finding)})
	}
	if row.Excess() > 0 {
		row.Status = Drifted
	} else if len(row.Findings) > 0 || w.Blocked+w.Unscheduled+w.OnMissingNodes > 0 || w.Level != catalog.LevelNone {
		row.Status = Attention
	}
	return row
}

func newConstraint(s *spread.Standing) Constraint {
	c := Constraint{TopologyKey: s.TopologyKey, WhenUnsatisfiable: s.WhenUnsatisfiable(), MaxSkew: s.MaxSkew, Cause: s.Cause}
	if s.Measured {
		c.Skew, c.MinMoves = &s.Skew, &s.MinMoves
		if s.Filters() {
			c.SchedulerSkew = &s.SchedulerSkew
		}
	}
	return c
}

// Excess is how far the skew is above maxSkew, or 0.
func (c Constraint) Excess() int {
	if c.Skew == nil {
		return 0
	}
	return max(*c.Skew-c.MaxSkew, 0)
}

// Excess is that of the workload's worst constraint.
func (w Workload) Excess() int {
	if len(w.Constraints) == 0 {
		return 0
	}
	return w.Constraints[0].Excess()
}

// Down says whether the zone ought to hold pods but has no node up for them.
func (z ZonePods) Down() bool {
	return z.State == catalog.DomainDown
}
