package placement

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// This file reads Karpenter's NodePools as Karpenter does.

// karpentersNodes lists them by NodePool.
func karpentersNodes(nodes *Nodes) map[string][]int {
	members := map[string][]int{}
	for i, node := range nodes.List {
		if name := node.NodePool(); name != "" {
			members[name] = append(members[name], i)
		}
	}
	return members
}

// assumedNodePool has the labels that all the members share.
func assumedNodePool(nodes *Nodes, members []int) *model.NodePool {
	first := nodes.Copy(nodes.List[members[0]])
	pool := &model.NodePool{Name: first.NodePool(), Taints: first.Taints}
	for _, key := range slices.Sorted(maps.Keys(first.Labels)) {
		differs := func(node int) bool { return nodes.List[node].Labels[key] != first.Labels[key] }
		if !namesPlace(key) && !slices.ContainsFunc(members, differs) {
			pool.Requirements = append(pool.Requirements,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{first.Labels[key]}})
		}
	}
	return pool
}

// karpentersMachines has one node of each kind that Karpenter has made, which shows that the cloud has that kind.
func karpentersMachines(nodes *Nodes) (machines []int) {
	seen := map[string]bool{}
	for i, node := range nodes.List {
		if node.NodePool() != "" && node.Ready && !seen[kindOf(node)] {
			seen[kindOf(node)], machines = true, append(machines, i)
		}
	}
	return machines
}

// fromNodePool offers, in each zone that the pool allows, its own kinds of node and those of other pools that meet its requirements.
func (pools *Pools) fromNodePool(pool *Pool, own, machines []int) (offers []*Offer) {
	spec, nodes, zoneKey := pool.NodePool, pools.zones.nodes, pools.zones.Key
	// A pool mostly names no zones, and then may use any that the cluster does.
	zones := append(pools.zones.Names(pools.zones.Domains(nodes.All)), valuesNamed(spec.Requirements, zoneKey)...)
	pool.zones = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(zones))), func(zone string) bool {
		return !allMeet(spec.Requirements, zoneKey, zone)
	})

	byKind, types := map[string][]*Offer{}, map[string]bool{}
	for i, like := range slices.Concat(own, machines) {
		kind := kindOf(nodes.List[like])
		for _, requirement := range spec.Requirements {
			if !namesPlace(requirement.Key) {
				kind += " " + chosenValue(spec, nodes.List[like], requirement.Key)
			}
		}
		for _, offer := range Remember(byKind, kind, func() []*Offer {
			made := pools.inEachZone(pool, like)
			offers = append(offers, made...)
			return made
		}) {
			if types[offer.Node.Labels[corev1.LabelInstanceTypeStable]] = true; i < len(own) {
				offer.seen++
			}
		}
	}
	named := valuesNamed(spec.Requirements, corev1.LabelInstanceTypeStable)
	pool.allSeen = len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return !types[name] })
	return offers
}

func (pools *Pools) inEachZone(pool *Pool, like int) (offers []*Offer) {
	spec, nodes, zones := pool.NodePool, pools.zones.nodes, pool.zones
	if len(zones) == 0 && nodes.WithKey(pools.zones.Key).Empty() {
		zones = []string{""}
	}
	for _, zone := range zones {
		node := nodes.Copy(nodes.List[like])
		node.Taints, node.Preferences = spec.Taints, spec.Preferences
		// A label that someone put on one node is not on the next.
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return !fromProvider(key) })
		for _, requirement := range spec.Requirements {
			if value := chosenValue(spec, nodes.List[like], requirement.Key); value != "" {
				node.Labels[requirement.Key] = value
			}
		}
		pools.zones.Move(node, zone)
		if !slices.ContainsFunc(spec.Requirements, func(r corev1.NodeSelectorRequirement) bool {
			value, has := node.Labels[r.Key]
			return !meets(r, value, has)
		}) {
			offers = append(offers, &Offer{Node: node, Like: like})
		}
	}
	return offers
}

// chosenValue is the label that a node like another would have in the pool. Karpenter cannot choose what a machine is.
func chosenValue(spec *model.NodePool, like *model.Node, key string) string {
	value, has := like.Labels[key]
	if describesMachine(key) || has && allMeet(spec.Requirements, key, value) {
		return value
	}
	for _, named := range valuesNamed(spec.Requirements, key) {
		if allMeet(spec.Requirements, key, named) {
			return named
		}
	}
	return ""
}

func describesMachine(key string) bool {
	return key == corev1.LabelArchStable || key == corev1.LabelOSStable || strings.Contains(key, "/instance-") || strings.Contains(key, "/sku-")
}

func namesPlace(key string) bool {
	return strings.Contains(key, "zone") || strings.Contains(key, "region")
}

