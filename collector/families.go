package collector

import (
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// family is a metric that is switched on.
type family struct {
	*catalog.Metric
	// labels are the metric's, with those that options add.
	labels []string
	// workloadLabels is how many of the first labels name a workload: all three, or none.
	workloadLabels int
	// number is its place among the families.
	number int
	desc   *prometheus.Desc
	// A family has either sampler, or both.
	sampler         sampler
	workloadSampler workloadSampler
}

var essential = []*catalog.Metric{catalog.WorkloadInfo, catalog.WatchHealthy, catalog.ConstraintCause, catalog.WorkloadAlertWithheld}

// describe lists the families in the catalog's order.
func describe(options Options) ([]*family, error) {
	infoLabels, err := infoLabels(options)
	if err != nil {
		return nil, err
	}
	metrics := catalog.Metrics()
	for _, name := range options.Denylist {
		if !slices.ContainsFunc(metrics, func(m *catalog.Metric) bool { return m.Name == name }) {
			return nil, fmt.Errorf("cannot switch off %q: no metric has that name", name)
		}
		if slices.ContainsFunc(essential, func(m *catalog.Metric) bool { return m.Name == name }) {
			return nil, fmt.Errorf("cannot switch off %s: without it the rules could not tell a fault from a healthy cluster", name)
		}
	}
	var described []*family
	for _, metric := range metrics {
		if slices.Contains(options.Denylist, metric.Name) {
			continue
		}
		labels := metric.Labels
		if metric == catalog.WorkloadInfo {
			labels = slices.Concat(labels, infoLabels)
		}
		described = append(described, newFamily(metric, labels, len(described)))
	}
	return described, nil
}

func newFamily(metric *catalog.Metric, labels []string, number int) *family {
	f := &family{
		Metric: metric, labels: labels, number: number, desc: prometheus.NewDesc(metric.Name, metric.Help, labels, nil),
		sampler:         samplerOf(metric, clusterSamplers, forecastSamplers),
		workloadSampler: samplerOf(metric, workloadSamplers, fateSamplers),
	}
	if naming := catalog.WorkloadLabels(); len(labels) >= len(naming) && slices.Equal(labels[:len(naming)], naming) {
		f.workloadLabels = len(naming)
	}
	if f.sampler == nil && f.workloadSampler == nil {
		panic("the catalog's metric " + metric.Name + " has no sampler")
	}
	return f
}

// samplerOf returns nil if no table has the metric.
func samplerOf[S sampler | workloadSampler](metric *catalog.Metric, tables ...map[*catalog.Metric]S) S {
	for _, table := range tables {
		if found, ok := table[metric]; ok {
			return found
		}
	}
	return nil
}

func infoLabels(options Options) ([]string, error) {
	var names []string
	keys := slices.Concat(options.WorkloadLabels, options.NamespaceLabels)
	for i, key := range keys {
		name := catalog.WorkloadInfoLabel(key)
		if i >= len(options.WorkloadLabels) {
			name = catalog.NamespaceInfoLabel(key)
		}
		if twin := slices.Index(names, name); twin >= 0 {
			return nil, fmt.Errorf("the labels %q and %q would both be exported as %s", keys[twin], key, name)
		}
		names = append(names, name)
	}
	return names, nil
}
