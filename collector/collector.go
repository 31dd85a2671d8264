// Package collector is the prometheus.Collector. A view of the cluster and the
// eviction counts go in; the catalog's metrics come out, computed at each scrape
// with no request to the API server.
package collector

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
	"github.com/spread-exporter/spread-exporter/collector/eviction"
	"github.com/spread-exporter/spread-exporter/collector/model"
	"github.com/spread-exporter/spread-exporter/collector/spread"
	"github.com/spread-exporter/spread-exporter/collector/zonememory"
)

// Source is a cluster, live or saved.
type Source interface {
	Snapshot() *model.Snapshot
	// Watches is empty for a source that is not live.
	Watches() []model.Watch
}

// Counter counts evictions.
type Counter interface {
	Counts(eviction.Presence) []eviction.Count
}

// Options configure a Collector.
type Options struct {
	Analysis spread.Options
	// ZoneMemory is how long a zone that lost its nodes still counts.
	ZoneMemory time.Duration
	// WorkloadLabels and NamespaceLabels are the label keys that spread_workload_info carries.
	WorkloadLabels, NamespaceLabels []string
	// Denylist names the metric families to leave out.
	Denylist []string
	// Now is the clock; time.Now by default.
	Now func() time.Time
}

// State is everything that the metrics say, at one moment.
type State struct {
	Time      time.Time
	Result    *spread.Result
	Evictions []eviction.Count
	Watches   []model.Watch
}

// Collector turns a Source into metrics. It is safe for concurrent use.
type Collector struct {
	source   Source
	counter  Counter
	options  Options
	families families

	mu     sync.Mutex
	memory *zonememory.Memory
	latest *State
}

// New returns a Collector, or an error that names the option at fault.
func New(source Source, counter Counter, options Options) (*Collector, error) {
	families, err := describe(options)
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Collector{source: source, counter: counter, options: options, families: families, memory: zonememory.New(options.ZoneMemory)}, nil
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	for _, family := range c.families {
		descs <- family.desc
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	c.write(func(f *family, value int, labels []string) {
		kind := prometheus.GaugeValue
		if f.Type == catalog.Counter {
			kind = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(f.desc, kind, float64(value), labels...)
	})
}

func (c *Collector) write(emit func(f *family, value int, labels []string)) {
	(&writer{families: c.families, options: c.options, emit: emit}).state(c.State(0))
}

// State analyses the cluster, unless the latest analysis is younger than maxAge.
func (c *Collector) State(maxAge time.Duration) *State {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.options.Now()
	if c.latest != nil && maxAge > 0 && now.Sub(c.latest.Time) < maxAge {
		return c.latest
	}
	c.latest = nil
	// Health is read first, so that it never vouches for figures older than itself.
	watches := c.source.Watches()
	result := c.memory.Analyze(c.source.Snapshot(), c.options.Analysis, now)
	c.latest = &State{Time: now, Result: result, Evictions: c.counter.Counts(presence(result)), Watches: watches}
	return c.latest
}

// Run keeps zone memory and the counters' lifetimes current while nobody scrapes, until ctx ends.
func (c *Collector) Run(ctx context.Context) {
	const interval = 30 * time.Second
	for {
		c.State(interval)
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func presence(result *spread.Result) eviction.Presence {
	present := eviction.Presence{Unjudged: result.Unjudged}
	for _, w := range result.Workloads {
		present.Judged = append(present.Judged, w.Workload)
	}
	for _, zone := range result.Zones {
		present.Zones = append(present.Zones, zone.Name)
	}
	return present
}
