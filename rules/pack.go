package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
)

// PromQL in this package names a setting as <setting>, and these label sets as
// <shard>, <replica>, <workload> and <constraint>. <namespace> is the label that holds a workload's namespace.
// Grouping by a label that no series has is harmless, so cluster and shard are optional.
//
// A platform may put labels of its own on every record. So wherever a record meets an aggregate, on() names the labels.
var labelSets = strings.NewReplacer(
	"<shard>", "cluster, job, shard",
	"<replica>", "cluster, job, shard, instance",
	"<workload>", strings.Join(workloadLabels, ", "),
	"<constraint>", strings.Join(constraintLabels, ", "),
)

// record is a recording rule.
type record struct {
	Name, Doc, Expr string
}

// alert is an alerting rule.
type alert struct {
	Name     string
	Severity string
	For      time.Duration
	// Condition is set for an alert about a workload. It passes through
	// routedConditions, which mutes it, labels it and holds it through an outage.
	Condition string
	// Expr is set for any other alert, or to narrow a routed condition.
	Expr string

	Description string
	// Brief leaves the pods by zone out of a workload's description, which then costs no query.
	Brief bool
}

// Runbook has the alert's summary too.
func (a alert) Runbook() runbook.Runbook {
	return runbook.Of(a.Name)
}

// alerts is in the order of evaluation, which matters twice. SpreadSkewMinor
// reads which of the alerts before it fire. The cluster's alerts resolve
// after those that they inhibit, so that none slips out in between.
var alerts = []alert{
	skewSustained, awaitingCapacity, pinnedByVolumes, skewMinor,
	singleZone, singleNode, nodeConcentration, zoneImbalance, podsBlocked, podsUnplaceable, constraintIneffective,
	cannotBeReplaced, webhookInOneZone, wontSurviveZoneLoss, dnsWontSurviveZoneLoss, noRoomForZoneLoss, scaleUpBlocked,
	evictionsNotConverging, evictedPodsNotReplaced, rebalanceBlockedByPDB, evictionsWithoutPDB,
	sharedDrift, zoneUnavailable, exporterDown, exporterStale, labelsOverwritten,
}

const (
	conditionRecord = "spread:alert_condition"
	runbookRecord   = "spread:alert_runbook"
)

// liveConditions reads the workloads' labels once for all alerts. A condition
// whose workload has no info series still passes, without them.
const liveConditions = `(
	  (
	    spread:alert_condition * on (<workload>) group_left (<routingLabels>) spread:workload_info
	    or on (<workload>) spread:alert_condition
	  )
	  unless on (<workload>) spread:workload_muted
	  unless on (<constraint>, finding, alert) spread:workload_alert_withheld
	)`

var routedConditions = record{
	Name: conditionRecord + ":routed",
	Doc:  "`spread:alert_condition` without muted workloads and withheld alerts, with the routing labels, and held through an exporter outage.",
	Expr: "<routing>",
}

// routed selects an alert's series of routedConditions.
func routed(name string) string {
	return fmt.Sprintf(`max without (alert) (%s{alert=%q})`, routedConditions.Name, name)
}

// rule is a recording or alerting rule as Prometheus reads it.
type rule struct {
	Record      string                    `yaml:"record,omitempty"`
	Alert       string                    `yaml:"alert,omitempty"`
	Expr        block                     `yaml:"expr"`
	For         string                    `yaml:"for,omitempty"`
	Labels      map[string]yaml.Marshaler `yaml:"labels,omitempty"`
	Annotations map[string]block          `yaml:"annotations,omitempty"`

	// switches must all be on for the rule to be there. One that starts with ! must be off.
	switches []string
	links    []link
}

type group struct {
	name, interval string
	rules          []rule
}

// groups lays out the pack. Alerts share a group with the records that they
// read, so that they never see one record of this evaluation beside another of the last.
func groups() []group {
	main := recordingRules(mainRecords...)
	for _, a := range alerts {
		if a.Condition != "" {
			main = append(main, rule{
				Record: conditionRecord, Expr: promQL(a.Condition),
				Labels: map[string]yaml.Marshaler{"alert": plain(a.Name)}, switches: []string{switchOf(a.Name)},
			})
		}
	}
	main = append(main, recordingRules(routedConditions)...)
	main = append(main, recordingRules(driftRecords...)...)
	for _, a := range alerts {
		main = append(main, a.rule(), a.runbookRule())
	}
	return []group{
		{"spread", "<interval>", inEveryForm(main)},
		{"spread-slow", "<slowInterval>", inEveryForm(recordingRules(slowRecords...))},
	}
}

func inEveryForm(rules []rule) []rule {
	var forms []rule
	for _, r := range rules {
		forms = append(forms, r.forms()...)
	}
	return forms
}

var mainRecords = slices.Concat(healthRecords, mergedRecords, outageRecords, derivedRecords, evictionRecords, forecastRecords)

// slowRecords read long ranges, so they run less often.
var slowRecords = slices.Concat(historyRecords, survivalRecords)

func recordingRules(records ...record) []rule {
	var rules []rule
	for _, r := range records {
		rules = append(rules, rule{Record: r.Name, Expr: promQL(r.Expr)})
	}
	return rules
}

func (a alert) rule() rule {
	description, links := withSeries(a.Description, "%s", []string{"cluster"}), fleetLinks
	switch {
	case a.Brief:
		description, links = a.Description+nextStep, workloadLinks
	case a.Condition != "":
		description, links = withSeries(a.Description+podsByZone+nextStep, "%s", workloadLabels), workloadLinks
	case a.Name == scaleUpBlocked.Name:
		description, links = a.Description, poolLinks
	case a.Name == noRoomForZoneLoss.Name:
		description, links = withSeries(a.Description, "topk by (__name__) (1, %s)", poolLabels), poolLinks
	}
	return rule{
		Alert:  a.Name,
		Expr:   promQL(cmp.Or(a.Expr, routed(a.Name))),
		For:    "<" + a.Name + ".for>",
		Labels: map[string]yaml.Marshaler{"severity": plain("<" + a.Name + ".severity>")},
		Annotations: map[string]block{
			"summary":     block(a.Runbook().Summary),
			"description": block(description),
		},
		switches: []string{switchOf(a.Name)},
		links:    append([]link{{"runbook_url", "runbookURL", "#" + a.Runbook().Anchor()}}, links...),
	}
}

// runbookRule lets a dashboard link the runbook, since annotations cannot be queried.
func (a alert) runbookRule() rule {
	return rule{
		Record:   runbookRecord,
		Expr:     block(fmt.Sprintf(`group by (cluster, alertname) (ALERTS{alertstate="firing", alertname=%q})`, a.Name)),
		Labels:   map[string]yaml.Marshaler{"runbook_url": block("<runbookURL>#" + a.Runbook().Anchor())},
		switches: []string{switchOf(a.Name), "runbookURL"},
	}
}

// promQL spells out the label sets, and drops the tabs that indent an expression in Go source.
func promQL(source string) block {
	return block(strings.TrimSpace(strings.ReplaceAll(labelSets.Replace(source), "\t", "")))
}
