package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// harms are the conditions under which a neighbour is named, whatever fails the run.
var harms = append(slices.Clone(severe), forecast.NotRecovered)

// zoneLoss holds the cluster that the manifests leave against whatif's conditions.
type zoneLoss struct {
	*linter
	after *trial
	// gate has only the manifests' workloads, and faults also what they do to their neighbours.
	gate   *forecast.Gate
	faults []*gate.Fault
}

func (t *trial) gate(conditions []forecast.Condition, chosen func(model.Workload) bool) *forecast.Gate {
	g := &forecast.Gate{Conditions: conditions, Play: t.Today, Chosen: t.analysis.Narrowed(chosen), ScaleUp: t.scaleUp}
	for _, zone := range t.Zones() {
		g.Scenarios = append(g.Scenarios, forecast.Scenario{Zone: zone, Mode: catalog.ModeUnreachable})
	}
	return g
}

func (l *linter) loseZones(after *trial) *zoneLoss {
	asked := slices.DeleteFunc(forecast.Conditions(), func(c forecast.Condition) bool { return !slices.Contains(l.FailOn, RuleNamed(string(c))) })
	named := func(c forecast.Condition) bool { return slices.Contains(asked, c) || slices.Contains(harms, c) }
	judged := slices.DeleteFunc(forecast.Conditions(), func(c forecast.Condition) bool { return !l.Record && !named(c) })

	z := &zoneLoss{linter: l, after: after, gate: after.gate(asked, func(w model.Workload) bool { return l.byName[w] != nil })}
	z.describe()
	harmed := z.harmToNeighbours(judged)
	z.nameNeighbours(slices.DeleteFunc(slices.Clone(harmed), func(f *gate.Fault) bool {
		return f.Condition != gate.Outage && !named(forecast.Condition(f.Condition))
	}))
	z.faults = append(z.gate.Faults(judged), harmed...)
	return z
}

// describe fills in each placement's ZoneLoss.
func (z *zoneLoss) describe() {
	for _, scenario := range z.gate.Scenarios {
		for _, w := range z.after.Today(scenario).Workloads {
			if manifest := z.byName[w.Workload]; manifest != nil && !manifest.invalid && manifest.placement.Placed > 0 {
				manifest.placement.ZoneLoss = append(manifest.placement.ZoneLoss, newZoneLoss(scenario.Zone, w))
			}
		}
	}
}

func newZoneLoss(zone string, w *forecast.Workload) ZoneLoss {
	loss := ZoneLoss{
		Zone: zone, Impact: w.Impact, ReadyAtOnce: w.ReadyAtOnce, ReadyAfter: w.ReadyAfter,
		Obstacles: []Obstacle{}, Certainty: w.Certainty, Reason: w.Reason, CutOffBy: w.LostNeeds(),
	}
	for _, obstacle := range w.Obstacles {
		loss.Obstacles = append(loss.Obstacles, Obstacle{obstacle.Code, obstacle.Pods, obstacle.Sentence})
	}
	return loss
}

// harmToNeighbours takes the cluster as it is for a baseline, and gives the other workloads' faults that are new or worse.
func (z *zoneLoss) harmToNeighbours(conditions []forecast.Condition) []*gate.Fault {
	isNeighbour := func(w model.Workload) bool { return z.byName[w] == nil }
	faults := z.after.gate(nil, isNeighbour).Faults(conditions)
	if len(faults) == 0 {
		return nil
	}
	today := z.newTrial(z.Cluster)
	before := today.gate(nil, isNeighbour).Faults(conditions)
	faults = gate.NewBaseline("", "", before).Compare(faults, func(*gate.Fault) bool { return true }).New

	// Where pods race for room already, any rollout changes who loses. That is harm only if more nodes are lacking.
	// Nor is it the manifests' doing that something about a neighbour was not read.
	raced, known := map[string]bool{}, map[gate.Key]bool{}
	for _, f := range before {
		raced[f.Zone], known[f.Key] = raced[f.Zone] || f.Contested, true
	}
	faults = slices.DeleteFunc(faults, func(f *gate.Fault) bool {
		return f.LacksEvidence && known[f.Key] || f.Contested && f.Impact == "" && raced[f.Zone] && z.after.missingNodes(f.Zone) <= today.missingNodes(f.Zone)
	})
	for _, f := range faults {
		// It works today, so this outage is no doubt but the harm itself.
		f.Doubt = f.Doubt && f.Condition != gate.Outage
	}
	return faults
}

