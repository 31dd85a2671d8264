package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const (
	barWidth = 24
	// shownDomains keeps a constraint on the hostname key from filling the screen.
	shownDomains = 12
)

var stateCells = map[string]terminal.Cell{
	catalog.DomainUsable:    {Text: "usable", Tone: terminal.Good},
	catalog.DomainDown:      {Text: "down", Tone: terminal.Bad},
	catalog.DomainOffLimits: {Text: "off limits", Tone: terminal.Warn},
}

// Text draws the explanation. The wide style leaves out no domain.
func (e Explanation) Text(style Style) string {
	page := &terminal.Page{Color: style.Color}
	e.Workload.summarize(page)
	e.describeTies(page, style)
	if e.Missing != nil {
		e.Missing.write(page)
	}
	for _, topology := range e.Topologies {
		topology.draw(page, style)
	}
	if len(e.Pending) > 0 {
		page.Headingf("Why pods are Pending")
	}
	for _, pending := range e.Pending {
		page.Linef(terminal.Plain, "  %s, such as %s:", terminal.Count(pending.Pods, "pod"), pending.Example)
		page.Prose("    ", pending.Message)
		if pending.Advice != "" {
			page.Prose("    ", pending.Advice)
		}
	}
	for _, fix := range e.FixesOnce() {
		page.Headingf("Finding %s", fix.Finding)
		page.Prose("  ", fix.Meaning)
		fix.write(page, "  Fix: ")
	}
	if e.Drain.Advice != "" {
		page.Headingf("Why a drain would wait")
		e.Drain.write(page, "  ")
	}
	if e.Survival.Advice != "" {
		page.Headingf("To survive the loss of any one zone")
		e.Survival.write(page, "  ")
	}
	if len(e.Healing) > 0 {
		page.Headingf("Can it heal by itself?")
	}
	for _, sentence := range e.Healing {
		// The text ends with the command.
		if !strings.Contains(sentence, "kubectl spread") {
			page.Prose("  ", sentence)
		}
	}
	return page.String()
}

func (r Remedy) write(page *terminal.Page, lead string) {
	page.Prose(lead, r.Advice)
	if r.Where != "" {
		page.Prose("  ", r.Where)
	}
	page.Block("    ", r.Change)
}

func (w Workload) summarize(page *terminal.Page) {
	page.Linef(levelTones[w.Level], "%s in %s: level %s", workloads.Name(w.Type, w.Name), w.Namespace, w.levelWord())
	if w.Cause != "" {
		page.Linef(terminal.Plain, "  Cause: %s. %s.", w.Cause, w.Cause.Summary())
	}
	if alerts := w.alertNames(); len(alerts) > 0 {
		page.Prose("  Raises: ", strings.Join(alerts, ", "))
	}
	page.Linef(terminal.Plain, "  Pods: %d ready, %d unready, %d Pending", w.Pods.Ready, w.Pods.Unready, w.Pods.Blocked+w.Pods.Unscheduled)
	if w.UnmadePods > 0 {
		page.Linef(terminal.Warn, "  It wants %s, which its controller has not made.", terminal.Count(w.UnmadePods, "more pod"))
	}
	if w.Refusal != "" {
		page.Prose("  The API server refuses new pods: ", w.Refusal)
	}
	if w.LacksMajority {
		page.Linef(terminal.Warn, "  Half or fewer of its members are ready, so a quorum would have lost its majority.")
	}
	for _, m := range w.Minimums {
		page.Linef(terminal.Plain, "  Declared minimum: %d, with %d ready.", m.Pods, m.Ready)
		if m.BrokenBy != "" {
			page.Linef(terminal.Bad, "  The loss of %s would break that.", terminal.Zone(m.BrokenBy))
		}
		if m.Shrinks {
			page.Linef(terminal.Warn, "  Its replicas are not known, so that minimum falls as pods are lost. Declare a number.")
		}
	}
	if w.WorstZoneLoss > 0 {
		page.Linef(terminal.Plain, "  The loss of one zone could take %s of the ready pods.", zoneLoss(w))
	}
	for _, budget := range w.Budgets {
		owner := ""
		if budget.Owner != "" {
			owner = ", owned by " + budget.Owner + ","
		}
		page.Linef(terminal.Plain, "  PDB %s%s allows %s now.", budget.Name, owner, terminal.Count(budget.DisruptionsAllowed, "disruption"))
	}
	if w.MoreBudgets > 0 {
		page.Linef(terminal.Plain, "  It is also under %s, none tighter than these.", terminal.Count(w.MoreBudgets, "more PDB"))
	}
}

