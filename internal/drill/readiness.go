package drill

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// readyPods counts each workload's ready pods at every change, because samples would miss a short dip.
type readyPods struct {
	owners map[types.UID]*model.Owner
	pods   map[types.UID]readyPod
	count  map[model.Workload]int
	// fewest has the workloads that the drill follows.
	fewest map[model.Workload]int
}

type readyPod struct {
	template *model.Template
	workload model.Workload
}

func newReadyPods() *readyPods {
	return &readyPods{
		owners: map[types.UID]*model.Owner{}, pods: map[types.UID]readyPod{},
		count: map[model.Workload]int{}, fewest: map[model.Workload]int{},
	}
}

func (r *readyPods) observe(before, after model.Object) {
	if owner, ok := before.(*model.Owner); ok {
		delete(r.owners, owner.UID)
	}
	if owner, ok := after.(*model.Owner); ok {
		r.owners[owner.UID] = owner
	}
	var lost model.Workload
	if pod, ok := before.(*model.Pod); ok {
		lost = r.remove(pod.UID)
	}
	if pod, ok := after.(*model.Pod); ok && pod.Ready && pod.Node != "" && pod.Live() {
		r.add(pod.UID, pod.Template)
	}
	if fewest, followed := r.fewest[lost]; followed {
		r.fewest[lost] = min(fewest, r.count[lost])
	}
}

func (r *readyPods) add(pod types.UID, template *model.Template) {
	workload, _ := template.Workload(r.owners[template.Controller.UID])
	r.pods[pod] = readyPod{template, workload}
	r.count[workload]++
}

// remove returns the pod's workload, if the pod was ready.
func (r *readyPods) remove(uid types.UID) model.Workload {
	pod, wasReady := r.pods[uid]
	if wasReady {
		delete(r.pods, uid)
		r.count[pod.workload]--
	}
	return pod.workload
}

// follow starts to note the workloads' lows.
func (r *readyPods) follow(workloads []*spread.Workload) {
	// In the first read, pods may have come before their owners.
	clear(r.count)
	for uid, pod := range r.pods {
		r.add(uid, pod.template)
	}
	for _, w := range workloads {
		r.fewest[w.Workload] = w.Ready
	}
}

func readinessOf(w *spread.Workload) Readiness {
	readiness := Readiness{ReadyBefore: w.Ready, FewestReady: w.Ready, ReadyAtEnd: w.Ready, Minimum: 1}
	readiness.BelowMinimumBefore = w.Level == catalog.LevelOutage
	for _, minimum := range w.Minimums {
		readiness.Minimum = max(readiness.Minimum, minimum.Pods)
	}
	return readiness
}

// noteReadiness follows noteZones, and is not called while a watch is broken.
func (r *Recorder) noteReadiness(current map[model.Workload]*spread.Workload, now time.Time) {
	for _, t := range r.workloads {
		if t.belowMinimum && !r.sampled.IsZero() {
			t.timeBelowMinimum += now.Sub(r.sampled)
		}
		w, ready := current[t.id()], 0
		if w != nil {
			ready = w.Ready
		}
		t.belowMinimum = w == nil || w.Level == catalog.LevelOutage
		t.readiness.FewestReady = min(t.readiness.FewestReady, ready)
		t.readiness.ReadyAtEnd = ready
		if len(r.down) > 0 {
			t.readiness.ReadyWithoutZone = new(ready - r.returning(w))
		}
	}
	r.sampled = now
}

// returning counts the ready pods in zones that are still down after an outage. They turn ready
// before their nodes lose the taint. In a drain such pods never stopped, and do count.
func (r *Recorder) returning(w *spread.Workload) (pods int) {
	if w == nil || r.record.Scenario.Mode == catalog.ModeDrained {
		return 0
	}
	for _, zone := range w.Zones {
		if zone.State == catalog.DomainDown {
			pods += zone.Ready
		}
	}
	return pods
}

func (r *Recorder) readinessSoFar(t *tracked) *Readiness {
	readiness := t.readiness
	readiness.FewestReady = min(readiness.FewestReady, r.ready.fewest[t.id()])
	readiness.BelowMinimumAtEnd = t.belowMinimum
	readiness.SecondsBelowMinimum = t.timeBelowMinimum.Round(time.Millisecond).Seconds()
	return &readiness
}

// fellBelowMinimum goes by the fewest pods too, since the dip may have been between two samples.
func (r *Readiness) fellBelowMinimum() bool {
	// A minimum above the workload's own pods is one that it shares with others.
	return r.SecondsBelowMinimum > 0 || r.FewestReady == 0 || r.FewestReady < r.Minimum && r.Minimum <= r.ReadyBefore
}

// HasReadiness is false for a record of the first release.
func (r *Record) HasReadiness() bool {
	return slices.ContainsFunc(r.Workloads, func(w Workload) bool { return w.Readiness != nil })
}

// BelowMinimum lists the workloads that were down or below their minimum at some time.
func (r *Record) BelowMinimum() []Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads),
		func(w Workload) bool { return w.Readiness == nil || !w.fellBelowMinimum() })
}
