package plan

import (
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// constraintID is equal for constraints that count the same pods over the same key.
type constraintID struct {
	namespace, topologyKey, selector string
}

func idOf(w *Workload, s *spread.Standing) constraintID {
	return constraintID{w.Namespace, s.TopologyKey, s.Selector.Text}
}

// sharing is the workloads whose pods one constraint counts.
type sharing struct {
	standing *spread.Standing
	cohorts  []*workloads.Cohort
	// members are the workloads that passed and have this constraint.
	members []*Workload
}

// reconcile deals with constraints that count the pods of several workloads. The
// scheduler evens out all of those pods, but the descheduler only the ones that it
// may evict. Unless the two agree, each pass undoes the last.
func (p planner) reconcile(candidates []*Workload) []*sharing {
	passed := map[model.Workload]*Workload{}
	for _, w := range candidates {
		if w.Verdict == Rebalance {
			passed[w.subject.Workload] = w
		}
	}
	sharings := p.sharings(candidates)
	for changed := true; changed; {
		changed = false
		for _, s := range sharings {
			staying := p.unevenRest(s, passed)
			for _, w := range s.members {
				if len(staying) > 0 && w.Verdict == Rebalance {
					w.Verdict, changed = NotYet, true
					w.Reasons = []Reason{reasonf("shared_constraint",
						"Its constraint also counts the uneven pods of %s, which this plan does not move, so evictions would never end. Narrow its labelSelector.",
						terminal.Some(staying))}
					delete(passed, w.subject.Workload)
				}
			}
		}
	}
	return sharings
}

func (p planner) sharings(candidates []*Workload) (sharings []*sharing) {
	known := map[constraintID]*sharing{}
	for _, w := range candidates {
		if w.Verdict != Rebalance {
			continue
		}
		for _, s := range w.drifted {
			id := idOf(w, s)
			if known[id] == nil {
				known[id] = &sharing{standing: s, cohorts: p.Index.Selected(w.Namespace, s.Selector.Requirements)}
				sharings = append(sharings, known[id])
			}
			if !slices.Contains(known[id].members, w) {
				known[id].members = append(known[id].members, w)
			}
		}
	}
	return sharings
}

// unevenRest names the counted workloads that will not move, if their own skew is above maxSkew.
func (p planner) unevenRest(s *sharing, passed map[model.Workload]*Workload) []string {
	pods, names := map[string]int{}, map[string]bool{}
	for _, domain := range s.standing.Domains {
		if domain.State == catalog.DomainUsable {
			pods[domain.Domain] = 0
		}
	}
	for _, cohort := range s.cohorts {
		if passed[cohort.Workload] != nil {
			continue
		}
		for _, pod := range cohort.Live {
			if domain, ok := p.domainOf(pod, s.standing.TopologyKey); ok {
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

func (p planner) domainOf(pod *model.Pod, key string) (domain string, ok bool) {
	if node, known := p.Nodes.Number(pod.Node); known {
		domain, ok = p.Nodes.List[node].Labels[key]
	}
	return domain, ok
}

// join gives workloads that share a constraint one selector, so that the descheduler counts them together.
func (p planner) join(members []*Workload) {
	if len(members) < 2 {
		return
	}
	var subjects []*spread.Workload
	for _, w := range members {
		subjects = append(subjects, w.subject)
	}
	selector, err := p.Index.Selector(subjects...)
	for _, w := range members {
		if err == nil {
			w.selector = selector
		} else {
			w.Warnings = append(w.Warnings, reasonf("shared_constraint",
				"It shares its constraint with workloads that the descheduler must count apart, so it may take more evictions."))
		}
	}
}
