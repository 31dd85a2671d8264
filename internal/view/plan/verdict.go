package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const (
	// fewestReplicas is the least at which one eviction leaves most of a workload running.
	fewestReplicas = 3
	// criticalPriority is that of system-cluster-critical, from which the descheduler protects a pod.
	criticalPriority = 2_000_000_000
)

var (
	batchReason        = Reason{"batch", "Its pods run to completion, and an eviction would throw their work away."}
	noBudgetReason     = Reason{catalog.PDBMissing.Name, "No PodDisruptionBudget limits how many of its pods go at once."}
	closedBudgetReason = Reason{"pdb_allows_nothing", "Its PodDisruptionBudget allows no eviction now."}
)

// judge gives the verdict as far as it can be told without playing the moves.
func (p planner) judge(w *Workload) {
	never := p.neverEvict(w.subject)
	notYet := slices.Concat(p.constraintObstacles(w), p.budgetObstacles(w.subject), p.podObstacles(w.subject))
	w.obstacles = slices.Concat(never, notYet)
	if len(never) > 0 {
		w.Verdict, w.Reasons = LeaveAlone, never
		return
	}
	w.Verdict, w.Reasons = Rebalance, append(notYet, p.protections(w)...)
	var err error
	if w.selector, err = p.Index.Selector(w.subject); err != nil {
		w.Reasons = append(w.Reasons, reasonf("no_selector", "A policy cannot single it out, because %v. Give its pod template a label of its own.", err))
	}
	if len(w.Reasons) > 0 {
		w.Verdict = NotYet
	}
}

func isStatefulSet(w *spread.Workload) bool {
	return strings.EqualFold(w.Type, "statefulset")
}

// unguarded counts the pods that no budget selects.
func unguarded(w *spread.Workload) int {
	return count(w.Pods, func(pod *model.Pod) bool {
		return !slices.ContainsFunc(w.Budgets, func(b *model.Budget) bool { return b.Selector.Matches(pod.Labels.Set) })
	})
}

func allowed(w *spread.Workload) int {
	return slices.MinFunc(w.Budgets, func(a, b *model.Budget) int { return a.Allowed - b.Allowed }).Allowed
}

func (p planner) neverEvict(w *spread.Workload) (reasons []Reason) {
	if len(w.Pods) < fewestReplicas {
		reasons = append(reasons, reasonf("too_few_replicas",
			"With %s, an eviction costs more than it gains.", terminal.Count(len(w.Pods), "pod")))
	}
	switch {
	case w.Has(catalog.VolumePinned):
		reasons = append(reasons, Reason{catalog.VolumePinned.Name, p.For(w).Mend(catalog.VolumePinned).Advice})
	case isStatefulSet(w):
		reasons = append(reasons, reasonf("stateful", "It is a StatefulSet. Move its members with the application's own procedure."))
	case slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return len(pod.Claims) > 0 }):
		reasons = append(reasons, reasonf("stateful", "Its pods mount PersistentVolumeClaims."))
	}
	if slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return pod.Template.Together }) {
		reasons = append(reasons, reasonf("together", "Required pod affinity keeps its pods together on purpose."))
	}
	if w.Pods[0].Template.OnFargate() {
		reasons = append(reasons, reasonf("fargate", "Fargate ignores spread constraints, so an eviction is no more likely to help than to harm."))
	}
	annotation := ""
	if detail := workloads.Detail(w); detail != nil {
		annotation = detail.DoNotDisrupt
	}
	for _, pod := range w.Pods {
		annotation = max(annotation, pod.Detail.DoNotDisrupt)
	}
	if annotation != "" {
		reasons = append(reasons, reasonf("do_not_disrupt", "The annotation %s asks that it be left in place.", annotation))
	}
	return reasons
}

func (p planner) constraintObstacles(w *Workload) (reasons []Reason) {
	for _, finding := range w.subject.Findings {
		// A constraint still works without one of its matchLabelKeys.
		if finding.Ineffective && finding != catalog.MatchLabelKeyMissing {
			reasons = append(reasons, p.findingReason(w.subject, finding))
		}
	}
	// Beside skew over another key, that over hostnames is beside the point.
	for _, s := range w.drifted {
		if s.Cause != catalog.SkewMovable && (s == w.drifted[0] || s.TopologyKey != corev1.LabelHostname) {
			reasons = append(reasons, Reason{string(s.Cause), p.For(w.subject).Obstacle(s)})
		}
	}
	inZoneZero := func(zone spread.ZonePods) bool { return zone.Zone == "0" && zone.State == catalog.DomainUsable }
	for _, note := range p.Result.Notes {
		if note.Code == catalog.NoteZoneZero && len(w.drifted) > 0 && slices.ContainsFunc(w.subject.Zones, inZoneZero) {
			reasons = append(reasons, Reason(note))
		}
	}
	if len(w.drifted) == 0 && len(reasons) == 0 {
		reasons = append(reasons, reasonf("no_constraint",
			"It has no zone constraint that its pods break, so eviction has nothing to aim at. %s", p.unevenAdvice(w.subject)))
	}
	return reasons
}

