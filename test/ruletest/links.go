package ruletest

import (
	"maps"
	"testing"
)

// The addresses that Links expects the rules to have.
const (
	StatusPageURL = "https://spread.example/east"
	GrafanaURL    = "https://grafana.example"
)

// Links fails unless an alert links its runbook, page and dashboard, and keeps an awkward name as text.
func Links(t *testing.T, promtool string, rules []byte) {
	t.Helper()
	const name = "it's a&b"
	s := scenario{minutes: 30, at: func(m int) []replica {
		return pair(m, replica{target: `cluster="east",`}, workload{name: name, zones: drifted})
	}}
	runbook := StatusPageURL + "/runbooks#spreadskewsustained"
	s.figures = []figure{{30, `count by (runbook_url) (spread:alert_runbook)`,
		map[string]float64{label("runbook_url", runbook): 1}}}
	path, alerts := install(t, promtool, rules)

	want := wantedAlert{Labels: parseLabels(`cluster="east",namespace="shop",` + label("workload", name) + softZone)}
	maps.Copy(want.Labels, alerts[sustained].Labels)
	want.Annotations = map[string]string{
		"summary": alerts[sustained].Annotations["summary"],
		"description": "shop/it's a&b (deployment) in cluster east has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. " +
			"Moving pods would mend it.\nPods by zone: a=250, b=250, c=0.\n" +
			`Run: kubectl spread explain 'deployment/it'\''s a&b' -n shop`,
		"runbook_url":     runbook,
		"status_page_url": StatusPageURL + "/workloads/shop/deployment/it%27s%20a%26b",
		"dashboard_url": GrafanaURL +
			"/d/spread-workload?var-cluster=east&var-namespace=shop&var-workload=it%27s%20a%26b&var-workload_type=deployment",
	}
	file := testFileFor(s, path)
	file.Tests[0].Alerts = []alertTest{{minutes(30), sustained, []wantedAlert{want}}}
	play(t, promtool, file)
}
