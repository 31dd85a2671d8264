package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// RestoreNodes is the advice for a Pending pod whose suitable nodes are all down, and is empty for any other.
func (c Case) RestoreNodes(pod *model.Pod) string {
	eligibility := c.Nodes.Eligibility(pod.Template.Rules)
	if eligibility.Suited.Empty() || !eligibility.Usable().Empty() || placement.ToleratesCordon(pod.Template.Rules) {
		return ""
	}
	return "Every node that suits them is cordoned or down. Bring those nodes back, or add others like them."
}

// Unblock says what would let pods run that a hard constraint keeps Pending, given one of them.
func (c Case) Unblock(pod *model.Pod) string {
	const rule = "A DoNotSchedule constraint admits a pod only where that keeps the skew within maxSkew."
	var advice []string
	for _, s := range c.Constraints {
		if !s.Hard {
			continue
		}
		if obstacle := c.obstacle(s); obstacle != "" {
			advice = append(advice, obstacle)
		}
	}
	message := pod.Detail.WhyPending
	full := strings.Contains(message, "Insufficient ") || strings.Contains(message, "Too many pods")
	loosening := c.loosen(pod)
	switch {
	case full:
		advice = append(advice, "Nodes that the constraint would admit have no room. Add capacity in "+c.emptiestDomains()+".")
	case len(advice) == 0 && loosening.Change != nil:
		advice = append(advice, "The next pod must go to "+c.emptiestDomains()+", where it cannot run.")
	case len(advice) == 0:
		advice = append(advice, "The next pod must go to "+c.emptiestDomains()+", where something else in the message above refuses it.")
	}
	if loosening.Change != nil {
		advice = append(advice, "This change would let them run:")
	}
	return sentences(rule, strings.Join(advice, " "), loosening.Where, loosening.Advice)
}

// loosen tries what whatif does for a pod that a hard constraint refuses.
func (c Case) loosen(pod *model.Pod) Remedy {
	keys := pod.Template.Scheduling.Rules.HardKeys
	if !c.PlaysNothing {
		c.evaluator()
		pods := c.cluster.Pods(c.cluster.Workload(c.Workload.Workload))
		same := pods[slices.IndexFunc(pods, func(other *placement.Pod) bool { return other.Pod == pod })]
		switch _, refusal := c.cluster.State.Best(same, placement.Search{Limit: 1}); refusal.Filter {
		case placement.Passed:
			// What refuses it is not modelled, so any change would seem to help.
			return Remedy{}
		case placement.TopologySpread:
			keys = []string{refusal.Subject}
		}
	}
	r := Remedy{trial: trial{mended: func(result *fix.Result) bool { return result.After.Blocked+result.After.Unscheduled == 0 }}}
	for _, key := range keys {
		for _, edit := range fix.Loosenings(pod.Template, key) {
			r.attempts = append(r.attempts, attempt{edits: []fix.Edit{edit}})
		}
	}
	return c.prove(r)
}

func (c Case) obstacle(s *spread.Standing) string {
	switch {
	case s.SchedulerDomains == 0:
		return "No node that it could use has the label " + s.TopologyKey + "."
	case s.SchedulerDomains < s.MinDomains:
		return fmt.Sprintf("The scheduler sees %s of %s, and minDomains is %d: see %s.",
			terminal.Count(s.SchedulerDomains, "domain"), s.TopologyKey, s.MinDomains, catalog.TooFewDomains.Name)
	case s.SchedulerDown > 0:
		return "Bring back the nodes of " + downDomains(s) + ", which takes no pod and so holds the others back."
	case s.OffLimits > 0:
		return "The scheduler counts a domain that the pods cannot use: see " + catalog.OffLimitsDomain.Name + "."
	}
	return ""
}

func (c Case) emptiestDomains() string {
	var names []string
	for _, s := range c.Constraints {
		usable := slices.DeleteFunc(slices.Clone(s.Domains), func(d spread.DomainPods) bool { return d.State != catalog.DomainUsable })
		if !s.Hard || len(usable) == 0 {
			continue
		}
		fewest := slices.MinFunc(usable, func(a, b spread.DomainPods) int { return a.Pods - b.Pods }).Pods
		for _, domain := range usable {
			if domain.Pods+1-fewest <= s.MaxSkew {
				names = append(names, domain.Domain)
			}
		}
	}
	return cmp.Or(terminal.Some(names), "the emptiest domain")
}

// downDomains names a constraint's domains that are down, or counts them when they are not listed.
func downDomains(s *spread.Standing) string {
	var down []string
	for _, domain := range s.Domains {
		if domain.State == catalog.DomainDown {
			down = append(down, domain.Domain)
		}
	}
	return cmp.Or(terminal.Some(down), terminal.Count(s.Down, "domain")+" of "+s.TopologyKey)
}
