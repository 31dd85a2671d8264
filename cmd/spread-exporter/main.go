// Command spread-exporter exports how Kubernetes workloads are spread over zones.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/promslog"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/spread-exporter/spread-exporter/cmd/internal/buildinfo"
	"github.com/spread-exporter/spread-exporter/cmd/internal/exporterflags"
	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/garbage"
	"github.com/spread-exporter/spread-exporter/internal/view/web"
)

// pageMaxAge lets any number of open status pages share one analysis.
const pageMaxAge = 500 * time.Millisecond

func main() {
	buildinfo.Fill()
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "spread-exporter:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	f, err := exporterflags.Parse(args)
	if err != nil {
		return err
	}
	logger := promslog.New(&f.Log)
	klog.SetSlogLogger(logger)

	tracker := eviction.NewTracker(eviction.Options{ZoneLabel: f.Collector.Analysis.ZoneLabel, LeadIn: f.LeadIn})
	source, err := openSource(f, tracker, os.Stdin, logger)
	if err != nil {
		return err
	}
	metrics, err := collector.New(source.Source, tracker, f.Collector)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if f.Once {
		if err := source.start(ctx); err != nil {
			return err
		}
		metrics.Forecast()
		return metrics.WriteText(os.Stdout)
	}
	return serve(ctx, f, source, metrics, logger)
}

func serve(ctx context.Context, f *exporterflags.Flags, source source, metrics *collector.Collector, logger *slog.Logger) error {
	garbage.Pace()
	status := func() web.Status {
		state := metrics.State(pageMaxAge)
		return web.Status{
			Time: state.Time, HealthyAt: state.HealthyAt, Watches: state.Watches, Origin: source.origin(),
			Snapshot: state.Snapshot, Analysis: f.Collector.Analysis, Result: state.Result, Evictions: state.Evictions,
			Forecast: state.Forecast, ForecastOff: f.Collector.ForecastInterval <= 0,
		}
	}
	if source.player != nil {
		source.player = forecastingPlayer{source.player, metrics}
	}
	server := web.New(web.Options{
		Metrics: withProcessMetrics(metrics.WriteText), Status: status, Player: source.player,
		Profiling: f.Profiling, Logger: logger,
		WorkloadLabels: f.Collector.WorkloadLabels, NamespaceLabels: f.Collector.NamespaceLabels,
	})

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, f.Web, f.HealthAddress) })
	group.Go(func() error {
		// Being stopped during the first read is no failure.
		if err := source.start(ctx); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		// With the first forecast made before the first scrape, a restart leaves no gap in it.
		metrics.Forecast()
		server.SetReady()
		logger.Info("Ready")
		metrics.Run(ctx)
		return nil
	})
	return group.Wait()
}

// forecastingPlayer keeps one step's forecast from showing beside another's figures.
type forecastingPlayer struct {
	web.Player
	metrics *collector.Collector
}

func (p forecastingPlayer) Show(step int) bool {
	if !p.Player.Show(step) {
		return false
	}
	p.metrics.State(0)
	p.metrics.Forecast()
	return true
}

// withProcessMetrics follows an exposition with the usual go_* and process_* metrics.
func withProcessMetrics(write func(io.Writer) error) func(io.Writer) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return func(w io.Writer) error {
		families, err := registry.Gather()
		err = errors.Join(err, write(w))
		for _, family := range families {
			_, failed := expfmt.MetricFamilyToText(w, family)
			err = errors.Join(err, failed)
		}
		return err
	}
}
