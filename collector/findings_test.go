package collector_test

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// Each finding adds workloads to three zones of two nodes. It holds for those whose
// names start with "yes", and is nearly but not quite true of the others.
var findingCases = map[*catalog.Finding]func(c *ct.Cluster){
	catalog.KeyMissing: func(c *ct.Cluster) {
		c.Node("racked", "a", ct.Labelled("rack", "1"))
		c.Deployment("yes", even, ct.Spread(ct.Over("zone")))
		c.Deployment("yes-on-its-own-nodes", ct.At{"b": 2}, ct.Spread(ct.Over("rack")), ct.Selects(ct.Zone, "b"))
		c.Deployment("one-node-has-it", even, ct.Spread(ct.Over("rack")))
		c.Deployment("no-node-matches", ct.At{ct.Pending: 1}, ct.Spread(ct.Over("zone")), ct.Selects("gpu", "true"))
	},
	catalog.PodsOutsideDomains: func(c *ct.Cluster) {
		c.Node("unlabelled", "")
		c.Deployment("yes", ct.At{"a": 1, "unlabelled": 1}, ct.Spread())
		c.Deployment("inside", even, ct.Spread())
		c.Deployment("no-node-has-the-key", even, ct.Spread(ct.Over("rack")))
	},
	catalog.SelectorMissesPods: func(c *ct.Cluster) {
		c.Deployment("yes-absent", even, ct.Spread(ct.Counting(nil)))
		c.Deployment("yes-empty", even, ct.Spread(ct.Counting(&metav1.LabelSelector{})))
		c.Deployment("yes-typo", even, ct.Spread(ct.Counting(ct.Selector("app", "tpyo"))))
		c.Deployment("yes-counts-another", even, ct.Spread(ct.Counting(ct.Selector("app", "own"))))
		c.Deployment("own", even, ct.Spread())
		c.Deployment("empty-with-label-keys", even, ct.Spread(ct.Counting(&metav1.LabelSelector{}), ct.ByRevision))
	},
	catalog.MatchLabelKeyMissing: func(c *ct.Cluster) {
		c.Workload("argoproj.io/v1alpha1", "Rollout", "yes", even, ct.Spread(ct.ByRevision))
		c.Deployment("has-it", even, ct.Spread(ct.ByRevision))
	},
	catalog.TooFewDomains: func(c *ct.Cluster) {
		c.Deployment("yes", even, ct.Spread(ct.Hard, ct.MinDomains(4)))
		c.Deployment("enough", even, ct.Spread(ct.Hard, ct.MinDomains(3)))
		c.Deployment("unset", even, ct.Spread(ct.Hard, ct.Over("rack")))
	},
	catalog.OffLimitsDomain: func(c *ct.Cluster) {
		c.Node("gpu", "d", ct.Tainted("gpu"))
		c.Deployment("yes", even, ct.Spread(ct.Hard))
		c.Deployment("soft", even, ct.Spread())
		c.Deployment("tolerates", even, ct.Spread(ct.Hard), ct.Tolerates("gpu"))
		c.Deployment("honours-taints", even, ct.Spread(ct.Hard, func(c *ct.Constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }))
	},
	catalog.NoMatchingNode: func(c *ct.Cluster) {
		c.Node("reserved", "a", ct.Labelled("pool", "db"), ct.Tainted("db"))
		c.Deployment("yes", ct.At{ct.Pending: 4}, ct.Requires("gpu", corev1.NodeSelectorOpIn, "true"))
		c.Deployment("only-tainted", ct.At{ct.Pending: 1}, ct.Selects("pool", "db"))
	},
	catalog.NothingCounted: func(c *ct.Cluster) {
		c.Node("web", "a", ct.Labelled("pool", "web"))
		c.Node("reserved", "a", ct.Labelled("pool", "db"), ct.Tainted("db"))
		c.Deployment("yes-relabelled", ct.At{"a0": 3, "b0": 3}, ct.Spread(), ct.Selects("pool", "web"))
		c.Deployment("yes-untolerated", ct.At{ct.Pending: 2}, ct.Spread(), ct.Selects("pool", "db"))
		c.Deployment("one-is-counted", ct.At{"a0": 3, "web": 1}, ct.Spread(), ct.Selects("pool", "web"))
		c.Deployment("waiting", ct.At{ct.Pending: 2}, ct.Spread(), ct.Selects("pool", "web"))
		c.Deployment("has-another-finding", even, ct.Spread(ct.Over("rack")))
	},
	catalog.SingleZone: func(c *ct.Cluster) {
		c.Node("edge", "b", ct.Labelled("pool", "edge"))
		c.Deployment("yes", ct.At{"b": 2})
		c.Deployment("yes-pool-of-one-zone", ct.At{"edge": 2}, ct.Selects("pool", "edge"), ct.Spread(ct.Hard))
		c.Deployment("one-placed", ct.At{"a": 1, ct.Pending: 1})
		c.Deployment("two-zones", ct.At{"a": 1, "b": 1})
		c.Deployment("by-its-own-rule", ct.At{"a": 4}, ct.Selects(ct.Zone, "a"))
		c.Deployment("on-purpose", ct.At{"a": 2}, together)
	},
	catalog.SingleNode: func(c *ct.Cluster) {
		c.Deployment("yes", ct.At{"a0": 2})
		c.Node("virtual", "a", ct.Labelled("type", "virtual-kubelet"))
		c.Deployment("many-machines", ct.At{"virtual": 2})
		c.Deployment("one-pod", ct.At{"a0": 1})
		c.Deployment("two-nodes", ct.At{"a": 2})
		c.Deployment("on-purpose", ct.At{"a0": 2}, together)
	},
	catalog.NodeConcentration: func(c *ct.Cluster) {
		c.Deployment("yes", ct.At{"b0": 27, "a": 6, "b1": 1, "c": 6})
		c.Deployment("yes-small", ct.At{"a0": 3, "b0": 1})
		c.Node("virtual", "a", ct.Tainted("virtual-kubelet.io/provider"))
		c.Deployment("many-machines", ct.At{"virtual": 9, "b0": 1})
		c.Deployment("half", ct.At{"a0": 2, "b0": 2})
		c.Deployment("three-pods", ct.At{"a0": 3})
		c.Deployment("two-nodes-suit", ct.At{"a0": 3, "a1": 1}, ct.Selects(ct.Zone, "a"))
		c.Deployment("on-purpose", ct.At{"a0": 4}, together)
	},
	catalog.ZoneImbalance: func(c *ct.Cluster) {
		c.Deployment("yes", ct.At{"a": 6, "b": 3})
		c.Deployment("yes-by-node-only", ct.At{"a": 6, "b": 3}, ct.Spread(ct.Over(ct.Host)))
		c.Deployment("five", ct.At{"a": 5, "b": 3})
		c.Deployment("constrained", ct.At{"a": 6, "b": 3}, ct.Spread())
	},
	catalog.AntiAffinityOnly: func(c *ct.Cluster) {
		c.Deployment("yes", ct.At{"a": 9, "b": 8, "c": 4}, apart)
		c.Deployment("one", ct.At{"a": 1, "b": 1}, apart)
		c.Deployment("constrained", ct.At{"a": 2, "b": 2}, apart, ct.Spread())
	},
	catalog.NoFailover: func(c *ct.Cluster) {
		c.PinAll(c.StatefulSet("yes", ct.At{"a": 1}), ct.Zone)
		c.PinAll(c.Deployment("yes-on-local-disks", ct.At{"b": 2}), ct.Host)
		c.Deployment("no-disk", ct.At{"a": 1})
		c.Pin(c.StatefulSet("regional-disk", ct.At{"a": 1})[0], ct.Zone, "a", "b")
		c.Pin(c.Deployment("one-pod-is-free", ct.At{"a": 2})[0], ct.Zone, "a")
		c.PinAll(c.StatefulSet("two-zones", ct.At{"a": 1, "b": 1}), ct.Zone)
		c.PinAll(c.StatefulSet("chose-its-zone", ct.At{"a": 1}, ct.Selects(ct.Zone, "a")), ct.Zone)
		c.PinAll(c.StatefulSet("member-waits-elsewhere", ct.At{"a": 1}), ct.Zone)
		c.Pin(c.StatefulSet("member-waits-elsewhere", ct.At{ct.Pending: 1})[0], ct.Zone, "b")
		c.PinAll(c.StatefulSet("down-already", ct.At{"a": 1}, ct.Unready), ct.Zone)
		for _, zone := range []string{"a", "b"} {
			c.PinAll(c.StatefulSet("peer-"+zone, ct.At{zone: 1}, ct.Label("app", "ring")), ct.Zone)
		}
		c.Budget("ring", "1", 2)
	},
	catalog.VolumePinned: func(c *ct.Cluster) {
		drifted := ct.At{"a": 2, "b": 1}
		// pinInA gives both pods of zone a such a volume.
		pinInA := func(name string, at ct.At, zones ...string) (volumes []*corev1.PersistentVolume) {
			for _, pod := range c.StatefulSet(name, at)[:at["a"]] {
				volumes = append(volumes, c.Pin(pod, ct.Zone, zones...))
			}
			return volumes
		}
		pinInA("yes", drifted, "a")
		c.PinAll(c.StatefulSet("yes-local", drifted), ct.Host)
		for _, pod := range c.StatefulSet("yes-regional-without-c", drifted) {
			c.Pin(pod, ct.Zone, "a", "b")
		}
		for _, legacy := range pinInA("yes-by-label", drifted, "a") {
			legacy.Spec.NodeAffinity, legacy.Labels = nil, map[string]string{corev1.LabelFailureDomainBetaZone: "a"}
		}
		c.PinAll(c.StatefulSet("yes-by-node", ct.At{"a0": 3}, ct.Spread(ct.Over(ct.Host)), ct.Selects(ct.Zone, "a")), ct.Host)
		c.PinAll(c.StatefulSet("zonal-volumes-allow-other-nodes", ct.At{"a0": 3}, ct.Spread(ct.Over(ct.Host)), ct.Selects(ct.Zone, "a")), ct.Zone)
		c.PinAll(c.StatefulSet("within-its-max-skew", drifted, ct.Spread(ct.MaxSkew(2))), ct.Zone)
		c.Pin(c.StatefulSet("the-other-can-move", drifted)[0], ct.Zone, "a")
		pinInA("even", even, "a")
		pinInA("regional-with-b", drifted, "a", "b")
		for _, volume := range pinInA("network", drifted, "a") {
			volume.Spec.NodeAffinity = nil
		}
		for _, volume := range pinInA("released", drifted, "a") {
			volume.Status.Phase = corev1.VolumeReleased
		}
	},
	catalog.VolumeUnreachable: func(c *ct.Cluster) {
		c.Node("d0", "d", ct.Cordoned)
		c.Node("e0", "e", ct.Tainted("gpu"))
		for name, zone := range map[string]string{"yes-no-node": "z", "yes-down": "d", "yes-unsuited": "e", "mountable": "a"} {
			c.Pin(c.StatefulSet(name, ct.At{ct.Pending: 1})[0], ct.Zone, zone)
		}
		c.Pin(c.StatefulSet("still-running", ct.At{"d": 1, ct.Pending: 1})[1], ct.Zone, "d")
	},
	catalog.AffinityBlocks: func(c *ct.Cluster) {
		for name, message := range map[string]string{
			"yes-affinity":      "didn't match pod affinity rules",
			"yes-anti-affinity": "didn't match pod anti-affinity rules",
			"yes-of-others":     "didn't satisfy existing pods anti-affinity rules",
			"node-affinity":     "didn't match Pod's node affinity/selector",
			"volume":            "had volume node affinity conflict",
		} {
			c.Deployment(name, ct.At{ct.Pending: 1}, ct.Because("0/6 nodes are available: 6 node(s) "+message+"."))
		}
	},
	catalog.PodsUncounted: func(c *ct.Cluster) {
		c.Node("web", "a", ct.Labelled("pool", "web"))
		c.Node("unlabelled", "")
		ignoring := func(c *ct.Constraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) }
		c.Deployment("yes", ct.At{"a0": 3, "web": 1}, ct.Spread(), ct.Selects("pool", "web"))
		c.Deployment("ignores-affinity", ct.At{"a0": 3, "web": 1}, ct.Spread(ignoring), ct.Selects("pool", "web"))
		c.Deployment("without-the-key", ct.At{"unlabelled": 1, "web": 1}, ct.Spread(), ct.Selects("pool", "web"))
		c.Deployment("unselected", ct.At{"a0": 1, "web": 1}, ct.Spread(ct.Counting(nil)), ct.Selects("pool", "web"))
	},
	catalog.OneDomain: func(c *ct.Cluster) {
		c.Node("edge", "b", ct.Labelled("pool", "edge"))
		c.Deployment("yes", ct.At{"edge": 2}, ct.Spread(), ct.Selects("pool", "edge"))
		c.Deployment("one-pod", ct.At{"edge": 1}, ct.Spread(), ct.Selects("pool", "edge"))
		c.Deployment("asks-for-more", ct.At{"edge": 2}, ct.Spread(ct.Hard, ct.MinDomains(2)), ct.Selects("pool", "edge"))
		c.Deployment("others-are-empty", ct.At{"b": 2}, ct.Spread())
	},
	catalog.MajorityInOneZone: func(c *ct.Cluster) {
		c.StatefulSet("yes", ct.At{"a": 2, "b": 1})
		c.StatefulSet("yes-half", ct.At{"a": 2, "b": 1, "c": 1})
		c.PinAll(c.Deployment("yes-own-claims", ct.At{"a": 2, "b": 1}), ct.Zone)
		c.Deployment("one-claim-for-all", ct.At{"a": 2, "b": 1}, ct.Claims("uploads"))
		c.Deployment("stateless", ct.At{"a": 2, "b": 1})
		c.StatefulSet("five", ct.At{"a": 2, "b": 2, "c": 1})
		c.StatefulSet("two", ct.At{"a": 2})
		c.StatefulSet("by-its-own-rule", ct.At{"a": 3}, ct.Selects(ct.Zone, "a"))
		c.StatefulSet("on-purpose", ct.At{"a": 3}, together)
	},
	catalog.AnnotationInvalid: func(c *ct.Cluster) {
		for name, annotation := range map[string][2]string{
			"yes-mute":      {catalog.MuteAnnotation, "pdb_mising"},
			"yes-minimum":   {catalog.MinReadyAnnotation, "most"},
			"yes-over-100":  {catalog.MinReadyAnnotation, "150%"},
			"findings":      {catalog.MuteAnnotation, "pdb_missing, single_zone"},
			"unmuted":       {catalog.MuteAnnotation, "false"},
			"typed-by-hand": {catalog.MinReadyAnnotation, " Majority"},
		} {
			c.Deployment(name, even)
			c.Annotate("Deployment", name, annotation[0], annotation[1])
		}
	},
	catalog.CannotBeReplaced: func(c *ct.Cluster) {
		c.Whole()
		c.PriorityClass("kept", 10)
		c.Deployment("yes-class-deleted", even, ct.InClass("gone", 10))
		c.Deployment("yes-nodes-relabelled", even, ct.Selects("pool", "old"))
		c.NodePool("empty").Spec.Template.Metadata.Labels = map[string]string{"pool": "empty"}
		c.Deployment("pool-could-add", even, ct.Selects("pool", "empty"))
		c.PinAll(c.Deployment("yes-disk-on-its-host", even, ct.Selects("pool", "empty")), ct.Host)
		full := c.NodePool("full")
		full.Spec.Template.Metadata.Labels, full.Spec.Limits = map[string]string{"pool": "full"}, corev1.ResourceList{corev1.ResourceCPU: {}}
		c.Deployment("yes-pool-at-its-limit", even, ct.Selects("pool", "full"))
		c.Deployment("class-kept", even, ct.InClass("kept", 10))
		c.Deployment("none-ready", even, ct.InClass("gone", 10), ct.Unready)
		c.Namespace = "full"
		c.Quota("pods", "3", "3")
		c.Deployment("fits-where-one-goes", even)
		c.Namespace = "overdrawn"
		c.Quota("pods", "2", "3")
		c.Deployment("yes-quota-lowered", even)
		c.Namespace = "restricted"
		c.Enforce("restricted")
		c.Deployment("yes-level-raised", even)
		c.Namespace = "baseline"
		c.Enforce("baseline")
		c.Deployment("meets-its-level", even)
		c.Namespace = "limited"
		c.DefaultCPU("500m")
		c.Deployment("yes-above-the-default-limit", even, ct.Asks("1", "1Gi"))
		c.Deployment("below-it", even, ct.Asks("100m", "1Gi"))
	},
	catalog.WebhookInOneZone: func(c *ct.Cluster) {
		for name, at := range map[string]ct.At{"yes": {"a": 1}, "yes-two": {"a": 2}, "spread": {"a": 1, "b": 1}} {
			c.Deployment(name, at)
			c.Webhook(name)
		}
		c.Deployment("ignores-failure", ct.At{"a": 1})
		c.Webhook("ignores-failure").FailurePolicy = new(admissionv1.Ignore)
		c.Deployment("not-on-pods", ct.At{"a": 1})
		c.Webhook("not-on-pods", ct.On(admissionv1.Create, "services"))
		c.Deployment("half-a", ct.At{"a": 1}, ct.Label("app", "halves"))
		c.Deployment("half-b", ct.At{"b": 1}, ct.Label("app", "halves"))
		c.Webhook("halves")
	},
	catalog.ZoneOverloaded: func(c *ct.Cluster) {
		for name, at := range map[string]ct.At{"yes": {"a": 3, "b": 2, "c": 1}, "below-twice": {"a": 2, "b": 2, "c": 1}, "empty-zone": {"a": 3, "b": 3}} {
			c.Deployment(name, at)
			c.Service(name).Spec.TrafficDistribution = new(corev1.ServiceTrafficDistributionPreferSameZone)
		}
		c.Deployment("any-zone", ct.At{"a": 10, "b": 10, "c": 1})
		c.Service("any-zone")
	},
	catalog.PDBMissing: func(c *ct.Cluster) {
		for _, name := range []string{"yes", "yes-nil-selector", "covered"} {
			c.Deployment(name, ct.At{"a": 1, ct.Pending: 1})
		}
		c.Budget("yes-nil-selector", "1", 2).Spec.Selector = nil
		c.Budget("covered", "1", 2)
		c.Deployment("one-pod", ct.At{"a": 1})
		c.Namespace = "guarded"
		c.Deployment("by-the-empty-selector", even)
		c.Budget("all", "1", 3).Spec.Selector = &metav1.LabelSelector{}
	},
	catalog.PDBOverlap: func(c *ct.Cluster) {
		c.Deployment("yes", even, ct.Label("team", "x"))
		c.Budget("yes", "1", 3)
		c.Budget("team", "1", 3).Spec.Selector = ct.Selector("team", "x")
		for _, track := range []string{"stable", "canary"} {
			c.Deployment("one-for-each-pod", even, ct.Revision(track))
			c.Budget(track, "1", 3).Spec.Selector = ct.Selector("pod-template-hash", track)
		}
	},
	catalog.PDBNeverAllows: func(c *ct.Cluster) {
		budget := func(name, minAvailable string, expected, desired int32) *policyv1.PodDisruptionBudget {
			c.Deployment(name, even)
			b := c.Budget(name, "0", 3)
			b.Spec.MaxUnavailable, b.Spec.MinAvailable = nil, new(intstr.Parse(minAvailable))
			b.Status.ExpectedPods, b.Status.DesiredHealthy = expected, desired
			return b
		}
		c.Deployment("yes-zero", even)
		c.Budget("yes-zero", "0", 3)
		budget("yes-percent", "67%", 3, 3)
		budget("yes-with-a-failed-pod", "3", 4, 3)
		c.Deployment("yes-with-a-failed-pod", ct.At{"a": 1}, ct.InPhase(corev1.PodFailed))
		budget("yes-with-no-limit", "1", 0, 0).Spec.MinAvailable = nil
		budget("zero-for-now", "2", 3, 2)
		budget("one-is-leaving", "3", 4, 3)
		c.Deployment("one-is-leaving", ct.At{"a": 1}, ct.Terminating)
		budget("not-yet-computed", "1", 0, 0)
		failSync(budget("sync-failed", "3", 3, 3))
	},
	catalog.PDBClosesAtMinimum: func(c *ct.Cluster) {
		scaled := func(name, minAvailable string, fewest int32) *policyv1.PodDisruptionBudget {
			c.Deployment(name, ct.At{"a": 2, "b": 2, "c": 2})
			c.Autoscaler(name, fewest)
			b := c.Budget(name, "1", 6)
			b.Spec.MaxUnavailable, b.Spec.MinAvailable = nil, new(intstr.Parse(minAvailable))
			return b
		}
		scaled("yes", "1", 1)
		scaled("yes-above-the-minimum", "4", 3)
		scaled("yes-percent", "75%", 3)
		scaled("percent-spares-a-pod", "75%", 4)
		scaled("minimum-raised", "1", 2)
		scaled("scales-to-zero", "0", 0)
		b := scaled("max-unavailable", "1", 1)
		b.Spec.MaxUnavailable, b.Spec.MinAvailable = new(intstr.FromInt32(1)), nil
		for minAvailable, name := range map[string]string{"3": "spared-by-a-peer", "4": "yes-despite-a-peer"} {
			scaled(name, minAvailable, 1)
			c.Deployment("peer-of-"+name, even, ct.Label("app", name))
		}
	},
	catalog.PDBRoundsUp: func(c *ct.Cluster) {
		for name, limit := range map[string]string{"yes": "10%", "absolute": "1", "zero": "0%", "over-one-pod": "34%"} {
			c.Deployment(name, even)
			c.Budget(name, limit, 3)
		}
		c.Deployment("exactly-one-pod", ct.At{"a": 10})
		c.Budget("exactly-one-pod", "10%", 10)
	},
	catalog.PDBSyncFailed: func(c *ct.Cluster) {
		c.Deployment("yes", even)
		failSync(c.Budget("yes", "1", 3))
		c.Deployment("allows-nothing", even)
		c.Budget("allows-nothing", "0", 3)
	},
}

