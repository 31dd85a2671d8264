package spread

import (
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

// subject is a workload while it is being judged, with the facts that findings read.
type subject struct {
	*namespace
	*Workload
	cohorts    []*cohort
	placements []*placement
	groups     []*group
	budgets    []*budget
	// placed counts its live pods on nodes that are known, and nodesUsed those nodes.
	placed, nodesUsed int
}

func (s *subject) judge(home *model.Namespace) {
	s.Muted = s.Owner != nil && s.Owner.Muted
	if home != nil {
		s.NamespaceLabels, s.Muted = home.Labels, s.Muted || home.Muted
	}
	for _, c := range s.cohorts {
		s.Pods = append(s.Pods, c.live...)
		if p := s.placement(c.template.Rules); !slices.Contains(s.placements, p) {
			s.placements = append(s.placements, p)
		}
	}
	s.countStates()
	s.countZones()
	s.groups = s.groupsOf(s.cohorts)
	s.Constraints = worstOf(s.groups)
	s.budgets = budgetsOf(s.cohorts)
	for _, b := range s.budgets {
		s.Budgets = append(s.Budgets, b.Budget)
	}
	s.Findings = s.findings()
}

func (s *subject) countStates() {
	for _, pod := range s.Pods {
		switch {
		case pod.Node != "" && pod.Ready:
			s.Ready++
		case pod.Node != "":
			s.Unready++
		case pod.Blocked:
			s.Blocked++
		default:
			s.Unscheduled++
		}
	}
}

func (s *subject) countZones() {
	spots := s.spots(s.cohorts)
	s.nodesUsed = len(spots)
	for _, spot := range spots {
		s.placed += spot.pods
		s.BusiestNodePods = max(s.BusiestNodePods, spot.pods)
	}

	zones := s.zoneReach().list(s.byDomain(s.zones, spots, s.nodes.all))
	s.Zones = make([]ZonePods, len(zones))
	fewest, most := s.placed, 0
	for i, zone := range zones {
		s.Zones[i] = ZonePods{Zone: zone.Domain, Pods: zone.Pods, State: zone.State}
		fewest, most = min(fewest, zone.Pods), max(most, zone.Pods)
	}
	s.ZoneSkew = max(most-fewest, 0)

	for _, c := range s.cohorts {
		for _, node := range c.readyNodes {
			if zone := int(s.zones.domainOf[node]); zone != noDomain {
				s.tally.add(zone, 1)
			}
		}
	}
	for _, zone := range s.tally.take() {
		i, _ := slices.BinarySearchFunc(s.Zones, s.zones.name(zone.node), func(z ZonePods, name string) int { return strings.Compare(z.Zone, name) })
		s.Zones[i].Ready = zone.pods
	}
}

// zoneReach joins the zones of revisions whose placement rules differ.
func (s *subject) zoneReach() *reach {
	joined := s.reach(s.placements[0], s.zones)
	for _, p := range s.placements[1:] {
		r := s.reach(p, s.zones)
		joined = &reach{
			topology: s.zones, usable: joined.usable.or(r.usable), down: joined.down.or(r.down),
			vanished: slices.Compact(slices.Sorted(slices.Values(slices.Concat(joined.vanished, r.vanished)))),
		}
	}
	return joined
}
