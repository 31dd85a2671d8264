package collector

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

var forecastSamplers = map[*catalog.Metric]sampler{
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
	catalog.ForecastWorkloads:     countImpacts,
	catalog.ForecastMissingCPU:    eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingMilliCPU) / 1000 }),
	catalog.ForecastMissingMemory: eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingMemoryBytes) }),
	catalog.ForecastMissingNodes:  eachPool(func(pool forecast.Pool) float64 { return float64(pool.MissingNodes) }),
}

var fateSamplers = map[*catalog.Metric]workloadSampler{
	catalog.ForecastWorkloadImpact: eachFate(func(w *writer, fate *forecast.Workload) {
		w.flag(fate.Impact.Severe(), string(fate.Impact))
	}),
	catalog.ForecastWorkloadUnknown: eachFate(func(w *writer, fate *forecast.Workload) {
		w.flag(fate.Certainty == catalog.Unknown && !w.Forecast.ImpactOnly)
	}),
	catalog.ForecastWorkloadLostPods: eachFate(func(w *writer, fate *forecast.Workload) {
		for _, code := range everyObstacle {
			// One code can be met in several ways.
			lost := 0
			for i := range fate.Obstacles {
				if fate.Obstacles[i].Code == code {
					lost += fate.Obstacles[i].Pods
				}
			}
			if lost > 0 {
				w.put(lost, string(code))
			}
		}
	}),
}

var everyObstacle = catalog.Obstacles()

// countImpacts goes by the present workloads, which leaves out those deleted since the forecast.
func countImpacts(w *writer) {
	if w.Forecast == nil {
		return
	}
	impacts := catalog.Impacts()
	counts := make([]int, len(w.Forecast.Zones)*len(impacts))
	for _, fates := range w.Forecast.Fates(w.Result.Workloads) {
		for zone, fate := range fates {
			counts[zone*len(impacts)+slices.Index(impacts, fate.Impact)]++
		}
	}
	for i, count := range counts {
		w.put(count, w.Forecast.Zones[i/len(impacts)].Zone, string(impacts[i%len(impacts)]))
	}
}

func eachPool(value func(forecast.Pool) float64) sampler {
	return func(w *writer) {
		if w.Forecast == nil {
			return
		}
		for _, loss := range w.Forecast.Zones {
			for _, pool := range loss.Pools {
				w.putFloat(value(pool), loss.Zone, pool.Name)
			}
		}
	}
}

func eachFate(sample func(*writer, *forecast.Workload)) workloadSampler {
	return func(w *writer, workload *spread.Workload) {
		for i, fate := range w.fates {
			w.about(workload.Workload, w.Forecast.Zones[i].Zone)
			sample(w, fate)
		}
	}
}
