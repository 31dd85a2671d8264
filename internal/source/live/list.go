package live

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

const (
	minPageSize = 500
	// For each page the server walks all that remains of the list, so a long list gets long pages.
	aboutPages  = 64
	pageTimeout = time.Minute

	absentKindPause = 15 * time.Minute
)

// list serves servers that have no streaming list, and shrinks each object as it comes.
//
// The reflector asks for the server's cache, which ignores any limit and sends everything at once.
// That is quickest, but only for a resource that is decoded as it arrives. Others get the latest
// state by pages, as does a list that failed in one piece: the server allows a request one minute.
func (s *source) list(ctx context.Context, asked metav1.ListOptions) (runtime.Object, error) {
	s.health.listing()
	options := metav1.ListOptions{Limit: minPageSize, FieldSelector: s.resource.fieldSelector(s.cluster.options.Scope)}
	if s.resource.each != nil && asked.ResourceVersion != "" && !s.listFailed {
		options.ResourceVersion, options.Limit = asked.ResourceVersion, asked.Limit
	}
	var whole metainternal.List
	keep := func(item runtime.Object) { whole.Items = append(whole.Items, s.mirror.shrink(item).item()) }
	for {
		page, err := s.listPage(ctx, options, keep)
		if s.listFailed = err != nil; s.listFailed {
			s.failed(ctx, "list", err)
			s.awaitKind(ctx, err)
			return nil, err
		}
		s.health.received()
		if page.GetContinue() == "" {
			whole.ResourceVersion = page.GetResourceVersion()
			s.listed()
			return &whole, nil
		}
		options.ResourceVersion, options.Continue = "", page.GetContinue()
		options.Limit = max(options.Limit, ptr.Deref(page.GetRemainingItemCount(), 0)/aboutPages)
	}
}

// awaitKind keeps a cluster that has no such custom kind from being asked for it twice a minute.
func (s *source) awaitKind(ctx context.Context, err error) {
	if s.resource.custom() && apierrors.IsNotFound(err) {
		select {
		case <-ctx.Done():
		case <-time.After(absentKindPause):
		}
	}
}

func (s *source) listPage(ctx context.Context, options metav1.ListOptions, keep func(runtime.Object)) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	if s.resource.each != nil {
		return s.resource.each(ctx, s.namespace, options, func(item runtime.Object) {
			s.health.received()
			keep(item)
		})
	}
	page, err := s.resource.client(s.namespace).ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return eachOf(page, keep)
}

func eachOf(page runtime.Object, keep func(runtime.Object)) (metav1.ListInterface, error) {
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	return position, meta.EachListItem(page, func(item runtime.Object) error {
		keep(item)
		return nil
	})
}
