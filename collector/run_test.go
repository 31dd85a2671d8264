package collector_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// churning is a cluster that changes at a steady rate, and counts its analyses.
type churning struct {
	began            time.Time
	changesPerSecond float64
	analysisTakes    time.Duration
	analyses         int
}

func (c *churning) Watches() []model.Watch { return nil }

func (c *churning) Revision() uint64 {
	return uint64(time.Since(c.began).Seconds() * c.changesPerSecond)
}

func (c *churning) Snapshot() *model.Snapshot {
	c.analyses++
	time.Sleep(c.analysisTakes)
	return &model.Snapshot{}
}

func TestRunJudgesABacklogWithinItsShareOfTheTime(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster      churning
		fewest, most int
	}{
		"a quiet cluster, every 30 seconds":    {churning{changesPerSecond: 1}, 9, 11},
		"a busy one, every second":             {churning{changesPerSecond: 200}, 295, 301},
		"a slow analysis, in 2% of the time":   {churning{changesPerSecond: 200, analysisTakes: 200 * time.Millisecond}, 28, 30},
		"a very slow one, for zone memory too": {churning{changesPerSecond: 200, analysisTakes: 3 * time.Second}, 9, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.cluster.began = time.Now()
				c, err := collector.New(&tc.cluster, eviction.NewTracker(eviction.Options{}), collector.Options{})
				if err != nil {
					t.Fatal(err)
				}
				ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
				defer stop()
				c.Run(ctx)
				if got := tc.cluster.analyses; got < tc.fewest || got > tc.most {
					t.Errorf("%d analyses in five minutes, want %d to %d", got, tc.fewest, tc.most)
				}
			})
		})
	}
}
