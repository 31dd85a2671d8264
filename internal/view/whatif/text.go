package whatif

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// So many names are given on a line, and so many groups in a section, unless all are asked for.
const (
	fewNames  = 6
	fewGroups = 6
)

const width = 100

type screen struct {
	terminal.Page
	wide bool
	// abridged says that something was left out.
	abridged bool
}

// Text tells the worst scenario whole and the others in brief, or with wide all of each.
func (r *Report) Text(color, wide bool) string {
	page := &screen{Page: terminal.Page{Color: color}, wide: wide}
	if len(r.Scenarios) > 1 {
		page.table("", r.summary())
	}
	for i, s := range r.Scenarios {
		page.Headingf("%s", s.title())
		if s.Upgrade != nil {
			page.upgrade(s)
			continue
		}
		if s.WholePool != "" {
			page.Paragraph(terminal.Warn, "  ", s.upgradeHint())
		}
		page.impacts(s)
		if i == 0 || wide {
			page.recovery(s)
		} else {
			page.inBrief(s)
		}
	}
	if slices.ContainsFunc(r.Scenarios, (*Scenario).addsNodes) {
		page.Gap()
		page.Prose("", capacityCaveat)
	}
	if len(r.Outages) > 0 {
		page.Headingf("Before any loss")
		page.list(item("In outage"), r.outageLabels())
		page.Prose("  ", outagesHideHarm)
	}
	if len(r.Scenarios) > 1 && !wide {
		page.Gap()
		page.Linef(terminal.Plain, "--lose ZONE tells all of another zone, and -o wide lists every workload.")
	} else if page.abridged {
		page.Gap()
		page.Linef(terminal.Plain, "-o wide lists every workload.")
	}
	if r.Check != nil {
		page.Gap()
		verdict, tone := r.Check.verdict()
		page.Linef(tone, "%s.", verdict)
		for _, line := range slices.Concat(r.Check.Failures, r.Check.Doubts) {
			page.Prose("  - ", line)
		}
		r.Since.Write(&page.Page)
	}
	if line := r.notChecked(); line != "" {
		page.Gap()
		page.Linef(terminal.Warn, "Not checked: %s", line)
	}
	return page.String()
}

func (page *screen) table(indent string, rows [][]string) {
	cells := make([][]terminal.Cell, len(rows))
	for i, row := range rows {
		for _, text := range row {
			cell := terminal.Cell{Text: text}
			if i == 0 {
				cell.Text = strings.ToUpper(text)
			} else if impact := catalog.Impact(text); slices.Contains(catalog.Impacts(), impact) {
				cell.Tone = toneOf(impact)
			}
			cells[i] = append(cells[i], cell)
		}
	}
	page.Table(indent, cells)
}

// list wraps between names, and never inside one.
func (page *screen) list(lead string, names []string) {
	if len(names) > fewNames+1 && !page.wide {
		page.abridged = true
		names = append(names[:fewNames:fewNames], fmt.Sprintf("and %d more", len(names)-fewNames))
	}
	line := lead + names[0]
	for _, name := range names[1:] {
		if len(line)+len(name)+len(", ,") > width {
			page.Linef(terminal.Plain, "%s,", line)
			line = strings.Repeat(" ", len(lead)) + name
		} else {
			line += ", " + name
		}
	}
	page.Linef(terminal.Plain, "%s", line)
}

func item(label string) string {
	return fmt.Sprintf("  %-17s", label)
}

// returns says whether the workload is whole again in every order of events.
func (w *Workload) returns() bool {
	return w.forecast.Meets(forecast.NotRecovered) == forecast.No
}

func (page *screen) impacts(s *Scenario) {
	list := func(label string, workloads []*Workload, name func(*Workload) string) {
		var names []string
		for _, w := range workloads {
			names = append(names, name(w))
		}
		if len(names) > 0 {
			page.list(item(label), names)
		}
	}
	down := func(holds func(*Workload) bool) []*Workload {
		return s.where(func(w *Workload) bool { return w.Impact == catalog.ImpactDown && holds(w) })
	}
	staysDown := func(w *Workload) bool { return w.ReadyAfter == 0 && w.Certainty == catalog.Certain }
	left := func(w *Workload) string {
		return fmt.Sprintf("%s (%d left, needs %d)", w.label(), w.forecast.Shortfall.Left, w.forecast.Shortfall.Needed)
	}

	list("Stays down", down(staysDown), (*Workload).label)
	list("May stay down", down(func(w *Workload) bool { return w.ReadyAtWorst == 0 && !staysDown(w) }), (*Workload).label)
	list("Down for a while", down(func(w *Workload) bool { return w.ReadyAtWorst > 0 }), (*Workload).label)
	list("Below minimum", s.with(catalog.ImpactBelowMinimum), left)
	list("Loses majority", s.with(catalog.ImpactLosesMajority), left)
	list("Cut off", s.where((*Workload).cutOff), (*Workload).label)
	if names := s.overloaded(); len(names) > 0 {
		page.list(item("Overloaded"), names)
	}

	degraded, untouched := len(s.with(catalog.ImpactDegraded)), len(s.with(catalog.ImpactNone))
	switch {
	case len(s.Workloads) == 0:
		page.Prose("  ", "No workload with pods was chosen.")
	case untouched == len(s.Workloads):
		page.Prose("  ", fmt.Sprintf("No ready pod is lost, of %s.", terminal.Count(untouched, "workload")))
	case degraded > 0 && untouched > 0:
		page.Prose(item("Degraded"), fmt.Sprintf("%s; %d untouched", terminal.Count(degraded, "workload"), untouched))
	case degraded > 0:
		page.Prose(item("Degraded"), terminal.Count(degraded, "workload"))
	}
}

