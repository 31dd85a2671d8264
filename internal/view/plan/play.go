package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// ByHand is what the script of Plan.Steps does for a workload.
type ByHand struct {
	// Evictions are shared by the workloads that share its constraint.
	Evictions int `json:"evictions"`
	// Steered says that it needs a temporary taint.
	Steered bool `json:"steered"`
	// From and To are its pods by domain, as in 12/9/9.
	From string `json:"from"`
	To   string `json:"to"`
}

// groupsOf joins the chosen workloads that share their gravest constraint, and keeps the order.
func groupsOf(candidates []*Workload, chosen func(*Workload) bool) [][]*Workload {
	var groups [][]*Workload
	position := map[constraintID]int{}
	for _, w := range candidates {
		if len(w.drifted) == 0 || !chosen(w) {
			continue
		}
		i := placement.Remember(position, idOf(w, w.drifted[0]), func() int {
			groups = append(groups, nil)
			return len(groups) - 1
		})
		groups[i] = append(groups[i], w)
	}
	return groups
}

func groupOf(members []*Workload, evictable func(*model.Pod) bool) rebalance.Group {
	group := rebalance.Group{Evictable: evictable, Constraint: members[0].drifted[0]}
	for _, w := range members {
		group.Workloads = append(group.Workloads, w.subject)
	}
	return group
}

// playSteps finds the evictions by hand. The worst workload has the first claim on the room that they share.
func (p planner) playSteps(plan *Plan) {
	safe := func(w *Workload) bool { return len(p.againstEviction(w)) == 0 }
	for _, members := range groupsOf(plan.Workloads, safe) {
		steps, failure := p.player.ByHand(groupOf(members, p.evictableByHand))
		scripted := steps != nil && steps.Scriptable()
		if scripted {
			plan.steps = append(plan.steps, steps)
		}
		for _, w := range members {
			w.failure = failure
			if scripted && steps.Evicts(w.subject) {
				w.ByHand = &ByHand{steps.Evictions(), steps.Steered, steps.From, steps.To}
			}
			if reason, refused := refusalReason(failure); refused && w.Verdict == NotYet {
				w.Reasons = append(w.Reasons, reason)
			}
		}
	}
}

func (p planner) evictableByHand(pod *model.Pod) bool {
	return pod.Ready && len(pod.Claims) == 0 && (!pod.Detail.LocalStorage || p.options.EvictLocalStorage)
}

// onlyTheDescheduler are the reasons that concern a standing policy, and not a person who evicts one pod at a time.
// A missing budget and too few replicas are weighed again by againstEviction.
var onlyTheDescheduler = []string{
	"hpa_at_minimum", "all_pods_skipped", "no_selector", "shared_constraint", "too_few_replicas", "stateful", "below_minimum",
	catalog.PDBRoundsUp.Name, catalog.PDBMissing.Name,
}

// againstEviction says why not even one pod at a time may go. It is empty if a budget or spare replicas allow that.
func (p planner) againstEviction(candidate *Workload) []Reason {
	w := candidate.subject
	reasons := slices.DeleteFunc(slices.Clone(candidate.obstacles), func(reason Reason) bool {
		if reason.Code == string(catalog.SkewDomainDown) {
			return remedy.OthersCanEvenOut(candidate.drifted[0])
		}
		return slices.Contains(onlyTheDescheduler, reason.Code) && (reason.Code != "stateful" || !isStatefulSet(w))
	})
	for _, m := range w.Minimums {
		if m.Ready <= m.Pods {
			reasons = append(reasons, reasonf("below_minimum", "Its declared minimum is %d, with %d ready.", m.Pods, m.Ready))
		}
	}
	mustStay := 1
	switch {
	case unguarded(w) == 0:
		if allowed(w) <= 0 && !slices.Contains(reasons, closedBudgetReason) {
			reasons = append(reasons, closedBudgetReason)
		}
	case !fix.Scales(w):
		// Only a budget can say that an operator's pods are spare.
		reasons = append(reasons, noBudgetReason)
	default:
		mustStay = fewestReplicas - 1
		if hpa := p.Autoscalers.Of(w.Workload); hpa != nil {
			mustStay = max(mustStay, hpa.Min)
		}
	}
	if w.Ready <= mustStay {
		reasons = append(reasons, reasonf("no_spare", "It has %s, and %d must stay.", terminal.Count(w.Ready, "ready pod"), mustStay))
	}
	return reasons
}

