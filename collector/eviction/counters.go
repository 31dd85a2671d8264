package eviction

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
	"github.com/spread-exporter/spread-exporter/collector/model"
)

// Series names one counter. Only the fields that its metric has labels for are set.
type Series struct {
	Metric   *catalog.Metric
	Workload model.Workload
	Zone     string
	Cause    catalog.Cause
	Evictor  catalog.Evictor
}

// Count is the state of one counter.
type Count struct {
	Series
	// Total is the true count. Exposed is the one for Prometheus: 0 during the
	// lead-in, so that increase() has a sample from before the first eviction.
	Total, Exposed int
}

// Presence is what the cluster has now, which decides the counters that exist.
type Presence struct {
	// Judged workloads get their eviction_api counter before any eviction.
	Judged []model.Workload
	// Unjudged are the other workloads with a pod.
	Unjudged []model.Workload
	Zones    []string
}

type counter struct {
	total int
	// needed is the last time that it rose or that what it counts for existed.
	born, needed time.Time
}

func (t *Tracker) counter(series Series, now time.Time) *counter {
	c := t.counters[series]
	if c == nil {
		c = &counter{born: now}
		t.counters[series] = c
	}
	c.needed = now
	return c
}

// Counts returns every counter, in a fixed order, and drops those that have outlived
// their workload, namespace or zone by an hour. Call it at least every few minutes.
func (t *Tracker) Counts(present Presence) []Count {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.options.Now()
	t.tidy(now)

	t.counter(Series{Metric: catalog.EvictionGaps}, now)
	workloads, zones := make(map[model.Workload]bool, len(present.Judged)), map[string]bool{}
	for _, w := range present.Judged {
		t.counter(Series{Metric: catalog.Evictions, Workload: w, Cause: catalog.CauseEvictionAPI}, now)
		workloads[w], workloads[model.Workload{Namespace: w.Namespace}] = true, true
	}
	for _, w := range present.Unjudged {
		workloads[w], workloads[model.Workload{Namespace: w.Namespace}] = true, true
	}
	for _, zone := range present.Zones {
		t.counter(Series{Metric: catalog.ZoneEvictions, Zone: zone, Cause: catalog.CauseEvictionAPI}, now)
		zones[zone] = true
	}

	counts := make([]Count, 0, len(t.counters))
	for series, c := range t.counters {
		if workloads[series.Workload] || series.Metric == catalog.ZoneEvictions && zones[series.Zone] {
			c.needed = now
		}
		// A series must not go before its lead-in has let it show its count.
		if now.Sub(c.needed) > retention && now.Sub(c.born) > retention+t.options.LeadIn {
			delete(t.counters, series)
			continue
		}
		count := Count{Series: series, Total: c.total}
		if now.Sub(c.born) >= t.options.LeadIn {
			count.Exposed = c.total
		}
		counts = append(counts, count)
	}
	slices.SortFunc(counts, func(a, b Count) int {
		if order := a.Workload.Compare(b.Workload); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Metric.Name, b.Metric.Name), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Evictor, b.Evictor))
	})
	return counts
}
