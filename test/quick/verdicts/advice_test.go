package verdicts_test

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

var adviceCases = map[string]verdict{
	"an operator guards its primary": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			pods := c.Workload("postgresql.cnpg.io/v1", "Cluster", "web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Label("role", "replica"))
			pods[0].Labels["role"] = "primary"
			primary, replicas := c.Budget("web-primary", "0", 1), c.Budget("web", "1", 2)
			primary.Spec.Selector, replicas.Spec.Selector = ct.Selector("role", "primary"), ct.Selector("role", "replica")
			ownedBy(primary, "Cluster", "web")
		},
		level: advice, findings: list("pdb_never_allows"), says: `PDB web-primary \(owned by Cluster web\)`, never: "maxUnavailable: |Set in",
	},
	"a budget for an owner that may not scale": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			c.Workload("core.strimzi.io/v1beta2", "StrimziPodSet", "web", ct.At{"a": 1, "b": 1, "c": 1})
		},
		level: advice, findings: list("pdb_missing"), says: "minAvailable: 2", never: "maxUnavailable: 1",
	},
	"a budget that such an owner has broken": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			c.Workload("core.strimzi.io/v1beta2", "StrimziPodSet", "web", ct.At{"a": 1, "b": 1, "c": 1})
			c.Budget("web", "1", 3).Status = policyv1.PodDisruptionBudgetStatus{Conditions: []metav1.Condition{{
				Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason, Message: "strimzipodsets does not implement the scale subresource",
			}}}
		},
		level: advice, findings: list("pdb_sync_failed"), says: "does not implement the scale subresource.*minAvailable: 2", never: "maxUnavailable: 1",
	},
	"blocked because one zone is full": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			guardedWeb(c, ct.At{"a": 1, "b": 1}, ct.Spread(ct.Hard))
			c.Deployment("web", ct.At{ct.Pending: 7}, ct.Spread(ct.Hard),
				ct.Because("0/3 nodes are available: 1 Insufficient cpu, 2 node(s) didn't match pod topology spread constraints."))
		},
		level: risk, alerts: list("PodsBlocked web"), says: "Add capacity in c", never: "cordoned|Honor",
	},
	"blocked by a cordoned zone": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 1)
			c.Zones("c", 1, ct.Cordoned)
			guardedWeb(c, ct.At{"a": 1, "b": 1, ct.Pending: 1}, ct.Spread(ct.Hard))
		},
		level: risk, alerts: list("PodsBlocked web"), says: "nodeTaintsPolicy: Honor",
	},
	"the same, where minDomains would still block": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 1)
			c.Zones("c", 1, ct.Cordoned)
			guardedWeb(c, ct.At{"a": 1, "b": 1, ct.Pending: 1}, ct.Spread(ct.Hard, ct.MinDomains(3)))
		},
		level: risk, alerts: list("PodsBlocked web"), says: "Bring back the nodes of c.*remove minDomains",
	},
	"an off-limits zone, where minDomains would still block": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 1)
			c.Zones("c", 1, ct.Tainted("gpu"))
			guardedWeb(c, ct.At{"a": 1, "b": 1}, ct.Spread(ct.Hard, ct.MinDomains(3)))
		},
		level: risk, findings: list("off_limits_domain"), alerts: list("ConstraintIneffective web"), says: "minDomains is 3", never: "Honor",
	},
	"GPUs exist in one zone": {
		build: func(c *ct.Cluster) {
			c.Zones("a", 2, ct.Labelled("pool", "gpu"))
			c.Zones("bc", 2)
			guardedWeb(c, ct.At{"a": 4}, ct.Selects("pool", "gpu"))
		},
		level: risk, findings: list("single_zone"), alerts: list("SingleZone web"), says: "Only zone a has nodes", never: addsConstraint + "|Add one",
	},
	"a canary in progress is not rebalanced": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", ct.At{"a": 6, "b": 6}, ct.Revision("1"), ct.Spread())
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", ct.At{"a": 1}, ct.Revision("2"), ct.Spread())
			c.Budget("web", "1", 13)
		},
		cause: catalog.SkewMovable, level: risk, alerts: list("SkewSustained web"), says: "has not settled", never: "REBALANCE ",
	},
}
