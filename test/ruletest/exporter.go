package ruletest

import "slices"

const (
	exporterDown  = "SpreadExporterDown"
	exporterStale = "SpreadExporterStale"
	overwritten   = "SpreadLabelsOverwritten"

	overwrittenScenario = "the scrape overwrites namespace"

	job = `job="spread-exporter"`
)

// shard is a pair of replicas that watch the one namespace that it is named for.
func shard(minute int, name string, r replica, zones [3]int) []replica {
	r.target = label("shard", name)
	return pair(minute, r, workload{namespace: name, zones: zones})
}

var exporterScenarios = []scenario{
	{
		name: "outages of two minutes, while pending and while firing", minutes: 45,
		at: func(m int) []replica {
			if during(m, 20, 22) || during(m, 38, 40) {
				return nil // The pods are gone, and their targets with them.
			}
			r := replica{down: during(m, 5, 7) || during(m, 33, 35), cordoned: nodesPerZone * bit(m >= 1)}
			return pair(m, r, workload{zones: drifted, blocked: 1, info: `label_team="storefront"`})
		},
		fires: []firing{
			{alert: zoneUnavailable, labels: `zone="c"`, from: 11, to: 45},
			{alert: podsBlocked, labels: web + `label_team="storefront"`, from: 15, to: 45},
			{alert: minor, labels: web + `label_team="storefront"`, from: 30, to: 30},
			{alert: awaiting, labels: web + `label_team="storefront"`, from: 31, to: 45},
		},
		spares: []string{exporterDown},
	},
	{
		name: "a long outage is announced before alerts resolve", minutes: 55,
		at: func(m int) []replica { return pair(m, replica{down: m >= 32}, workload{zones: drifted}) },
		fires: []firing{
			{alert: sustained, labels: web, from: 30, to: 41, slack: 1},
			{
				alert: exporterDown, from: 37, to: 55, moreLabels: job,
				description: "No replica of spread-exporter is scraped. Its workloads are not watched, and evictions are not counted.",
			},
		},
		spares: []string{zoneUnavailable},
	},
	{
		name: "no target ever", minutes: 6,
		at:    func(int) []replica { return nil },
		fires: []firing{{alert: exporterDown, from: 5, to: 6}},
	},
	{
		name: "one replica is down", minutes: 31,
		at: func(m int) []replica {
			replicas := pair(m, replica{}, workload{zones: drifted})
			replicas[0].down = m >= 3
			return replicas
		},
		fires:  []firing{{alert: sustained, labels: web, from: 30, to: 31}},
		spares: []string{exporterDown},
	},
	{
		name: "the healthy replica goes, and the one that yielded takes over", minutes: 40,
		at: func(m int) []replica {
			replicas := pair(m, replica{}, workload{zones: drifted})
			replicas[0].down, replicas[1].brokenWatch = during(m, 33, 38), "pods"
			return replicas
		},
		fires: []firing{{alert: sustained, labels: web, from: 30, to: 40}},
	},
	{
		name: "one scrape in four fails", minutes: 35,
		at: func(m int) []replica {
			return pair(m, replica{down: m%4 == 3},
				workload{zones: drifted, info: `label_team="storefront"`},
				workload{name: "muted", zones: drifted, muted: true},
				workload{name: "briefly-uneven", zones: uneven(20 * bit(during(m, 4, 7)))})
		},
		fires: []firing{{alert: sustained, labels: web + `label_team="storefront"`, from: 30, to: 35}},
	},
	{
		name: "a replica with a broken watch yields, unless it is the watch of Events", minutes: 32,
		at: func(m int) []replica {
			replicas := pair(m, replica{brokenWatch: "events"}, workload{zones: even})
			replicas[1].brokenWatch = "pods"
			replicas[1].workloads = []workload{{zones: drifted}, {name: "deleted-since", zones: drifted}}
			return replicas
		},
		spares:  []string{exporterStale, sustained, overwritten},
		figures: []figure{{32, `sum(spread:workload_zone_pods)`, only(500)}},
	},
	{
		name: "every watch is broken, and the last figures stand", minutes: 32,
		at: func(m int) []replica {
			return pair(m, replica{brokenWatch: "nodes", down: during(m, 4, 6) || during(m, 15, 17)}, workload{zones: drifted})
		},
		fires: []firing{
			{
				alert: exporterStale, from: 10, to: 32, moreLabels: job,
				description: "Every replica of spread-exporter has a broken watch. Its figures and alerts rest on the last known state.",
			},
			{alert: sustained, labels: web, from: 30, to: 32},
		},
	},
	{
		name: "replicas disagree about a label", minutes: 30,
		at: func(m int) []replica {
			replicas := pair(m, replica{}, workload{zones: drifted}, workload{name: "moving", zones: even, info: `label_team="old"`})
			replicas[1].workloads = []workload{{zones: drifted}, {name: "moving", zones: even, info: `label_team="new"`}}
			return replicas
		},
		fires:   []firing{{alert: sustained, labels: web, from: 30, to: 30}},
		figures: []figure{{30, `count(spread:workload_info)`, only(2)}},
	},
	{
		name: overwrittenScenario, minutes: 20,
		at: func(m int) []replica {
			return pair(m, replica{overwritten: m < 18, down: during(m, 13, 15)}, workload{zones: even})
		},
		fires: []firing{{
			alert: overwritten, from: 10, to: 17, moreLabels: job,
			description: "1 workload(s) of spread-exporter arrive with their namespace in exported_namespace, so their alerts name the wrong one. " +
				"Scrape with honor_labels: true. Where the platform forbids that, as OpenShift does, " +
				"give the rules the setting workloadNamespaceLabel: exported_namespace.",
		}},
	},
	{
		name: "a healthy shard hides neither a stale one nor one that is gone", minutes: 32,
		at: func(m int) []replica {
			replicas := slices.Concat(
				shard(m, "healthy", replica{cordoned: nodesPerZone * bit(m >= 1)}, even),
				shard(m, "stale", replica{brokenWatch: "nodes"}, drifted),
			)
			if m < 5 {
				replicas = append(replicas, shard(m, "gone", replica{cordoned: nodesPerZone * bit(m >= 1)}, even)...)
			}
			return replicas
		},
		fires: []firing{
			{alert: exporterStale, labels: `shard="stale"`, from: 10, to: 32},
			{
				alert: exporterDown, labels: `shard="gone",`, from: 10, to: 32, moreLabels: job,
				description: "No replica of spread-exporter shard gone is scraped. Its workloads are not watched, and evictions are not counted.",
			},
			{alert: zoneUnavailable, labels: `zone="c"`, from: 11, to: 32},
			{alert: sustained, labels: `namespace="stale",workload="web"`, from: 30, to: 32},
		},
		figures: []figure{
			{0, `sum(spread:zone_nodes)`, only(3 * nodesPerZone)},
			{0, `sum(spread:fleet_zone_pods)`, only(1500)},
		},
	},
	{
		name: "the outage of a shard holds its own alerts only", minutes: 36,
		at: func(m int) []replica {
			mended := drifted
			if m >= 33 {
				mended = even
			}
			return slices.Concat(shard(m, "seen", replica{}, mended), shard(m, "unseen", replica{down: during(m, 32, 35)}, drifted))
		},
		fires: []firing{
			{alert: sustained, labels: `namespace="seen",workload="web"`, from: 30, to: 32},
			{alert: sustained, labels: `namespace="unseen",workload="web"`, from: 30, to: 36},
		},
	},
	{
		name: "clusters are kept apart", minutes: 31,
		at: func(m int) []replica {
			replicas := slices.Concat(
				pair(m, replica{target: `cluster="east",`}, workload{zones: drifted}),
				pair(m, replica{target: `cluster="west",`, cordoned: nodesPerZone * bit(m >= 1)}, workload{zones: even, muted: true}),
				pair(m, replica{target: `cluster="north",`, brokenWatch: "pods"}, workload{zones: [3]int{1, 1, 1}}),
			)
			if m < 5 {
				replicas = append(replicas, pair(m, replica{target: `cluster="south",`}, workload{zones: even})...)
			}
			return replicas
		},
		fires: []firing{
			{
				alert: sustained, labels: `cluster="east",` + web, from: 30, to: 31, moreLabels: softZone,
				description: "shop/web (deployment) in cluster east has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. Moving pods would mend it.",
				zones:       "a=250, b=250, c=0",
			},
			{alert: zoneUnavailable, labels: `cluster="west",zone="c"`, from: 11, to: 31},
			{alert: exporterStale, labels: `cluster="north"`, from: 10, to: 31},
			{alert: exporterDown, labels: `cluster="south"`, from: 10, to: 31},
		},
		figures: []figure{
			{31, `0 + spread:fleet_zone_skew`, map[string]float64{`cluster="east"`: 250, `cluster="west"`: 1, `cluster="north"`: 0}},
			{31, `{__name__=~"spread:.+", cluster=""}`, nil},
			{31, `{__name__=~"spread:.+", pod!=""}`, nil},
			{31, `{__name__=~"spread:.+", __name__!~"spread:replica_.+", instance!=""}`, nil},
		},
	},
}
