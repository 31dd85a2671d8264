package collector_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

func TestWorkloadTypes(t *testing.T) {
	for _, kind := range []struct{ apiVersion, kind, want string }{
		{"apps/v1", "Deployment", "deployment"},
		{"apps/v1", "StatefulSet", "statefulset"},
		{"apps/v1", "ReplicaSet", "replicaset"},
		{"argoproj.io/v1alpha1", "Rollout", "Rollout"},
		{"apps.kruise.io/v1alpha1", "CloneSet", "CloneSet"},
		{"apps.kruise.io/v1beta1", "StatefulSet", "StatefulSet"},
		{"apps/v1", "DaemonSet", ""},
		{"batch/v1", "Job", ""},
		{"batch/v1", "CronJob", ""},
	} {
		c := threeZones()
		c.Workload(kind.apiVersion, kind.kind, "app-5d4f8", ct.At{"a": 2})
		if m := scrape(t, c); kind.want == "" {
			m.absent("workload_zone_pods").absent("workload_finding").absent("workload_info").absent("evictions_total")
		} else {
			m.want("workload_zone_skew", 2, "workload=app-5d4f8", "workload_type="+kind.want)
		}
	}
}

func TestTwoDeploymentsOfOneOperatorStayTwo(t *testing.T) {
	c := threeZones()
	for _, name := range []string{"read", "write"} {
		c.Deployment(name, even)
		c.Owner("Deployment", name).SetOwnerReferences([]metav1.OwnerReference{{Kind: "Database", Name: "db", UID: "db", Controller: new(true)}})
	}
	m := scrape(t, c)
	m.of("read").zones(even)
	m.of("write").zones(even)
}

func TestAWorkloadThatWantsPodsAndHasNoLiveOneIsAnOutage(t *testing.T) {
	c := threeZones()
	c.Deployment("web", even)
	c.StatefulSet("stuck", ct.At{"a": 1}, ct.Terminating)
	c.Deployment("refused", ct.At{"a": 1}, ct.InPhase(corev1.PodFailed))
	c.StatefulSet("scaled-to-zero", ct.At{"a": 1}, ct.Terminating)
	wanted := c.Settle()
	*wanted["refused"], *wanted["scaled-to-zero"] = 2, 0

	m := scrape(t, c)
	m.of("stuck").want("workload_level", 1, "level=outage", "workload_type=statefulset")
	m.of("refused").want("workload_level", 1, "level=outage", "workload_type=deployment")
	m.of("scaled-to-zero").absent("workload_level")
	m.of("web").absent("workload_level", "level=outage")
}

func TestInfoCarriesOnlyTheAllowedLabels(t *testing.T) {
	c := threeZones()
	ct.Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "retail"}}})
	c.Deployment("own", even, ct.Label("team", "pods"))
	c.Owner("Deployment", "own").SetLabels(map[string]string{"team": "checkout", "app.kubernetes.io/part-of": "store", "secret": "x"})
	c.Deployment("from-pods", even, ct.Label("team", "search"))
	c.Deployment("from-pods", even, ct.Revision("0"))
	c.Deployment("disputed", even, ct.Label("team", "one"))
	c.Deployment("disputed", even, ct.Label("team", "other"), ct.Revision("2"))

	e := newExporter(t, collector.Options{WorkloadLabels: []string{"team", "app.kubernetes.io/part-of"}, NamespaceLabels: []string{"team"}}).load(c)
	m := e.scrape()
	m.of("own").want("workload_info", 1, "label_team=checkout", "label_app_kubernetes_io_part_of=store", "namespace_label_team=retail")
	m.of("from-pods").want("workload_info", 1, "label_team=search")
	m.of("disputed").want("workload_info", 1, "label_team=")
	if strings.Contains(e.text(), "secret") {
		t.Error("a label that is not allowed was exported")
	}
}

