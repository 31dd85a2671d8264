package collector

import (
	"github.com/prometheus/common/version"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// writer turns a State into samples.
type writer struct {
	*State
	// family is the one that the next samples are of.
	*family
	options *Options
	// emit must not keep the labels, whose memory is used again.
	emit func(f *family, value float64, labels []string)
	// subject has the label values that the next samples begin with.
	subject []string
	// outcomes are what the loss of each of the forecast's zones does to the workload at hand.
	outcomes []*forecast.Workload
}

// A sampler puts a metric's samples, and a workloadSampler those that one workload has of it.
type (
	sampler         func(w *writer)
	workloadSampler func(w *writer, workload *spread.Workload)
)

// write visits each workload once for all families, since fetching it from memory costs more than its samples do.
func (c *Collector) write(state *State, emit func(f *family, value float64, labels []string)) {
	w := &writer{State: state, options: &c.options, emit: emit}
	for workload, outcomes := range state.Forecast.Fates(state.Result.Workloads) {
		w.outcomes = outcomes
		for _, w.family = range c.families {
			if w.workloadSampler != nil && (len(workload.Pods) > 0 || toldWithoutPods(w.Metric, workload)) {
				w.about(workload.Workload)
				w.workloadSampler(w, workload)
			}
		}
	}
	for _, w.family = range c.families {
		if w.sampler != nil {
			w.subject = w.subject[:0]
			w.sampler(w)
		}
	}
}

// about begins the labels of the next samples with those of a workload, and then more.
func (w *writer) about(workload model.Workload, more ...string) {
	w.subject = append(append(w.subject[:0], workload.Namespace, workload.Name, workload.Type), more...)
}

func (w *writer) put(value int, more ...string) {
	w.putFloat(float64(value), more...)
}

func (w *writer) putFloat(value float64, more ...string) {
	labels := append(w.subject, more...)
	w.subject = labels[:len(w.subject)]
	w.emit(w.family, value, labels)
}

// flag puts a 1, for a series that is absent while the condition does not hold.
func (w *writer) flag(condition bool, more ...string) {
	if condition {
		w.put(1, more...)
	}
}

var clusterSamplers = map[*catalog.Metric]sampler{
	catalog.ZoneNodes: func(w *writer) {
		for _, zone := range w.Result.Zones {
			w.put(zone.Up, zone.Name, catalog.NodeUp)
			w.put(zone.Cordoned, zone.Name, catalog.NodeCordoned)
			w.put(zone.NotReady, zone.Name, catalog.NodeNotReady)
		}
	},
	catalog.NodesWithoutZone: func(w *writer) { w.put(w.Result.NodesWithoutZone) },

	catalog.Evictions: eachCount(func(w *writer, count *eviction.Count) {
		w.about(count.Workload)
		w.put(count.Exposed, string(count.Cause))
	}),
	catalog.DeschedulerEvictions: eachCount(func(w *writer, count *eviction.Count) {
		w.about(count.Workload)
		w.put(count.Exposed)
	}),
	catalog.ZoneEvictions: eachCount(func(w *writer, count *eviction.Count) {
		w.put(count.Exposed, count.Zone, string(count.Cause))
	}),
	catalog.AttributedEvictions: eachCount(func(w *writer, count *eviction.Count) {
		w.put(count.Exposed, count.Workload.Namespace, string(count.Evictor))
	}),
	catalog.EvictionGaps: eachCount(func(w *writer, count *eviction.Count) { w.put(count.Exposed) }),

	// These two outlive the forecast, to show how old it is.
	catalog.ForecastTimestamp: func(w *writer) {
		if !w.ForecastTime.IsZero() {
			w.putFloat(float64(w.ForecastTime.UnixMilli()) / 1000)
		}
	},
	catalog.ForecastDuration: func(w *writer) {
		if !w.ForecastTime.IsZero() {
			w.putFloat(w.ForecastDuration.Seconds())
		}
	},

	catalog.ForecastNotChecked: func(w *writer) {
		if w.Forecast != nil {
			for _, gap := range w.Forecast.NotChecked {
				w.put(1, gap.Code)
			}
		}
	},
	catalog.ForecastDNSLost:       flagLostDNS,
	catalog.ForecastWorkloads:     countImpacts,
	catalog.ForecastMissingCPU:    eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingMilliCPU) / 1000 }),
	catalog.ForecastMissingMemory: eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingMemoryBytes) }),
	catalog.ForecastScaleUp:       judgePools,
	catalog.ForecastMissingNodes:  eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingNodes) }),
	catalog.BuildInfo:             func(w *writer) { w.put(1, version.Version, version.GetRevision(), version.GoVersion) },
	catalog.AnalysisDuration:      func(w *writer) { w.putFloat(w.AnalysisDuration.Seconds()) },
	catalog.SourceAvailable: func(w *writer) {
		for _, watch := range w.Watches {
			if watch.Optional {
				w.put(oneIf(!watch.Denied), watch.Resource)
			}
		}
	},
	catalog.WatchHealthy: func(w *writer) {
		for _, watch := range w.Watches {
			// A resource that is denied in only some namespaces can still break in the others.
			if !watch.Denied || !watch.Healthy {
				w.put(oneIf(watch.Healthy), watch.Resource)
			}
		}
	},
}

func eachCount(sample func(*writer, *eviction.Count)) sampler {
	return func(w *writer) {
		for i := range w.Evictions {
			if count := &w.Evictions[i]; count.Metric == w.Metric {
				sample(w, count)
			}
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// toldWithoutPods leaves out the figures of no pods, which would be zeros that say nothing more than the level. An alert needs its routing.
func toldWithoutPods(metric *catalog.Metric, workload *spread.Workload) bool {
	return metric == catalog.WorkloadLevel || len(workload.Alerts) > 0 && (metric == catalog.WorkloadInfo || metric == catalog.WorkloadAlertPeers)
}
