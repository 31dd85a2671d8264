package demo_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
	"github.com/spread-exporter/spread-exporter/collector/demo"
	"github.com/spread-exporter/spread-exporter/collector/eviction"
	"github.com/spread-exporter/spread-exporter/collector/spread"
)

func start(t *testing.T) (*demo.Replay, *eviction.Tracker) {
	tracker := eviction.NewTracker(eviction.Options{})
	replay, err := demo.New(tracker)
	if err != nil {
		t.Fatal(err)
	}
	return replay, tracker
}

func web(replay *demo.Replay) *spread.Standing {
	workloads := spread.Analyze(replay.Snapshot(), spread.Options{}).Workloads
	return workloads[slices.IndexFunc(workloads, func(w *spread.Workload) bool { return w.Name == "web" })].Constraints[0]
}

func TestReplayShowsTheIncident(t *testing.T) {
	replay, tracker := start(t)
	for _, want := range []struct{ skew, moves int }{{1, 0}, {250, 0}, {250, 166}} {
		if steps, now := replay.Steps(); web(replay).Skew != want.skew || web(replay).MinMoves != want.moves {
			t.Errorf("%s: got %+v, want %+v", steps[now].Title, web(replay).Figures, want)
		}
		if want.moves == 0 {
			replay.Advance()
		}
	}

	// The recorder took each caption's number from the API server's audit log.
	for counted := len(tracker.Recent()); replay.Advance(); counted = len(tracker.Recent()) {
		steps, now := replay.Steps()
		if want := fmt.Sprintf("The descheduler evicts %d pods, within their budgets.", len(tracker.Recent())-counted); steps[now].Caption != want {
			t.Errorf("the counters say %q, but the caption says %q", want, steps[now].Caption)
		}
	}
	if skew := web(replay).Skew; skew > 10 {
		t.Errorf("the replay ends at skew %d", skew)
	}
	if !slices.ContainsFunc(tracker.Recent(), func(e eviction.Eviction) bool { return e.Evictor == catalog.Descheduler }) {
		t.Error("the descheduler claimed no eviction")
	}
}

func TestEachShowingStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replay, tracker := start(t)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go replay.Run(ctx)

		var totals []int
		for evicted := 0; len(totals) < 2; {
			time.Sleep(time.Second)
			now := len(tracker.Recent())
			if now < evicted {
				totals = append(totals, evicted)
			}
			evicted = now
		}
		if totals[0] < 600 || totals[0] != totals[1] || web(replay).Skew != 1 {
			t.Errorf("two showings evicted %v, and the third starts at skew %d", totals, web(replay).Skew)
		}
	})
}
