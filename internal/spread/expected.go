package spread

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// PoolZones are the zones in which one node pool ought to have nodes.
type PoolZones struct {
	Selector labels.Selector
	Zones    []string
}

// ParsePoolZones reads SELECTOR:ZONES, as in pool=spot:a,b.
func ParsePoolZones(text string) (PoolZones, error) {
	selector, zones, _ := strings.Cut(text, ":")
	pool := PoolZones{Zones: strings.Fields(strings.ReplaceAll(zones, ",", " "))}
	if strings.TrimSpace(selector) == "" || len(pool.Zones) == 0 {
		return pool, fmt.Errorf("%q is not a node selector, a colon and zones, as in pool=spot:a,b", text)
	}
	for _, zone := range pool.Zones {
		if faults := validation.IsValidLabelValue(zone); len(faults) > 0 {
			return pool, fmt.Errorf("%q is not a zone: %s", zone, faults[0])
		}
	}
	var err error
	if pool.Selector, err = labels.Parse(selector); err != nil {
		return pool, fmt.Errorf("%q is not a node selector: %w", selector, err)
	}
	return pool, nil
}

// allZoneNames lists the zones that have nodes, are expected or are remembered.
func (a *analysis) allZoneNames() []string {
	lists := [][]string{a.zonesOf(a.nodes.All), a.options.ExpectedZones}
	if len(a.options.ExpectedZones) == 0 {
		lists = append(lists, a.options.Memory.Zones)
	}
	for _, pool := range a.options.ExpectedZonesFor {
		lists = append(lists, pool.Zones)
	}
	return sortedSet(lists...)
}

// expectedZones count for these pods even with no node that suits them. Pods that keep to
// pools with zones of their own get only those; any others also get the cluster's.
func (a *analysis) expectedZones(e *placement.Eligibility) []string {
	var expected []string
	outsidePools := e.Suited
	for i, pool := range a.options.ExpectedZonesFor {
		if nodes := a.poolNodes(i); nodes.Meets(e.Suited) || asksFor(e.Rules, pool.Selector) {
			expected, outsidePools = append(expected, pool.Zones...), outsidePools.Without(nodes)
		}
	}
	var remembered []string
	if len(expected) == 0 || !outsidePools.Empty() {
		expected = append(expected, a.options.ExpectedZones...)
		if len(a.options.ExpectedZones) == 0 {
			remembered = a.options.Memory.Suited[e.Rules.Digest]
		}
	}
	return sortedSet(remembered, slices.DeleteFunc(expected, func(zone string) bool { return !a.zones.Allows(e.Rules, zone) }))
}

func (a *analysis) poolNodes(pool int) placement.Set {
	return placement.Remember(a.pools, pool, func() placement.Set {
		nodes := a.nodes.None()
		for i, node := range a.nodes.List {
			if a.options.ExpectedZonesFor[pool].Selector.Matches(labels.Set(node.Labels)) {
				nodes.Add(i)
			}
		}
		return nodes
	})
}

// asksFor says whether the rules name the pool by its labels. That finds a pool which has no node just now.
func asksFor(rules *model.Rules, pool labels.Selector) bool {
	names := func(wanted labels.Set) bool { return pool.Matches(wanted) && !pool.Matches(labels.Set{}) }
	if rules.Affinity == nil {
		return names(rules.NodeSelector)
	}
	return slices.ContainsFunc(rules.Affinity.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		wanted := labels.Set{}
		for _, requirement := range term.MatchExpressions {
			if requirement.Operator == corev1.NodeSelectorOpIn && len(requirement.Values) == 1 {
				wanted[requirement.Key] = requirement.Values[0]
			}
		}
		return names(labels.Merge(wanted, rules.NodeSelector))
	})
}