// describeTies names the peers and volumes that tie the workload to others and to places.
func (e Explanation) describeTies(page *terminal.Page, style Style) {
	for _, peers := range e.Peers {
		page.Prose("  Peers: ", peers.Description+".")
	}
	const few = 5
	for i, volume := range e.Volumes {
		if i == few && !style.Wide {
			page.Linef(terminal.Plain, "  -o wide shows the other %s.", terminal.Count(len(e.Volumes)-few, "volume"))
			break
		}
		page.Linef(terminal.Plain, "  The volume of %s is %s.", volume.Pod, volume.Where)
	}
	for _, note := range e.Notes {
		page.Prose("  Note: ", note.Message)
	}
}

func (t Topology) draw(page *terminal.Page, style Style) {
	switch c := t.Constraint; {
	case c == nil:
		page.Headingf("Its pods by %s", t.Key)
	case c.Skew == nil:
		page.Headingf("Constraint on %s (%s): it counts nothing", t.Key, c.WhenUnsatisfiable)
	default:
		page.Headingf("Constraint on %s (%s)", t.Key, c.WhenUnsatisfiable)
		figures := fmt.Sprintf("Skew %d against maxSkew %d; min moves %d", *c.Skew, c.MaxSkew, *c.MinMoves)
		if c.SchedulerSkew != nil {
			figures += fmt.Sprintf("; the scheduler sees skew %d", *c.SchedulerSkew)
		}
		if c.Cause != "" {
			figures += "; cause " + string(c.Cause)
		}
		if t.MinDomains > 0 {
			figures += fmt.Sprintf("; minDomains %d", t.MinDomains)
		}
		page.Linef(terminal.Plain, "  %s.", figures)
	}
	if t.Selector != "" {
		page.Linef(terminal.Plain, "  Counts pods with %s.", t.Selector)
	}
	if len(t.OtherWorkloads) > 0 {
		page.Prose("  ", "That takes in the pods of "+terminal.Some(t.OtherWorkloads)+".")
	}
	if t.Constraint != nil {
		page.Prose("  ", "Judged on revision "+revisionList(t.Judged)+".")
	}
	if len(t.OtherRevisions) > 0 {
		page.Prose("  ", "Not counted here: "+revisionList(t.OtherRevisions)+".")
	}
	if len(t.Domains) == 0 {
		page.Linef(terminal.Plain, "  No node has this label.")
		return
	}
	page.Gap()
	shown := t.Extremes()
	if style.Wide {
		shown = t.Domains
	}
	page.Table("  ", bars(shown))
	if hidden := len(t.Domains) - len(shown); hidden > 0 {
		page.Linef(terminal.Plain, "  Those are the fullest and the emptiest; -o wide shows the other %d.", hidden)
	}
}

// Extremes are its domains or, of many, the fullest and the emptiest.
func (t Topology) Extremes() []Domain {
	if len(t.Domains) <= shownDomains {
		return t.Domains
	}
	domains := slices.SortedStableFunc(slices.Values(t.Domains), func(a, b Domain) int { return b.Pods - a.Pods })
	return slices.Delete(domains, shownDomains/2, len(domains)-shownDomains/2)
}

func bars(domains []Domain) [][]terminal.Cell {
	fullest := max(slices.MaxFunc(domains, func(a, b Domain) int { return a.Pods - b.Pods }).Pods, 1)
	var rows [][]terminal.Cell
	for _, d := range domains {
		// Rounding up keeps one pod from looking like none.
		length := (d.Pods*barWidth + fullest - 1) / fullest
		bar := strings.Repeat("█", length) + strings.Repeat("·", barWidth-length)
		rows = append(rows, terminal.Cells(d.Name, bar, d.Pods, stateCells[d.State], d.Reasons[0]))
		for _, reason := range d.Reasons[1:] {
			rows = append(rows, terminal.Cells("", "", "", "", reason))
		}
	}
	return rows
}

func revisionList(revisions []Revision) string {
	var names []string
	for _, revision := range revisions {
		names = append(names, fmt.Sprintf("%s (%s)", revision.Name, terminal.Count(revision.Pods, "pod")))
	}
	return terminal.Some(names)
}
