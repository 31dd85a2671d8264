package forecast_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// filling pods take a node of 8 CPUs in twos.
var (
	filling = ct.Asks("3500m", "1Gi")
	twoEach = ct.At{"a": 2, "b": 2, "c": 2}
)

func limit(pool *model.NodePoolObject, name corev1.ResourceName, amount string) {
	pool.Spec.Limits = corev1.ResourceList{name: resource.MustParse(amount)}
}

func require(pool *model.NodePoolObject, key string, values ...string) {
	spec := &pool.Spec.Template.Spec
	spec.Requirements = append(spec.Requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values})
}

// withoutDNS has Karpenter outlive zone a, and the cluster's DNS not.
func withoutDNS(c *ct.Cluster, policy corev1.DNSPolicy) {
	c.Namespace = metav1.NamespaceSystem
	c.Deployment("karpenter", ct.At{"b": 1}, func(p *corev1.Pod) { p.Spec.DNSPolicy = policy })
	c.Deployment("kube-dns", ct.At{"a": 2}, ct.Selects(ct.Zone, "a"))
	c.Service("kube-dns")
}

// scaledUp sums up the workload web and the pool main once the autoscalers have acted.
func scaledUp(outcome *forecast.Outcome) string {
	w := row(outcome, "web").ScaledUp
	for _, pool := range outcome.Pools {
		if pool.Name == "main" {
			return fmt.Sprint(w.ReadyAfter, " ", w.Certainty, ", ", pool.ScaleUp.Verdict, " ", pool.ScaleUp.Nodes, ": ", pool.ScaleUp.Reason)
		}
	}
	return ""
}

func TestWhatKarpenterAdds(t *testing.T) {
	type pool = *model.NodePoolObject
	soft, honor := ct.Spread(), ct.Spread(ct.Hard, ct.HonorTaints)
	for _, tc := range []struct {
		name  string
		web   func(*corev1.Pod)
		mode  catalog.Mode
		build func(*ct.Cluster, pool)
		want  string
	}{
		{name: "soft", web: soft, want: "6 certain, possible 1"},
		{name: "hard", web: ct.Spread(ct.Hard), want: "4 certain, possible 0"},
		{name: "Honor", web: honor, want: "4 certain, blocked 0: Under a hard"},
		{name: "Honor, with the Nodes deleted", web: honor, mode: catalog.ModeDeleted, want: "4 certain, blocked 0: Under a hard"},
		{name: "Honor, where no pool may use the zone", web: honor, want: "6 certain, possible 2",
			build: func(_ *ct.Cluster, p pool) { require(p, ct.Zone, "b", "c") }},
		{name: "Honor, where another pool may", web: honor, want: "4 certain, blocked 0: Under a hard",
			build: func(c *ct.Cluster, p pool) {
				require(p, ct.Zone, "b", "c")
				require(c.NodePool("other"), ct.Zone, "a")
			}},
		{name: "one pod to a host", web: ct.HostPort(80), want: "6 certain, possible 2"},
		{name: "DaemonSets take their share", web: soft, want: "6 certain, possible 2",
			build: func(c *ct.Cluster, _ pool) {
				c.Workload("apps/v1", "DaemonSet", "agent", ct.At{"a": 1, "b": 1, "c": 1}, ct.Asks("2", "1Gi"))
			}},
		{name: "a dead node counts toward the limit", web: soft, want: "4 certain, blocked 0: The pool reaches its limit on cpu",
			build: func(_ *ct.Cluster, p pool) { limit(p, corev1.ResourceCPU, "24") }},
		{name: "a deleted one does not", web: soft, mode: catalog.ModeDeleted, want: "6 certain, possible 1",
			build: func(_ *ct.Cluster, p pool) { limit(p, model.ResourceNodes, "3") }},
		{name: "a machine that has yet to join does", web: soft, want: "4 certain, blocked 0",
			build: func(_ *ct.Cluster, p pool) {
				limit(p, corev1.ResourceCPU, "32")
				p.Status.Resources = p.Spec.Limits
			}},
		{name: "a smaller machine could take one pod, and not both", web: soft, want: "4 unknown, blocked 0",
			build: func(_ *ct.Cluster, p pool) { limit(p, corev1.ResourceCPU, "28") }},
		{name: "a smaller machine could take both", web: soft, want: "4 unknown, unknown 0",
			build: func(_ *ct.Cluster, p pool) { limit(p, corev1.ResourceCPU, "31") }},
		{name: "another pool takes over", web: soft, want: "6 certain, possible 0",
			build: func(c *ct.Cluster, p pool) {
				limit(p, corev1.ResourceCPU, "24")
				c.NodePool("other")
			}},
		{name: "a new taint", web: soft, want: "4 certain, possible 0",
			build: func(_ *ct.Cluster, p pool) {
				p.Spec.Template.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
			}},
		{name: "a label that was put on by hand", web: ct.Selects("disk", "ssd"), want: "4 certain, possible 0"},
		{name: "a label of the template", web: ct.Selects("disk", "ssd"), want: "6 certain, possible 1",
			build: func(_ *ct.Cluster, p pool) { p.Spec.Template.Metadata.Labels = map[string]string{"disk": "ssd"} }},
		{name: "only machines that the cluster lacks", web: soft, want: "4 unknown, unknown 0: Only a kind",
			build: func(_ *ct.Cluster, p pool) { require(p, corev1.LabelInstanceTypeStable, "next") }},
		{name: "only the lost zone", web: soft, want: "4 certain, blocked 0: The pool adds nodes only",
			build: func(_ *ct.Cluster, p pool) { require(p, ct.Zone, "a") }},
		{name: "not ready", web: soft, want: "4 certain, blocked 0: The NodePool is",
			build: func(_ *ct.Cluster, p pool) {
				p.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse}}
			}},
		{name: "its own pods are lost", web: soft, want: "4 certain, blocked 0: Karpenter has no ready pod",
			build: func(c *ct.Cluster, _ pool) {
				c.Deployment("karpenter", ct.At{"a": 2}, ct.Selects(ct.Zone, "a"))
			}},
		{name: "it is cut off from DNS", web: soft, want: "4 certain, blocked 0: Karpenter needs the cluster's DNS",
			build: func(c *ct.Cluster, _ pool) { withoutDNS(c, corev1.DNSClusterFirst) }},
		{name: "it uses the node's DNS", web: soft, want: "6 certain, possible 1",
			build: func(c *ct.Cluster, _ pool) { withoutDNS(c, corev1.DNSDefault) }},
		{name: "its own pods come back", web: soft, want: "6 certain, possible 1",
			build: func(c *ct.Cluster, _ pool) { c.Deployment("karpenter", ct.At{"a": 2}) }},
		{name: "its own pods may not come back", web: soft, want: "6 unknown",
			build: func(c *ct.Cluster, _ pool) { c.Deployment("karpenter", ct.At{"a": 2}, ct.Claims("unread")) }},
		{name: "room on a node that came for another is luck", web: honor, want: "5 contested",
			build: func(c *ct.Cluster, _ pool) {
				c.Node("a1", "a", ct.InNodePool("main"))
				c.Deployment("other", ct.At{"a1": 1}, ct.Asks("4500m", "1Gi"))
			}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := ct.New()
			c.Zones("abc", 1, ct.InNodePool("main"), ct.Labelled("disk", "ssd"))
			c.Deployment("web", twoEach, filling, tc.web)
			if p := c.NodePool("main"); tc.build != nil {
				tc.build(c, p)
			}
			outcome := loseA(c, tc.mode)
			if got := scaledUp(outcome); !strings.HasPrefix(got, tc.want) || row(outcome, "web").ReadyAfter != 4 {
				t.Errorf("got %q, want %q; with no new node it is %s", got, tc.want, brief(row(outcome, "web")))
			}
		})
	}
}

