package eviction_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

const byAPI = "EvictionByEvictionAPI"

var web = model.Workload{Namespace: "shop", Name: "web", Type: "deployment"}

// scene is a tracker that has seen one node in zone a, with one pod of the Deployment web.
type scene struct {
	*eviction.Tracker
	t         *testing.T
	cluster   *ct.Cluster
	converter model.Converter
	pod       *corev1.Pod
	present   eviction.Presence
	now       time.Time
}

func newScene(t *testing.T, leadIn time.Duration) *scene {
	s := unseenScene(t, leadIn)
	s.see(s.cluster.Objects...)
	return s
}

func unseenScene(t *testing.T, leadIn time.Duration) *scene {
	s := &scene{t: t, cluster: ct.New(), now: ct.Then, present: eviction.Presence{Judged: []model.Workload{web}, Zones: []string{"a"}}}
	s.Tracker = eviction.NewTracker(eviction.Options{LeadIn: leadIn, Now: func() time.Time { return s.now }})
	s.cluster.Zones("a", 1)
	s.pod = s.cluster.Deployment("web", ct.At{"a": 1})[0]
	return s
}

func (s *scene) see(objects ...metav1.Object) {
	for _, object := range objects {
		s.Observe(nil, s.converter.Convert(object))
	}
}

// update delivers the changes as one update of the pod.
func (s *scene) update(changes ...func(*corev1.Pod)) {
	before := s.converter.Convert(s.pod)
	s.pod = s.pod.DeepCopy()
	for _, change := range changes {
		change(s.pod)
	}
	s.Observe(before, s.converter.Convert(s.pod))
}

// remove delivers a deletion whose final state has the changes.
func (s *scene) remove(changes ...func(*corev1.Pod)) {
	for _, change := range changes {
		change(s.pod)
	}
	s.Observe(s.converter.Convert(s.pod), nil)
}

func (s *scene) evict() {
	s.update(stamp(byAPI))
	s.update(ct.Terminating)
	s.update(ct.InPhase(corev1.PodSucceeded))
	s.remove()
}

func (s *scene) counts(metric *catalog.Metric) map[eviction.Series]eviction.Count {
	counts := map[eviction.Series]eviction.Count{}
	for _, count := range s.Counts(s.present) {
		if count.Metric == metric {
			count.Metric = nil
			counts[count.Series] = count
		}
	}
	return counts
}

// want checks every series of the metric that is above 0.
func (s *scene) want(metric *catalog.Metric, want map[eviction.Series]int) {
	s.t.Helper()
	got := map[eviction.Series]int{}
	for series, count := range s.counts(metric) {
		if count.Exposed > 0 {
			got[series] = count.Exposed
		}
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("%s: got %v, want %v", metric.Name, got, want)
	}
}

func stamp(reason string) func(*corev1.Pod) {
	return stampAt(reason, corev1.ConditionTrue, ct.Then)
}

func stampAt(reason string, status corev1.ConditionStatus, at time.Time) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions[:1],
			corev1.PodCondition{Type: corev1.DisruptionTarget, Status: status, Reason: reason, LastTransitionTime: metav1.Time{Time: at}})
	}
}

