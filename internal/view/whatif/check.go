package whatif

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Check is the verdict on the conditions that --fail-on names. It has passed if both lists are empty.
type Check struct {
	Failures []string `json:"failures"`
	// Doubts say why it cannot be told whether there are more.
	Doubts []string `json:"doubts"`
}

// Judge gives the report its Check. The faults have been compared with the baseline, if there is one.
func (r *Report) Judge(g *forecast.Gate, faults []*gate.Fault) {
	lines := func(doubts bool) []string {
		return gate.Lines(slices.DeleteFunc(slices.Clone(faults), func(f *gate.Fault) bool { return f.Known || f.Doubt != doubts || !g.Asks(f) }), g.Heading)
	}
	lacks := g.Lacks(r.gaps())
	if len(r.Scenarios[0].Workloads) == 0 {
		lacks = append(lacks, "no workload with pods was chosen")
	}
	if len(lacks) > 0 {
		r.Since.LacksEvidence()
	}
	r.Check = &Check{Failures: lines(false), Doubts: slices.Insert(lines(true), 0, lacks...)}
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