func (page *screen) inBrief(s *Scenario) {
	for _, hint := range s.hints() {
		page.list(item("Worth a look")+hint.heading+": ", hint.members)
	}
	if lost := s.meeting(forecast.NotRecovered); len(lost) > 0 {
		page.list(item("Not recovered"), labels(lost))
	}
	if names := s.refusers(); len(names) > 0 {
		page.list(item("Refused by"), names)
	}
	if helped := s.where((*Workload).needsNewNodes); len(helped) > 0 {
		page.list(item("Needs new nodes"), labels(helped))
	}
	if blocked := s.blockedPools(); len(blocked) > 0 {
		page.list(item("Cannot scale up"), blocked)
	}
	if held := s.meeting(forecast.DrainBlocked); len(held) > 0 {
		page.list(item("Hangs the drain"), labels(held))
	}
}

func (page *screen) recovery(s *Scenario) {
	if s.impactOnly {
		page.Prose(item("Unknown"), "What comes back. Only some namespaces were read, so the room that is left is not known.")
		page.groups("Cut off from what they need", s.cutOff())
	} else {
		page.comesBack(s)
		page.groups("Cut off from what they need", s.cutOff())
		lost, held := s.obstacles()
		page.groups("Pods that do not come back", lost)
		page.groups("What hangs the drain", held)
		page.groups("Not certain", s.doubts())
		page.groups("Worth a look", s.hints())
		page.room(s)
		page.groups(scaleUpTitle, s.scaleUps())
	}
	if page.wide && len(s.Workloads) > 0 {
		page.Gap()
		page.table("  ", table(s.Workloads))
	}
}

func (page *screen) comesBack(s *Scenario) {
	back := s.where(func(w *Workload) bool { return w.forecast.Returned > 0 && w.returns() && !w.forecast.StaysCutOff() })
	if len(back) > 0 {
		from, by := back[0].ReplacedFromSeconds, 0
		for _, w := range back {
			from, by = min(from, w.ReplacedFromSeconds), max(by, w.ReplacedBySeconds)
		}
		when := "as the pods are evicted"
		if by > 0 {
			when = "after " + span(from, by) + " plus the time that a pod takes to start"
		}
		page.Prose(item("Whole again"), terminal.Count(len(back), "workload")+", "+when)
	}
	open := func(w *Workload) bool { return w.forecast.Meets(forecast.DrainBlocked) != forecast.No }
	guarded := func(w *Workload) bool { return w.forecast.Subject != nil && len(w.forecast.Subject.Budgets) > 0 }
	switch {
	case s.Mode != catalog.ModeDrained || len(s.Workloads) == 0 || len(s.where(open)) > 0:
	case len(s.where(guarded)) == 0:
		page.Prose(item("Budgets"), "None was found for these workloads")
	default:
		page.Prose(item("Budgets"), "None of theirs holds the drain up")
	}
}

func (page *screen) groups(title string, all groups) {
	if len(all) == 0 {
		return
	}
	page.Gap()
	page.Linef(terminal.Bold, "  %s", title)
	for i, g := range all {
		if i == fewGroups && !page.wide {
			page.abridged = true
			var members []string
			for _, other := range all[i:] {
				members = append(members, other.members...)
			}
			page.list("  Other reasons: ", members)
			return
		}
		page.list("  "+g.heading+": ", g.members)
		if g.sentence != "" {
			page.Prose("    ", g.sentence)
		}
		switch {
		case len(g.played) > 0:
			page.Prose("    Fix: ", g.remedy)
			page.list("    With it: ", g.played)
		case g.remedy != "":
			page.Prose("    Remedy: ", g.remedy)
		}
		if len(g.stopped) > 0 {
			page.list("    Rolling it out takes down: ", g.stopped)
			page.Prose("    ", rolloutIsAnOutage)
		}
	}
}

func (page *screen) room(s *Scenario) {
	page.Gap()
	shortages := s.shortages()
	if len(shortages) > 0 {
		page.Linef(terminal.Bold, "  Room that the cluster lacks")
	}
	for _, line := range shortages {
		page.Prose("  ", line)
	}
	if len(shortages) == 0 {
		page.Prose("  ", "No pool lacks room.")
	}
}
