package ruletest

import (
	"fmt"
	"slices"
)

const sharedDrift = "SpreadSharedDrift"

// several are workloads that lie alike, named for the prefix and a number.
func several(prefix string, count int, like workload) (all []workload) {
	for i := range count {
		like.name = fmt.Sprint(prefix, i)
		all = append(all, like)
	}
	return all
}

// eachFires has one alert of each workload fire from minute 30.
func eachFires(alert string, to int, workloads []workload) (fires []firing) {
	for _, w := range workloads {
		fires = append(fires, firing{alert: alert, labels: `namespace="shop",` + label("workload", w.name), from: 30, to: to})
	}
	return fires
}

// alone is one replica, which halves the series of a scenario with many workloads.
func alone(minute int, r replica, workloads ...[]workload) []replica {
	return pair(minute, r, slices.Concat(workloads...)...)[:1]
}

var (
	leftC   = slices.Concat(several("ab", 4, workload{zones: [3]int{3, 3, 0}}), several("a", 4, workload{zones: [3]int{2, 1, 0}}), several("b", 1, workload{zones: [3]int{1, 2, 0}}))
	leaning = several("free", 1, workload{zones: [3]int{15, 15, 0}, unconstrained: true})
	leftA   = several("bc", 1, workload{zones: [3]int{0, 3, 3}})
	piledUp = slices.Concat(several("b", 5, workload{zones: [3]int{5, 1, 0}}), several("c", 5, workload{zones: [3]int{5, 0, 1}}))
)

var driftScenarios = []scenario{
	{
		name: "ten workloads leave one zone, through an exporter outage, until one is mended", minutes: 38,
		at: func(m int) []replica {
			return alone(m, replica{down: during(m, 32, 34)}, leftC, leaning[:bit(m < 37)])
		},
		fires: slices.Concat(eachFires(sustained, 38, leftC), eachFires("SpreadZoneImbalance", 36, leaning), []firing{{
			alert: sharedDrift, from: 25, to: 36,
			description: "Workloads have drifted together. 10 moved from c.\nRun: kubectl spread plan -A",
		}}),
	},
	{
		name: "ten workloads pile into one zone", minutes: 30,
		at: func(m int) []replica { return alone(m, replica{}, piledUp) },
		fires: append(eachFires(sustained, 30, piledUp), firing{
			alert: sharedDrift, from: 25, to: 30,
			description: "Workloads have drifted together. 10 moved into a.\nRun: kubectl spread plan -A",
		}),
	},
	{
		name: "nine leave one zone, beside one that leaves another and one that is muted", minutes: 30,
		at: func(m int) []replica {
			return alone(m, replica{}, leftC, leftA, several("muted", 1, workload{zones: [3]int{3, 3, 0}, muted: true}))
		},
		fires:  eachFires(sustained, 30, slices.Concat(leftC, leftA)),
		spares: []string{sharedDrift},
	},
}
