package ruletest

import "slices"

// only is a result of one series with no label.
func only(value float64) map[string]float64 { return map[string]float64{"": value} }

var figureScenarios = []scenario{
	{
		name: "shares and excess", minutes: 1,
		at: always(workload{zones: [3]int{9, 8, 4}}, workload{name: "even", zones: [3]int{7, 7, 7}}),
		figures: []figure{
			{1, `round(100 * sum by (workload) (spread:workload_zone_loss:ratio))`, map[string]float64{`workload="web"`: 43, `workload="even"`: 33}},
			{1, `round(100 * sum by (zone) (spread:workload_zone_pods:ratio{workload="web"}))`, map[string]float64{`zone="a"`: 43, `zone="b"`: 38, `zone="c"`: 19}},
			{1, `sum by (workload) (spread:constraint_excess)`, map[string]float64{`workload="web"`: 4, `workload="even"`: 0}},
		},
	},
	{
		name: "the fleet at 500/500/0", minutes: 1,
		at: always(workload{zones: drifted}, workload{name: "api", zones: [3]int{150, 150, 0}}, workload{name: "worker", zones: [3]int{100, 100, 0}}),
		figures: []figure{
			{1, `0 + spread:fleet_zone_pods`, map[string]float64{`zone="a"`: 500, `zone="b"`: 500, `zone="c"`: 0}},
			{1, `0 + spread:fleet_zone_skew`, only(500)},
		},
	},
	{
		name: "the share of the day within maxSkew", minutes: 19,
		at: func(m int) []replica {
			return pair(m, replica{}, workload{zones: [3]int{5 + 3*bit(during(m, 5, 10)), 5, 5}})
		},
		figures: []figure{{19, `round(100 * sum(spread:constraint_within_max_skew:avg1d))`, only(75)}},
	},
	{
		name: "evictions across a restart, in two shards", minutes: 20,
		at: func(m int) []replica {
			evicted := func(m int) int { return once(5, 100)(m) + once(7, 200)(m) }
			restarting := pair(m, replica{target: `shard="one",`}, workload{zones: even, evicted: evicted})
			restarting[0].down = during(m, 6, 8)
			if m >= 8 {
				restarting[0].workloads = []workload{{zones: even}}
			}
			other := pair(m, replica{target: `shard="two",`}, workload{namespace: "other", zones: even, evicted: every(1, 60)})
			return slices.Concat(restarting, other)
		},
		figures: []figure{
			{20, `sum(spread:evictions:increase1h{namespace="shop"})`, only(300)},
			{20, `round(60 * sum by (namespace) (spread:evictions:rate5m))`, map[string]float64{`namespace="other"`: 60}},
			{20, `round(60 * sum(spread:zone_evictions:rate5m))`, only(60)},
			{7, `round(sum(spread:zone_evictions:rate5m) / sum(spread:evictions:rate5m), 0.5)`, only(1)},
		},
	},
}
