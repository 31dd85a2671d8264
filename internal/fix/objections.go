package fix

import (
	"cmp"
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

func names(list []model.Workload) string {
	slices.SortFunc(list, model.Workload.Compare)
	return terminal.Some(workloads.Names("", list))
}

// objectToHarm finds the other workloads that usually end worse than they could at worst before. It blames the changed
// workloads that may share their nodes: of several, those that get more pods back, since only they have taken more room.
func objectToHarm(batch []*Result, before, after *forecast.Outcome, nodes *placement.Nodes) {
	changed := map[model.Workload]bool{}
	for _, r := range batch {
		changed[r.Workload] = true
	}
	harmed := map[*model.Rules][]model.Workload{}
	for _, w := range after.Workloads[:after.Judged] {
		was := before.Find(w.Workload)
		if was != nil && !changed[w.Workload] && w.ReadyAfter < was.ReadyAtWorst && w.Certainty != catalog.Unknown {
			rules := w.Subject.Pods[0].Template.Rules
			harmed[rules] = append(harmed[rules], w.Workload)
		}
	}
	for _, r := range batch {
		loss := r.Losses[len(r.Losses)-1]
		if !r.Passed() || loss.After == nil || len(batch) > 1 && loss.Before != nil && loss.After.ReadyAfter <= loss.Before.ReadyAfter {
			continue
		}
		var neighbours []model.Workload
		for rules, list := range harmed {
			shares := func(pod *model.Pod) bool {
				return nodes.Eligibility(pod.Template.Rules).Suited.Meets(nodes.Eligibility(rules).Suited)
			}
			if slices.ContainsFunc(r.After.Pods, shares) {
				neighbours = append(neighbours, list...)
			}
		}
		if len(neighbours) > 0 {
			r.Objection = Objection{HarmsNeighbours,
				fmt.Sprintf("With it, losing %s would leave less room for %s.", cmp.Or(after.Zone, after.Selector), names(neighbours))}
		}
	}
}
