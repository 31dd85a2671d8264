package lint

import (
	"cmp"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// readCluster notes what there is before any workload is applied.
func (l *linter) readCluster() {
	l.before = l.applySurroundings(ptr.Deref(l.Cluster, model.Snapshot{}))
	l.zones = placement.NewNodes(l.before.Nodes, l.Analysis.PassingTaints).Zones(l.Analysis.ZoneLabel)
	l.analysis = spread.Analyze(l.before, l.Analysis)

	// A manifest takes the place of the object that has its name.
	uids := map[model.Workload]types.UID{}
	for _, owner := range l.before.Owners {
		if name, wants := owner.WantsPods(); wants {
			uids[name] = owner.UID
		}
	}
	for _, pod := range l.before.Pods {
		name, uid := l.before.WorkloadOf(pod.Template)
		uids[name] = cmp.Or(uids[name], uid)
	}
	for _, w := range l.workloads {
		w.meta.UID = cmp.Or(uids[w.name()], types.UID(fmt.Sprint("manifest/", w.identity())))
		w.owner, l.byName[w.name()] = w.convert(&l.converter), w
		w.sample = l.makePods(w, thisRevision, 1)[0]
	}
}

// markMissingClaims finds those that a manifest mounts, and of which neither the cluster nor the manifests show a sign.
func (l *linter) markMissingClaims() {
	seen := map[model.Key]bool{}
	for _, volume := range l.before.Volumes {
		seen[volume.Claim] = true
	}
	for _, pod := range l.before.Pods {
		for _, name := range pod.Claims {
			claim := model.Key{Namespace: pod.Namespace(), Name: name}
			seen[claim] = seen[claim] || pod.Node != ""
		}
	}
	for _, w := range l.workloads {
		spec := w.owner.Detail
		for _, template := range spec.ClaimTemplates {
			for ordinal := range w.replicas {
				seen[model.Key{Namespace: w.meta.Namespace, Name: template.For(fmt.Sprint(w.meta.Name, "-", spec.FirstOrdinal+ordinal))}] = true
			}
		}
	}
	for _, w := range l.workloads {
		for _, name := range w.owner.Detail.Claims {
			if claim := (model.Key{Namespace: w.meta.Namespace, Name: name}); !seen[claim] && l.before.Claims[claim] == nil && !model.IsInlineDisk(name) {
				l.before.Claims[claim] = &model.Claim{Key: claim, Gone: true}
			}
		}
	}
}

// manifestOf is nil for a pod whose workload is not among the manifests.
func (l *linter) manifestOf(snapshot *model.Snapshot, pod *model.Pod) *workload {
	name, _ := snapshot.WorkloadOf(pod.Template)
	return l.byName[name]
}

// atSize is the cluster with no node, and with so many new pods in place of those that each workload has.
func (l *linter) atSize(size func(*workload) int) *model.Snapshot {
	after := *l.before
	after.Nodes, after.Owners = nil, overlaid(after.Owners, nil)
	after.Pods = slices.DeleteFunc(slices.Clone(after.Pods), func(pod *model.Pod) bool { return l.manifestOf(l.before, pod) != nil })
	for _, w := range l.workloads {
		after.Pods = append(after.Pods, l.makePods(w, thisRevision, size(w))...)
		after.Owners[w.meta.UID] = w.revision(thisRevision, size(w)).Owner
	}
	l.applyBudgets(&after)
	return &after
}

// applyBudgets adds the manifests' budgets, and gives a new status to each that selects the pods of a manifest.
func (l *linter) applyBudgets(after *model.Snapshot) {
	indexes := indexPods(slices.DeleteFunc(slices.Clone(after.Pods), func(pod *model.Pod) bool { return pod.Terminating }))
	type selection struct {
		status *model.Budget
		// These say that it has some pod, one of a manifest, and one of an unsized workload.
		some, made, unsized bool
	}
	failing := map[model.Key]bool{}
	for _, b := range l.before.Budgets {
		failing[model.Key{Namespace: b.Namespace, Name: b.Name}] = b.SyncFailed
	}
	// Any number of budgets can be alike but for their names.
	selections := map[[5]string]*selection{}
	sync := func(b model.Budget) (*model.Budget, *selection) {
		if b.Selector == nil || indexes[b.Namespace] == nil {
			return &b, &selection{}
		}
		b.SyncFailed = failing[model.Key{Namespace: b.Namespace, Name: b.Name}]
		key := [5]string{b.Namespace, b.Selector.Text, b.MinAvailable.String(), b.MaxUnavailable.String(), fmt.Sprint(b.SyncFailed)}
		s := placement.Remember(selections, key, func() *selection {
			pods := indexes[b.Namespace].Selected(b.Selector)
			s := &selection{status: sim.SyncBudget(&b, pods), some: len(pods) > 0}
			for _, pod := range pods {
				if w := l.manifestOf(after, pod); w != nil {
					s.made, s.unsized = true, s.unsized || w.unsized
				}
			}
			return s
		})
		b.Expected, b.DesiredHealthy, b.Allowed, b.SyncFailed = s.status.Expected, s.status.DesiredHealthy, s.status.Allowed, s.status.SyncFailed
		return &b, s
	}

	var budgets []*model.Budget
	for _, manifest := range l.budgets {
		written := &policyv1.PodDisruptionBudget{ObjectMeta: manifest.meta, Spec: manifest.spec}
		budget, s := sync(*l.converter.Convert(written).(*model.Budget))
		manifest.selects, manifest.unsized = manifest.selects || s.some, s.unsized
		budgets = append(budgets, budget)
	}
	given := l.budgetsByName()
	for _, budget := range after.Budgets {
		if synced, s := sync(*budget); s.made {
			budget = synced
		}
		if given[model.Key{Namespace: budget.Namespace, Name: budget.Name}] == nil {
			budgets = append(budgets, budget)
		}
	}
	after.Budgets = budgets
}

func (m *Manifests) budgetsByName() map[model.Key]*budget {
	byName := map[model.Key]*budget{}
	for _, b := range m.budgets {
		byName[model.Key{Namespace: b.meta.Namespace, Name: b.meta.Name}] = b
	}
	return byName
}

// indexPods gives an index for each namespace that has pods.
func indexPods(pods []*model.Pod) map[string]*placement.SelectorIndex[*model.Pod] {
	byNamespace, indexes := map[string][]*model.Pod{}, map[string]*placement.SelectorIndex[*model.Pod]{}
	for _, pod := range pods {
		byNamespace[pod.Namespace()] = append(byNamespace[pod.Namespace()], pod)
	}
	for namespace, pods := range byNamespace {
		indexes[namespace] = placement.NewSelectorIndex(pods, func(pod *model.Pod) labels.Set { return pod.Labels.Set })
	}
	return indexes
}
