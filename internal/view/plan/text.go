package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

var verdictCells = map[rebalance.Verdict]terminal.Cell{
	rebalance.Rebalance:  {Text: "REBALANCE  ", Tone: terminal.Good},
	rebalance.NotYet:     {Text: "NOT YET    ", Tone: terminal.Warn},
	rebalance.LeaveAlone: {Text: "LEAVE ALONE", Tone: terminal.Bold},
}

// Text gives the verdicts, the estimate, the lasting fixes and the next steps.
func (p *Plan) Text(style report.Style) string {
	page := &terminal.Page{Color: style.Color}
	if len(p.Workloads) == 0 {
		page.Linef(terminal.Plain, "No chosen workload is above its maxSkew, so there is nothing to rebalance.")
	}
	for _, w := range p.Workloads {
		w.print(page)
	}
	p.printEstimate(page)
	p.printLastingFixes(page)
	p.printLeftOut(page)
	if len(p.Warnings) > 0 {
		page.Headingf("Warnings")
	}
	for _, warning := range p.Warnings {
		page.Prose("  - ", warning)
	}
	p.printNext(page)
	return page.String()
}

func (w *Workload) print(page *terminal.Page) {
	const bullet = "             - "
	title := w.Title()
	if len(w.Drifted) > 0 {
		s := w.Drifted[0]
		title += fmt.Sprintf(": skew %d against maxSkew %d on %s (%s, %s)", s.Skew, s.MaxSkew, s.TopologyKey, w.Cause, w.Level)
	}
	page.Table("", [][]terminal.Cell{terminal.Cells(verdictCells[w.Verdict], title)})
	for _, reason := range w.Reasons {
		page.Prose(bullet, reason.Message)
	}
	for _, warning := range w.Warnings {
		page.Prose(bullet+"Warning: ", warning.Message)
	}
	if hand := w.ByHand; hand != nil {
		how := ""
		if hand.Steered {
			how = ", steered by a temporary taint"
		}
		page.Prose(bullet, fmt.Sprintf("By hand, -o steps takes it from %s to %s in %s%s.",
			hand.From, hand.To, terminal.Count(hand.Evictions, "eviction"), how))
	}
}

func (p *Plan) printEstimate(page *terminal.Page) {
	if p.Descheduler.Empty() {
		return
	}
	e := p.Estimate
	passes := terminal.Count(e.MostPasses, "pass")
	if e.FewestPasses < e.MostPasses {
		passes = fmt.Sprintf("%d to %s", e.FewestPasses, passes)
	}
	page.Headingf("Estimate for the descheduler")
	page.Prose("  ", fmt.Sprintf("About %s (min moves %d) in %s, %d minutes apart, with a cap of %d for each namespace.",
		terminal.Count(e.Evictions, "eviction"), e.MinMoves, passes, descheduler.PassMinutes, e.Cap))
}

// printLastingFixes gives each distinct change once, with the workloads that it is for.
func (p *Plan) printLastingFixes(page *terminal.Page) {
	rows, together := map[string][][]terminal.Cell{}, false
	for _, w := range p.Workloads {
		if fix := w.LastingFix; fix != nil {
			price := fmt.Sprintf("losing %s leaves %s of %d ready", fix.Zone, between(fix.ReadyAtWorst, fix.ReadyAfter), w.Subject.Ready)
			cell := terminal.Cell{Text: price + ", no fewer than today"}
			if fix.Cost() > 0 {
				today := between(fix.ReadyAtWorstToday, fix.ReadyAfterToday)
				cell = terminal.Cell{Text: fmt.Sprintf("%s, against %s today", price, today), Tone: terminal.Warn}
			}
			together = together || fix.PricedTogether
			rows[fix.Change] = append(rows[fix.Change], terminal.Cells(w.Title(), "rolls out to "+fix.To+";", cell))
		}
	}
	if len(rows) == 0 {
		return
	}
	page.Headingf("The lasting fix")
	page.Prose("  ", "A hard constraint keeps the spread through every rollout. Its price is that pods stay Pending whenever one zone "+
		"is full, even if the others have room.")
	for _, change := range slices.Sorted(maps.Keys(rows)) {
		page.Linef(terminal.Plain, "  Set on the zone constraint:")
		page.Block("    ", change)
		page.Table("  ", rows[change])
	}
	if together {
		page.Prose("  ", "These figures suppose that you make every change. One alone may cost more: plan that workload by name to see.")
	}
}

func between(least, most int) string {
	if least < most {
		return fmt.Sprintf("%d to %d", least, most)
	}
	return strconv.Itoa(most)
}

// printLeftOut keeps a plan with nothing to move from reading as an all-clear.
func (p *Plan) printLeftOut(page *terminal.Page) {
	var names []string
	for _, w := range p.advice.LeftOut {
		names = append(names, fmt.Sprintf("%s in %s (%s)", workloads.Name(w.Type, w.Name), w.Namespace, w.Level))
	}
	if len(names) == 0 {
		return
	}
	page.Headingf("In outage or at risk, and not in this plan")
	page.Prose("  ", terminal.Some(names)+". For the reason and the remedy, run kubectl spread explain.")
}

func (p *Plan) printNext(page *terminal.Page) {
	var next [][]terminal.Cell
	if len(p.budgets) > 0 {
		next = append(next, terminal.Cells("-o pdbs", terminal.Count(len(p.budgets), "missing PDB")+": "+terminal.Some(p.MissingBudgets)))
	}
	if p.HasSteps() {
		next = append(next, terminal.Cells("-o steps", "a script that makes the moves by hand, one pod at a time, with no descheduler"))
	}
	if !p.Descheduler.Empty() {
		next = append(next,
			terminal.Cells("-o values", "values for the descheduler's Helm chart, which install it suspended"),
			terminal.Cells("-o policy", "the policy alone, limited to the workloads to rebalance"))
	}
	if len(next) > 0 {
		page.Headingf("Run this again to print")
		page.Table("  ", next)
	}
}

// ReviewText lists the problems and warnings, and ends with a summary.
func ReviewText(r *descheduler.Review, style report.Style) string {
	page := &terminal.Page{Color: style.Color}
	for _, problem := range r.Problems {
		page.Prose("PROBLEM  ", problem.Message)
	}
	for _, warning := range r.Warnings {
		page.Prose("WARNING  ", warning.Message)
	}
	tone, scope := terminal.Good, "in the policy's text; it was not held against a cluster"
	if r.AgainstCluster {
		scope = "in the policy, held against the chosen workloads"
	}
	if len(r.Problems) > 0 {
		tone = terminal.Bad
	}
	page.Linef(tone, "%s and %s %s.", terminal.Count(len(r.Problems), "problem"), terminal.Count(len(r.Warnings), "warning"), scope)
	return page.String()
}
