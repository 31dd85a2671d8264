package fixes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// So many groups and names fit the first screen.
const fewGroups, fewNames = 3, 4

// Invocation is how the command was run.
type Invocation struct {
	// Command repeats it, less --output-dir and -o. Directory is where the Component was written, if it was.
	Command, Directory string
	Color, Wide        bool
}

type screen struct {
	terminal.Page
	Invocation
	// abridged says that something was left out.
	abridged bool
}

// group is workloads of which the same is said.
type group struct {
	heading, sentence string
	members           []string
}

type groups struct {
	list  []*group
	known map[[2]string]*group
}

func (all *groups) add(heading, sentence string, w Workload) {
	heading += cause(len(w.Saves))
	key, member := [2]string{heading, sentence}, w.Namespace+"/"+w.Name
	if all.known == nil {
		all.known = map[[2]string]*group{}
	}
	if all.known[key] == nil {
		all.known[key] = &group{heading: heading, sentence: sentence}
		all.list = append(all.list, all.known[key])
	}
	all.known[key].members = append(all.known[key].members, member)
}

func cause(saves int) string {
	if saves == 0 {
		return ""
	}
	return " (saves " + terminal.Count(saves, "other") + ")"
}

// Text gives the counts, the top changes and the next command, or with Wide every workload.
func (r *Report) Text(how Invocation) string {
	page := &screen{Page: terminal.Page{Color: how.Color}, Invocation: how}
	if len(r.gaps) > 0 && r.gaps[0].Code == codeZonesOut {
		page.Prose("", r.gaps[0].Lack+".")
		page.Gap()
	}
	switch {
	case r.Before != survival.Counts{}:
		page.Table("", r.counts())
	case len(r.gaps)+len(r.TooFewAtMinimum) > 0:
		page.Linef(terminal.Warn, "As far as was checked, there is nothing to change at today's sizes.")
	default:
		page.Linef(terminal.Good, "No zone's loss stops a chosen workload or keeps it from recovering, so there is nothing to change.")
	}
	r.writeNodes(page)
	r.writeChanges(page)
	r.writeLeft(page)
	r.writeDoubts(page)
	r.writeNext(page)
	if len(r.gaps) > 0 {
		page.Gap()
		page.Prose("Not checked: ", gate.NotChecked(r.gaps))
	}
	return page.String()
}

func (r *Report) counts() [][]terminal.Cell {
	row := func(name string, c survival.Counts) []terminal.Cell {
		return terminal.Cells(name, c.Down, c.BelowMinimum, c.LosesMajority, c.NotRecovered, c.NotCertain)
	}
	return [][]terminal.Cell{
		terminal.Cells("IF A ZONE IS LOST", "DOWN", "BELOW MINIMUM", "LOSE MAJORITY", "NOT RECOVERED", "NOT CERTAIN"),
		row("Before", r.Before), row("After", r.After.Counts),
	}
}

func (r *Report) writeNodes(page *screen) {
	if len(r.Nodes) == 0 {
		return
	}
	page.Headingf("First add %s, as the figures suppose", terminal.Count(r.After.Nodes, "node"))
	var places []string
	for i, nodes := range r.Nodes {
		places = append(places, fmt.Sprintf("%d in %s (like %s)", nodes.Count, terminal.Zone(nodes.Zone), nodes.Like))
		if i == len(r.Nodes)-1 || r.Nodes[i+1].Pool != nodes.Pool {
			page.Prose("  Pool "+nodes.Pool+": ", strings.Join(places, ", "))
			places = nil
			if nodes.Exceeds != "" {
				page.Prose("    ", fmt.Sprintf("That passes the pool's limit on %s, so raise it first.", nodes.Exceeds))
			}
		}
	}
	if slices.ContainsFunc(r.Nodes, func(nodes survival.Nodes) bool { return nodes.Karpenter }) {
		page.Prose("  ", "Karpenter may take idle nodes away again. whatif says which it would add when a zone is lost.")
	}
}

