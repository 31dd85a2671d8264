package collector_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func threeZones() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 2)
	return c
}

func addDriftedFleet(c *ct.Cluster) {
	for name, half := range map[string]int{"web": 250, "api": 150, "worker": 100} {
		c.Deployment(name, ct.At{"a": half, "b": half}, ct.Spread(ct.ByRevision))
		c.Budget(name, "10%", 2*half)
	}
}

func TestZoneIsBackButEmpty(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 7)
	addDriftedFleet(c)
	m := scrape(t, c).absent("workload_finding")
	m.of("web").zones(ct.At{"a": 250, "b": 250, "c": 0}).figures(250, 166).domains(3, 0, 0).
		want("workload_zone_skew", 250, "namespace=shop", "workload_type=deployment").
		want("constraint_max_skew", 1, "topology_key="+ct.Zone, "when_unsatisfiable=ScheduleAnyway").
		want("pdb_disruptions_allowed", 50, "poddisruptionbudget=web").
		want("evictions_total", 0, "cause=eviction_api").
		absent("constraint_scheduler_skew").absent("constraint_domain_pods")
	m.of("api").figures(150, 100)
	m.of("worker").figures(100, 66)
}

func TestZoneWithNoNodeUpIsDown(t *testing.T) {
	for state, changes := range map[string][]func(*corev1.Node){
		"cordoned":  {ct.Cordoned},
		"not_ready": {ct.NotReady, ct.Tainted("karpenter.sh/disrupted"), ct.Tainted("node.cilium.io/agent-not-ready"), ct.Tainted("example.com/warming-up")},
	} {
		for _, change := range changes {
			c := ct.New()
			c.Zones("ab", 7)
			c.Zones("c", 7, change)
			addDriftedFleet(c)
			m := newExporter(t, collector.Options{Analysis: spread.Options{PassingTaints: []string{"example.com/*"}}}).load(c).scrape()
			m.of("api").zones(ct.At{"a": 150, "b": 150, "c": 0}).figures(150, 0).domains(2, 1, 0)
			m.want("zone_nodes", 7, "zone=c", "state="+state).want("zone_nodes", 0, "zone=c", "state=up")
		}
	}
}

func TestPartlyHealedDrift(t *testing.T) {
	c := threeZones()
	c.Deployment("web", ct.At{"a": 159, "b": 159, "c": 182}, ct.Spread())
	scrape(t, c).figures(23, 15).want("constraint_pods", 500)
}

func TestTwoReplicas(t *testing.T) {
	c := threeZones()
	c.Deployment("apart", ct.At{"a": 1, "b": 1}, ct.Spread())
	c.Deployment("together", ct.At{"b": 2}, ct.Spread())
	m := scrape(t, c)
	m.of("apart").figures(1, 0)
	m.of("together").figures(2, 1)
}

func TestScaleInBreaksAHardConstraint(t *testing.T) {
	c := threeZones()
	c.Deployment("web", ct.At{"a": 2, "b": 1}, ct.Spread(ct.Hard))
	scrape(t, c).figures(2, 1).want("constraint_scheduler_skew", 2, "when_unsatisfiable=DoNotSchedule")
}

func TestTaintedControlPlaneBlocksPodsButIsNoDrift(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 1)
	c.Node("control", "a", ct.Tainted("node-role.kubernetes.io/control-plane"))
	c.Deployment("web", ct.At{"a0": 1, "b0": 1, "c0": 1, ct.Pending: 4}, ct.Spread(ct.Over(ct.Host), ct.Hard))
	c.Deployment("big", ct.At{ct.Pending: 2}, ct.Because("0/4 nodes are available: 4 Insufficient cpu."))
	m := scrape(t, c)
	m.of("web").figures(0, 0).want("constraint_scheduler_skew", 1).absent("constraint_domains").absent("constraint_domain_pods").
		want("workload_pods", 4, "state=blocked").want("workload_pods", 0, "state=unscheduled")
	m.of("big").want("workload_pods", 0, "state=blocked").want("workload_pods", 2, "state=unscheduled").zones(ct.At{"a": 0, "b": 0, "c": 0})
}