func TestWhatClusterAutoscalerAdds(t *testing.T) {
	for _, tc := range []struct {
		name, zones string
		each, most  int
		web         func(*corev1.Pod)
		want        string
	}{
		{"below its maximum", "abc", 1, 4, ct.Spread(), "6 certain, possible 1"},
		{"at its maximum", "abc", 1, 3, ct.Spread(), "4 certain, blocked 0: The pool reaches its limit on nodes"},
		{"it follows the scheduler's view of spread", "ab", 1, 9, ct.Spread(ct.Hard, ct.HonorTaints), "4 certain, possible 1"},
		{"it cannot choose the zone", "abc", 1, 9, ct.Requires(ct.Zone, corev1.NodeSelectorOpNotIn, "c"), "6 unknown, unknown 1"},
		{"expendable pods", "abc", 1, 9, ct.Priority(-11), "4 certain, possible 0"},
		{"half of six nodes", "ab", 3, 99, ct.Spread(), "12 certain, possible 3"},
		{"half of eight", "ab", 4, 99, ct.Spread(), "8 certain, blocked 0: cluster-autoscaler halts"},
		{"a third of twelve", "abc", 4, 99, ct.Spread(), "24 certain, possible 4"},
	} {
		c, at := ct.New(), ct.At{}
		c.Zones(tc.zones, tc.each, ct.Labelled("pool", "main"))
		for _, zone := range tc.zones {
			at[string(zone)] = 2 * tc.each
		}
		c.Deployment("web", at, filling, tc.web)
		outcome := forecaster(c.Store().Snapshot(), forecast.Options{PoolMax: map[string]int{"main": tc.most}}).Play(forecast.Scenario{Zone: "a"})
		if got := scaledUp(outcome); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAnAutoscalerSettlesARaceAndLeavesTodaysFiguresAlone(t *testing.T) {
	snapshot := busySnapshot(1800)
	plain := forecaster(snapshot, forecast.Options{}).Play(forecast.Scenario{Zone: "zone-1"})
	scaling := forecaster(snapshot, forecast.Options{PoolMax: map[string]int{"general": 999, "batch": 999}})
	scaled, helped := scaling.Play(forecast.Scenario{Zone: "zone-1"}), 0
	for i, w := range scaled.Workloads {
		if was := plain.Workloads[i]; was.ScaledUp != nil || was.ReadyAfter != w.ReadyAfter || was.ReadyAtWorst != w.ReadyAtWorst {
			t.Errorf("%s is %s, and was %s", w.Name, brief(w), brief(was))
		}
		if soft := len(w.Subject.Pods[0].Template.Rules.HardKeys) == 0; soft && w.ScaledUp.Meets(forecast.NotRecovered) != forecast.No {
			t.Errorf("with no limit, %s is %s", w.Name, brief(w.ScaledUp))
		}
		if w.ScaledUp.ReadyAfter > w.ReadyAfter {
			helped++
		}
	}
	if again := scaling.Play(forecast.Scenario{Zone: "zone-1"}); helped == 0 || !reflect.DeepEqual(again.Pools, scaled.Pools) {
		t.Errorf("%d were helped; the pools are %+v and then %+v", helped, scaled.Pools, again.Pools)
	}
}
