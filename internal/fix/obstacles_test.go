package fix_test

import (
	"cmp"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func remedyOfWeb(c *ct.Cluster, scenario forecast.Scenario) *fix.Remedy {
	snapshot := c.Store().Snapshot()
	evaluator := fix.NewEvaluator(snapshot, spread.Options{}, forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), forecast.Options{}))
	outcome := evaluator.Today(scenario)
	web := outcome.Workloads[slices.IndexFunc(outcome.Workloads, func(w *forecast.Workload) bool { return w.Name == "web" })]
	return cmp.Or(evaluator.Remedies(outcome, outcome.Workloads)[web], &fix.Remedy{})
}

func TestARemedyIsOfferedOnlyIfItHelpsAndDoesNoHarm(t *testing.T) {
	oneEach := ct.At{"a": 1, "b": 1, "c": 1}
	outage, drain := forecast.Scenario{Zone: "a"}, forecast.Scenario{Nodes: []string{"a0"}, Mode: catalog.ModeDrained}
	singleton := func(c *ct.Cluster, changes ...func(*corev1.Pod)) {
		c.Deployment("web", ct.At{"a": 1}, changes...)
		budget := c.Budget("web", "0", 1)
		budget.Spec.MaxUnavailable, budget.Spec.MinAvailable = nil, new(intstr.FromInt32(1))
	}
	zonalDisk := func(c *ct.Cluster) { c.Pin(c.Deployment("web", ct.At{"a": 1})[0], ct.Zone, "a") }
	for name, tc := range map[string]struct {
		scenario          forecast.Scenario
		build             func(*ct.Cluster)
		change, objection string
	}{
		"the mildest": {outage, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Spread(ct.Hard), ct.Asks("1", "1Gi"))
		}, "Set nodeTaintsPolicy: Honor on the constraint on " + ct.Zone + ".", ""},
		"its rollout has no room to surge": {outage, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Spread(ct.Hard), ct.Asks("5", "1Gi"))
		}, "", fix.RolloutMayStall},
		"it would take a neighbour's room": {outage, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Spread(ct.Hard), ct.Asks("3", "1Gi"), ct.Priority(1))
			c.Deployment("filler", ct.At{"c": 1}, ct.Asks("5", "1Gi"), ct.Priority(2))
			c.Deployment("neighbour", ct.At{"a": 1}, ct.Asks("2", "1Gi"))
			c.Deployment("small", ct.At{"b": 1}, ct.Asks("1", "1Gi"), ct.Priority(2))
		}, "", fix.HarmsNeighbours},
		"old pods that are stopping would keep the new ones out of every zone but one": {outage, func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Avoids(ct.Zone, "web"))
			c.Settle()
			for _, object := range c.Objects {
				if d, is := object.(*appsv1.Deployment); is {
					d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
				}
			}
		}, "", fix.PilesUp},
		"a node in the disk's zone":        {drain, zonalDisk, "First add a node to pool unnamed in zone a, where the volume is.", ""},
		"but not in a zone that is lost":   {forecast.Scenario{Zone: "a", Mode: catalog.ModeDeleted}, zonalDisk, "", ""},
		"no second replica of a singleton": {drain, func(c *ct.Cluster) { singleton(c) }, "", ""},
		"unless an autoscaler may add one": {drain, func(c *ct.Cluster) {
			singleton(c)
			c.Autoscaler("web", 1)
		}, "Set minReplicas: 2 on the HorizontalPodAutoscaler web.", ""},
		"one more replica does not open a budget of none": {drain, func(c *ct.Cluster) {
			c.Deployment("web", oneEach)
			c.Budget("web", "0", 3)
		}, "", ""},
		"crashing pods": {drain, func(c *ct.Cluster) { singleton(c, ct.Unready) },
			"Set unhealthyPodEvictionPolicy: AlwaysAllow on the PodDisruptionBudget web.", ""},
	} {
		c := ct.New()
		c.Zones("abc", 1)
		tc.build(c)
		var change, objection string
		remedy := remedyOfWeb(c, tc.scenario)
		if remedy.Result != nil {
			change = remedy.Sentence()
		}
		for _, withheld := range remedy.Withheld {
			objection = withheld.Code
		}
		if change != tc.change || objection != tc.objection {
			t.Errorf("%s: got the change %q and the objection %q", name, change, objection)
		}
	}
}
