package drill_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/view/drillreport"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// stage plays changes to a Recorder, on a clock of its own. It begins with web at 4/4/4.
type stage struct {
	*drill.Recorder
	t         *testing.T
	now       time.Time
	cluster   *ct.Cluster
	store     *model.Store
	converter model.Converter
	known     map[any]model.Object
	pods      map[string][]*corev1.Pod
	zoneC     *corev1.Node
	watches   []model.Watch
}

func newStage(t *testing.T, options drill.Options, changes ...func(*ct.Cluster)) *stage {
	s := &stage{t: t, now: ct.Then, cluster: ct.New(), store: model.NewStore(), known: map[any]model.Object{}, pods: map[string][]*corev1.Pod{}}
	s.converter.Detail = true
	options.Now, options.Settle, options.PassGap = func() time.Time { return s.now }, 30*time.Second, 30*time.Second
	s.Recorder = drill.NewRecorder(options)
	s.cluster.Zones("ab", 1)
	s.zoneC = s.cluster.Node("c0", "c")
	for _, zone := range []string{"a", "b", "c"} {
		s.pods[zone] = s.cluster.Deployment("web", ct.At{zone: 4}, ct.Spread())
	}
	for _, change := range changes {
		change(s.cluster)
	}
	for _, object := range s.cluster.Objects {
		s.apply(object)
	}
	if _, err := s.Begin(s.selection().Result, "shop"); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *stage) apply(object any) {
	before, after := s.known[object], s.converter.Convert(object)
	s.known[object] = after
	s.store.Replace(before, after)
	s.Observe(before, after)
}

func (s *stage) selection() *report.Selection {
	snapshot := s.store.Snapshot()
	options := spread.Options{ExpectedZones: []string{"a", "b", "c"}}
	return report.Select(snapshot, options, spread.Analyze(snapshot, options), report.Filter{})
}

// after lets time pass, takes a sample, and says whether the drill is over.
func (s *stage) after(d time.Duration) bool {
	s.now = s.now.Add(d)
	defer func() { s.now = s.now.Add(time.Millisecond) }()
	seen := s.selection()
	return s.Sample(seen.Snapshot.Nodes, seen.Result, s.watches)
}

func (s *stage) cordon(on bool) {
	s.zoneC.Spec.Unschedulable = on
	s.apply(s.zoneC)
	s.after(time.Second)
}

// move evicts one pod for each letter of from, and then places their replacements.
// An instance, if given, claims each eviction for the descheduler.
func (s *stage) move(from, to, instance string) {
	for _, zone := range strings.Split(from, "") {
		pod := s.pods[zone][0]
		s.pods[zone] = s.pods[zone][1:]
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI"})
		ct.Terminating(pod)
		s.apply(pod)
		if instance != "" {
			s.Observe(nil, &model.Event{Pod: pod.UID, Normal: true, Controller: "sigs.k8s.io.descheduler", Action: "Descheduled", Instance: instance, Time: s.now})
		}
	}
	replacements := s.cluster.Deployment("web", ct.At{ct.Pending: len(to)}, ct.Spread())
	for _, pod := range replacements {
		s.apply(pod)
	}
	for i, pod := range replacements {
		zone := to[i : i+1]
		pod.Spec.NodeName, pod.Status = zone+"0", corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}
		s.pods[zone] = append(s.pods[zone], pod)
		s.apply(pod)
	}
}

