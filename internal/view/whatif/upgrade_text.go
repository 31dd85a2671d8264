package whatif

import (
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const (
	titleBlockers = "What stalls it"
	titleOthers   = "Workloads that were not chosen stall it too"
)

func (page *screen) upgrade(s *Scenario) {
	verdict, tone := s.Upgrade.verdict()
	page.Paragraph(tone, "  ", verdict)
	if s.Upgrade.FinishesWithSurge {
		page.Prose("  ", finishesWithSurge)
	}
	blocking, lost, others := s.upgradeObstacles()
	page.groups(titleBlockers, blocking)
	if len(others) > 0 {
		page.Gap()
		page.Linef(terminal.Bold, "  %s", titleOthers)
		page.list("  ", others)
	}
	page.Gap()
	page.Linef(terminal.Bold, "  On the way")
	moments := s.worstMoments()
	for _, g := range moments {
		page.list(item(g.heading), g.members)
	}
	if len(moments) == 0 {
		page.Prose("  ", "No workload goes down or below a minimum.")
	}
	page.Prose(item("Moves"), s.moves())
	page.groups("Cut off from what they need", s.cutOff())
	page.groups("Pods that do not come back", lost)
	page.groups("Not certain", s.endingDoubts())
	if page.wide && len(s.Workloads) > 0 {
		page.Gap()
		page.table("  ", upgradeTable(s.Workloads))
	}
}

const upgradeMethod = `## Method

This is a forecast, and nothing was done to the cluster. The upgrade was played on a model of the default scheduler and
controllers, in several orders of nodes and pods.

- Each new node copies the one that it replaces. A replacement that gets a node is taken to be ready before the next surge node is.
- Pods that a budget holds stay ready, and the play goes on to find the later blockers.
- **Fewest** counts the ready pods at the worst moment of any order, and **After** at the end.
- **certain** means that every order ended alike, **contested** that the order decides, and **unknown** that
  something which is not modelled does.
`

func (d *document) upgrade(s *Scenario) {
	verdict, _ := s.Upgrade.verdict()
	d.linef("\n## %s\n\n**%s**", s.title(), verdict)
	if s.Upgrade.FinishesWithSurge {
		d.linef("\n" + finishesWithSurge)
	}
	blocking, lost, others := s.upgradeObstacles()
	d.groups(titleBlockers, blocking)
	if len(others) > 0 {
		d.linef("\n**"+titleOthers+":** %s.", strings.Join(others, ", "))
	}
	d.linef("\n### On the way\n")
	for _, g := range s.worstMoments() {
		d.linef("- **%s:** %s", g.heading, strings.Join(g.members, ", "))
	}
	d.linef("- **Moves:** %s", s.moves())
	d.groups("Cut off from what they need", s.cutOff())
	d.groups("Pods that do not come back", lost)
	d.groups("Not certain", s.endingDoubts())
	if harmed := s.where((*Workload).harmed); len(harmed) > 0 {
		d.linef("\n### Workloads")
		d.table(upgradeTable(harmed))
	}
	d.WriteString("\n" + upgradeMethod)
}
