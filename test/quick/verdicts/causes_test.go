package verdicts_test

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

var causeCases = map[string]verdict{
	"drift after a zone is back": {
		build: func(c *ct.Cluster) { c.Zones("abc", 3); guardedWeb(c, ct.At{"a": 6, "b": 6}, ct.Spread()) },
		cause: catalog.SkewMovable, level: risk, alerts: list("SkewSustained web"),
	},
	"drift beside a cordoned zone": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 2)
			c.Zones("c", 2, ct.Cordoned)
			guardedWeb(c, ct.At{"a": 25, "b": 15}, ct.Spread())
		},
		cause: catalog.SkewDomainDown, level: risk, alerts: list("AwaitingCapacity web"), says: "Do not evict", never: "must move",
	},
	"one zone is down, and another is up and empty": {
		build: func(c *ct.Cluster) {
			c.Zones("a", 2, ct.Cordoned)
			c.Zones("bc", 2)
			guardedWeb(c, ct.At{"b": 2}, ct.Spread())
		},
		cause: catalog.SkewMovable, level: risk, findings: list("single_zone"), alerts: list("SkewSustained web", "SingleZone web"),
		never: "Do not evict|cannot mend",
	},
	"a zonal shift taints the zone": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 3)
			c.Zones("c", 2, ct.Cordoned, ct.Tainted("eks-arc-zonal-shift/impaired-zone"))
			guardedWeb(c, ct.At{"a": 6, "b": 6}, ct.Spread())
		},
		cause: catalog.SkewDomainDown, level: risk, alerts: list("AwaitingCapacity web"),
	},
	"a zone down outranks volumes and a closed budget": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 3)
			c.Zones("c", 2, ct.Cordoned)
			c.PinAll(c.StatefulSet("web", ct.At{"a": 4, "b": 1}, ct.Spread()), ct.Zone)
			c.Budget("web", "0", 5)
		},
		cause: catalog.SkewDomainDown, level: risk, findings: list("majority_in_one_zone", "pdb_never_allows"), alerts: list("AwaitingCapacity web"),
	},
	"local volumes hold a rack skewed": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1, ct.Labelled("rack", "r1"))
			c.Node("spare", "a", ct.Labelled("rack", "r2"))
			database(c, ct.At{"a0": 2, "b0": 2, "c0": 2}, ct.Host, ct.Spread(ct.Over("rack")))
		},
		cause: catalog.SkewVolumePinned, level: risk, findings: list("volume_pinned"), alerts: list("PinnedByVolumes web"), says: "on node a0",
	},
	"one pinned pod of twelve": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Pin(guardedWeb(c, ct.At{"a": 6, "b": 6}, ct.Spread())[0], ct.Zone, "a")
		},
		cause: catalog.SkewMovable, level: risk, alerts: list("SkewSustained web"), never: "cannot mend",
	},
	"pinned but within maxSkew": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			database(c, ct.At{"a": 4, "b": 3, "c": 2}, ct.Zone, ct.Spread(ct.MaxSkew(3)))
		},
		level: none,
	},
	"too few domains for any move to help": {
		build: func(c *ct.Cluster) {
			c.Zones("ab", 3)
			guardedWeb(c, ct.At{"a": 3, "b": 3}, ct.Spread(ct.Hard, ct.MinDomains(3)))
		},
		cause: catalog.SkewNoMoveHelps, level: risk, findings: list("too_few_domains"), alerts: list("AwaitingCapacity web", "ConstraintIneffective web"),
	},
	"harmless host skew under a closed budget": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			c.Node("new", "a")
			c.Deployment("web", ct.At{"a0": 2, "b0": 2, "c0": 2}, ct.Spread(ct.Over(ct.Host)))
			c.Budget("web", "0", 6)
		},
		cause: catalog.SkewMovable, level: advice, findings: list("pdb_never_allows"), alerts: list("SkewMinor web"),
	},
	"a small excess under a closed budget": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Deployment("web", ct.At{"a": 35, "b": 34, "c": 32}, ct.Spread())
			c.Budget("web", "0", 101)
		},
		cause: catalog.SkewMovable, level: advice, findings: list("pdb_never_allows"), alerts: list("SkewMinor web"),
	},
	"drift under a closed budget": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 3)
			c.Deployment("web", ct.At{"a": 6, "b": 6}, ct.Spread())
			c.Budget("web", "0", 12)
		},
		cause: catalog.SkewMovable, level: risk, findings: list("pdb_never_allows"), alerts: list("SkewSustained web", "RebalanceBlockedByPDB web"),
	},
	"zone drift is graver than more host skew beside a cordoned node": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 1)
			c.Node("leaving", "a", ct.Cordoned)
			guardedWeb(c, ct.At{"a0": 6, "b0": 6, "c0": 3}, ct.Spread(), ct.Spread(ct.Over(ct.Host)))
		},
		cause: catalog.SkewMovable, level: risk, alerts: list("SkewSustained web", "SkewMinor web"), never: "Do not evict",
	},
}