func TestWhatCountsAsAnEviction(t *testing.T) {
	failed := ct.InPhase(corev1.PodFailed)
	overLimit := func(p *corev1.Pod) { p.Status.Reason = "Evicted" }
	withdraw := stampAt("", corev1.ConditionFalse, ct.Then)
	replace := func(p *corev1.Pod) {
		p.UID, p.DeletionTimestamp, p.Status.Conditions = p.UID+"+", nil, p.Status.Conditions[:1]
	}
	stampedAndDeleted := func(reason string) func(*scene) {
		return func(s *scene) { s.update(stamp(reason)); s.update(ct.Terminating); s.remove() }
	}
	for name, c := range map[string]struct {
		play  func(*scene)
		cause catalog.Cause
		want  int
	}{
		"the eviction API":        {(*scene).evict, catalog.CauseEvictionAPI, 1},
		"preemption":              {stampedAndDeleted("PreemptionByScheduler"), catalog.CausePreemption, 1},
		"a taint":                 {stampedAndDeleted("DeletionByTaintManager"), catalog.CauseTaint, 1},
		"a device taint":          {stampedAndDeleted("DeletionByDeviceTaintManager"), catalog.CauseTaint, 1},
		"a reason not yet known":  {stampedAndDeleted("DeletionByTheFuture"), catalog.CauseOther, 1},
		"a lost node":             {func(s *scene) { s.update(stamp("DeletionByPodGC"), failed); s.remove() }, catalog.CauseNodeLost, 1},
		"node pressure":           {func(s *scene) { s.update(stamp("TerminationByKubelet"), failed, overLimit) }, catalog.CauseKubelet, 1},
		"a storage limit":         {func(s *scene) { s.update(failed, overLimit); s.remove() }, catalog.CauseKubelet, 1},
		"no grace period":         {func(s *scene) { s.update(stamp(byAPI)); s.remove(ct.Terminating) }, catalog.CauseEvictionAPI, 1},
		"both writes in one step": {func(s *scene) { s.update(stamp(byAPI), ct.Terminating) }, catalog.CauseEvictionAPI, 1},
		"only the deletion seen":  {func(s *scene) { s.remove(stamp(byAPI), ct.Terminating) }, catalog.CauseEvictionAPI, 1},
		"a stale tombstone":       {func(s *scene) { s.update(stamp(byAPI)); s.remove() }, catalog.CauseEvictionAPI, 1},
		"the first reason is kept": {func(s *scene) {
			s.update(stamp("PreemptionByScheduler"))
			s.update(stamp("TerminationByKubelet"))
			s.update(failed)
		}, catalog.CausePreemption, 1},
		"a clock that runs ahead": {func(s *scene) {
			s.update(stampAt(byAPI, corev1.ConditionTrue, ct.Then.Add(time.Hour)))
			s.update(ct.Terminating)
		}, catalog.CauseEvictionAPI, 1},
		"a same-name replacement after a relist, twice": {func(s *scene) {
			s.update(stamp(byAPI))
			s.update(replace)
			s.update(stamp(byAPI), ct.Terminating)
			s.update(replace)
		}, catalog.CauseEvictionAPI, 2},
		"shown again by a server that lags": {func(s *scene) {
			live := s.pod
			s.evict()
			s.pod = live
			s.see(live)
			s.evict()
		}, catalog.CauseEvictionAPI, 1},

		"a rollout or scale-in":  {play: func(s *scene) { s.update(ct.Terminating); s.update(failed); s.remove() }},
		"a crash":                {play: func(s *scene) { s.update(failed); s.remove() }},
		"a condition on its own": {play: func(s *scene) { s.update(stamp(byAPI)) }},
		"a withdrawn condition":  {play: func(s *scene) { s.update(stamp(byAPI)); s.update(withdraw); s.update(ct.Terminating) }},
		"withdrawn in a gap":     {play: func(s *scene) { s.update(stamp(byAPI)); s.update(withdraw, ct.Terminating) }},
		"drained when finished":  {play: func(s *scene) { s.update(ct.InPhase(corev1.PodSucceeded)); s.update(stamp(byAPI)); s.remove() }},
		"drained when leaving":   {play: func(s *scene) { s.update(ct.Terminating); s.update(stamp(byAPI)); s.remove() }},
		"the same, across a gap": {play: func(s *scene) {
			s.update(ct.Terminating, stampAt(byAPI, corev1.ConditionTrue, ct.Then.Add(9*time.Second)))
		}},
		"a replacement, no trace": {play: func(s *scene) { s.update(replace) }},
		"evicted before the start": {play: func(s *scene) {
			s.pod = s.cluster.Deployment("web", ct.At{"a": 1}, stamp(byAPI), ct.Terminating)[0]
			s.see(s.pod)
			s.update(failed)
			s.remove()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, 0)
			c.play(s)
			byWorkload, byZone := map[eviction.Series]int{}, map[eviction.Series]int{}
			if c.want > 0 {
				byWorkload[eviction.Series{Workload: web, Cause: c.cause}] = c.want
				byZone[eviction.Series{Zone: "a", Cause: c.cause}] = c.want
			}
			s.want(catalog.Evictions, byWorkload)
			s.want(catalog.ZoneEvictions, byZone)
		})
	}
}

var (
	webByAPI  = eviction.Series{Workload: web, Cause: catalog.CauseEvictionAPI}
	zoneByAPI = eviction.Series{Zone: "a", Cause: catalog.CauseEvictionAPI}
)

