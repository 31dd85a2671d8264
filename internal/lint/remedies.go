package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const mendNeeds = "Make what it needs survive the loss of a zone."

// mostPodsToSearch keeps lint quick: each trial of the fix command's search forecasts the whole cluster again.
const mostPodsToSearch = 20_000

// fixes says what to do about the first fault of each group that is a manifest's. It gives the change that
// whatif or else fix has, where that was seen to end the fault, and failing that the obstacle's remedy.
func (z *zoneLoss) fixes(groups [][]*gate.Fault) map[*gate.Fault]string {
	var outcomes []*forecast.Outcome
	chosen, unmended := map[*forecast.Outcome][]*forecast.Workload{}, map[model.Workload]*gate.Fault{}
	fixes := map[*gate.Fault]string{}
	for _, group := range groups {
		if f := group[0]; z.byName[f.Workload()] != nil {
			outcome, w := z.gate.Forecast(f)
			if chosen[outcome] == nil {
				outcomes = append(outcomes, outcome)
			}
			chosen[outcome], unmended[w.Workload], fixes[f] = append(chosen[outcome], w), f, generalRemedy(f, w)
		}
	}
	offer := func(change *fix.Result, lead string) {
		f := unmended[change.Workload]
		if f == nil {
			return
		}
		outcome, _ := z.gate.Forecast(f)
		mends := func(loss fix.Loss) bool {
			return loss.Zone == f.Zone && loss.Mode == outcome.Mode && loss.After.Meets(forecast.Condition(f.Condition)) == forecast.No
		}
		if slices.ContainsFunc(change.Losses, mends) {
			fixes[f] = strings.TrimSpace(lead + change.Sentence() + " " + change.Outage())
			delete(unmended, change.Workload)
		}
	}
	for _, outcome := range outcomes {
		for _, remedy := range z.after.Remedies(outcome, chosen[outcome]) {
			if remedy.Result != nil {
				offer(remedy.Result, "")
			}
		}
	}
	if len(unmended) == 0 || len(z.after.snapshot.Pods) > mostPodsToSearch {
		return fixes
	}
	plan := survival.Find(survival.Input{
		Snapshot: z.after.snapshot, Analysis: z.after.analysis, Options: z.Analysis, Today: z.after.Forecaster,
		Chosen: z.after.analysis.Narrowed(func(w model.Workload) bool { return unmended[w] != nil }).Workloads,
	})
	lead := ""
	for _, nodes := range plan.Nodes {
		lead += fmt.Sprintf("First add %s to pool %s in %s. ", terminal.Count(nodes.Count, "node"), nodes.Pool, nodes.Zone)
	}
	for _, change := range plan.Changes {
		offer(change.Result, lead)
	}
	return fixes
}

// generalRemedy is empty where the rule's own will do. Pods that come back later do not mend an impact.
func generalRemedy(f *gate.Fault, w *forecast.Workload) string {
	switch {
	case f.Impact == "" && f.Condition != catalog.Overloaded && len(w.Obstacles) > 0:
		return w.Obstacles[0].Remedy
	case len(w.CutOffBy) > 0 && !w.Impact.Severe():
		return mendNeeds
	}
	return ""
}

func (z *zoneLoss) neighbourFix(f *gate.Fault) string {
	remedy := ""
	if f.Condition != gate.Outage {
		_, w := z.gate.Forecast(f)
		remedy = generalRemedy(f, w)
	}
	return cmp.Or(remedy, "Add nodes first, or take less of the room that it needs.")
}
