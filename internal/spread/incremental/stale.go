package incremental

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// staleness says which workloads must be judged again: whole namespaces, and islands in the others.
type staleness struct {
	namespaces map[string]bool
	links      map[string]*links
	islands    map[*island]bool
}

func (a *Analyzer) findStale(changed changes, snapshot *model.Snapshot, runs []run) *staleness {
	s := &staleness{namespaces: changed.namespaces, links: map[string]*links{}, islands: map[*island]bool{}}
	// An owner is found by UID alone, so it can be in another namespace than its pods.
	for _, r := range runs {
		if changed.owners[r.template.Controller.UID] || changed.owners[r.workloadUID] {
			s.namespaces[r.template.Namespace] = true
		}
	}
	runsIn := sync.OnceValue(func() map[string][]run {
		return byNamespace(slices.Values(runs), func(r run) string { return r.template.Namespace })
	})
	budgetsIn := sync.OnceValue(func() map[string][]*model.Budget {
		return byNamespace(slices.Values(snapshot.Budgets), func(b *model.Budget) string { return b.Namespace })
	})
	servicesIn := sync.OnceValue(func() map[string][]*model.Service {
		return byNamespace(slices.Values(spread.JudgedServices(snapshot)), func(s *model.Service) string { return s.Namespace })
	})
	ownersIn := sync.OnceValue(func() map[string][]*model.Owner {
		return byNamespace(maps.Values(snapshot.Owners), func(o *model.Owner) string { return o.Namespace })
	})
	note := func(namespace string, find func(*links) (*island, bool)) {
		if s.namespaces[namespace] {
			return
		}
		s.links[namespace] = placement.Remember(a.links, namespace, func() *links {
			return findLinks(runsIn()[namespace], budgetsIn()[namespace], servicesIn()[namespace], ownersIn()[namespace])
		})
		if touched, known := find(s.links[namespace]); !known {
			s.namespaces[namespace] = true
		} else if touched != nil {
			s.islands[touched] = true
		}
	}
	for _, pod := range changed.pods {
		workload, _ := snapshot.WorkloadOf(pod.Template)
		note(pod.Namespace(), func(l *links) (*island, bool) { return l.ofPod(pod, workload) })
	}
	for _, budget := range changed.budgets {
		note(budget.Namespace, func(l *links) (*island, bool) { return l.ofBudget(budget) })
	}
	inhabited := map[string]bool{}
	for _, r := range runs {
		inhabited[r.template.Namespace] = true
	}
	maps.DeleteFunc(a.links, func(namespace string, _ *links) bool { return s.namespaces[namespace] || !inhabited[namespace] })
	return s
}

func byNamespace[T any](items iter.Seq[T], namespaceOf func(T) string) map[string][]T {
	lists := map[string][]T{}
	for item := range items {
		lists[namespaceOf(item)] = append(lists[namespaceOf(item)], item)
	}
	return lists
}

func (s *staleness) has(workload model.Workload) bool {
	l := s.links[workload.Namespace]
	return s.namespaces[workload.Namespace] || l != nil && s.islands[l.byWorkload[workload].root()]
}

func (s *staleness) reaches(namespace string) bool {
	return s.namespaces[namespace] || s.links[namespace] != nil
}

func (s *staleness) hasBudget(budget *model.Budget) bool {
	l := s.links[budget.Namespace]
	if s.namespaces[budget.Namespace] || l == nil {
		return s.namespaces[budget.Namespace]
	}
	selected, _ := l.ofBudget(budget)
	return s.islands[selected]
}

// partOf is the snapshot with only the stale workloads.
func (s *staleness) partOf(snapshot *model.Snapshot, runs []run) *model.Snapshot {
	part := *snapshot
	part.Budgets = slices.DeleteFunc(slices.Clone(snapshot.Budgets), func(b *model.Budget) bool { return !s.hasBudget(b) })
	part.Owners = map[types.UID]*model.Owner{}
	for uid, owner := range snapshot.Owners {
		if workload, wants := owner.WantsPods(); wants && s.has(workload) {
			part.Owners[uid] = owner
		}
	}
	var pods [][]*model.Pod
	for _, r := range runs {
		if !r.stale {
			continue
		}
		pods = append(pods, r.pods)
		for _, uid := range []types.UID{r.template.Controller.UID, r.workloadUID} {
			if owner := snapshot.Owners[uid]; owner != nil {
				part.Owners[uid] = owner
			}
		}
	}
	part.Pods = slices.Concat(pods...)
	return &part
}
