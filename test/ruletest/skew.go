package ruletest

import "github.com/spread-exporter/spread-exporter/internal/catalog"

const (
	sustained       = "SpreadSkewSustained"
	minor           = "SpreadSkewMinor"
	awaiting        = "SpreadAwaitingCapacity"
	pinned          = "SpreadPinnedByVolumes"
	zoneUnavailable = "SpreadZoneUnavailable"
)

var (
	even    = [3]int{167, 167, 166}
	drifted = [3]int{250, 250, 0}
)

var skewScenarios = []scenario{
	{
		name: "250/250/0 after the zone returns, until a rebalance", minutes: 56,
		at: func(m int) []replica {
			w := workload{zones: even, info: `label_team="storefront",namespace_label_team="retail"`}
			if during(m, 5, 55) {
				w.zones = drifted
			}
			return pair(m, replica{cordoned: nodesPerZone * bit(during(m, 5, 20))}, w)
		},
		fires: []firing{
			{
				alert: zoneUnavailable, labels: `zone="c"`, from: 15, to: 19,
				description: "Zone c has no node up. It had as many as 7 in the last 1d.\nRun: kubectl spread -A",
			},
			{
				alert: sustained, labels: web + `label_team="storefront",namespace_label_team="retail",`, from: 50, to: 54, moreLabels: softZone,
				description: "shop/web (deployment) has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. Moving pods would mend it.",
				zones:       "a=250, b=250, c=0",
			},
			{alert: minor, labels: web + `label_team="storefront",namespace_label_team="retail",`, from: 35, to: 49},
		},
		spares: []string{awaiting},
	},
	{
		name: "a cordoned zone while replicas churn", minutes: 36,
		at: func(m int) []replica {
			if m < 2 {
				return pair(m, replica{}, workload{zones: even})
			}
			// Min moves goes from 0 to 4 and back.
			return pair(m, replica{cordoned: nodesPerZone}, workload{zones: [3]int{250 + m%2*8, 250, 0}})
		},
		fires: []firing{
			{alert: zoneUnavailable, labels: `zone="c"`, from: 12, to: 36},
			{
				alert: awaiting, labels: web, from: 32, to: 36, moreLabels: softZone,
				description: "shop/web (deployment) has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. It needs nodes in another domain before a rebalance can mend that.",
				zones:       "a=250, b=250, c=0",
			},
		},
		spares: []string{sustained, minor},
	},
	{
		name: "35 minutes of autoscaling with spikes to 45 and 82 that heal", minutes: 35,
		at: func(m int) []replica {
			spike := 45*bit(during(m, 1, 14)) + 82*bit(during(m, 16, 34))
			return pair(m, replica{}, workload{zones: [3]int{100 + m + spike, 100 + m, 100 + m}, unscheduled: spike / 10})
		},
		spares: []string{sustained, minor, podsBlocked},
	},
	{
		name: "a rollout", minutes: 35,
		at: func(m int) []replica {
			rolling := bit(during(m, 2, 27))
			return pair(m, replica{}, workload{zones: [3]int{20 + 9*rolling, 20, 20 - 4*rolling}, unready: 5 * rolling, budgetSpent: rolling == 1})
		},
		spares: []string{sustained, notReplaced, blockedByPDB},
	},
	{
		name: "steady placements", minutes: 32,
		at: always(
			workload{name: "1-1-0", zones: [3]int{1, 1, 0}},
			workload{name: "335-334-331", zones: [3]int{335, 334, 331}},
			workload{name: "just-under-2-percent", zones: [3]int{35, 34, 32}},
			workload{name: "just-2-percent", zones: [3]int{35, 33, 32}},
			workload{name: "new-empty-node", key: hostnameKey, zones: [3]int{14, 14, 12}, piled: 3},
			workload{name: "too-few-domains", zones: [3]int{4, 4, 4}, fault: catalog.TooFewDomains},
			workload{name: "pinned-but-within", zones: [3]int{2, 2, 1}, fault: catalog.VolumePinned},
			workload{name: "muted", zones: drifted, muted: true},
		),
		fires: []firing{
			{alert: minor, labels: `namespace="shop",workload="335-334-331"`, from: 30, to: 32},
			{alert: minor, labels: `namespace="shop",workload="just-under-2-percent"`, from: 30, to: 32},
			{alert: minor, labels: `namespace="shop",workload="new-empty-node"`, from: 30, to: 32},
			{alert: sustained, labels: `namespace="shop",workload="just-2-percent"`, from: 30, to: 32},
			{alert: awaiting, labels: `namespace="shop",workload="too-few-domains"`, from: 30, to: 32},
			{alert: ineffective, labels: `namespace="shop",workload="too-few-domains"`, from: 30, to: 32},
		},
		spares:  []string{pinned},
		figures: []figure{{32, `sum(spread:constraint_skew{workload="muted"})`, only(250)}},
	},
	{
		name: "a workload that wavers around the threshold", minutes: 32,
		at: func(m int) []replica {
			return pair(m, replica{}, workload{zones: [3]int{335 + 30*bit(m%10 == 5), 334, 331}})
		},
		fires: []firing{{
			alert: minor, labels: web, from: 30, to: 32, moreLabels: softZone,
			description: "shop/web (deployment) has skew 4 over topology.kubernetes.io/zone, which is above its maxSkew.",
		}},
	},
	{
		name: "volumes pin the pods", minutes: 31,
		at: always(workload{zones: [3]int{3, 3, 0}, fault: catalog.VolumePinned}),
		fires: []firing{{
			alert: pinned, labels: web, from: 30, to: 31, moreLabels: softZone,
			description: "shop/web (deployment) has skew 3 over topology.kubernetes.io/zone, which is above its maxSkew. Volumes hold its pods where they are, so eviction cannot mend that.",
			zones:       "a=3, b=3, c=0",
		}},
		spares: []string{sustained},
	},
	{
		name: "a workload scaled to zero just before its alert", minutes: 35,
		at: func(m int) []replica {
			return pair(m, replica{}, workload{zones: [3]int{9 * bit(m < 29), 9 * bit(m < 29), 0}})
		},
	},
	{
		name: "a zone down for nine minutes, and one with a node left", minutes: 25,
		at: func(m int) []replica {
			return pair(m, replica{cordoned: bit(m > 0)*(nodesPerZone-1) + bit(during(m, 2, 11))}, workload{zones: even})
		},
		spares: []string{zoneUnavailable},
	},
	{
		name: "a lost zone that a restarted exporter has forgotten", minutes: 35,
		at: func(m int) []replica {
			return pair(m, replica{cordoned: nodesPerZone * bit(m >= 2), down: during(m, 6, 8), forgot: m >= 8})
		},
		fires: []firing{{alert: zoneUnavailable, labels: `zone="c"`, from: 12, to: 35}},
	},
	{
		name: "one replica remembers a lost zone, and one is late to see it back", minutes: 36,
		at: func(m int) []replica {
			if m < 2 {
				return pair(m, replica{}, workload{zones: even})
			}
			replicas := pair(m, replica{cordoned: nodesPerZone}, workload{zones: [3]int{260, 240, 0}})
			replicas[1].forgot, replicas[1].cordoned = m < 35, nodesPerZone*bit(m < 35)
			return replicas
		},
		fires: []firing{
			{alert: zoneUnavailable, labels: `zone="c"`, from: 12, to: 34},
			{alert: awaiting, labels: web, from: 32, to: 34},
		},
		spares: []string{sustained},
	},
	{
		name: "names stay text", minutes: 30,
		at: always(workload{name: `a"} or {{ .x }}\`, zones: drifted}),
		fires: []firing{{
			alert: sustained, labels: `namespace="shop",` + label("workload", `a"} or {{ .x }}\`), from: 30, to: 30, moreLabels: softZone,
			description: `shop/a"} or {{ .x }}\ (deployment) has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. Moving pods would mend it.`,
			zones:       "a=250, b=250, c=0",
		}},
	},
}
