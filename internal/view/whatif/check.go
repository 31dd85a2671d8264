package whatif

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Check is the verdict on the conditions that --fail-on names. It has passed if both lists are empty.
type Check struct {
	Failures []string `json:"failures"`
	// Doubts say why it cannot be told whether there are more.
	Doubts []string `json:"doubts"`
}

// BeginCheck starts the Check with what is wrong with its input.
func (r *Report) BeginCheck(conditions []forecast.Condition) {
	r.Check = &Check{Failures: []string{}, Doubts: []string{}}
	for _, gap := range r.gaps() {
		if slices.ContainsFunc(conditions, func(c forecast.Condition) bool { return gap.Blocks(string(c)) }) {
			r.Check.Doubts = append(r.Check.Doubts, gap.Sentence())
		}
	}
	// What a budget holds is known even of pods that are not ready.
	countsReadyPods := slices.ContainsFunc(conditions, func(c forecast.Condition) bool { return c != forecast.DrainBlocked })
	if len(r.Outages) > 0 && countsReadyPods {
		r.Check.Doubts = append(r.Check.Doubts, "in outage already: "+terminal.Some(r.outageLabels()))
	}
}

// Judge holds scenarios against a condition.
func (c *Check) Judge(condition forecast.Condition, scenarios []*Scenario) {
	for _, s := range scenarios {
		line := func(workloads []*Workload) string {
			return fmt.Sprintf("%s, with %s %s: %s", condition, s.subject(), s.Mode, terminal.Some(labels(workloads)))
		}
		if failed := s.meeting(condition, forecast.Yes); len(failed) > 0 {
			c.Failures = append(c.Failures, line(failed))
		}
		if doubted := s.meeting(condition, forecast.Perhaps); len(doubted) > 0 {
			c.Doubts = append(c.Doubts, "perhaps "+line(doubted))
		}
		if none := "no workload with pods was chosen"; len(s.Workloads) == 0 && !slices.Contains(c.Doubts, none) {
			c.Doubts = append(c.Doubts, none)
		}
	}
}

// JudgeZoneless holds against a condition the same scenarios, played as if each zone also had the nodes whose zone is not known.
func (c *Check) JudgeZoneless(condition forecast.Condition, scenarios []*Scenario, nodes []string) {
	for _, s := range scenarios {
		if met := s.where(func(w *Workload) bool { return w.forecast.Meets(condition) != forecast.No }); len(met) > 0 {
			c.Doubts = append(c.Doubts, fmt.Sprintf("perhaps %s, if %s has the nodes in no known zone: %s. Label these with their zones: %s.",
				condition, s.subject(), terminal.Some(labels(met)), terminal.Some(nodes)))
		}
	}
}

// Passed says whether nothing has failed, and nothing is in doubt.
func (c *Check) Passed() bool {
	return len(c.Failures)+len(c.Doubts) == 0
}

func (c *Check) verdict() (string, terminal.Tone) {
	switch {
	case len(c.Failures) > 0:
		return "Failed", terminal.Bad
	case len(c.Doubts) > 0:
		return "Could not tell", terminal.Warn
	}
	return "Passed", terminal.Good
}

func labels(workloads []*Workload) []string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.label())
	}
	return names
}

func toneOf(impact catalog.Impact) terminal.Tone {
	if impact.Severe() {
		return terminal.Bad
	}
	return terminal.Plain
}
