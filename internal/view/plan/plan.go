// Package plan advises on rebalancing. Chosen workloads go in; a verdict on each that has drifted,
// steps to move pods by hand, the budgets that are missing and a descheduler policy limited to
// those that passed come out. It also reviews existing policies.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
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

// The bounds of Options.CapPercent.
const (
	MinCapPercent = 10
	MaxCapPercent = 20
)

// mostProfiles, at some 700 bytes each, stay well within the 1 MiB of a ConfigMap.
const mostProfiles = 1000

// Options adjust a plan.
type Options struct {
	// CapPercent is the share of a namespace's pods that one pass may evict; MaxCapPercent by default.
	CapPercent int
	// EvictLocalStorage lifts the descheduler's protection of pods with emptyDir or hostPath volumes.
	EvictLocalStorage bool
	// Unread says what could not be read, and so what the verdicts may have missed.
	Unread []string
	// Flags are those of the command line that bear on a verdict. The script passes them on to its checks.
	Flags []string
	// Now is when timed annotations are read; time.Now() by default.
	Now time.Time
}

// Plan is the advice on a selection of workloads.
type Plan struct {
	// Workloads has those to rebalance first, and the worst first within each verdict.
	Workloads []*Workload `json:"workloads"`
	Estimate  Estimate    `json:"estimate"`
	// MissingBudgets names, as NAMESPACE/NAME, the PodDisruptionBudgets that Budgets writes.
	MissingBudgets []string `json:"missingBudgets"`
	Warnings       []string `json:"warnings"`

	budgets []fix.AddBudget
	policy  policyBody
	steps   []*rebalance.Steps
	flags   []string
	// leftOut names the workloads in outage or at risk that have no verdict.
	leftOut []string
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
	// Constraint is the one furthest above its maxSkew, or nil if none is.
	Constraint *report.Constraint `json:"constraint"`
	// Reasons has at least one entry.
	Reasons  []Reason `json:"reasons"`
	Warnings []Reason `json:"warnings"`
	// MinMoves is as in the list. Evictions is how many the descheduler made when it was played, and 0 unless the verdict is Rebalance.
	MinMoves  int `json:"minMoves"`
	Evictions int `json:"evictions"`
	// ByHand and LastingFix are nil unless that remedy is safe and worked when it was played.
	ByHand     *ByHand     `json:"byHand,omitempty"`
	LastingFix *LastingFix `json:"lastingFix,omitempty"`

	// obstacles are all that stand in the way before anything is played.
	obstacles []Reason
	// failure is why no steps were found.
	failure  *rebalance.Failure
	subject  *spread.Workload
	drifted  []*spread.Standing
	selector *metav1.LabelSelector
}

// Reason is a code for scripts and a sentence for people.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func reasonf(code, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

type planner struct {
	*report.Selection
	options Options
	*remedy.Advisor
	player *rebalance.Player
}

// New plans for the chosen workloads. The selection's snapshot should hold the
// pods of every namespace, since they all take room on nodes.
func New(s *report.Selection, options Options) *Plan {
	p := newPlanner(s, options)
	plan := p.verdicts()
	plan.flags = options.Flags
	p.offerLastingFixes(plan)
	p.writeBudgets(plan)
	p.estimate(plan)
	plan.policy = newPolicy(plan.passed(), plan.Estimate.Cap, options)
	if len(plan.policy.Profiles) > mostProfiles {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf(
			"A policy with %d profiles may not fit in a ConfigMap. Plan fewer workloads at once, or opt them in by one label.", len(plan.policy.Profiles)))
	}
	return plan
}

func newPlanner(s *report.Selection, options Options) planner {
	options.CapPercent = cmp.Or(options.CapPercent, MaxCapPercent)
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	advisor := remedy.NewAdvisor(s.Snapshot, s.Options, s.Result)
	return planner{s, options, advisor, rebalance.NewPlayer(s.Snapshot, advisor.Nodes, advisor.Index, s.Result.Workloads)}
}

