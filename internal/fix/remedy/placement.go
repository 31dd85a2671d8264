package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// widestPeers is the set with most members for which the finding holds, or else the workload itself.
func (c Case) widestPeers(finding *catalog.Finding) *spread.PeerSet {
	sets := c.PeersWith(finding)
	if len(sets) == 0 {
		return c.Peers[0]
	}
	return slices.MaxFunc(sets, func(a, b *spread.PeerSet) int { return len(a.Members) - len(b.Members) })
}

// DescribePeers says who is in a set, and what makes them peers.
func (c Case) DescribePeers(set *spread.PeerSet) string {
	members := terminal.Some(workloads.Names(c.Namespace, set.Members))
	switch set.Kind {
	case spread.PeersOfRevision:
		return "revision " + set.Name
	case spread.PeersOfBudget:
		return members + ", under PDB " + set.Name
	case spread.PeersOfAntiAffinity:
		return members + ", whose anti-affinity selects " + cmp.Or(set.Name, "every pod")
	}
	return members
}

func (c Case) spreadOverZones(finding *catalog.Finding) Remedy {
	set := c.widestPeers(finding)
	r := Remedy{Advice: c.zoneObstacle(finding, set)}
	if r.Advice == "" {
		r = c.constrain(c.zones.Key, set)
	}
	if set.Kind != spread.PeersOfWorkload {
		r.Advice = fmt.Sprintf("Of the %s of %s, %s has %d. %s",
			terminal.Count(len(set.Pods), "pod"), c.DescribePeers(set), terminal.Zone(set.FullestZone), set.FullestZonePods, r.Advice)
	}
	return r
}

// zoneObstacle says what must change before a constraint could spread the pods, and is empty if nothing must.
func (c Case) zoneObstacle(finding *catalog.Finding, set *spread.PeerSet) string {
	var usable, down []string
	for _, zone := range c.Zones {
		if zone.Zone == set.FullestZone {
			continue
		}
		switch zone.State {
		case catalog.DomainUsable:
			usable = append(usable, zone.Zone)
		case catalog.DomainDown:
			down = append(down, zone.Zone)
		}
	}
	thenData := ""
	if c.volumesHold(c.zones.Topology, set.FullestZone) {
		thenData = " " + c.moveData()
	}
	switch {
	case len(usable) == 0 && len(down) > 0:
		return fmt.Sprintf("No node is up for it in %s. Bring those nodes back first: until then no pod can leave %s.%s",
			terminal.Some(down), set.FullestZone, thenData)
	case len(usable) == 0 && !c.allowsAnotherZone(set.FullestZone):
		return fmt.Sprintf("Its own rule on the zone keeps it in %s. Give one of the peers another zone.%s", set.FullestZone, thenData)
	case len(usable) == 0:
		return fmt.Sprintf("Only %s has nodes that suit it. Add such nodes in another zone: until then no constraint or eviction helps.%s",
			terminal.Zone(set.FullestZone), thenData)
	case finding == catalog.MajorityInOneZone && len(down) > 0 && len(usable) < 2:
		return fmt.Sprintf("No node is up for it in %s, and over two zones one always holds half or more. "+
			"Bring those nodes back first, and move no member meanwhile.", terminal.Some(down))
	case finding == catalog.MajorityInOneZone && set.Zones < 3:
		return "Over two zones, one always holds half or more. Add nodes that suit it in a third zone." + thenData
	case finding == catalog.MajorityInOneZone && !set.MajorityAvoidable():
		return fmt.Sprintf("With %d members in %d zones, one always holds half. Run an odd number of members.", set.Size, set.Zones)
	case len(down) > 0 && !finding.OfPeers:
		return fmt.Sprintf("No node is up for it in %s. Bring those nodes back first, and do not evict meanwhile.%s", terminal.Some(down), thenData)
	}
	return strings.TrimSpace(thenData)
}

func (c Case) allowsAnotherZone(home string) bool {
	rules := c.CommonestRules()
	others := c.zones.Names(c.zones.Domains(c.Nodes.All))
	return slices.ContainsFunc(others, func(zone string) bool { return zone != home && c.zones.Allows(rules, zone) })
}