func TestMuteKeepsTheMetrics(t *testing.T) {
	mute := map[string]string{catalog.MuteAnnotation: "true"}
	c := threeZones()
	for _, name := range []string{"muted", "loud", "unmuted"} {
		c.Deployment(name, even)
	}
	c.Workload("argoproj.io/v1alpha1", "Rollout", "custom", even)
	c.Owner("Deployment", "muted").SetAnnotations(mute)
	c.Owner("Rollout", "custom").SetAnnotations(mute)
	c.Owner("Deployment", "loud").SetAnnotations(map[string]string{catalog.MuteAnnotation: "false"})
	// A Deployment copies its annotations to its ReplicaSet, and never takes them back.
	c.Owner("ReplicaSet", "unmuted-rs1").SetAnnotations(mute)
	c.Namespace = "sandbox"
	ct.Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "sandbox", Annotations: mute}})
	c.Deployment("by-namespace", even)

	m := scrape(t, c)
	for _, name := range []string{"muted", "custom", "by-namespace"} {
		m.of(name).want("workload_muted", 1).zones(even).finds("pdb_missing")
	}
	m.of("loud").absent("workload_muted")
	m.of("unmuted").absent("workload_muted")
}

func TestSeriesFollowWorkloadsAndNotPods(t *testing.T) {
	series := func(workloads, podsPerZone int) int {
		c := threeZones()
		for i := range workloads {
			name := fmt.Sprint("app-", i)
			c.Deployment(name, ct.At{"a": podsPerZone, "b": podsPerZone, "c": podsPerZone}, ct.Spread())
			c.Budget(name, "1", 3*podsPerZone)
		}
		return len(samples(scrape(t, c).families))
	}
	if few, many := series(2, 1), series(2, 100); few != many {
		t.Errorf("%d series with 6 pods, and %d with 600", few, many)
	}
	// The performance page gives this figure.
	if each := series(3, 1) - series(2, 1); each != 22 {
		t.Errorf("a workload adds %d series", each)
	}
}

func TestDenylistLeavesFamiliesOut(t *testing.T) {
	c := threeZones()
	c.Deployment("web", even)
	newExporter(t, collector.Options{Denylist: []string{"spread_workload_zone_ready_pods"}}).load(c).scrape().
		absent("workload_zone_ready_pods").zones(even)
}

func TestOptionsAtFaultAreNamed(t *testing.T) {
	for want, options := range map[string]collector.Options{
		`"spread_typo"`:      {Denylist: []string{"spread_typo"}},
		"tell a fault":       {Denylist: []string{"spread_exporter_watch_healthy"}},
		`"a.b" and "a-b" wo`: {WorkloadLabels: []string{"a.b", "a-b"}},
	} {
		if _, err := collector.New(nil, nil, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %s, got %v", want, err)
		}
	}
}

func TestDeniedSourceIsNotABrokenWatch(t *testing.T) {
	e := newExporter(t, collector.Options{})
	e.watches = []model.Watch{
		{Resource: "pods"},
		{Resource: "events", Optional: true, Denied: true, Healthy: true},
		{Resource: "persistentvolumes", Optional: true, Healthy: true},
	}
	e.scrape().want("exporter_watch_healthy", 0, "resource=pods").absent("exporter_source_available", "resource=pods").
		absent("exporter_watch_healthy", "resource=events").want("exporter_source_available", 0, "resource=events").
		want("exporter_watch_healthy", 1, "resource=persistentvolumes").want("exporter_source_available", 1, "resource=persistentvolumes")
}

// The API server does not validate the name and kind in an owner reference.
func TestTextFromTheClusterStaysALabelValue(t *testing.T) {
	const hostile = "a\"} 1\nspread_forged{x=\"\\"
	c := threeZones()
	c.Workload("example.com/v1", hostile, hostile, even)
	scrape(t, c).of(hostile).want("workload_info", 1, "workload_type="+hostile)
}
