package eviction_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

var descheduled = corev1.Event{
	Type: "Normal", Reason: "RemovePodsViolatingTopologySpreadConstraint", Action: "Descheduled",
	ReportingController: "sigs.k8s.io.descheduler", ReportingInstance: "sigs.k8s.io.descheduler-pass-1",
}

func (s *scene) claim(event corev1.Event) {
	event.InvolvedObject.UID, event.EventTime = s.pod.UID, metav1.MicroTime{Time: s.now}
	s.see(&event)
}

func (s *scene) wantClaimedBy(evictor catalog.Evictor) {
	s.t.Helper()
	attributed, byDescheduler := map[eviction.Series]int{}, map[eviction.Series]int{}
	if evictor != "" {
		attributed[eviction.Series{Workload: model.Workload{Namespace: "shop"}, Evictor: evictor}] = 1
	}
	if evictor == catalog.Descheduler {
		byDescheduler[eviction.Series{Workload: web}] = 1
	}
	s.want(catalog.AttributedEvictions, attributed)
	s.want(catalog.DeschedulerEvictions, byDescheduler)
}

func TestEventsClaimEvictionsOnceInEitherOrder(t *testing.T) {
	failure := descheduled
	failure.Type, failure.Reason = "Warning", "EvictionFailed"
	for _, c := range []struct {
		event corev1.Event
		want  catalog.Evictor
	}{
		{descheduled, catalog.Descheduler},
		{corev1.Event{Type: "Normal", Reason: "Evicted", Source: corev1.EventSource{Component: "karpenter"}}, catalog.Karpenter},
		{corev1.Event{Type: "Normal", Reason: "ScaleDown", Source: corev1.EventSource{Component: "cluster-autoscaler"}}, catalog.ClusterAutoscaler},
		{corev1.Event{Type: "Normal", Reason: "EvictedByVPA", Source: corev1.EventSource{Component: "vpa-updater"}}, catalog.VPA},
		{failure, ""},
		{corev1.Event{Type: "Normal", Reason: "Evicted", ReportingController: "eks-auto-mode/compute"}, catalog.Karpenter},
		{corev1.Event{Type: "Normal", Reason: "Evicted", ReportingController: "node-rotator"}, ""},
		{corev1.Event{Type: "Normal", Reason: "ScaleDown", ReportingController: "node-rotator"}, ""},
		{corev1.Event{Type: "Normal", Reason: "EvictedByVPA"}, ""},
		{corev1.Event{Type: "Warning", Reason: "Evicted", Source: corev1.EventSource{Component: "kubelet"}}, ""},
	} {
		eventFirst, eventLast := newScene(t, 0), newScene(t, 0)
		eventFirst.claim(c.event)
		eventFirst.wantClaimedBy("")
		for _, s := range []*scene{eventFirst, eventLast} {
			s.evict()
			if s == eventLast {
				s.claim(c.event)
			}
			s.wantClaimedBy(c.want)
			// A relist delivers the Event again.
			s.claim(c.event)
			s.wantClaimedBy(c.want)
			s.want(catalog.Evictions, map[eviction.Series]int{webByAPI: 1})
		}
	}
}

func TestClaimOfAnAttemptThatFailedDoesNotStick(t *testing.T) {
	scaleDown := corev1.Event{Type: "Normal", Reason: "ScaleDown", Source: corev1.EventSource{Component: "cluster-autoscaler"}}

	drainedLater := newScene(t, 0)
	drainedLater.claim(scaleDown)
	drainedLater.now = drainedLater.now.Add(20 * time.Minute)
	drainedLater.evict()
	drainedLater.wantClaimedBy("")

	preempted := newScene(t, 0)
	preempted.claim(scaleDown)
	preempted.remove(stamp("PreemptionByScheduler"))
	preempted.wantClaimedBy("")
}

func TestRecentNamesThePassOfTheDescheduler(t *testing.T) {
	s := newScene(t, time.Hour)
	s.evict()
	s.claim(descheduled)
	want := eviction.Eviction{
		Pod: s.pod.UID, Time: s.now, Workload: web, Cause: catalog.CauseEvictionAPI, Zone: "a",
		Evictor: catalog.Descheduler, Instance: descheduled.ReportingInstance,
	}
	if got := s.Recent(); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
