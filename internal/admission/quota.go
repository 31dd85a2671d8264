package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// PodObjects counts pods for as long as they exist. Every other resource is given back once a deleted pod's grace period is over.
const PodObjects corev1.ResourceName = "count/pods"

// Quota is a ResourceQuota. Its amounts are in thousandths of a CPU, and in whole units of anything else.
type Quota struct {
	*model.ResourceQuota
	// Resources are sorted, and each list of amounts is in their order.
	Resources []corev1.ResourceName
	// Spent is what is used in the snapshot.
	Spent []int64

	hard     []int64
	exceeded []*Refusal
}

// Charge is what one pod uses of one quota.
type Charge struct {
	*Quota
	Amounts []int64
	// unspecified is set if the quota bounds a request or limit that the pod does not state.
	unspecified *Refusal
}

// Exceeds refuses the pod if it would take what is spent past the quota.
func (c Charge) Exceeds(spent []int64) *Refusal {
	for i, amount := range c.Amounts {
		if amount > 0 && spent[i]+amount > c.hard[i] {
			return c.exceeded[i]
		}
	}
	return nil
}

// Allows gives the quota's bound on one of its Resources.
func (q *Quota) Allows(resource int) int64 {
	return q.hard[resource]
}

// With returns the ResourceQuota with a new status.
func (q *Quota) With(spent []int64) *model.ResourceQuota {
	changed := *q.ResourceQuota
	changed.Used = corev1.ResourceList{}
	for i, name := range q.Resources {
		changed.Used[name] = *resource.NewScaledQuantity(spent[i], ScaleOf(name))
	}
	return &changed
}

// ScaleOf is the unit in which a resource is counted.
func ScaleOf(name corev1.ResourceName) resource.Scale {
	if name == corev1.ResourceCPU || name == corev1.ResourceRequestsCPU || name == corev1.ResourceLimitsCPU {
		return resource.Milli
	}
	return 0
}

// amountOf stays far enough below the largest number for sums not to overflow.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	const most = 1 << 52
	if quantity.CmpInt64(most) > 0 {
		return most * 1000
	}
	return quantity.ScaledValue(ScaleOf(name))
}

func (c *Chain) readQuotas() {
	uncounted := map[string]bool{}
	for _, key := range slices.SortedFunc(maps.Keys(c.snapshot.ResourceQuotas), model.Key.Compare) {
		q := &Quota{ResourceQuota: c.snapshot.ResourceQuotas[key]}
		q.Resources = slices.Sorted(maps.Keys(q.Hard))
		for _, name := range q.Resources {
			hard := q.Hard[name]
			q.hard, q.Spent = append(q.hard, amountOf(name, hard)), append(q.Spent, amountOf(name, q.Used[name]))
			q.exceeded = append(q.exceeded, &Refusal{
				Kind: KindResourceQuota, Key: key, Resource: name, Full: true,
				Sentence: fmt.Sprintf("The ResourceQuota %s refuses new pods, because they would take %s past its %s.", key, name, &hard),
			})
		}
		if c.quotas[key.Namespace] = append(c.quotas[key.Namespace], q); !q.Counted() {
			uncounted[key.Namespace] = true
		}
	}
	if len(uncounted) > 0 {
		c.count(uncounted)
	}
}

// Usage is what objects other than pods take of a quota.
type Usage map[corev1.ResourceName]int64

// AddClaim counts one that is made from the template, under every name by which a quota can bound it.
func (u Usage) AddClaim(template model.ClaimTemplate) {
	u["count/persistentvolumeclaims"]++
	for _, class := range []corev1.ResourceName{"", corev1.ResourceName(template.StorageClass + ".storageclass.storage.k8s.io/")} {
		u[class+corev1.ResourcePersistentVolumeClaims]++
		u[class+corev1.ResourceRequestsStorage] += template.Bytes
	}
}

// Exceeds refuses objects that would take one of a namespace's quotas past a bound.
func (c *Chain) Exceeds(namespace string, usage Usage) *Refusal {
	for _, q := range c.quotas[namespace] {
		for i, name := range q.Resources {
			if usage[name] > 0 && q.Spent[i]+usage[name] > q.hard[i] {
				return q.exceeded[i]
			}
		}
	}
	return nil
}

