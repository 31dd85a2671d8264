package collector

import (
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

// families are the metrics that are switched on.
type families map[*catalog.Metric]family

type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func describe(options Options) (families, error) {
	infoLabels, err := infoLabels(options)
	if err != nil {
		return nil, err
	}
	metrics := catalog.Metrics()
	for _, name := range options.Denylist {
		if !slices.ContainsFunc(metrics, func(m *catalog.Metric) bool { return m.Name == name }) {
			return nil, fmt.Errorf("cannot switch off %q: no metric has that name", name)
		}
	}
	described := families{}
	for _, metric := range metrics {
		if slices.Contains(options.Denylist, metric.Name) {
			continue
		}
		labels, kind := metric.Labels, prometheus.GaugeValue
		if metric == catalog.WorkloadInfo {
			labels = slices.Concat(labels, infoLabels)
		}
		if metric.Type == catalog.Counter {
			kind = prometheus.CounterValue
		}
		described[metric] = family{prometheus.NewDesc(metric.Name, metric.Help, labels, nil), kind}
	}
	return described, nil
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
