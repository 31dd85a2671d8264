package outlook

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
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

// addCutOff leaves one alert for each lost need. It goes to the workload that is needed, whose owner can mend it. If that
// is muted, is not judged or stays up while its Service empties, it goes to the first workload that needs it.
func (o *Outlook) addCutOff(workloads []*spread.Workload, alerts map[model.Workload]*spread.Alert) {
	alertOf := func(w model.Workload) *spread.Alert {
		return placement.Remember(alerts, w, func() *spread.Alert {
			return &spread.Alert{Name: catalog.AlertWontSurviveZoneLoss, Withheld: catalog.WithheldExempt}
		})
	}
	// A need goes by its first workload, since some name that and some its Service.
	carriers := map[model.Workload]model.Workload{}
	carrierOf := func(root, dependent model.Workload) model.Workload {
		return placement.Remember(carriers, root, func() model.Workload {
			i, judged := slices.BinarySearchFunc(workloads, root, (*spread.Workload).Compare)
			if judged && !workloads[i].Muted && len(workloads[i].Pods) > 0 && o.oneLossStops(i) {
				dependent = root
			}
			// One that another carries, as the member of a group, passes it on.
			if alert := alertOf(dependent); alert.Withheld == catalog.WithheldForPeer {
				return alert.Carrier
			}
			alertOf(dependent).Withheld = ""
			return dependent
		})
	}
	carriersFor := make([][]model.Workload, len(workloads))
	for i, w := range workloads {
		for _, loss := range o.Zones {
			for _, need := range loss.Workloads[i].LostDeclaredNeeds() {
				root := model.Workload(need.Need)
				if len(need.Workloads) > 0 {
					root = need.Workloads[0]
				}
				if !w.Muted && !slices.Contains(carriersFor[i], carrierOf(root, w.Workload)) {
					carriersFor[i] = append(carriersFor[i], carriers[root])
				}
			}
		}
	}
	// A root with no minimum raises the alert only for its Others, so it needs them even where they raise one too.
	for i, w := range workloads {
		for _, carrier := range carriersFor[i] {
			alert := alertOf(w.Workload)
			if carrier == w.Workload || carrier == alert.Carrier {
				continue
			}
			if alert.Withheld == catalog.WithheldExempt {
				alert.Withheld, alert.Carrier = catalog.WithheldForPeer, carrier
			}
			alerts[carrier].Others = append(alerts[carrier].Others, w.Workload)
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
