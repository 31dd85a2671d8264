package forecast

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Exceeded names, by pool, the limit that an autoscaler would pass with a copy of each of these nodes.
func (f *Forecaster) Exceeded(like []*model.Node) map[string]corev1.ResourceName {
	exceeded, limits := map[string]corev1.ResourceName{}, f.autoscaled.Exceeded(f.cluster.State, like)
	for _, node := range like {
		if limit := limits[f.autoscaled.Keeping(node)]; limit != "" {
			exceeded[f.PoolOf(node)] = limit
		}
	}
	return exceeded
}

// KarpenterWaits finds what would keep Karpenter from replacing an upgrade's nodes, though no PodDisruptionBudget does.
func (f *Forecaster) KarpenterWaits(snapshot *model.Snapshot, scenario Scenario) (gaps []model.Gap) {
	if scenario.Mode != catalog.ModeUpgraded {
		return nil
	}
	chosen, karpenters, protected, frozen := sets.New(scenario.Nodes...), sets.New[string](), sets.New[string](), sets.New[string]()
	var surge []*model.Node
	members := map[string]int{}
	for _, node := range f.cluster.State.Nodes.List {
		name := node.Labels[catalog.KarpenterPoolLabel]
		if name == "" || !chosen.Has(node.Name) {
			continue
		}
		karpenters.Insert(node.Name)
		if members[name]++; members[name] <= scenario.Strategy.Surge {
			surge = append(surge, node)
		}
		if node.DoNotDisrupt {
			protected.Insert("the node " + node.Name)
		}
		if pool := snapshot.NodePools[name]; pool != nil && pool.Frozen {
			frozen.Insert(name)
		}
	}
	for _, pod := range snapshot.Pods {
		if karpenters.Has(pod.Node) && pod.Live() && pod.Detail != nil && strings.HasPrefix(pod.Detail.DoNotDisrupt, "karpenter.sh/") {
			w, _ := snapshot.WorkloadOf(pod.Template)
			protected.Insert(w.Namespace + "/" + cmp.Or(w.Name, w.Type+"s"))
		}
	}
	for _, gap := range snapshot.Gaps {
		if gap.Code == "nodepools" && karpenters.Len() > 0 {
			gap.Subject = "whether Karpenter's limits and budgets allow it (nodepools)"
			gaps = append(gaps, gap)
		}
	}
	if names := terminal.Some(sets.List(protected)); protected.Len() > 0 {
		gaps = append(gaps, model.Gap{
			Code: "do_not_disrupt", Subject: "whether Karpenter would wait for " + names,
			Lack:   "Karpenter replaces no node that asks not to be disrupted, or whose pod does: " + names,
			Supply: "If Karpenter is to replace these nodes, take the annotation karpenter.sh/do-not-disrupt off first.",
		})
	}
	if names := terminal.Some(sets.List(frozen)); frozen.Len() > 0 {
		gaps = append(gaps, model.Gap{
			Code: "nodepool_budget", Subject: "whether Karpenter would begin on the NodePool " + names,
			Lack:   "A disruption budget of the NodePool " + names + " allows no node",
			Supply: "If Karpenter is to replace its nodes, raise that budget above 0 first.",
		})
	}
	if full := sets.KeySet(f.Exceeded(surge)); full.Len() > 0 {
		names := terminal.Some(sets.List(full))
		gaps = append(gaps, model.Gap{
			Code: "nodepool_limit", Subject: "whether the pool " + names + " gets its surge nodes", Stops: []string{catalog.DrainBlocked, catalog.NotRecovered},
			Lack: "Surge nodes would take the pool " + names + " past its limits", Supply: "Raise the NodePool's limits first.",
		})
	}
	return gaps
}