func TestEveryFindingHoldsAndNearlyHolds(t *testing.T) {
	for _, finding := range catalog.Findings() {
		t.Run(finding.Name, func(t *testing.T) {
			build := findingCases[finding]
			if build == nil {
				t.Fatal("the finding has no case")
			}
			c := threeZones()
			build(c)
			m, cases := scrape(t, c), map[bool]int{}
			for _, series := range m.series("workload_info") {
				name := series.Label[1].GetValue()
				holds := strings.HasPrefix(name, "yes")
				if cases[holds]++; holds {
					m.of(name).finds(finding.Name)
				} else {
					m.of(name).clearOf(finding.Name)
				}
			}
			if len(cases) < 2 {
				t.Errorf("the case needs both a workload with the finding and a near miss: %v", cases)
			}
		})
	}
}

func TestSelectorThatMissesItsPodsGivesNoSkew(t *testing.T) {
	c := threeZones()
	findingCases[catalog.SelectorMissesPods](c)
	m := scrape(t, c)
	for _, name := range []string{"yes-absent", "yes-empty", "yes-typo", "yes-counts-another"} {
		m.of(name).absent("constraint_skew").absent("constraint_min_moves").want("workload_zone_skew", 0)
	}
}

func TestConstraintThatCountsNoPodGivesNoSkew(t *testing.T) {
	c := threeZones()
	findingCases[catalog.NothingCounted](c)
	m := scrape(t, c)
	m.of("yes-relabelled").absent("constraint_skew").want("workload_zone_skew", 0)
	m.of("yes-untolerated").absent("constraint_skew")
	m.of("waiting").figures(0, 0)
}

func TestClusterOfOneNodeHasOnlyItsOneDomainNamed(t *testing.T) {
	c := ct.New()
	c.Node("only", "a")
	c.Deployment("web", ct.At{"only": 4}, ct.Spread())
	c.Budget("web", "1", 4)
	c.Budget("selects-nothing", "1", 0)
	scrape(t, c).want("workload_finding", 1).want("workload_finding", 1, "finding=one_domain").
		want("pdb_disruptions_allowed", 1).want("workload_busiest_node_pods", 4)
}

var even = ct.At{"a": 1, "b": 1, "c": 1}

func together(p *corev1.Pod) {
	p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: ct.Host}},
	}}
}

func apart(p *corev1.Pod) {
	p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100}},
	}}
}

func failSync(b *policyv1.PodDisruptionBudget) {
	b.Status.DisruptionsAllowed = 0
	b.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}}
}