func TestZoneOfAnotherPoolCountsOnlyForPodsThatMayUseIt(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 2)
	c.Node("gpu", "c", ct.Tainted("nvidia.com/gpu"))
	c.Deployment("web", ct.At{"a": 4, "b": 4}, ct.Spread())
	c.Deployment("training", ct.At{"a": 4, "b": 4}, ct.Spread(), ct.Tolerates("nvidia.com/gpu"))
	c.Deployment("stray", ct.At{"a": 4, "b": 4, "c": 1}, ct.Spread())
	m := scrape(t, c)
	m.of("web").zones(ct.At{"a": 4, "b": 4}).figures(0, 0).domains(2, 0, 1)
	m.of("training").zones(ct.At{"a": 4, "b": 4, "c": 0}).figures(4, 2)
	m.of("stray").zones(ct.At{"a": 4, "b": 4, "c": 1}).figures(3, 0)
}

func TestWorkloadKeepsToItsChosenZones(t *testing.T) {
	c := threeZones()
	c.Deployment("pinned", ct.At{"a": 4}, ct.Selects(ct.Zone, "a"))
	c.Deployment("pair", ct.At{"a": 3, "b": 3}, ct.Spread(), ct.Requires(ct.Zone, corev1.NodeSelectorOpIn, "a", "b"))
	m := scrape(t, c)
	m.of("pinned").zones(ct.At{"a": 4})
	m.of("pair").figures(0, 0).domains(2, 0, 0)
}

func TestNodeAffinityPolicyDecidesWhichPodsCount(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1, ct.Labelled("pool", "web"))
	c.Node("relabelled", "a")
	ignore := func(c *ct.Constraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) }
	c.Deployment("honor", ct.At{"a0": 1, "b0": 1, "relabelled": 3}, ct.Selects("pool", "web"), ct.Spread())
	c.Deployment("ignore", ct.At{"a0": 1, "b0": 1, "relabelled": 3}, ct.Selects("pool", "web"), ct.Spread(ignore))
	m := scrape(t, c)
	m.of("honor").figures(0, 0).want("constraint_pods", 2)
	m.of("ignore").figures(3, 1).want("constraint_pods", 5)
}

func TestNodesWithoutZonesGiveNoReassuringZero(t *testing.T) {
	c := ct.New()
	for _, name := range []string{"n0", "n1", "n2"} {
		c.Node(name, "")
	}
	c.Deployment("gateway", ct.At{"n0": 9, "n1": 8, "n2": 4}, ct.Spread())
	scrape(t, c).absent("constraint_skew").absent("constraint_min_moves").absent("workload_zone_pods").absent("workload_zone_skew").
		want("nodes_without_zone", 3).finds("key_missing")
	newExporter(t, collector.Options{Analysis: spread.Options{ExpectedZones: []string{"a", "b"}}}).load(c).scrape().absent("constraint_skew")
}

func TestFewerZonesThanMinDomains(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 2)
	c.Deployment("payments", ct.At{"a": 3, "b": 3, ct.Pending: 1}, ct.Spread(ct.Hard, ct.MinDomains(3)))
	scrape(t, c).figures(3, 0).want("constraint_scheduler_skew", 3)
}

func TestRolloutIsJudgedByItsWorstRevision(t *testing.T) {
	c := threeZones()
	c.Deployment("web", ct.At{"a": 1, "b": 3, "c": 3}, ct.Spread(ct.MaxSkew(2), ct.ByRevision))
	c.Deployment("web", ct.At{"a": 3}, ct.Spread(ct.MaxSkew(2), ct.ByRevision), ct.Revision("2"))
	c.Deployment("tie", ct.At{"a": 1}, ct.Spread(ct.ByRevision))
	c.Deployment("tie", ct.At{"a": 3, "b": 2, "c": 2}, ct.Spread(ct.ByRevision), ct.Revision("2"))
	c.Deployment("loosened", ct.At{"a": 2}, ct.Spread(ct.ByRevision))
	c.Deployment("loosened", ct.At{"a": 5}, ct.Spread(ct.ByRevision, ct.MaxSkew(5)), ct.Revision("2"))
	m := scrape(t, c)
	m.of("web").zones(ct.At{"a": 4, "b": 3, "c": 3}).figures(3, 1)
	m.of("tie").want("constraint_pods", 7)
	m.of("loosened").figures(2, 1).want("constraint_max_skew", 1)
}

