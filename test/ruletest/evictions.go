package ruletest

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const (
	notConverging = "SpreadEvictionsNotConverging"
	notReplaced   = "SpreadEvictedPodsNotReplaced"
	blockedByPDB  = "SpreadRebalanceBlockedByPDB"
	withoutPDB    = "SpreadEvictionsWithoutPDB"
)

// nearlyEven needs a number of moves, yet stays below the threshold of a warning.
func nearlyEven(moves int) [3]int { return [3]int{1000 + moves, 1000, 1000 - moves} }

// uneven needs a number of moves, and is worth a warning from four.
func uneven(moves int) [3]int { return [3]int{100 + moves, 100, 100 - moves} }

// less is 500 ready pods less some, evenly spread.
func less(pods int) [3]int { return [3]int{(502 - pods) / 3, (501 - pods) / 3, (500 - pods) / 3} }

var evictionScenarios = []scenario{
	{
		name: "the descheduler loops on an even workload", minutes: 75,
		at: always(workload{zones: even, evicted: every(10, 4), descheduled: every(10, 4)}),
		fires: []firing{{
			alert: notConverging, labels: web, from: 70, to: 75, slack: 1, moreLabels: deployment,
			description: "shop/web (deployment) keeps losing pods to evictions, and min moves is not falling: it is 0.",
			zones:       "a=167, b=167, c=166",
		}},
		spares: []string{withoutPDB},
	},
	{
		name: "loops, and slow progress", minutes: 70,
		at: func(m int) []replica {
			steady := every(5, 2)
			return pair(m, replica{cordoned: 1}, // Cordoned long ago, so no drain.
				workload{name: "swinging", zones: nearlyEven(3 + m/5%2*4), evicted: steady, descheduled: steady},
				workload{name: "no-events", zones: even, evicted: steady},
				workload{name: "converging", zones: nearlyEven(20 - m/5), evicted: steady, descheduled: steady},
				workload{name: "stops", zones: even, evicted: func(m int) int { return steady(min(m, 30)) }},
			)
		},
		fires: []firing{
			{alert: notConverging, labels: `namespace="shop",workload="swinging"`, from: 65, to: 70},
			{alert: notConverging, labels: `namespace="shop",workload="no-events"`, from: 65, to: 70},
			{alert: minor, labels: `namespace="shop",workload="swinging"`, from: 30, to: 70},
			{alert: minor, labels: `namespace="shop",workload="converging"`, from: 30, to: 70},
		},
		spares: []string{notConverging},
	},
	{
		name: "a rolling node upgrade hides no loop and is none", minutes: 70,
		at: func(m int) []replica {
			return pair(m, replica{cordoned: bit(m%4 != 0)},
				// One of its pods always waits, but each runs within three minutes.
				workload{name: "drained", zones: less(bit(m >= 3)), evicted: every(3, 1), unready: bit(m >= 3)},
				workload{name: "drained-and-mended", zones: even, evicted: every(3, 3), descheduled: every(3, 1)},
				workload{name: "looping", zones: even, evicted: every(3, 3), descheduled: every(3, 3)},
			)
		},
		fires:  []firing{{alert: notConverging, labels: `namespace="shop",workload="looping"`, from: 65, to: 70, slack: 1}},
		spares: []string{notConverging, notReplaced},
	},
	{
		name: "Karpenter consolidates", minutes: 70,
		at: func(m int) []replica {
			return pair(m, replica{karpenter: every(5, 2)}, workload{zones: even, evicted: every(5, 2)})
		},
	},
	{
		name: "a routine drain", minutes: 35,
		at: func(m int) []replica {
			draining := bit(during(m, 3, 6))
			return pair(m, replica{cordoned: bit(during(m, 3, 12))},
				workload{zones: [3]int{10, 10, 10 - 3*draining}, evicted: once(3, 3), unready: 3 * draining, budgetSpent: draining == 1},
				workload{name: "no-budget", zones: [3]int{1, 1, 1}, evicted: once(3, 1), fault: catalog.PDBMissing},
			)
		},
		spares: []string{notReplaced, withoutPDB, blockedByPDB, zoneUnavailable},
	},
	{
		name: "replacements stay unbound long after the eviction, through an outage and another eviction", minutes: 62,
		at: func(m int) []replica {
			evicted := func(m int) int { return once(12, 10)(m) + once(45, 5)(m) }
			return pair(m, replica{down: during(m, 20, 22) || during(m, 35, 37)},
				workload{zones: less(3 * bit(during(m, 12, 60))), evicted: evicted, unready: 1, unscheduled: 3 * bit(during(m, 12, 60))})
		},
		fires: []firing{{
			alert: notReplaced, labels: web, from: 27, to: 59, moreLabels: deployment,
			description: "shop/web (deployment) has 3 more unbound or unready pod(s) than before its pods were evicted.",
			zones:       "a=166, b=166, c=166",
		}},
	},
	{
		name: "whose fault a waiting pod is", minutes: 38,
		at: func(m int) []replica {
			return pair(m, replica{},
				workload{name: "node-lost", zones: less(2 * bit(m >= 12)), unready: 2 * bit(during(m, 12, 17)), tainted: once(17, 2), unscheduled: 2 * bit(m >= 17)},
				workload{name: "failing-already", zones: less(bit(m >= 12)), evicted: once(12, 1), unready: 1 + bit(m == 12)},
				workload{name: "slow-to-start", zones: less(bit(during(m, 12, 26))), evicted: once(12, 1), unready: bit(during(m, 12, 26))},
				workload{name: "fails-later", zones: less(bit(m >= 12)), evicted: once(2, 1), unready: bit(m >= 12)},
				workload{name: "scales-up", zones: less(bit(m == 12)), evicted: once(12, 1), unscheduled: 20 * bit(m >= 12)},
				workload{name: "grew-first", zones: less(20*bit(m < 9) + 5*bit(m >= 12)), evicted: once(12, 5), unscheduled: 5 * bit(m >= 12)},
				workload{name: "none-left", zones: less(500 * bit(m >= 12)), evicted: once(12, 500), unscheduled: 500 * bit(m >= 12)},
			)
		},
		fires: []firing{
			{alert: notReplaced, labels: `namespace="shop",workload="node-lost"`, from: 34, to: 38},
			{alert: notReplaced, labels: `namespace="shop",workload="grew-first"`, from: 27, to: 38},
			{alert: notReplaced, labels: `namespace="shop",workload="none-left"`, from: 27, to: 38},
		},
		spares: []string{notReplaced},
	},
	{
		name: "a budget allows nothing", minutes: 31,
		at: always(workload{zones: uneven(5), budgetSpent: true}),
		fires: []firing{
			{
				alert: blockedByPDB, labels: web, from: 30, to: 31, moreLabels: deployment,
				description: "shop/web (deployment) needs at least 5 eviction(s) to come within maxSkew, and its PodDisruptionBudget lets none through.",
				zones:       "a=105, b=100, c=95",
			},
			{alert: sustained, labels: web, from: 30, to: 31},
		},
	},
	{
		name: "budgets that block and budgets that do not", minutes: 33,
		at: func(m int) []replica {
			return pair(m, replica{},
				workload{name: "overlap", zones: uneven(5), fault: catalog.PDBOverlap},
				workload{name: "briefly-at-0", zones: uneven(5), budgetSpent: during(m, 5, 10)},
				workload{name: "used-at-once", zones: uneven(20 - m/2), budgetSpent: true, evicted: every(2, 1)},
				workload{name: "small-excess", zones: nearlyEven(5), budgetSpent: true},
				workload{name: "nothing-to-move", zones: even, budgetSpent: true},
			)
		},
		fires: []firing{
			{alert: blockedByPDB, labels: `namespace="shop",workload="overlap"`, from: 30, to: 33},
			{alert: minor, labels: `namespace="shop",workload="small-excess"`, from: 30, to: 33},
			{alert: sustained, labels: `namespace="shop",workload="overlap"`, from: 30, to: 33},
			{alert: sustained, labels: `namespace="shop",workload="briefly-at-0"`, from: 30, to: 33},
			{alert: sustained, labels: `namespace="shop",workload="used-at-once"`, from: 30, to: 33},
		},
		spares: []string{blockedByPDB},
	},
	{
		name: "a first and only eviction of a workload without a budget, with its Event", minutes: 20,
		at: func(m int) []replica {
			w := workload{zones: even, evicted: once(5, 1), descheduled: once(5, 1)}
			if m < 18 {
				w.fault = catalog.PDBMissing
			}
			return pair(m, replica{}, w)
		},
		fires: []firing{{
			alert: withoutPDB, labels: web, from: 9, to: 17, moreLabels: deployment,
			description: "shop/web (deployment) lost 1 pod(s) to the descheduler in the last hour, and has no PodDisruptionBudget.",
			zones:       "a=167, b=167, c=166",
		}},
	},
}
