package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// monitor runs the committed rules and routing, and prints each notification until t ends.
func monitor(t lab.T, exporter *lab.Exporter) {
	alertmanager := lab.StartAlertmanager(t)
	prometheus := lab.StartPrometheus(t, lab.PrometheusOptions{
		Targets:      []lab.Target{{Address: exporter.Address}},
		RuleFiles:    []string{filepath.Join(tools.Root(), "rules", "spread.rules.yaml")},
		Interval:     5 * time.Second,
		Alertmanager: alertmanager,
	})
	fmt.Printf(`Prometheus runs the rule pack at %[1]s, with its API but no web pages:

  promtool query instant %[1]s spread:fleet_zone_pods
  promtool query instant %[1]s ALERTS

Alertmanager is at %[2]s. What it sends appears here; a lost zone takes 10 minutes, and skew 30.

`, prometheus.URL, alertmanager.URL)

	for printed := 0; ; {
		select {
		case <-t.Context().Done():
			return
		case <-time.After(time.Second):
		}
		for _, n := range alertmanager.Notifications()[printed:] {
			t.Logf("to %s: %s is %s: %s", n.Receiver, n.Labels["alertname"], n.Status, n.Annotations["description"])
			printed++
		}
	}
}
