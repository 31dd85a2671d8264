package rebalance

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// LastingFix is a hard zone constraint in place of a soft one, which keeps the spread through every rollout.
type LastingFix struct {
	// Change is YAML: the fields to set on the constraint.
	Change string `json:"change"`
	// To is the pods by zone after the rollout that the change starts.
	To string `json:"to"`
	// The loss of Zone would cost most. Ready pods would then end at ReadyAfter, and as things are at ReadyAfterToday.
	Zone            string `json:"zone"`
	ReadyAfter      int    `json:"readyAfter"`
	ReadyAfterToday int    `json:"readyAfterToday"`
	// ReadyAtWorst and ReadyAtWorstToday are the same in the worst order of events.
	ReadyAtWorst      int `json:"readyAtWorst"`
	ReadyAtWorstToday int `json:"readyAtWorstToday"`
	// PricedTogether says that the figures suppose every lasting fix of the plan made. One alone may cost more.
	PricedTogether bool `json:"pricedTogether,omitempty"`
}

// Cost is how many ready pods fewer the zone's loss would leave.
func (f *LastingFix) Cost() int {
	return max(f.ReadyAfterToday-f.ReadyAfter, f.ReadyAtWorstToday-f.ReadyAtWorst)
}

// canHarden is for a workload that a rollout may replace, under one soft zone constraint of its own.
func (p *Planner) canHarden(w *Workload) bool {
	if w.Cause != catalog.SkewMovable {
		return false
	}
	s, pod := w.Drifted[0], w.Subject.Pods[0]
	onKey := func(c *spread.Standing) bool { return c != s && c.TopologyKey == s.TopologyKey }
	return !s.Hard && p.Cluster.Zones.NamedBy(s.TopologyKey) && s.Pods == len(w.Subject.Pods) &&
		!slices.ContainsFunc(w.Subject.Constraints, onKey) &&
		pod.Template.Controller.Intermediate() && pod.RevisionLabel() != "" && len(w.against(byRollout)) == 0
}

// OfferLastingFixes gives the fix to each workload for which it passes, and mends the skew.
func (p *Planner) OfferLastingFixes(candidates []*Workload) {
	partial := p.Input.Partial || forecast.SeemsPartial(p.Snapshot)
	var priced, unknown []*Workload
	for _, w := range candidates {
		switch {
		case !p.canHarden(w):
		case hardOverRevisions(w.Subject) != "":
			// The two can deadlock in an order that is too rare to be played, and the fix is to last through every rollout.
			w.Warnings = append(w.Warnings, Reasonf(fix.RolloutMayStall, "No lasting fix is offered. Its hard constraint on %s counts old pods too, "+
				"as %s is not in its matchLabelKeys. With a second hard one the rollout may stall.",
				hardOverRevisions(w.Subject), w.Subject.Pods[0].RevisionLabel()))
		case partial && fix.OnKarpenter(p.Nodes, w.Subject.Pods):
			// There the fix rests on spare room, which pods that were not read may have taken.
			unknown = append(unknown, w)
		default:
			priced = append(priced, w)
		}
	}
	p.harden(priced, p.today)
	if len(unknown) > 0 {
		p.harden(unknown, forecast.New(p.Snapshot, p.whole, forecast.Options{ImpactOnly: true}))
	}
}

// hardOverRevisions gives the key of a hard constraint that could refuse a new pod on account of old ones.
func hardOverRevisions(w *spread.Workload) string {
	onRevision := func(r labels.Requirement) bool { return r.Key() == w.Pods[0].RevisionLabel() }
	for _, s := range w.Constraints {
		if s.Hard && s.Measured && s.Pods+len(w.Pods) > s.MaxSkew && !slices.ContainsFunc(s.Selector.Requirements, onRevision) {
			return s.TopologyKey
		}
	}
	return ""
}

