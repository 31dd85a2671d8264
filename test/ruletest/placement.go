package ruletest

import "github.com/spread-exporter/spread-exporter/collector/catalog"

const (
	singleZone    = "SpreadSingleZone"
	concentration = "SpreadNodeConcentration"
	podsBlocked   = "SpreadPodsBlocked"
	ineffective   = "SpreadConstraintIneffective"
)

// misplaced has one workload for each of the four alerts.
func misplaced(blocked int) []workload {
	return []workload{
		{name: "one-zone", key: hostnameKey, zones: [3]int{3, 0, 0}, findings: found(catalog.SingleZone, catalog.SelectorMissesPods)},
		{name: "one-node", zones: [3]int{2, 2, 2}, busiestNode: 4, findings: found(catalog.NodeConcentration)},
		{name: "stuck", zones: [3]int{1, 1, 0}, blocked: blocked},
	}
}

var placementScenarios = []scenario{
	{
		name: "faults of placement that last", minutes: 31,
		at: always(misplaced(2)...),
		fires: []firing{
			{
				alert: singleZone, labels: `namespace="shop",workload="one-zone",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/one-zone (deployment) has all 3 of its placed pods in one zone.",
			},
			{
				alert: ineffective, labels: `namespace="shop",workload="one-zone",`, from: 30, to: 31, moreLabels: deployment + `finding="selector_misses_pods"`,
				description: "shop/one-zone (deployment) has the finding selector_misses_pods. " + catalog.SelectorMissesPods.Meaning + " " + catalog.SelectorMissesPods.Fix,
			},
			{
				alert: concentration, labels: `namespace="shop",workload="one-node",`, from: 30, to: 31, moreLabels: deployment,
				description: "shop/one-node (deployment) has 4 of its 6 pods on one node.",
			},
			{
				alert: podsBlocked, labels: `namespace="shop",workload="stuck",`, from: 15, to: 31, moreLabels: deployment,
				description: "shop/stuck (deployment) has 2 Pending pod(s) that the scheduler refuses for topology spread.",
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
		spares: []string{singleZone, concentration, podsBlocked, ineffective},
	},
	{
		name: "findings that are only advice", minutes: 31,
		at: always(workload{zones: even, unscheduled: 3, findings: found(catalog.PDBMissing, catalog.PDBRoundsUp, catalog.SingleNode)}),
	},
}
