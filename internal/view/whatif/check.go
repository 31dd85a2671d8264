package whatif

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Check is the verdict on the conditions that --fail-on names. It has passed if both lists are empty.
type Check struct {
	Failures []string `json:"failures"`
	// Doubts say why it cannot be told whether there are more.
	Doubts []string `json:"doubts"`
}

// BeginCheck starts the Check with what is wrong with its input.
func (r *Report) BeginCheck(conditions []forecast.Condition, doubts []string) {
	r.Check = &Check{Failures: []string{}, Doubts: append([]string{}, doubts...)}
	// What a budget holds is known even of pods that are not ready.
	countsReadyPods := slices.ContainsFunc(conditions, func(c forecast.Condition) bool { return c != forecast.DrainBlocked })
	if len(r.Outages) > 0 && countsReadyPods {
		r.Check.Doubts = append(r.Check.Doubts, "in outage already: "+terminal.Some(r.outageLabels()))
	}
	readsMinimums := slices.ContainsFunc(conditions, func(c forecast.Condition) bool {
		return catalog.Impact(c) == catalog.ImpactBelowMinimum || catalog.Impact(c) == catalog.ImpactLosesMajority
	})
	if len(r.shrinking) > 0 && readsMinimums {
		r.Check.Doubts = append(r.Check.Doubts, "the replicas are not known, so declare the minimum as a number: "+terminal.Some(r.shrinking))
	}
}

func withShrinkingMinimum(chosen *spread.Result) []string {
	var names []string
	for _, w := range chosen.Workloads {
		if slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return m.Shrinks }) {
			names = append(names, w.Namespace+"/"+w.Name)
		}
	}
	return names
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