// playDescheduler keeps in the policy only what the descheduler would really mend.
func (p planner) playDescheduler(candidates []*Workload) {
	evictable := func(pod *model.Pod) bool { return !p.skipsLocalStorage(pod) && !skipsCritical(pod) }
	groups := groupsOf(candidates, func(w *Workload) bool { return w.Verdict == Rebalance })
	// A pass takes workloads in no order, so each must converge both before the others have moved and after.
	results := make([]rebalance.Descheduling, len(groups))
	for i := 1; i < len(groups); i++ {
		p.player.Apart(func() { results[i] = p.player.Deschedule(groupOf(groups[i], evictable)) })
	}
	for i, members := range groups {
		result := results[i]
		if result.Ending == rebalance.Converges {
			result = p.player.Deschedule(groupOf(members, evictable))
		}
		for _, w := range members {
			if result.Ending != rebalance.Converges {
				w.Verdict, w.Reasons = NotYet, []Reason{w.whyNotDescheduled(result)}
				continue
			}
			w.Evictions = result.Evictions
			w.Reasons = []Reason{reasonf("ready", "The descheduler would mend it in about %s, and its PDB allows %d at a time.",
				terminal.Count(result.Evictions, "eviction"), allowed(w.subject))}
			w.Warnings = append(w.Warnings, churnWarnings(w.subject)...)
		}
	}
}

func (w *Workload) whyNotDescheduled(result rebalance.Descheduling) Reason {
	if reason, refused := refusalReason(w.failure); refused {
		return reason
	}
	switch result.Ending {
	case rebalance.Loops:
		return reasonf("pods_return", "Replacements would return, because the scheduler's other scores outweigh the constraint. "+
			"After %s the descheduler would leave it at %s, and go on.", terminal.Count(result.Evictions, "eviction"), result.Layout)
	case rebalance.Strands:
		return reasonf("no_room", "The descheduler would evict a pod whose replacement finds no node. Add nodes first.")
	}
	return reasonf("descheduler_stops", "The descheduler would stop at %s. It counts only the pods that it may evict, "+
		"counts domains that they cannot use, and evicts none that has no room in an emptier one.", result.Layout)
}

var filterWords = map[placement.Filter]string{
	placement.NodeRules: "its node rules", placement.VolumeReach: "its volumes", placement.TopologySpread: "a hard constraint",
	placement.PodAffinity: "its pod affinity", placement.PodAntiAffinity: "its anti-affinity",
	placement.OthersAntiAffinity: "the anti-affinity of other pods", placement.HostPorts: "a host port",
}

// refusalReason is for pods that the emptier domains cannot take, whoever evicts them.
func refusalReason(f *rebalance.Failure) (reason Reason, refused bool) {
	if f == nil || f.Refusal.Filter == placement.Passed {
		return Reason{}, false
	}
	move := fmt.Sprintf("%s must move to %s", terminal.Count(f.Needed, "pod"), cmp.Or(terminal.Some(f.Wanted), "emptier domains"))
	if f.Refusal.Filter == placement.Room {
		return reasonf("no_room", "%s, and there is room for %d. Each asks for %s. Add nodes first.", move, f.Placed, requestsText(f.Pod)), true
	}
	return reasonf("no_room", "%s, and only %d can, because of %s. Add nodes first.", move, f.Placed, filterWords[f.Refusal.Filter]), true
}

func requestsText(pod *model.Pod) string {
	var parts []string
	for _, request := range pod.Template.Scheduling.Requests {
		format := resource.BinarySI
		if request.Resource == corev1.ResourceCPU {
			format = resource.DecimalSI
		}
		if request.Resource != corev1.ResourcePods {
			parts = append(parts, string(request.Resource)+" "+resource.NewMilliQuantity(request.Milli, format).String())
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "a pod slot")
}

// Steps is a shell script that makes the moves by hand, for a person to read and run.
func (p *Plan) Steps() (string, error) {
	return rebalance.Script(p.steps, p.flags)
}

// HasSteps says whether that script moves any pod.
func (p *Plan) HasSteps() bool {
	return len(p.steps) > 0
}
