package rules

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// In one group, Prometheus shows each rule what the rules before it have just written. Across groups, and under
// vmalert, a rule may see the evaluation before. An alert waits for minutes, so a condition that is briefly true
// does no harm. One that is briefly false resolves the alert and restarts its wait, and the forms here prevent that.

// longestChain counts the rules between a scraped series and the alert that is furthest from it.
// SpreadSharedDrift is two further, and its records hold themselves.
const longestChain = 9

func (c Config) toleratesLag() bool {
	return c.LagTolerant || c.MaxRulesPerGroup > 0
}

// settleTime is how long a change can take to reach every rule. PromQL names it as <settle>.
func (c Config) settleTime() model.Duration {
	return longestChain * c.Interval
}

// inSeconds spells a duration as the Helm template can.
func inSeconds(d model.Duration) string {
	return fmt.Sprintf("%ds", (time.Duration(d)+time.Second-1)/time.Second)
}

// lately holds from the moment that a gap opens until the last rule has seen it close.
// Groups run at different times, so the subquery looks at every scrape.
func lately(gap string) string {
	return "(\n" + gap + "\nor last_over_time((" + gap + ")[<settle>:10s])\n)"
}

// lacking selects the shards that lack a scraped series. It reads no record of them, as that could be late.
// A replica that has just stopped yielding does not count, since some group may still have ignored it.
func lacking(labels, series string) string {
	believed := trusted(series) + ` unless on (<replica>) spread:replica_yielding offset <interval>`
	return `group by (` + labels + `) (last_over_time(spread:shard_up[<outageHold>])) unless on (` + labels + `) (` + believed + `)`
}

func namespacesLacking(series string) string {
	return `(last_over_time(spread:shard_namespaces[<outageHold>]) and on (<shard>) ` + lately(lacking("<shard>", series)) + `)`
}

const scrapedNow = `up{<selector>} == 1`

var unsettled = namespacesLacking(scrapedNow)

func zoneIsBack(offset string) string {
	return `last_over_time(spread:zone_nodes{state="` + catalog.NodeUp + `"}[<outageHold>]` + offset + `) > 0`
}

var lagVariants = []variant{
	{"unseen", `spread:namespace_unseen`, unsettled},
	{"shardUnseen", `unless spread:shard_up > 0`, `and on (<shard>) ` + lately(lacking("<shard>", scrapedNow))},
	{"unseenBefore", `spread:namespace_unseen offset 10m`, `last_over_time(spread:namespace_unseen[<settle>] offset 10m)`},
	{
		"unforecast",
		`unless spread:namespace_forecast`,
		`and on (cluster, <namespace>) ` + namespacesLacking(scraped(catalog.ForecastWorkloads)),
	},
	{
		"poolsUnforecast",
		`unless on (cluster) spread:forecast_missing_cpu_cores`,
		`and on (cluster) ` + lately(lacking("cluster", scraped(catalog.ForecastMissingCPU))),
	},
	{
		"routing",
		liveConditions + `
		or ignoring (<routingLabels>)
		(spread:alert_condition:routed and on (cluster, <namespace>) spread:namespace_unseen)`,
		// Around an outage a condition can arrive without its workload's labels and mute, so the held one comes first,
		// and a new one needs the workload's info. Scrapes that keep failing must not hold a condition for ever.
		`(
		  spread:alert_condition:routed
		  and ignoring (<routingLabels>) last_over_time(spread:alert_condition[<settledHold>])
		  and on (cluster, <namespace>) ` + unsettled + `
		)
		or ignoring (<routingLabels>) (
		` + liveConditions + `
		unless on (<workload>) (
		  spread:alert_condition and on (cluster, <namespace>) ` + unsettled + `
		  unless on (<workload>) spread:workload_info
		))`,
	},
	{
		"zoneIsBack",
		zoneIsBack(""),
		// The alerts that this one inhibits are further down the chain, and must resolve first.
		`(
		  ` + zoneIsBack("") + `
		  unless on (cluster, zone) (
		    ALERTS{alertstate="firing", alertname="SpreadZoneUnavailable"}
		    unless on (cluster, zone) ` + zoneIsBack(" offset <settle>") + `
		  )
		)`,
	},
	// VictoriaMetrics's increase() takes a small first sample for a rise from 0. Its rate() does not.
	{"evictionsRose", "", ` and rate(` + scraped(catalog.Evictions) + `[1h]) > 0`},
	{"deschedulerEvictionsRose", "", ` and rate(` + scraped(catalog.DeschedulerEvictions) + `[1h]) > 0`},
}
