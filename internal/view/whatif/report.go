// Package whatif presents forecasts. Outcomes and a choice of workloads go in; a report comes out,
// as values for JSON, as text for one screen, or as Markdown for an auditor.
package whatif

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Report is what whatif prints.
type Report struct {
	// Scenarios come worst first.
	Scenarios []*Scenario `json:"scenarios"`
	// Outages are sorted by namespace and name.
	Outages []Outage `json:"outages"`
	// Check is there when conditions to fail on were given.
	Check *Check `json:"check,omitempty"`
	gate.Report
}

// Scenario is an outcome, narrowed to the chosen workloads.
type Scenario struct {
	Zone     string       `json:"zone,omitempty"`
	Selector string       `json:"selector,omitempty"`
	Mode     catalog.Mode `json:"mode"`
	Nodes    int          `json:"nodes"`
	Pods     int          `json:"pods"`
	Pools    []Pool       `json:"pools"`
	// Workloads come worst first.
	Workloads  []*Workload  `json:"workloads"`
	NotChecked []NotChecked `json:"notChecked"`
	Upgrade    *Upgrade     `json:"upgrade,omitempty"`
	// WholePool is one that a drain takes every node of.
	WholePool       string           `json:"-"`
	EmptiedServices []EmptiedService `json:"emptiedServices,omitempty"`

	gaps       []model.Gap
	impactOnly bool
	// narrowed says that some of the outcome's workloads were not chosen.
	narrowed bool
}

// Pool is forecast.Pool for a script.
type Pool struct {
	Name               string  `json:"name"`
	MissingCPUCores    float64 `json:"missingCpuCores"`
	MissingMemoryBytes int64   `json:"missingMemoryBytes"`
	MissingPods        int     `json:"missingPods"`
	MissingNodes       int     `json:"missingNodes"`
	ScaleUp            ScaleUp `json:"scaleUp"`

	nodeRoom []model.Request
}

// Workload is forecast.Workload for a script.
type Workload struct {
	Namespace    string            `json:"namespace"`
	Name         string            `json:"name"`
	Type         string            `json:"type"`
	Ready        int               `json:"ready"`
	ReadyAtOnce  int               `json:"readyAtOnce"`
	ReadyAfter   int               `json:"readyAfter"`
	ReadyAtWorst int               `json:"readyAfterAtWorst"`
	Impact       catalog.Impact    `json:"impact"`
	Obstacles    []Obstacle        `json:"obstacles"`
	Certainty    catalog.Certainty `json:"certainty"`
	Reason       string            `json:"reason,omitempty"`
	// These two are absent where no autoscaler is known.
	ReadyAfterScaleUp *int      `json:"readyAfterScaleUp,omitempty"`
	ScaleUp           *ScaledUp `json:"scaleUp,omitempty"`
	// These bound the time at which the replacements that run are made.
	ReplacedFromSeconds int  `json:"replacedFromSeconds,omitempty"`
	ReplacedBySeconds   int  `json:"replacedBySeconds,omitempty"`
	Fix                 *Fix `json:"fix,omitempty"`
	// In an upgrade its pods move Moves times in the mean order, and one of them at most MostMoves times.
	Moves     int `json:"moves,omitempty"`
	MostMoves int `json:"mostMovesOfAPod,omitempty"`
	// CutOffBy and MayNeed are NAMESPACE/TYPE/NAME.
	CutOffBy          []string `json:"cutOffBy,omitempty"`
	MayNeed           []string `json:"mayNeed,omitempty"`
	UtilizationAtOnce *int     `json:"utilizationAtOnce,omitempty"`

	forecast *forecast.Workload
}

// Obstacle is forecast.Obstacle for a script.
type Obstacle struct {
	Code     catalog.Obstacle `json:"code"`
	Count    int              `json:"count"`
	Sentence string           `json:"sentence"`
	// Remedy is the change of the workload's Fix, if that removes this obstacle.
	Remedy  string   `json:"remedy"`
	Budgets []string `json:"budgets,omitempty"`

	fix *Fix
	// holds says that it keeps pods from leaving.
	holds bool
}

// Fix is a change, and the forecast with it.
type Fix struct {
	Change            string            `json:"change"`
	ReadyAfter        int               `json:"readyAfter"`
	ReadyAfterScaleUp *int              `json:"readyAfterScaleUp,omitempty"`
	Held              int               `json:"held"`
	Impact            catalog.Impact    `json:"impact"`
	Certainty         catalog.Certainty `json:"certainty"`
	// Warning says that the rollout of the change would itself stop the workload.
	Warning string `json:"warning,omitempty"`
}

// NewScenario reports on some of an outcome's workloads.
func NewScenario(outcome *forecast.Outcome, chosen []*forecast.Workload, remedies map[*forecast.Workload]*fix.Remedy) *Scenario {
	s := &Scenario{
		Zone: outcome.Zone, Selector: outcome.Selector, Mode: outcome.Mode, Nodes: outcome.LostNodes, Pods: outcome.LostPods,
		Pools: []Pool{}, Workloads: []*Workload{}, NotChecked: []NotChecked{}, impactOnly: outcome.Plays == 0,
		narrowed: len(chosen) < len(outcome.Workloads), Upgrade: newUpgrade(outcome),
	}
	for _, p := range outcome.Pools {
		s.Pools = append(s.Pools, Pool{
			p.Name, float64(p.MissingMilliCPU) / 1000, p.MissingMemoryBytes, p.MissingPods, p.MissingNodes, ScaleUp(p.ScaleUp), p.NodeRoom,
		})
	}
	for _, w := range chosen {
		s.Workloads = append(s.Workloads, newWorkload(w, remedies[w]))
	}
	s.noteEmptied(outcome.EmptiedServices)
	slices.SortStableFunc(s.Workloads, func(a, b *Workload) int {
		return cmp.Or(a.Impact.Compare(b.Impact), (b.Ready-b.ReadyAfter)-(a.Ready-a.ReadyAfter), b.forecast.Held-a.forecast.Held)
	})
	return s
}

