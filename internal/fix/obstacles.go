package fix

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Remedy is the change that best removes an obstacle of a workload.
type Remedy struct {
	// Result is nil if no change helps.
	*Result
	// Obstacle is the one that it removes, and Played the workload's forecast with it.
	Obstacle catalog.Obstacle
	Played   *forecast.Workload
	// Withheld gives, for an obstacle, why a milder change that helped is not offered.
	Withheld map[catalog.Obstacle]Objection
	// autoscaled says that an autoscaler is known today.
	autoscaled bool
}

type proposal struct {
	Edit
	obstacle catalog.Obstacle
}

// Remedies finds, for those of an outcome's workloads that have a change to try, the mildest that
// brings the workload back whole or, failing that, the one that helps most.
func (e *Evaluator) Remedies(outcome *forecast.Outcome, chosen []*forecast.Workload) map[*forecast.Workload]*Remedy {
	remedies, untried, autoscalers := map[*forecast.Workload]*Remedy{}, map[*forecast.Workload][]proposal{}, model.NewAutoscalers(e.snapshot)
	for _, w := range chosen {
		if untried[w] = e.propose(w, autoscalers, outcome.Mode); len(untried[w]) > 0 {
			remedies[w] = &Remedy{Played: w, autoscaled: w.ScaledUp != nil, Withheld: map[catalog.Obstacle]Objection{}}
		}
	}
	for {
		chosen = slices.DeleteFunc(slices.Clone(chosen), func(w *forecast.Workload) bool {
			return len(untried[w]) == 0 || remedies[w].Result != nil && hindered(remedies[w].Played) == 0
		})
		if len(chosen) == 0 {
			return remedies
		}
		key := func(w *forecast.Workload) string { return fmt.Sprint(w.Workload, untried[w][0].Sentence()) }
		var changes []Change
		var keys []string
		for _, w := range chosen {
			if known := e.remedies[key(w)]; known == nil || known.Losses != nil && known.in(outcome.Scenario) == nil {
				changes, keys = append(changes, Change{Workload: w.Workload, Edits: []Edit{untried[w][0].Edit}}), append(keys, key(w))
			}
		}
		for i, result := range e.Evaluate(changes, outcome.Scenario) {
			e.remedies[keys[i]] = result
		}
		for _, w := range chosen {
			remedies[w].consider(e.remedies[key(w)], untried[w][0].obstacle, outcome.Scenario)
			untried[w] = untried[w][1:]
		}
	}
}

// in gives the workload's forecast with the change, or nil if the scenario was not played.
func (r *Result) in(scenario forecast.Scenario) *forecast.Workload {
	if i := slices.IndexFunc(r.Losses, func(loss Loss) bool { return reflect.DeepEqual(loss.Scenario, scenario) }); i >= 0 {
		return r.Losses[i].After
	}
	return nil
}

func (best *Remedy) consider(result *Result, obstacle catalog.Obstacle, scenario forecast.Scenario) {
	played := result.in(scenario)
	switch helps := played != nil && (beats(played, best.Played) || best.beatenAfterScaleUp(played)); {
	case result.Passed() && helps:
		best.Result, best.Obstacle, best.Played = result, obstacle, played
	case !result.Passed() && (helps || played == nil || result.Objection.Code == KarpenterAddsNoNode):
		best.Withheld[obstacle] = cmp.Or(best.Withheld[obstacle], result.Objection)
	}
}

// hindered counts the pods that do not come back, or cannot leave a drained node.
func hindered(w *forecast.Workload) int {
	return max(w.Ready-w.ReadyAfter, 0) + w.Held
}

func hinderedAtWorst(w *forecast.Workload) int {
	return max(w.Ready-w.ReadyAtWorst, 0) + w.HeldAtWorst
}

// beats asks for a gain in the worst order too, so that the luck of a race is not taken for a fix.
func beats(w, other *forecast.Workload) bool {
	return w.Certainty != catalog.Unknown && hindered(w) < max(hindered(other), 1) && hinderedAtWorst(w) < hinderedAtWorst(other)
}

// propose lists the edits that bear on the workload's obstacles, the mildest first.
func (e *Evaluator) propose(w *forecast.Workload, autoscalers model.Autoscalers, mode catalog.Mode) (proposals []proposal) {
	if w.Subject == nil || w.Certainty == catalog.Unknown {
		return nil
	}
	for _, obstacle := range w.Obstacles {
		edits := e.EditsFor(w, obstacle, autoscalers.Of(w.Workload))
		if mode == catalog.ModeUpgraded {
			edits = append(edits, givingWay(w.Subject, obstacle)...)
		}
		for _, edit := range edits {
			proposals = append(proposals, proposal{edit, obstacle.Code})
		}
	}
	return proposals
}

// EditsFor lists the edits that bear on one obstacle, the mildest first. The autoscaler is the workload's, or nil.
func (e *Evaluator) EditsFor(w *forecast.Workload, met forecast.Obstacle, autoscaler *model.Autoscaler) (edits []Edit) {
	template, key, zones := met.Template, met.Refusal.Subject, e.today.Cluster().Zones
	forbidden := func(zone string) bool { return !zones.Allows(template.Scheduling.Rules, zone) }
	switch filter := met.Refusal.Filter; {
	case met.LacksNode != nil:
		return []Edit{AddNode{met.LacksNode, e.today.PoolOf(met.LacksNode), met.LacksNode.Labels[zones.Key]}}
	case filter == placement.TopologySpread:
		return Loosenings(template, key)
	case met.RoomElsewhere, filter == placement.Room && asksForLostZone(w):
		for _, key := range template.Scheduling.Rules.HardKeys {
			edits = append(edits, Soften(template, key))
		}
	case filter == placement.PodAntiAffinity || filter == placement.PodAffinity:
		return []Edit{PreferAffinity{key, filter == placement.PodAntiAffinity}}
	case filter == placement.NodeRules && slices.ContainsFunc(e.today.Zones(), forbidden):
		return []Edit{DropNodeRule{zones.Key}}
	case met.Code == catalog.ObstacleNeverEvicted && template.Scheduling.UnreachableSeconds == model.Forever:
		return []Edit{LeaveSilentNodes{}}
	case met.Budget == nil || met.Budget.Owner.Kind != "":
		// An operator would undo a change to its budget.
	case met.Cause == sim.BudgetAwaitsHealth:
		return []Edit{EvictUnhealthy{met.Budget}}
	case met.Cause == sim.BudgetClosed:
		if edit, safe := OneMoreReplica(w.Subject, autoscaler); safe {
			return []Edit{edit}
		}
	}
	return edits
}

// OneMoreReplica is safe for a Deployment that has several already, or that an autoscaler may give more.
func OneMoreReplica(w *spread.Workload, autoscaler *model.Autoscaler) (edit SetReplicas, safe bool) {
	return SetReplicas{w.Replicas + 1, autoscaler}, w.Type == "deployment" && (w.Replicas > 1 || autoscaler != nil && autoscaler.Max > 1)
}