func (c Case) spreadOverNodes(finding *catalog.Finding) Remedy {
	set, eligibility := c.widestPeers(finding), c.Nodes.Eligibility(c.CommonestRules())
	var r Remedy
	switch {
	case c.volumesHold(c.Nodes.Topology(corev1.LabelHostname), c.busiestNode()):
		r.Advice = c.moveData()
	case eligibility.Usable().Count() < 2 && eligibility.Suited.Count() >= 2:
		r.Advice = "The other nodes that suit it are not up. Bring them back first: until then no pod can move."
	case eligibility.Usable().Count() < 2:
		r.Advice = "No other node suits it. Add such nodes: until then no constraint or eviction helps."
	default:
		r = c.constrain(corev1.LabelHostname, set)
	}
	if set.Kind != spread.PeersOfWorkload {
		r.Advice = fmt.Sprintf("One node has all the placed pods of %s. %s", c.DescribePeers(set), r.Advice)
	}
	return r
}

// busiestNode gives the hostname label of the node with most of its pods.
func (c Case) busiestNode() string {
	pods, busiest := map[string]int{}, ""
	for _, pod := range c.Pods {
		if node, known := c.Nodes.Number(pod.Node); known {
			name := c.Nodes.List[node].Labels[corev1.LabelHostname]
			pods[name]++
			if pods[name] > pods[busiest] || pods[name] == pods[busiest] && name < busiest {
				busiest = name
			}
		}
	}
	return busiest
}

// constrain is for pods that are free to move, and have somewhere to go.
func (c Case) constrain(key string, set *spread.PeerSet) Remedy {
	template := c.Pods[0].Template
	i := slices.IndexFunc(c.Constraints, func(s *spread.Standing) bool {
		return s.TopologyKey == key || key == c.zones.Key && c.zones.NamedBy(s.TopologyKey)
	})
	switch {
	case template.OnFargate():
		return Remedy{Advice: "Fargate ignores spread constraints. Run one workload for each zone, each under a Fargate profile with only that zone's subnet."}
	case template.Together:
		return Remedy{Advice: "Required pod affinity puts its pods beside others. Spread those others first."}
	case i < 0:
		return c.addConstraint(key, set)
	case !c.Constraints[i].Measured:
		return Remedy{Advice: "Its constraint on " + c.Constraints[i].TopologyKey + " counts nothing. Mend that first."}
	case c.Constraints[i].Cause == catalog.SkewMovable:
		return Remedy{Advice: "Its constraint is right, but the scheduler never moves a running pod. The plan command says whether they can be moved."}
	case c.Constraints[i].Cause != "":
		return Remedy{Advice: c.Obstacle(c.Constraints[i])}
	case workloads.SeveralRevisions(c.Workload) && len(set.Members) == 1:
		return Remedy{Advice: "The constraint does not spread all of its revisions. Finish the rollout to one that has it."}
	case set.Kind != spread.PeersOfWorkload:
		return editTemplate("Its constraint allows this. Give it maxSkew 1 and a selector for just these peers, in each of them.")
	}
	return editTemplate("Its constraint allows this. Give it maxSkew 1 and a selector for just its own pods.")
}

func (c Case) addConstraint(key string, set *spread.PeerSet) Remedy {
	where := "Add to " + c.PodSpec() + ":"
	if len(c.Pods[0].Template.Spread) > 0 {
		where = "Add to " + c.PodSpec() + ", and keep the constraints that are there:"
	}
	add := func(advice string, selector *metav1.LabelSelector, labelKeys ...string) Remedy {
		advice += " A soft one is only one of the scheduler's scores, so look at the spread again after the rollout."
		r := try(advice, where, fix.AddConstraint{
			TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, MaxSkew: 1, LabelSelector: selector, MatchLabelKeys: labelKeys,
		})
		// A score promises nothing, so it is enough that the pods lie no worse.
		r.mended = func(result *fix.Result) bool {
			if key == corev1.LabelHostname {
				return result.After.BusiestNodePods <= c.BusiestNodePods+c.Blocked+c.Unscheduled+c.Unmade()
			}
			return result.After.ZoneSkew <= max(c.ZoneSkew, 1)
		}
		return r
	}
	if set.Selector != nil {
		selector, err := metav1.ParseToLabelSelector(set.Selector.Text)
		if err != nil || set.Selector.Text == "" {
			return editTemplate("Give them a label in common, and each a constraint on " + key + " that selects it.")
		}
		return add("Give each of them one constraint that counts them all.", selector)
	}
	return c.withSelector(func(own *metav1.LabelSelector) Remedy {
		// Without the revision's label, a rollout is evened out against the pods that it is about to remove.
		if pod := c.Pods[0]; pod.RevisionLabel() != "" && pod.Template.Controller.Intermediate() {
			return add("Add a constraint.", own, pod.RevisionLabel())
		}
		return add("Add a constraint.", own)
	})
}
