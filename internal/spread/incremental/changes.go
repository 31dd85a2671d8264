package incremental

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// changes are the objects that only one of two snapshots has. The model's values are
// never changed once made, so an updated object is here twice.
type changes struct {
	pods    []*model.Pod
	budgets []*model.Budget
	owners  map[types.UID]bool
	// namespaces had a change to their own object, or to one in them that is not a pod or a budget.
	namespaces map[string]bool
	// spent has those in which a quota's status has changed.
	spent map[string]bool
	// everything says that a change can reach any namespace.
	everything bool
}

func compare(before, after *model.Snapshot) changes {
	if len(inOnlyOneList(before.Nodes, after.Nodes)) > 0 || !maps.Equal(before.NodePools, after.NodePools) || admissionChanged(before, after) {
		return changes{everything: true}
	}
	c := changes{
		pods: changedPods(before.Pods, after.Pods), budgets: inOnlyOneList(before.Budgets, after.Budgets),
		owners: map[types.UID]bool{}, namespaces: map[string]bool{}, spent: map[string]bool{},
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
	// An autoscaler's status changes all the time, and has no bearing on the analysis.
	bounds := map[model.Autoscaler]int{}
	for _, a := range inOnlyOneList(before.Autoscalers, after.Autoscalers) {
		bounds[model.Autoscaler{Namespace: a.Namespace, Name: a.Name, TargetKind: a.TargetKind, TargetName: a.TargetName, Min: a.Min}]++
	}
	for autoscaler, versions := range bounds {
		if versions == 1 {
			c.namespaces[autoscaler.Namespace] = true
		}
	}
	for _, service := range inOnlyOneMap(before.Services, after.Services) {
		c.namespaces[service.Namespace] = true
	}
	for _, limitRange := range inOnlyOneMap(before.LimitRanges, after.LimitRanges) {
		c.namespaces[limitRange.Namespace] = true
	}
	for _, revision := range inOnlyOneMap(before.ControllerRevisions, after.ControllerRevisions) {
		c.namespaces[revision.Namespace] = true
	}
	c.compareQuotas(before.ResourceQuotas, after.ResourceQuotas)
	return c
}

// admissionChanged looks at what can refuse the pods of any namespace.
func admissionChanged(before, after *model.Snapshot) bool {
	existence := func(a, b *model.Service) bool {
		return (a == nil) != (b == nil) || a != nil && (a.Selector == nil) != (b.Selector == nil)
	}
	watched := []model.Key{{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}}
	for _, configuration := range after.WebhookConfigurations {
		for _, webhook := range configuration.Webhooks {
			watched = append(watched, webhook.Service)
		}
	}
	return !maps.Equal(before.WebhookConfigurations, after.WebhookConfigurations) || !maps.Equal(before.PriorityClasses, after.PriorityClasses) ||
		!maps.Equal(before.RuntimeClasses, after.RuntimeClasses) ||
		!slices.EqualFunc(before.Gaps, after.Gaps, func(a, b model.Gap) bool { return a.Code == b.Code }) ||
		slices.ContainsFunc(watched, func(key model.Key) bool { return existence(before.Services[key], after.Services[key]) })
}

// compareQuotas passes over a new status, which comes with every pod. Unless that is overdrawn, a like pod fits where one goes.
func (c *changes) compareQuotas(before, after map[model.Key]*model.ResourceQuota) {
	for _, quota := range inOnlyOneMap(before, after) {
		was, is := before[quota.Key], after[quota.Key]
		c.spent[quota.Namespace] = true
		if was == nil || is == nil || !was.Counted() || !equality.Semantic.DeepEqual(was.Hard, is.Hard) || !reflect.DeepEqual(was.Scopes, is.Scopes) ||
			!slices.Equal(was.Overdrawn(), is.Overdrawn()) {
			c.namespaces[quota.Namespace] = true
		}
	}
	// What has no status yet is counted from all the pods of its namespace.
	for _, quota := range after {
		if !quota.Counted() {
			c.namespaces[quota.Namespace] = true
		}
	}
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
	if len(changed) == 0 && len(before) == len(after) {
		return nil
	}
	for key, object := range after {
		if before[key] != object {
			changed = append(changed, object)
		}
	}
	return changed
}
