package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Lines gives a line for each heading, in the order of the faults, with the workloads that have a fault under it.
func Lines(faults []*Fault, heading func(*Fault) string) []string {
	lines, labels := []string{}, map[string][]string{}
	for _, f := range faults {
		line, label := heading(f), f.Label()
		if labels[line] == nil {
			lines = append(lines, line)
		}
		if f.Worse {
			label += " (worse)"
		}
		labels[line] = append(labels[line], label)
	}
	for i, line := range lines {
		lines[i] += ": " + terminal.Some(labels[line])
	}
	return lines
}

// Summary counts what is new, known and mended, and then names what is mended. It is empty for nil.
func (c *Comparison) Summary() []string {
	if c == nil {
		return nil
	}
	counts := fmt.Sprintf("Since the baseline: %d new or worse, %d known, %d mended.", len(c.New), c.Known, len(c.Mended))
	if len(c.Mended) > 0 {
		counts += " Save it again, so that those cannot come back unseen."
	}
	return append([]string{counts}, Lines(c.Mended, func(f *Fault) string {
		if f.Zone != "" {
			return fmt.Sprintf("Mended %s, with %s lost", f.Condition, f.Zone)
		}
		return "Mended " + f.Condition
	})...)
}

// Write puts the summary on a page.
func (c *Comparison) Write(page *terminal.Page) {
	lead := ""
	for _, line := range c.Summary() {
		page.Prose(lead, line)
		lead = "  - "
	}
}

// NotChecked names the gaps in one line, and then what mends them. It is empty if there is none.
func NotChecked(gaps []model.Gap) string {
	var subjects, supplies []string
	for _, gap := range gaps {
		subjects = append(subjects, gap.Subject)
		if !slices.Contains(supplies, gap.Supply) {
			supplies = append(supplies, gap.Supply)
		}
	}
	if len(subjects) == 0 {
		return ""
	}
	return strings.Join(subjects, "; ") + ". " + strings.Join(supplies, " ")
}
