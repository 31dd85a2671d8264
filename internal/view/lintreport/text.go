// Package lintreport presents the result of lint, as text and as SARIF.
package lintreport

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

var severityTones = map[lint.Severity]terminal.Tone{lint.Error: terminal.Bad, lint.Advice: terminal.Warn}

// Text is the result for a person. Each problem starts as a compiler's does, so that editors can jump to it.
func Text(r *lint.Result, color bool) string {
	page := &terminal.Page{Color: color}
	errors, problems := 0, newProblems(r)
	for _, p := range problems {
		page.Gap()
		page.Linef(severityTones[p.Severity], "%s:%d: %s: %s: %s %s/%s",
			objectfile.DisplayName(p.File), p.Line, p.Severity, p.Rule, p.Kind, p.Namespace, p.Name)
		page.Prose("  ", p.Message)
		page.Prose("  Fix: ", p.Fix)
		if p.Severity == lint.Error {
			errors++
		}
	}
	for _, n := range r.NotJudged {
		page.Gap()
		page.Linef(terminal.Warn, "%s", heading(n))
		page.Prose("  ", n.Reason)
	}
	for _, p := range r.Placements {
		writePlacement(page, p)
	}
	writeNeighbours(page, r.Neighbours)

	summary := fmt.Sprintf("%s: %s, %s of advice", terminal.Count(r.Workloads, "workload"),
		terminal.Count(errors, "error"), terminal.Count(len(problems)-errors, "piece"))
	if len(r.Waived) > 0 {
		summary += fmt.Sprintf(", %d waived", len(r.Waived))
	}
	if len(r.Neighbours) > 0 {
		summary += ", " + terminal.Count(len(r.Neighbours), "neighbour") + " worse off"
	}
	if len(r.NotJudged) > 0 {
		summary += fmt.Sprintf(", %d not judged", len(r.NotJudged))
	}
	page.Gap()
	if r.Failed {
		page.Linef(terminal.Bad, "Failed. %s.", summary)
	} else if len(r.Doubts) > 0 {
		page.Linef(terminal.Warn, "Could not tell. %s.", summary)
	} else {
		page.Linef(terminal.Good, "Passed. %s.", summary)
	}
	for _, doubt := range r.Doubts {
		page.Prose("  - ", doubt)
	}
	r.Since.Write(page)
	var gaps []model.Gap
	for _, n := range r.NotChecked {
		gaps = append(gaps, n.Gap)
	}
	if len(gaps) > 0 {
		page.Gap()
		page.Prose("Not checked: ", gate.NotChecked(gaps))
	}
	return page.String()
}

// newProblems leaves out those that the baseline has.
func newProblems(r *lint.Result) []lint.Problem {
	return slices.DeleteFunc(slices.Clone(r.Problems), func(p lint.Problem) bool { return p.Known })
}

func writeNeighbours(page *terminal.Page, neighbours []lint.Neighbour) {
	const few = 5
	if len(neighbours) > 0 {
		page.Headingf("Neighbours that would be worse off")
	}
	var rest []string
	for i, n := range neighbours {
		if i < few {
			page.Prose("  - ", harm(n))
		} else {
			rest = append(rest, n.Namespace+"/"+n.Name)
		}
	}
	if len(rest) > 0 {
		page.Prose("  - ", "Also "+terminal.Some(rest)+". -o json lists them all.")
	}
}

func harm(n lint.Neighbour) string {
	condition := n.Condition
	if n.Doubt {
		condition = "perhaps " + condition
	}
	return fmt.Sprintf("%s in %s: %s. %s", workloads.Name(n.Type, n.Name), n.Namespace, condition, n.Message)
}

func heading(n lint.NotJudged) string {
	heading := fmt.Sprintf("%s:%d: not judged", objectfile.DisplayName(n.File), n.Line)
	if n.Kind != "" {
		heading += fmt.Sprintf(": %s %s", n.Kind, strings.TrimPrefix(n.Namespace+"/"+n.Name, "/"))
	}
	return heading
}

var rolloutWords = map[lint.RolloutState]string{
	lint.Finishes: "finishes",
	lint.MayStall: "may stall",
	lint.Stalls:   "stalls",
	lint.Unknown:  "cannot be foretold",
}

func writePlacement(page *terminal.Page, p *lint.Placement) {
	origin := "new to the cluster"
	if p.Replaces > 0 {
		origin = "in place of " + terminal.Count(p.Replaces, "pod")
	}
	page.Headingf("%s in %s, %s", workloads.Name(p.Type, p.Name), p.Namespace, origin)

	fit := fmt.Sprintf("%d of %d", p.Placed, p.Replicas)
	var zones []string
	for _, zone := range slices.Sorted(maps.Keys(p.Zones)) {
		zones = append(zones, fmt.Sprintf("%d in %s", p.Zones[zone], zone))
	}
	if len(zones) > 0 {
		fit += ": " + strings.Join(zones, ", ")
	}
	if p.Preempts > 0 {
		fit += ", by preempting " + terminal.Count(p.Preempts, "pod")
	}
	page.Prose("  Pods that fit  ", fit+".")
	var victims []string
	for _, w := range p.Preempted {
		victims = append(victims, fmt.Sprintf("%s of %s in %s", terminal.Count(w.Pods, "pod"), workloads.Name(w.Type, w.Name), w.Namespace))
	}
	if len(victims) > 0 {
		page.Prose("  Neighbours     ", "It may preempt "+terminal.Some(victims)+".")
	}
	rollout := "It " + rolloutWords[p.Rollout] + ". " + p.Reason
	if p.WaitsSeconds > 0 {
		rollout += fmt.Sprintf(" New pods wait for old ones to stop, which may take %d seconds each time.", p.WaitsSeconds)
	}
	page.Prose("  Rollout        ", rollout)

	// Zones whose loss does the same share a line.
	var effects []string
	zonesWith := map[string][]string{}
	for _, loss := range p.ZoneLoss {
		effect := describe(loss, p.Placed)
		if zonesWith[effect] == nil {
			effects = append(effects, effect)
		}
		zonesWith[effect] = append(zonesWith[effect], loss.Zone)
	}
	lead := "  Zone loss      "
	for _, effect := range effects {
		page.Prose(lead, strings.Join(zonesWith[effect], " or ")+": "+effect)
		lead = strings.Repeat(" ", len(lead))
	}
}

func describe(z lint.ZoneLoss, ready int) string {
	if z.Impact == catalog.ImpactNone && z.Certainty == catalog.Certain && len(z.CutOffBy) == 0 {
		return "no effect."
	}
	text := fmt.Sprintf("%s, with %d of %d ready at once and %d in the end.",
		strings.ReplaceAll(string(z.Impact), "_", " "), z.ReadyAtOnce, ready, z.ReadyAfter)
	if len(z.CutOffBy) > 0 {
		text += " It is cut off by " + terminal.Some(z.CutOffBy) + "."
	}
	for _, obstacle := range z.Obstacles {
		text += " " + obstacle.Message
	}
	if z.Reason != "" {
		text += " That is " + string(z.Certainty) + ": " + z.Reason
	}
	return text
}
