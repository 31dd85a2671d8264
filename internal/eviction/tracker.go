// Package eviction decides which pod changes are evictions, and counts them so
// that no scrape can miss one. Changes to the cluster go in; counters and the
// recent evictions come out.
package eviction

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

const (
	// retention is how long a counter outlives its last pod, and how long evictions,
	// deleted nodes and deleted owners are remembered.
	retention = time.Hour
	// patience is how long an eviction waits for the pod's owner and node to be seen.
	patience = 30 * time.Second
)

// Options configure a Tracker.
type Options struct {
	// ZoneLabel is the node label that names a zone; topology.kubernetes.io/zone by default.
	ZoneLabel string
	// LeadIn is how long a new counter reads 0.
	LeadIn time.Duration
	// Now is the clock; time.Now by default.
	Now func() time.Time
}

// Eviction is one evicted pod.
type Eviction struct {
	Pod      types.UID
	Time     time.Time
	Workload model.Workload
	Cause    catalog.Cause
	// Zone is empty for a pod that was not in one.
	Zone string
	// Evictor is empty until an Event claims the eviction, and Instance is that Event's reportingInstance.
	Evictor  catalog.Evictor
	Instance string
}

// Tracker is a model.Observer that counts evictions. It is safe for concurrent use.
type Tracker struct {
	options Options

	mu sync.Mutex
	// traces has the pods that bear a disruption or have stopped being live.
	traces map[types.UID]trace
	nodes  map[string]lingering[string]
	owners map[types.UID]lingering[*model.Owner]
	// unsettled evictions still lack a workload or zone.
	unsettled map[types.UID]unsettled
	evictions map[types.UID]*Eviction
	claims    map[types.UID]claim
	counters  map[Series]*counter
	// ordered has the counters sorted, or is nil since one was added.
	ordered []*counter
}

// lingering keeps a fact past the deletion of its object, since a pod can outlive its node and owner.
type lingering[T any] struct {
	value   T
	deleted time.Time
}

type unsettled struct {
	pod   *model.Pod
	cause catalog.Cause
	time  time.Time
}

// NewTracker returns a Tracker with every counter at 0.
func NewTracker(options Options) *Tracker {
	options.ZoneLabel = cmp.Or(options.ZoneLabel, corev1.LabelTopologyZone)
	if options.Now == nil {
		options.Now = time.Now
	}
	t := &Tracker{options: options}
	t.Reset()
	return t
}

// Reset forgets everything, as a restart would.
func (t *Tracker) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.traces, t.unsettled = map[types.UID]trace{}, map[types.UID]unsettled{}
	t.nodes, t.owners = map[string]lingering[string]{}, map[types.UID]lingering[*model.Owner]{}
	t.evictions, t.claims = map[types.UID]*Eviction{}, map[types.UID]claim{}
	t.counters, t.ordered = map[Series]*counter{}, nil
}

// Observe takes one change.
func (t *Tracker) Observe(before, after model.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.options.Now()

	old, _ := before.(*model.Pod)
	pod, _ := after.(*model.Pod)
	// After a relist, a StatefulSet's replacement arrives as an update of the pod that it replaced.
	if old != nil && (pod == nil || pod.UID != old.UID) {
		t.podDeleted(old, now)
		old = nil
	}
	if pod != nil {
		t.podChanged(pod, old != nil, now)
	}

	t.note(before, now)
	t.note(after, time.Time{})
	if event, ok := after.(*model.Event); ok {
		t.eventSeen(event)
	}
}

func (t *Tracker) note(object model.Object, deleted time.Time) {
	switch o := object.(type) {
	case *model.Node:
		t.nodes[o.Name] = lingering[string]{o.Labels[t.options.ZoneLabel], deleted}
	case *model.Owner:
		t.owners[o.UID] = lingering[*model.Owner]{o, deleted}
	}
}

// Gap notes that pod changes may have been missed.
func (t *Tracker) Gap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counter(Series{Metric: catalog.EvictionGaps}, t.options.Now()).total++
}

// Recent returns the evictions of the last hour, oldest first.
func (t *Tracker) Recent() []Eviction {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tidy(t.options.Now())
	recent := make([]Eviction, 0, len(t.evictions))
	for _, e := range t.evictions {
		recent = append(recent, *e)
	}
	slices.SortFunc(recent, func(a, b Eviction) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Pod, b.Pod)) })
	return recent
}

// settle counts the eviction, unless its owner or node may yet arrive: watches are not ordered against each other.
func (t *Tracker) settle(u unsettled, now time.Time) {
	owner, ownerSeen := t.owners[u.pod.Template.Controller.UID]
	node, nodeSeen := t.nodes[u.pod.Node]
	lacking := u.pod.Template.Controller.Intermediate() && !ownerSeen || u.pod.Node != "" && !nodeSeen
	if lacking && now.Sub(u.time) < patience {
		t.unsettled[u.pod.UID] = u
		return
	}
	delete(t.unsettled, u.pod.UID)

	e := &Eviction{Pod: u.pod.UID, Time: u.time, Cause: u.cause, Zone: node.value}
	e.Workload, _ = u.pod.Template.Workload(owner.value)
	t.evictions[e.Pod] = e
	t.counter(Series{Metric: catalog.Evictions, Workload: e.Workload, Cause: e.Cause}, now).total++
	if e.Zone != "" {
		t.counter(Series{Metric: catalog.ZoneEvictions, Zone: e.Zone, Cause: e.Cause}, now).total++
	}
	t.attribute(e.Pod, now)
}

func (t *Tracker) tidy(now time.Time) {
	for _, u := range t.unsettled {
		t.settle(u, now)
	}
	expired := func(since time.Time) bool { return !since.IsZero() && now.Sub(since) > retention }
	maps.DeleteFunc(t.nodes, func(_ string, n lingering[string]) bool { return expired(n.deleted) })
	maps.DeleteFunc(t.owners, func(_ types.UID, o lingering[*model.Owner]) bool { return expired(o.deleted) })
	maps.DeleteFunc(t.evictions, func(_ types.UID, e *Eviction) bool { return expired(e.Time) })
	maps.DeleteFunc(t.claims, func(_ types.UID, c claim) bool { return now.Sub(c.time) > retention })
}