// loseAndRestore leaves web at 6/6/0.
func (s *stage) loseAndRestore() {
	s.cordon(true)
	s.move("cccc", "aabb", "")
	s.after(time.Second)
	s.cordon(false)
}

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestADrillOfSeveralHours(t *testing.T) {
	s := newStage(t, drill.Options{Caps: &descheduler.Caps{PerNamespace: new(3), PerNode: new(2)}})
	equal(t, "over before any loss", s.after(time.Hour), false)
	s.loseAndRestore()

	s.after(2 * time.Hour)
	s.move("ab", "cc", "job-1")
	s.move("a", "a", "") // The pass exits before its last Event, and this replacement lands where it came from.
	s.after(time.Second)
	s.move("a", "c", "job-2")
	s.after(time.Minute)
	s.move("b", "c", "job-2")
	equal(t, "over at the first even sample", s.after(time.Second), false)
	equal(t, "over once it has lasted", s.after(30*time.Second), true)

	r := s.Record(drill.Converged)
	equal(t, "evictions", r.Evictions, drill.Evictions{Total: 9, Drain: 4, InPasses: 5})
	equal(t, "workloads", r.Workloads, []drill.Workload{{
		Namespace: "shop", Name: "web", Type: "deployment", Pods: 12, MaxSkew: new(1),
		SkewBefore: 0, SkewWorst: 6, SkewAfter: new(0), Floor: 4, Evictions: r.Evictions,
		Readiness: &drill.Readiness{ReadyBefore: 12, FewestReady: 8, ReadyWithoutZone: new(12), ReadyAtEnd: 12, Minimum: 1},
	}})
	for i := range r.Passes {
		r.Passes[i].StartedAt, r.Passes[i].EndedAt = time.Time{}, time.Time{}
	}
	equal(t, "passes", r.Passes, []drill.Pass{
		{Instance: "job-1", Evictions: 3, Claimed: 2, Floor: 4, CapsHit: []string{"namespace", "node"}},
		{Instance: "job-2", Evictions: 1, Claimed: 1, Floor: 2, CapsHit: []string{}},
		{Instance: "job-2", Evictions: 1, Claimed: 1, Floor: 1, CapsHit: []string{}},
	})
	equal(t, "time to converge", int(*r.SecondsToConverge), 2*3600+62)
	// No sample ever saw a Pending pod.
	equal(t, "peaks", []int{r.PeakPending, r.PeakUnscheduled}, []int{4, 4})
	equal(t, "whole", r.Whole(), true)
}

func TestEvenZonesWithPodsStillPendingAreNotConvergence(t *testing.T) {
	s := newStage(t, drill.Options{})
	s.loseAndRestore()
	s.move("aabb", "cccc", "job")
	s.apply(s.cluster.Deployment("web", ct.At{ct.Pending: 1}, ct.Spread())[0])
	s.after(time.Second)
	equal(t, "over", s.after(time.Hour), false)
}

func TestEvictionsThatGoOnAreNotConvergence(t *testing.T) {
	s := newStage(t, drill.Options{})
	s.loseAndRestore()
	s.move("aabb", "cccc", "job")
	for range 3 {
		s.move("a", "a", "job")
		equal(t, "over", s.after(20*time.Second), false)
	}
}

func TestASecondLossRestartsTheClock(t *testing.T) {
	s := newStage(t, drill.Options{Tolerance: workloads.Tolerance{Amount: 2}})
	s.loseAndRestore()
	s.after(time.Hour)
	s.cordon(true)
	s.cordon(false)
	s.move("ab", "cc", "job")
	s.after(10 * time.Second)
	equal(t, "over at 5/5/2, within the tolerance", s.after(time.Minute), true)
	equal(t, "time to converge", int(*s.Record(drill.Converged).SecondsToConverge), 10)
}

func TestAGapIsToldAndHoldsConvergenceBack(t *testing.T) {
	s := newStage(t, drill.Options{})
	s.loseAndRestore()
	s.move("aabb", "cccc", "job")
	s.after(time.Second)
	s.watches = []model.Watch{{Resource: "pods"}}
	equal(t, "over while the watch is broken", s.after(time.Hour), false)
	s.Gap()
	s.watches = []model.Watch{{Resource: "pods", Healthy: true}, {Resource: "events", Optional: true, Denied: true}}
	s.after(time.Second)
	equal(t, "gaps, of an outage and its relist", len(s.Record(drill.Running).Gaps), 1)
	s.Gap()

	text := drillreport.Text(s.Record(drill.Interrupted), report.Style{})
	for _, want := range []string{"The watch had 2 gaps", "Events could not be read", "without lasting convergence"} {
		equal(t, want, strings.Contains(text, want), true)
	}
}

func TestADrillNeedsAZoneConstraint(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 1)
	c.Deployment("web", ct.At{"a": 3}, ct.Spread(ct.Over(ct.Host)))
	snapshot := c.Store().Snapshot()
	selection := report.Select(snapshot, spread.Options{}, spread.Analyze(snapshot, spread.Options{}), report.Filter{})
	if _, err := drill.NewRecorder(drill.Options{}).Begin(selection.Result, ""); err == nil {
		t.Error("a drill with nothing to converge began")
	}
}
