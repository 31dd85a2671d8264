package rules

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
)

func TestLoadNamesTheBadSetting(t *testing.T) {
	for settings, want := range map[string]string{
		"selecter: x":             "selecter",
		"selector: '{job=\"x\"}'": "selector:",
		"selector: 'job=\"x\"} or vector(1) or {a=\"b\"'":    "selector:",
		"runbookURL: 'https://example.com/{{ .x }}'":         "runbookURL:",
		"workloadLabels: ['a) or (b']":                       "not a Kubernetes label key",
		"grafanaURL: grafana.example":                        "grafanaURL:",
		"statusPageURL: 'https://example.com/{{ .x }}'":      "statusPageURL:",
		"interval: soon":                                     `"soon"`,
		"interval: 5m":                                       "interval:",
		"slowInterval: 0s":                                   "slowInterval:",
		"outageHold: 10s":                                    "outageHold:",
		"evictionGap: 10s":                                   "evictionGap:",
		"zoneMemory: 5m":                                     "zoneMemory:",
		"shardMemory: 5m":                                    "shardMemory:",
		"maxRulesPerGroup: -1":                               "maxRulesPerGroup:",
		"{maxRulesPerGroup: 20, interval: 2m}":               "outageHold:",
		"workloadNamespaceLabel: ns":                         "workloadNamespaceLabel:",
		"minExcessPercent: -1":                               "minExcessPercent:",
		"prometheusRule: {name: ''}":                         "prometheusRule.name:",
		"alerts: {SpreadSkew: {for: 1m}}":                    `none is called "SpreadSkew"`,
		"alerts: {SpreadSkewMinor: {severity: 'a {{ b }}'}}": "alerts.SpreadSkewMinor.severity:",
	} {
		if _, err := Load([]byte(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", settings, err, want)
		}
	}
}

func TestDefaultsSurviveASettingsFile(t *testing.T) {
	settings, err := toYAML(Default())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Load([]byte(settings)); err != nil || !reflect.DeepEqual(got, Default()) {
		t.Errorf("got %+v, %v from:\n%s", got, err, settings)
	}
}

func TestTheDocumentedSettingsLoad(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(referenceTemplate)[1]
	config, err := Load([]byte(example))
	if err != nil {
		t.Fatal(err)
	}
	object, err := config.PrometheusRuleFile()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"  name: spread-exporter\n  namespace: monitoring\n  labels:\n    release: kube-prometheus-stack\n",
		"for: 1h\n          labels:\n            severity: \"critical\"",
		"https://spread.example.com/runbooks#spreadskewsustained",
		`up{job="monitoring/spread-exporter"}`,
	} {
		if !strings.Contains(string(object), want) {
			t.Errorf("the object lacks %q", want)
		}
	}
	if strings.Contains(string(object), "SpreadSkewMinor") {
		t.Error("an alert that is switched off left a rule behind")
	}
}

func TestNoPlaceholderIsLeft(t *testing.T) {
	other := Default()
	other.LagTolerant, other.WorkloadNamespaceLabel = true, exportedNamespaceLabel
	for _, render := range []func() ([]byte, error){Default().RuleFile, other.RuleFile, HelmTemplate, Reference} {
		text, err := render()
		if err != nil {
			t.Fatal(err)
		}
		if left := regexp.MustCompile(`<[\w.]+>`).FindAll(text, -1); left != nil {
			t.Errorf("left unfilled: %s", left)
		}
	}
}

func TestSplitKeepsEveryRuleInOrder(t *testing.T) {
	layout := func(settings string) (names []string, rules []yaml.Node, largest int) {
		config, err := Load([]byte(settings))
		text, renderErr := config.RuleFile()
		var file struct {
			Groups []struct {
				Name  string
				Rules []yaml.Node
			}
		}
		if err := errors.Join(err, renderErr, yaml.Unmarshal(text, &file)); err != nil {
			t.Fatal(err)
		}
		for _, g := range file.Groups {
			names, rules, largest = append(names, g.Name), append(rules, g.Rules...), max(largest, len(g.Rules))
		}
		return names, rules, largest
	}
	if names, _, _ := layout(""); strings.Join(names, " ") != "spread spread-slow" {
		t.Errorf("the default groups are %v", names)
	}
	_, whole, _ := layout("lagTolerant: true")
	names, split, largest := layout("maxRulesPerGroup: 20")
	if largest != 20 || !strings.HasPrefix(strings.Join(names, " "), "spread spread-2 spread-3 ") || names[len(names)-1] != "spread-slow" {
		t.Errorf("got %v, with up to %d rules", names, largest)
	}
	before, err := toYAML(whole)
	after, afterErr := toYAML(split)
	if err != nil || afterErr != nil || before != after {
		t.Errorf("splitting changed the rules (%v, %v)", err, afterErr)
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	for _, a := range alerts {
		if a.Runbook().Alert != a.Name {
			t.Errorf("%s has no runbook", a.Name)
		}
	}
	if len(runbook.All()) != len(alerts) {
		t.Error("a runbook has no alert")
	}
}

func TestRunbookURL(t *testing.T) {
	for settings, want := range map[string]string{
		"{statusPageURL: 'https://spread.example', runbookURL: docs/alerts.md}":           "https://spread.example/runbooks#spreadsinglezone",
		"statusPageURL: https://spread.example/":                                          "https://spread.example/runbooks#spreadsinglezone",
		"{statusPageURL: 'https://spread.example', runbookURL: 'https://wiki.example/a'}": "https://wiki.example/a#spreadsinglezone",
	} {
		config, err := Load([]byte(settings))
		if err != nil {
			t.Fatal(err)
		}
		file, err := config.RuleFile()
		if err != nil || !strings.Contains(string(file), " "+want+"\n") {
			t.Errorf("%q: no runbook_url is %s (%v)", settings, want, err)
		}
		if strings.Contains(string(file), "dashboard_url") {
			t.Errorf("%q: there is a link to Grafana, though it has no address", settings)
		}
	}
}

func TestThereIsNoRunbookURLThatAPagerCannotOpen(t *testing.T) {
	for _, settings := range []string{"", "runbookURL: docs/alerts.md"} {
		config, err := Load([]byte(settings))
		if err != nil {
			t.Fatal(err)
		}
		if file, err := config.RuleFile(); err != nil || strings.Contains(string(file), "runbook_url") {
			t.Errorf("%q: there is a runbook_url (%v)", settings, err)
		}
	}
}

func TestADescriptionHasAtMostOneQuery(t *testing.T) {
	for _, a := range alerts {
		if queries := strings.Count(string(a.rule().Annotations["description"]), "| query"); queries > 1 {
			t.Errorf("%s has %d", a.Name, queries)
		}
	}
}
