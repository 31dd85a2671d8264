package forecast_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

func TestWorkloadsThatRaceForRoomAreContested(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1)
	c.Node("a1", "a")
	c.Deployment("one", ct.At{"a0": 1}, ct.Asks("5", "1Gi"))
	c.Deployment("other", ct.At{"a1": 1}, ct.Asks("5", "1Gi"))
	c.Deployment("small", ct.At{"a0": 1}, ct.Asks("100m", "1Gi"))
	outcome := loseA(c, catalog.ModeDeleted)
	one, other := row(outcome, "one"), row(outcome, "other")
	if one.Certainty != catalog.Contested || other.Certainty != catalog.Contested || one.ReadyAfter+other.ReadyAfter != 1 {
		t.Errorf("got %s and %s", brief(one), brief(other))
	}
	if one.Meets(forecast.NotRecovered) == forecast.No || other.Meets(forecast.NotRecovered) == forecast.No {
		t.Error("one of them is said to recover")
	}
	if got := brief(row(outcome, "small")); got != "1 0 1 down" {
		t.Errorf("the pod that fits in any order is %s", got)
	}
}

// A large scenario is played only twice, so most workloads get their room both times.
func TestNoEqualIsCertainToRecoverWhenALargePoolRunsOut(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 300)
	c.Deployment("load", ct.At{"b": 300}, ct.Asks("1", "1Gi"))
	for w := range 300 {
		c.Deployment(fmt.Sprint("web-", w), ct.At{fmt.Sprint("a", w): 16}, ct.Asks("500m", "1Gi"))
	}
	outcome := loseA(c, catalog.ModeUnreachable)
	for _, w := range outcome.Workloads {
		if (w.Certainty == catalog.Certain) != (w.Name == "load") {
			t.Fatalf("after %d plays, %s is %s", outcome.Plays, w.Name, brief(w))
		}
	}
	if pool := outcome.Pools[0]; pool.MissingPods != 600 || pool.MissingMilliCPU != 300_000 || pool.MissingNodes != 38 {
		t.Errorf("got %+v", pool)
	}
}

func TestWhatEachPoolLacks(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 2, ct.Labelled("karpenter.sh/nodepool", "general"))
	c.Node("gpu", "a", ct.Labelled("eks.amazonaws.com/nodegroup", "gpu"))
	c.Node("spare", "b", ct.Tainted("reserved"))
	general := ct.Selects("karpenter.sh/nodepool", "general")
	c.Workload("apps/v1", "DaemonSet", "agent", ct.At{"a0": 1, "a1": 1, "b0": 1, "b1": 1}, ct.Asks("1", "1Gi"))
	c.Deployment("load", ct.At{"b0": 1, "b1": 1}, ct.Asks("7", "1Gi"), general)
	c.Deployment("web", ct.At{"a0": 1, "a1": 1}, ct.Asks("4", "3Gi"), general)
	c.Deployment("model", ct.At{"gpu": 2}, ct.Asks("2", "1Gi"), ct.Selects("eks.amazonaws.com/nodegroup", "gpu"))
	// No node would help these two.
	c.Deployment("pinned", ct.At{"a0": 1}, ct.Asks("1", "1Gi"), ct.Selects(ct.Zone, "a"))
	c.Deployment("huge", ct.At{ct.Pending: 1}, ct.Asks("100", "1Gi"), general)
	c.Budget("web", "1", 2)

	for _, mode := range catalog.Modes() {
		got := ""
		for _, p := range loseA(c, mode).Pools {
			got += fmt.Sprintf("%s %dm %dGi %d pods %d nodes; ", p.Name, p.MissingMilliCPU,
				p.MissingMemoryBytes>>30, p.MissingPods, p.MissingNodes)
		}
		// Beside the agent, a node holds only one pod of web.
		if want := "general 8000m 6Gi 2 pods 2 nodes; gpu 4000m 2Gi 2 pods 1 nodes; unnamed 0m 0Gi 0 pods 0 nodes; "; got != want {
			t.Errorf("%s: got %s", mode, got)
		}
	}
}

// On a real control plane, w1 ended a pod short: the others had filled the zone that its constraint sent it to.
func TestEveryOrderShowsWhoCouldLoseARace(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 2)
	cpu := func(amount string) func(*corev1.Pod) { return ct.Asks(amount, "0") }
	c.Deployment("w0", ct.At{"a0": 1, "a1": 1, "b0": 1, "c0": 1}, cpu("800m"), ct.Spread())
	c.Deployment("w1", ct.At{"a1": 2, "b1": 1, "c0": 1, "c1": 1}, cpu("1200m"), ct.Spread(ct.Hard, ct.MaxSkew(2)))
	c.Deployment("w3", ct.At{"a0": 1, "a1": 1, "b0": 1, "c0": 1, "c1": 1}, cpu("2400m"))
	c.StatefulSet("w2", ct.At{"b1": 1}, cpu("2400m"), ct.Avoids(ct.Host, "w0"))
	c.StatefulSet("w4", ct.At{"a0": 1, "b0": 1, "c1": 1}, cpu("2"), ct.Spread())
	if strict := row(loseA(c, catalog.ModeDeleted), "w1"); strict.Certainty != catalog.Contested || strict.ReadyAtWorst >= 5 {
		t.Errorf("got %s", brief(strict))
	}
}

func TestAnOrderedSetGoesOnOnceItsPendingMemberRuns(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1)
	c.Deployment("web", ct.At{"a": 1}, ct.Asks("1", "1Gi"))
	c.StatefulSet("store", ct.At{ct.Pending: 1}, ct.Asks("2", "1Gi"), ct.Selects(ct.Zone, "b"), ct.Joins(ct.Zone, "web"))[0].Name = "store-0"
	c.Settle()
	// There is room for three.
	for members, want := range map[int32]int{1: 1, 2: 2, 5: 3} {
		find(c, c.Owner("StatefulSet", "store").GetUID()).(*appsv1.StatefulSet).Spec.Replicas = &members
		if store := row(loseA(c, catalog.ModeUnreachable), "store"); store.ReadyAfter != want {
			t.Errorf("with %d members, it is %s", members, brief(store))
		}
	}
}
