package whatif

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Origin says what a report was made from, and when.
type Origin struct {
	// Source names the cluster or the dump, and Chosen the workloads.
	Source, Chosen string
	Version        string
	Time           time.Time
}

const method = `## Method

This is a forecast, and nothing was done to the cluster. Each scenario was played on a model of the default
scheduler and controllers, with their default timers, in several orders of events.

- **At once** counts the ready pods in the first minutes, and **After** once nothing more happens by itself.
- **certain** means that every order ended alike, **contested** that the order decides, and **unknown** that
  something which is not modelled does.
- **After** counts on no new node. ` + capacityCaveat + `
- A replacement that gets a node is taken to become ready if the pod before it was. A workload is **cut off**
  when it loses the cluster's DNS, or a need that it declares. Other needs are not known.
`

type document struct {
	strings.Builder
}

// linef escapes its arguments, and not the format.
func (d *document) linef(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = terminal.Markdown(text)
	}
	fmt.Fprintf(d, format+"\n", escaped...)
}

func (d *document) table(rows [][]string) {
	d.linef("")
	for i, row := range rows {
		d.linef(strings.Repeat("| %s ", len(row))+"|", row...)
		if i == 0 {
			d.linef(strings.Repeat("|---", len(row)) + "|")
		}
	}
}

// Markdown is a dated report that stands by itself. It lists every workload that is harmed.
func (r *Report) Markdown(origin Origin) string {
	var d document
	subject := "the loss of nodes"
	if r.Scenarios[0].Upgrade != nil {
		subject = "an upgrade"
	}
	d.linef("# What %s would do\n", subject)
	d.linef("- **Made:** %s, by kubectl spread %s", origin.Time.UTC().Format("2006-01-02 15:04 MST"), origin.Version)
	d.linef("- **From:** %s", origin.Source)
	d.linef("- **Workloads:** %s", origin.Chosen)
	d.linef("- **Mode:** %s", string(r.Scenarios[0].Mode))
	if r.Check != nil {
		verdict, _ := r.Check.verdict()
		d.linef("- **Check:** %s", verdict)
		for _, line := range slices.Concat(r.Check.Failures, r.Check.Doubts, r.Since.Summary()) {
			d.linef("  - %s", line)
		}
	}
	if len(r.Outages) > 0 {
		d.linef("\n**In outage before any loss:** %s. %s", strings.Join(r.outageLabels(), ", "), outagesHideHarm)
	}
	if first := r.Scenarios[0]; first.Upgrade != nil {
		d.upgrade(first)
	} else {
		d.losses(r)
	}
	if line := r.notChecked(); line != "" {
		d.linef("\n**Not checked:** %s", line)
	}
	return d.String()
}

func (d *document) losses(r *Report) {
	d.linef("\nThe table counts workloads by their worst moment, with the worst scenario first.")
	d.table(r.summary())
	for _, s := range r.Scenarios {
		d.scenario(s)
	}
	d.WriteString("\n" + method)
}

func (d *document) scenario(s *Scenario) {
	d.linef("\n## %s", s.title())
	if s.WholePool != "" {
		d.linef("\n%s", s.upgradeHint())
	}
	harmed := s.where((*Workload).harmed)
	d.linef("\nThis touches %s of %s.", fmt.Sprint(len(harmed)), terminal.Count(len(s.Workloads), "workload"))
	lost, held := s.obstacles()
	d.groups("Cut off from what they need", s.cutOff())
	d.groups("Pods that do not come back", lost)
	d.groups("What hangs the drain", held)
	d.groups("Not certain", s.doubts())
	d.groups("Worth a look", s.hints())
	if names := s.overloaded(); len(names) > 0 {
		d.linef("\n**Overloaded at once:** %s", strings.Join(names, ", "))
	}
	if shortages := s.shortages(); len(shortages) > 0 {
		d.linef("\n### Room that the cluster lacks\n")
		for _, line := range shortages {
			d.linef("- %s", line)
		}
	}
	d.groups(scaleUpTitle, s.scaleUps())
	if len(harmed) > 0 {
		d.linef("\n### Workloads")
		d.table(table(harmed))
	}
}

func (d *document) groups(title string, all groups) {
	if len(all) > 0 {
		d.linef("\n### %s\n", title)
	}
	for _, g := range all {
		d.linef("- **%s:** %s. %s", g.heading, strings.Join(g.members, ", "), g.sentence)
		switch {
		case len(g.played) > 0:
			d.linef("  - Fix: %s With it, %s.", g.remedy, strings.Join(g.played, ", "))
		case g.remedy != "":
			d.linef("  - Remedy: %s", g.remedy)
		}
		if len(g.stopped) > 0 {
			d.linef("  - **Rolling it out takes down** %s. %s", strings.Join(g.stopped, ", "), rolloutIsAnOutage)
		}
	}
}
