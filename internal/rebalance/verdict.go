package rebalance

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// fewestReplicas is the least at which one eviction leaves most of a workload running.
const fewestReplicas = 3

// The reasons that are worded the same for every workload.
var (
	BatchReason    = Reasonf("batch", "Its pods run to completion, and an eviction would throw their work away.")
	NoBudgetReason = Reasonf(catalog.PDBMissing.Name, "No PodDisruptionBudget limits how many of its pods go at once.").allowing(byHand | byRollout)

	closedBudgetReason = Reasonf("pdb_allows_nothing", "Its PodDisruptionBudget allows no eviction now.").allowing(byRollout).ending(onceSettled)
)

// judge gives the verdict as far as it can be told without playing the moves.
func (p *Planner) judge(subject *spread.Workload, drifted []*spread.Standing) *Workload {
	w := LeftAlone(subject.Workload, p.NeverEvict(subject)...)
	w.Subject, w.Drifted, w.Level, w.Cause, w.MinMoves = subject, drifted, subject.Level, subject.Cause(), subject.MinMoves()
	notYet := slices.Concat(p.constraintObstacles(w), p.budgetObstacles(subject), p.podObstacles(subject))
	w.obstacles = slices.Concat(w.Reasons, notYet)
	switch {
	case len(w.obstacles) == 0:
		w.Verdict = Rebalance
	case len(w.Reasons) == 0:
		w.Verdict, w.Reasons = NotYet, notYet
	}
	return w
}

// unguarded counts the pods that no budget selects.
func unguarded(w *spread.Workload) int {
	return CountPods(w.Pods, func(pod *model.Pod) bool {
		return !slices.ContainsFunc(w.Budgets, func(b *model.Budget) bool { return b.Selector.Matches(pod.Labels.Set) })
	})
}

// Allowed is how many disruptions the tightest of its budgets allows. It must have one.
func Allowed(w *spread.Workload) int {
	return slices.MinFunc(w.Budgets, func(a, b *model.Budget) int { return a.Allowed - b.Allowed }).Allowed
}

// NeverEvict says why the descheduler is the wrong tool for a workload, drifted or not.
func (p *Planner) NeverEvict(w *spread.Workload) (reasons []Reason) {
	if len(w.Pods) < fewestReplicas {
		reasons = append(reasons, Reasonf("too_few_replicas",
			"With %s, an eviction costs more than it gains.", terminal.Count(len(w.Pods), "pod")).allowing(byHand|byRollout))
	}
	switch {
	case w.Has(catalog.VolumePinned):
		reasons = append(reasons, Reasonf(catalog.VolumePinned.Name, "%s", p.For(w).Advise(catalog.VolumePinned)))
	case strings.EqualFold(w.Type, "statefulset"):
		reasons = append(reasons, Reasonf("stateful", "It is a StatefulSet. Move its members with the application's own procedure."))
	case slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return len(pod.Claims) > 0 }):
		reasons = append(reasons, Reasonf("stateful", "Its pods mount PersistentVolumeClaims.").allowing(byHand))
	}
	if slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return pod.Template.Together }) {
		reasons = append(reasons, Reasonf("together", "Required pod affinity keeps its pods together on purpose."))
	}
	if w.Pods[0].Template.OnFargate() {
		reasons = append(reasons, Reasonf("fargate", "Fargate ignores spread constraints, so an eviction is no more likely to help than to harm."))
	}
	annotation := ""
	if detail := workloads.Detail(w); detail != nil {
		annotation = detail.DoNotDisrupt
	}
	for _, pod := range w.Pods {
		annotation = max(annotation, pod.Detail.DoNotDisrupt)
	}
	if annotation != "" {
		reasons = append(reasons, Reasonf("do_not_disrupt", "The annotation %s asks that it be left in place.", annotation))
	}
	return reasons
}

func (p *Planner) constraintObstacles(w *Workload) (reasons []Reason) {
	for _, finding := range w.Subject.Findings {
		// A constraint still works without one of its matchLabelKeys.
		if finding.Ineffective && finding != catalog.MatchLabelKeyMissing {
			reasons = append(reasons, p.findingReason(w.Subject, finding))
		}
	}
	// Beside skew over another key, that over hostnames is beside the point.
	for _, s := range w.Drifted {
		if s.Cause != catalog.SkewMovable && (s == w.Drifted[0] || s.TopologyKey != corev1.LabelHostname) {
			reason := Reasonf(string(s.Cause), "%s", p.For(w.Subject).Obstacle(s))
			if s.Cause == catalog.SkewDomainDown {
				reason.ends = withMoreNodes
				if remedy.OthersCanEvenOut(w.Drifted[0]) {
					reason.allows = byHand
				}
			}
			reasons = append(reasons, reason)
		}
	}
	inZoneZero := func(zone spread.ZonePods) bool { return zone.Zone == "0" && zone.State == catalog.DomainUsable }
	for _, note := range p.Chosen.Notes {
		if note.Code == catalog.NoteZoneZero && len(w.Drifted) > 0 && slices.ContainsFunc(w.Subject.Zones, inZoneZero) {
			reasons = append(reasons, Reason{Code: note.Code, Message: note.Message})
		}
	}
	if len(w.Drifted) == 0 && len(reasons) == 0 {
		reasons = append(reasons, Reasonf("no_constraint",
			"It has no zone constraint that its pods break, so eviction has nothing to aim at. %s", p.unevenAdvice(w.Subject)))
	}
	return reasons
}

