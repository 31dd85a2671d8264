package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Bound is a field of a LimitRange's items.
type Bound string

// The bounds.
const (
	Min          Bound = "min"
	Max          Bound = "max"
	Ratio        Bound = "maxLimitRequestRatio"
	DefaultLimit Bound = "default"
)

// Of gives an item's list of that name.
func (b Bound) Of(item corev1.LimitRangeItem) corev1.ResourceList {
	return map[Bound]corev1.ResourceList{Min: item.Min, Max: item.Max, Ratio: item.MaxLimitRequestRatio, DefaultLimit: item.Default}[b]
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// defaultLimits puts today's defaults in place of those that the pod was once given.
func (c *Chain) defaultLimits(r *request) *Refusal {
	ranges := c.limitRanges[r.Namespace()]
	if len(ranges) == 0 && (!r.Template.Defaulted || !c.snapshot.Read("limitranges")) {
		return nil
	}
	before := r.spec().DeepCopy()
	model.DropLimitRangeDefaults(r.decoded)
	for _, limitRange := range ranges {
		// Within one LimitRange the last default counts.
		for _, item := range slices.Backward(limitRange.Limits) {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			for _, container := range containersOf(r.spec()) {
				fillIn(&container.Resources.Limits, item.Default)
				fillIn(&container.Resources.Requests, item.DefaultRequest)
				if name := aboveItsLimit(container.Resources, item.Default); name != "" {
					return limitRangeRefusal(limitRange, DefaultLimit, name, "its default limit of %s is below a container's request", name)
				}
			}
		}
	}
	r.mutated = !equality.Semantic.DeepEqual(before, r.spec())
	return nil
}

func fillIn(list *corev1.ResourceList, defaults corev1.ResourceList) {
	filled := corev1.ResourceList{}
	maps.Copy(filled, defaults)
	maps.Copy(filled, *list)
	*list = filled
}

func aboveItsLimit(resources corev1.ResourceRequirements, among corev1.ResourceList) corev1.ResourceName {
	for _, name := range slices.Sorted(maps.Keys(among)) {
		if asked := resources.Requests[name]; asked.Cmp(resources.Limits[name]) > 0 {
			return name
		}
	}
	return ""
}

// limitRanger holds each container, and the pod as a whole, to the bounds.
func (c *Chain) limitRanger(r *request) *Refusal {
	for _, limitRange := range c.limitRanges[r.Namespace()] {
		for _, item := range limitRange.Limits {
			var refusal *Refusal
			switch item.Type {
			case corev1.LimitTypeContainer:
				for _, container := range containersOf(r.spec()) {
					refusal = cmp.Or(refusal, outOfBounds(limitRange, item, container.Resources))
				}
			case corev1.LimitTypePod:
				pod, options := &corev1.Pod{Spec: *r.spec()}, resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
				whole := corev1.ResourceRequirements{Requests: resourcehelper.PodRequests(pod, options), Limits: resourcehelper.PodLimits(pod, options)}
				refusal = outOfBounds(limitRange, item, whole)
			}
			if refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func outOfBounds(limitRange *model.LimitRange, item corev1.LimitRangeItem, resources corev1.ResourceRequirements) *Refusal {
	each := strings.ToLower(string(item.Type))
	for _, name := range slices.Sorted(maps.Keys(item.Min)) {
		least := item.Min[name]
		asked, requested := resources.Requests[name]
		if limit, limited := resources.Limits[name]; !requested || asked.Cmp(least) < 0 || limited && limit.Cmp(least) < 0 {
			return limitRangeRefusal(limitRange, Min, name, "each %s must request at least %s of %s", each, &least, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(item.Max)) {
		most, asked := item.Max[name], resources.Requests[name]
		if limit, limited := resources.Limits[name]; !limited || limit.Cmp(most) > 0 || asked.Cmp(most) > 0 {
			return limitRangeRefusal(limitRange, Max, name, "each %s must have a limit of at most %s of %s", each, &most, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(item.MaxLimitRequestRatio)) {
		ratio, asked, limit := item.MaxLimitRequestRatio[name], resources.Requests[name], resources.Limits[name]
		if asked.IsZero() || limit.IsZero() || float64(limit.MilliValue())/float64(asked.MilliValue())*1000 > float64(ratio.MilliValue()) {
			return limitRangeRefusal(limitRange, Ratio, name, "each %s must have a limit of %s, of at most %s times its request", each, name, &ratio)
		}
	}
	return nil
}

func limitRangeRefusal(limitRange *model.LimitRange, bound Bound, name corev1.ResourceName, format string, args ...any) *Refusal {
	return &Refusal{
		Kind: KindLimitRange, Key: limitRange.Key, Resource: name, Bound: bound,
		Sentence: fmt.Sprintf("The LimitRange %s refuses new pods, because %s.", limitRange.Key, fmt.Sprintf(format, args...)),
	}
}
