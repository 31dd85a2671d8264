package verdicts_test

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

var annotationCases = map[string]verdict{
	"muted drift": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Deployment("web", ct.At{"a": 6, "b": 6}, ct.Spread())
			c.Annotate("Deployment", "web", catalog.MuteAnnotation, "true")
		},
		cause: catalog.SkewMovable, level: none, findings: list("pdb_missing"),
	},
	"muted findings": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Deployment("web", ct.At{"a": 2})
			c.Annotate("Deployment", "web", catalog.MuteAnnotation, "pdb_missing, single_zone")
		},
		level: none, findings: list("single_zone", "pdb_missing"),
	},
	"a muted finding leaves the other alerts": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			guardedWeb(c, ct.At{"a": 3}, ct.Spread())
			c.Annotate("Deployment", "web", catalog.MuteAnnotation, "single_zone")
		},
		cause: catalog.SkewMovable, level: risk, findings: list("single_zone"), alerts: list("SkewSustained web"),
	},
	"muting hides no outage": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			guardedWeb(c, ct.At{"a": 1, "b": 1}, ct.Unready)
			c.Annotate("Deployment", "web", catalog.MuteAnnotation, "true")
		},
		level: outage,
	},
	"below a majority of the members that it wants": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			guardedWeb(c, ct.At{"a": 1, "b": 1})
			c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, "majority")
		},
		wants: 5, level: outage, says: "Declared minimum: 3, with 2 ready",
	},
	"a budget's minimum counts all its workloads": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			ct.Unready(singles(c, "mon", list("a", "b", "c"))[0])
			c.Budget("mon", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "60%"}
		},
		of: "mon-1", level: risk, says: "Declared minimum: 2, with 2 ready. The loss of zone b would break that",
	},
	"a share of a custom controller's pods": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			c.Workload("example.com/v1", "PodSet", "web", ct.At{"a": 1, "b": 1, "c": 1})
			c.Budget("web", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		},
		level: none, says: "Declare a number",
	},
	"a Rollout's ReplicaSet says what it wants": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", ct.At{"a": 1, "b": 1, "c": 1})
			c.Annotate("ReplicaSet", "web-rs", "rollout.argoproj.io/desired-replicas", "5")
			c.Budget("web", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		},
		level: risk, says: "It wants 2 more pods.*Declared minimum: 3", never: "Declare a number",
	},
	"the last of three members is no majority": {
		build: func(c *ct.Cluster) {
			lastOfThreeMembers(c)
			c.Budget("zk", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		},
		of: "zk-a", level: outage, says: "Declared minimum: 2, with 1 ready",
	},
}
