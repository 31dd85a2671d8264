package summary

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// countColumns are in the order of Counts.fields.
var countColumns = []string{
	"workloads",
	"outage",
	"risk",
	"advice",
	"none",
	"zone_loss_down",
	"zone_loss_quorum",
	"zone_loss_unknown",
}

const legend = "Outage, risk, advice and none count workloads by level. The loss of one zone would leave those under " +
	"zone loss down with no ready pod, and those under zone loss quorum without their majority or declared minimum."

func (r *Report) header() []string {
	header := slices.Concat([]string{"cluster", "time"}, countColumns)
	if r.By == "" {
		return header
	}
	column := r.By
	if slices.Contains(header, column) || column == "error" || column == "warnings" {
		column = "label_" + column
	}
	return slices.Insert(header, 1, column)
}

// cells gives a row under the header, with blank for each count that is not known.
func (r *Report) cells(row Row, noGroup, blank string) []string {
	cells := []string{row.Cluster}
	if r.By != "" && row.Counts == nil {
		cells = append(cells, blank)
	} else if r.By != "" {
		cells = append(cells, cmp.Or(row.Group, noGroup))
	}
	cells = append(cells, row.Time.Format(time.RFC3339))
	if row.Counts == nil {
		return append(cells, slices.Repeat([]string{blank}, len(countColumns))...)
	}
	for _, count := range row.fields() {
		cells = append(cells, strconv.Itoa(*count))
	}
	return cells
}

// grid is the table for a person, with its header first.
func (r *Report) grid() [][]string {
	header := r.header()
	counts := len(header) - len(countColumns)
	for i := counts; i < len(header); i++ {
		header[i] = strings.ReplaceAll(header[i], "_", " ")
	}
	grid := [][]string{header}
	for _, row := range r.Rows {
		cells := r.cells(row, "(none)", "?")
		if row.Counts == nil {
			cells[counts] = "not read"
		}
		grid = append(grid, cells)
	}
	// The last column is nearly always empty.
	if r.total().ZoneLossUnknown == 0 {
		for i := range grid {
			grid[i] = grid[i][:len(header)-1]
		}
	}
	return grid
}

func (r *Report) total() *Counts {
	total := &Counts{}
	for _, row := range r.Rows {
		if row.Counts != nil {
			for i, count := range row.fields() {
				*total.fields()[i] += *count
			}
		}
	}
	return total
}

func (r *Report) headline() string {
	clusters := map[string]bool{}
	for _, row := range r.Rows {
		clusters[row.Cluster] = true
	}
	total, read := r.total(), len(clusters)-r.Unread()
	scope := terminal.Count(len(clusters), "cluster")
	if read == 0 {
		return "No cluster could be read."
	} else if r.Unread() > 0 {
		scope = fmt.Sprintf("%d of %s", read, scope)
	}
	text := fmt.Sprintf("%s in %s: %d in outage, %d at risk, and %d that the loss of one zone would take down.",
		terminal.Count(total.Workloads, "workload"), scope, total.Outage, total.Risk, total.ZoneLossDown)
	if total.ZoneLossUnknown > 0 {
		text += fmt.Sprintf(" For %d that cannot be told, as their zones or minimums are not known, or only some namespaces were read.", total.ZoneLossUnknown)
	}
	return text
}

// notes has each cluster's error and warnings, once.
func (r *Report) notes() []string {
	var notes []string
	told := map[string]bool{}
	for _, row := range r.Rows {
		if told[row.Cluster] {
			continue
		}
		told[row.Cluster] = true
		if row.Error != "" {
			notes = append(notes, row.Cluster+" was not read: "+row.Error)
		}
		for _, warning := range row.Warnings {
			notes = append(notes, row.Cluster+": "+warning)
		}
	}
	return notes
}

// Text is the table for a terminal.
func (r *Report) Text(color bool) string {
	var rows [][]terminal.Cell
	for i, line := range r.grid() {
		cells := make([]terminal.Cell, len(line))
		for j, text := range line {
			if cells[j].Text = text; i == 0 {
				cells[j].Text = strings.ToUpper(text)
			}
		}
		if i > 0 {
			cells[0].Tone = r.Rows[i-1].tone()
		}
		rows = append(rows, cells)
	}
	page := &terminal.Page{Color: color}
	page.Table("", rows)
	page.Gap()
	for _, line := range append([]string{r.headline()}, r.notes()...) {
		page.Prose("", line)
	}
	return page.String()
}

func (r Row) tone() terminal.Tone {
	switch {
	case r.Counts == nil || r.Outage > 0:
		return terminal.Bad
	case r.Risk > 0:
		return terminal.Warn
	}
	return terminal.Plain
}

// Markdown is a page to paste into a wiki or a ticket.
func (r *Report) Markdown() string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Spread of workloads over zones\n\n%s\n\n", r.headline())
	for i, line := range r.grid() {
		for _, text := range line {
			fmt.Fprintf(&page, "| %s ", terminal.Markdown(text))
		}
		page.WriteString("|\n")
		if i == 0 {
			page.WriteString(strings.Repeat("|---", len(line)) + "|\n")
		}
	}
	fmt.Fprintf(&page, "\n%s\n", legend)
	for _, note := range r.notes() {
		fmt.Fprintf(&page, "\nNote: %s\n", terminal.Markdown(note))
	}
	return page.String()
}

// formulaStart also looks after a semicolon, where spreadsheets in much of the world start a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-=+@＝＋－＠])`)

// CSV has the same columns every time, so that the weeks can be stacked.
func (r *Report) CSV() (string, error) {
	records := [][]string{append(r.header(), "error", "warnings")}
	for _, row := range r.Rows {
		records = append(records, append(r.cells(row, "", ""), row.Error, strings.Join(row.Warnings, ". ")))
	}
	for _, record := range records {
		for i, cell := range record {
			record[i] = formulaStart.ReplaceAllString(terminal.Safe(cell), "$1'$2")
		}
	}
	var text strings.Builder
	err := csv.NewWriter(&text).WriteAll(records)
	return text.String(), err
}
