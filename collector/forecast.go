package collector

import (
	"context"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/garbage"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// A forecast is withdrawn when this many have fallen due since.
const forecastLifetime = 3

// Forecast plays the loss of each zone, for later scrapes to report. It does nothing if the
// forecast is off, or while a broken watch would give old figures a new date.
func (c *Collector) Forecast() {
	if c.options.ForecastInterval <= 0 {
		return
	}
	start := c.options.Now()
	// Sharing a scrape's analysis halves the work, and keeps the next scrape from waiting for ours.
	state := c.State(c.options.ForecastInterval / 2)
	if len(model.Stale(state.Watches)) > 0 {
		return
	}
	options := forecast.Options{PoolLabel: c.options.PoolLabel, PoolMax: c.options.PoolMax, ImpactOnly: c.options.Partial}
	relax := garbage.Tighten()
	defer relax()
	made := outlook.New(forecast.New(state.Snapshot, state.Result, options), state.Result)
	made.NotChecked = forecast.NotChecked(state.Snapshot, state.Result, options)
	made.Time, made.Duration = state.Time, c.options.Now().Sub(start)
	c.outlook.Store(made)
}

func (c *Collector) keepForecasting(ctx context.Context) {
	if c.options.ForecastInterval <= 0 {
		return
	}
	if c.outlook.Load() == nil {
		c.Forecast()
	}
	for sleep(ctx, c.options.ForecastInterval) {
		c.Forecast()
	}
}

// withForecast copies a state, and adds the last forecast unless that has expired.
func (c *Collector) withForecast(state State, now time.Time) *State {
	last := c.outlook.Load()
	if last == nil {
		return &state
	}
	state.ForecastTime, state.ForecastDuration = last.Time, last.Duration
	if now.Sub(last.Time) < forecastLifetime*(c.options.ForecastInterval+last.Duration) {
		state.Forecast = last
	}
	return &state
}
