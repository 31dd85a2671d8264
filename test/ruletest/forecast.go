package ruletest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

const (
	wontSurvive = "SpreadWontSurviveZoneLoss"
	cannotScale = "SpreadScaleUpBlocked"
	noRoom      = "SpreadNoRoomForZoneLoss"
)

var forecasting = replica{forecasts: true}

// tight fills five of the seven nodes of each zone, so that two zones can hold 14 of its 15 pods.
var tight = workload{zones: [3]int{5, 5, 5}, cores: 5}

// atLimit is tight, in a pool that may have no more nodes.
var atLimit = workload{zones: tight.zones, cores: tight.cores, poolMax: 3 * nodesPerZone}

var forecastScenarios = []scenario{
	{
		name: "a declared majority in one zone, and the same pods with none declared", minutes: 36,
		at: func(m int) []replica {
			quorum := workload{zones: [3]int{2, 1, 0}, unconstrained: true, minReady: "majority", info: `label_team="storefront"`}
			if m >= 34 {
				quorum.zones = [3]int{1, 1, 1}
			}
			return pair(m, forecasting, quorum,
				workload{name: "undeclared", zones: [3]int{1, 0, 0}},
				workload{name: "muted", zones: [3]int{1, 0, 0}, minReady: "1", muted: true})
		},
		fires: []firing{{
			alert: wontSurvive, labels: web + `label_team="storefront",`, from: 30, to: 33, moreLabels: deployment,
			description: "shop/web (deployment) would fall below the declared minimum of 2 ready pod(s) with the loss of zone a.",
			zones:       "a=2, b=1, c=0",
		}},
		spares: []string{noRoom},
	},
	{
		name: "a quorum whose members each take twelve minutes to restart", minutes: 50,
		at: func(m int) []replica {
			w := workload{zones: [3]int{1, 1, 1}, minReady: "majority"}
			if during(m, 2, 50) {
				w.zones[(m-2)/12%3], w.unready = 0, 1
			}
			return pair(m, forecasting, w)
		},
		figures: []figure{{45, `count(count_over_time(spread:workload_wont_survive[40m]) >= 40)`, only(1)}},
		spares:  []string{wontSurvive},
	},
	{
		name: "a quorum with one member that stays unready", minutes: 33,
		at: func(m int) []replica {
			return pair(m, forecasting, workload{zones: [3]int{1, 1, bit(m < 2)}, unready: bit(m >= 2), minReady: "majority"})
		},
		fires: []firing{{
			alert: wontSurvive, labels: web, from: 32, to: 33, moreLabels: deployment, zones: "a=1, b=1, c=1",
			description: "shop/web (deployment) would fall below the declared minimum of 2 ready pod(s) with the loss of zone a or zone b.",
		}},
	},
	{
		name: "a pool at its limit, through a withdrawn forecast, until the limit is raised", minutes: 66,
		at: func(m int) []replica {
			w := atLimit
			w.poolMax += bit(m >= 64)
			return pair(m, replica{forecasts: !during(m, 40, 43)}, w)
		},
		fires: []firing{
			{alert: noRoom, from: 60, to: 66},
			{
				alert: cannotScale, from: 60, to: 63, moreLabels: `pool="unnamed"`,
				description: "The loss of one zone would need nodes that pool unnamed cannot add, " +
					"so pods would stay Pending until the zone returns. kubectl spread whatif -A says why.",
			},
		},
	},
	{
		name: "a pool that would lack room, until it has enough", minutes: 66,
		at: func(m int) []replica {
			if m >= 64 {
				return pair(m, forecasting, workload{zones: [3]int{4, 4, 4}, cores: 5})
			}
			return pair(m, forecasting, tight)
		},
		fires: []firing{{
			alert: noRoom, from: 60, to: 63, moreLabels: `pool="unnamed"`,
			description: "After the loss of one zone, pool unnamed would lack up to 5.0 cores and 1GiB of memory: 1 node(s) of its usual size.",
		}},
		spares: []string{cannotScale},
	},
	{
		name: "a pool that is short during a rollout's surge, and then during a rolling upgrade", minutes: 125,
		at: func(m int) []replica {
			r, w := forecasting, tight
			if during(m, 50, 55) {
				w.zones = [3]int{4, 4, 4}
			}
			if m >= 55 {
				r.cordoned, w.evicted = 1, func(m int) int { return max(0, m-55) / 10 }
			}
			return pair(m, r, w)
		},
		figures: []figure{{125, `count(count_over_time(spread:pool_lacks_room[70m]) >= 70)`, only(1)}},
		spares:  []string{noRoom},
	},
	{
		name: "a node that was cordoned and forgotten, in a cluster that evicts all day", minutes: 422,
		at: func(m int) []replica {
			w := tight
			w.evicted = every(1, 1)
			return pair(m, replica{forecasts: true, cordoned: 1, karpenter: every(1, 1)}, w)
		},
		fires: []firing{{alert: noRoom, from: 420, to: 422}},
	},
	{
		name: "a withdrawn forecast holds its alerts for a while, and is no survival", minutes: 80,
		at: func(m int) []replica {
			w := tight
			w.minReady = "11"
			return pair(m, replica{forecasts: !during(m, 40, 43) && m < 65, down: during(m, 20, 22)}, w)
		},
		fires: []firing{
			{alert: wontSurvive, labels: web, from: 30, to: 73, slack: 1},
			{alert: noRoom, from: 60, to: 73, slack: 1},
		},
		figures: []figure{{80, `spread:workload_survives_zone_loss`, nil}},
	},
	{
		name: "the share of the week that would have been survived, with no constraint", minutes: 19,
		at: func(m int) []replica {
			return pair(m, forecasting,
				workload{zones: [3]int{1, bit(m >= 5), 0}, unconstrained: true},
				workload{name: "broken", zones: [3]int{bit(m < 10), bit(m < 10), 0}, unready: 2 * bit(m >= 10), unconstrained: true})
		},
		figures: []figure{{
			19, `round(100 * sum by (workload) (spread:workload_survives_zone_loss:avg1w))`,
			map[string]float64{`workload="web"`: 75, `workload="broken"`: 50},
		}},
	},
	{
		name: "shards add up, replicas do not, and a workload's team comes before its namespace's", minutes: 1,
		at: func(m int) []replica {
			one := pair(m, replica{forecasts: true, target: `shard="one",`},
				workload{zones: [3]int{1, 0, 0}, info: `label_team="own",namespace_label_team="wider"`})
			return append(one, pair(m, replica{forecasts: true, target: `shard="two",`},
				workload{namespace: "other", zones: [3]int{1, 0, 0}, info: `namespace_label_team="wider"`},
				workload{namespace: "other", name: "api", zones: even})...)
		},
		figures: []figure{
			{1, `sum(spread:forecast_workloads{zone="a", impact="down"})`, only(2)},
			{1, `count by (team) (spread:workload_team)`, map[string]float64{`team="own"`: 1, `team="wider"`: 1, ``: 1}},
		},
	},
}

