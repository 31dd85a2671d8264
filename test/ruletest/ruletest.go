// Package ruletest plays scenarios through the real promtool. A rule file or a
// PrometheusRule with the default settings goes in; a test passes or fails.
//
// A scenario says what the exporter's replicas report in each minute, and gives
// the whole timeline of every alert: one that it does not list must never fire.
package ruletest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

type scenario struct {
	name    string
	minutes int
	// at gives the targets that Prometheus has in a minute.
	at    func(minute int) []replica
	fires []firing
	// spares names the alerts for which this is a near miss.
	spares  []string
	figures []figure
}

// firing is one unbroken run of one alert.
type firing struct {
	alert string
	// labels are those of identity that the alert has, as PromQL matchers.
	labels   string
	from, to int
	// slack is in minutes. Prometheus 3 left the start out of a range, which moves some edges.
	slack int
	// description, if set, is checked at from+slack, with moreLabels beside labels.
	description, moreLabels string
	// zones is the pods by zone that follow the description of a workload's alert.
	zones string
}

// figure is the result of a query in a minute, by the labels of each series.
type figure struct {
	minute int
	query  string
	want   map[string]float64
}

func scenarios() []scenario {
	return slices.Concat(skewScenarios, driftScenarios, placementScenarios, forecastScenarios, evictionScenarios, exporterScenarios,
		figureScenarios)
}

// Run checks the rules with promtool and plays every scenario, each as a subtest.
func Run(t *testing.T, promtool string, rules []byte) {
	t.Helper()
	path, alerts := install(t, promtool, rules)
	t.Run("every alert has a firing and a near miss", func(t *testing.T) {
		var described, spared []string
		for _, s := range scenarios() {
			spared = append(spared, s.spares...)
			for _, f := range s.fires {
				if f.description != "" {
					described = append(described, f.alert)
				}
			}
		}
		for _, cause := range cascades {
			described, spared = append(described, cause.alert), append(spared, cause.alert)
		}
		for name := range alerts {
			if !slices.Contains(described, name) || !slices.Contains(spared, name) {
				t.Errorf("%s lacks one of them", name)
			}
		}
	})
	t.Run("one root cause raises one alert", func(t *testing.T) { playCascades(t, promtool, path, alerts) })
	t.Run("a shared minimum raises one alert or none", func(t *testing.T) { playSharedMinimum(t, promtool, path, alerts) })
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			play(t, promtool, testFileFor(s, path).withAlerts(s, alerts))
		})
	}
}

// Drift plays an hour of one workload with maxSkew 1 and the given pods in each
// zone. It fails unless alert alone fires, from the given minute on, or none
// does if alert is empty. It shows whether a changed setting takes effect.
func Drift(t *testing.T, promtool string, rules []byte, zones [3]int, alert string, fromMinute int) {
	t.Helper()
	s := scenario{minutes: 60, at: always(workload{zones: zones})}
	if alert != "" {
		s.fires = []firing{{alert: alert, labels: web, from: fromMinute, to: s.minutes}}
	}
	path, alerts := install(t, promtool, rules)
	play(t, promtool, testFileFor(s, path).withAlerts(s, alerts))
}

// alertRule is what a scenario takes from the rules and does not check.
type alertRule struct {
	Alert               string
	Labels, Annotations map[string]string
}

// install writes the rules as a plain rule file, checks it, and returns its path and its alerts.
func install(t *testing.T, promtool string, rules []byte) (string, map[string]alertRule) {
	t.Helper()
	var object struct{ Spec yaml.Node }
	must(t, yaml.Unmarshal(rules, &object))
	if !object.Spec.IsZero() {
		var err error
		rules, err = yaml.Marshal(&object.Spec)
		must(t, err)
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	must(t, os.WriteFile(path, rules, 0o600))
	run(t, promtool, "check", "rules", "--lint-fatal", path)

	var file struct{ Groups []struct{ Rules []alertRule } }
	must(t, yaml.Unmarshal(rules, &file))
	alerts := map[string]alertRule{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				alerts[rule.Alert] = rule
			}
		}
	}
	return path, alerts
}

func play(t *testing.T, promtool string, file testFile) {
	t.Helper()
	content, err := yaml.Marshal(file)
	must(t, err)
	path := filepath.Join(t.TempDir(), "test.yaml")
	must(t, os.WriteFile(path, content, 0o600))
	run(t, promtool, "test", "rules", path)
}

func run(t *testing.T, promtool string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
		t.Fatalf("promtool %s %s: %v\n%s", args[0], args[1], err, out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
