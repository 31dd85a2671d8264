// Package web serves the exporter's endpoints. The metrics and the current state
// go in; /metrics, the probes, the status pages and the runbooks come out.
package web

import (
	"context"
	"errors"
	"fmt"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/errgroup"

	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

const (
	// answerTimeout bounds how long a slow client holds on to its answer.
	answerTimeout = 2 * time.Minute
	// shutdownGrace is within the 30 seconds that a kubelet allows.
	shutdownGrace = 20 * time.Second
)

// Options configure a Server.
type Options struct {
	// Metrics writes the exposition in the text format.
	Metrics func(io.Writer) error
	Status  func() Status
	// WorkloadLabels and NamespaceLabels are the exported label keys. Among them is the one that names a team.
	WorkloadLabels, NamespaceLabels []string
	// Player is set for a replay, whose controls are then served.
	Player Player
	// Profiling serves /debug/pprof/.
	Profiling bool
	Logger    *slog.Logger
}

// Server is the exporter's HTTP surface. It answers 503 until SetReady.
type Server struct {
	options Options
	ready   atomic.Bool
	scrapes scrapes

	digests   memo[*spread.Result, digest]
	outages   memo[time.Time, outage.Outage]
	forecasts memo[*outlook.Outlook, zoneLosses]
}

// New returns a Server that is not yet listening.
func New(options Options) *Server {
	return &Server{options: options, scrapes: scrapes{write: options.Metrics, logger: options.Logger}}
}

// SetReady says that the first sync is done. A broken watch does not undo it,
// since the last known figures are better than none.
func (s *Server) SetReady() {
	s.ready.Store(true)
}

// Handler serves every endpoint.
func (s *Server) Handler() http.Handler {
	mux := s.probes()
	mux.HandleFunc("GET /metrics", s.whenReady(s.scrapes.serve))
	mux.HandleFunc("GET /{$}", s.list)
	// Jobs and bare pods are summed by namespace, and have no name.
	mux.HandleFunc("GET /workloads/{namespace}/{type}/{name...}", s.workload)
	mux.HandleFunc("GET /zones/{zone}", s.zone)
	mux.HandleFunc("GET /", s.notFound)
	mux.HandleFunc("GET /runbooks", s.runbooks)
	mux.HandleFunc("GET /status.css", bundle("styles"))
	mux.HandleFunc("GET /status.js", bundle("scripts"))
	if s.options.Player != nil {
		mux.Handle("POST /replay", http.NewCrossOriginProtection().Handler(http.HandlerFunc(s.controlReplay)))
	}
	if s.options.Profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func (s *Server) probes() *http.ServeMux {
	ok := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", s.whenReady(ok))
	return mux
}

func (s *Server) whenReady(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "The first read of the cluster has not finished.", http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	}
}

// Serve listens until ctx ends, and then lets the answers under way finish.
// With a healthAddress it also serves the probes there, without TLS or a password.
func (s *Server) Serve(ctx context.Context, flags *toolkit.FlagConfig, healthAddress string) error {
	group, ctx := errgroup.WithContext(ctx)
	run := func(handler http.Handler, serve func(*http.Server) error) {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: answerTimeout, IdleTimeout: 5 * time.Minute,
		}
		group.Go(func() error {
			if err := serve(server); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("cannot serve: %w", err)
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
			defer cancel()
			if server.Shutdown(grace) != nil {
				s.options.Logger.Warn("Closing connections to clients that have not read their answer")
				return server.Close()
			}
			return nil
		})
	}
	run(s.Handler(), func(server *http.Server) error { return toolkit.ListenAndServe(server, flags, s.options.Logger) })
	if healthAddress != "" {
		run(s.probes(), func(server *http.Server) error {
			listener, err := net.Listen("tcp", healthAddress)
			if err != nil {
				return err
			}
			return server.Serve(listener)
		})
	}
	return group.Wait()
}
