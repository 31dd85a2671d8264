package descheduler

import (
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// sharing is the workloads whose pods one constraint counts.
type sharing struct {
	standing *spread.Standing
	cohorts  []*workloads.Cohort
	// members are the workloads that passed and have this constraint.
	members []*rebalance.Workload
}

// reconcile deals with constraints that count the pods of several workloads. The
// scheduler evens out all of those pods, but the descheduler only the ones that it
// may evict. Unless the two agree, each pass undoes the last.
func (a *advisor) reconcile(candidates []*rebalance.Workload) []*sharing {
	moving := map[model.Workload]bool{}
	for _, w := range onlyPassed(candidates) {
		moving[w.Subject.Workload] = true
	}
	sharings := a.sharings(candidates)
	for changed := true; changed; {
		changed = false
		for _, s := range sharings {
			staying := a.unevenRest(s, moving)
			for _, w := range s.members {
				if len(staying) > 0 && passed(w) {
					w.Verdict, changed = rebalance.NotYet, true
					w.Reasons = []rebalance.Reason{rebalance.Reasonf("shared_constraint",
						"Its constraint also counts the uneven pods of %s, which this plan does not move, so evictions would never end. Narrow its labelSelector.",
						terminal.Some(staying))}
					delete(moving, w.Subject.Workload)
				}
			}
		}
	}
	return sharings
}

func (a *advisor) sharings(candidates []*rebalance.Workload) (sharings []*sharing) {
	known := map[rebalance.ConstraintID]*sharing{}
	for _, w := range onlyPassed(candidates) {
		for _, s := range w.Drifted {
			id := rebalance.IDOf(w.Namespace, s)
			if known[id] == nil {
				known[id] = &sharing{standing: s, cohorts: a.Index.Selected(w.Namespace, s.Selector.Requirements)}
				sharings = append(sharings, known[id])
			}
			if members := known[id].members; len(members) == 0 || members[len(members)-1] != w {
				known[id].members = append(known[id].members, w)
			}
		}
	}
	return sharings
}

// unevenRest names the counted workloads that will not move, if their own skew is above maxSkew.
func (a *advisor) unevenRest(s *sharing, moving map[model.Workload]bool) []string {
	pods, names := map[string]int{}, map[string]bool{}
	for _, domain := range s.standing.Domains {
		if domain.State == catalog.DomainUsable {
			pods[domain.Domain] = 0
		}
	}
	for _, cohort := range s.cohorts {
		if moving[cohort.Workload] {
			continue
		}
		for _, pod := range cohort.Live {
			if domain, ok := a.domainOf(pod, s.standing.TopologyKey); ok {
				pods[domain]++
				names[workloads.Name(cohort.Workload.Type, cohort.Workload.Name)] = true
			}
		}
	}
	counts := slices.Collect(maps.Values(pods))
	if len(pods) < s.standing.Usable {
		counts = append(counts, 0)
	}
	if len(names) == 0 || slices.Max(counts)-slices.Min(counts) <= s.standing.MaxSkew {
		return nil
	}
	return slices.Sorted(maps.Keys(names))
}

func (a *advisor) domainOf(pod *model.Pod, key string) (domain string, ok bool) {
	if node, known := a.Nodes.Number(pod.Node); known {
		domain, ok = a.Nodes.List[node].Labels[key]
	}
	return domain, ok
}

// join gives workloads that share a constraint one selector, so that the descheduler counts them together.
func (a *advisor) join(members []*rebalance.Workload) {
	if len(members) < 2 {
		return
	}
	var subjects []*spread.Workload
	for _, w := range members {
		subjects = append(subjects, w.Subject)
	}
	selector, err := a.Index.Selector(subjects...)
	for _, w := range members {
		if err == nil {
			a.selectors[w] = selector
		} else {
			w.Warnings = append(w.Warnings, rebalance.Reasonf("shared_constraint",
				"It shares its constraint with workloads that the descheduler must count apart, so it may take more evictions."))
		}
	}
}
