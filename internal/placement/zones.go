package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Zones is the topology of the zone label, which also knows the other names for the zone.
type Zones struct {
	*Topology
	aliases map[string]bool
}

// Zones gives the zones that a label names.
func (n *Nodes) Zones(key string) *Zones {
	return &Zones{n.Topology(key), map[string]bool{key: true, corev1.LabelHostname: false}}
}

// NamedBy says whether a label is the zone label or another name for it, such as AWS's
// zone ID: every node with a zone carries it, and it maps one to one onto two or more zones.
func (z *Zones) NamedBy(key string) bool {
	return Remember(z.aliases, key, func() bool {
		zoneOf := map[string]string{}
		for zone, nodes := range z.nodes.byValue(z.Key) {
			value := z.nodes.List[nodes[0]].Labels[key]
			if _, taken := zoneOf[value]; taken || !z.nodes.WithLabel(z.Key, zone).Without(z.nodes.WithLabel(key, value)).Empty() {
				return false
			}
			zoneOf[value] = zone
		}
		return len(zoneOf) >= 2
	})
}

// Allows applies only what the rules say about the zone, under any of its names. The zone need have no node.
func (z *Zones) Allows(rules *model.Rules, zone string) bool {
	excludes := func(requirement corev1.NodeSelectorRequirement) bool {
		return z.NamedBy(requirement.Key) && !z.meets(requirement, zone)
	}
	for key, value := range rules.NodeSelector {
		if excludes(corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}) {
			return false
		}
	}
	return rules.Affinity == nil || slices.ContainsFunc(rules.Affinity.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchExpressions)+len(term.MatchFields) > 0 && !slices.ContainsFunc(term.MatchExpressions, excludes)
	})
}

func (z *Zones) meets(requirement corev1.NodeSelectorRequirement, zone string) bool {
	if requirement.Key == z.Key {
		return labelTest(requirement)(zone)
	}
	if domain := z.Find(zone); domain != NoDomain {
		return labelTest(requirement)(z.nodes.List[domain].Labels[requirement.Key])
	}
	// No node says what the zone's other name is. It can be any that no other zone has.
	if requirement.Operator == corev1.NodeSelectorOpIn {
		return slices.ContainsFunc(requirement.Values, func(value string) bool { return z.nodes.byValue(requirement.Key)[value] == nil })
	}
	return requirement.Operator != corev1.NodeSelectorOpDoesNotExist
}
