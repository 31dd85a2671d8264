package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/rollout"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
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

// canHarden is for a workload that a rollout may replace, under one soft zone constraint of its own.
func (p planner) canHarden(w *Workload, zones *placement.Zones) bool {
	if w.Cause != catalog.SkewMovable {
		return false
	}
	s, pod := w.drifted[0], w.subject.Pods[0]
	onKey := func(c *spread.Standing) bool { return c != s && c.TopologyKey == s.TopologyKey }
	forbids := func(reason Reason) bool {
		return reason.Code == "stateful" || !slices.Contains(onlyTheDescheduler, reason.Code) && !strings.HasPrefix(reason.Code, "pdb_")
	}
	return !s.Hard && zones.NamedBy(s.TopologyKey) && s.Pods == len(w.subject.Pods) && !slices.ContainsFunc(w.subject.Constraints, onKey) &&
		pod.Template.Controller.Intermediate() && pod.RevisionLabel() != "" && !slices.ContainsFunc(w.obstacles, forbids)
}

// offerLastingFixes plays each rollout, and then prices it by the forecast.
func (p planner) offerLastingFixes(plan *Plan) {
	zones := p.Nodes.Zones(p.Result.ZoneLabel)
	var offers []offer
	for _, w := range plan.Workloads {
		if !p.canHarden(w, zones) {
			continue
		}
		change := forecast.Change{Workload: w.subject.Workload, Revise: rebalance.Harden(w.drifted[0].TopologyKey)}
		if played := p.rollOut(w, change); played != nil {
			// A struct of strings always encodes.
			text, _ := terminal.YAML(hardening{string(corev1.DoNotSchedule), "Honor", []string{w.subject.Pods[0].RevisionLabel()}})
			w.LastingFix = &LastingFix{Change: text, To: played.Layout}
			offers = append(offers, offer{w, change, played.Nodes})
		}
	}
	p.priceAll(offers)
	for _, o := range offers {
		if detail := workloads.Detail(o.subject); o.LastingFix != nil && detail != nil && detail.Held {
			o.Warnings = append(o.Warnings, reasonf("paused", "It is paused, so the lasting fix rolls out only once it is resumed."))
		}
	}
}

func (w *Workload) withhold(code, why string) {
	w.LastingFix, w.Warnings = nil, append(w.Warnings, reasonf(code, "No lasting fix is offered. %s", why))
}

// rollOut returns nil if the change does not mend the workload, and warns if that is the rollout's fault.
func (p planner) rollOut(w *Workload, change forecast.Change) *rebalance.Rollout {
	withhold := func(code, why string) *rebalance.Rollout {
		w.withhold(code, why)
		return nil
	}
	if harm := rollout.Harm(w.subject); harm != "" {
		return withhold("rollout_below_minimum", harm)
	}
	if key := hardOverRevisions(w.subject); key != "" {
		return withhold("rollout_may_stall", "Its hard constraint on "+key+" counts old pods too, as "+
			w.subject.Pods[0].RevisionLabel()+" is not in its matchLabelKeys. With a second hard one the rollout may stall.")
	}
	played, stalls := p.player.RollOut(w.subject, change.Revise)
	if stalls {
		return withhold("rollout_may_stall", "Under a hard constraint its rollout may stall, or preempt other pods, for lack of a node.")
	}
	return played
}

// hardOverRevisions gives the key of a hard constraint that could refuse a new pod on account of old ones.
// The play of a rollout does not count those.
func hardOverRevisions(w *spread.Workload) string {
	onRevision := func(r labels.Requirement) bool { return r.Key() == w.Pods[0].RevisionLabel() }
	for _, s := range w.Constraints {
		if s.Hard && s.Measured && s.Pods+len(w.Pods) > s.MaxSkew && !slices.ContainsFunc(s.Selector.Requirements, onRevision) {
			return s.TopologyKey
		}
	}
	return ""
}

type hardening struct {
	WhenUnsatisfiable string   `json:"whenUnsatisfiable"`
	NodeTaintsPolicy  string   `json:"nodeTaintsPolicy"`
	MatchLabelKeys    []string `json:"matchLabelKeys"`
}