func (r *Report) writeChanges(page *screen) {
	if len(r.Changes) == 0 {
		return
	}
	page.Headingf("Change %s, at the price of %s", terminal.Count(len(r.plan.Changes), "workload"), terminal.Count(r.After.Pods, "pod"))
	var all groups
	for i := 0; i < len(r.Changes); i++ {
		c := r.Changes[i]
		if next := i + 1; next < len(r.Changes) && r.Changes[next].of == c.of {
			c.Sentence, i = c.Sentence+" "+r.Changes[next].Sentence, next
		}
		all.add(fmt.Sprintf("%s, %s", c.Mends[0], c.Safety), c.Sentence, c.Workload)
	}
	page.groups(all.list)
}

func (r *Report) writeLeft(page *screen) {
	if len(r.Left) == 0 {
		return
	}
	page.Headingf("No patch mends %s", terminal.Count(len(r.Left), "workload"))
	var all groups
	for _, left := range r.Left {
		all.add(left.Conditions[0], left.Sentence, left.Workload)
	}
	page.groups(all.list)
}

func (r *Report) writeDoubts(page *screen) {
	var all groups
	for _, w := range r.NotCertain {
		all.add("not certain", "It may not recover. whatif says why.", w)
	}
	for _, w := range r.TooFewAtMinimum {
		all.add("scaled down", fmt.Sprintf("Its HorizontalPodAutoscaler can leave too few pods to bear a zone's loss. A minimum of %d would do.", w.Replicas), w.Workload)
	}
	if len(all.list) > 0 {
		page.Headingf("Still in doubt")
		page.groups(all.list)
	}
}

func (page *screen) groups(all []*group) {
	// They come worst first. Of those under one heading, the largest buys most.
	first, rest := map[string]int{}, 0
	for i, g := range slices.Backward(all) {
		first[g.heading] = i
	}
	slices.SortStableFunc(all, func(a, b *group) int { return cmp.Or(first[a.heading]-first[b.heading], len(b.members)-len(a.members)) })
	for i, g := range all {
		members := g.members
		switch {
		case page.Wide:
		case i >= fewGroups:
			rest += len(members)
			continue
		case len(members) > fewNames+1:
			members, page.abridged = append(members[:fewNames:fewNames], fmt.Sprintf("and %d more", len(members)-fewNames)), true
		}
		page.Prose("  "+g.heading+": ", strings.Join(members, ", "))
		page.Prose("    ", g.sentence)
	}
	if rest > 0 {
		page.abridged = true
		page.Linef(terminal.Plain, "  And %s.", terminal.Count(rest, "more workload"))
	}
}

func (r *Report) writeNext(page *screen) {
	if r.Withheld > 0 {
		var names []string
		for _, change := range r.plan.Withheld {
			names = append(names, change.Workload.Namespace+"/"+change.Workload.Name+cause(len(change.Saves)))
		}
		if !page.Wide {
			names = []string{terminal.Some(names)}
		}
		page.Headingf("Withheld as unsafe: %s", terminal.Count(r.Withheld, "change"))
		page.Prose("  ", strings.Join(names, ", "))
		page.Prose("    ", "Each adds a replica that the application may not bear, drops a rule, or rolls out as an outage.")
	}
	var next [][]terminal.Cell
	add := func(wanted bool, flag, purpose string) {
		if wanted {
			next = append(next, terminal.Cells(page.Command+" "+flag, "# "+purpose))
		}
	}
	patches := len(r.patched())
	if page.Directory != "" {
		page.Gap()
		page.Prose("", fmt.Sprintf("Wrote %s to %s. List that folder under components in the kustomization that has these workloads, "+
			"with their namespaces set.", terminal.Count(patches, "patch file"), page.Directory))
	}
	add(page.Directory == "" && patches > 0, "--output-dir fixes", "write a kustomize Component")
	add(r.Withheld > 0, "--unsafe", "propose the unsafe changes too")
	add(page.abridged, "-o wide", "list every workload")
	if len(next) > 0 {
		page.Headingf("Next")
		page.Table("  ", next)
	}
}
