package lint

import (
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// base is the cluster before the manifests are applied. With no cluster it is empty.
type base struct {
	*model.Snapshot
	nodes     *placement.Nodes
	zones     *placement.Zones
	workloads map[model.Workload]*spread.Workload
	converter model.Converter
}

func newBase(options Options) *base {
	b := &base{Snapshot: options.Cluster, workloads: map[model.Workload]*spread.Workload{}}
	if b.Snapshot == nil {
		b.Snapshot = &model.Snapshot{Owners: map[types.UID]*model.Owner{}}
	}
	b.converter.Detail = true
	b.nodes = placement.NewNodes(b.Nodes, options.Analysis.PassingTaints)
	b.zones = b.nodes.Zones(options.Analysis.ZoneLabel)
	for _, w := range spread.Analyze(b.Snapshot, options.Analysis).Workloads {
		b.workloads[w.Workload] = w
	}
	return b
}

func (b *base) workloadOf(pod *model.Pod) model.Workload {
	name, _ := b.WorkloadOf(pod.Template)
	return name
}

func byName(a, b *model.Pod) int {
	return strings.Compare(a.Name, b.Name)
}

// applied returns the cluster with the manifests' budgets, and with these pods in place of those that their workloads have.
func (l *linter) applied(b *base, pods map[*workload][]*model.Pod) *model.Snapshot {
	after := *b.Snapshot
	// Each workload is judged at its minimum too, where a budget that closes is pdb_never_allows.
	after.Owners, after.Autoscalers = maps.Clone(b.Owners), nil
	replaced := map[model.Workload]bool{}
	for w := range pods {
		replaced[w.name()] = true
	}
	after.Pods = slices.DeleteFunc(slices.Clone(b.Pods), func(pod *model.Pod) bool { return replaced[b.workloadOf(pod)] })
	maps.DeleteFunc(after.Owners, func(_ types.UID, owner *model.Owner) bool {
		name, wants := owner.WantsPods()
		return wants && replaced[name]
	})
	made := map[*model.Pod]*workload{}
	for w, own := range pods {
		after.Pods = append(after.Pods, own...)
		for _, pod := range own {
			made[pod] = w
		}
		for _, owner := range b.makeOwners(w, len(own)) {
			after.Owners[owner.UID] = owner
		}
	}

	live := map[string][]*model.Pod{}
	for _, pod := range after.Pods {
		if pod.Live() {
			live[pod.Namespace()] = append(live[pod.Namespace()], pod)
		}
	}
	indexes := map[string]*placement.SelectorIndex[*model.Pod]{}
	// Any number of budgets can share a selector.
	selections := map[[2]string]selection{}
	selected := func(budget *model.Budget) selection {
		if budget.Selector == nil {
			return selection{}
		}
		return placement.Remember(selections, [2]string{budget.Namespace, budget.Selector.Text}, func() selection {
			index := placement.Remember(indexes, budget.Namespace, func() *placement.SelectorIndex[*model.Pod] {
				return placement.NewSelectorIndex(live[budget.Namespace], func(pod *model.Pod) labels.Set { return pod.Labels.Set })
			})
			return newSelection(index.Selected(budget.Selector), made)
		})
	}

	after.Budgets = nil
	given := map[model.Key]bool{}
	for _, manifest := range l.budgets {
		written := &policyv1.PodDisruptionBudget{ObjectMeta: manifest.meta, Spec: manifest.spec}
		budget := b.converter.Convert(written).(*model.Budget)
		covered := selected(budget)
		manifest.selects, manifest.unsized = manifest.selects || covered.pods > 0, covered.unsized
		after.Budgets = append(after.Budgets, withStatus(*budget, covered))
		given[model.Key{Namespace: budget.Namespace, Name: budget.Name}] = true
	}
	for _, budget := range b.Budgets {
		if given[model.Key{Namespace: budget.Namespace, Name: budget.Name}] {
			continue
		}
		if covered := selected(budget); covered.made {
			budget = withStatus(*budget, covered)
		}
		after.Budgets = append(after.Budgets, budget)
	}
	return &after
}

// selection sums up the pods under a budget.
type selection struct {
	pods int
	// These say that some pod is made from a manifest, is of an unsized workload, or has an owner with no scale.
	made, unsized, unscalable bool
}

func newSelection(pods []*model.Pod, made map[*model.Pod]*workload) selection {
	s := selection{pods: len(pods)}
	for _, pod := range pods {
		if w := made[pod]; w != nil {
			s.made, s.unsized = true, s.unsized || w.unsized
		}
		s.unscalable = s.unscalable || pod.Template.Controller.Kind == "Job" || pod.Template.Controller.Kind == "DaemonSet"
	}
	return s
}

// withStatus gives a budget the status that the disruption controller would, with all its pods healthy.
func withStatus(budget model.Budget, covered selection) *model.Budget {
	budget.Expected, budget.DesiredHealthy = covered.pods, budget.DesiredHealthyOf(covered.pods)
	needsScale := budget.MaxUnavailable != nil || budget.MinAvailable != nil && budget.MinAvailable.Type == intstr.String
	budget.SyncFailed = needsScale && covered.unscalable
	budget.Allowed = max(budget.Expected-budget.DesiredHealthy, 0)
	if budget.SyncFailed {
		budget.Allowed = 0
	}
	return &budget
}
