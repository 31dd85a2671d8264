package web

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Status is what the pages show.
type Status struct {
	Time time.Time
	// Result is read again only when it is another pointer.
	Result    *spread.Result
	Evictions []eviction.Count
	Watches   []model.Watch
	Origin    Origin
	// HealthyAt is when every watch was last seen to work, and so the age of the figures while one is broken.
	HealthyAt time.Time
	// Snapshot and Analysis are what Result was made from. Without a Snapshot, workloads are not explained.
	Snapshot *model.Snapshot
	Analysis spread.Options
	// Forecast is nil while there is no current one, and ForecastOff says that there never will be.
	Forecast    *outlook.Outlook
	ForecastOff bool
}

// Origin says where figures that are not live come from.
type Origin struct {
	// File is the path of a dump.
	File string
	// Steps are the captions of a replay, and Step is the index of the current one.
	Steps []Step
	Step  int
	// Featured are the workloads that the step is about, as NAMESPACE/NAME. They are listed first.
	Featured []string
	Paused   bool
	// RestartIn is above 0 while a replay that has ended waits to start again.
	RestartIn time.Duration
}

// Step is one stage of a replay.
type Step struct {
	Title, Caption string
}
