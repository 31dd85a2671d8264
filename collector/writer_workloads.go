package collector

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

var workloadSamplers = map[*catalog.Metric]workloadSampler{
	catalog.WorkloadZonePods: func(w *writer, workload *spread.Workload) {
		for _, zone := range workload.Zones {
			w.put(zone.Pods, zone.Zone)
		}
	},
	catalog.WorkloadZoneReadyPods: func(w *writer, workload *spread.Workload) {
		for _, zone := range workload.Zones {
			w.put(zone.Ready, zone.Zone)
		}
	},
	catalog.WorkloadZoneSkew: func(w *writer, workload *spread.Workload) {
		if len(workload.Zones) > 0 {
			w.put(workload.ZoneSkew)
		}
	},
	catalog.WorkloadPods: func(w *writer, workload *spread.Workload) {
		w.put(workload.Ready, catalog.PodReady)
		w.put(workload.Unready, catalog.PodUnready)
		w.put(workload.Blocked, catalog.PodBlocked)
		w.put(workload.Unscheduled, catalog.PodUnscheduled)
	},
	catalog.WorkloadBusiestNodePods: func(w *writer, workload *spread.Workload) { w.put(workload.BusiestNodePods) },
	catalog.WorkloadFinding: func(w *writer, workload *spread.Workload) {
		for _, finding := range workload.Findings {
			w.put(1, finding.Name)
		}
	},
	catalog.PDBDisruptionsAllowed: func(w *writer, workload *spread.Workload) {
		for _, budget := range workload.TightestBudgets {
			w.put(budget.Allowed, budget.Name)
		}
	},
	catalog.WorkloadMinReady: func(w *writer, workload *spread.Workload) {
		if len(workload.Minimums) > 0 {
			strictest := slices.MaxFunc(workload.Minimums, func(a, b *spread.Minimum) int { return a.Pods - b.Pods })
			w.put(strictest.Pods)
		}
	},
	catalog.WorkloadMuted: func(w *writer, workload *spread.Workload) { w.flag(workload.Muted) },
	catalog.WorkloadLevel: func(w *writer, workload *spread.Workload) {
		w.flag(workload.Level != catalog.LevelNone, string(workload.Level))
	},
	catalog.WorkloadInfo: func(w *writer, workload *spread.Workload) {
		for _, key := range w.options.WorkloadLabels {
			w.subject = append(w.subject, workload.Label(key))
		}
		for _, key := range w.options.NamespaceLabels {
			w.subject = append(w.subject, workload.NamespaceLabels[key])
		}
		w.put(1)
	},

	catalog.WorkloadAlertWithheld: eachAlert(func(w *writer, workload *spread.Workload, alert *spread.Alert) {
		// spread_workload_muted already says it of all its alerts.
		w.flag(alert.Withheld != "" && !workload.Muted, string(alert.Withheld))
	}),
	catalog.WorkloadAlertPeers: eachAlert(func(w *writer, workload *spread.Workload, alert *spread.Alert) {
		if len(alert.Others) > 0 {
			w.put(1, terminal.Some(workloads.Names(workload.Namespace, alert.Others)))
		}
	}),

	catalog.ForecastWorkloadImpact: eachLoss(func(w *writer, outcome *forecast.Workload) {
		w.flag(outcome.Impact.Severe(), string(outcome.Impact))
	}),
	catalog.ForecastWorkloadCutOff:     eachLoss(func(w *writer, outcome *forecast.Workload) { w.flag(len(outcome.LostDeclaredNeeds()) > 0) }),
	catalog.ForecastWorkloadOverloaded: eachLoss(func(w *writer, outcome *forecast.Workload) { w.flag(outcome.Overloaded()) }),
	catalog.ForecastWorkloadUnknown: eachLoss(func(w *writer, outcome *forecast.Workload) {
		w.flag(outcome.Certainty == catalog.Unknown && !w.Forecast.ImpactOnly)
	}),
	catalog.ForecastWorkloadLostPods: eachLoss(countLostPods),
	catalog.ConstraintMaxSkew:        eachConstraint(func(w *writer, c *spread.Standing) { w.put(c.MaxSkew) }),
	catalog.ConstraintSkew:           eachMeasured(func(w *writer, c *spread.Standing) { w.put(c.Skew) }),
	catalog.ConstraintCause:          eachMeasured(func(w *writer, c *spread.Standing) { w.flag(c.Cause != "", string(c.Cause)) }),
	catalog.ConstraintMinMoves:       eachMeasured(func(w *writer, c *spread.Standing) { w.put(c.MinMoves) }),
	catalog.ConstraintPods:           eachMeasured(func(w *writer, c *spread.Standing) { w.put(c.Pods) }),
	catalog.ConstraintSchedulerSkew: eachMeasured(func(w *writer, c *spread.Standing) {
		if c.Filters() {
			w.put(c.SchedulerSkew)
		}
	}),
	catalog.ConstraintDomains: eachMeasured(func(w *writer, c *spread.Standing) {
		if c.TopologyKey != corev1.LabelHostname {
			w.put(c.Usable, catalog.DomainUsable)
			w.put(c.Down, catalog.DomainDown)
			w.put(c.OffLimits, catalog.DomainOffLimits)
		}
	}),
	catalog.ConstraintDomainPods: eachMeasured(func(w *writer, c *spread.Standing) {
		if c.TopologyKey != w.Result.ZoneLabel {
			for _, domain := range c.Domains {
				w.put(domain.Pods, domain.Domain)
			}
		}
	}),
}

func eachConstraint(sample func(*writer, *spread.Standing)) workloadSampler {
	return func(w *writer, workload *spread.Workload) {
		for _, c := range workload.Constraints {
			w.about(workload.Workload, c.TopologyKey, c.WhenUnsatisfiable())
			sample(w, c)
		}
	}
}

func eachMeasured(sample func(*writer, *spread.Standing)) workloadSampler {
	return eachConstraint(func(w *writer, c *spread.Standing) {
		if c.Measured {
			sample(w, c)
		}
	})
}

// eachAlert visits the alerts of the analysis, and then that of the forecast.
func eachAlert(sample func(*writer, *spread.Workload, *spread.Alert)) workloadSampler {
	return func(w *writer, workload *spread.Workload) {
		visit := func(alert *spread.Alert) {
			var key, mode, finding string
			if c := alert.Constraint; c != nil {
				key, mode = c.TopologyKey, c.WhenUnsatisfiable()
			}
			if alert.Finding != nil {
				finding = alert.Finding.Name
			}
			w.about(workload.Workload, key, mode, finding, alert.Name)
			sample(w, workload, alert)
		}
		for _, alert := range workload.Alerts {
			visit(alert)
		}
		if w.Forecast != nil && w.Forecast.Alerts[workload.Workload] != nil {
			visit(w.Forecast.Alerts[workload.Workload])
		}
	}
}