func (t *trial) missingNodes(zone string) (nodes int) {
	for _, pool := range t.Today(forecast.Scenario{Zone: zone}).Pools {
		nodes += pool.MissingNodes
	}
	return nodes
}

func (z *zoneLoss) nameNeighbours(faults []*gate.Fault) {
	for _, group := range gravest(faults) {
		f := group[0]
		z.result.Neighbours = append(z.result.Neighbours, Neighbour{
			Namespace: f.Namespace, Name: f.Name, Type: f.Type, Condition: f.Condition, Zones: zonesOf(group), Doubt: f.Doubt, Message: z.sentence(group),
		})
	}
}

// gravest groups faults over zones. It keeps one group for each workload: that of its
// first condition, which is its gravest, unless that is in doubt and a later one is not.
func gravest(faults []*gate.Fault) [][]*gate.Fault {
	groups := map[model.Workload][]*gate.Fault{}
	for _, f := range faults {
		switch group := groups[f.Workload()]; {
		case group == nil || group[0].Doubt && !f.Doubt:
			groups[f.Workload()] = []*gate.Fault{f}
		case group[0].Condition == f.Condition && group[0].Doubt == f.Doubt:
			groups[f.Workload()] = append(group, f)
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []*gate.Fault) int { return a[0].Workload().Compare(b[0].Workload()) })
}

func zonesOf(faults []*gate.Fault) []string {
	zones := []string{}
	for _, f := range faults {
		if f.Zone != "" {
			zones = append(zones, f.Zone)
		}
	}
	return zones
}

// sentence says what the first of the faults comes to, and names the zones of the others.
func (z *zoneLoss) sentence(faults []*gate.Fault) string {
	f := faults[0]
	if f.Condition == gate.Outage {
		return "The manifests leave it too few ready pods to work, with no zone lost."
	}
	_, w := z.gate.Forecast(f)
	text := fmt.Sprintf("Losing %s leaves %d of %d ready at once, and %d in the end", f.Zone, w.ReadyAtOnce, w.Ready, w.ReadyAfter)
	switch {
	case f.Condition == catalog.DrainBlocked:
		text = fmt.Sprintf("A budget holds %s in a drain of %s", terminal.Count(max(w.Held, w.HeldAtWorst), "pod"), f.Zone)
	case w.ReadyAtWorst < w.ReadyAfter:
		text += fmt.Sprintf(", or %d at worst", w.ReadyAtWorst)
	}
	parts := []string{text + "."}
	for _, need := range w.CutOffBy {
		parts = append(parts, fmt.Sprintf("It is cut off by %s.", need.Need))
	}
	if f.Condition == catalog.Overloaded {
		parts = append(parts, fmt.Sprintf("Those that are left would use %d%% of the CPU that they request.", *w.UtilizationAtOnce))
	}
	if w.Shortfall.Needed > 0 {
		parts = append(parts, fmt.Sprintf("It needs %d, and has %d.", w.Shortfall.Needed, w.Shortfall.Left))
	}
	if len(w.Obstacles) > 0 {
		parts = append(parts, w.Obstacles[0].Sentence)
	} else if w.Reason != "" {
		parts = append(parts, w.Reason)
	}
	if others := zonesOf(faults[1:]); len(others) > 0 {
		parts = append(parts, "It also holds for "+terminal.Some(others)+".")
	}
	return strings.Join(parts, " ")
}
