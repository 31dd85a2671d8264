package live

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

// An open watch says nothing when the server goes silent, and outlives a withdrawn
// permission. So each is short, and its renewal is the proof of health.
const (
	watchTerm = 30 * time.Second
	// silenceLimit is how long a watch may last, or a streaming list may pause.
	silenceLimit = watchTerm + 5*time.Second
	// A watch that is going to fail in its first message does so within settleTime.
	settleTime = 250 * time.Millisecond
)

var (
	errSilent = errors.New("the server has gone silent")
	errClosed = errors.New("the connection closed at once")
	errRenew  = errors.New("the watch has served its term")
)

// relay passes one watch on to the reflector, and judges the source's health by it.
type relay struct {
	source *source
	events chan watch.Event
	cancel context.CancelCauseFunc
	limit  *time.Timer
	// listing is true until a streaming list has sent every object.
	listing, proven bool
}

func (r *relay) ResultChan() <-chan watch.Event { return r.events }
func (r *relay) Stop()                          { r.cancel(nil) }

func (s *source) watch(outer context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, cancel := context.WithCancelCause(outer)
	r := &relay{source: s, events: make(chan watch.Event, 16), cancel: cancel, listing: ptr.Deref(options.SendInitialEvents, false)}
	r.limit = time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	options.FieldSelector = s.resource.fieldSelector(s.cluster.options.Scope)
	if r.listing {
		s.health.listing()
	} else {
		options.TimeoutSeconds = ptr.To(int64(watchTerm.Seconds()))
	}

	upstream, err := s.resource.client(s.namespace).WatchWithContext(ctx, options)
	if err != nil {
		r.finish(outer, ctx, err)
		return nil, err
	}
	go func() {
		defer close(r.events)
		defer upstream.Stop()
		r.finish(outer, ctx, r.run(ctx, upstream))
	}()
	return r, nil
}

func (r *relay) run(ctx context.Context, upstream watch.Interface) error {
	settled := time.After(settleTime)
	bookmarks := bookmarker{source: r.source}
	bookmarks.heard()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-settled:
			r.prove()
		case <-bookmarks.due:
			if bookmark, made := bookmarks.step(ctx); made && !r.listing {
				r.pass(ctx, bookmark)
			}
		case event, open := <-upstream.ResultChan():
			if ctx.Err() != nil || !open {
				return nil
			}
			if event.Type == watch.Error {
				r.pass(ctx, event)
				return apierrors.FromObject(event.Object)
			}
			bookmarks.heard()
			r.note(event)
			r.pass(ctx, event)
		}
	}
}

func (r *relay) pass(ctx context.Context, event watch.Event) {
	select {
	case r.events <- event:
	case <-ctx.Done():
	}
}

func (r *relay) note(event watch.Event) {
	if r.listing {
		r.limit.Reset(silenceLimit)
		r.source.health.received()
		if object, ok := event.Object.(metav1.Object); ok && event.Type == watch.Bookmark &&
			object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
			// The server was given no term for this watch, as a large list may need longer.
			r.limit.Stop()
			r.limit = time.AfterFunc(watchTerm, func() { r.cancel(errRenew) })
			r.listing = false
			r.source.listed()
		}
	}
	r.prove()
}

func (r *relay) prove() {
	if !r.listing && !r.proven {
		r.proven = true
		r.source.watching()
	}
}

func (r *relay) finish(outer, ctx context.Context, err error) {
	r.limit.Stop()
	if errors.Is(context.Cause(ctx), errSilent) {
		err = errSilent
	} else if err == nil && !r.proven {
		err = errClosed
	}
	r.cancel(nil)
	switch {
	case err == nil:
		r.source.health.ended()
	case r.listing && unsupported(err):
		// The reflector falls back to a plain list, which has its own verdict.
	default:
		r.source.failed(outer, "watch", err)
	}
}

// unsupported recognises a server that has no streaming list, or has none for this resource.
func unsupported(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}
