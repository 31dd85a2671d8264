package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// maxZoneColumns is how many zones get a column each. More share one.
const maxZoneColumns = 6

// Table lists the chosen workloads, worst first, and then the zones that have nodes out of service.
func Table(s *Selection, withNamespace bool, style Style) string {
	overview := NewOverview(s.Result)
	header := terminal.Cells("NAMESPACE", "WORKLOAD", "LEVEL")
	if len(overview.Zones) > maxZoneColumns {
		header = append(header, terminal.Cell{Text: "PODS BY ZONE"})
	} else {
		for _, zone := range overview.Zones {
			header = append(header, terminal.Cell{Text: zone.Name})
		}
	}
	header = append(header, terminal.Cells("SKEW/MAX", "MIN MOVES", "ZONE LOSS", "PDB ALLOWS")...)
	if style.Wide {
		header = append(header, terminal.Cells("READY", "PENDING", "BUSIEST NODE", "CONSTRAINTS")...)
	}
	rows := [][]terminal.Cell{append(header, terminal.Cells("CAUSE", "ALERT", "FINDINGS")...)}
	for _, w := range overview.Workloads {
		rows = append(rows, tableRow(w, overview.Zones, s.Result.ZoneLabel, style))
	}
	if !withNamespace {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}

	page := terminal.Page{Color: style.Color}
	if down := s.Outage(); down != nil {
		down.write(&page)
	}
	if len(overview.Workloads) > 0 {
		page.Table("", rows)
	}
	notes, several := tableNotes(s, overview), len(overview.Workloads) > 1
	if len(notes)+len(overview.Notes) > 0 || several {
		page.Gap()
	}
	for _, note := range notes {
		page.Linef(terminal.Warn, "%s", note)
	}
	for _, note := range overview.Notes {
		page.Prose("", note.Message)
	}
	if several {
		tally(&page, overview)
	}
	return page.String()
}

func tableRow(w Workload, zones []Zone, zoneLabel string, style Style) []terminal.Cell {
	level := terminal.Cell{Text: w.levelWord(), Tone: levelTones[w.Level]}
	row := append(terminal.Cells(w.Namespace, workloads.Name(w.Type, w.Name), level), zoneCells(w, zones)...)

	skew, moves := terminal.Figure(w.ZoneSkew)+"/-", "-"
	if len(w.Constraints) > 0 {
		c := w.shownConstraint(zoneLabel)
		skew = skewOverMax(c)
		if c.MinMoves != nil {
			moves = strconv.Itoa(w.MinMoves)
		}
		if c.TopologyKey != zoneLabel {
			skew += " (" + path.Base(c.TopologyKey) + ")"
		}
	}
	row = append(row, terminal.Cells(skew, moves, zoneLoss(w), headroom(w))...)

	if style.Wide {
		var constraints []string
		for _, c := range w.Constraints {
			constraints = append(constraints, fmt.Sprintf("%s:%s=%s", path.Base(c.TopologyKey), c.WhenUnsatisfiable, skewOverMax(c)))
		}
		pending := w.Pods.Blocked + w.Pods.Unscheduled
		ready := fmt.Sprintf("%d/%d", w.Pods.Ready, w.Pods.Ready+w.Pods.Unready+pending)
		row = append(row, terminal.Cells(ready, pending, w.BusiestNodePods, commas(constraints))...)
	}
	return append(row, terminal.Cells(cmp.Or(string(w.Cause), "-"), commas(w.alertNames()), commas(remarks(w)))...)
}

// shownConstraint is the one that the cause is of. With no drift it is the one that matches the zone columns.
func (w Workload) shownConstraint(zoneLabel string) Constraint {
	i := slices.IndexFunc(w.Constraints, func(c Constraint) bool {
		if w.Cause == "" {
			return c.TopologyKey == zoneLabel
		}
		return c.Cause != "" && c.TopologyKey != corev1.LabelHostname
	})
	return w.Constraints[max(i, 0)]
}

