package main

import (
	"path/filepath"
	"time"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// monitor runs the committed rules and routing.
func monitor(t lab.T, exporter *lab.Exporter) (*lab.Prometheus, *lab.Alertmanager) {
	alertmanager := lab.StartAlertmanager(t)
	prometheus := lab.StartPrometheus(t, lab.PrometheusOptions{
		Targets:      []lab.Target{{Address: exporter.Address}},
		RuleFiles:    []string{filepath.Join(tools.Root(), "rules", "spread.rules.yaml")},
		Interval:     5 * time.Second,
		Alertmanager: alertmanager,
	})
	return prometheus, alertmanager
}

// printNotifications runs until t ends.
func printNotifications(t lab.T, alertmanager *lab.Alertmanager) {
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
