package live

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// source lists and watches one resource in one namespace, or in all.
type source struct {
	cluster   *Cluster
	resource  resource
	namespace string
	health    health
	mirror    mirror
	running   bool
	// listFailed is of the last plain list.
	listFailed bool
}

func (c *Cluster) newSource(r resource, namespace string) *source {
	s := &source{cluster: c, resource: r, namespace: namespace, mirror: mirror{converter: &c.converter, apply: c.apply, known: byName{}}}
	if r.isPods() {
		s.mirror.known = storedPods{c.Store, namespace}
	}
	return s
}

// start runs the source until ctx ends, unless it is running already.
func (s *source) start(ctx context.Context) {
	if s.running {
		return
	}
	s.running = true
	// The source logs its own changes of health; client-go would repeat them at every retry.
	quiet := logr.Discard()
	requests := &cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}
	reflector := cache.NewReflectorWithOptions(requests, s.resource.example, &s.mirror, cache.ReflectorOptions{Name: s.String(), Logger: &quiet})
	go reflector.RunWithContext(klog.NewContext(ctx, quiet))
}

// listed notes a whole list. Any after the first skips whatever came and went in between.
func (s *source) listed() {
	if again := s.health.listed(); again && s.resource.isPods() && s.cluster.options.Observer != nil {
		s.cluster.options.Observer.Gap()
	}
}

func (s *source) watching() {
	if recovered := s.health.watching(); recovered {
		s.cluster.options.Logger.Info("The watch is current", "resource", s.String())
	}
}

func (s *source) failed(ctx context.Context, verb string, err error) {
	if ctx.Err() != nil {
		return
	}
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("no permission to %s %s (it needs list and watch): %w", verb, s, err)
	} else {
		err = fmt.Errorf("cannot %s %s at %s: %w", verb, s, s.cluster.server, err)
	}
	state, first := s.health.failed(err)
	logger := s.cluster.options.Logger
	switch {
	case s.denied(state) && s.resource.custom():
		// Most clusters have no such kind. Where it is missed, the snapshot's gap says so.
	case s.denied(state):
		if _, said := s.cluster.denied.LoadOrStore(s.resource.name, true); !said {
			logger.Warn("Going on without knowing "+s.resource.loss, "err", err)
		}
	case !state.watched && refused(err):
		// Start returns this error.
	case first && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)):
		logger.Info("The watch expired; listing again", "resource", s.String())
	case first:
		logger.Warn("The watch is broken; retrying", "err", err)
	}
}

// denied says whether the source is optional and has been refused from the start, or is of a custom kind that has been removed.
func (s *source) denied(state healthState) bool {
	return s.resource.optional && !state.watched && state.refusedOnce || s.resource.custom() && apierrors.IsNotFound(state.err)
}

func (s *source) String() string {
	if s.namespace == metav1.NamespaceAll {
		return s.resource.name
	}
	return s.resource.name + " in namespace " + s.namespace
}
