// Package descheduler knows the Kubernetes descheduler. It plays its passes on a plan's workloads, writes a
// policy for those that they would mend, and reads and reviews an existing policy.
package descheduler

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// The bounds of the share of a namespace's pods that one pass may evict.
const (
	MinCapPercent = 10
	MaxCapPercent = 20
)

const (
	// criticalPriority is that of system-cluster-critical, from which the descheduler protects a pod.
	criticalPriority = 2_000_000_000
	// mostProfiles, at some 700 bytes each, stay well within the 1 MiB of a ConfigMap.
	mostProfiles = 1000
)

// Advice is a policy for the workloads that passed, and what it would take.
type Advice struct {
	Estimate Estimate
	Warnings []string
	policy   policyBody
}

type advisor struct {
	*rebalance.Planner
	// selectors has the one that singles out each workload in a policy.
	selectors map[*rebalance.Workload]*metav1.LabelSelector
}

// Advise settles the plan's verdicts: Rebalance stays only for what the descheduler would really mend. Those then come first.
func Advise(planner *rebalance.Planner, plan *rebalance.Plan, capPercent int) *Advice {
	a := &advisor{planner, map[*rebalance.Workload]*metav1.LabelSelector{}}
	for _, w := range plan.Workloads {
		if w.Verdict != rebalance.LeaveAlone {
			a.judge(w)
		}
	}
	sharings := a.reconcile(plan.Workloads)
	for _, w := range plan.Workloads {
		if w.Verdict == rebalance.NotYet && w.NoRoom != nil {
			w.Reasons = append(w.Reasons, *w.NoRoom)
		}
	}
	a.Cluster.Apart(func() { a.play(rebalance.Groups(plan.Workloads, passed)) })
	for _, s := range sharings {
		a.join(onlyPassed(s.members))
	}
	order := []rebalance.Verdict{rebalance.Rebalance, rebalance.NotYet, rebalance.LeaveAlone}
	slices.SortStableFunc(plan.Workloads, func(a, b *rebalance.Workload) int {
		return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
	})

	advice, chosen := &Advice{}, onlyPassed(plan.Workloads)
	advice.estimate(chosen, podsByNamespace(a.Snapshot), capPercent)
	advice.policy = a.newPolicy(chosen, advice.Estimate.Cap)
	if profiles := len(advice.policy.Profiles); profiles > mostProfiles {
		advice.Warnings = append(advice.Warnings, fmt.Sprintf(
			"A policy with %d profiles may not fit in a ConfigMap. Plan fewer workloads at once, or opt them in by one label.", profiles))
	}
	return advice
}

func passed(w *rebalance.Workload) bool {
	return w.Verdict == rebalance.Rebalance
}

func onlyPassed(all []*rebalance.Workload) []*rebalance.Workload {
	return slices.DeleteFunc(slices.Clone(all), func(w *rebalance.Workload) bool { return !passed(w) })
}

// judge adds the obstacles that only a policy meets.
func (a *advisor) judge(w *rebalance.Workload) {
	a.protections(w)
	var err error
	if a.selectors[w], err = a.Index.Selector(w.Subject); err != nil {
		w.Reasons = append(w.Reasons, rebalance.Reasonf("no_selector",
			"A policy cannot single it out, because %v. Give its pod template a label of its own.", err))
	}
	if len(w.Reasons) > 0 {
		w.Verdict = rebalance.NotYet
	}
}

// play has each group converge both before the others have moved and after, since a pass takes them in no order.
func (a *advisor) play(groups []rebalance.Group) {
	failures := make([]*rebalance.Reason, len(groups))
	for i := 1; i < len(groups); i++ {
		a.Cluster.Apart(func() { _, failures[i] = a.newPasses(groups[i]).converge() })
	}
	for i, group := range groups {
		evictions, failure := 0, failures[i]
		if failure == nil {
			evictions, failure = a.newPasses(group).converge()
		}
		for _, w := range group {
			if failure != nil {
				w.Verdict, w.Reasons = rebalance.NotYet, []rebalance.Reason{*cmp.Or(w.NoRoom, failure)}
				continue
			}
			w.Evictions = evictions
			w.Reasons = []rebalance.Reason{rebalance.Reasonf("ready", "The descheduler would mend it in about %s, and its PDB allows %d at a time.",
				terminal.Count(evictions, "eviction"), rebalance.Allowed(w.Subject))}
			w.Warnings = append(w.Warnings, churnWarnings(w.Subject)...)
		}
	}
}

func (a *advisor) skipsLocalStorage(pod *model.Pod) bool {
	return pod.Detail.LocalStorage && !a.Options.EvictLocalStorage && !pod.Detail.AlwaysEvict
}

func skipsCritical(pod *model.Pod) bool {
	return pod.Template.Scheduling.Priority >= criticalPriority && !pod.Detail.AlwaysEvict
}

func (a *advisor) skips(pod *model.Pod) bool {
	return a.skipsLocalStorage(pod) || skipsCritical(pod)
}

// protections warns of pods that the descheduler skips, and is an obstacle if that is all of them.
func (a *advisor) protections(w *rebalance.Workload) {
	pods := w.Subject.Pods
	if n := rebalance.CountPods(pods, a.skipsLocalStorage); n > 0 {
		w.Warnings = append(w.Warnings, rebalance.Reasonf("local_storage",
			"The descheduler would skip %s with emptyDir or hostPath volumes. If that data may be lost, pass --evict-local-storage.", terminal.Count(n, "pod")))
	}
	if n := rebalance.CountPods(pods, skipsCritical); n > 0 {
		w.Warnings = append(w.Warnings, rebalance.Reasonf("priority", "The descheduler would skip %s with system-critical priority.", terminal.Count(n, "pod")))
	}
	if rebalance.CountPods(pods, a.skips) == len(pods) {
		w.Reasons = append(w.Reasons, rebalance.Reasonf("all_pods_skipped", "The descheduler would evict none of its pods."))
	}
}

func churnWarnings(w *spread.Workload) (warnings []rebalance.Reason) {
	if slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return s.TopologyKey != w.Constraints[0].TopologyKey }) {
		warnings = append(warnings, rebalance.Reasonf("several_keys",
			"The descheduler mends each of its constraints apart, and they can undo each other. Watch that evictions stop."))
	}
	if slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return s.OffLimits > 0 && s.TopologyKey != corev1.LabelHostname }) {
		warnings = append(warnings, rebalance.Reasonf("off_limits_domain",
			"The descheduler counts a domain that these pods cannot use, so it may evict more than it needs to. Set nodeTaintsPolicy to Honor."))
	}
	return warnings
}
