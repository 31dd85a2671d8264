package collector

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

var everyObstacle = catalog.Obstacles()

func countLostPods(w *writer, outcome *forecast.Workload) {
	for _, code := range everyObstacle {
		// One code can be met in several ways.
		lost := 0
		for i := range outcome.Obstacles {
			if outcome.Obstacles[i].Code == code {
				lost += outcome.Obstacles[i].Pods
			}
		}
		if lost > 0 {
			w.put(lost, string(code))
		}
	}
}

// countImpacts goes by the present workloads, which leaves out those deleted since the forecast.
func countImpacts(w *writer) {
	if w.Forecast == nil {
		return
	}
	impacts := catalog.Impacts()
	counts := make([]int, len(w.Forecast.Zones)*len(impacts))
	for _, outcomes := range w.Forecast.Fates(w.Result.Running()) {
		for zone, outcome := range outcomes {
			counts[zone*len(impacts)+slices.Index(impacts, outcome.Impact)]++
		}
	}
	for i, count := range counts {
		w.put(count, w.Forecast.Zones[i/len(impacts)].Zone, string(impacts[i%len(impacts)]))
	}
}

func flagLostDNS(w *writer) {
	if w.Forecast == nil {
		return
	}
	for _, loss := range w.Forecast.Zones {
		w.flag(loss.LostDNS != nil, loss.Zone)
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

func judgePools(w *writer) {
	if w.Forecast == nil {
		return
	}
	for _, loss := range w.Forecast.Zones {
		for _, pool := range loss.Pools {
			w.put(1, loss.Zone, pool.Name, string(pool.ScaleUp.Verdict))
		}
	}
}

func eachLoss(sample func(*writer, *forecast.Workload)) workloadSampler {
	return func(w *writer, workload *spread.Workload) {
		for i, outcome := range w.outcomes {
			w.about(workload.Workload, w.Forecast.Zones[i].Zone)
			sample(w, outcome)
		}
	}
}
