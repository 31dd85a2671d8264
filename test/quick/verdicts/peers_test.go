package verdicts_test

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

var peerCases = map[string]verdict{
	"a constrained canary beside a bare stable revision": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", ct.At{"a": 20}, ct.Revision("1"))
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Revision("2"), ct.Spread(ct.ByRevision))
			c.Budget("web", "1", 23)
		},
		level: risk, findings: list("single_zone", "zone_imbalance"), alerts: list("SingleZone web"), says: "revision web-rs1",
	},
	"a constrained canary beside a lopsided stable revision": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			guardedWeb(c, ct.At{"a": 38, "b": 2})
			c.Deployment("web", ct.At{"c": 1}, ct.Revision("2"), ct.Spread(ct.ByRevision))
		},
		level: risk, findings: list("zone_imbalance"), alerts: list("ZoneImbalance web"), says: "Finish the rollout",
	},
	"one peer's pod affinity excuses no other": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			ct.Joins(ct.Host, "agent")(singles(c, "mon", list("a0", "a1", "a2"))[0])
			c.Budget("mon", "1", 3)
		},
		of: "mon-2", level: risk, findings: list("single_zone"), alerts: list("SingleZone mon-1"),
	},
	"a pod and the one that it follows": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			ct.Joins(ct.Host, "pair")(singles(c, "pair", list("a0", "a0"))[0])
			c.Budget("pair", "1", 2)
		},
		of: "pair-1", level: none,
	},
	"five members, of which one is missing": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); database(c, ct.At{"a": 3, "b": 1}, ct.Zone) },
		wants: 5, level: risk, findings: list("majority_in_one_zone", "volume_pinned"), never: "odd number",
	},
	"a quorum that has lost its majority and declares none": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); database(c, ct.At{"a": 1}, ct.Zone) },
		wants: 3, level: risk, findings: list("no_failover"), says: "lost its majority",
	},
	"the same, where each member is a StatefulSet": {
		build: func(c *ct.Cluster) {
			lastOfThreeMembers(c)
			c.Budget("zk", "1", 3)
		},
		of: "zk-a", level: advice, says: "lost its majority",
	},
	"a small canary in one zone": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			guardedWeb(c, ct.At{"a": 3, "b": 3, "c": 3})
			c.Deployment("web", ct.At{"a": 2}, ct.Revision("2"))
		},
		level: none,
	},
	"three controllers under one budget share a zone": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.PinAll(singles(c, "mon", list("a0", "a1", "a2"), ct.Avoids(ct.Host, "mon")), ct.Zone)
			c.Budget("mon", "1", 3)
		},
		of: "mon-1", level: risk, findings: list("single_zone", "majority_in_one_zone", "no_failover"), alerts: list("SingleZone mon-0"),
		says: "mon-2, under PDB mon.*Volumes hold 1 pod in zone a", never: addsConstraint,
	},
	"a muted peer passes the alert on": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			singles(c, "mon", list("a0", "a1", "a2"))
			c.Budget("mon", "1", 3)
			c.Annotate("Deployment", "mon-0", catalog.MuteAnnotation, "true")
			c.Annotate("Deployment", "mon-1", catalog.MuteAnnotation, "single_zone")
		},
		of: "mon-2", level: risk, findings: list("single_zone"), alerts: list("SingleZone mon-2"), says: addsConstraint + ".*app: mon ",
	},
	"peers that are each in a zone of their own are two faults": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Deployment("blue", ct.At{"a": 2}, ct.Label("app", "web"))
			c.Deployment("green", ct.At{"b": 2}, ct.Label("app", "web"))
			c.Budget("web", "1", 4)
		},
		of: "green", level: risk, findings: list("single_zone"), alerts: list("SingleZone blue", "SingleZone green"),
	},
	"anti-affinity on another name for the zone makes peers": {
		build: func(c *ct.Cluster) {
			zonesWithIDs(c)
			singles(c, "mon", list("a0", "a1"), ct.Avoids(zoneID, "mon"))
		},
		of: "mon-1", level: risk, findings: list("single_zone"), alerts: list("SingleZone mon-0"), says: "anti-affinity selects app=mon",
	},
	"anti-affinity finds a peer in another namespace": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			everywhere := func(p *corev1.Pod) {
				p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].NamespaceSelector = &metav1.LabelSelector{}
			}
			singles(c, "mon", list("a0", "a1"), ct.Avoids(ct.Zone, "mon"), everywhere)
			c.Namespace = "other"
			c.Deployment("mon", ct.At{"b": 1})
		},
		of: "mon-1", level: none,
	},
	"six controllers share one constraint": {
		build: func(c *ct.Cluster) {
			c.Zones("abcdef", 1)
			c.PinAll(singles(c, "osd", list("a", "a", "b", "b", "c", "c"), ct.Spread()), ct.Zone)
			c.Budget("osd", "1", 6)
		},
		of: "osd-3", cause: catalog.SkewVolumePinned, level: risk, findings: list("volume_pinned"), alerts: list("PinnedByVolumes osd-0"),
	},
	"three controllers share one misspelt key": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			singles(c, "osd", list("a", "b", "c"), ct.Spread(ct.Over("zone")))
		},
		of: "osd-2", level: risk, findings: list("key_missing"), alerts: list("ConstraintIneffective osd-0"),
	},
	"a majority in one zone": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); database(c, ct.At{"a": 2, "b": 1}, ct.Zone) },
		level: risk, findings: list("majority_in_one_zone", "volume_pinned"), says: "2 pods in zone a", never: addsConstraint,
	},
	"a quorum moves no member while a zone is down": {
		build: func(c *ct.Cluster) {
			c.Zones("a", 3, ct.NotReady)
			c.Zones("bc", 3)
			database(c, ct.At{"b": 2, "c": 1}, ct.Zone)
		},
		wants: 5, level: risk, findings: list("majority_in_one_zone"), says: "move no member", never: "Move the data",
	},
	"nor while it lacks one": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); database(c, ct.At{"a": 3, "b": 1}, ct.Zone) },
		wants: 5, level: risk, findings: list("majority_in_one_zone", "volume_pinned"), says: "Bring the others back", never: "Move the data",
	},
	"pods that are not made": {
		build: func(c *ct.Cluster) { c.Zones("abc", 1); guardedWeb(c, ct.At{"a": 1, "b": 1, "c": 1}) },
		wants: 10, level: advice, says: "It wants 7 more pods",
	},
	"a majority that two zones cannot avoid": {
		build: func(c *ct.Cluster) { c.Zones("ab", 3); database(c, ct.At{"a": 2, "b": 1}, ct.Zone) },
		level: advice, findings: list("majority_in_one_zone"), says: "third zone", never: addsConstraint,
	},
	"four members cannot avoid it either": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); database(c, ct.At{"a": 2, "b": 1, "c": 1}, ct.Zone) },
		level: advice, findings: list("majority_in_one_zone"), says: "odd number",
	},
	"a quorum in a cluster of one zone": {
		build: func(c *ct.Cluster) { c.Zones("a", 3); database(c, ct.At{"a": 3}, ct.Zone) },
		level: none,
	},
}

// lastOfThreeMembers is a quorum with a StatefulSet for each member. Only zk-a has a live pod.
func lastOfThreeMembers(c *ct.Cluster) {
	c.Zones("abc", 1)
	c.StatefulSet("zk-a", ct.At{"a": 1}, ct.Label("app", "zk"))
	c.StatefulSet("zk-b", ct.At{"b": 1}, ct.Label("app", "zk"), ct.Terminating)
	c.StatefulSet("zk-c", ct.At{"c": 1}, ct.Label("app", "zk"), ct.Terminating)
}
