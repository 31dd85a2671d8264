package incremental

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// changes are the objects that only one of two snapshots has. The model's values are
// never changed once made, so an updated object is here twice.
type changes struct {
	pods    []*model.Pod
	budgets []*model.Budget
	owners  map[types.UID]bool
	// namespaces had a change to their own object, an owner, a volume or an autoscaler.
	namespaces map[string]bool
	// everything says that a change can reach any namespace.
	everything bool
}

func compare(before, after *model.Snapshot) changes {
	if len(inOnlyOneList(before.Nodes, after.Nodes)) > 0 {
		return changes{everything: true}
	}
	c := changes{
		pods: changedPods(before.Pods, after.Pods), budgets: inOnlyOneList(before.Budgets, after.Budgets),
		owners: map[types.UID]bool{}, namespaces: map[string]bool{},
	}
	c.everything = slices.ContainsFunc(c.pods, func(pod *model.Pod) bool { return reachesOtherNamespaces(pod.Template) })
	for _, owner := range inOnlyOneMap(before.Owners, after.Owners) {
		c.owners[owner.UID], c.namespaces[owner.Namespace] = true, true
	}
	for _, namespace := range inOnlyOneMap(before.Namespaces, after.Namespaces) {
		c.namespaces[namespace.Name] = true
	}
	for _, volume := range inOnlyOneList(before.Volumes, after.Volumes) {
		c.namespaces[volume.Claim.Namespace] = true
	}
	for _, autoscaler := range inOnlyOneList(before.Autoscalers, after.Autoscalers) {
		c.namespaces[autoscaler.Namespace] = true
	}
	return c
}

// changedPods is exact for pods in a Store's order. In any other it gives too many, which only costs time.
func changedPods(before, after []*model.Pod) []*model.Pod {
	var changed []*model.Pod
	for len(before) > 0 && len(after) > 0 {
		old, pod := before[0], after[0]
		if old == pod {
			before, after = before[1:], after[1:]
			continue
		}
		order := cmp.Or(strings.Compare(old.Namespace(), pod.Namespace()), strings.Compare(old.Name, pod.Name))
		if order <= 0 {
			changed, before = append(changed, old), before[1:]
		}
		if order >= 0 {
			changed, after = append(changed, pod), after[1:]
		}
	}
	return slices.Concat(changed, before, after)
}

func inOnlyOneList[T any](before, after []*T) []*T {
	gone := make(map[*T]bool, len(before))
	for _, object := range before {
		gone[object] = true
	}
	var changed []*T
	for _, object := range after {
		if !gone[object] {
			changed = append(changed, object)
		}
		delete(gone, object)
	}
	for object := range gone {
		changed = append(changed, object)
	}
	return changed
}

func inOnlyOneMap[K comparable, T any](before, after map[K]*T) []*T {
	var changed []*T
	for key, object := range before {
		if after[key] != object {
			changed = append(changed, object)
		}
	}
	for key, object := range after {
		if before[key] != object {
			changed = append(changed, object)
		}
	}
	return changed
}
