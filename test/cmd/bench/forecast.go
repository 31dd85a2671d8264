package main

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// forecastInterval is the exporter's default.
const forecastInterval = time.Minute

// forecasted is what the forecast cost, and what it did to scrapes.
type forecasted struct {
	// cpu is all that the exporter used in a little over one round, and took the forecast's own time.
	cpu, took time.Duration
	// during are the scrapes that began and ended within one forecast.
	during       []time.Duration
	missingCores float64
}

// lastForecast scrapes, and returns when the last forecast's cluster was read and how long it took.
func lastForecast(t lab.T, exporter *lab.Exporter) (stamp float64, took time.Duration) {
	var text bytes.Buffer
	lab.Must(t, fetch(t, exporter.URL+"/metrics", &text))
	// Parsing the whole exposition would take longer than the scrape.
	value := func(metric *catalog.Metric) float64 {
		_, rest, _ := bytes.Cut(text.Bytes(), []byte("\n"+metric.Name+" "))
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		number, err := strconv.ParseFloat(string(line), 64)
		lab.Must(t, err)
		return number
	}
	return value(catalog.ForecastTimestamp), time.Duration(value(catalog.ForecastDuration) * float64(time.Second))
}

func cpuTime(t lab.T, of *lab.Process) time.Duration {
	process, err := procfs.NewProc(of.PID())
	lab.Must(t, err)
	stat, err := process.Stat()
	lab.Must(t, err)
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// measureForecast scrapes without a pause through one forecast, and then leaves the exporter alone through the next.
func measureForecast(t lab.T, exporter *lab.Exporter) forecasted {
	var f forecasted
	var ends []time.Time
	first, _ := lastForecast(t, exporter)
	for stamp, deadline := first, time.Now().Add(lab.Patience); stamp == first; {
		if ends = append(ends, time.Now()); time.Now().After(deadline) {
			t.Fatalf("no new forecast came")
		}
		stamp, f.took = lastForecast(t, exporter)
	}
	// The forecast ended before the last scrape did, and after the one before that began.
	latestStart := time.Now().Add(-f.took)
	for i := 1; i < len(ends)-1; i++ {
		if ends[i-1].After(latestStart) {
			f.during = append(f.during, ends[i].Sub(ends[i-1]))
		}
	}

	second, _ := lastForecast(t, exporter)
	before := cpuTime(t, exporter.Process)
	time.Sleep(forecastInterval + f.took)
	lab.Eventually(t, "the next forecast has ended", func() error {
		time.Sleep(10 * time.Second)
		f.cpu = cpuTime(t, exporter.Process) - before
		third, _ := lastForecast(t, exporter)
		return lab.Equal("it is new", third != second, true)
	})
	f.missingCores = exporter.Scrape().Select(catalog.ForecastMissingCPU.Name, "zone", lab.ZoneA).Sum()
	return f
}

func (f forecasted) print(w io.Writer, scrape time.Duration) {
	share := f.cpu.Seconds() / forecastInterval.Seconds()
	fmt.Fprintf(w, "\nA forecast took %s, and found %.0f cores missing without one zone.\n", show(f.took), f.missingCores)
	fmt.Fprintf(w, "Left alone, a round used %s of CPU: %.3f of a core (%s).\n", show(f.cpu), share, verdict(share, 0.1))
	if len(f.during) > 0 {
		fmt.Fprintf(w, "Scrapes that began and ended within one forecast: %d. Their median was %s, against %s before.\n",
			len(f.during), show(median(f.during)), show(scrape))
	} else {
		fmt.Fprintln(w, "No scrape began and ended within one forecast.")
	}
}
