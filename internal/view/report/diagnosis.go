package report

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Alert is an alert that the default rules would raise for a workload's present state.
type Alert struct {
	Name        string `json:"name"`
	TopologyKey string `json:"topologyKey,omitempty"`
	Finding     string `json:"finding,omitempty"`
	// CarriedBy names the workload that raises it in place of this one.
	CarriedBy string `json:"carriedBy,omitempty"`
	// Others are the workloads that this one raises it for too.
	Others []string `json:"others,omitempty"`
}

// Minimum is a declared minimum of ready pods, and how it stands.
type Minimum struct {
	Pods  int `json:"pods"`
	Ready int `json:"ready"`
	// Budget names the PodDisruptionBudget that declares it, if the workload itself does not.
	Budget string `json:"podDisruptionBudget,omitempty"`
	// Shrinks is as in spread.Minimum.
	Shrinks bool `json:"shrinks,omitempty"`
	// BrokenBy is a zone whose loss would leave fewer ready pods than it asks for.
	BrokenBy string `json:"brokenBy,omitempty"`
}

func newAlerts(w *spread.Workload) []Alert {
	alerts := []Alert{}
	for _, a := range w.Alerts {
		if a.Raised() {
			alerts = append(alerts, NewAlert(w.Namespace, a))
		}
	}
	return alerts
}

// NewAlert names an alert's other workloads as seen from a namespace.
func NewAlert(namespace string, a *spread.Alert) Alert {
	alert := Alert{Name: a.Name, Others: workloads.Names(namespace, a.Others)}
	if a.Constraint != nil {
		alert.TopologyKey = a.Constraint.TopologyKey
	}
	if a.Finding != nil {
		alert.Finding = a.Finding.Name
	}
	if a.Withheld == catalog.WithheldForPeer {
		alert.CarriedBy = workloads.Names(namespace, []model.Workload{a.Carrier})[0]
	}
	return alert
}

func newMinimums(w *spread.Workload) []Minimum {
	var minimums []Minimum
	for _, m := range w.Minimums {
		minimum := Minimum{Pods: m.Pods, Ready: m.Ready, Shrinks: m.Shrinks}
		if m.BreaksWithAZone() {
			minimum.BrokenBy = m.FullestZone
		}
		if m.Budget != nil {
			minimum.Budget = m.Budget.Name
		}
		minimums = append(minimums, minimum)
	}
	return minimums
}

// alertNames lists each alert once, with its carrier if that is another workload.
func (w Workload) alertNames() []string {
	var names []string
	for _, alert := range w.Alerts {
		name := alert.Name
		if alert.CarriedBy != "" {
			name += " (via " + alert.CarriedBy + ")"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Shortfall says how many pods are ready at level outage, and is empty at any other.
func (w Workload) Shortfall() string {
	for _, m := range w.Minimums {
		if m.Ready < m.Pods {
			return fmt.Sprintf("%d ready, %d needed", m.Ready, m.Pods)
		}
	}
	if w.Level == catalog.LevelOutage {
		return "no ready pod"
	}
	return ""
}

// MinimumBrokenBy is a zone whose loss would break one of its minimums, or is empty.
func (w Workload) MinimumBrokenBy() string {
	for _, m := range w.Minimums {
		if m.BrokenBy != "" {
			return m.BrokenBy
		}
	}
	return ""
}

func (w Workload) levelWord() string {
	if w.Muted {
		return string(w.Level) + ",muted"
	}
	return string(w.Level)
}

var levelTones = map[catalog.Level]terminal.Tone{
	catalog.LevelOutage: terminal.Bad, catalog.LevelRisk: terminal.Bad, catalog.LevelAdvice: terminal.Warn, catalog.LevelNone: terminal.Good,
}
