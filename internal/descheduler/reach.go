package descheduler

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// profileSelectors are those that limit a profile.
type profileSelectors struct {
	// plugin and evictor select pods. Only the plugin's holds against a pod's evict annotation.
	plugin, evictor, namespaces labels.Requirements
}

func selectors(p profile) (profileSelectors, error) {
	balancer, _ := p.args(spreadPlugin)
	evictor, _ := p.args(evictorPlugin)
	var faults []error
	parse := func(selector *metav1.LabelSelector) labels.Requirements {
		parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
		if err != nil {
			faults = append(faults, err)
			return nil
		}
		requirements, _ := parsed.Requirements()
		return requirements
	}
	s := profileSelectors{parse(balancer.LabelSelector), parse(evictor.LabelSelector), parse(evictor.NamespaceLabelSelector)}
	return s, errors.Join(faults...)
}

// reach is the workloads with a pod that a policy's spread plugin could evict. It
// errs toward too many: limits by node, pod age or priority threshold are not applied.
type reach struct {
	snapshot  *model.Snapshot
	index     *workloads.Index
	judged    map[model.Workload]*spread.Workload
	workloads map[model.Workload]bool
	// overridden are those with a pod that only its evict annotation exposes.
	overridden map[model.Workload]bool
}

func (r *Review) reviewReach(p *Policy, in rebalance.Input, options rebalance.Options) {
	r.AgainstCluster = true
	for _, unread := range options.Unread {
		r.warnf("unread", "%s", unread)
	}
	reached := reach{in.Snapshot, workloads.NewIndex(in.Snapshot), map[model.Workload]*spread.Workload{}, map[model.Workload]bool{}, map[model.Workload]bool{}}
	chosen := map[string]bool{}
	for _, w := range in.Chosen.Workloads {
		reached.judged[w.Workload], chosen[w.Namespace] = w, true
	}
	for _, w := range in.Chosen.Unjudged {
		chosen[w.Namespace] = true
	}
	namespaces := slices.Sorted(maps.Keys(chosen))
	for _, profile := range p.profiles {
		if evictor, _ := profile.args(evictorPlugin); profile.balances() {
			reached.add(profile, namespaces)
			options.EvictLocalStorage = options.EvictLocalStorage || !evictor.protects("PodsWithLocalStorage")
		}
	}

	judge := rebalance.NewPlanner(in, options)
	plan := judge.Plan()
	Advise(judge, plan, MaxCapPercent)
	verdicts := slices.DeleteFunc(plan.Workloads, func(w *rebalance.Workload) bool { return w.Subject == nil })
	for _, w := range in.Chosen.Unjudged {
		reason := rebalance.BatchReason
		if strings.EqualFold(w.Type, "daemonset") {
			reason = rebalance.Reasonf("daemonset", "Its pods come back on the same nodes.")
		}
		verdicts = append(verdicts, rebalance.LeftAlone(w, reason))
	}
	// What must not be evicted is at risk from the next drift, even if it is even today.
	for _, w := range in.Chosen.Workloads {
		reasons := judge.NeverEvict(w)
		if w.Has(catalog.PDBMissing) {
			reasons = append(reasons, rebalance.NoBudgetReason)
		}
		// One pod alone is never out of balance, but it can be among others that its constraint counts.
		canDrift := len(w.Pods) >= 2 || slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return s.Pods >= 2 })
		if len(reasons) > 0 && canDrift && !rebalance.NeedsVerdict(w) {
			verdicts = append(verdicts, rebalance.LeftAlone(w.Workload, reasons...))
		}
	}
	for _, w := range verdicts {
		r.reviewVerdict(w, reached.workloads[model.Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type}])
	}
	for _, w := range slices.SortedFunc(maps.Keys(reached.overridden), model.Workload.Compare) {
		if reached.workloads[w] && (reached.judged[w] != nil || slices.Contains(in.Chosen.Unjudged, w)) {
			r.problemf("evict_annotation", "Pods of %s in %s have the annotation %s, which overrides the protections that would spare them. "+
				"Remove it, or leave them out with the spread plugin's own labelSelector.", workloads.Name(w.Type, w.Name), w.Namespace, model.EvictAnnotation)
		}
	}
	r.reviewCapSize(p.Caps, reached)
}

// reviewVerdict only warns of an obstacle that ends by itself, since a budget or the fit checks hold evictions back meanwhile.
func (r *Review) reviewVerdict(w *rebalance.Workload, reached bool) {
	name, lasting := w.Title(), slices.IndexFunc(w.Reasons, rebalance.Reason.Lasts)
	switch {
	case !reached && w.Verdict == rebalance.Rebalance:
		r.warnf("misses_drifted", "It does not reach %s, which has drifted and could be rebalanced.", name)
	case !reached || w.Verdict == rebalance.Rebalance:
	case lasting >= 0:
		r.problemf("reaches_excluded", "It can evict %s, which a plan would exclude. %s", name, w.Reasons[lasting].Message)
	default:
		r.warnf("reaches_unready", "It reaches %s, which cannot be rebalanced just now. %s", name, w.Reasons[0].Message)
	}
}

