package eviction

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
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
	Series
	total int
	// needed is the last time that it rose or that what it counts for existed.
	born, needed time.Time
}

func (t *Tracker) counter(series Series, now time.Time) *counter {
	c := t.counters[series]
	if c == nil {
		c = &counter{Series: series, born: now}
		t.counters[series], t.ordered = c, nil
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
	for _, w := range present.Judged {
		t.counter(Series{Metric: catalog.Evictions, Workload: w, Cause: catalog.CauseEvictionAPI}, now)
	}
	for _, zone := range present.Zones {
		t.counter(Series{Metric: catalog.ZoneEvictions, Zone: zone, Cause: catalog.CauseEvictionAPI}, now)
	}
	if t.ordered == nil {
		t.ordered = slices.SortedFunc(maps.Values(t.counters), compareCounters)
	}
	t.noteNeeded(present, now)
	t.dropOutlived(now)

	counts := make([]Count, len(t.ordered))
	for i, c := range t.ordered {
		counts[i] = Count{Series: c.Series, Total: c.total}
		if now.Sub(c.born) >= t.options.LeadIn {
			counts[i].Exposed = c.total
		}
	}
	return counts
}

// noteNeeded renews the counters of what is present. Most have just been renewed, so only the rest are looked for.
func (t *Tracker) noteNeeded(present Presence, now time.Time) {
	inDoubt := map[model.Workload][]*counter{}
	for _, c := range t.ordered {
		switch {
		case c.needed.Equal(now):
		case c.Metric != catalog.ZoneEvictions:
			inDoubt[c.Workload] = append(inDoubt[c.Workload], c)
		case slices.Contains(present.Zones, c.Zone):
			c.needed = now
		}
	}
	renew := func(w model.Workload) {
		for _, c := range inDoubt[w] {
			c.needed = now
		}
	}
	for _, workloads := range [][]model.Workload{present.Judged, present.Unjudged} {
		for _, w := range workloads {
			renew(w)
			renew(model.Workload{Namespace: w.Namespace})
		}
	}
}

func (t *Tracker) dropOutlived(now time.Time) {
	t.ordered = slices.DeleteFunc(t.ordered, func(c *counter) bool {
		// A series must not go before its lead-in has let it show its count.
		outlived := now.Sub(c.needed) > retention && now.Sub(c.born) > retention+t.options.LeadIn
		if outlived {
			delete(t.counters, c.Series)
		}
		return outlived
	})
}

func compareCounters(a, b *counter) int {
	if order := a.Workload.Compare(b.Workload); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Metric.Name, b.Metric.Name), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Evictor, b.Evictor))
}
