package collector

import (
	"context"
	"sync"
	"time"
)

const (
	// backlogWorthJudging is how many changes must wait before they are judged ahead of a scrape.
	backlogWorthJudging = 100
	// restFactor is the pause after an analysis, in multiples of its duration. It keeps that work to about 2% of a core.
	restFactor = 50
)

// Run forecasts on its timer, and keeps the analysis, zone memory and the counters' lifetimes current between scrapes, until ctx ends.
func (c *Collector) Run(ctx context.Context) {
	var forecasts sync.WaitGroup
	defer forecasts.Wait()
	forecasts.Go(func() { c.keepForecasting(ctx) })
	for maxAge := refreshInterval; ; {
		pause := min(max(restFactor*c.State(maxAge).AnalysisDuration, time.Second), refreshInterval)
		if !sleep(ctx, pause) {
			return
		}
		// In a busy cluster most workloads change between two scrapes, and the second would wait for them all.
		if maxAge = refreshInterval; c.backlog() >= backlogWorthJudging {
			maxAge = pause
		}
	}
}

// backlog counts the changes since the last analysis.
func (c *Collector) backlog() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.source.Revision() - c.revision
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
