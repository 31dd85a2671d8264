package verdicts_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

var placementCases = map[string]verdict{
	"nodes relabelled under running pods": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1, ct.Labelled("pool", "main"))
			c.Node("old0", "a")
			c.Node("old1", "a")
			guardedWeb(c, ct.At{"a0": 1, "b0": 1, "c0": 1, "old0": 9, "old1": 9}, ct.Spread(), ct.Selects("pool", "main"))
		},
		level: risk, findings: list("pods_uncounted"), alerts: list("ConstraintIneffective web"),
	},
	"every node relabelled is one alert": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			c.Node("new", "a", ct.Labelled("pool", "main"))
			guardedWeb(c, ct.At{"a0": 1, "b0": 1, "c0": 1}, ct.Spread(), ct.Selects("pool", "main"))
		},
		level: risk, findings: list("nothing_counted", "pods_uncounted"), alerts: list("ConstraintIneffective web"),
	},
	"no constraint and an empty zone": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); guardedWeb(c, ct.At{"b": 15, "c": 15}) },
		level: risk, findings: list("zone_imbalance"), alerts: list("ZoneImbalance web"), says: addsConstraint,
	},
	"no constraint and a mild lean": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); guardedWeb(c, ct.At{"a": 40, "b": 34, "c": 30}) },
		level: advice, findings: list("zone_imbalance"),
	},
	"no constraint beside a zone that is down": {
		build: func(c *ct.Cluster) {
			c.Zones("a", 3, ct.Cordoned)
			c.Zones("bc", 3)
			guardedWeb(c, ct.At{"b": 15, "c": 15})
		},
		level: advice, findings: list("zone_imbalance"), says: "Bring those nodes back", never: addsConstraint,
	},
	"an imbalance yields to the one zone": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); guardedWeb(c, ct.At{"a": 9}) },
		level: risk, findings: list("single_zone", "zone_imbalance"), alerts: list("SingleZone web"),
	},
	"a zone constraint in a cluster of one zone": {
		build: func(c *ct.Cluster) { c.Zones("c", 3); guardedWeb(c, ct.At{"c": 6}, ct.Spread(ct.Hard)) },
		level: advice, findings: list("one_domain"), says: "expected-zones",
	},
	"three pods on one node and no zones": {
		build: func(c *ct.Cluster) { c.Node("n0", ""); c.Node("n1", ""); guardedWeb(c, ct.At{"n0": 3}) },
		level: risk, findings: list("single_node"), alerts: list("SingleNode web"), says: "topologyKey: kubernetes.io/hostname",
	},
	"a volume in a zone without nodes": {
		build: func(c *ct.Cluster) {
			const key = "topology.ebs.csi.aws.com/zone"
			c.Node("n0", "east-1a", ct.Labelled(key, "east-1a"))
			c.Pin(c.StatefulSet("web", ct.At{ct.Pending: 1}, ct.Because("1 node(s) had volume node affinity conflict."))[0], key, "east-1b")
		},
		level: outage, findings: list("volume_unreachable"), alerts: list("PodsUnplaceable web"), says: "east-1b",
	},
	"runners that run once": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			guardedWeb(c, ct.At{"a": 1, "b": 1})
			once := func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever }
			for i := range 6 {
				c.Workload("actions.github.com/v1alpha1", "EphemeralRunner", fmt.Sprint("runner-", i), ct.At{"a": 1}, ct.Label("app", "ci"), ct.Spread(), once)
			}
		},
		level: none,
	},
	"kept to a zone by another name for it": {
		build: func(c *ct.Cluster) { zonesWithIDs(c); guardedWeb(c, ct.At{"a": 2}, ct.Selects(zoneID, "az-a")) },
		level: none,
	},
	"spread by another name for the zone, with one expected": {
		build: func(c *ct.Cluster) {
			zonesWithIDs(c)
			guardedWeb(c, ct.At{"a": 6, "b": 6, "c": 6}, ct.Spread(ct.Over(zoneID)))
		},
		flags: list("--expected-zones=a,b,c,d"), cause: catalog.SkewDomainDown, level: risk, alerts: list("AwaitingCapacity web"),
	},
	"even on Fargate": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2, func(n *corev1.Node) {
				n.Spec.Taints = []corev1.Taint{{Key: "eks.amazonaws.com/compute-type", Value: "fargate", Effect: corev1.TaintEffectNoSchedule}}
			})
			guardedWeb(c, ct.At{"a": 2, "b": 2, "c": 2}, ct.Spread(ct.Hard), func(p *corev1.Pod) { p.Spec.SchedulerName = "fargate-scheduler" })
		},
		level: none,
	},
	"expected zones and a pool of two": {
		build: func(c *ct.Cluster) {
			c.Zones("c", 2)
			c.Zones("ab", 2, ct.Labelled("pool", "spot"))
			guardedWeb(c, ct.At{"a": 3, "b": 3}, ct.Spread(), ct.Selects("pool", "spot"))
		},
		flags: list("--expected-zones=a,b,c", "--expected-zones-for=pool in (spot,batch):a,b"), level: none,
	},
	"a pool that lost one of its own zones": {
		build: func(c *ct.Cluster) {
			c.Zones("c", 2)
			c.Zones("ab", 2, ct.Labelled("pool", "spot"))
			guardedWeb(c, ct.At{"a": 3, "b": 3}, ct.Spread(), ct.Selects("pool", "spot"))
		},
		flags: list("--expected-zones-for=pool=spot:a,b,c"), cause: catalog.SkewDomainDown, level: risk, alerts: list("AwaitingCapacity web"),
	},
	"nodes with only the old zone label": {
		build: func(c *ct.Cluster) {
			c.Node("n0", "", ct.Labelled(corev1.LabelFailureDomainBetaZone, "a"))
			c.Node("n1", "", ct.Labelled(corev1.LabelFailureDomainBetaZone, "b"))
			guardedWeb(c, ct.At{"n0": 1, "n1": 1}, ct.Spread())
		},
		level: risk, findings: list("key_missing"), alerts: list("ConstraintIneffective web"), says: "Fix: .*old label failure-domain.beta",
	},
	"AKS's zone 0": {
		build: func(c *ct.Cluster) {
			for _, zone := range list("0", "westeurope-1", "westeurope-2") {
				c.Node("n-"+zone, zone)
			}
			guardedWeb(c, ct.At{"0": 1, "westeurope-1": 1, "westeurope-2": 1}, ct.Spread())
		},
		level: none, says: `no real zone.*NotIn \["0"\]`,
	},
}