func (p planner) unevenAdvice(w *spread.Workload) string {
	finding := catalog.ZoneImbalance
	if w.Has(catalog.SingleZone) {
		finding = catalog.SingleZone
	}
	r := p.For(w).Mend(finding)
	if r.Change != nil {
		return "Add one; explain shows it."
	}
	return r.Advice
}

func (p planner) findingReason(w *spread.Workload, finding *catalog.Finding) Reason {
	return reasonf(finding.Name, "%s. %s", finding.Summary, p.For(w).Mend(finding).Advice)
}

func (p planner) budgetObstacles(w *spread.Workload) (reasons []Reason) {
	if len(w.Budgets) == 0 {
		return []Reason{noBudgetReason}
	}
	for _, finding := range []*catalog.Finding{catalog.PDBOverlap, catalog.PDBNeverAllows, catalog.PDBRoundsUp, catalog.PDBSyncFailed} {
		if w.Has(finding) {
			reasons = append(reasons, p.findingReason(w, finding))
		}
	}
	if len(reasons) == 0 && allowed(w) == 0 {
		reasons = append(reasons, closedBudgetReason)
	}
	if bare := unguarded(w); bare > 0 {
		reasons = append(reasons, reasonf(catalog.PDBMissing.Name, "No PodDisruptionBudget selects %d of its pods. Widen the selector.", bare))
	}
	return reasons
}

func (p planner) podObstacles(w *spread.Workload) (reasons []Reason) {
	protected := slices.MaxFunc(w.Pods, func(a, b *model.Pod) int { return a.Detail.ProtectedUntil.Compare(b.Detail.ProtectedUntil) })
	if until := protected.Detail.ProtectedUntil; until.After(p.options.Now) {
		reasons = append(reasons, reasonf("do_not_disrupt",
			"The annotation karpenter.sh/do-not-disrupt protects a pod until %s.", until.UTC().Format(time.RFC3339)))
	}
	for _, m := range w.Minimums {
		if len(w.Budgets) > 0 && m.Ready-allowed(w) < m.Pods {
			reasons = append(reasons, reasonf("below_minimum", "Its PDB lets %d of %d ready pods go at once, and its declared minimum is %d. "+
				"Tighten the PDB, or add replicas.", allowed(w), m.Ready, m.Pods))
		}
	}
	if why := rebalance.Unplayable(w); why != "" {
		reasons = append(reasons, reasonf("not_modelled", "Where replacements would land cannot be told, because %s.", why))
	}
	if hpa := p.Autoscalers.Of(w.Workload); hpa != nil && max(hpa.Current, len(w.Pods)) <= hpa.Min {
		reasons = append(reasons, reasonf("hpa_at_minimum",
			"HPA %s is at minReplicas (%d), so each eviction takes it below the least that its owner asked for.", hpa.Name, hpa.Min))
	}
	if why := workloads.Unsettled(w); why != "" {
		reasons = append(reasons, reasonf("unsettled", "It has not settled: %s.", why))
	} else if workloads.SeveralRevisions(w) {
		reasons = append(reasons, reasonf("unsettled", "It has not settled: its rollout is paused, with pods of several revisions."))
	}
	return reasons
}

func (p planner) skipsLocalStorage(pod *model.Pod) bool {
	return pod.Detail.LocalStorage && !p.options.EvictLocalStorage && !pod.Detail.AlwaysEvict
}

func skipsCritical(pod *model.Pod) bool {
	return pod.Template.Scheduling.Priority >= criticalPriority && !pod.Detail.AlwaysEvict
}

// protections warns of pods that the descheduler skips, and is an obstacle if that is all of them.
func (p planner) protections(w *Workload) []Reason {
	pods := w.subject.Pods
	if n := count(pods, p.skipsLocalStorage); n > 0 {
		w.Warnings = append(w.Warnings, reasonf("local_storage",
			"The descheduler would skip %s with emptyDir or hostPath volumes. If that data may be lost, pass --evict-local-storage.", terminal.Count(n, "pod")))
	}
	if n := count(pods, skipsCritical); n > 0 {
		w.Warnings = append(w.Warnings, reasonf("priority", "The descheduler would skip %s with system-critical priority.", terminal.Count(n, "pod")))
	}
	if count(pods, func(pod *model.Pod) bool { return p.skipsLocalStorage(pod) || skipsCritical(pod) }) == len(pods) {
		return []Reason{reasonf("all_pods_skipped", "The descheduler would evict none of its pods.")}
	}
	return nil
}

func churnWarnings(w *spread.Workload) (warnings []Reason) {
	if slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return s.TopologyKey != w.Constraints[0].TopologyKey }) {
		warnings = append(warnings, reasonf("several_keys",
			"The descheduler mends each of its constraints apart, and they can undo each other. Watch that evictions stop."))
	}
	if slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return s.OffLimits > 0 && s.TopologyKey != corev1.LabelHostname }) {
		warnings = append(warnings, reasonf("off_limits_domain",
			"The descheduler counts a domain that these pods cannot use, so it may evict more than it needs to. Set nodeTaintsPolicy to Honor."))
	}
	return warnings
}

func count(pods []*model.Pod, test func(*model.Pod) bool) (n int) {
	for _, pod := range pods {
		if test(pod) {
			n++
		}
	}
	return n
}