// newWorkload takes a nil remedy where no change was tried.
func newWorkload(from *forecast.Workload, remedy *fix.Remedy) *Workload {
	w := &Workload{
		Namespace: from.Namespace, Name: from.Name, Type: from.Type,
		Ready: from.Ready, ReadyAtOnce: from.ReadyAtOnce, ReadyAfter: from.ReadyAfter, ReadyAtWorst: from.ReadyAtWorst,
		Impact: from.Impact, Obstacles: []Obstacle{}, Certainty: from.Certainty, Reason: from.Reason,
		ReplacedFromSeconds: int(from.BackFrom.Seconds()), ReplacedBySeconds: int(from.BackBy.Seconds()), forecast: from,
		Moves: from.Moves, MostMoves: from.MostMoves,
		UtilizationAtOnce: from.UtilizationAtOnce,
	}
	w.noteNeeds()
	if remedy != nil && remedy.Result != nil {
		w.Fix = &Fix{remedy.Sentence(), remedy.Played.ReadyAfter, nil, remedy.Played.Held, remedy.Played.Impact, remedy.Played.Certainty, remedy.Outage()}
	}
	w.noteScaleUp(remedy)
	for _, met := range from.Obstacles {
		obstacle := Obstacle{Code: met.Code, Count: met.Pods, Sentence: met.Sentence, Remedy: met.Remedy, holds: met.HoldsEviction()}
		if remedy != nil {
			obstacle.advise(remedy, w.Fix)
		}
		for _, budget := range met.Budgets {
			obstacle.Budgets = append(obstacle.Budgets, budget.Name)
		}
		w.Obstacles = append(w.Obstacles, obstacle)
	}
	return w
}

// withheld names no figure, so that workloads with one obstacle still share their sentence.
var withheld = map[string]string{
	fix.KarpenterAddsNoNode: "No fix that keeps it hard is offered, since Karpenter would then add no node while a zone is dead.",
	fix.WorseAfterScaleUp:   "A change is withheld, because the workload would end worse with it once the autoscaler has acted.",
	fix.RolloutMayStall:     "A change to the template is withheld, because its rollout may stall.",
	fix.PilesUp:             "A change to the template is withheld, because its rollout may leave every pod in one zone.",
	fix.HarmsNeighbours:     "A change is withheld, because other workloads would then end worse.",
}

func (o *Obstacle) advise(remedy *fix.Remedy, found *Fix) {
	why := withheld[remedy.Withheld[o.Code].Code]
	if why != "" {
		o.Sentence += " " + why
	}
	switch {
	case found != nil && remedy.Obstacle == o.Code:
		o.Remedy, o.fix = found.Change, found
	case found == nil && o.Code == catalog.ObstacleSpreadConstraint:
		o.Remedy = catalog.RemedyNotTheConstraint
	}
}

// New sorts the scenarios. The analysis has only the chosen workloads.
func New(scenarios []*Scenario, chosen *spread.Result) *Report {
	slices.SortStableFunc(scenarios, func(a, b *Scenario) int { return slices.Compare(b.harm(), a.harm()) })
	return &Report{Scenarios: scenarios, Outages: outagesOf(chosen)}
}

// harm counts workloads, by the gravest kind first: those that stop working and do not recover.
func (s *Scenario) harm() []int {
	lasting := s.where(func(w *Workload) bool { return w.Impact.Severe() && !w.forecast.Recovers() || w.forecast.StaysCutOff() })
	return []int{
		len(lasting), len(s.meeting(forecast.Condition(catalog.ImpactDown))), len(s.with(catalog.ImpactBelowMinimum)),
		len(s.with(catalog.ImpactLosesMajority)),
		len(s.meeting(forecast.DrainBlocked)), len(s.meeting(forecast.NotRecovered)),
		len(s.with(catalog.ImpactDegraded)),
	}
}

func (s *Scenario) where(holds func(*Workload) bool) []*Workload {
	var found []*Workload
	for _, w := range s.Workloads {
		if holds(w) {
			found = append(found, w)
		}
	}
	return found
}

func (s *Scenario) with(impact catalog.Impact) []*Workload {
	return s.where(func(w *Workload) bool { return w.Impact == impact })
}

func (s *Scenario) meeting(condition forecast.Condition) []*Workload {
	return s.where(func(w *Workload) bool { return w.forecast.Meets(condition) == forecast.Yes })
}

func (s *Scenario) subject() string {
	return cmp.Or(s.Zone, s.Selector)
}

// harmed says whether there is anything to say of the workload.
func (w *Workload) harmed() bool {
	return w.Impact != catalog.ImpactNone || len(w.Obstacles) > 0 || w.Certainty != catalog.Certain || w.cutOff() || len(w.MayNeed) > 0
}

// label names a workload briefly. Bare pods and Jobs have only a type.
func (w *Workload) label() string {
	return w.Namespace + "/" + cmp.Or(w.Name, w.Type+"s")
}
