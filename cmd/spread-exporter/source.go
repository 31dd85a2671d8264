package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/prometheus/common/version"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spread-exporter/spread-exporter/cmd/internal/exporterflags"
	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/source/demo"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/internal/source/live"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/web"

	// Kubeconfigs that name the oidc provider need it registered.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
)

// source is a live cluster, a dump or the replay.
type source struct {
	collector.Source
	// start returns when the source is whole, and keeps it current until the context ends.
	start  func(context.Context) error
	origin func() web.Origin
	// player is nil but for the replay.
	player web.Player
}

func openSource(f *exporterflags.Flags, tracker *eviction.Tracker, stdin io.Reader, logger *slog.Logger) (source, error) {
	switch {
	case f.Demo:
		return openDemo(f, tracker, logger)
	case len(f.FromFiles) > 0:
		return openDump(f, stdin, logger)
	}
	return openCluster(f, tracker, logger)
}

func openCluster(f *exporterflags.Flags, tracker *eviction.Tracker, logger *slog.Logger) (source, error) {
	search := clientcmd.NewDefaultClientConfigLoadingRules()
	search.ExplicitPath = f.Kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(search, &clientcmd.ConfigOverrides{CurrentContext: f.Context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return source{}, errors.New("found no kubeconfig with a current context, and this is not a pod; " +
			"pass --kubeconfig or set KUBECONFIG, read a dump with --from-file, or try --demo")
	} else if err != nil {
		return source{}, fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	config.UserAgent = "spread-exporter/" + version.Version
	live, err := live.New(config, live.Options{
		Scope: f.Scope, NoForecast: f.Collector.ForecastInterval <= 0, WorkloadResources: f.WorkloadResources, Observer: tracker, Logger: logger,
	})
	if err != nil {
		return source{}, err
	}
	start := func(ctx context.Context) error {
		logger.Info("Reading the cluster", "server", config.Host)
		return live.Start(ctx)
	}
	return source{Source: live, start: start, origin: func() web.Origin { return web.Origin{} }}, nil
}

func openDump(f *exporterflags.Flags, stdin io.Reader, logger *slog.Logger) (source, error) {
	progress := terminal.NewProgress(os.Stderr)
	saved, err := dump.OpenAll(f.FromFiles, stdin, dump.Options{Scope: f.Scope, Progress: progress.Bytes})
	progress.Clear()
	if err != nil {
		return source{}, err
	}
	for _, warning := range saved.Warnings {
		logger.Warn(warning, "dump_with", dump.Command)
	}
	origin := web.Origin{File: strings.Join(f.FromFiles, ", ")}
	start := func(context.Context) error { return nil }
	return source{Source: saved, start: start, origin: func() web.Origin { return origin }}, nil
}

func openDemo(f *exporterflags.Flags, tracker *eviction.Tracker, logger *slog.Logger) (source, error) {
	replay, err := demo.New(tracker)
	if err != nil {
		return source{}, err
	}
	start := func(ctx context.Context) error {
		const notice = "This is a replay of a recorded zone incident, not a live cluster."
		if f.Once {
			logger.Info(notice)
			replay.Show(len(replay.Steps()) - 1)
			return nil
		}
		fmt.Printf("%s\nOpen http://%s/ to watch it. Ctrl-C stops it.\n", notice, (*f.Web.WebListenAddresses)[0])
		go replay.Run(ctx)
		return nil
	}
	origin := func() web.Origin {
		steps, at := replay.Steps(), replay.Position()
		origin := web.Origin{Step: at.Step, Featured: steps[at.Step].Featured, Paused: at.Paused, RestartIn: at.RestartIn}
		for _, step := range steps {
			origin.Steps = append(origin.Steps, web.Step{Title: step.Title, Caption: step.Caption})
		}
		return origin
	}
	return source{Source: replay, start: start, origin: origin, player: replay}, nil
}
