package incremental

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// links sorts a namespace's workloads into islands, which the analysis can judge apart. Two are joined by the
// selector of a constraint, a budget, a judged Service or an anti-affinity term. The links hold until a new cohort or selector comes.
type links struct {
	cohorts map[cohort]bool
	// bySelector has nil for a selector that matches no pod.
	bySelector map[string]*island
	byWorkload map[model.Workload]*island
}

// cohort is the pods of a workload that no selector can tell apart.
type cohort struct {
	workload model.Workload
	template *model.Template
	labels   *model.Labels
}

// island is a set of workloads. One that was joined to another points to it.
type island struct {
	joined *island
}

func (i *island) root() *island {
	for i != nil && i.joined != nil {
		// Skipping a step keeps the next walk short.
		if next := i.joined.joined; next != nil {
			i.joined = next
		}
		i = i.joined
	}
	return i
}

func (i *island) join(other *island) {
	if mine, theirs := i.root(), other.root(); theirs != nil && theirs != mine {
		mine.joined = theirs
	}
}

type member struct {
	labels labels.Set
	island *island
}

func findLinks(runs []run, budgets []*model.Budget, services []*model.Service, owners []*model.Owner) *links {
	l := &links{cohorts: map[cohort]bool{}, bySelector: map[string]*island{}, byWorkload: map[model.Workload]*island{}}
	var members []member
	for _, r := range runs {
		own := placement.Remember(l.byWorkload, r.workload, func() *island { return &island{} })
		for _, pod := range r.pods {
			if c := (cohort{r.workload, pod.Template, pod.Labels}); !l.cohorts[c] {
				l.cohorts[c], members = true, append(members, member{pod.Labels.Set, own})
			}
		}
	}
	// A workload with no live pod counts among the peers that its template's labels would give it.
	for _, owner := range owners {
		if workload, wants := owner.WantsPods(); wants {
			members = append(members, member{owner.Detail.PodLabels, placement.Remember(l.byWorkload, workload, func() *island { return &island{} })})
		}
	}
	index := placement.NewSelectorIndex(members, func(m member) labels.Set { return m.labels })
	joinSelected := func(selector *model.Selector) *island {
		if selector == nil {
			return nil
		}
		return placement.Remember(l.bySelector, selector.Text, func() (all *island) {
			for _, m := range index.Selected(selector) {
				m.island.join(all)
				all = m.island
			}
			return all
		})
	}
	for _, budget := range budgets {
		joinSelected(budget.Selector)
	}
	for _, service := range services {
		joinSelected(service.Selector)
	}
	for _, r := range runs {
		own := l.byWorkload[r.workload]
		// The pods of a ReplicaSet that was not read keep its Deployment from being podless.
		if deployment, named := r.template.NamesakeDeployment(); named {
			own.join(l.byWorkload[deployment])
		}
		for i := range r.template.Constraints {
			own.join(joinSelected(r.template.Constraints[i].Selector))
		}
		for _, term := range r.template.AntiAffinity {
			if mayMakePeers(term) {
				own.join(joinSelected(term.Selector))
			}
		}
	}
	return l
}

// ofPod is not known for a pod that could make or break a link.
func (l *links) ofPod(pod *model.Pod, workload model.Workload) (_ *island, known bool) {
	return l.byWorkload[workload].root(), l.cohorts[cohort{workload, pod.Template, pod.Labels}]
}

// ofBudget is as ofPod.
func (l *links) ofBudget(budget *model.Budget) (_ *island, known bool) {
	if budget.Selector == nil {
		return nil, true
	}
	selected, known := l.bySelector[budget.Selector.Text]
	return selected.root(), known
}

// mayMakePeers allows that any key but the hostname is another name for the zone.
func mayMakePeers(term model.AffinityTerm) bool {
	return term.Selector != nil && term.TopologyKey != corev1.LabelHostname
}

func reachesOtherNamespaces(template *model.Template) bool {
	return template.Rules != nil && slices.ContainsFunc(template.AntiAffinity, func(term model.AffinityTerm) bool {
		namesAnother := slices.ContainsFunc(term.Namespaces, func(name string) bool { return name != template.Namespace })
		return mayMakePeers(term) && (namesAnother || term.NamespaceSelector != nil)
	})
}
