package web

import (
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"net/http"
	"net/url"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

var zonePage = parsePage("zone", "outage")

// zoneLosses has the forecast of each zone that has a node.
type zoneLosses map[string]*zoneLoss

// zoneLoss is one zone's forecast, summed up.
type zoneLoss struct {
	// Tallies count each workload once, and OfThose some of them again.
	Tallies, OfThose []tally
	Shortages        []string
	// fates are those of the workloads that it harms or may harm, worst first.
	fates []fate
}

// tally counts the workloads of which a word is said.
type tally struct {
	Count int
	Word  string
	// Tone is a class of the style sheet.
	Tone string
}

// fate is what one zone's loss would do to one workload.
type fate struct {
	*forecast.Workload
	Zone string
}

type zoneView struct {
	frame
	Name  string
	Known bool
	// Down is nil unless this zone is.
	Down  *report.Outage
	Loss  *zoneLoss
	Fates []fate
	Pager pager
}

func (s *Server) zone(w http.ResponseWriter, r *http.Request) {
	v := &zoneView{frame: s.frame(r), Name: r.PathValue("zone")}
	if !v.Starting {
		v.Known = slices.ContainsFunc(v.Result.Zones, func(z spread.Zone) bool { return z.Name == v.Name })
		v.Loss = s.losses(v.Forecast)[v.Name]
		isThis := func(zone report.DownZone) bool { return zone.Name == v.Name }
		if down := s.digest(v.Status).overview.Outage; down != nil && slices.ContainsFunc(down.Zones, isThis) {
			v.Down = down
		}
	}
	if v.Loss != nil {
		v.Fates, v.Pager = paginate(v.Loss.fates, r.URL.Query().Get("page"), url.Values{})
	}
	s.render(w, v.code(v.Known), zonePage, v)
}

func (s *Server) losses(o *outlook.Outlook) zoneLosses {
	if o == nil {
		return nil
	}
	return *s.forecasts.get(o, func() *zoneLosses {
		losses := zoneLosses{}
		for _, zone := range o.Zones {
			losses[zone.Zone] = newZoneLoss(zone)
		}
		return &losses
	})
}

func newZoneLoss(zone *outlook.ZoneLoss) *zoneLoss {
	scenario := whatif.NewScenario(zone.Outcome, slices.Concat(zone.Workloads, zone.Unjudged), nil)
	loss := &zoneLoss{Shortages: scenario.Shortages()}
	for _, w := range scenario.Harmed() {
		loss.fates = append(loss.fates, fate{w, zone.Zone})
	}
	for _, impact := range catalog.Impacts() {
		word := impactWords[impact]
		if impact == catalog.ImpactNone {
			word = "affected in another way"
		}
		loss.Tallies = loss.tally(loss.Tallies, word, impactTone(impact), func(f fate) bool { return f.Impact == impact })
	}
	loss.OfThose = loss.tally(nil, "not recovered", "warn", func(f fate) bool { return f.Meets(forecast.NotRecovered) == forecast.Yes })
	loss.OfThose = loss.tally(loss.OfThose, "cut off", "bad", func(f fate) bool { return len(f.CutOffBy) > 0 })
	loss.OfThose = loss.tally(loss.OfThose, "overloaded", "warn", fate.Overloaded)
	loss.OfThose = loss.tally(loss.OfThose, "not certain", "warn", func(f fate) bool { return f.Certainty != catalog.Certain })
	return loss
}

func (l *zoneLoss) tally(list []tally, word, tone string, holds func(fate) bool) []tally {
	t := tally{Word: word, Tone: tone}
	for _, f := range l.fates {
		if holds(f) {
			t.Count++
		}
	}
	if t.Count == 0 {
		return list
	}
	return append(list, t)
}

func impactTone(impact catalog.Impact) string {
	if impact.Severe() {
		return "bad"
	}
	return "quiet"
}

// Tone is the class for its impact.
func (f fate) Tone() string {
	return impactTone(f.Impact)
}

// Unknown says that ReadyAfter is only a lower bound.
func (f fate) Unknown() bool {
	return f.Certainty == catalog.Unknown
}

// BackIn says when its replacements are made, and is empty if none is.
func (f fate) BackIn() string {
	return whatif.BackIn(f.Workload)
}
