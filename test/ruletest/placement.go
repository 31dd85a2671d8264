package ruletest

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const (
	singleZone    = "SpreadSingleZone"
	concentration = "SpreadNodeConcentration"
	singleNode    = "SpreadSingleNode"
	imbalance     = "SpreadZoneImbalance"
	unplaceable   = "SpreadPodsUnplaceable"
	podsBlocked   = "SpreadPodsBlocked"
	ineffective   = "SpreadConstraintIneffective"
)

// misplaced has one workload for each alert about placement.
func misplaced(blocked int) []workload {
	return []workload{
		{name: "one-zone", key: hostnameKey, zones: [3]int{3, 0, 0}, fault: catalog.SelectorMissesPods},
		{name: "one-node", zones: [3]int{4, 1, 1}, piled: 4, unconstrained: true},
		{name: "stuck", zones: [3]int{1, 1, 0}, blocked: blocked},
		{name: "lonely-node", zones: [3]int{2, 0, 0}, piled: 2, fault: catalog.SingleNode},
		{name: "leaning", zones: [3]int{0, 15, 15}, unconstrained: true},
		{name: "repelled", zones: [3]int{1, 1, 1}, unscheduled: blocked, fault: catalog.AffinityBlocks},
	}
}

var placementScenarios = []scenario{
	{
		name: "faults of placement that last", minutes: 31,
		at: always(misplaced(2)...),
		fires: []firing{
			{
				alert: singleZone, labels: `namespace="shop",workload="one-zone",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/one-zone (deployment) has pods that stand in for each other all in one zone.",
				zones:       "a=3, b=0, c=0",
			},
			{
				alert: ineffective, labels: `namespace="shop",workload="one-zone",`, from: 30, to: 31, moreLabels: deployment + `finding="selector_misses_pods"`,
				description: "shop/one-zone (deployment) has the finding selector_misses_pods. " + catalog.SelectorMissesPods.Meaning,
				zones:       "a=3, b=0, c=0",
			},
			{
				alert: concentration, labels: `namespace="shop",workload="one-node",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/one-node (deployment) has 4 pods on one node, which is most of them.",
				zones:       "a=4, b=1, c=1",
			},
			{
				alert: podsBlocked, labels: `namespace="shop",workload="stuck",`, from: 15, to: 31, moreLabels: deployment,
				description: "shop/stuck (deployment) has 2 Pending pod(s) that the scheduler refuses for topology spread.",
				zones:       "a=1, b=1, c=0",
			},
			{
				alert: singleNode, labels: `namespace="shop",workload="lonely-node",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/lonely-node (deployment) has pods that stand in for each other all on one node.",
				zones:       "a=2",
			},
			{
				alert: imbalance, labels: `namespace="shop",workload="leaning",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/leaning (deployment) has no zone constraint, and its zones are uneven.",
				zones:       "a=0, b=15, c=15",
			},
			{
				alert: unplaceable, labels: `namespace="shop",workload="repelled",`, from: 15, to: 31, moreLabels: deployment,
				description: "shop/repelled (deployment) has Pending pods that their volumes or pod affinity allow on no node.",
				zones:       "a=1, b=1, c=1",
			},
		},
		figures: []figure{{31, `spread:constraint_excess{workload="one-zone"}`, nil}},
	},
	{
		name: "the same faults, mended a minute early", minutes: 33,
		at: func(m int) []replica {
			if m >= 30 {
				return pair(m, replica{})
			}
			return pair(m, replica{}, misplaced(2*bit(m < 15))...)
		},
		spares: []string{singleZone, singleNode, concentration, imbalance, podsBlocked, unplaceable, ineffective},
	},
	{
		name: "findings that are only advice", minutes: 31,
		at: always(
			workload{zones: even, unscheduled: 3, fault: catalog.PDBMissing},
			workload{name: "small", zones: [3]int{1, 1, 1}, fault: catalog.PDBRoundsUp},
			workload{name: "leaning-a-little", zones: [3]int{40, 34, 30}, unconstrained: true},
		),
	},
}
