// Package platforms_test runs the rule pack, the routing example and the dashboards
// where Prometheus is not plain: confined to a namespace, or replaced by VictoriaMetrics.
package platforms_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/test/boards"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
)

const (
	interval  = 4 * time.Second
	sustained = "SpreadSkewSustained"
	hurried   = `
interval: 4s
slowInterval: 4s
statusPageURL: https://spread.example
grafanaURL: https://grafana.example
alerts:
  SpreadSkewSustained: {for: 4s}
  SpreadLabelsOverwritten: {for: 4s}
`
)

// exporters are two replicas that serve ruletest.Exposition.
type exporters struct {
	addresses []string
	mended    atomic.Bool
}

func startExporters(t *testing.T) *exporters {
	e := &exporters{}
	texts := map[bool]string{false: ruletest.Exposition(false), true: ruletest.Exposition(true)}
	for range 2 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4")
			_, _ = io.WriteString(w, texts[e.mended.Load()])
		}))
		t.Cleanup(server.Close)
		e.addresses = append(e.addresses, server.Listener.Addr().String())
	}
	return e
}

func (e *exporters) targets(labels map[string]string) []lab.Target {
	return []lab.Target{{Address: e.addresses[0], Labels: labels}, {Address: e.addresses[1], Labels: labels}}
}

func notified(alertmanager *lab.Alertmanager, alert, status string) (lab.Notification, error) {
	for _, n := range slices.Backward(alertmanager.Notifications()) {
		if n.Labels["alertname"] == alert && n.Status == status {
			return n, nil
		}
	}
	return lab.Notification{}, fmt.Errorf("no %s is %s among %v", alert, status, alertmanager.Notifications())
}

// awaitDrift waits for the alert about shop/web, and checks who gets it and what it says.
func awaitDrift(alertmanager *lab.Alertmanager, namespaceLabel, cluster string) {
	var inCluster string
	if cluster != "" {
		inCluster = " in cluster " + cluster
	}
	alertmanager.Await("the team hears of the drift", func() error {
		n, err := notified(alertmanager, sustained, "firing")
		return errors.Join(err,
			lab.Equal("receiver", n.Receiver, "storefront"),
			lab.Equal(namespaceLabel, n.Labels[namespaceLabel], "shop"),
			lab.Equal("description", n.Annotations["description"], "shop/web (deployment)"+inCluster+
				" has skew 250 over topology.kubernetes.io/zone, which is above its maxSkew. Moving pods would mend it.\n"+
				"Pods by zone: a=250, b=250, c=0.\nRun: kubectl spread explain deployment/web -n shop"),
			lab.Equal("page", n.Annotations["status_page_url"], "https://spread.example/workloads/shop/deployment/web"),
			lab.Equal("dashboard", n.Annotations["dashboard_url"], "https://grafana.example/d/spread-workload?var-cluster="+cluster+
				"&var-namespace=shop&var-workload=web&var-workload_type=deployment"),
		)
	})
}

func requireHealthyRules(t *testing.T, api v1.API) {
	t.Helper()
	result, err := api.Rules(t.Context(), nil)
	lab.Must(t, errors.Join(err, lab.Equal("groups", len(result.Groups), 2)))
	for _, group := range result.Groups {
		for _, rule := range group.Rules {
			switch r := rule.(type) {
			case v1.RecordingRule:
				lab.Must(t, lab.Equal("the error of "+r.Name, r.LastError, ""))
			case v1.AlertingRule:
				lab.Must(t, lab.Equal("the error of "+r.Name, r.LastError, ""))
			}
		}
	}
}

// view is the dashboards on one server.
type view struct {
	server                  *lab.Prometheus
	namespaceLabel, cluster string
}

// panels gives what every panel would show, and every variable offer, to someone who has chosen the namespace shop.
func (v view) panels(t *testing.T) map[string]string {
	shown := map[string]string{}
	for _, board := range boards.FromChart(t, v.namespaceLabel) {
		values := map[string]string{
			"__range": "1h", "cluster": v.cluster, "team": ".*", "namespace": "shop", "workload": "web", "workload_type": "deployment",
		}
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				// Its figure is the time since the forecast.
				if !strings.Contains(target.Expr, "spread:shard_forecast_age_seconds") {
					shown[board.UID+"/"+panel.Title+"/"+target.RefID] = v.figures(boards.Interpolate(t, target.Expr, values))
				}
			}
		}
		for _, variable := range board.Templating.List {
			if selector, label, err := variable.LabelValues(); err == nil {
				shown[board.UID+"/$"+variable.Name] = v.figures("group by (" + label + ") (" + boards.Interpolate(t, selector, values) + ")")
			}
		}
	}
	return shown
}

// figures leaves out the labels that only tell the platforms apart.
func (v view) figures(query string) string {
	samples := v.server.Query(query)
	for _, sample := range samples {
		labels := sample.Metric
		if v.namespaceLabel != "namespace" {
			labels["namespace"] = labels["exported_namespace"]
		}
		maps.DeleteFunc(labels, func(name model.LabelName, value model.LabelValue) bool {
			return value == "" || slices.Contains(platformLabels, name)
		})
	}
	return samples.String()
}

var platformLabels = []model.LabelName{"__name__", "exported_namespace", "cluster", "project_id", "location", "alertgroup"}

// awaitSamePanels waits until the dashboards show what they show on a plain Prometheus.
func (v view) awaitSamePanels(t *testing.T, plain *lab.Prometheus) {
	t.Helper()
	v.server.Await("the dashboards agree", func() error {
		time.Sleep(time.Second)
		got, want := v.panels(t), view{server: plain, namespaceLabel: "namespace"}.panels(t)
		problems := []error{lab.Equal("drifted workloads", want["spread-fleet/Workloads above maxSkew/A"], "{} 2")}
		for name := range want {
			problems = append(problems, lab.Equal(name, got[name], want[name]))
		}
		return errors.Join(problems...)
	})
}

func startPlain(t *testing.T, e *exporters) *lab.Prometheus {
	path := lab.WriteFile(t, "rules.yaml", string(ruletest.RuleFile(t, hurried)))
	return lab.StartPrometheus(t, lab.PrometheusOptions{Targets: e.targets(nil), RuleFiles: []string{path}, Interval: interval})
}
