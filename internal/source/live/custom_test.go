package live

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

func TestACustomKindMayComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var installed atomic.Bool
		var lists atomic.Int32
		absent, events := apierrors.NewNotFound(schema.GroupResource{Resource: "nodepools"}, ""), watch.NewRaceFreeFake()
		server := &cache.ListWatch{
			ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
				if lists.Add(1); !installed.Load() {
					return nil, absent
				}
				pool := unstructured.Unstructured{}
				pool.SetName("main")
				return &unstructured.UnstructuredList{Items: []unstructured.Unstructured{pool}}, nil
			},
			WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
				switch {
				case !installed.Load():
					return nil, absent
				case options.SendInitialEvents != nil:
					return nil, apierrors.NewBadRequest("no streaming list")
				}
				return events, nil
			},
		}
		var log strings.Builder
		c := &Cluster{Store: model.NewStore(), options: Options{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))}}
		c.sources = []*source{c.newSource(resource{
			name: "nodepools", kind: &model.Kind{Optional: true, Custom: true}, optional: true, example: &unstructured.Unstructured{},
			client: func(string) cache.ListerWatcherWithContext { return server },
		}, "")}
		if err := c.sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(time.Hour); lists.Load() > 5 || len(c.Watches()) > 0 || log.Len() > 0 {
			t.Errorf("with no such kind, it listed %d times in an hour and reports %+v and %q", lists.Load(), c.Watches(), log.String())
		}
		installed.Store(true)
		if time.Sleep(20 * time.Minute); c.Snapshot().NodePools["main"] == nil || len(c.Snapshot().Gaps) > 0 {
			t.Errorf("once it is installed, the snapshot is %+v", c.Snapshot())
		}
		installed.Store(false)
		events.Stop()
		if time.Sleep(time.Minute); len(model.Stale(c.Watches())) > 0 {
			t.Errorf("once it is removed, the watches are %+v", c.Watches())
		}
	})
}
