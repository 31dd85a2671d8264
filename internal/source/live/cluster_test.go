package live

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

func TestMain(m *testing.M) {
	// One of them sleeps until a moment after the last error by the real clock, which is decades off in a bubble.
	utilruntime.ErrorHandlers = nil
	m.Run()
}

const slowNodes = 10

// slowServer refuses its first requests, and then takes ten seconds for each node.
type slowServer struct {
	refusals  int
	streaming bool
}

func (s *slowServer) node(i int) *corev1.Node {
	time.Sleep(10 * time.Second)
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i), ResourceVersion: "1"}}
}

func (s *slowServer) refusal() error {
	if s.refusals--; s.refusals >= 0 {
		return apierrors.NewTooManyRequests("busy", 1)
	}
	return nil
}

func (s *slowServer) ListWithContext(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if err := s.refusal(); err != nil {
		return nil, err
	}
	i, _ := strconv.Atoi(options.Continue)
	page := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: []corev1.Node{*s.node(i)}}
	if i+1 < slowNodes {
		page.Continue = strconv.Itoa(i + 1)
	}
	return page, nil
}

func (s *slowServer) WatchWithContext(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events := watch.NewRaceFreeFake()
	if options.SendInitialEvents == nil {
		return events, nil
	}
	if !s.streaming {
		return nil, apierrors.NewBadRequest("no streaming list")
	}
	if err := s.refusal(); err != nil {
		return nil, err
	}
	go func() {
		for i := range slowNodes {
			events.Add(s.node(i))
		}
		events.Action(watch.Bookmark, &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "1", Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"},
		}})
	}()
	return events, nil
}

func TestALongListTakesFewPagesAndAShortOneSmallPages(t *testing.T) {
	for total, want := range map[int64]struct{ pages, largest int64 }{15_000: {30, 500}, 150_000: {66, 2335}} {
		var sent, pages, largest int64
		server := &cache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page := &corev1.NamespaceList{Items: make([]corev1.Namespace, min(options.Limit, total-sent))}
			pages, largest = pages+1, max(largest, options.Limit)
			if sent += int64(len(page.Items)); sent < total {
				page.Continue, page.RemainingItemCount = "more", new(total-sent)
			}
			return page, nil
		}}
		s := new(Cluster).newSource(resource{client: func(string) cache.ListerWatcherWithContext { return server }}, "")
		list, err := s.list(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got := int64(meta.LenList(list)); got != total || pages != want.pages || largest != want.largest {
			t.Errorf("got %d of %d objects in %d pages of up to %d, want %+v", got, total, pages, largest, want)
		}
	}
}

func TestStartOutlastsOneRefusalButNotEndlessOnes(t *testing.T) {
	for _, server := range []slowServer{{1, true}, {1, false}, {1000, true}, {1000, false}} {
		endless := server.refusals > 1
		t.Run(fmt.Sprintf("%+v", server), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &Cluster{Store: model.NewStore(), options: Options{Logger: slog.New(slog.DiscardHandler)}}
				c.sources = []*source{c.newSource(resource{
					name: "nodes", example: &corev1.Node{}, client: func(string) cache.ListerWatcherWithContext { return &server },
				}, "")}
				// Lets the reflector and the server wind down.
				t.Cleanup(func() { time.Sleep(time.Hour) })
				err := c.sync(t.Context())
				if endless && (err == nil || !strings.Contains(err.Error(), "busy")) {
					t.Errorf("want the server's refusal, got %v", err)
				}
				if nodes := len(c.Snapshot().Nodes); !endless && (err != nil || nodes != slowNodes) {
					t.Errorf("got %d nodes and %v", nodes, err)
				}
			})
		})
	}
}

func TestEveryBuiltInKindCanBeDecoded(t *testing.T) {
	for _, kind := range model.Kinds {
		list := fmt.Appendf(nil, `{"apiVersion": %q, "kind": "%sList"}`, kind.APIVersion, kind.Name)
		if _, _, err := codecs.UniversalDeserializer().Decode(list, nil, nil); err != nil && !kind.Custom {
			t.Error(err)
		}
	}
}
