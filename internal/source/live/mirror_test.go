package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

type uids []string

func (u *uids) Gap() {}

func (u *uids) Observe(before, after model.Object) {
	uidOf := func(object model.Object) types.UID {
		switch o := object.(type) {
		case *model.Pod:
			return o.UID
		case *model.Owner:
			return o.UID
		}
		return "none"
	}
	*u = append(*u, fmt.Sprint(uidOf(before), " to ", uidOf(after)))
}

func TestASecondListPassesOnWhatChanged(t *testing.T) {
	for name, with := range map[string]func(metav1.ObjectMeta) any{
		"pods":        func(meta metav1.ObjectMeta) any { return &corev1.Pod{ObjectMeta: meta} },
		"replicasets": func(meta metav1.ObjectMeta) any { return &metav1.PartialObjectMetadata{ObjectMeta: meta} },
	} {
		object := func(namespace, name string, uid types.UID) any {
			return with(metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid})
		}
		r := resource{name: name, example: object("", "", "").(runtime.Object)}
		var changes uids
		list := func(of *source, objects ...any) {
			changes = nil
			if err := of.mirror.Replace(objects, ""); err != nil {
				t.Fatal(err)
			}
		}
		newCluster := func() *Cluster { return &Cluster{Store: model.NewStore(), options: Options{Observer: &changes}} }

		all := newCluster().newSource(r, metav1.NamespaceAll)
		list(all, object("shop", "stays", "a"), object("shop", "db-0", "b"), object("bank", "stays", "c"))
		list(all, object("shop", "stays", "a"), object("shop", "db-0", "d"), object("shop", "new", "e"))
		if want := []string{"c to none", "b to d", "none to e"}; !slices.Equal(changes, want) {
			t.Errorf("%s: got %q, want %q", name, changes, want)
		}
		if known, ok := all.mirror.known.(byName); ok && len(known) != 1 {
			t.Errorf("%s: %d namespaces are kept, want 1", name, len(known))
		}

		c := newCluster()
		shop, bank := c.newSource(r, "shop"), c.newSource(r, "bank")
		list(shop, object("shop", "goes", "a"))
		list(bank, object("bank", "stays", "b"))
		list(shop)
		if want := []string{"a to none"}; !slices.Equal(changes, want) {
			t.Errorf("%s: one namespace's list gave %q, want %q", name, changes, want)
		}
	}
}

func TestPodsReadAsOwnersStayPods(t *testing.T) {
	c := &Cluster{Store: model.NewStore()}
	pods := c.newSource(resource{name: "pods", example: &corev1.Pod{}}, metav1.NamespaceAll)
	owners := c.newSource(new(clients).optionalOwners(corev1.SchemeGroupVersion.WithResource("pods")), metav1.NamespaceAll)
	meta := metav1.ObjectMeta{Namespace: "shop", Name: "driver", UID: "a"}
	if err := errors.Join(pods.mirror.Add(&corev1.Pod{ObjectMeta: meta}), owners.mirror.Add(&metav1.PartialObjectMetadata{ObjectMeta: meta})); err != nil {
		t.Fatal(err)
	}
	if snapshot := c.Snapshot(); len(snapshot.Pods) != 1 || len(snapshot.Owners) != 1 {
		t.Errorf("%d pods and %d owners, want one of each", len(snapshot.Pods), len(snapshot.Owners))
	}
}

// quietEvents has no Event to show. Its version is the time in seconds, and it keeps five minutes of history.
type quietEvents struct {
	mu             sync.Mutex
	lists, lookups int
	longestReplay  int64
}

func (q *quietEvents) ListWithContext(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if options.Limit > 0 {
		q.lists++
	} else {
		q.lookups++
	}
	return &corev1.EventList{ListMeta: metav1.ListMeta{ResourceVersion: fmt.Sprint(time.Now().Unix())}}, nil
}

func (q *quietEvents) WatchWithContext(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, apierrors.NewBadRequest("no streaming list")
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	from, err := strconv.ParseInt(options.ResourceVersion, 10, 64)
	q.longestReplay = max(q.longestReplay, time.Now().Unix()-from)
	if q.longestReplay > 300 {
		return nil, apierrors.NewResourceExpired("compacted")
	}
	events := watch.NewRaceFreeFake()
	time.AfterFunc(watchTerm, events.Stop)
	return events, err
}

func TestAQuietEventsWatchAdvances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server quietEvents
		c := &Cluster{Store: model.NewStore(), options: Options{Logger: slog.New(slog.DiscardHandler), Scope: model.Scope{Only: []string{"a", "b", "c"}}}}
		c.addSources([]resource{{
			name: "events", example: &corev1.Event{}, latest: &latestVersion{}, client: func(string) cache.ListerWatcherWithContext { return &server },
		}})
		t.Cleanup(func() { time.Sleep(time.Hour) })
		if err := c.sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		for second := range 600 {
			if !c.Watches()[0].Healthy {
				t.Fatalf("unhealthy after %d s", second)
			}
			time.Sleep(time.Second)
		}
		server.mu.Lock()
		defer server.mu.Unlock()
		if server.lists != 3 || server.lookups != 20 || server.longestReplay != 10 {
			t.Errorf("%d lists, %d lookups and a replay of %d s; want one list for each namespace, one lookup for each term, and 10 s",
				server.lists, server.lookups, server.longestReplay)
		}
	})
}
