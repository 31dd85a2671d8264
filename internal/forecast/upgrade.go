package forecast

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// The order of the nodes matters too, so an upgrade is played more often than an outage.
const (
	mostUpgradePlays = 200
	podsToUpgrade    = 20_000
)

// Upgrade is whether an upgrade finishes.
type Upgrade struct {
	// Stalls counts the orders in which it does not. It has no other reason than its Blockers.
	Stalls int
	// Blockers come as the first order that stalls meets them, and then those of other orders.
	Blockers  []*Blocker
	Certainty catalog.Certainty
	// Doubted are the workloads whose budgets could stall it, for all that the orders which were played show.
	Doubted []*Workload
}

// Blocker is a workload whose pods cannot be evicted.
type Blocker struct {
	model.Workload
	// Node is where it is first met, and Budgets are those over the pod there.
	Node    string
	Budgets []*model.Budget
	// Orders counts those in which it is met.
	Orders int
}

// Finishes says whether it does in every order, with nothing in doubt.
func (u *Upgrade) Finishes() bool {
	return u.Stalls == 0 && u.Certainty == catalog.Certain
}

// upgradeTally gathers what the endings of a loss do not have.
type upgradeTally struct {
	Upgrade
	blockers map[*sim.Workload]*Blocker
	// moves sums each workload's over the orders, and mostMoves is the most of one replica in any.
	moves, mostMoves map[*sim.Workload]int
}

func (f *Forecaster) upgrade(scenario Scenario) *Outcome {
	nodes, zones := f.lostNodes(scenario), map[*pool][]string{}
	upgrade := f.cluster.Upgrade(nodes, scenario.Strategy, func(node int) []string {
		pool := f.pools.of[node]
		return placement.Remember(zones, pool, func() []string {
			return slices.Sorted(slices.Values(f.cluster.Zones.Names(f.cluster.Zones.Domains(pool.nodes))))
		})
	})
	l := &loss{Forecaster: f, Scenario: scenario, outage: upgrade.Outage}
	outcome := &Outcome{Scenario: scenario, LostNodes: nodes.Count(), LostPods: upgrade.LostPods, Judged: f.judged}
	outcome.Plays = min(max(podsToUpgrade/max(upgrade.Moves+outcome.LostNodes, 1), fewestPlays), mostUpgradePlays)

	endings := make([]*ending, outcome.Plays)
	tally := upgradeTally{blockers: map[*sim.Workload]*Blocker{}, moves: map[*sim.Workload]int{}, mostMoves: map[*sim.Workload]int{}}
	for order := range endings {
		run := upgrade.Play(order)
		endings[order] = l.end(run.Run)
		tally.add(run)
		run.Revert()
	}
	usual := l.mostUsual(endings)
	l.judge(outcome, endings, func(played *sim.Workload) *Workload {
		w := l.verdict(played, endings, usual)
		w.Moves, w.MostMoves = (tally.moves[played]+outcome.Plays/2)/outcome.Plays, tally.mostMoves[played]
		if usual.workloads[played] != nil {
			l.addOtherOrders(w, played, endings)
		}
		return w
	})
	outcome.Upgrade = tally.verdict(outcome)
	return outcome
}

func (t *upgradeTally) add(run *sim.UpgradeRun) {
	for r, moves := range run.Moves {
		t.moves[r.Workload] += moves
		t.mostMoves[r.Workload] = max(t.mostMoves[r.Workload], moves)
	}
	t.Stalls += min(len(run.Stalls), 1)
	met := map[*sim.Workload]bool{}
	for _, stall := range run.Stalls {
		if met[stall.Workload] {
			continue
		}
		met[stall.Workload] = true
		placement.Remember(t.blockers, stall.Workload, func() *Blocker {
			t.Blockers = append(t.Blockers, &Blocker{Workload: stall.Workload.Workload, Node: stall.Node.Name, Budgets: stall.Pod.Budgets()})
			return t.Blockers[len(t.Blockers)-1]
		}).Orders++
	}
}

// addOtherOrders gives a workload the worst moment of any order and, if the usual one has no obstacle, those of the worst.
func (l *loss) addOtherOrders(w *Workload, played *sim.Workload, endings []*ending) {
	worst := slices.MaxFunc(endings, func(a, b *ending) int {
		return cmp.Or(a.of(played).held-b.of(played).held, b.of(played).after-a.of(played).after)
	})
	if len(w.Obstacles) == 0 {
		for _, met := range worst.of(played).hindered {
			w.Obstacles = append(w.Obstacles, l.obstacle(met))
		}
	}
	for i := range w.Obstacles {
		l.rewordForUpgrade(&w.Obstacles[i])
	}
	for _, end := range endings {
		w.ReadyAtOnce = min(w.ReadyAtOnce, end.of(played).atOnce)
		if end.of(played).impact.Severe() {
			w.SevereOrders++
		}
	}
	if w.Impact.Severe() && w.SevereOrders < len(endings) && w.Certainty == catalog.Certain {
		w.Certainty, w.Reason = catalog.Contested, reasonWorstMoment
	}
}

// rewordForUpgrade replaces the advice that supposes a zone to be lost.
func (l *loss) rewordForUpgrade(o *Obstacle) {
	switch o.Refusal.Filter {
	case placement.VolumeReach:
		o.Remedy = catalog.RemedyVolumeInUpgrade
	case placement.NodeRules:
		o.Remedy = catalog.RemedyNodeRulesInUpgrade
		rules := o.Template.Scheduling.Rules
		if l.Strategy.MaxUnavailable > 0 && !l.Strategy.AnyZone && !namesNodes(rules) && l.cluster.State.Nodes.Eligibility(rules).Suited.Meets(l.lostNodes(l.Scenario)) {
			o.Sentence, o.Remedy = "Every node that suits the pods is cordoned at once.", catalog.RemedyPaceOfUpgrade
		}
	}
}

func (t *upgradeTally) verdict(outcome *Outcome) *Upgrade {
	u := &t.Upgrade
	for _, w := range outcome.Workloads {
		if w.HeldAtWorst == 0 && w.Meets(DrainBlocked) == Perhaps {
			u.Doubted = append(u.Doubted, w)
		}
	}
	switch {
	case u.Stalls == outcome.Plays || u.Stalls == 0 && len(u.Doubted) == 0:
		u.Certainty = catalog.Certain
	case u.Stalls == 0:
		u.Certainty = catalog.Unknown
	default:
		u.Certainty = catalog.Contested
	}
	return u
}

// WholePool names a pool of which the scenario takes every node, and several. It is empty if there is none.
func (f *Forecaster) WholePool(scenario Scenario) string {
	lost := f.lostNodes(scenario)
	for _, p := range f.pools.sorted {
		if p.nodes.Count() > 1 && p.nodes.Without(lost).Empty() {
			return p.name
		}
	}
	return ""
}
