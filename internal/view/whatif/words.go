package whatif

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// This file has the wording that the text and the Markdown share.

var modeTitles = map[catalog.Mode]string{
	catalog.ModeUnreachable: "If %s goes silent", catalog.ModeDeleted: "If %s is lost and its Nodes are deleted",
	catalog.ModeDrained: "If %s is drained",
}

func (s *Scenario) title() string {
	if s.Upgrade != nil {
		return fmt.Sprintf("If %s is upgraded (%s, %s; %s)", s.subject(), terminal.Count(s.Nodes, "node"), terminal.Count(s.Pods, "pod"), s.Upgrade.pace())
	}
	return fmt.Sprintf(modeTitles[s.Mode]+" (%s, %s)", s.subject(), terminal.Count(s.Nodes, "node"), terminal.Count(s.Pods, "pod"))
}

// summary has a heading, and a row for each scenario.
func (r *Report) summary() [][]string {
	drained := r.Scenarios[0].Mode == catalog.ModeDrained
	heading := []string{
		"Zone", "Nodes", "Down", "Below minimum", "Lose majority", "Degraded", "Not recovered", "Not certain", "Nodes short",
	}
	if drained {
		heading = append(heading, "Drain blocked")
	}
	cutsOff := slices.ContainsFunc(r.Scenarios, func(s *Scenario) bool { return len(s.where((*Workload).cutOff)) > 0 })
	if cutsOff {
		heading = slices.Insert(heading, 3, "Cut off")
	}
	rows := [][]string{heading}
	for _, s := range r.Scenarios {
		row := []string{s.subject(), strconv.Itoa(s.Nodes)}
		count := func(found []*Workload) { row = append(row, strconv.Itoa(len(found))) }
		for _, impact := range catalog.Impacts()[:4] {
			if count(s.with(impact)); impact == catalog.ImpactDown && cutsOff {
				count(s.where((*Workload).cutOff))
			}
		}
		count(s.meeting(forecast.NotRecovered))
		count(s.where(func(w *Workload) bool { return w.Certainty != catalog.Certain }))
		short := 0
		for _, pool := range s.Pools {
			short += pool.MissingNodes
		}
		row = append(row, strconv.Itoa(short))
		if drained {
			count(s.meeting(forecast.DrainBlocked))
		}
		if s.impactOnly {
			for i := slices.Index(heading, "Not recovered"); i < len(row); i++ {
				row[i] = "?"
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// table has a heading, and a row for each of the workloads.
func table(listed []*Workload) [][]string {
	rows := [][]string{{"Namespace", "Workload", "Impact", "Ready", "At once", "After", "Back in", "Certainty", "Obstacles"}}
	for _, w := range listed {
		var obstacles []string
		for _, obstacle := range w.Obstacles {
			obstacles = append(obstacles, fmt.Sprint(obstacle.Code, " ", obstacle.Count))
		}
		if w.cutOff() {
			obstacles = append(obstacles, "cut off by "+strings.Join(w.CutOffBy, " and "))
		}
		rows = append(rows, []string{
			w.Namespace, workloads.Name(w.Type, w.Name), string(w.Impact),
			strconv.Itoa(w.Ready), strconv.Itoa(w.ReadyAtOnce), strconv.Itoa(w.ReadyAfter),
			cmp.Or(span(w.ReplacedFromSeconds, w.ReplacedBySeconds), "-"), string(w.Certainty),
			cmp.Or(strings.Join(obstacles, ", "), "-"),
		})
	}
	return rows
}

// span rounds to minutes, which is all that the timers are good for. It is empty for no time.
func span(fromSeconds, bySeconds int) string {
	from, by := max(int(math.Round(float64(fromSeconds)/60)), 1), int(math.Ceil(float64(bySeconds)/60))
	switch {
	case bySeconds == 0:
		return ""
	case from >= by:
		return fmt.Sprintf("%d min", by)
	}
	return fmt.Sprintf("%d to %d min", from, by)
}

// group is workloads of which the same is said.
type group struct {
	heading, sentence, remedy string
	members                   []string
	// played gives what the remedy did for each member, if it is a Fix.
	played []string
	// stopped are the members whose own strategy makes the rollout of that Fix an outage.
	stopped []string
}

const rolloutIsAnOutage = "The strategy replaces too many pods at once, so plan for a short outage."

type groups []*group

func (all *groups) of(heading, sentence, remedy string) *group {
	i := slices.IndexFunc(*all, func(g *group) bool { return g.heading == heading && g.sentence == sentence && g.remedy == remedy })
	if i < 0 {
		i = len(*all)
		*all = append(*all, &group{heading: heading, sentence: sentence, remedy: remedy})
	}
	return (*all)[i]
}

// obstacles groups the pods that do not come back, and those that cannot leave.
func (s *Scenario) obstacles() (lost, held groups) {
	// One object that refuses pods is one paragraph, with its fix, even if some of them would then meet another obstacle.
	rootFixes := map[string]string{}
	for _, w := range s.Workloads {
		for _, obstacle := range w.Obstacles {
			if obstacle.fix != nil && (obstacle.Code == catalog.ObstacleWebhook || obstacle.Code == catalog.ObstacleRefused) {
				rootFixes[obstacle.Sentence] = cmp.Or(rootFixes[obstacle.Sentence], obstacle.Remedy)
			}
		}
	}
	for _, w := range s.Workloads {
		for _, obstacle := range w.Obstacles {
			member, into := fmt.Sprintf("%s (%d of %d lost)", w.label(), obstacle.Count, w.Ready), &lost
			if obstacle.holds {
				member, into = heldMember(w, obstacle), &held
			}
			if obstacle.fix == nil {
				obstacle.Remedy = cmp.Or(rootFixes[obstacle.Sentence], obstacle.Remedy)
			}
			g := into.of(string(obstacle.Code), obstacle.Sentence, obstacle.Remedy)
			g.members = append(g.members, member)
			if obstacle.fix == nil {
				continue
			}
			g.played = append(g.played, playedWith(w, obstacle.fix))
			if obstacle.fix.Warning != "" {
				g.stopped = append(g.stopped, w.label())
			}
		}
	}
	return lost, held
}

func heldMember(w *Workload, obstacle Obstacle) string {
	budgets, pods := w.Namespace+"/"+strings.Join(obstacle.Budgets, " and "), terminal.Count(obstacle.Count, "pod")
	if len(obstacle.Budgets) == 0 {
		return fmt.Sprintf("%s (%s held)", w.label(), pods)
	}
	if slices.Equal(obstacle.Budgets, []string{w.Name}) {
		return fmt.Sprintf("%s (holds %s)", budgets, pods)
	}
	return fmt.Sprintf("%s (holds %s of %s)", budgets, pods, cmp.Or(w.Name, w.Type+"s"))
}

func playedWith(w *Workload, fix *Fix) string {
	text := fmt.Sprintf("%s ends with %d of %d ready", w.label(), fix.ReadyAfter, max(fix.ReadyAfter, w.Ready))
	if scaled := fix.ReadyAfterScaleUp; scaled != nil && *scaled > fix.ReadyAfter {
		text += fmt.Sprintf(" (%d after scale-up)", *scaled)
	}
	if fix.Held > 0 {
		text += fmt.Sprintf(" and %d held", fix.Held)
	}
	if fix.Certainty != catalog.Certain {
		text += " (" + string(fix.Certainty) + ")"
	}
	return text
}

// doubts groups the workloads that are not certain.
func (s *Scenario) doubts() groups {
	var all groups
	for _, w := range s.where(func(w *Workload) bool { return w.Certainty != catalog.Certain }) {
		member := w.label()
		if w.Certainty == catalog.Contested && w.ReadyAtWorst < w.Ready {
			member += fmt.Sprintf(" (%d of %d ready at worst)", w.ReadyAtWorst, w.Ready)
		}
		g := all.of(string(w.Certainty), w.Reason, "")
		g.members = append(g.members, member)
	}
	return all
}

// shortages has a sentence for each pool that lacks room.
func (s *Scenario) shortages() []string {
	var lines []string
	for _, p := range s.Pools {
		if p.MissingPods > 0 {
			lines = append(lines, fmt.Sprintf("Pool %s lacks %s for %s: %s of %s. %s",
				p.Name, room(p.MissingCPUCores, p.MissingMemoryBytes), terminal.Count(p.MissingPods, "pod"),
				terminal.Count(p.MissingNodes, "node"),
				room(float64(model.Amount(p.nodeRoom, corev1.ResourceCPU))/1000, model.Amount(p.nodeRoom, corev1.ResourceMemory)/1000), p.ScaleUp.sentence()))
		} else if p.ScaleUp.Nodes > 0 || p.ScaleUp.Verdict == catalog.ScaleUpBlocked {
			lines = append(lines, fmt.Sprintf("Pool %s: %s", p.Name, p.ScaleUp.sentence()))
		}
	}
	if len(lines) > 0 && s.narrowed {
		lines = append(lines, "That counts the pods of every workload, not only of those that you chose.")
	}
	return lines
}

func room(cores float64, bytes int64) string {
	tenths := func(amount float64) string {
		// Without max, rounding 0 up from just below it gives -0.
		return strconv.FormatFloat(math.Ceil(max(amount*10-1e-9, 0))/10, 'f', -1, 64)
	}
	return fmt.Sprintf("%s CPU and %s GiB", tenths(cores), tenths(float64(bytes)/(1<<30)))
}
