package forecast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// gate adds a webhook whose pods are in a namespace of its name.
func gate(c *ct.Cluster, name string, at ct.At, changes ...func(*ct.Webhook)) *ct.Webhook {
	defer func(namespace string) { c.Namespace = namespace }(c.Namespace)
	c.Namespace = name
	c.Deployment(name, at)
	return c.Webhook(name, changes...)
}

// pinnedGate never comes back while zone a is lost.
func pinnedGate(c *ct.Cluster, changes ...func(*ct.Webhook)) {
	defer func(namespace string) { c.Namespace = namespace }(c.Namespace)
	c.Namespace = "gate"
	c.Deployment("gate", ct.At{"a": 1}, ct.Selects(ct.Zone, "a"))
	c.Webhook("gate", append(changes, ct.Exempts("gate"))...)
}

func TestAdmission(t *testing.T) {
	const silent, deleted, drained = catalog.ModeUnreachable, catalog.ModeDeleted, catalog.ModeDrained
	const whole, waits, refused = "3 2 3 degraded", "3 2 2 degraded webhook=1", "3 2 2 degraded refused=1"
	inA, conditional := ct.At{"a": 1}, func(w *ct.Webhook) { w.MatchConditions = []admissionv1.MatchCondition{{Expression: "true"}} }
	on := func(operation admissionv1.OperationType, resource string) func(*ct.Cluster) {
		return func(c *ct.Cluster) { pinnedGate(c, ct.On(operation, resource)) }
	}
	for name, tc := range map[string]struct {
		mode  catalog.Mode
		build func(*ct.Cluster)
		want  string
	}{
		"a webhook must admit its own pod": {silent, func(c *ct.Cluster) { gate(c, "gate", inA) }, waits},
		"it exempts itself":                {silent, func(c *ct.Cluster) { gate(c, "gate", inA, ct.Exempts("gate")) }, whole},
		"it has a pod elsewhere":           {silent, func(c *ct.Cluster) { gate(c, "gate", ct.At{"a": 1, "b": 1}) }, whole},
		"it ignores failure":               {silent, func(c *ct.Cluster) { gate(c, "gate", inA).FailurePolicy = new(admissionv1.Ignore) }, whole},
		"it selects other pods":            {silent, func(c *ct.Cluster) { gate(c, "gate", inA).ObjectSelector = ct.Selector("app", "gate") }, whole},
		"two wait for each other": {deleted, func(c *ct.Cluster) {
			gate(c, "mesh", inA, ct.Exempts("mesh"))
			gate(c, "policy", inA, ct.Exempts("policy"))
		}, waits},
		"its Service was deleted": {deleted, func(c *ct.Cluster) { gate(c, "gate", oneEach).ClientConfig.Service.Name = "gone" }, waits},
		"it has matchConditions":  {silent, func(c *ct.Cluster) { gate(c, "gate", inA, conditional) }, waits + " unknown"},
		"it has, and comes back":  {silent, func(c *ct.Cluster) { gate(c, "gate", inA, conditional, ct.Exempts("gate")) }, whole},
		"whether it comes back is not known": {silent, func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Workload("example.com/v1", "Gate", "gate", inA)
			c.Webhook("gate", ct.Exempts("gate"))
		}, "3 2 2 degraded unknown"},

		"no binding":                     {deleted, on(admissionv1.Create, "pods/binding"), waits},
		"no subresource is a pod":        {deleted, on(admissionv1.Create, "pods/*"), waits},
		"no deletion":                    {silent, on(admissionv1.Delete, "pods"), waits},
		"an eviction deletes past that":  {drained, on(admissionv1.Delete, "pods"), whole},
		"no taint":                       {silent, on(admissionv1.Update, "nodes"), waits},
		"a deleted node needs none":      {deleted, on(admissionv1.Update, "nodes"), whole},
		"an outage asks for no eviction": {silent, on(admissionv1.Create, "pods/eviction"), whole},
		"no eviction": {drained, func(c *ct.Cluster) {
			gate(c, "gate", nil, ct.On(admissionv1.Create, "pods/eviction"))
		}, "3 3 3 none webhook=1"},
		"no cordon": {drained, func(c *ct.Cluster) { gate(c, "gate", nil, ct.On(admissionv1.Update, "nodes")) }, "3 3 3 none webhook=1"},
		"perhaps no eviction": {drained, func(c *ct.Cluster) {
			gate(c, "gate", nil, ct.On(admissionv1.Create, "pods/eviction"), conditional)
		}, "3 3 3 none unknown"},

		"a full quota takes a like pod":          {silent, func(c *ct.Cluster) { c.Quota("pods", "3", "3") }, whole},
		"one that was lowered does not":          {deleted, func(c *ct.Cluster) { c.Quota("pods", "2", "3") }, refused},
		"a pod that is stuck is still an object": {silent, func(c *ct.Cluster) { c.Quota("count/pods", "3", "3") }, refused},
		"one that is gone is not":                {deleted, func(c *ct.Cluster) { c.Quota("count/pods", "3", "3") }, whole},
		"another workload waits for the room": {deleted, func(c *ct.Cluster) {
			c.Deployment("hog", ct.At{"b": 2})
			*c.Settle()["hog"] = 6
			c.Quota("pods", "5", "5")
		}, "3 2 2 degraded unknown"},
		"a quota wants limits":                      {drained, func(c *ct.Cluster) { c.Quota("limits.cpu", "100", "0") }, refused},
		"a LimitRange supplies them":                {drained, func(c *ct.Cluster) { c.Quota("limits.cpu", "100", "0"); c.DefaultCPU("1") }, whole},
		"a new default is larger than any node":     {drained, func(c *ct.Cluster) { c.DefaultCPU("9") }, "3 2 2 degraded no_room=1"},
		"the level of Pod Security has been raised": {silent, func(c *ct.Cluster) { c.Enforce("restricted") }, refused},
	} {
		c := threeNodes()
		c.Whole()
		c.Deployment("web", oneEach)
		tc.build(c)
		f, scenario := forecaster(c.Store().Snapshot(), forecast.Options{}), forecast.Scenario{Zone: "a", Mode: tc.mode}
		for range 2 {
			if got := brief(row(f.Play(scenario), "web")); got != tc.want {
				t.Errorf("%s: got %q, want %q", name, got, tc.want)
			}
		}
	}
}