func (p *Planner) unevenAdvice(w *spread.Workload) string {
	finding := catalog.ZoneImbalance
	if w.Has(catalog.SingleZone) {
		finding = catalog.SingleZone
	}
	if p.For(w).HasChangeToTry(finding) {
		return "Add one; explain shows it."
	}
	return p.For(w).Advise(finding)
}

func (p *Planner) findingReason(w *spread.Workload, finding *catalog.Finding) Reason {
	return Reasonf(finding.Name, "%s. %s", finding.Summary, p.For(w).Advise(finding))
}

func (p *Planner) budgetObstacles(w *spread.Workload) (reasons []Reason) {
	if len(w.Budgets) == 0 {
		return []Reason{NoBudgetReason}
	}
	for _, finding := range []*catalog.Finding{catalog.PDBOverlap, catalog.PDBNeverAllows, catalog.PDBRoundsUp, catalog.PDBSyncFailed} {
		// A budget holds no rollout back, and one that rounds up still lets one pod go.
		allows := byRollout
		if finding == catalog.PDBRoundsUp {
			allows |= byHand
		}
		if w.Has(finding) {
			reasons = append(reasons, p.findingReason(w, finding).allowing(allows))
		}
	}
	if len(reasons) == 0 && Allowed(w) == 0 {
		reasons = append(reasons, closedBudgetReason)
	}
	if bare := unguarded(w); bare > 0 {
		reasons = append(reasons, Reasonf(catalog.PDBMissing.Name,
			"No PodDisruptionBudget selects %d of its pods. Widen the selector.", bare).allowing(byHand|byRollout))
	}
	return reasons
}

func (p *Planner) podObstacles(w *spread.Workload) (reasons []Reason) {
	protected := slices.MaxFunc(w.Pods, func(a, b *model.Pod) int { return a.Detail.ProtectedUntil.Compare(b.Detail.ProtectedUntil) })
	if until := protected.Detail.ProtectedUntil; until.After(p.Options.Now) {
		reasons = append(reasons, Reasonf("do_not_disrupt",
			"The annotation karpenter.sh/do-not-disrupt protects a pod until %s.", until.UTC().Format(time.RFC3339)))
	}
	for _, m := range w.Minimums {
		if len(w.Budgets) > 0 && m.Ready-Allowed(w) < m.Pods {
			reasons = append(reasons, Reasonf("below_minimum", "Its PDB lets %d of %d ready pods go at once, and its declared minimum is %d. "+
				"Tighten the PDB, or add replicas.", Allowed(w), m.Ready, m.Pods).allowing(byHand|byRollout))
		}
	}
	if why := p.unmodelled(w); why != "" {
		reasons = append(reasons, Reasonf("not_modelled", "Where replacements would land cannot be told. %s", why))
	}
	if hpa := p.Autoscalers.Of(w.Workload); hpa != nil && max(hpa.Current, len(w.Pods)) <= hpa.Min {
		reasons = append(reasons, Reasonf("hpa_at_minimum",
			"HPA %s is at minReplicas (%d), so each eviction takes it below the least that its owner asked for.", hpa.Name, hpa.Min).
			allowing(byHand|byRollout))
	}
	if why := workloads.Unsettled(w); why != "" {
		reasons = append(reasons, Reasonf("unsettled", "It has not settled: %s.", why).ending(onceSettled))
	} else if workloads.SeveralRevisions(w) {
		reasons = append(reasons, Reasonf("unsettled", "It has not settled: its rollout is paused, with pods of several revisions.").ending(onceSettled))
	}
	return reasons
}

// unmodelled leaves the simulator's doubts about a workload that has not settled to that reason, which passes.
func (p *Planner) unmodelled(w *spread.Workload) string {
	for _, pod := range w.Pods {
		if why := sim.Unmodelled(pod.Template); why != "" {
			return why
		}
	}
	if workloads.Unsettled(w) != "" {
		return ""
	}
	return p.Cluster.Workload(w.Workload).Doubt
}

// againstEviction says why not even one pod at a time may go. It is empty if a budget or spare replicas allow that.
func (p *Planner) againstEviction(candidate *Workload) []Reason {
	w, reasons := candidate.Subject, candidate.against(byHand)
	for _, m := range w.Minimums {
		if m.Ready <= m.Pods {
			reasons = append(reasons, Reasonf("below_minimum", "Its declared minimum is %d, with %d ready.", m.Pods, m.Ready))
		}
	}
	mustStay := 1
	switch {
	case unguarded(w) == 0:
		if Allowed(w) <= 0 && !slices.Contains(reasons, closedBudgetReason) {
			reasons = append(reasons, closedBudgetReason)
		}
	case !fix.Scales(w):
		// Only a budget can say that an operator's pods are spare.
		reasons = append(reasons, NoBudgetReason)
	default:
		mustStay = fewestReplicas - 1
		if hpa := p.Autoscalers.Of(w.Workload); hpa != nil {
			mustStay = max(mustStay, hpa.Min)
		}
	}
	if w.Ready <= mustStay {
		reasons = append(reasons, Reasonf("no_spare", "It has %s, and %d must stay.", terminal.Count(w.Ready, "ready pod"), mustStay))
	}
	return reasons
}

// CountPods counts those that pass a test.
func CountPods(pods []*model.Pod, test func(*model.Pod) bool) (n int) {
	for _, pod := range pods {
		if test(pod) {
			n++
		}
	}
	return n
}