// verdicts starts a plan with the verdict on each workload that has drifted.
func (p planner) verdicts() *Plan {
	plan := &Plan{Workloads: []*Workload{}, MissingBudgets: []string{}, Warnings: append([]string{}, p.options.Unread...)}
	for _, w := range p.Result.Workloads {
		if candidate := newCandidate(w); candidate != nil {
			plan.Workloads = append(plan.Workloads, candidate)
		} else if w.Level.Rank() <= catalog.LevelRisk.Rank() {
			plan.leftOut = append(plan.leftOut, fmt.Sprintf("%s in %s (%s)", workloads.Name(w.Type, w.Name), w.Namespace, w.Level))
		}
	}
	// The worst has the first claim on the room that they share.
	slices.SortStableFunc(plan.Workloads, func(a, b *Workload) int { return cmp.Or(a.Level.Rank()-b.Level.Rank(), b.excess()-a.excess()) })
	for _, w := range plan.Workloads {
		p.judge(w)
	}
	sharings := p.reconcile(plan.Workloads)
	// The script and the policy are alternatives, so each is played on the cluster as it is.
	p.player.Apart(func() { p.playSteps(plan) })
	p.player.Apart(func() { p.playDescheduler(plan.Workloads) })
	for _, s := range sharings {
		p.join(slices.DeleteFunc(s.members, func(w *Workload) bool { return w.Verdict != Rebalance }))
	}
	plan.Workloads = append(plan.Workloads, p.batchWork()...)
	order := []Verdict{Rebalance, NotYet, LeaveAlone}
	slices.SortStableFunc(plan.Workloads, func(a, b *Workload) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	return plan
}

// newCandidate returns nil for a workload that has not drifted.
func newCandidate(w *spread.Workload) *Workload {
	c := &Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type, Warnings: []Reason{}, subject: w, drifted: w.Drifted()}
	c.Level, c.Cause, c.MinMoves = w.Level, w.Cause(), w.MinMoves()
	if len(c.drifted) > 0 {
		c.Constraint = &report.NewWorkload(w).Constraints[0]
		return c
	}
	unmeasured := slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return !s.Measured })
	if unmeasured && w.ZoneSkew > 1 || w.Has(catalog.SingleZone) && len(w.Constraints) == 0 || w.Has(catalog.ZoneImbalance) || w.Has(catalog.AntiAffinityOnly) {
		return c
	}
	return nil
}

func (w *Workload) excess() int {
	if w.Constraint == nil {
		return 0
	}
	return w.Constraint.Excess()
}

func (p *Plan) passed() []*Workload {
	return slices.DeleteFunc(slices.Clone(p.Workloads), func(w *Workload) bool { return w.Verdict != Rebalance })
}

// batchWork lists the Jobs and CronJobs with a spread constraint. Their skew is
// not measured, but a policy for their whole namespace would evict them.
func (p planner) batchWork() []*Workload {
	constrained := map[model.Workload]bool{}
	for _, pod := range p.Snapshot.Pods {
		if pod.Live() && pod.Detail.Constrained && pod.Template.RunsOnce && pod.Template.Rules == nil {
			w, _ := p.Snapshot.WorkloadOf(pod.Template)
			constrained[w] = true
		}
	}
	var batch []*Workload
	for _, w := range p.Result.Unjudged {
		if constrained[w] {
			batch = append(batch, &Workload{
				Namespace: w.Namespace, Name: w.Name, Type: w.Type, Verdict: LeaveAlone, Reasons: []Reason{batchReason}, Warnings: []Reason{},
			})
		}
	}
	return batch
}

// writeBudgets covers workloads that have not drifted too: a drain needs their budgets as much.
func (p planner) writeBudgets(plan *Plan) {
	names := fix.BudgetNames(p.Snapshot)
	for _, w := range p.Result.Workloads {
		if !w.Has(catalog.PDBMissing) {
			continue
		}
		selector, err := p.Index.Selector(w)
		if err != nil {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("No PDB is written for %s in %s, because %v.", workloads.Name(w.Type, w.Name), w.Namespace, err))
			continue
		}
		if slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return m.Pods >= w.Replicas }) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s in %s needs every pod, so a drain will take it below its declared minimum. "+
				"Its PDB still lets one go, or every drain would hang. Run more replicas than the minimum, or lower it.", workloads.Name(w.Type, w.Name), w.Namespace))
		}
		budget := fix.NewBudget(w, selector, names)
		plan.budgets = append(plan.budgets, budget)
		plan.MissingBudgets = append(plan.MissingBudgets, w.Namespace+"/"+budget.Metadata.Name)
	}
}
