package drill_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/drillreport"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// withPinned adds four pods that may run only in zone c, and forecasts.
func withPinned(t *testing.T, partial bool) (*stage, []*corev1.Pod) {
	var pinned []*corev1.Pod
	s := newStage(t, drill.Options{}, func(c *ct.Cluster) {
		pinned = c.Deployment("pinned", ct.At{"c": 4}, ct.Selects(ct.Zone, "c"))
	})
	s.Foresee(s.store.Snapshot(), spread.Options{}, partial)
	return s, pinned
}

func (s *stage) setReady(pods []*corev1.Pod, status corev1.ConditionStatus) {
	for _, pod := range pods {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status}}
		s.apply(pod)
	}
}

func (s *stage) silenceZoneC() {
	ct.NotReady(s.zoneC)
	s.apply(s.zoneC)
}

func TestAnOutageIsRecordedBesideItsForecast(t *testing.T) {
	s, pinned := withPinned(t, false)
	s.silenceZoneC()
	s.setReady(pinned, corev1.ConditionFalse)
	s.after(time.Second)
	s.after(3 * time.Minute)

	stored, err := json.Marshal(s.Record(drill.Interrupted))
	must(t, err)
	r, err := drill.Read(bytes.NewReader(stored))
	must(t, err)
	equal(t, "scenario", r.Scenario, &drill.Scenario{Zone: "c", Mode: catalog.ModeUnreachable})
	equal(t, "readiness", r.Workloads[0].Readiness,
		&drill.Readiness{ReadyBefore: 4, Minimum: 1, SecondsBelowMinimum: 180.001, ReadyWithoutZone: new(0), BelowMinimumAtEnd: true})
	equal(t, "forecast", r.Workloads[0].Forecast,
		&drill.Forecast{Impact: catalog.ImpactDown, ReadyAfter: new(0), Certainty: catalog.Certain})
	equal(t, "web's forecast", r.Workloads[1].Forecast,
		&drill.Forecast{Impact: catalog.ImpactDegraded, ReadyAtOnce: 8, ReadyAfter: new(12), Certainty: catalog.Certain})

	text := drillreport.Text(r, report.Style{})
	equal(t, "the outage is told", strings.Contains(text, "Down or below the minimum: shop/deployment/pinned."), true)
	equal(t, "it is called unforeseen, or a drain", strings.Contains(text, "foresee") || strings.Contains(text, "rehearse"), false)

	old, _ := load(t, example)
	comparison := r.Compare(old)
	equal(t, "below the minimum, then and now", []*int{comparison.Old.BelowMinimum, comparison.New.BelowMinimum},
		[]*int{nil, new(1)})

	s.store.Replace(s.known[s.zoneC], nil)
	s.after(time.Second)
	equal(t, "the mode once the nodes are removed", s.Record(drill.Running).Scenario.Mode, catalog.ModeDeleted)
}

func TestADipBetweenSamplesIsSeenAndCalledUnforeseen(t *testing.T) {
	s, _ := withPinned(t, false)
	s.cordon(true)
	for _, status := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue} {
		for _, pods := range s.pods {
			s.setReady(pods, status)
		}
	}
	s.after(time.Second)
	r := s.Record(drill.Interrupted)
	equal(t, "web's fewest and last", []int{r.Workloads[1].FewestReady, r.Workloads[1].ReadyAtEnd}, []int{0, 12})
	for _, want := range []string{"did not foresee that for shop/deployment/web.", "A drain does not rehearse an outage"} {
		equal(t, want, strings.Contains(drillreport.Text(r, report.Style{}), want), true)
	}
}

func TestTimeIsCountedBelowADeclaredMinimum(t *testing.T) {
	s := newStage(t, drill.Options{}, func(c *ct.Cluster) { c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, "10") })
	for _, step := range []struct {
		pods   int
		status corev1.ConditionStatus
	}{{2, corev1.ConditionFalse}, {3, corev1.ConditionFalse}, {3, corev1.ConditionTrue}} {
		s.setReady(s.pods["a"][:step.pods], step.status)
		s.after(0)
		s.after(time.Minute)
	}
	web := s.Record(drill.Running).Workloads[0]
	equal(t, "minimum, fewest and seconds", []int{web.Minimum, web.FewestReady, int(web.SecondsBelowMinimum)}, []int{10, 9, 60})
}

func TestAPartialViewForecastsNoRecovery(t *testing.T) {
	s, _ := withPinned(t, true)
	s.silenceZoneC()
	s.after(time.Second)
	f := s.Record(drill.Running).Workloads[1].Forecast
	equal(t, "at once, after and certainty", []any{f.ReadyAtOnce, f.ReadyAfter, f.Certainty},
		[]any{8, (*int)(nil), catalog.Unknown})
}

func TestPodsThatReturnBeforeTheirNodeDoNotCountAsWithoutIt(t *testing.T) {
	for name, tc := range map[string]struct {
		lose func(*stage)
		want int
	}{
		"after an outage": {(*stage).silenceZoneC, 8},
		"in a drain":      {func(s *stage) { s.cordon(true) }, 12},
	} {
		s := newStage(t, drill.Options{})
		tc.lose(s)
		s.after(time.Second)
		equal(t, name, *s.Record(drill.Running).Workloads[0].ReadyWithoutZone, tc.want)
	}
}

func TestASilentPoolIsNoDrain(t *testing.T) {
	s := newStage(t, drill.Options{}, func(c *ct.Cluster) { c.Zones("c", 3, ct.Tainted("gpu"), func(n *corev1.Node) { n.Name += "-gpu" }) })
	s.silenceZoneC()
	s.after(time.Second)
	equal(t, "mode", s.Record(drill.Running).Scenario.Mode, catalog.ModeUnreachable)
}

func TestTheRecordNamesWhatIsStillDownAndWhatItDidNotFollow(t *testing.T) {
	s := newStage(t, drill.Options{}, func(c *ct.Cluster) {
		c.Deployment("short", ct.At{"a": 2})
		c.Annotate("Deployment", "short", catalog.MinReadyAnnotation, "3")
		c.StatefulSet("podless", ct.At{"a": 1}, ct.Terminating)
		c.Settle()
	})
	s.Foresee(s.store.Snapshot(), spread.Options{}, false)
	s.cordon(true)
	s.apply(s.cluster.StatefulSet("late", ct.At{"a": 1})[0])
	s.after(time.Second)
	text := drillreport.Text(s.Record(drill.Interrupted), report.Style{})
	for words, want := range map[string]bool{
		"Still so at the end: shop/deployment/short.": true, "did not foresee": false,
		"at the start: shop/statefulset/late, shop/statefulset/podless.": true,
	} {
		equal(t, words, strings.Contains(text, words), want)
	}
}
