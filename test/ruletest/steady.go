package ruletest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const minutesHeld = 60

// Steady holds each cluster's scrape still for an hour, and fails unless exactly the wanted alerts then fire.
// Those are given for each cluster as "ALERT WORKLOAD".
func Steady(t *testing.T, promtool string, rules []byte, scrapes map[string]lab.Samples, want map[string][]string) {
	t.Helper()
	group := testGroup{Interval: "1m"}
	fired := map[string]float64{}
	for cluster, samples := range scrapes {
		group.InputSeries = append(group.InputSeries, heldStill(cluster, samples)...)
		for _, alert := range want[cluster] {
			name, workload, _ := strings.Cut(alert, " ")
			fired[label("cluster", cluster)+label("alertname", name)+label("workload", workload)]++
		}
	}
	group.Queries = queriesFor([]figure{{minutesHeld, `count by (cluster, alertname, workload) (ALERTS{alertstate="firing"})`,
		fired}})
	path, _ := install(t, promtool, rules)
	play(t, promtool, testFile{[]string{path}, "1m", groupOrder, []testGroup{group}})
}

// heldStill gives the series of one healthy replica whose every scrape is the same.
func heldStill(cluster string, samples lab.Samples) []inputSeries {
	var input []inputSeries
	target := model.LabelSet{"job": lab.ExporterJob, "instance": "one", "cluster": model.LabelValue(cluster)}
	hold := func(labels model.Metric, value model.SampleValue) {
		series := model.Metric(model.LabelSet(labels).Merge(target))
		input = append(input, inputSeries{series.String(), fmt.Sprintf("%v+0x%d", value, minutesHeld)})
	}
	hold(model.Metric{model.MetricNameLabel: "up"}, 1)
	hold(model.Metric{model.MetricNameLabel: model.LabelValue(catalog.WatchHealthy.Name), "resource": "pods"}, 1)
	for _, sample := range samples {
		hold(sample.Metric, sample.Value)
	}
	return input
}
