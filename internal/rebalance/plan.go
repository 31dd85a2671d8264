// Package rebalance advises on drift. Chosen workloads go in; a verdict on each that has drifted, evictions
// by hand, the lasting fix and the missing budgets come out. Every remedy is first played in package sim.
package rebalance

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// Verdict is the advice on one workload.
type Verdict string

// The verdicts.
const (
	// Rebalance puts the workload in the policy.
	Rebalance Verdict = "rebalance"
	// NotYet keeps it out of the policy until something changes. It may still be moved by hand.
	NotYet Verdict = "not_yet"
	// LeaveAlone says that eviction is the wrong tool for it.
	LeaveAlone Verdict = "leave_alone"
)

// Input is a cluster, and the part of it to plan for.
type Input struct {
	// Snapshot should hold the pods of every namespace, since they all take room on nodes. Partial says that it may not.
	Snapshot *model.Snapshot
	Partial  bool
	// Chosen has only the chosen workloads, as analysed with Analysis.
	Chosen   *spread.Result
	Analysis spread.Options
}

// Options adjust a plan.
type Options struct {
	// EvictLocalStorage lets pods with emptyDir or hostPath volumes be evicted.
	EvictLocalStorage bool
	// Unread says what could not be read, and so what the verdicts may have missed.
	Unread []string
	// Now is when timed annotations are read; time.Now() by default.
	Now time.Time
}

// Plan is the advice on the chosen workloads.
type Plan struct {
	// Workloads has the worst first. A verdict of Rebalance stands only once package descheduler has confirmed it.
	Workloads []*Workload
	Steps     []*Steps
	Warnings  []string
	// LeftOut are the workloads in outage or at risk that have no verdict.
	LeftOut []*spread.Workload
}

// Workload is the verdict on one workload.
type Workload struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Type      string  `json:"type"`
	Verdict   Verdict `json:"verdict"`
	// Level and Cause are as in the list. Pods that are not judged have neither.
	Level catalog.Level     `json:"level,omitempty"`
	Cause catalog.SkewCause `json:"cause,omitempty"`
	// Reasons has at least one entry.
	Reasons  []Reason `json:"reasons"`
	Warnings []Reason `json:"warnings"`
	// MinMoves is as in the list. Evictions is how many the descheduler made when it was played, and 0 unless the verdict is Rebalance.
	MinMoves  int `json:"minMoves"`
	Evictions int `json:"evictions"`
	// ByHand and LastingFix are nil unless that remedy is safe and worked when it was played.
	ByHand     *ByHand     `json:"byHand,omitempty"`
	LastingFix *LastingFix `json:"lastingFix,omitempty"`

	// Subject is nil for pods that are not judged. Drifted are its constraints above maxSkew, the gravest first.
	Subject *spread.Workload   `json:"-"`
	Drifted []*spread.Standing `json:"-"`
	// NoRoom is set if the emptier domains cannot take its pods, whoever evicts them.
	NoRoom *Reason `json:"-"`

	// obstacles are all that stand in the way before anything is played.
	obstacles []Reason
}

// Title names the workload.
func (w *Workload) Title() string {
	return title(model.Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type})
}

func title(w model.Workload) string {
	return workloads.Name(w.Type, w.Name) + " in " + w.Namespace
}

// Planner tries remedies on one cluster. It is not safe for concurrent use.
type Planner struct {
	Input
	Options Options
	*remedy.Advisor
	Cluster *sim.Cluster

	// whole is the analysis of every workload, chosen or not.
	whole *spread.Result
	today *forecast.Forecaster
	counts
	// allMoves is the sum of the chosen workloads' min moves.
	allMoves int
}

// NewPlanner prepares the cluster.
func NewPlanner(in Input, options Options) *Planner {
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	p := &Planner{Input: in, Options: options, Advisor: remedy.NewAdvisor(in.Snapshot, in.Analysis, in.Chosen)}
	p.whole = spread.Analyze(in.Snapshot, in.Analysis)
	p.today = forecast.New(in.Snapshot, p.whole, forecast.Options{})
	p.Cluster = p.today.Cluster()
	for _, w := range in.Chosen.Workloads {
		p.allMoves += w.MinMoves()
	}
	p.countConstraints()
	return p
}

// Plan judges each workload that has drifted, and finds the evictions by hand.
func (p *Planner) Plan() *Plan {
	plan := &Plan{Warnings: append([]string{}, p.Options.Unread...)}
	for _, w := range p.Chosen.Workloads {
		if NeedsVerdict(w) {
			plan.Workloads = append(plan.Workloads, p.judge(w, w.Drifted()))
		} else if w.Level.Rank() <= catalog.LevelRisk.Rank() {
			plan.LeftOut = append(plan.LeftOut, w)
		}
	}
	// The worst has the first claim on the room that they share.
	slices.SortStableFunc(plan.Workloads, func(a, b *Workload) int { return cmp.Or(a.Level.Rank()-b.Level.Rank(), b.excess()-a.excess()) })
	p.Cluster.Apart(func() { plan.Steps = p.findSteps(plan.Workloads) })
	plan.Workloads = append(plan.Workloads, p.batchWork()...)
	return plan
}

// NeedsVerdict says whether a workload has drifted, or is uneven with no constraint to show it.
func NeedsVerdict(w *spread.Workload) bool {
	unmeasured := slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return !s.Measured })
	return w.Cause() != "" || unmeasured && w.ZoneSkew > 1 || w.Has(catalog.SingleZone) && len(w.Constraints) == 0 ||
		w.Has(catalog.ZoneImbalance) || w.Has(catalog.AntiAffinityOnly)
}

func (w *Workload) excess() (most int) {
	for _, s := range w.Drifted {
		most = max(most, s.Excess())
	}
	return most
}

// batchWork lists the Jobs and CronJobs with a spread constraint. Their skew is
// not measured, but a policy for their whole namespace would evict them.
func (p *Planner) batchWork() []*Workload {
	constrained := map[model.Workload]bool{}
	for _, pod := range p.Snapshot.Pods {
		if pod.Live() && pod.Detail.Constrained && pod.Template.RunsOnce && pod.Template.Rules == nil {
			w, _ := p.Snapshot.WorkloadOf(pod.Template)
			constrained[w] = true
		}
	}
	var batch []*Workload
	for _, w := range p.Chosen.Unjudged {
		if constrained[w] {
			batch = append(batch, LeftAlone(w, BatchReason))
		}
	}
	return batch
}

// LeftAlone is the verdict on a workload that must not be evicted.
func LeftAlone(w model.Workload, reasons ...Reason) *Workload {
	return &Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type, Verdict: LeaveAlone, Reasons: reasons, Warnings: []Reason{}}
}