// playSharedMinimum has three one-pod Deployments whose budget declares a majority. Each would go down with its zone.
func playSharedMinimum(t *testing.T, promtool, rulesPath string, alerts map[string]alertRule) {
	monitorsIn := func(cluster string, zones ...string) []inputSeries {
		c := ct.New()
		c.Zones("abc", 2)
		for i, zone := range zones {
			c.Deployment(fmt.Sprint("mon-", i), ct.At{zone: 1}, ct.Label("app", "mon"))
		}
		c.Budget("mon", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		c.Settle()
		return heldStill(cluster, gather(c, true))
	}
	want := wantedAlert{parseLabels(`cluster="lopsided",namespace="shop",workload="mon-0",` + deployment),
		maps.Clone(alerts[wontSurvive].Annotations)}
	maps.Copy(want.Labels, alerts[wontSurvive].Labels)
	want.Annotations["description"] = "shop/mon-0 (deployment) in cluster lopsided would fall below the declared minimum of 2 ready pod(s) " +
		"with the loss of zone b. This alert also stands for deployment/mon-1, deployment/mon-2.\n" +
		"Pods by zone: a=1, b=0, c=0.\nRun: kubectl spread explain deployment/mon-0 -n shop"
	play(t, promtool, testFile{[]string{rulesPath}, "1m", groupOrder, []testGroup{{
		Interval:    "1m",
		InputSeries: slices.Concat(monitorsIn("even", "a", "b", "c"), monitorsIn("lopsided", "a", "b", "b")),
		Alerts:      []alertTest{{minutes(30), wontSurvive, []wantedAlert{want}}},
	}}})
}
