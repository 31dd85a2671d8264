package spread

import (
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// workloadAnalysis is a workload while it is being judged, with the facts that findings read.
type workloadAnalysis struct {
	*namespace
	*Workload
	cohorts       []*cohort
	eligibilities []*placement.Eligibility
	groups        []*group
	coverage      *coverage
	// podsByNode is worked out on first use.
	podsByNode []podCount
	// placed counts its live pods on nodes that are known.
	placed, terminating int
	// busiestMachinePods is BusiestNodePods without virtual nodes.
	busiestMachinePods int
	// together says that required pod affinity keeps its pods in one place on purpose.
	together bool
}

func (w *workloadAnalysis) measure() {
	w.NamespaceLabels = w.object.Labels
	w.Pods = livePods(w.cohorts)
	for _, c := range w.cohorts {
		w.Ready, w.Unready = w.Ready+c.ready, w.Unready+c.unready
		w.Blocked, w.Unscheduled = w.Blocked+c.blocked, w.Unscheduled+c.unscheduled
		w.together = w.together || c.template.Together
	}
	if w.Owner != nil && (w.Owner.Replicas > 0 || w.Owner.Detail != nil) {
		w.Replicas = w.Owner.Replicas
	}
	if w.replicasKnown = w.Replicas > 0; !w.replicasKnown {
		// A member that is leaving still belongs to its quorum.
		w.Replicas = len(w.Pods) + w.terminating
	}
	w.eligibilities = w.eligibilitiesOf(w.cohorts)
	w.countZones()
	w.groups = w.groupsOf(w.cohorts)
	w.Constraints = worstOf(w.groups)
	w.coverage = w.coverageOf(w.cohorts)
	w.Budgets, w.TightestBudgets, w.BudgetFaults = w.coverage.all, w.coverage.tightest, w.coverage.faults
}

// diagnose needs every workload measured, and the peers found.
func (w *workloadAnalysis) diagnose() {
	w.readMutes()
	w.readMinimums()
	w.readNeeds()
	w.noteStrayAnnotations()
	w.findUnreplaceable()
	w.Findings = w.findings()
	w.findAlerts()
	w.Level = w.level()
}

func (w *workloadAnalysis) countZones() {
	byNode := w.byNode(w.cohorts)
	for _, node := range byNode {
		w.placed += node.pods
		w.BusiestNodePods = max(w.BusiestNodePods, node.pods)
		if w.zoneless.Has(node.number) {
			w.InNoZone += node.pods
		}
		if !w.nodes.Virtual.Has(node.number) {
			w.busiestMachinePods = max(w.busiestMachinePods, node.pods)
		}
	}
	w.OnMissingNodes = w.Ready + w.Unready - w.placed

	zones := w.zoneView(w.eligibilities).list(w.byDomain(w.zones.Topology, byNode, w.nodes.All))
	w.Zones = make([]ZonePods, len(zones))
	fewest, most := w.placed, 0
	for i, zone := range zones {
		w.Zones[i] = ZonePods{Zone: zone.Domain, Pods: zone.Pods, Ready: zone.Pods, State: zone.State}
		fewest, most = min(fewest, zone.Pods), max(most, zone.Pods)
	}
	w.ZoneSkew = max(most-fewest, 0)
	w.subtractUnready()
}

func (w *workloadAnalysis) subtractUnready() {
	for _, c := range w.cohorts {
		for _, node := range c.unreadyNodes {
			if zone := w.zones.DomainOf(int(node)); zone != placement.NoDomain {
				w.tally.add(zone, 1)
			}
		}
	}
	byName := func(z ZonePods, name string) int { return strings.Compare(z.Zone, name) }
	for _, zone := range w.tally.take() {
		i, _ := slices.BinarySearchFunc(w.Zones, w.zones.Name(zone.number), byName)
		w.Zones[i].Ready -= zone.pods
	}
}
