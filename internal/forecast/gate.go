package forecast

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Gate holds workloads against conditions, for any command.
type Gate struct {
	// Conditions are those to fail on.
	Conditions []Condition
	// Scenarios all have the same mode.
	Scenarios []Scenario
	// Play is asked for a scenario once for each condition, so it should remember.
	Play func(Scenario) *Outcome
	// Chosen has only the workloads to judge.
	Chosen *spread.Result
	// ScaleUp judges how they end once the autoscalers have acted.
	ScaleUp bool
}

// mode is the one in which a condition is judged. An outage asks no budget, so it would pass every one.
func (g *Gate) mode(condition Condition) catalog.Mode {
	if condition == DrainBlocked && g.Scenarios[0].Mode != catalog.ModeUpgraded {
		return catalog.ModeDrained
	}
	return g.Scenarios[0].Mode
}

func (g *Gate) outcome(scenario Scenario) *Outcome {
	if g.ScaleUp {
		return g.Play(scenario).AfterScaleUp()
	}
	return g.Play(scenario)
}

// Faults lists the chosen workloads that are in outage, and then those that meet these conditions or may.
func (g *Gate) Faults(conditions []Condition) []*gate.Fault {
	var faults []*gate.Fault
	for _, w := range g.Chosen.Workloads {
		if w.Level == catalog.LevelOutage {
			faults = append(faults, OutageOf(w))
		}
	}
	return append(faults, g.faults(conditions, nil)...)
}

// OutageOf is the doubt about a workload that is in outage. It is worse with each pod that a minimum lacks, and worst with no ready pod.
func OutageOf(w *spread.Workload) *gate.Fault {
	f := &gate.Fault{Key: gate.KeyOf(w.Workload, gate.Outage), Doubt: true, Impact: catalog.ImpactDown}
	if w.Ready > 0 {
		f.Impact = catalog.ImpactBelowMinimum
		for _, minimum := range w.Minimums {
			f.Severity = max(f.Severity, minimum.Pods-minimum.Ready)
		}
	}
	return f
}

func (g *Gate) faults(conditions []Condition, alsoLost []string) (faults []*gate.Fault) {
	chosen := g.Chosen.Names()
	for _, condition := range conditions {
		for _, scenario := range g.Scenarios {
			scenario.Mode, scenario.Nodes = g.mode(condition), slices.Concat(scenario.Nodes, alsoLost)
			for _, w := range g.outcome(scenario).Workloads {
				if chosen[w.Workload] && w.Meets(condition) != No {
					faults = append(faults, w.fault(condition, scenario))
				}
			}
		}
	}
	return faults
}

// Forecast gives what a fault of one of the conditions was found in.
func (g *Gate) Forecast(f *gate.Fault) (*Outcome, *Workload) {
	scenario := g.Scenarios[slices.IndexFunc(g.Scenarios, func(s Scenario) bool { return s.Subject() == f.Zone })]
	scenario.Mode = g.mode(Condition(f.Condition))
	outcome := g.outcome(scenario)
	if w := outcome.Find(f.Workload()); w != nil {
		return outcome, w
	}
	unjudged := outcome.Workloads[outcome.Judged:]
	return outcome, unjudged[slices.IndexFunc(unjudged, func(w *Workload) bool { return w.Workload == f.Workload() })]
}

// Asks says whether a fault is of the gate's conditions and scenarios.
func (g *Gate) Asks(f *gate.Fault) bool {
	if f.Condition == gate.Outage {
		// What a budget holds is known even of pods that are not ready.
		return slices.ContainsFunc(g.Conditions, func(c Condition) bool { return c != DrainBlocked })
	}
	return slices.Contains(g.Conditions, Condition(f.Condition)) && slices.ContainsFunc(g.Scenarios, func(s Scenario) bool { return s.Subject() == f.Zone })
}

// Heading says what a fault is, and leaves out whose.
func (g *Gate) Heading(f *gate.Fault) string {
	if f.Condition == gate.Outage {
		return "in outage already"
	}
	heading := fmt.Sprintf("%s, with %s %s", f.Condition, f.Zone, g.mode(Condition(f.Condition)))
	if g.ScaleUp {
		heading += ", after scale-up"
	}
	if f.Doubt {
		return "perhaps " + heading
	}
	return heading
}

// Lacks says which of the gaps keep the gate from passing. No baseline covers these.
func (g *Gate) Lacks(gaps []model.Gap) (doubts []string) {
	var failOn []string
	for _, condition := range g.Conditions {
		failOn = append(failOn, string(condition))
	}
	doubts = model.Sentences(gaps, failOn...)
	if slices.Contains(g.Conditions, Overloaded) {
		chosen := g.Chosen.Names()
		if !slices.ContainsFunc(g.Play(g.Scenarios[0]).Workloads, func(w *Workload) bool { return w.loadKnown && chosen[w.Workload] }) {
			doubts = append(doubts, "No chosen workload has a HorizontalPodAutoscaler that reports its CPU utilisation, so no load is known.")
		}
	}
	return doubts
}

// Zoneless says what more would fail if the nodes in no known zone were in the lost one. They may hold peers, room or the control plane.
func (g *Gate) Zoneless(nodes []string, known *gate.Baseline) []string {
	if len(nodes) == 0 {
		return nil
	}
	faults := g.faults(g.Conditions, nodes)
	if since := known.Compare(faults, g.Asks); since != nil {
		faults = since.New
	}
	doubts := gate.Lines(faults, func(f *gate.Fault) string {
		return fmt.Sprintf("perhaps %s, if %s has the nodes in no known zone", f.Condition, f.Zone)
	})
	for i := range doubts {
		doubts[i] += fmt.Sprintf(". Label these with their zones: %s.", terminal.Some(nodes))
	}
	return doubts
}
