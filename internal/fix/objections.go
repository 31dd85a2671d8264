package fix

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// twinConstraints objects to what the API server would refuse.
func twinConstraints(constraints []corev1.TopologySpreadConstraint) Objection {
	for i, c := range constraints {
		twin := func(other corev1.TopologySpreadConstraint) bool {
			return other.TopologyKey == c.TopologyKey && other.WhenUnsatisfiable == c.WhenUnsatisfiable
		}
		if slices.ContainsFunc(constraints[:i], twin) {
			return Objection{NoEffect, fmt.Sprintf("It has a %s constraint on %s already.", c.WhenUnsatisfiable, c.TopologyKey)}
		}
	}
	return Objection{}
}

func rolloutObjection(rollout *sim.Rollout) Objection {
	switch {
	case rollout.MayStall():
		return Objection{RolloutMayStall, "Its rollout may stall. " + rollout.Sentence}
	case len(rollout.Preempted) > 0:
		return Objection{HarmsNeighbours, "Its rollout may preempt the pods of " + names(slices.Collect(maps.Keys(rollout.Preempted))) + "."}
	}
	return Objection{}
}

// laterRolloutObjection is to more replicas that take the last place which a quota or the pods' own rules leave for a surge.
// Room comes and goes, so a lack of it does not count.
func laterRolloutObjection(cluster *sim.Cluster, r *Result) Objection {
	w := cluster.Workload(r.Workload)
	if r.revision.Hash != "" || w.Subject == nil || r.Workload.Type != "deployment" || workloads.Detail(w.Subject) == nil {
		return Objection{}
	}
	next := func(revision sim.Revision) *sim.Rollout {
		revision.Hash = changedHash
		return cluster.TryRollout(w, revision, fewestOrders)
	}
	if later := next(r.revision); later.MayStall() && later.Obstacle.Code != catalog.ObstacleNoRoom && !next(cluster.Revision(w)).MayStall() {
		return Objection{LaterRolloutsMayStall, "Its later rollouts may stall. " + later.Sentence}
	}
	return Objection{}
}

func names(list []model.Workload) string {
	slices.SortFunc(list, model.Workload.Compare)
	return terminal.Some(workloads.Names("", list))
}

// objectToHarm finds the other workloads that stop working, or usually end worse than they could at worst before. For a lack
// of room it blames the changed workloads that may share their nodes: of several, those that get more pods back, since only
// they have taken more. Other obstacles, such as a quota or an anti-affinity, are blamed on the changes in the same namespace.
func objectToHarm(batch []*Result, before, after *forecast.Outcome, nodes *placement.Nodes) {
	changed, namespaces := map[model.Workload]bool{}, map[string]bool{}
	for _, r := range batch {
		changed[r.Workload], namespaces[r.Workload.Namespace] = true, true
	}
	crowded, hindered := map[*model.Rules][]model.Workload{}, map[string][]model.Workload{}
	for _, w := range after.Workloads[:after.Judged] {
		switch was := before.Find(w.Workload); {
		case was == nil || changed[w.Workload] || !Worse(w, was):
		case len(w.Obstacles) > 0 && !LacksRoom(w) && namespaces[w.Namespace]:
			hindered[w.Namespace] = append(hindered[w.Namespace], w.Workload)
		default:
			rules := w.Subject.Pods[0].Template.Rules
			crowded[rules] = append(crowded[rules], w.Workload)
		}
	}
	for _, r := range batch {
		loss := r.Losses[len(r.Losses)-1]
		if !r.Passed() || loss.After == nil {
			continue
		}
		neighbours := slices.Clone(hindered[r.Workload.Namespace])
		tookRoom := len(batch) == 1 || loss.Before == nil || loss.After.ReadyAfter > loss.Before.ReadyAfter
		for rules, list := range crowded {
			shares := func(pod *model.Pod) bool {
				return nodes.Eligibility(pod.Template.Rules).Suited.Meets(nodes.Eligibility(rules).Suited)
			}
			if tookRoom && slices.ContainsFunc(r.After.Pods, shares) {
				neighbours = append(neighbours, list...)
			}
		}
		if len(neighbours) > 0 {
			r.Objection = Objection{HarmsNeighbours, fmt.Sprintf("With it, losing %s would leave less room for %s.", after.Subject(), names(neighbours))}
		}
	}
}

// pileUpObjection is to a rollout after which a zone's loss would take down a workload that no loss does today.
func pileUpObjection(r *Result) Objection {
	piles := func(l Loss) bool { return l.Zone != "" && l.After != nil && l.After.LosesAllAtOnce() }
	noBetterToday := func(l Loss) bool {
		return l.Before == nil || l.Before.Ready == 0 || l.Zone != "" && l.Before.LosesAllAtOnce()
	}
	if r.Manifest != nil || !slices.ContainsFunc(r.Losses, piles) || slices.ContainsFunc(r.Losses, noBetterToday) {
		return Objection{}
	}
	return Objection{PilesUp, "Its rollout may leave every pod in one zone."}
}

// Worse says that a workload fares worse in a scenario than it did, beyond what the order of events explains.
func Worse(w, was *forecast.Workload) bool {
	// One whose Pending pods now run has more to lose, and is none the worse for that.
	gained := w.Ready > was.Ready && w.ReadyAtOnce >= was.ReadyAtOnce
	stops := w.Impact.Severe() && !was.Impact.Severe() && was.Certainty == catalog.Certain && !gained
	return w.Certainty != catalog.Unknown && len(w.Subject.Pods) > 0 && (stops || w.ReadyAfter < was.ReadyAtWorst)
}

// LacksRoom says that some of a workload's pods find no room, or lose theirs.
func LacksRoom(w *forecast.Workload) bool {
	return slices.ContainsFunc(w.Obstacles, func(met forecast.Obstacle) bool {
		return met.Code == catalog.ObstacleNoRoom || met.Code == catalog.ObstaclePreempted
	})
}
