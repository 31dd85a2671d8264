package collector

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// ThroughLibrary gives the same samples to client_golang, which is what WriteText is held against.
func (c *Collector) ThroughLibrary() prometheus.CollectorFunc {
	var descs []*prometheus.Desc
	for _, f := range c.families {
		descs = append(descs, prometheus.NewDesc(f.Name, f.Help, f.labels, nil))
	}
	kinds := map[catalog.MetricType]prometheus.ValueType{catalog.Gauge: prometheus.GaugeValue, catalog.Counter: prometheus.CounterValue}
	return func(metrics chan<- prometheus.Metric) {
		c.write(c.State(0), func(f *family, value float64, labels []string) {
			metrics <- prometheus.MustNewConstMetric(descs[f.number], kinds[f.Type], value, labels...)
		})
	}
}