// remarks are the findings, and what else is amiss with the pods.
func remarks(w Workload) []string {
	var list []string
	if shortfall := w.Shortfall(); shortfall != "" {
		list = append(list, "("+shortfall+")")
	} else if w.LacksMajority {
		list = append(list, "(no majority ready)")
	}
	if zone := w.MinimumBrokenBy(); zone != "" {
		list = append(list, "(below its minimum without "+zone+")")
	}
	for _, finding := range w.Findings {
		if finding.Muted && !w.Muted {
			finding.Name += "(muted)"
		}
		list = append(list, finding.Name)
	}
	note := func(pods int, state string) {
		if pods > 0 {
			list = append(list, fmt.Sprintf("(%s %s)", terminal.Count(pods, "pod"), state))
		}
	}
	note(w.Pods.Blocked, "blocked")
	note(w.Pods.Unscheduled, "unscheduled")
	note(w.PodsOnMissingNodes, "on missing nodes")
	note(w.UnmadePods, "not made")
	return list
}

// tally is the last line, where the eye falls after a long table.
func tally(page *terminal.Page, overview Overview) {
	levels, tone := overview.Levels, terminal.Good
	if levels[catalog.LevelOutage]+levels[catalog.LevelRisk] > 0 {
		tone = terminal.Bad
	}
	line := fmt.Sprintf("%s: %d in outage, %d at risk", terminal.Count(len(overview.Workloads), "workload"),
		levels[catalog.LevelOutage], levels[catalog.LevelRisk])
	if advice := levels[catalog.LevelAdvice]; advice > 0 {
		line += fmt.Sprintf(", %d with advice only", advice)
	}
	page.Linef(tone, "%s.", line)
}

func zoneCells(w Workload, zones []Zone) []terminal.Cell {
	own := map[string]terminal.Cell{}
	var joined []string
	for _, zone := range w.Zones {
		cell := terminal.Cell{Text: strconv.Itoa(zone.Pods)}
		if zone.Down() {
			cell = terminal.Cell{Text: cell.Text + " (down)", Tone: terminal.Bad}
		}
		own[zone.Zone], joined = cell, append(joined, zone.Zone+"="+cell.Text)
	}
	if len(zones) > maxZoneColumns {
		return terminal.Cells(commas(joined))
	}
	cells := make([]terminal.Cell, len(zones))
	for i, zone := range zones {
		if cells[i] = own[zone.Name]; cells[i].Text == "" {
			cells[i].Text = "-"
		}
	}
	return cells
}

func skewOverMax(c Constraint) string {
	if c.Skew == nil {
		return fmt.Sprintf("?/%d", c.MaxSkew)
	}
	return fmt.Sprintf("%d/%d", *c.Skew, c.MaxSkew)
}

func zoneLoss(w Workload) string {
	if w.WorstZoneLoss == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*w.WorstZoneLoss)
}

func headroom(w Workload) string {
	var allowed []string
	for _, budget := range w.Budgets {
		allowed = append(allowed, strconv.Itoa(budget.DisruptionsAllowed))
	}
	return commas(allowed)
}

func commas(items []string) string {
	if len(items) == 0 {
		return "-"
	}
	return strings.Join(items, ",")
}

func tableNotes(s *Selection, overview Overview) []string {
	var notes []string
	for _, zone := range overview.Zones {
		switch nodes := zone.Up + zone.Cordoned + zone.NotReady; {
		case nodes == 0:
			notes = append(notes, fmt.Sprintf("Zone %s has no node.", zone.Name))
		case zone.Up < nodes:
			notes = append(notes, fmt.Sprintf("Zone %s has %d of %s up: %d cordoned, %d not ready.",
				zone.Name, zone.Up, terminal.Count(nodes, "node"), zone.Cordoned, zone.NotReady))
		}
	}
	if overview.NodesWithoutZone > 0 {
		notes = append(notes, fmt.Sprintf("The label %s is missing from %s.", s.Result.ZoneLabel, terminal.Count(overview.NodesWithoutZone, "node")))
	}
	return notes
}