// count stands in for the quota controller, where a quota is new or is a manifest.
func (c *Chain) count(namespaces map[string]bool) {
	for _, pod := range c.snapshot.Pods {
		if !namespaces[pod.Namespace()] {
			continue
		}
		for _, charge := range c.Charges(pod.Template) {
			for i, name := range charge.Resources {
				if _, counted := charge.Used[name]; !counted && (!pod.Finished || name == PodObjects) {
					charge.Spent[i] += charge.Amounts[i]
				}
			}
		}
	}
}

// Charges lists what a pod uses of each quota that covers it.
func (c *Chain) Charges(template *model.Template) []Charge {
	quotas := c.quotas[template.Namespace]
	if len(quotas) == 0 {
		return nil
	}
	charges, known := c.charges[template]
	if known {
		return charges
	}
	pod, usage := c.sized(template)
	for _, q := range quotas {
		if slices.ContainsFunc(q.Scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(scope, template, pod) }) {
			continue
		}
		charge := Charge{Quota: q, Amounts: make([]int64, len(q.Resources))}
		for i, name := range q.Resources {
			if charge.Amounts[i] = amountOf(name, usage[name]); charge.unspecified == nil && leavesUnspecified(pod, name) {
				charge.unspecified = &Refusal{
					Kind: KindResourceQuota, Key: q.Key, Resource: name,
					Sentence: fmt.Sprintf("The ResourceQuota %s refuses new pods, because it bounds %s and a container states none.", q.Key, name),
				}
			}
		}
		charges = append(charges, charge)
	}
	c.charges[template] = charges
	return charges
}

// size is some pod of a size, and what each such pod uses.
type size struct {
	pod   *corev1.Pod
	usage corev1.ResourceList
}

// sized spares most of a forecast's garbage, as a cluster's pods come in few sizes. It keeps only so many, as each is large.
func (c *Chain) sized(template *model.Template) (*corev1.Pod, corev1.ResourceList) {
	const mostSizes = 256
	s, known := c.sizes[template.Size]
	if !known {
		s.pod = &corev1.Pod{Spec: template.Admitted.Decode().Spec}
		if s.usage = usageOf(s.pod); len(c.sizes) < mostSizes {
			c.sizes[template.Size] = s
		}
	}
	return s.pod, s.usage
}

// usageOf has each amount under every name by which a quota can bound it.
func usageOf(pod *corev1.Pod) corev1.ResourceList {
	one := *resource.NewQuantity(1, resource.DecimalSI)
	usage := corev1.ResourceList{corev1.ResourcePods: one, PodObjects: one}
	overcommitted := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if usage["requests."+name] = amount; slices.Contains(overcommitted, name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			usage[name] = amount
		}
	}
	for name, amount := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		if slices.Contains(overcommitted, name) {
			usage["limits."+name] = amount
		}
	}
	return usage
}

// leavesUnspecified follows the rule that a quota on CPU or memory wants each container to state it, unless the pod as a whole does.
func leavesUnspecified(pod *corev1.Pod, bounded corev1.ResourceName) bool {
	text, ofLimits := strings.CutPrefix(strings.TrimPrefix(string(bounded), "requests."), "limits.")
	name := corev1.ResourceName(text)
	if name != corev1.ResourceCPU && name != corev1.ResourceMemory || resourcehelper.IsPodLevelResourcesSet(pod) {
		return false
	}
	return slices.ContainsFunc(containersOf(&pod.Spec), func(container *corev1.Container) bool {
		_, requested := container.Resources.Requests[name]
		_, limited := container.Resources.Limits[name]
		return ofLimits && !limited || !requested
	})
}

func inScope(scope corev1.ScopedResourceSelectorRequirement, template *model.Template, pod *corev1.Pod) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return bestEffort(pod) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(slices.Concat(template.Affinity, template.AntiAffinity), func(term model.AffinityTerm) bool { return term.NamesNamespaces })
	case corev1.ResourceQuotaScopePriorityClass:
		switch named := slices.Contains(scope.Values, template.PriorityClass); scope.Operator {
		case corev1.ScopeSelectorOpIn:
			return named
		case corev1.ScopeSelectorOpNotIn:
			return !named
		}
		return (template.PriorityClass != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}

func bestEffort(pod *corev1.Pod) bool {
	options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
	requests, limits := resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options)
	return requests.Cpu().IsZero() && requests.Memory().IsZero() && limits.Cpu().IsZero() && limits.Memory().IsZero()
}
