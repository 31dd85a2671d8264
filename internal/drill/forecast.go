package drill

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Foresee forecasts the loss of each zone in each mode, since the drill cannot know which is to come. Call it
// after Begin, with every namespace's pods; if some are lacking, say that the snapshot is partial.
func (r *Recorder) Foresee(snapshot *model.Snapshot, options spread.Options, partial bool) {
	forecaster := forecast.New(snapshot, spread.Analyze(snapshot, options), forecast.Options{ImpactOnly: partial})
	forecasts := map[Scenario]map[model.Workload]*Forecast{}
	for _, zone := range forecaster.Zones() {
		for _, mode := range catalog.Modes() {
			followed := map[model.Workload]*Forecast{}
			for _, w := range forecaster.Play(forecast.Scenario{Zone: zone, Mode: mode}).Workloads {
				if r.follows(w.Workload) {
					followed[w.Workload] = forecastOf(w, partial)
				}
			}
			forecasts[Scenario{zone, mode}] = followed
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forecasts = forecasts
}

func forecastOf(w *forecast.Workload, partial bool) *Forecast {
	f := &Forecast{Impact: w.Impact, ReadyAtOnce: w.ReadyAtOnce, Certainty: w.Certainty, Reason: w.Reason, CutOffBy: w.LostNeeds()}
	if !partial {
		f.ReadyAfter = new(w.ReadyAfter)
	}
	return f
}

// noteScenario tells from the nodes of the first zone to go down how it was lost.
func (r *Recorder) noteScenario(nodes []*model.Node, zoneLabel string) {
	if len(r.down) == 0 {
		return
	}
	known := r.record.Scenario
	if known == nil {
		r.record.Scenario = &Scenario{r.down[0], modeOf(nodes, zoneLabel, r.down[0])}
	} else if known.Mode == catalog.ModeUnreachable && modeOf(nodes, zoneLabel, known.Zone) == catalog.ModeDeleted {
		r.record.Scenario = &Scenario{known.Zone, catalog.ModeDeleted}
	}
}

func modeOf(all []*model.Node, zoneLabel, zone string) catalog.Mode {
	nodes, ready, cordoned := 0, 0, false
	for _, node := range all {
		if node.Labels[zoneLabel] != zone {
			continue
		}
		nodes, cordoned = nodes+1, cordoned || node.Cordoned
		if node.Ready {
			ready++
		}
	}
	switch {
	case nodes == 0:
		return catalog.ModeDeleted
	case 2*ready <= nodes, ready < nodes && !cordoned:
		return catalog.ModeUnreachable
	}
	return catalog.ModeDrained
}
