// Package outlook is the forecast that the exporter keeps between scrapes. A snapshot and its
// analysis go in; what each zone's loss would do comes out, in a form that keeps neither alive.
package outlook

import (
	"iter"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Outlook is one forecast of every zone's outage. It does not change once it is shared.
type Outlook struct {
	// Time is when the cluster stood as the forecast assumes, and Duration how long the forecast took.
	Time     time.Time
	Duration time.Duration
	// ImpactOnly says that some pods were out of sight, so that nothing is known of room or recovery.
	ImpactOnly bool
	// NotChecked is what bears on the forecast and was not read.
	NotChecked []model.Gap
	// Zones are those that have a node, sorted by name.
	Zones []*ZoneLoss
	// Alerts has catalog.AlertWontSurviveZoneLoss for each workload that some loss would take below a declared minimum, or cut off from a declared need.
	Alerts map[model.Workload]*spread.Alert
}

// ZoneLoss is one zone's outage. Its Workloads are the judged ones, and have no Subject.
type ZoneLoss struct {
	*forecast.Outcome
	// Unjudged are the bare pods and Jobs that meet an obstacle.
	Unjudged []*forecast.Workload
}

// New plays the loss of each zone in turn. The caller sets the times.
func New(forecaster *forecast.Forecaster, analysis *spread.Result) *Outlook {
	o := &Outlook{ImpactOnly: forecaster.ImpactOnly()}
	for _, zone := range forecaster.Zones() {
		outcome := forecaster.Play(forecast.Scenario{Zone: zone})
		loss := &ZoneLoss{Outcome: outcome, Unjudged: outcome.Workloads[outcome.Judged:]}
		outcome.Workloads = outcome.Workloads[:outcome.Judged:outcome.Judged]
		o.Zones = append(o.Zones, loss)
	}
	o.Alerts = o.findAlerts(analysis.Workloads)
	for _, loss := range o.Zones {
		for _, w := range loss.Workloads {
			w.Subject, w.AfterScaleUp().Subject = nil, nil
		}
	}
	return o
}

// Fates yields each of the workloads, which are sorted, with what the loss of each of the Zones does to it. That list
// is used again, and is empty for a workload that is newer than the forecast, or if the Outlook is nil.
func (o *Outlook) Fates(workloads []*spread.Workload) iter.Seq2[*spread.Workload, []*forecast.Workload] {
	return func(yield func(*spread.Workload, []*forecast.Workload) bool) {
		// A workload has the same place in each loss.
		var first, fates []*forecast.Workload
		if o != nil && len(o.Zones) > 0 {
			first = o.Zones[0].Workloads
		}
		place := 0
		for _, w := range workloads {
			for place < len(first) && first[place].Compare(w.Workload) < 0 {
				place++
			}
			if fates = fates[:0]; place < len(first) && first[place].Workload == w.Workload {
				for _, loss := range o.Zones {
					fates = append(fates, loss.Workloads[place])
				}
			}
			if !yield(w, fates) {
				return
			}
		}
	}
}
