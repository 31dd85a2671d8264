package fix

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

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

// CheckTwoPods goes with a change that gives a webhook a second replica.
const CheckTwoPods = "First check that it can run as two pods."

// Sentence says what to do, and where if that is on the workload behind a webhook.
func (best *Remedy) Sentence() string {
	sentence := best.Result.Sentence()
	if best.Obstacle != catalog.ObstacleWebhook {
		return sentence
	}
	if best.draft.scaled != nil {
		sentence += " " + CheckTwoPods
	}
	return fmt.Sprintf("On %s: %s", best.Workload.AsNeed(), sentence)
}

type proposal struct {
	Change
	obstacle catalog.Obstacle
}

// key is the same for all the workloads that one change would mend.
func (p proposal) key() string {
	if _, shared := p.Edits[0].(objectEdit); shared {
		return p.Sentence()
	}
	return fmt.Sprint(p.Workload, p.Sentence())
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
		e.evaluateFirst(chosen, untried, outcome.Scenario)
		for _, w := range chosen {
			// Another change to the same workload may have had this round.
			if result := e.tried(untried[w][0], outcome.Scenario); result != nil {
				remedies[w].consider(result, untried[w][0].obstacle, outcome.Scenario)
				untried[w] = untried[w][1:]
			}
		}
	}
}

// tried gives the result of a proposal in a scenario, or nil if that is yet to be played.
func (e *Evaluator) tried(p proposal, scenario forecast.Scenario) *Result {
	if known := e.remedies[p.key()]; known != nil && (known.Losses == nil || known.outcome(scenario) != nil) {
		return known
	}
	return nil
}

// evaluateFirst plays the first of each workload's proposals, with one change to any one workload.
func (e *Evaluator) evaluateFirst(chosen []*forecast.Workload, untried map[*forecast.Workload][]proposal, scenario forecast.Scenario) {
	var changes []Change
	var keys []string
	proposed, changed := map[string]bool{}, map[model.Workload]bool{}
	for _, w := range chosen {
		if p := untried[w][0]; e.tried(p, scenario) == nil && !proposed[p.key()] && !changed[p.Workload] {
			changes, keys, proposed[p.key()], changed[p.Workload] = append(changes, p.Change), append(keys, p.key()), true, true
		}
	}
	for i, result := range e.Evaluate(changes, scenario) {
		e.remedies[keys[i]] = result
	}
}

// outcome is nil if the scenario was not played with the change.
func (r *Result) outcome(scenario forecast.Scenario) *forecast.Outcome {
	if i := slices.IndexFunc(r.outcomes, func(o *forecast.Outcome) bool { return reflect.DeepEqual(o.Scenario, scenario) }); i >= 0 {
		return r.outcomes[i]
	}
	return nil
}

func (best *Remedy) consider(result *Result, obstacle catalog.Obstacle, scenario forecast.Scenario) {
	var played *forecast.Workload
	if outcome := result.outcome(scenario); outcome != nil {
		played = outcome.Find(best.Played.Workload)
	}
	switch helps := played != nil && (beats(played, best.Played) || best.beatenAfterScaleUp(played)); {
	case result.Passed() && helps:
		best.Result, best.Obstacle, best.Played = result, obstacle, played
	case !result.Passed() && (helps || played == nil || result.Objection.Code == KarpenterAddsNoNode || result.Objection.Code == PilesUp):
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
			proposals = append(proposals, proposal{Change{Workload: w.Workload, Edits: []Edit{edit}}, obstacle.Code})
		}
		for _, server := range e.servers(obstacle) {
			for _, edits := range e.OutOfOneZone(server) {
				proposals = append(proposals, proposal{Change{Workload: server.Workload, Edits: edits}, obstacle.Code})
			}
		}
	}
	return proposals
}

// servers are the workloads behind the webhook that an obstacle is, if that can be mended.
func (e *Evaluator) servers(met forecast.Obstacle) (servers []*spread.Workload) {
	if met.Code != catalog.ObstacleWebhook || e.OutOfOneZone == nil {
		return nil
	}
	for _, w := range ptr.Deref(e.today.Cluster().Services[met.Admission.Webhook.Service], sim.Service{}).Workloads {
		// A rollout is taken to mend pods that are not ready, which no constraint does.
		if w.Subject != nil && w.Subject.Ready > 0 && w.Subject.Unready == 0 {
			servers = append(servers, w.Subject)
		}
	}
	return servers
}

// EditsFor lists the edits that bear on one obstacle, the mildest first. The autoscaler is the workload's, or nil.
func (e *Evaluator) EditsFor(w *forecast.Workload, met forecast.Obstacle, autoscaler *model.Autoscaler) (edits []Edit) {
	template, key, zones := met.Template, met.Refusal.Subject, e.today.Cluster().Zones
	forbidden := func(zone string) bool { return !zones.Allows(template.Scheduling.Rules, zone) }
	switch filter := met.Refusal.Filter; {
	case met.Code == catalog.ObstacleRefused:
		return Admitting(e.snapshot, met.Admission, w.Subject.Pods)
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
