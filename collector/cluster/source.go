package cluster

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

const (
	minPageSize = 500
	// For each page the server walks all that remains of the list, so a long list gets long pages.
	aboutPages  = 64
	pageTimeout = time.Minute
)

// source is the informer of one resource in one namespace, or in all.
type source struct {
	cluster   *Cluster
	resource  resource
	namespace string
	health    health
	synced    func() bool
}

// entry is all that an informer keeps of an object.
type entry struct {
	namespace, name string
	// Without it, the informer would take updates for resyncs and withhold them.
	resourceVersion string
	object          model.Object
}

func (e *entry) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.namespace, Name: e.name, ResourceVersion: e.resourceVersion}
}

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return e }

func (s *source) informer() (cache.SharedIndexInformer, error) {
	informer := cache.NewSharedIndexInformerWithOptions(
		&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, s.resource.example, cache.SharedIndexInformerOptions{})
	if err := informer.SetTransform(func(item any) (any, error) { return s.shrink(item), nil }); err != nil {
		return nil, err
	}
	// The source has already seen, and logged, each error of its own requests.
	if err := informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}); err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { s.cluster.apply(nil, item) },
		UpdateFunc: s.cluster.apply,
		DeleteFunc: func(item any) { s.cluster.apply(item, nil) },
	})
	if err != nil {
		return nil, err
	}
	s.synced = registration.HasSynced
	return informer, nil
}

// shrink passes its own output through, which both ways of listing hand it again.
func (s *source) shrink(item any) any {
	object, ok := item.(metav1.Object)
	if !ok {
		return item
	}
	return &entry{object.GetNamespace(), object.GetName(), object.GetResourceVersion(), s.cluster.converter.Convert(item)}
}

// list serves servers that have no streaming list. The informer would ask for
// resourceVersion 0, at which the server ignores the limit and sends everything at
// once. This asks for the latest state by pages, and shrinks each as it comes.
func (s *source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	s.health.listing()
	options := metav1.ListOptions{Limit: minPageSize, FieldSelector: s.resource.fieldSelector(s.cluster.options.Scope)}
	var whole metainternal.List
	for {
		page, err := s.listPage(ctx, options, &whole)
		if err != nil {
			s.failed(ctx, "list", err)
			return nil, err
		}
		s.health.received()
		if options.Continue = page.GetContinue(); options.Continue == "" {
			s.listed()
			return &whole, nil
		}
		options.Limit = max(options.Limit, ptr.Deref(page.GetRemainingItemCount(), 0)/aboutPages)
	}
}

func (s *source) listPage(ctx context.Context, options metav1.ListOptions, whole *metainternal.List) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, err := s.resource.client(s.namespace).ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	whole.ResourceVersion = position.GetResourceVersion()
	return position, meta.EachListItem(page, func(item runtime.Object) error {
		whole.Items = append(whole.Items, s.shrink(item).(*entry))
		return nil
	})
}

// listed notes a whole list. Any after the first skips whatever came and went in between.
func (s *source) listed() {
	if again := s.health.listed(); again && s.resource.name == "pods" && s.cluster.options.Observer != nil {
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
	case s.denied(state):
		if _, said := s.cluster.denied.LoadOrStore(s.resource.name, true); !said {
			logger.Warn("Going on without "+s.resource.loss, "err", err)
		}
	case !state.watched && refused(err):
		// Start returns this error.
	case first && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)):
		logger.Info("The watch expired; listing again", "resource", s.String())
	case first:
		logger.Warn("The watch is broken; retrying", "err", err)
	}
}

// denied says whether the source is optional and has been refused from the start.
func (s *source) denied(state healthState) bool {
	return s.resource.optional && !state.watched && state.refusedOnce
}

func (s *source) String() string {
	if s.namespace == metav1.NamespaceAll {
		return s.resource.name
	}
	return s.resource.name + " in namespace " + s.namespace
}