func TestAPodThatWaitsForAWebhookIsBackAfterIt(t *testing.T) {
	c := threeNodes()
	c.Deployment("web", oneEach)
	c.Namespace = "gate"
	c.Deployment("gate", ct.At{"a": 1}, func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(3600))}}
	})
	c.Webhook("gate", ct.Exempts("gate"))
	outcome := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Zone: "a"})
	web, server := row(outcome, "web"), row(outcome, "gate")
	if web.BackFrom != server.BackFrom || web.BackBy != server.BackBy+1000*time.Second || server.BackFrom < time.Hour {
		t.Errorf("web is back from %s to %s, and the webhook from %s to %s", web.BackFrom, web.BackBy, server.BackFrom, server.BackBy)
	}
}

func TestAWebhookWithNoPodsInSightIsNamed(t *testing.T) {
	c := threeNodes()
	c.Deployment("web", oneEach)
	gate(c, "audit", nil).ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://audit.example.com")}
	gate(c, "unread", nil).ClientConfig.Service.Name = "elsewhere"
	gate(c, "idle", nil, ct.Exempts("shop")).ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://idle.example.com")}
	snapshot := c.Store().Snapshot()
	var got []string
	for _, gap := range forecast.NotChecked(snapshot, spread.Analyze(snapshot, spread.Options{}), forecast.Options{}) {
		got = append(got, fmt.Sprint(gap.Subject, " ", gap.Blocks(catalog.NotRecovered)))
	}
	if want := []string{
		"webhooks outside the cluster (audit.example.com) false", "the pods of the webhooks unread.example.com true", "DNS in kube-system false",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARolloutMeetsAdmission(t *testing.T) {
	dead := func(operation admissionv1.OperationType) func(*ct.Cluster) {
		return func(c *ct.Cluster) { gate(c, "gate", nil, ct.On(operation, "pods")) }
	}
	for want, build := range map[string]func(*ct.Cluster){
		"no new pod is admitted": dead(admissionv1.Create), "no pod is deleted": dead(admissionv1.Delete),
		"take count/replicasets.apps past": func(c *ct.Cluster) { c.Quota("count/replicasets.apps", "1", "1") },
		"no rollout begins": func(c *ct.Cluster) {
			gate(c, "gate", nil, ct.On(admissionv1.Create, "replicasets")).Rules[0].APIGroups[0] = "apps"
		},
		"take pods past its 3": func(c *ct.Cluster) { c.Quota("pods", "3", "3") }, "": func(c *ct.Cluster) { c.Quota("pods", "4", "3") },
	} {
		c := threeNodes()
		c.Deployment("web", oneEach)
		build(c)
		cluster := forecaster(c.Store().Snapshot(), forecast.Options{}).Cluster()
		web := cluster.Workloads[0]
		revision := cluster.Revision(web)
		revision.Hash = "next"
		if rollout := cluster.TryRollout(web, revision, 4); rollout.MustStall() != (want != "") || !strings.Contains(rollout.Sentence, want) {
			t.Errorf("got %+v, want %q", rollout, want)
		}
	}
}
