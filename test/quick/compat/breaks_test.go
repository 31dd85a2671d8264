package compat

import (
	"net/http"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/view/web"
)

// edit replaces text in a sample. The fault is what must then be reported; an edit with none must pass.
type edit struct{ from, to, fault string }

func wantFault(t *testing.T, found []string, fault string) {
	t.Helper()
	if got := strings.Join(found, "\n"); !strings.Contains(got, fault) || fault == "" && got != "" {
		t.Errorf("want a fault with %q, got %q", fault, got)
	}
}

func tryEdits(t *testing.T, sample string, compare func(before, after string) []string, edits ...edit) {
	t.Helper()
	for _, e := range edits {
		if !strings.Contains(sample, e.from) {
			t.Fatalf("the sample lacks %q", e.from)
		}
		wantFault(t, compare(sample, strings.ReplaceAll(sample, e.from, e.to)), e.fault)
	}
}

// through compares two texts by way of a record, as the guard does.
func through(read func(string) surface) func(before, after string) []string {
	return func(before, after string) []string {
		return breaks(parseSurface(read(before).String()), read(after))
	}
}

func TestBrokenMetricIsCaught(t *testing.T) {
	read := func(text string) surface {
		s, words := surface{}, strings.Fields(text)
		addMetric(s, catalog.Metric{Name: words[0], Type: catalog.MetricType(words[1]), Labels: words[2:]})
		return s
	}
	tryEdits(t, "spread_pods gauge zone state", through(read),
		edit{"spread_pods", "spread_replicas", "spread_pods is gone"},
		edit{"gauge", "counter", `lost "gauge"`},
		edit{" state", "", `lost "{state,zone}"`},
		edit{"state", "state pool", `lost "{state,zone}"`},
		edit{"zone state", "state zone", ""})
}

func TestBrokenRuleOrAlertIsCaught(t *testing.T) {
	tryEdits(t, ruleFile(), through(rules),
		edit{"record: spread:fleet_zone_skew", "record: spread:skew", "rule spread:fleet_zone_skew is gone"},
		edit{"alert: SpreadSingleZone", "alert: SpreadOneZone", "alert SpreadSingleZone is gone"},
		edit{`severity: "critical"`, `severity: "warning"`, `lost "severity=critical"`},
		edit{"runbook_url:", "runbook:", `lost "annotation runbook_url"`},
		edit{"by (cluster, zone, state)", "by (cluster, zone)", `rule spread:zone_nodes lost "state"`},
		edit{", when_unsatisfiable)", ")", `alert SpreadSkewSustained lost "when_unsatisfiable"`},
		edit{"    rules:\n", "    rules:\n      - {alert: SpreadNew, expr: up}\n", ""})
}

func TestBrokenDashboardIsCaught(t *testing.T) {
	read := func(text string) surface { return dashboards(text) }
	tryEdits(t, source("dashboards/workload.json"), through(read),
		edit{`"uid": "spread-`, `"uid": "zones-`, "is gone"},
		edit{`"name": "namespace"`, `"name": "ns"`, `lost "var-namespace"`},
		edit{`"title": "`, `"title": "New `, ""})
}

func TestBrokenChartValueIsCaught(t *testing.T) {
	schema, values, defaults := source(schemaFile), source(valuesFile), source(ruleDefaultsFile)
	tryEdits(t, schema, through(func(text string) surface { return chart(text, values, defaults) }),
		edit{`"secretName"`, `"secret"`, "value .webConfig.secretName lost"},
		edit{`"replicas": {"type": "integer"`, `"replicas": {"type": "string"`, `value .replicas lost "integer"`},
		edit{`, "auto"]`, `]`, `lost "may be auto"`},
		edit{`["repository"]`, `["repository", "digest"]`, `value .image.digest lost "optional"`},
		edit{`"global":`, `"new": {"type": "string"}, "global":`, ""})
	tryEdits(t, defaults, through(func(text string) surface { return chart(schema, values, text) }),
		edit{"SpreadSingleZone:", "SpreadOneZone:", "alerts.SpreadSingleZone is gone"})
}

func TestBrokenFlagIsCaught(t *testing.T) {
	const exporterHelp = `
  -h, --[no-]help        Show help.
      --zone-memory=24h  How long.
      --namespaces=A,B ...  Which.
`
	read := func(text string) surface {
		s := surface{}
		addExporterFlags(s, text)
		return s
	}
	tryEdits(t, exporterHelp, through(read),
		edit{"zone-memory", "memory", "--zone-memory is gone"},
		edit{"24h", "1h", `lost "default 24h"`},
		edit{" ...", "", `lost "repeats"`},
		edit{"Which.", "Which.\n      --new=X  New.", ""})

	const pluginHelp = `
  -o, --output format      Output format: json, yaml
      --timeout duration   How long (default 5m0s)
      --wait               Wait
`
	read = func(text string) surface {
		s := surface{}
		addPluginFlags(s, "check", text)
		return s
	}
	tryEdits(t, pluginHelp, through(read),
		edit{"--wait", "--await", "check --wait is gone"},
		edit{"--wait ", "--wait duration ", `lost "switch"`},
		edit{"-o, ", "", `lost "-o"`},
		edit{", yaml", "", `lost "yaml"`},
		edit{"5m0s", "1m0s", `lost "default 5m0s"`},
		edit{"yaml", "yaml, csv", ""})
}

func TestBrokenRouteIsCaught(t *testing.T) {
	released := routes(handler())
	wantFault(t, breaks(released, routes(web.New(web.Options{}).Handler())), "GET /debug/pprof/ is gone")
	alwaysOK := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	wantFault(t, breaks(released, routes(alwaysOK)), "GET /readyz lost")
}

func TestBrokenJSONFieldIsCaught(t *testing.T) {
	read := func(value any) surface { return jsonFields(map[string]any{"list": value}) }
	type released struct {
		Skew int `json:"skew"`
	}
	for fault, value := range map[string]any{
		"list [].skew is gone": []struct{ Skew int }{},
		`lost "integer"`: []struct {
			Skew string `json:"skew"`
		}{},
		`lost "always"`: []struct {
			Skew int `json:"skew,omitempty"`
		}{},
		`lost "not nullable"`: []struct {
			Skew *int `json:"skew"`
		}{},
		"": []struct {
			released
			Level string `json:"level"`
		}{},
	} {
		wantFault(t, breaks(read([]released{}), read(value)), fault)
	}
}
