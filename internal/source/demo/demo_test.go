package demo_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/source/demo"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// The steps of the recording.
const (
	beforeTheLoss = iota
	zoneSilent
	replaced
	zoneBack
	rebalanced
	mended
)

func start(t *testing.T) (*demo.Replay, *eviction.Tracker) {
	tracker := eviction.NewTracker(eviction.Options{})
	replay, err := demo.New(tracker)
	if err != nil {
		t.Fatal(err)
	}
	return replay, tracker
}

func workloadsAt(replay *demo.Replay, step int) map[string]*spread.Workload {
	replay.Show(step)
	byName := map[string]*spread.Workload{}
	for _, w := range spread.Analyze(replay.Snapshot(), spread.Options{}).Workloads {
		byName[w.Name] = w
	}
	return byName
}

func TestTheOutageBearsOutTheForecast(t *testing.T) {
	replay, _ := start(t)
	before := replay.Snapshot()
	forecaster := forecast.New(before, spread.Analyze(before, spread.Options{}), forecast.Options{})
	outcome := forecaster.Play(forecast.Scenario{Zone: "zone-c"})
	atOnce, after := workloadsAt(replay, zoneSilent), workloadsAt(replay, replaced)
	if len(outcome.Workloads) != 6 {
		t.Fatalf("the forecast has %d workloads", len(outcome.Workloads))
	}
	for _, w := range outcome.Workloads {
		if w.ReadyAtOnce != atOnce[w.Name].Ready || w.ReadyAfter != after[w.Name].Ready || w.Certainty != catalog.Certain {
			t.Errorf("the forecast is %+v, but %d were ready and then %d", w, atOnce[w.Name].Ready, after[w.Name].Ready)
		}
		quorum := w.Name == "ledger"
		if (w.Impact == catalog.ImpactBelowMinimum) != quorum || w.Recovers() == quorum {
			t.Errorf("the captions say that only ledger stops and stays short, but the forecast is %+v", w)
		}
		if (after[w.Name].Level == catalog.LevelOutage) != quorum {
			t.Errorf("%s ends at level %s", w.Name, after[w.Name].Level)
		}
	}
}

func TestTheRebalanceMendsTheDrift(t *testing.T) {
	replay, tracker := start(t)
	steps := replay.Steps()
	if web := workloadsAt(replay, zoneBack)["web"]; web.Cause() != catalog.SkewMovable || web.MinMoves() != 166 {
		t.Errorf("with the zone back, web has %+v", web.Constraints[0].Figures)
	}
	lost := len(tracker.Recent())
	end := workloadsAt(replay, mended)
	// The recorder took the caption's number from the API server's audit log.
	if want := fmt.Sprintf("evicts %d pods", len(tracker.Recent())-lost); !strings.Contains(steps[rebalanced].Caption, want) {
		t.Errorf("the counters say %q, but the caption says %q", want, steps[rebalanced].Caption)
	}
	if !slices.ContainsFunc(tracker.Recent(), func(e eviction.Eviction) bool { return e.Evictor == catalog.Descheduler }) {
		t.Error("the descheduler claimed no eviction")
	}
	for _, name := range []string{"web", "api", "worker"} {
		w := end[name]
		at := fmt.Sprintf("%d/%d/%d", w.Zones[0].Pods, w.Zones[1].Pods, w.Zones[2].Pods)
		if w.Level != catalog.LevelNone || !strings.Contains(steps[mended].Caption, at) {
			t.Errorf("%s ends at %s and level %s, and the caption says %q", name, at, w.Level, steps[mended].Caption)
		}
	}
	if ledger := end["ledger"]; ledger.Level != catalog.LevelRisk || !ledger.Has(catalog.VolumePinned) {
		t.Errorf("ledger ends at level %s", ledger.Level)
	}
}

func TestEachShowingIsAnnouncedAndStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replay, tracker := start(t)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go replay.Run(ctx)
		var totals []int
		for evicted, last := 0, replay.Position(); len(totals) < 2; {
			time.Sleep(time.Second)
			synctest.Wait()
			now := replay.Position()
			if now.Step < last.Step {
				totals = append(totals, evicted)
				if last.RestartIn <= 0 || last.RestartIn > time.Second {
					t.Errorf("a second before the restart, it stood at %+v", last)
				}
			}
			evicted, last = len(tracker.Recent()), now
		}
		if totals[0] < 600 || totals[0] != totals[1] || len(tracker.Recent()) > 0 {
			t.Errorf("two showings evicted %v, and the third starts with %d", totals, len(tracker.Recent()))
		}
	})
}

func TestAPausedReplayStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replay, _ := start(t)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go replay.Run(ctx)
		if replay.Show(mended+1) || replay.Show(-1) || !replay.Show(zoneBack) || !replay.Show(beforeTheLoss) {
			t.Error("Show takes other steps than the recording has")
		}
		revision := replay.Revision()
		time.Sleep(time.Minute)
		if replay.Revision() != revision || replay.Position() != (demo.Position{Paused: true}) {
			t.Errorf("it went on to %+v", replay.Position())
		}
		replay.SetPaused(false)
		time.Sleep(time.Minute)
		if replay.Revision() == revision {
			t.Error("it did not go on")
		}
	})
}
