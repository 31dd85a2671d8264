package spread

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// The scheduler's built-in zone constraint, for pods that have none, has this maxSkew.
const defaultZoneMaxSkew = 5

var everyFinding = catalog.Findings()

func (w *workloadAnalysis) findings() []*catalog.Finding {
	var found []*catalog.Finding
	for _, finding := range everyFinding {
		if w.holds(finding) {
			found = append(found, finding)
		}
	}
	return found
}

// holds is the definition of each finding in the catalog.
func (w *workloadAnalysis) holds(finding *catalog.Finding) bool {
	anyGroup := func(test func(*group) bool) bool { return slices.ContainsFunc(w.groups, test) }

	switch finding {
	case catalog.KeyMissing:
		return anyGroup(func(g *group) bool { return !g.eligibility.Matching.Empty() && !g.view.keyCarried })
	case catalog.PodsOutsideDomains:
		return anyGroup(func(g *group) bool { return g.outside > 0 && g.view.keyCarried })
	case catalog.SelectorMissesPods:
		return anyGroup(func(g *group) bool { return g.selected < g.own })
	case catalog.MatchLabelKeyMissing:
		return anyGroup(func(g *group) bool { return g.missingLabelKey })
	case catalog.TooFewDomains:
		return anyGroup(func(g *group) bool { return g.SchedulerDomains < g.MinDomains })
	case catalog.OffLimitsDomain:
		return anyGroup(func(g *group) bool { return g.Hard && g.OffLimits > 0 })
	case catalog.NoMatchingNode:
		return slices.ContainsFunc(w.eligibilities, func(e *placement.Eligibility) bool { return e.Matching.Empty() })
	case catalog.NothingCounted:
		return anyGroup(func(g *group) bool { return !g.Measured && g.view.keyCarried && g.outside == 0 && g.selected == g.own })
	case catalog.PodsUncounted:
		return anyGroup(func(g *group) bool { return g.uncounted > 0 })
	case catalog.OneDomain:
		return anyGroup(func(g *group) bool { return g.Measured && g.Pods >= 2 && g.domains == 1 && g.MinDomains <= 1 })

	case catalog.SingleZone, catalog.SingleNode, catalog.MajorityInOneZone:
		return len(w.PeersWith(finding)) > 0 && !w.together
	case catalog.NodeConcentration:
		return w.placed >= 4 && !w.together && 2*w.busiestMachinePods > w.placed && w.suitedNodes() >= 3
	case catalog.ZoneImbalance:
		return w.ZoneSkew > defaultZoneMaxSkew && !w.hasZoneConstraint()
	case catalog.AntiAffinityOnly:
		return w.ZoneSkew > 1 && !w.hasZoneConstraint() && slices.ContainsFunc(w.cohorts, func(c *cohort) bool { return c.template.Apart })
	case catalog.VolumePinned:
		return slices.ContainsFunc(w.Constraints, func(s *Standing) bool { return s.Cause == catalog.SkewVolumePinned }) || w.zonesPinned()
	case catalog.NoFailover:
		return w.noFailover()
	case catalog.VolumeUnreachable:
		return w.Blocked+w.Unscheduled > 0 && slices.ContainsFunc(w.Pods, w.volumeUnreachable)
	case catalog.AffinityBlocks:
		return w.Blocked+w.Unscheduled > 0 && slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return pod.AffinityBlocked })
	case catalog.CannotBeReplaced:
		return w.Unreplaceable != nil
	case catalog.WebhookInOneZone, catalog.ZoneOverloaded:
		return w.ServiceFault(finding) != nil

	case catalog.PDBMissing:
		return len(w.Pods) >= 2 && len(w.Budgets) == 0
	case catalog.PDBOverlap, catalog.PDBNeverAllows, catalog.PDBRoundsUp, catalog.PDBSyncFailed:
		return len(w.BudgetFaults[finding]) > 0
	case catalog.PDBClosesAtMinimum:
		return len(w.BudgetFaults[finding]) > 0 && w.autoscalers.Of(w.Workload.Workload) != nil
	case catalog.AnnotationInvalid:
		return len(w.InvalidAnnotations) > 0
	}
	panic("the catalog's finding " + finding.Name + " has no definition")
}

// hasZoneConstraint is false if a third or more of the pods lack one, so that a canary's does not speak for the rest.
func (w *workloadAnalysis) hasZoneConstraint() bool {
	without := 0
	for _, c := range w.cohorts {
		if !slices.ContainsFunc(c.template.Constraints, func(constraint model.Constraint) bool { return w.zones.NamedBy(constraint.TopologyKey) }) {
			without += len(c.live)
		}
	}
	return 3*without < len(w.Pods)
}

func (w *workloadAnalysis) suitedNodes() int {
	suited := w.nodes.None()
	for _, e := range w.eligibilities {
		suited = suited.Or(e.Suited)
	}
	return suited.Count()
}

// zonesPinned judges a workload with no zone constraint as if it had one with maxSkew 1.
func (w *workloadAnalysis) zonesPinned() bool {
	if w.ZoneSkew <= 1 || w.hasZoneConstraint() || !slices.ContainsFunc(w.Pods, func(pod *model.Pod) bool { return len(pod.Claims) > 0 }) {
		return false
	}
	f := skewFacts{view: w.zoneView(w.eligibilities), maxSkew: 1, cohorts: w.cohorts, countedNodes: w.nodes.All, usableNodes: w.nodes.None()}
	for _, e := range w.eligibilities {
		f.usableNodes = f.usableNodes.Or(e.Usable())
	}
	f.usable.domains = f.view.Usable.Count()
	for _, zone := range w.Zones {
		if zone.State == catalog.DomainUsable && zone.Pods > 0 {
			f.usable.filled = append(f.usable.filled, zone.Pods)
		}
	}
	cause, _ := w.cause(f)
	return cause == catalog.SkewVolumePinned
}

func (w *workloadAnalysis) volumeUnreachable(pod *model.Pod) bool {
	if pod.Node != "" {
		return false
	}
	mountable := w.mountable(pod)
	return mountable != nil && !mountable.Meets(w.eligibility(pod.Template.Rules).Usable())
}