// wellKnown labels are those that a pod may ask for though the pool says nothing of them.
func wellKnown(key string) bool {
	return describesMachine(key) || namesPlace(key) && strings.Contains(key, "/") || strings.HasPrefix(key, "karpenter.") && key != catalog.KarpenterProvisionerLabel
}

func fromProvider(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return wellKnown(key) ||
		slices.Contains([]string{"kubernetes.io", "beta.kubernetes.io", "eks.amazonaws.com", "kubernetes.azure.com"}, domain)
}

func valuesNamed(requirements []corev1.NodeSelectorRequirement, key string) (values []string) {
	for _, requirement := range requirements {
		if requirement.Key == key && requirement.Operator == corev1.NodeSelectorOpIn {
			values = append(values, requirement.Values...)
		}
	}
	return values
}

func allMeet(requirements []corev1.NodeSelectorRequirement, key, value string) bool {
	return !slices.ContainsFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key && !meets(r, value, true) })
}

// meets knows the operators Gte and Lte too, which only Karpenter has.
func meets(requirement corev1.NodeSelectorRequirement, value string, has bool) bool {
	switch requirement.Operator {
	case corev1.NodeSelectorOpIn:
		return has && slices.Contains(requirement.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !has || !slices.Contains(requirement.Values, value)
	case corev1.NodeSelectorOpExists:
		return has
	case corev1.NodeSelectorOpDoesNotExist:
		return !has
	}
	number, err := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(requirement.Values, " "))
	if err != nil || boundErr != nil {
		return false
	}
	return number > bound && strings.HasPrefix(string(requirement.Operator), "Gt") ||
		number < bound && strings.HasPrefix(string(requirement.Operator), "Lt") ||
		number == bound && strings.HasSuffix(string(requirement.Operator), "te")
}

// mostAlternatives keeps many volumes, of several terms each, from multiplying without end.
const mostAlternatives = 256

// alternatives lists the sets of requirements of which a node must meet one, to suit a pod and reach its volumes.
func alternatives(rules *model.Rules, reaches ...*corev1.NodeSelector) [][]corev1.NodeSelectorRequirement {
	var selected []corev1.NodeSelectorRequirement
	for key, value := range rules.NodeSelector {
		selected = append(selected, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	all := [][]corev1.NodeSelectorRequirement{selected}
	for _, selector := range append(slices.Clip(reaches), rules.Affinity) {
		if selector == nil {
			continue
		}
		var narrowed [][]corev1.NodeSelectorRequirement
		for _, term := range selector.NodeSelectorTerms {
			for _, others := range all {
				if len(term.MatchFields) == 0 && len(term.MatchExpressions) > 0 && len(narrowed) < mostAlternatives {
					narrowed = append(narrowed, slices.Concat(others, term.MatchExpressions))
				}
			}
		}
		all = narrowed
	}
	return all
}

// CouldAdd says whether one of Karpenter's pools could now add a node that suits such pods and is within
// the reach of their volumes, if the cloud has the machine.
func CouldAdd(pools map[string]*model.NodePool, rules *model.Rules, reaches ...*corev1.NodeSelector) bool {
	for _, pool := range pools {
		full := false
		for name, limit := range pool.Limits {
			// A limit of 0 on a device only rules out the machines that have it.
			full = full || pool.Used[name] >= limit && !strings.Contains(string(name), "/")
		}
		if !pool.Idle && !full && compatible(pool, rules, reaches...) {
			return true
		}
	}
	return false
}

// compatible says whether some node could meet both the pool's requirements and the pod's rules.
func compatible(pool *model.NodePool, rules *model.Rules, reaches ...*corev1.NodeSelector) bool {
	defined := func(key string) bool {
		return wellKnown(key) || slices.ContainsFunc(pool.Requirements, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key })
	}
	lacksKey := func(key string) bool { return key != corev1.LabelHostname && !defined(key) }
	if !toleratesAll(rules, pool.Taints) || slices.ContainsFunc(rules.HardKeys, lacksKey) {
		return false
	}
	return slices.ContainsFunc(alternatives(rules, reaches...), func(wanted []corev1.NodeSelectorRequirement) bool {
		both := slices.Concat(pool.Requirements, wanted)
		return !slices.ContainsFunc(wanted, func(r corev1.NodeSelectorRequirement) bool {
			if !defined(r.Key) {
				return !meets(r, "", false)
			}
			named := valuesNamed(both, r.Key)
			return r.Operator == corev1.NodeSelectorOpDoesNotExist && !wellKnown(r.Key) ||
				len(named) > 0 && !slices.ContainsFunc(named, func(value string) bool { return allMeet(both, r.Key, value) })
		})
	})
}

func toleratesAll(rules *model.Rules, taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool { return !tolerates(rules, &taint) })
}
