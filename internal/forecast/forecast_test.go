package forecast_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

var oneEach = ct.At{"a": 1, "b": 1, "c": 1}

func threeNodes() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 1)
	return c
}

func forecaster(snapshot *model.Snapshot, options forecast.Options) *forecast.Forecaster {
	return forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), options)
}

func loseA(c *ct.Cluster, mode catalog.Mode) *forecast.Outcome {
	return forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Zone: "a", Mode: mode})
}

// row finds a workload by its name or, if it has none, its type.
func row(outcome *forecast.Outcome, name string) *forecast.Workload {
	return outcome.Workloads[slices.IndexFunc(outcome.Workloads, func(w *forecast.Workload) bool {
		return w.Name == name || w.Type == name
	})]
}

// brief gives the ready pods now, at once and after, the impact, the obstacles, and any doubt.
func brief(w *forecast.Workload) string {
	text := fmt.Sprintf("%d %d %d %s", w.Ready, w.ReadyAtOnce, w.ReadyAfter, w.Impact)
	for _, obstacle := range w.Obstacles {
		text += fmt.Sprintf(" %s=%d", obstacle.Code, obstacle.Pods)
	}
	return strings.TrimSuffix(text+" "+string(w.Certainty), " certain")
}

func TestABarePodIsListedOnlyWhenItIsLost(t *testing.T) {
	c := threeNodes()
	c.Deployment("debug", ct.At{"a": 1})[0].OwnerReferences = nil
	f := forecaster(c.Store().Snapshot(), forecast.Options{})
	if got := brief(row(f.Play(forecast.Scenario{Zone: "a"}), "barepod")); got != "1 0 0 down no_controller=1" {
		t.Error(got)
	}
	if others := f.Play(forecast.Scenario{Zone: "b"}).Workloads; len(others) > 0 {
		t.Errorf("got %+v", others[0])
	}
}

func TestTheNodeLifecycleControllerSetsThePace(t *testing.T) {
	patient := func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{
			Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists,
			Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		}}
	}
	for _, tc := range []struct {
		zones      string
		each, lost int
		by         time.Duration
	}{
		{"ab", 100, 100, 1340 * time.Second},
		{"ab", 10, 5, 390 * time.Second},
		{"ab", 10, 6, 0},
		{"ab", 3, 2, 360 * time.Second},
		{"ab", 60, 40, 4250 * time.Second},
		{"a", 2, 2, 0},
	} {
		c := ct.New()
		c.Zones(tc.zones, tc.each)
		c.Deployment("web", ct.At{"a0": 1}, patient)
		var scenario forecast.Scenario
		for i := range tc.lost {
			scenario.Nodes = append(scenario.Nodes, fmt.Sprint("a", i))
		}
		w, want := row(forecaster(c.Store().Snapshot(), forecast.Options{}).Play(scenario), "web"), "1 0 1 down"
		if tc.by == 0 {
			want = "1 0 0 down never_evicted=1"
		}
		if brief(w) != want || w.BackBy != tc.by {
			t.Errorf("%+v: got %s, by %s", tc, brief(w), w.BackBy)
		}
	}
}

func TestTheNextZoneWhileOneIsDown(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1)
	c.Zones("c", 1, ct.NotReady)
	c.Deployment("web", ct.At{"a": 1}, ct.Asks("5", "1Gi"))
	c.Deployment("urgent", ct.At{"c": 1}, ct.Asks("5", "1Gi"), ct.Unready, ct.Priority(1))
	outcome := loseA(c, catalog.ModeUnreachable)
	if got := brief(row(outcome, "web")) + ", " + brief(row(outcome, "urgent")); got != "1 0 0 down no_room=1, 0 0 1 none" {
		t.Error(got)
	}
}

func TestAViewOfSomeNamespacesGivesOnlyTheImpact(t *testing.T) {
	c := threeNodes()
	c.Deployment("web", ct.At{"a": 2})
	c.Budget("web", "1", 2)
	f := forecaster(c.Store().Snapshot(), forecast.Options{ImpactOnly: true})
	for mode, want := range map[catalog.Mode]string{
		catalog.ModeUnreachable: "2 0 0 down unknown", catalog.ModeDrained: "2 1 1 degraded unknown",
	} {
		if outcome := f.Play(forecast.Scenario{Zone: "a", Mode: mode}); brief(row(outcome, "web")) != want || outcome.Pools != nil {
			t.Errorf("%s: got %s, and the pools %v", mode, brief(row(outcome, "web")), outcome.Pools)
		}
	}
}

func busySnapshot(pods int) *model.Snapshot {
	all := ct.New()
	for part := range ct.BusyFleet(pods) {
		all.Objects = append(all.Objects, part.Objects...)
	}
	return all.Store().Snapshot()
}

func TestAForecastRepeatsExactly(t *testing.T) {
	snapshot, dice := busySnapshot(3600), rand.New(rand.NewPCG(1, 2))
	f := forecaster(snapshot, forecast.Options{})
	for _, mode := range catalog.Modes() {
		scenario := forecast.Scenario{Zone: "zone-1", Mode: mode}
		dice.Shuffle(len(snapshot.Pods), reflect.Swapper(snapshot.Pods))
		dice.Shuffle(len(snapshot.Nodes), reflect.Swapper(snapshot.Nodes))
		used, fresh := f.Play(scenario), forecaster(snapshot, forecast.Options{}).Play(scenario)
		for i, w := range used.Workloads {
			if brief(w) != brief(fresh.Workloads[i]) {
				t.Fatalf("%s: %s is %q, and then %q", mode, w.Name, brief(w), brief(fresh.Workloads[i]))
			}
		}
		if !reflect.DeepEqual(used.Pools, fresh.Pools) {
			t.Errorf("%s: the pools are %v, and then %v", mode, used.Pools, fresh.Pools)
		}
	}
}

func TestNoNodeIsWantedInAZoneThatIsDown(t *testing.T) {
	for name, tc := range map[string]struct {
		at      ct.At
		allowed []string
		want    int
	}{
		"its only zone is down":  {ct.At{"c": 2}, []string{"c"}, 0},
		"its other zone is down": {ct.At{"a": 2}, []string{"a", "c"}, 0},
		"its other zone is up":   {ct.At{"a": 2}, []string{"a", "b"}, 2},
	} {
		c := ct.New()
		c.Zones("a", 1)
		c.Zones("b", 1, ct.Tainted("reserved"))
		c.Zones("c", 1, ct.NotReady)
		c.Deployment("web", tc.at, ct.Requires(ct.Zone, corev1.NodeSelectorOpIn, tc.allowed...), ct.Asks("1", "1Gi"))
		missing := 0
		for _, pool := range loseA(c, catalog.ModeUnreachable).Pools {
			missing += pool.MissingPods
		}
		if missing != tc.want {
			t.Errorf("%s: the pools lack room for %d pods, want %d", name, missing, tc.want)
		}
	}
}

func TestAPoolThatIsDownAlreadyLacksNothingForAnotherZonesLoss(t *testing.T) {
	c := threeNodes()
	c.Node("gpu", "b", ct.Labelled("pool", "gpu"), ct.NotReady)
	c.Deployment("web", ct.At{"gpu": 1}, ct.Selects("pool", "gpu"), ct.Requires(ct.Zone, corev1.NodeSelectorOpIn, "b"), ct.Asks("1", "1Gi"), ct.Unready)
	for _, pool := range loseA(c, catalog.ModeUnreachable).Pools {
		if pool.MissingPods > 0 {
			t.Errorf("a pool lacks room: %+v", pool)
		}
	}
}