func (p *Planner) harden(candidates []*Workload, today *forecast.Forecaster) {
	changes := make([]fix.Change, len(candidates))
	for i, w := range candidates {
		changes[i] = fix.Change{Workload: w.Subject.Workload, Edits: []fix.Edit{fix.EditConstraints{
			Keys: []string{w.Drifted[0].TopologyKey}, WhenUnsatisfiable: corev1.DoNotSchedule, HonorTaints: true,
			MatchLabelKeys: []string{w.Subject.Pods[0].RevisionLabel()},
		}}}
	}
	evaluator := fix.NewEvaluator(p.Snapshot, p.Analysis, today)
	for i, result := range evaluator.Evaluate(changes) {
		w := candidates[i]
		if objection := objectionTo(result); objection.Code != "" {
			w.Warnings = append(w.Warnings, Reasonf(objection.Code, "No lasting fix is offered. %s", objection.Sentence))
		} else if layout, mended := p.rolledOut(w, result.After); mended {
			w.offer(result, layout, evaluator.NextRollout(result))
		}
	}
}

// offer withholds a fix after which the workload could never be updated.
func (w *Workload) offer(result *fix.Result, layout string, next *sim.Rollout) {
	switch {
	case next.MustStall():
		w.Warnings = append(w.Warnings, Reasonf(fix.RolloutMayStall, "No lasting fix is offered. It would roll out, but the next rollout would stall. %s", next.Sentence))
		return
	case next.MayStall():
		w.Warnings = append(w.Warnings, Reasonf("later_rollouts", "After the lasting fix, later rollouts may stall. %s", next.Sentence))
	}
	w.LastingFix = price(result)
	w.LastingFix.To = layout
	w.LastingFix.Change = "whenUnsatisfiable: DoNotSchedule\nnodeTaintsPolicy: Honor\nmatchLabelKeys:\n- " + w.Subject.Pods[0].RevisionLabel() + "\n"
	if detail := workloads.Detail(w.Subject); detail != nil && detail.Held {
		w.Warnings = append(w.Warnings, Reasonf("paused", "It is paused, so the lasting fix rolls out only once it is resumed."))
	}
}

// objectionTo is stricter than Evaluate, since drift is not worth an outage or a rollout that is in doubt.
func objectionTo(result *fix.Result) fix.Objection {
	switch rollout := result.Rollout; {
	case rollout == nil:
	case result.Outage() != "":
		return fix.Objection{Code: "rollout_below_minimum", Sentence: result.Outage()}
	case len(rollout.Preempted) > 0:
		return fix.Objection{Code: fix.RolloutMayStall, Sentence: result.Objection.Sentence}
	case rollout.Doubt != "":
		return fix.Objection{Code: "not_modelled", Sentence: rollout.Doubt}
	}
	return result.Objection
}

// rolledOut counts the workload's pods where a rollout leaves them.
func (p *Planner) rolledOut(w *Workload, after *spread.Workload) (layout string, mended bool) {
	t := p.NewTrial(Group{w})
	if after == nil || len(after.Pods) != len(t.Pods) {
		return "", false
	}
	p.Cluster.Apart(func() {
		for i, pod := range t.Pods {
			node, _ := p.Nodes.Number(after.Pods[i].Node)
			p.move(pod.ID, pod.At(), node)
		}
		layout, mended = t.Layout(), t.Mended()
	})
	return layout, mended
}

// price finds the zone whose loss the change makes worst, or else the one that leaves fewest pods.
func price(result *fix.Result) *LastingFix {
	worst := &LastingFix{}
	for i, loss := range result.Losses {
		f := &LastingFix{
			Zone: loss.Zone, PricedTogether: result.Together, ReadyAfter: loss.After.ReadyAfter, ReadyAtWorst: loss.After.ReadyAtWorst,
			ReadyAfterToday: loss.Before.ReadyAfter, ReadyAtWorstToday: loss.Before.ReadyAtWorst,
		}
		if i == 0 || cmp.Or(f.Cost()-worst.Cost(), worst.ReadyAfter-f.ReadyAfter) > 0 {
			worst = f
		}
	}
	return worst
}