func TestSelectorMergedByTheAPIServerIsTheSameSelector(t *testing.T) {
	merged := func(c *ct.Constraint) {
		c.LabelSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "pod-template-hash", Operator: "In", Values: []string{"1"}}}
	}
	c := threeZones()
	c.Deployment("web", ct.At{"a": 2}, ct.Spread(ct.ByRevision))
	c.Deployment("web", ct.At{"b": 2, "c": 2}, ct.Spread(ct.ByRevision, merged))
	c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Spread(ct.ByRevision), ct.Revision("2"))
	scrape(t, c).figures(0, 0).want("constraint_pods", 6)
}

func TestOnlyLivePodsCount(t *testing.T) {
	c := threeZones()
	c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 1}, ct.Spread())
	c.Deployment("web", ct.At{"c": 1}, ct.Spread(), ct.Unready)
	for _, gone := range []func(*corev1.Pod){ct.Terminating, ct.InPhase(corev1.PodFailed), ct.InPhase(corev1.PodSucceeded)} {
		c.Deployment("web", ct.At{"a": 3}, ct.Spread(), gone)
		c.Deployment("scaled-to-zero", ct.At{"a": 3}, ct.Spread(), gone)
	}
	m := scrape(t, c)
	m.of("web").zones(ct.At{"a": 2, "b": 2, "c": 2}).figures(0, 0).
		want("workload_pods", 1, "state=unready").want("workload_zone_ready_pods", 1, "zone=c")
	m.of("scaled-to-zero").zones(nil).absent("workload_pods").absent("workload_finding")
}

func TestPodsOnADeletedNodeAreInNoZone(t *testing.T) {
	c := threeZones()
	c.Deployment("web", ct.At{"a": 2, "b": 2, "deleted": 2}, ct.Spread())
	scrape(t, c).zones(ct.At{"a": 2, "b": 2, "c": 0}).figures(2, 1).clearOf("pods_outside_domains")
}

func TestSelectorCountsEveryPodOfItsNamespace(t *testing.T) {
	c := threeZones()
	edge, shared := ct.Label("tier", "edge"), ct.Spread(ct.Counting(ct.Selector("tier", "edge")))
	c.Deployment("blue", ct.At{"a": 2, "b": 1}, edge, shared)
	c.Deployment("green", ct.At{"b": 1, "c": 1}, edge, shared)
	c.Workload("apps/v1", "DaemonSet", "agent", ct.At{"c": 1}, edge)
	c.Namespace = "elsewhere"
	c.Deployment("red", ct.At{"a": 9}, edge, shared)
	scrape(t, c).of("blue").figures(0, 0).want("constraint_pods", 6).want("workload_zone_skew", 2)
}

func TestCustomKeyBesideTheZone(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 2, ct.Labelled("capacity", "spot"))
	c.Zones("c", 2, ct.Labelled("capacity", "on-demand"))
	c.Node("idle", "c", ct.Labelled("capacity", "reserved"))
	c.Deployment("web", ct.At{"a": 3, "b": 3, "c0": 3}, ct.Spread(), ct.Spread(ct.Over("capacity")))
	scrape(t, c).want("constraint_skew", 0, "topology_key="+ct.Zone).want("constraint_skew", 6, "topology_key=capacity").
		want("constraint_domain_pods", 6, "domain=spot").want("constraint_domain_pods", 0, "domain=reserved")
}

func TestDomainSeriesStopAtTheLimit(t *testing.T) {
	c := ct.New()
	for rack := range catalog.MaxDomainSeries {
		c.Node(fmt.Sprint("n", rack), "a", ct.Labelled("rack", fmt.Sprint(rack)))
	}
	c.Deployment("web", ct.At{"n0": 3}, ct.Spread(ct.Over("rack")))
	if got := len(scrape(t, c).series("constraint_domain_pods")); got != catalog.MaxDomainSeries {
		t.Errorf("at the limit there are %d series", got)
	}
	c.Node("extra", "a", ct.Labelled("rack", "extra"))
	scrape(t, c).absent("constraint_domain_pods").figures(3, 2)
}

func TestAnotherZoneLabel(t *testing.T) {
	c := ct.New()
	c.Node("n0", "ignored", ct.Labelled("site", "east"))
	c.Node("n1", "ignored", ct.Labelled("site", "west"))
	c.Deployment("web", ct.At{"n0": 7}, ct.Spread(ct.Over("site")))
	newExporter(t, collector.Options{Analysis: spread.Options{ZoneLabel: "site"}}).load(c).scrape().
		zones(ct.At{"east": 7, "west": 0}).absent("constraint_domain_pods").clearOf("zone_imbalance")
}
