package forecast_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

func statefulSet(c *ct.Cluster, at ct.At, changes ...func(*corev1.Pod)) []*corev1.Pod {
	return c.Workload("apps/v1", "StatefulSet", "web", at, changes...)
}

func toleratesAll(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func claims(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{
		{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
	}
}

func web(at ct.At, changes ...func(*corev1.Pod)) func(*ct.Cluster) {
	return func(c *ct.Cluster) { c.Deployment("web", at, changes...) }
}

// Each case loses zone a of three nodes, and says what becomes of web in each mode. An empty answer is the one before.
var cases = []struct {
	name                          string
	build                         func(*ct.Cluster)
	unreachable, deleted, drained string
}{
	{"elsewhere", web(ct.At{"b": 2}), "2 2 2 none", "", ""},
	{"plain", web(oneEach), "3 2 3 degraded", "", ""},
	{"all in the zone", web(ct.At{"a": 2}), "2 0 2 down", "", ""},
	{"a budget paces a drain", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 3})
		c.Budget("web", "1", 3)
	}, "3 0 3 down", "", "3 2 3 degraded"},
	{"hard constraint", web(oneEach, ct.Spread(ct.Hard)),
		"3 2 2 degraded spread_constraint=1", "3 2 3 degraded", "3 2 2 degraded spread_constraint=1"},
	{"hard constraint that honours taints", web(oneEach, ct.Spread(ct.Hard, ct.HonorTaints)), "3 2 3 degraded", "", ""},
	{"minDomains", web(oneEach, ct.Spread(ct.Hard, ct.HonorTaints, ct.MinDomains(3))),
		"3 2 2 degraded spread_constraint=1", "", ""},
	{"hard constraint judged on a zone that is part empty", web(ct.At{"a": 2, "b": 1, "c": 2}, ct.Spread(ct.Hard)),
		"5 3 3 degraded spread_constraint=2 contested", "5 3 5 degraded", "5 3 3 degraded spread_constraint=2 contested"},
	{"no room", web(oneEach, ct.Asks("5", "1Gi")), "3 2 2 degraded no_room=1", "", ""},
	{"a DaemonSet takes room and stays", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1}, ct.Asks("5", "1Gi"))
		c.Workload("apps/v1", "DaemonSet", "agent", oneEach, ct.Asks("3100m", "1Gi"))
	}, "1 0 0 down no_room=1", "", ""},
	{"a Job's pod competes", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1, "b": 1}, ct.Asks("4", "1Gi"), ct.ApartByHost)
		c.Workload("batch/v1", "Job", "job", ct.At{"a": 1}, ct.Asks("8", "1Gi"), ct.Priority(1))
	}, "2 1 1 degraded no_room=1", "", ""},
	{"a Pending pod competes", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1, "b": 1}, ct.Asks("5", "1Gi"))
		c.Deployment("new", ct.At{ct.Pending: 1}, ct.Asks("5", "1Gi"), ct.Priority(1))
	}, "2 1 1 degraded no_room=1", "", ""},
	{"a terminating pod gives its room back", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1}, ct.Asks("5", "1Gi"))
		c.Deployment("old", ct.At{"b": 1, "c": 1}, ct.Asks("5", "1Gi"), ct.Terminating)
	}, "1 0 1 down", "", ""},
	{"host port", web(oneEach, ct.HostPort(80)), "3 2 2 degraded host_port=1", "", ""},
	{"anti-affinity", web(oneEach, ct.ApartByHost), "3 2 2 degraded pod_affinity=1", "", ""},
	{"affinity to itself", web(ct.At{"a": 2}, ct.Joins(ct.Zone, "web")), "2 0 0 down pod_affinity=2", "2 0 2 down", "2 0 2 down"},
	{"pinned to the zone", web(ct.At{"a": 1}, ct.Selects(ct.Zone, "a")), "1 0 0 down no_suitable_node=1", "", ""},
	{"a template that names its node", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1})
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "web"}}
		deployment.Spec.Template.Spec.NodeName = "a0"
		ct.Add(c, "apps/v1", "Deployment", deployment)
	}, "1 0 0 down no_suitable_node=1", "", ""},
	{"tolerates everything", web(ct.At{"a": 1}, toleratesAll, ct.Selects(ct.Zone, "a")),
		"1 0 0 down never_evicted=1", "1 0 0 down no_suitable_node=1", "1 0 0 down unknown"},
	{"an unready pod's replacement is unready too", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1}, ct.Unready)
		c.Deployment("web", ct.At{"b": 1})
	}, "1 1 1 none", "", ""},
	{"preempted", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"b": 1, "c": 1}, ct.Asks("5", "1Gi"))
		c.Deployment("urgent", ct.At{"a": 1}, ct.Asks("5", "1Gi"), ct.Priority(10))
	}, "2 2 1 degraded preempted=1", "", ""},

	{"StatefulSet", func(c *ct.Cluster) { statefulSet(c, oneEach) }, "3 2 2 degraded stuck_terminating=1", "3 2 3 degraded", ""},
	{"StatefulSet on zonal volumes", func(c *ct.Cluster) {
		for _, pod := range statefulSet(c, ct.At{"a": 2, "b": 1}) {
			c.Pin(pod, ct.Zone, pod.Spec.NodeName[:1])
		}
		c.Budget("web", "1", 3)
	}, "3 1 1 loses_majority stuck_terminating=2", "3 1 1 loses_majority volume=2", "3 2 2 degraded budget=1 volume=1"},
	{"StatefulSet behind an unready pod", func(c *ct.Cluster) {
		statefulSet(c, ct.At{"b": 1}, ct.Unready)
		statefulSet(c, ct.At{"a": 1})
	}, "1 0 0 down stuck_terminating=1", "1 0 0 down no_controller=1", ""},
	{"parallel StatefulSet behind an unready pod", func(c *ct.Cluster) {
		statefulSet(c, ct.At{"b": 1}, ct.Unready)
		statefulSet(c, ct.At{"a": 1})
		set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "web"}}
		set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		ct.Add(c, "apps/v1", "StatefulSet", set)
	}, "1 0 0 down stuck_terminating=1", "1 0 1 down", ""},
	{"a regional disk stays attached to a silent node", func(c *ct.Cluster) {
		volume := c.Pin(c.Deployment("web", ct.At{"a": 1})[0], ct.Zone, "a", "b")
		volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}, "1 0 0 down volume=1 unknown", "1 0 1 down", ""},

	{"a declared minimum", func(c *ct.Cluster) {
		c.Deployment("web", oneEach)
		c.Owner("Deployment", "web").SetAnnotations(map[string]string{catalog.MinReadyAnnotation: "3"})
	}, "3 2 3 below_minimum", "", ""},
	{"a declared minimum replaces the majority", func(c *ct.Cluster) {
		statefulSet(c, ct.At{"a": 2, "b": 1})
		c.Owner("StatefulSet", "web").SetAnnotations(map[string]string{catalog.MinReadyAnnotation: "1"})
	}, "3 1 1 degraded stuck_terminating=2", "3 1 3 degraded", ""},
	{"a minimum among the pods of a budget", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"b": 1}, ct.Label("set", "x"))
		c.Deployment("other", ct.At{"a": 2}, ct.Label("set", "x"))
		budget := c.Budget("set", "1", 3)
		budget.Spec.Selector, budget.Annotations = ct.Selector("set", "x"), map[string]string{catalog.MinReadyAnnotation: "majority"}
	}, "1 1 1 below_minimum", "", "1 1 1 none"},

	{"closed budget", func(c *ct.Cluster) {
		c.Deployment("web", oneEach)
		c.Budget("web", "0", 3)
	}, "3 2 3 degraded", "", "3 3 3 none budget=1"},
	{"two budgets", func(c *ct.Cluster) {
		c.Deployment("web", oneEach)
		c.Budget("web", "1", 3)
		c.Budget("other", "1", 3).Spec.Selector = &metav1.LabelSelector{}
	}, "3 2 3 degraded", "", "3 3 3 none budget=1"},
	{"an unready pod under a budget that is short", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1}, ct.Unready)
		c.Budget("web", "0", 1)
	}, "0 0 0 none", "", "0 0 0 none budget=1"},
	{"the same under AlwaysAllow", func(c *ct.Cluster) {
		c.Deployment("web", ct.At{"a": 1}, ct.Unready)
		c.Budget("web", "0", 1).Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}, "0 0 0 none", "", ""},

	{"another scheduler", web(oneEach, func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" }), "3 2 2 degraded unknown", "", ""},
	{"Fargate", web(oneEach, ct.HostPort(80), func(p *corev1.Pod) {
		p.Spec.SchedulerName = "fargate-scheduler"
	}), "3 2 2 degraded unknown", "", ""},
	{"device claims", web(oneEach, func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }),
		"3 2 2 degraded unknown", "", ""},
	{"a claim with no volume", web(oneEach, claims), "3 2 2 degraded unknown", "", ""},
	{"the same, out of harm's way", web(ct.At{"b": 1}, claims), "1 1 1 none", "", ""},
	{"an operator's pods", func(c *ct.Cluster) {
		c.Workload("example.com/v1", "Database", "web", oneEach)
	}, "3 2 2 degraded unknown", "", ""},
	{"a pod that the scheduler refuses for no known reason", web(ct.At{"a": 1, ct.Pending: 1}), "1 0 0 down unknown", "", ""},
	{"a node that is not known", web(ct.At{"b": 1, "gone": 1}), "2 2 2 none unknown", "", ""},
	{"namespaces that were not read", web(oneEach, ct.ApartByHost, func(p *corev1.Pod) {
		p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].NamespaceSelector = ct.Selector("team", "x")
	}), "3 2 2 degraded unknown", "", ""},
	{"the control plane is in the zone", func(c *ct.Cluster) {
		c.Deployment("web", oneEach)
		c.Node("master", "a", ct.Labelled("node-role.kubernetes.io/control-plane", ""))
	}, "3 2 2 degraded unknown", "", "3 2 3 degraded"},
}

func TestWhatBecomesOfAWorkload(t *testing.T) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := threeNodes()
			tc.build(c)
			want := ""
			for i, answer := range []string{tc.unreachable, tc.deleted, tc.drained} {
				if answer != "" {
					want = answer
				}
				mode := catalog.Modes()[i]
				w := row(loseA(c, mode), "web")
				if got := brief(w); got != want {
					t.Errorf("%s: got %q, want %q", mode, got, want)
				}
				if (w.Reason == "") != (w.Certainty == catalog.Certain) {
					t.Errorf("%s: it is %s for the reason %q", mode, w.Certainty, w.Reason)
				}
				for _, obstacle := range w.Obstacles {
					if obstacle.Sentence == "" || obstacle.Remedy == "" {
						t.Errorf("%s: the obstacle lacks words: %+v", mode, obstacle)
					}
				}
			}
		})
	}
}
