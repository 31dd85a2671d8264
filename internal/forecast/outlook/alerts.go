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
	o.addCutOff(workloads, alerts)
	return alerts
}

// addCutOff leaves one alert for each lost need: its own, if it raises one, or else that of the first workload to need it.
func (o *Outlook) addCutOff(workloads []*spread.Workload, alerts map[model.Workload]*spread.Alert) {
	raises := func(w model.Workload) bool { return alerts[w] != nil && alerts[w].Withheld == "" }
	// A need goes by its first workload, since some name that and some its Service.
	carriers := map[model.Workload]model.Workload{}
	for i, w := range workloads {
		var roots []model.Workload
		for _, loss := range o.Zones {
			for _, need := range loss.Workloads[i].LostDeclaredNeeds() {
				root := model.Workload(need.Need)
				if len(need.Workloads) > 0 {
					root = need.Workloads[0]
				}
				if roots = append(roots, root); raises(root) {
					carriers[root] = root
				}
			}
		}
		if len(roots) == 0 || w.Muted {
			continue
		}
		if alerts[w.Workload] == nil {
			alerts[w.Workload] = &spread.Alert{Name: catalog.AlertWontSurviveZoneLoss, Withheld: catalog.WithheldExempt}
		}
		alert := alerts[w.Workload]
		for _, root := range roots {
			if _, carried := carriers[root]; !carried {
				carriers[root], alert.Withheld, alert.Carrier = w.Workload, "", model.Workload{}
			}
		}
		if alert.Withheld == catalog.WithheldExempt {
			alert.Withheld, alert.Carrier = catalog.WithheldForPeer, carriers[roots[0]]
			alerts[alert.Carrier].Others = append(alerts[alert.Carrier].Others, w.Workload)
		}
	}
}

// oneLossStops says whether some zone's loss leaves all these workloads down or below a minimum, as a broken minimum does.
func (o *Outlook) oneLossStops(workloads ...int) bool {
	return slices.ContainsFunc(o.Zones, func(loss *ZoneLoss) bool {
		survives := func(i int) bool { return loss.Workloads[i].Impact.Compare(catalog.ImpactBelowMinimum) > 0 }
		return !slices.ContainsFunc(workloads, survives)
	})
}