func (r *Review) reviewCapSize(caps Caps, reached reach) {
	limit := cmp.Or(caps.PerNamespace, caps.Total)
	if limit == nil {
		return
	}
	if caps.Total != nil {
		limit = new(min(*limit, *caps.Total))
	}
	pods, touched := podsByNamespace(reached.snapshot), map[string]bool{}
	for w := range reached.workloads {
		touched[w.Namespace] = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(touched)) {
		if most := capFor(pods[namespace], MaxCapPercent); *limit > most {
			r.problemf("cap_too_high", "A cap of %d is over %d%% of the %d pods in %s. Lower it to %d.", *limit, MaxCapPercent, pods[namespace], namespace, most)
		}
	}
}

func (r reach) add(p profile, namespaces []string) {
	balancer, _ := p.args(spreadPlugin)
	evictor, _ := p.args(evictorPlugin)
	limits, err := selectors(p)
	if err != nil {
		return
	}
	if len(balancer.Constraints) == 0 {
		balancer.Constraints = []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule}
	}
	if len(balancer.Namespaces.Include) > 0 {
		namespaces = slices.DeleteFunc(slices.Clone(balancer.Namespaces.Include), func(name string) bool {
			_, chosen := slices.BinarySearch(namespaces, name)
			return !chosen
		})
	}
	for _, name := range namespaces {
		namespace := r.snapshot.Namespaces[name]
		if slices.Contains(balancer.Namespaces.Exclude, name) ||
			namespace != nil && !(&model.Selector{Requirements: limits.namespaces}).Matches(namespace.Labels) {
			continue
		}
		r.addCounted(name, r.evictable(name, limits, evictor), balancer.Constraints)
	}
}

// evictable gives the pods that a profile lets its plugin see.
func (r reach) evictable(namespace string, limits profileSelectors, evictor pluginArgs) map[*workloads.Cohort][]*model.Pod {
	pods := map[*workloads.Cohort][]*model.Pod{}
	for _, cohort := range r.index.Selected(namespace, limits.plugin) {
		w := r.judged[cohort.Workload]
		allShielded := !(&model.Selector{Requirements: limits.evictor}).Matches(cohort.Labels) ||
			(w == nil || len(w.Budgets) == 0) && evictor.protects("PodsWithoutPDB") || w != nil && len(w.Pods) < evictor.MinReplicas
		for _, pod := range cohort.Live {
			shielded := allShielded || evictor.shields(pod)
			if !shielded || pod.Detail.AlwaysEvict {
				pods[cohort] = append(pods[cohort], pod)
				if shielded {
					r.overridden[cohort.Workload] = true
				}
			}
		}
	}
	return pods
}

// addCounted follows the plugin, which applies the constraint of any pod that it
// sees to every such pod that the selector matches, constrained or not.
func (r reach) addCounted(namespace string, evictable map[*workloads.Cohort][]*model.Pod, modes []corev1.UnsatisfiableConstraintAction) {
	selectors := map[string]labels.Requirements{}
	for cohort, pods := range evictable {
		for _, pod := range pods {
			// The constraints of pods that are not judged are not kept.
			if pod.Template.Rules == nil && pod.Detail.Constrained {
				r.workloads[cohort.Workload] = true
			}
			for _, c := range pod.Template.Constraints {
				if slices.Contains(modes, corev1.UnsatisfiableConstraintAction(c.WhenUnsatisfiable())) {
					// The selector may have been an empty one, which to the descheduler matches every pod.
					selector := cmp.Or(c.Selector, &model.Selector{})
					selectors[selector.Text], r.workloads[cohort.Workload] = selector.Requirements, true
				}
			}
		}
	}
	for _, requirements := range selectors {
		for _, cohort := range r.index.Selected(namespace, requirements) {
			if len(evictable[cohort]) > 0 {
				r.workloads[cohort.Workload] = true
			}
		}
	}
}

func (a pluginArgs) shields(pod *model.Pod) bool {
	return pod.Template.Static || pod.Template.Controller.Kind == "" ||
		pod.Template.Controller.Kind == "DaemonSet" && a.protects("DaemonSetPods") ||
		pod.Detail.LocalStorage && a.protects("PodsWithLocalStorage") ||
		pod.Template.Scheduling.Priority >= criticalPriority && a.protects("SystemCriticalPods") ||
		// A list of storage classes narrows this protection, and claims' classes are not read.
		len(pod.Claims) > 0 && a.protects("PodsWithPVC") && (a.PodProtections == nil || a.PodProtections.Config == nil) ||
		pod.Detail.DoNotDisrupt == "descheduler.alpha.kubernetes.io/prefer-no-eviction" && a.NoEvictionPolicy == "Mandatory"
}
