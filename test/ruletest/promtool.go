package ruletest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The shape of promtool's test files.
type (
	testFile struct {
		RuleFiles          []string    `yaml:"rule_files"`
		EvaluationInterval string      `yaml:"evaluation_interval"`
		GroupEvalOrder     []string    `yaml:"group_eval_order"`
		Tests              []testGroup `yaml:"tests"`
	}
	testGroup struct {
		Interval    string        `yaml:"interval"`
		InputSeries []inputSeries `yaml:"input_series"`
		Alerts      []alertTest   `yaml:"alert_rule_test"`
		Queries     []queryTest   `yaml:"promql_expr_test"`
	}
	inputSeries struct {
		Series, Values string
	}
	alertTest struct {
		Time      string `yaml:"eval_time"`
		Alertname string
		Want      []wantedAlert `yaml:"exp_alerts"`
	}
	wantedAlert struct {
		Labels      map[string]string `yaml:"exp_labels"`
		Annotations map[string]string `yaml:"exp_annotations"`
	}
	queryTest struct {
		Time string `yaml:"eval_time"`
		Expr string
		Want []wantedSample `yaml:"exp_samples"`
	}
	wantedSample struct {
		Labels string
		Value  float64
	}
)

// identity is the labels that tell the scenarios' alerts apart.
const identity = "alertname, cluster, shard, namespace, workload, zone, label_team, namespace_label_team"

var groupOrder = []string{"spread", "spread-slow"}

// testFileFor checks a scenario's figures.
func testFileFor(s scenario, rulesPath string) testFile {
	group := testGroup{Interval: "1m", InputSeries: inputFor(s), Queries: queriesFor(s.figures)}
	return testFile{[]string{rulesPath}, "1m", groupOrder, []testGroup{group}}
}

// withAlerts adds the checks of a scenario's alerts.
func (file testFile) withAlerts(s scenario, alerts map[string]alertRule) testFile {
	group := &file.Tests[0]
	group.Queries = append(group.Queries, queriesFor(timeline(s))...)
	for _, f := range s.fires {
		if f.description == "" {
			continue
		}
		want := wantedAlert{Labels: maps.Clone(alerts[f.alert].Labels), Annotations: map[string]string{}}
		maps.Copy(want.Labels, parseLabels(f.labels+f.moreLabels))
		maps.Copy(want.Annotations, alerts[f.alert].Annotations)
		want.Annotations["description"] = f.description
		if name := want.Labels["workload"]; name != "" {
			word := "deployment/" + name
			if strings.Contains(word, " ") {
				word = "'" + word + "'"
			}
			if f.alert != minor {
				want.Annotations["description"] += "\nPods by zone: " + f.zones + "."
			}
			want.Annotations["description"] += "\nRun: kubectl spread explain " + word + " -n shop"
		}
		group.Alerts = append(group.Alerts, alertTest{minutes(f.from + f.slack), f.alert, []wantedAlert{want}})
	}
	return file
}

func queriesFor(figures []figure) []queryTest {
	var tests []queryTest
	for _, f := range figures {
		test := queryTest{Time: minutes(f.minute), Expr: f.query}
		for labels, value := range f.want {
			test.Want = append(test.Want, wantedSample{"{" + labels + "}", value})
		}
		tests = append(tests, test)
	}
	return tests
}

// timeline turns a scenario's alerts into queries of ALERTS at its end.
func timeline(s scenario) []figure {
	fired := map[string]float64{}
	figures := []figure{{s.minutes, `count by (` + identity + `) (count_over_time(ALERTS{alertstate="firing"}[1d]))`, fired}}
	for _, f := range s.fires {
		fired[label("alertname", f.alert)+f.labels] = 1
		first, last := f.edges(s.minutes)
		// Each query gives a result only when it is wrong, and then shows the truth.
		for _, wrong := range []string{
			fmt.Sprintf("%[1]s < %[2]d or %[1]s > %[3]d", first, f.from-f.slack, f.from+f.slack),
			fmt.Sprintf("%[1]s < %[2]d or %[1]s > %[3]d", last, f.to-f.slack, f.to+f.slack),
			fmt.Sprintf("count_over_time(%s[1d]) != %s - %s + 1", f.series(), last, first),
		} {
			figures = append(figures, figure{s.minutes, wrong, nil})
		}
	}
	return figures
}

func (f firing) series() string {
	return `ALERTS{alertstate="firing",` + label("alertname", f.alert) + f.labels + `}`
}

// edges are queries for the first and last minute in which the alert has fired, to be asked in the given minute.
// Each tool starts its clock at some midnight.
func (f firing) edges(minute int) (first, last string) {
	times := fmt.Sprintf("(timestamp(%s) / 60 %% 1440)[%dm:1m]", f.series(), minute+1)
	return "min_over_time(" + times + ")", "max_over_time(" + times + ")"
}

// inputFor scrapes each minute. A series that goes is marked stale, as Prometheus marks it.
func inputFor(s scenario) []inputSeries {
	scrapes := make([]samples, s.minutes+1)
	all := samples{}
	for minute := range scrapes {
		scrapes[minute] = samples{}
		for _, r := range s.at(minute) {
			r.scrape(scrapes[minute])
		}
		maps.Copy(all, scrapes[minute])
	}
	var input []inputSeries
	for _, series := range slices.Sorted(maps.Keys(all)) {
		var values []string
		missing := "_"
		for _, scrape := range scrapes {
			if value, ok := scrape[series]; ok {
				values, missing = append(values, strconv.Itoa(value)), "stale"
			} else {
				values, missing = append(values, missing), "_"
			}
		}
		input = append(input, inputSeries{series, strings.Join(values, " ")})
	}
	return input
}

var labelPair = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*")`)

func parseLabels(matchers string) map[string]string {
	labels := map[string]string{}
	for _, pair := range labelPair.FindAllStringSubmatch(matchers, -1) {
		labels[pair[1]], _ = strconv.Unquote(pair[2])
	}
	return labels
}

func minutes(n int) string { return strconv.Itoa(n) + "m" }