func TestPodOutlivesItsNodeAndOwner(t *testing.T) {
	s := newScene(t, 0)
	for _, object := range s.cluster.Objects[:3] {
		s.Observe(s.converter.Convert(object), nil)
	}
	s.now = s.now.Add(5 * time.Minute)
	s.Counts(s.present)
	s.evict()
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})
	s.want(catalog.ZoneEvictions, map[eviction.Series]int{zoneByAPI: 1})
}

func TestPodComesAndGoesBeforeItsNodeAndOwner(t *testing.T) {
	s := unseenScene(t, 0)
	s.see(s.pod)
	s.evict()
	s.want(catalog.Evictions, nil)
	s.see(s.cluster.Objects[:3]...)
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})
	s.want(catalog.ZoneEvictions, map[eviction.Series]int{zoneByAPI: 1})
}

func TestOwnerThatNeverComesDoesNotLoseTheEviction(t *testing.T) {
	s := unseenScene(t, 0)
	s.see(s.pod)
	s.evict()
	s.now = s.now.Add(time.Minute)
	replicaSet := model.Workload{Namespace: "shop", Name: "web-rs1", Type: "replicaset"}
	s.want(catalog.Evictions, map[eviction.Series]int{{Workload: replicaSet, Cause: catalog.CauseEvictionAPI}: 1})
}

func TestNamesThatWouldPileUpAreSummed(t *testing.T) {
	s := newScene(t, 0)
	c, one := s.cluster, ct.At{"a": 1}
	pods := slices.Concat(
		c.Workload("batch/v1", "Job", "once-1", one), c.Workload("batch/v1", "Job", "once-2", one),
		c.Workload("batch/v1", "CronJob", "nightly", one), c.Workload("apps/v1", "DaemonSet", "agent", one),
		c.Workload("v1", "Node", "a0", one), c.Deployment("bare", one))
	pods[len(pods)-1].OwnerReferences = nil
	s.see(c.Objects...)
	for _, s.pod = range pods {
		s.evict()
	}
	series := func(name, kind string) eviction.Series {
		return eviction.Series{Workload: model.Workload{Namespace: "shop", Name: name, Type: kind}, Cause: catalog.CauseEvictionAPI}
	}
	s.want(catalog.Evictions, map[eviction.Series]int{
		series("", "job"): 2, series("nightly", "CronJob"): 1, series("agent", "daemonset"): 1, series("", "staticpod"): 1, series("", "barepod"): 1,
	})
}

func TestNewCounterReadsZeroAndThenCatchesUp(t *testing.T) {
	s := newScene(t, 2*time.Minute)
	if _, exists := s.counts(catalog.Evictions)[webByAPI]; !exists {
		t.Fatal("the eviction_api series does not exist before the first eviction")
	}
	s.now = s.now.Add(10 * time.Minute)
	s.evict()
	s.pod = s.cluster.Deployment("web", ct.At{"a": 1})[0]
	s.see(s.pod)
	s.remove(stamp("PreemptionByScheduler"))
	preempted := eviction.Series{Workload: web, Cause: catalog.CausePreemption}

	s.now = s.now.Add(119 * time.Second)
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})
	if count, exists := s.counts(catalog.Evictions)[preempted]; !exists || count.Total != 1 {
		t.Errorf("during its lead-in the series is %+v", count)
	}
	s.now = s.now.Add(time.Second)
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1, preempted: 1})
}

func TestCounterOutlivesTheLastPodByAnHour(t *testing.T) {
	s := newScene(t, 0)
	s.evict()
	s.present = eviction.Presence{Unjudged: []model.Workload{web}}
	s.now = s.now.Add(5 * time.Hour)
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})

	// A node can carry the zone label with no value, which must not keep every counter.
	s.present = eviction.Presence{Zones: []string{""}}
	s.now = s.now.Add(59 * time.Minute)
	s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})
	s.now = s.now.Add(2 * time.Minute)
	if left := s.counts(catalog.Evictions); len(left) > 0 {
		t.Errorf("after an hour there are still %v", left)
	}
}

func TestGapsAreCounted(t *testing.T) {
	s := newScene(t, 0)
	s.want(catalog.EvictionGaps, nil)
	s.Gap()
	s.want(catalog.EvictionGaps, map[eviction.Series]int{{}: 1})
}
