package forecast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

var (
	surge   = sim.UpgradeStrategy{Surge: 1}
	inPlace = sim.UpgradeStrategy{MaxUnavailable: 1}
)

func upgradeOf(strategy sim.UpgradeStrategy, nodes ...string) forecast.Scenario {
	return forecast.Scenario{Nodes: nodes, Mode: catalog.ModeUpgraded, Strategy: strategy}
}

// course gives the certainty of the ending, and each blocker with the node where it is first met.
func course(u *forecast.Upgrade) string {
	words := []string{string(u.Certainty)}
	for _, b := range u.Blockers {
		words = append(words, b.Name+"@"+b.Node)
	}
	return strings.Join(words, " ")
}

func withDisks(c *ct.Cluster) {
	c.PinAll(c.StatefulSet("web", oneEach), ct.Zone)
	c.Budget("web", "1", 3)
}

func TestUpgrades(t *testing.T) {
	full := func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 2}, ct.Asks("4", "1Gi"))
		c.Budget("web", "1", 6)
	}
	for name, tc := range map[string]struct {
		strategy sim.UpgradeStrategy
		build    func(*ct.Cluster)
		// web is brief's, with the fewest ready pods in place of those at once.
		course, web string
	}{
		"a surge node makes room in a full pool": {surge, full, "certain", "6 5 6 degraded"},
		"without one the budget is spent":        {inPlace, full, "certain web@a0", "6 5 5 degraded budget=5 no_room=1"},
		"a disk follows its zone":                {surge, withDisks, "certain", "3 2 3 degraded"},
		"and waits for its node's successor":     {inPlace, withDisks, "certain", "3 2 3 degraded"},
		"a surge node in the next zone strands it": {
			sim.UpgradeStrategy{Surge: 1, AnyZone: true}, withDisks, "contested web@b0", "contested",
		},
		"a local disk goes with its node": {surge, func(c *ct.Cluster) {
			c.PinAll(c.StatefulSet("web", oneEach), ct.Host)
			c.Budget("web", "1", 3)
		}, "certain web@b0", "3 2 2 degraded budget=2 volume=1"},
		"with no budget a node's pods go together": {surge, func(c *ct.Cluster) {
			c.Deployment("web", ct.At{"a": 2})
		}, "certain", "2 0 2 down"},
		"two nodes at a time take two pods": {sim.UpgradeStrategy{Surge: 2}, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.ApartByHost)
		}, "certain", "3 1 3 degraded"},
		"every blocker is found, and the rest go on": {surge, func(c *ct.Cluster) {
			for name, zone := range map[string]string{"first": "a", "last": "c"} {
				c.Deployment(name, ct.At{zone: 1})
				c.Budget(name, "0", 1)
			}
			c.Deployment("web", oneEach, ct.Spread(ct.Hard, ct.Over(ct.Host)))
			c.Budget("web", "1", 3)
		}, "certain first@a0 last@c0", "3 2 3 degraded"},
		"a Pending pod takes the surge node": {surge, func(c *ct.Cluster) {
			full(c)
			c.Deployment("waiting", ct.At{ct.Pending: 1}, ct.Asks("8", "1Gi"))
		}, "certain web@a0", "6 5 5 degraded budget=5 no_room=1 contested"},
		"a dead webhook on deletion keeps a node from emptying": {surge, func(c *ct.Cluster) {
			c.Whole()
			c.Deployment("web", ct.At{"b": 1})
			gate(c, "gate", nil, ct.On(admissionv1.Delete, "pods"))
		}, "certain web@b0", "webhook=1"},
		"a pod that tolerates the cordon may stay": {surge, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Tolerates(corev1.TaintNodeUnschedulable))
			c.Budget("web", "1", 3)
		}, "unknown", "unknown"},
	} {
		c := threeNodes()
		tc.build(c)
		c.Settle()
		f, scenario := forecaster(c.Store().Snapshot(), forecast.Options{}), upgradeOf(tc.strategy, "a0", "b0", "c0")
		outcome := f.Play(scenario)
		if got := brief(row(outcome, "web")); course(outcome.Upgrade) != tc.course || !strings.HasSuffix(got, tc.web) {
			t.Errorf("%s: got %q and %q, want %q and %q", name, course(outcome.Upgrade), got, tc.course, tc.web)
		}
		if again := f.Play(scenario); again.Upgrade.Stalls != outcome.Upgrade.Stalls || brief(row(again, "web")) != brief(row(outcome, "web")) {
			t.Errorf("%s: the first forecast left a trace", name)
		}
	}
}

func TestWaitingPodsRaceForASurgeNode(t *testing.T) {
	for _, names := range [][2]string{{"web", "zeta"}, {"web", "alpha"}} {
		c := ct.New()
		c.Zones("a", 1)
		c.Deployment(names[0], ct.At{"a": 2, ct.Pending: 2}, ct.Asks("4", "1Gi"))
		c.Deployment(names[1], ct.At{ct.Pending: 2}, ct.Asks("4", "1Gi"))
		budget := c.Budget("web", "3", 4)
		budget.Status.CurrentHealthy, budget.Status.DisruptionsAllowed = 2, 1
		upgrade := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(upgradeOf(surge, "a0")).Upgrade
		if upgrade.Stalls == 0 || upgrade.Certainty != catalog.Contested {
			t.Errorf("beside %s: got %+v", names[1], upgrade)
		}
	}
}

