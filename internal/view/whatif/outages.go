package whatif

import (
	"fmt"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Outage is a chosen workload that does not work now. A loss can take little or nothing
// from it, so the scenarios alone would show it as safe.
type Outage struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Ready     int    `json:"ready"`
	Replicas  int    `json:"replicas"`
}

const outagesHideHarm = "An impact counts only the ready pods that a loss takes, so ask again once these work."

func outagesOf(chosen *spread.Result) []Outage {
	outages := []Outage{}
	for _, w := range chosen.Workloads {
		if w.Level == catalog.LevelOutage {
			outages = append(outages, Outage{w.Namespace, w.Name, w.Type, w.Ready, w.Replicas})
		}
	}
	return outages
}

func (r *Report) outageLabels() []string {
	var names []string
	for _, o := range r.Outages {
		state := fmt.Sprintf("%d of %d ready", o.Ready, o.Replicas)
		if o.Ready > 0 {
			state += ", below a minimum"
		}
		names = append(names, fmt.Sprintf("%s/%s (%s)", o.Namespace, o.Name, state))
	}
	return names
}
