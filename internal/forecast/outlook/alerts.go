package outlook

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// findAlerts leaves one alert for each minimum that a loss would break. A budget's minimum can span
// workloads, and one of those may go down while the rest still make up the number.
func (o *Outlook) findAlerts(workloads []*spread.Workload) map[model.Workload]*spread.Alert {
	// Members go by their place in the analysis, which is also their place in each loss.
	members := map[*spread.Minimum][]int{}
	for i, w := range workloads {
		for _, minimum := range w.Minimums {
			members[minimum] = append(members[minimum], i)
		}
	}
	broken := map[*spread.Minimum]bool{}
	for minimum, among := range members {
		broken[minimum] = minimum.Pods > 0 && o.oneLossStops(among...)
	}

	alerts := map[model.Workload]*spread.Alert{}
	carriers := map[*spread.Minimum]model.Workload{}
	for i, w := range workloads {
		if len(w.Minimums) == 0 || w.Muted || !o.oneLossStops(i) {
			continue
		}
		alert := &spread.Alert{Name: catalog.AlertWontSurviveZoneLoss, Withheld: catalog.WithheldExempt}
		alerts[w.Workload] = alert
		for _, minimum := range w.Minimums {
			carrier, carried := carriers[minimum]
			switch {
			case !broken[minimum]:
			case !carried:
				carriers[minimum] = w.Workload
				alert.Withheld, alert.Carrier = "", model.Workload{}
			case alert.Withheld == catalog.WithheldExempt:
				alert.Withheld, alert.Carrier = catalog.WithheldForPeer, carrier
			}
		}
		if alert.Withheld == catalog.WithheldForPeer {
			alerts[alert.Carrier].Others = append(alerts[alert.Carrier].Others, w.Workload)
		}
	}
	return alerts
}

// oneLossStops says whether some zone's loss leaves all these workloads down or below a minimum, as a broken minimum does.
func (o *Outlook) oneLossStops(workloads ...int) bool {
	return slices.ContainsFunc(o.Zones, func(loss *ZoneLoss) bool {
		survives := func(i int) bool { return loss.Workloads[i].Impact.Compare(catalog.ImpactBelowMinimum) > 0 }
		return !slices.ContainsFunc(workloads, survives)
	})
}
