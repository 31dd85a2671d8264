package remedy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// HeldPod is a pod whose volume only some nodes can mount.
type HeldPod struct {
	Pod    *model.Pod
	Volume *model.Volume
	// Where names the volume's zone or node, or quotes its node affinity when no node meets that.
	Where string

	nodes placement.Set
}

// HeldPods lists them by name, once for each such volume.
func (c Case) HeldPods() []HeldPod {
	var held []HeldPod
	for _, pod := range c.Pods {
		for _, claim := range pod.Claims {
			volume := c.volumes[model.Key{Namespace: c.Namespace, Name: claim}]
			if volume != nil && volume.Reach != nil {
				nodes := c.Nodes.Selected(volume.Reach)
				held = append(held, HeldPod{pod, volume, c.whereIs(volume, nodes), nodes})
			}
		}
	}
	slices.SortStableFunc(held, func(a, b HeldPod) int { return strings.Compare(a.Pod.Name, b.Pod.Name) })
	return held
}

func (c Case) whereIs(volume *model.Volume, nodes placement.Set) string {
	domains := c.zones.Domains(nodes)
	zones := slices.Sorted(slices.Values(c.zones.Names(domains)))
	wholeZones := len(zones) > 0
	for _, zone := range zones {
		wholeZones = wholeZones && c.Nodes.WithLabel(c.zones.Key, zone).Without(nodes).Empty()
	}
	switch {
	case wholeZones:
		return "in " + terminal.Zone(strings.Join(zones, " or "))
	case nodes.Count() == 1:
		node := c.Nodes.List[slices.Collect(nodes.All())[0]]
		if len(zones) == 0 {
			return "on node " + node.Name
		}
		return "on node " + node.Name + " in " + terminal.Zone(zones[0])
	}
	return "on nodes with " + AffinityText(volume.Reach)
}

// volumesHold says whether the pods that would have to leave a domain cannot.
func (c Case) volumesHold(t *placement.Topology, domain string) bool {
	number, confined := t.Find(domain), map[*model.Pod]bool{}
	for _, held := range c.HeldPods() {
		confined[held.Pod] = confined[held.Pod] || t.Domains(held.nodes).Count() <= 1
	}
	inside, free := 0, 0
	for _, pod := range c.Pods {
		if node, known := c.Nodes.Number(pod.Node); known && number != placement.NoDomain && t.DomainOf(node) == number {
			inside++
			if !confined[pod] {
				free++
			}
		}
	}
	return inside > 0 && free == 0 || t == c.zones.Topology && c.Has(catalog.VolumePinned)
}

// holdings sums the held pods up by place, as in "2 pods in zone a".
func holdings(held []HeldPod) []string {
	pods := map[string]map[*model.Pod]bool{}
	for _, h := range held {
		placement.Remember(pods, h.Where, func() map[*model.Pod]bool { return map[*model.Pod]bool{} })[h.Pod] = true
	}
	places := slices.Sorted(maps.Keys(pods))
	for i, where := range places {
		places[i] = terminal.Count(len(pods[where]), "pod") + " " + where
	}
	return places
}

func (c Case) moveData() string {
	// A constraint can count other workloads' pods, and the volumes be theirs.
	held := "Volumes hold the other pods that its constraint counts"
	if own := c.HeldPods(); len(own) > 0 {
		held = "Volumes hold " + terminal.Some(holdings(own))
	}
	if c.lacksAMember() {
		return held + ", and a new pod follows its volume. Not every member is ready, so stopping one to move its data " +
			"could lose the majority. Bring the others back first, and then ask again."
	}
	return held + ", and a new pod follows its volume. Move the data with the application's own tools, one member at a time, " +
		"to a new volume where pods are lacking. Its StorageClass needs volumeBindingMode: WaitForFirstConsumer."
}

// lacksAMember says that it is in a quorum, of which some member is not ready or has no pod.
func (c Case) lacksAMember() bool {
	return slices.ContainsFunc(c.Peers, func(set *spread.PeerSet) bool {
		return set.Quorum && (len(set.Pods) < set.Size || slices.ContainsFunc(set.Pods, func(pod *model.Pod) bool { return !pod.Ready }))
	})
}

func (c Case) reachVolumes() Remedy {
	stranded := slices.DeleteFunc(c.HeldPods(), func(held HeldPod) bool {
		return held.Pod.Node != "" || held.nodes.Meets(c.Nodes.Eligibility(held.Pod.Template.Rules).Usable())
	})
	if len(stranded) == 0 {
		return Remedy{Advice: "No usable node can mount all of the pod's volumes at once. Move their data to one place."}
	}
	return Remedy{Advice: "Volumes hold " + terminal.Some(holdings(stranded)) +
		". Bring up a node there that suits the pods, or restore the data into a new volume elsewhere."}
}

// AffinityText spells a node affinity in one line, and is empty for nil.
func AffinityText(affinity *corev1.NodeSelector) string {
	if affinity == nil {
		return ""
	}
	var terms []string
	for _, term := range affinity.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ","))))
		}
		terms = append(terms, "("+strings.Join(parts, " and ")+")")
	}
	return strings.Join(terms, " or ")
}