func TestThePaceIsBlamedWhereItCordonsEveryNode(t *testing.T) {
	c := threeNodes()
	c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 2})
	c.Budget("web", "1", 6)
	f := forecaster(c.Store().Snapshot(), forecast.Options{})
	obstacles := row(f.Play(upgradeOf(sim.UpgradeStrategy{MaxUnavailable: 3}, "a0", "b0", "c0")), "web").Obstacles
	if !slices.ContainsFunc(obstacles, func(o forecast.Obstacle) bool { return o.Remedy == catalog.RemedyPaceOfUpgrade }) {
		t.Errorf("got %+v", obstacles)
	}
	for _, strategy := range []sim.UpgradeStrategy{inPlace, {Surge: 3}} {
		if !f.Play(upgradeOf(strategy, "a0", "b0", "c0")).Upgrade.Finishes() {
			t.Errorf("it does not finish under %+v", strategy)
		}
	}
}

func TestKarpenterHasItsOwnReasonsToWait(t *testing.T) {
	budget := func(b model.NodePoolBudget) func(*model.NodePoolSpec, *corev1.Node) {
		return func(pool *model.NodePoolSpec, _ *corev1.Node) { pool.Disruption.Budgets = []model.NodePoolBudget{b} }
	}
	limit := func(nodes string) func(*model.NodePoolSpec, *corev1.Node) {
		return func(pool *model.NodePoolSpec, _ *corev1.Node) {
			pool.Limits = corev1.ResourceList{model.ResourceNodes: resource.MustParse(nodes)}
		}
	}
	none := intstr.FromString("0")
	for i, tc := range []struct {
		edit func(*model.NodePoolSpec, *corev1.Node)
		want string
	}{
		{limit("3"), "nodepool_limit"},
		{limit("4"), ""},
		{budget(model.NodePoolBudget{Nodes: none}), "nodepool_budget"},
		{budget(model.NodePoolBudget{Nodes: none, Reasons: []string{"Empty"}}), ""},
		{budget(model.NodePoolBudget{Nodes: none, Schedule: "@daily"}), ""},
		{budget(model.NodePoolBudget{Nodes: intstr.FromString("10%")}), ""},
		{func(_ *model.NodePoolSpec, node *corev1.Node) {
			node.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true"}
		}, "do_not_disrupt"},
	} {
		c := ct.New()
		c.Zones("abc", 1, ct.InNodePool("default"))
		tc.edit(&c.NodePool("default").Spec, c.Objects[0].(*corev1.Node))
		snapshot, got := c.Store().Snapshot(), ""
		for _, gap := range forecaster(snapshot, forecast.Options{}).KarpenterWaits(snapshot, upgradeOf(surge, "a0", "b0", "c0")) {
			got += gap.Code
		}
		if got != tc.want {
			t.Errorf("case %d: got %q, want %q", i, got, tc.want)
		}
	}
}

func TestAnUpgradeOnKarpenterNamesNodePoolsThatWereNotRead(t *testing.T) {
	c := threeNodes()
	c.Node("made", "a", ct.InNodePool("default"))
	snapshot := c.Store().Snapshot()
	snapshot.Gaps = []model.Gap{{Code: "nodepools"}}
	for node, want := range map[string]int{"made": 1, "a0": 0} {
		if gaps := forecaster(snapshot, forecast.Options{}).KarpenterWaits(snapshot, upgradeOf(surge, node)); len(gaps) != want {
			t.Errorf("for %s: got %v", node, gaps)
		}
	}
}

func TestAPodThatLandsOnAnOldNodeMovesAgain(t *testing.T) {
	for nodes, want := range map[string]int{"a0": 1, "a0 b0": 2} {
		c := ct.New()
		c.Zones("ab", 1)
		c.Deployment("web", ct.At{"a": 1})
		outcome := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(upgradeOf(inPlace, strings.Fields(nodes)...))
		if got := row(outcome, "web").MostMoves; got != want {
			t.Errorf("with %s upgraded, the pod moves at most %d times, want %d", nodes, got, want)
		}
	}
}

func TestASilentNodeIsReplacedWithoutADrain(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1)
	c.Zones("c", 1, ct.NotReady)
	pods := c.StatefulSet("web", oneEach)
	ct.Unready(pods[2])
	c.PinAll(pods, ct.Zone)
	c.Settle()
	outcome := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(upgradeOf(surge, "c0"))
	if got := fmt.Sprint(course(outcome.Upgrade), " ", brief(row(outcome, "web"))); got != "certain 2 2 3 none" {
		t.Error(got)
	}
}
