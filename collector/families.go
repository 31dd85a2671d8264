package collector

import (
	"fmt"
	"slices"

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
		Metric: metric, labels: labels, number: number,
		sampler:         clusterSamplers[metric],
		workloadSampler: workloadSamplers[metric],
	}
	if naming := catalog.WorkloadLabels(); len(labels) >= len(naming) && slices.Equal(labels[:len(naming)], naming) {
		f.workloadLabels = len(naming)
	}
	if f.sampler == nil && f.workloadSampler == nil {
		panic("the catalog's metric " + metric.Name + " has no sampler")
	}
	return f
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
