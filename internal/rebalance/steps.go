package rebalance

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// ByHand is what the steps do for a workload.
type ByHand struct {
	// Evictions are shared by the workloads that share its constraint.
	Evictions int `json:"evictions"`
	// Steered says that it needs a temporary taint.
	Steered bool `json:"steered"`
	// From and To are its pods by domain, as in 12/9/9.
	From string `json:"from"`
	To   string `json:"to"`
}

// Steps are evictions, one at a time, that mend a group's gravest constraint in min moves.
type Steps struct {
	Group  Group
	Stages []Stage
	// Steered says that replacements land right only while the domains that want none are tainted.
	Steered bool
	// From and To spell the counts, as in 12/9/9.
	From, To string
	// Replicas and Ready are summed over the group.
	Replicas, Ready int
}

// Unwanted selects the nodes that the first eviction needs tainted. It is empty if there are none.
func (s *Steps) Unwanted() string {
	var full []string
	for domain, pods := range s.Stages[0].Quotas {
		if pods == 0 {
			full = append(full, domain)
		}
	}
	if !s.Steered || len(full) == 0 {
		return ""
	}
	slices.Sort(full)
	return s.Group.Gravest().TopologyKey + " in (" + strings.Join(full, ",") + ")"
}

// Pods are those to evict, in order.
func (s *Steps) Pods() (pods []*model.Pod) {
	for _, stage := range s.Stages {
		pods = append(pods, stage.Evict...)
	}
	return pods
}

// validNames says whether the pods have names that an API server would accept. A dump can hold any.
func (s *Steps) validNames() bool {
	return !slices.ContainsFunc(s.Pods(), func(pod *model.Pod) bool {
		return len(validation.IsDNS1123Label(pod.Namespace()))+
			len(validation.IsDNS1123Subdomain(pod.Name))+len(validation.IsDNS1123Subdomain(pod.Node)) > 0
	})
}

// findSteps finds the evictions by hand, for one group after another.
func (p *Planner) findSteps(candidates []*Workload) (found []*Steps) {
	for _, group := range Groups(candidates, func(w *Workload) bool { return len(p.againstEviction(w)) == 0 }) {
		t := p.NewTrial(group)
		steps := t.newSteps(group, p.evictableByHand)
		worked, noRoom := t.rehearse(steps)
		evicted := map[*model.Pod]bool{}
		if worked && steps.validNames() {
			found = append(found, steps)
			for _, pod := range steps.Pods() {
				evicted[pod] = true
			}
		}
		for _, w := range group {
			w.NoRoom = noRoom
			if slices.ContainsFunc(w.Subject.Pods, func(pod *model.Pod) bool { return evicted[pod] }) {
				w.ByHand = &ByHand{len(evicted), steps.Steered, steps.From, steps.To}
			}
		}
	}
	return found
}

func (p *Planner) evictableByHand(pod *model.Pod) bool {
	return pod.Ready && len(pod.Claims) == 0 && (!pod.Detail.LocalStorage || p.Options.EvictLocalStorage)
}

func (t *Trial) newSteps(g Group, evictable func(*model.Pod) bool) *Steps {
	steps := &Steps{Group: g, From: t.Layout(), Stages: t.stages(evictable)}
	for _, w := range g {
		steps.Replicas += w.Subject.Replicas
		steps.Ready += w.Subject.Ready
	}
	return steps
}

// rehearse says whether the steps mend the group, and steers them if it must.
func (t *Trial) rehearse(steps *Steps) (worked bool, noRoom *Reason) {
	if len(steps.Stages) == 0 {
		return false, nil
	}
	fullest := map[model.Reference]int{}
	for share, pods := range t.shares(t.nodeOf) {
		fullest[share.controller] = max(fullest[share.controller], pods)
	}
	works := func(run *sim.Run) bool {
		if worked, noRoom = t.follow(run, steps); !worked {
			return false
		}
		// Evening out a shared constraint must not pile one of its workloads up.
		for share, pods := range t.shares(func(id int32) int { return run.Replica(id).Pod.At() }) {
			worked = worked && pods <= fullest[share.controller]
		}
		return worked && t.Mended()
	}
	if worked = t.Try(works); !worked && !steps.Steered {
		steps.Steered = true
		worked = t.Try(works)
	}
	steps.To = t.Layout()
	return worked, noRoom
}

// follow does what the script does. It fails if any node that the scheduler might pick is in the wrong domain, or if there is none.
// So no replacement preempts a pod, and none needs Karpenter, which takes the steering taint as hard.
func (t *Trial) follow(run *sim.Run, steps *Steps) (worked bool, noRoom *Reason) {
	placed := 0
	for _, stage := range steps.Stages {
		q, strays := newQuotas(t.Nodes, t.gravest, stage), false
		unwanted := func(node int) bool { return !q.open.Has(node) }
		run.BeforeScheduling = func(pod *placement.Pod) {
			if best, _ := run.Best(pod); strays || len(best) > 0 && !slices.ContainsFunc(best, unwanted) {
				return
			}
			strays = true
			if refusal := run.State.FitsAmong(pod, q.open); refusal.Filter != placement.Passed {
				noRoom = new(NoRoomf("%s must move to %s, and there is room for %d. %s",
					terminal.Count(len(steps.Pods()), "pod"), stage.wanted(), placed, t.explainThere(refusal, pod)))
			}
		}
		for _, victim := range stage.Evict {
			if steps.Steered {
				run.Avoided = q.closed
			}
			r := run.Replica(run.State.Find(victim).ID)
			if t.Evict(run, r) != nil || strays || unwanted(r.Pod.At()) {
				return false, noRoom
			}
			q.take(r.Pod.At())
			placed++
		}
	}
	return true, nil
}

// explainThere words the refusal of the domains that want a pod.
func (t *Trial) explainThere(refusal placement.Refusal, pod *placement.Pod) string {
	if refusal.Filter == placement.Room {
		return "Each asks for " + requestsText(pod.Pod) + "."
	}
	sentence := t.Cluster.ExplainRefusal(refusal, pod)
	return "There, " + strings.ToLower(sentence[:1]) + sentence[1:]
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
