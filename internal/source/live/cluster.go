// Package live keeps the model current. An API server's address goes in; a
// filled model.Store, a stream of changes and the health of each watch come out.
// It only lists and watches.
package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

const (
	// ReachTimeout bounds the first request to the API server.
	ReachTimeout = 15 * time.Second
	// startPatience is how long a source may keep failing before its first sync.
	startPatience = 45 * time.Second
)

// Options choose what to watch.
type Options struct {
	Scope model.Scope
	// Detail keeps what explanations and plans need; see model.Converter.
	Detail bool
	// NoForecast leaves out the kinds that only a forecast reads.
	NoForecast bool
	// WorkloadResources are custom workload kinds whose metadata is watched too.
	WorkloadResources []schema.GroupVersionResource
	// OwnerKinds, if not nil, makes Start find those kinds, and ReplicationControllers, from the pods that it has read.
	OwnerKinds meta.RESTMapper
	// Observer, if not nil, is told of every change. Events are watched only for it.
	Observer model.Observer
	Logger   *slog.Logger
}

// Cluster is a live view of a cluster.
type Cluster struct {
	*model.Store
	options   Options
	server    string
	clients   *clients
	converter model.Converter
	sources   []*source
	// denied has the optional resources whose denial has been logged.
	denied sync.Map
}

// New prepares the watches and makes no request.
func New(config *rest.Config, options Options) (*Cluster, error) {
	clients, err := newClients(config)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for %s: %w", config.Host, err)
	}
	c := &Cluster{Store: model.NewStore(), options: options, server: config.Host, clients: clients}
	c.converter.Detail = options.Detail
	c.addSources(clients.resources(options))
	return c, nil
}

func (c *Cluster) addSources(resources []resource) {
	for _, r := range resources {
		for _, namespace := range r.namespaces(c.options.Scope) {
			c.sources = append(c.sources, c.newSource(r, namespace))
		}
	}
}

// Start runs the watches until ctx ends, and returns when the Store is whole. Its
// error names the cause if the server cannot be reached or a permission is missing.
func (c *Cluster) Start(ctx context.Context) error {
	if err := c.reach(ctx); err != nil {
		return err
	}
	err := c.sync(ctx)
	if err == nil && c.options.OwnerKinds != nil {
		err = c.findOwners(ctx)
	}
	if ctx.Err() == nil {
		c.warnOfAbsentNamespaces()
	}
	return err
}

func (c *Cluster) sync(ctx context.Context) error {
	for _, s := range c.sources {
		s.start(ctx)
	}

	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-poll.C:
			if done, err := c.started(); done {
				return err
			}
		}
	}
}

// A mistyped namespace lists as an empty one, which would look healthy.
func (c *Cluster) warnOfAbsentNamespaces() {
	existing := c.Snapshot().Namespaces
	for _, name := range c.options.Scope.Only {
		if len(existing) > 0 && existing[name] == nil {
			c.options.Logger.Warn("The namespace does not exist", "namespace", name)
		}
	}
}

func (c *Cluster) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	err := c.clients.whole.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	var status apierrors.APIStatus
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server at %s does not accept the credentials: %w", c.server, err)
	case err != nil && !errors.As(err, &status):
		return fmt.Errorf("cannot reach the API server at %s: %w", c.server, err)
	}
	return nil
}

// started says whether every source has either synced or been given up on, so
// that one error can name all the missing permissions.
func (c *Cluster) started() (bool, error) {
	var faults []error
	for _, s := range c.sources {
		state := s.health.read()
		switch {
		case state.watched && s.mirror.synced.Load():
		case state.err == nil || state.receiving || !refused(state.err) && time.Since(state.failingSince) < startPatience:
			return false, nil
		case !s.resource.optional:
			faults = append(faults, state.err)
		}
	}
	return true, errors.Join(faults...)
}

// Snapshot copies the current state, with a gap for each kind that the server refuses.
func (c *Cluster) Snapshot() *model.Snapshot {
	// The gaps are found first, so that a kind which arrives just now is never taken for an empty one.
	var gaps []model.Gap
	for _, s := range c.sources {
		kind := s.resource.kind
		if kind == nil || !kind.Optional || slices.ContainsFunc(gaps, func(g model.Gap) bool { return g.Code == kind.Resource }) {
			continue
		}
		if s.denied(s.health.read()) || !s.mirror.synced.Load() {
			gaps = append(gaps, kind.Unread("There is no permission to read "+kind.Resource, "Grant list and watch on them."))
		}
	}
	snapshot := c.Store.Snapshot()
	snapshot.Scope, snapshot.Gaps = c.options.Scope, gaps
	return snapshot
}

// Watches reports on each resource, over all of its namespaces.
func (c *Cluster) Watches() []model.Watch {
	var watches []model.Watch
	for _, s := range c.sources {
		if s.resource.custom() && s.denied(s.health.read()) {
			continue
		}
		i := slices.IndexFunc(watches, func(w model.Watch) bool { return w.Resource == s.resource.name })
		if i < 0 {
			i = len(watches)
			watches = append(watches, model.Watch{Resource: s.resource.name, Optional: s.resource.optional, Healthy: true})
		}
		if state := s.health.read(); s.denied(state) {
			watches[i].Denied = true
		} else if !state.healthy() {
			watches[i].Healthy = false
		}
	}
	return watches
}

// refused says whether the server's answer will stay the same until someone acts.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}

func (c *Cluster) apply(before, after model.Object) {
	c.Replace(before, after)
	if c.options.Observer != nil {
		c.options.Observer.Observe(before, after)
	}
}
