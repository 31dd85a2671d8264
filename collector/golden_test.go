package collector_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

var update = flag.Bool("update", false, "rewrite testdata/example.prom")

// The example holds every metric, so a change to a name, label or type shows in its diff.
func TestExampleExposition(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1, ct.Labelled("capacity", "spot"))
	c.Zones("c", 1, ct.Labelled("capacity", "on-demand"))
	pods := c.Deployment("web", ct.At{"a": 4, "b": 3}, ct.Spread(ct.Hard), ct.Spread(ct.Over("capacity")), ct.Label("team", "checkout"))
	c.Owner("Deployment", "web").SetAnnotations(map[string]string{catalog.MuteAnnotation: "true"})
	c.Budget("web", "10%", 7)
	c.Deployment("mon-1", ct.At{"a": 1}, ct.Label("app", "mon"))
	c.Deployment("mon-2", ct.At{"a": 1}, ct.Label("app", "mon"))
	c.Budget("mon", "1", 2)

	c.StatefulSet("db", ct.At{"a": 2, "b": 1})
	c.Annotate("StatefulSet", "db", catalog.MinReadyAnnotation, "majority")
	c.Deployment("files", ct.At{"c": 1}, ct.Claims("unbound"))
	c.Annotate("Deployment", "files", catalog.NeedsAnnotation, "statefulset/db")
	c.Autoscaler("web", 2).Status.CurrentMetrics = ct.UsesCPU(60)
	c.Namespace = "kube-system"
	c.Deployment("kube-dns", ct.At{"b": 1})
	c.Service("kube-dns")

	e := newExporter(t, collector.Options{WorkloadLabels: []string{"team"}, ForecastInterval: time.Minute})
	e.watches = []model.Watch{{Resource: "pods", Healthy: true}, {Resource: "events", Optional: true, Healthy: true}}
	var converter model.Converter
	for _, object := range c.Objects {
		e.apply(nil, converter.Convert(object))
	}
	pods[0].Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: "True", Reason: "EvictionByEvictionAPI"}}
	e.apply(converter.Convert(pods[0]), nil)
	e.apply(nil, &model.Event{Pod: pods[0].UID, Normal: true, Controller: "sigs.k8s.io.descheduler", Action: "Descheduled", Time: e.now})

	e.collector.Forecast()

	got := regexp.MustCompile(`(goversion|revision|version)="[^"]*"`).ReplaceAllString(e.text(), `$1="…"`)
	for _, metric := range catalog.Metrics() {
		if !strings.Contains(got, "# TYPE "+metric.Name+" ") {
			t.Errorf("the example lacks %s", metric.Name)
		}
	}
	if problems, err := promlint.New(strings.NewReader(got)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}

	const path = "testdata/example.prom"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); if that is meant, run go test ./collector -update. Got:\n%s", path, err, got)
	}
}
