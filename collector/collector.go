// Package collector makes the metrics. A view of the cluster and the eviction
// counts go in; the catalog's metrics come out in Prometheus's text format,
// computed at each scrape with no request to the API server.
package collector

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/zonememory"
)

// Source is a cluster, live or saved.
type Source interface {
	Snapshot() *model.Snapshot
	// Watches is empty for a source that is not live.
	Watches() []model.Watch
	// Revision rises with every change.
	Revision() uint64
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
	// ForecastInterval is the pause between forecasts. With 0 there are none.
	ForecastInterval time.Duration
	// PoolLabel is the node label that names a pool. By default the providers' usual ones are tried.
	PoolLabel string
	// PoolMax declares the pools that cluster-autoscaler keeps.
	PoolMax placement.PoolMax
	// Partial says that the source lacks some namespaces' pods, so that the forecast cannot know the room.
	Partial bool
	// Now is the clock; time.Now by default.
	Now func() time.Time
}

// State is everything that the metrics say, at one moment.
type State struct {
	Time      time.Time
	Result    *spread.Result
	Evictions []eviction.Count
	Watches   []model.Watch
	// HealthyAt is the Time of the last state with no broken watch, or zero if there has been none.
	HealthyAt time.Time
	// Snapshot is what Result was made from.
	Snapshot *model.Snapshot
	// AnalysisDuration is how long it took to make Result.
	AnalysisDuration time.Duration
	// Forecast is nil while it is off, not yet made or too old.
	Forecast *outlook.Outlook
	// ForecastTime and ForecastDuration are of the last forecast, however old.
	ForecastTime     time.Time
	ForecastDuration time.Duration
}

// Collector turns a Source into metrics. It is safe for concurrent use.
type Collector struct {
	source   Source
	tracker  *eviction.Tracker
	options  Options
	families []*family

	mu     sync.Mutex
	memory *zonememory.Memory
	latest *State
	// analyzed is when latest.Result was made, and revision the source's at that time.
	analyzed  time.Time
	revision  uint64
	healthyAt time.Time

	outlook atomic.Pointer[outlook.Outlook]
	// spare has the buffers of the last exposition, unless one is being written.
	spare atomic.Pointer[exposition]
}

// refreshInterval keeps zone memory current, which changes with time alone.
const refreshInterval = 30 * time.Second

// New returns a Collector, or an error that names the option at fault.
func New(source Source, tracker *eviction.Tracker, options Options) (*Collector, error) {
	families, err := describe(options)
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Collector{source: source, tracker: tracker, options: options, families: families, memory: zonememory.New(options.ZoneMemory)}, nil
}

// State analyses the cluster, unless the latest state is younger than maxAge. With any maxAge
// above 0 it also keeps the latest Result, for a while, if the source says that nothing has changed.
func (c *Collector) State(maxAge time.Duration) *State {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.options.Now()
	mayReuse := c.latest != nil && maxAge > 0
	if mayReuse && now.Sub(c.latest.Time) < maxAge {
		return c.withForecast(*c.latest, now)
	}
	// Health is read first, so that it never vouches for figures older than itself.
	state := &State{Time: now, Watches: c.source.Watches()}
	if len(model.Stale(state.Watches)) == 0 {
		c.healthyAt = now
	}
	state.HealthyAt = c.healthyAt
	revision := c.source.Revision()
	if mayReuse && revision == c.revision && now.Sub(c.analyzed) < refreshInterval {
		state.Snapshot, state.Result, state.AnalysisDuration = c.latest.Snapshot, c.latest.Result, c.latest.AnalysisDuration
	} else {
		// Let the old analysis be collected while the new one is made.
		c.latest = nil
		state.Snapshot = c.source.Snapshot()
		state.Result = c.memory.Analyze(state.Snapshot, c.options.Analysis, now)
		c.analyzed, c.revision, state.AnalysisDuration = now, revision, c.options.Now().Sub(now)
	}
	state.Evictions = c.tracker.Counts(presence(state.Result))
	c.latest = state
	return c.withForecast(*state, now)
}

func presence(result *spread.Result) eviction.Presence {
	present := eviction.Presence{Judged: make([]model.Workload, 0, len(result.Workloads)), Unjudged: result.Unjudged}
	for _, w := range result.Workloads {
		present.Judged = append(present.Judged, w.Workload)
	}
	for _, zone := range result.Zones {
		present.Zones = append(present.Zones, zone.Name)
	}
	return present
}
