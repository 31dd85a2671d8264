package forecast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/dump"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

func needs(c *ct.Cluster, name, annotation string) {
	c.Deployment(name, oneEach)
	c.Annotate("Deployment", name, catalog.NeedsAnnotation, annotation)
}

func cutOffBy(w *forecast.Workload) string {
	names := w.LostNeeds()
	if w.NeedsInDoubt {
		names = append(names, "perhaps")
	}
	if w.StaysCutOff() {
		names = append(names, "for good")
	}
	return strings.Join(names, " ")
}

func TestNeeds(t *testing.T) {
	inA := ct.At{"a": 2}
	dns := func(c *ct.Cluster, kind string, at ct.At) {
		c.Namespace = "kube-system"
		c.Workload("apps/v1", kind, "kube-dns", at)
		c.Service("kube-dns")
	}
	for name, tc := range map[string]struct {
		needs string
		build func(*ct.Cluster)
		want  string
	}{
		"it is down for a while": {"deploy/api", func(c *ct.Cluster) { c.Deployment("api", inA) }, "shop/deployment/api"},
		"it is only degraded":    {"deployment/api", func(c *ct.Cluster) { c.Deployment("api", oneEach) }, ""},
		"it loses its majority":  {"sts/db", func(c *ct.Cluster) { c.StatefulSet("db", ct.At{"a": 2, "b": 1}) }, "shop/statefulset/db for good"},
		"it is down already":     {"deployment/api", func(c *ct.Cluster) { c.Deployment("api", ct.At{"b": 1}, ct.Unready) }, "shop/deployment/api for good"},
		"it does not exist":      {"deployment/typo", func(*ct.Cluster) {}, "perhaps"},
		"nor does its own need":  {"deployment/api", func(c *ct.Cluster) { needs(c, "api", "service/typo") }, "perhaps"},
		"only the root is named": {"service/api", func(c *ct.Cluster) {
			needs(c, "api", "data/svc/redis")
			c.Service("api")
			c.Namespace = "data"
			c.StatefulSet("redis", inA)
			c.Service("redis")
		}, "data/service/redis for good"},
		"a Service has another workload": {"service/api", func(c *ct.Cluster) {
			c.Deployment("blue", inA, ct.Label("app", "api"))
			c.Deployment("green", ct.At{"b": 1}, ct.Label("app", "api"))
			c.Service("api")
		}, ""},
		"its primary is lost": {"sts/pg", func(c *ct.Cluster) {
			ct.Label("role", "primary")(c.StatefulSet("pg", oneEach)[0])
			c.Service("pg-write").Spec.Selector = map[string]string{"role": "primary"}
			c.Annotate("StatefulSet", "pg", catalog.NeedsAnnotation, "service/pg-write")
		}, "shop/service/pg-write for good"},
		"a cycle loses nothing by itself": {"deployment/api", func(c *ct.Cluster) { needs(c, "api", "deployment/web") }, ""},
		"a DaemonSet":                     {"ds/agent", func(c *ct.Cluster) { c.Workload("apps/v1", "DaemonSet", "agent", ct.At{"a": 1}) }, "shop/daemonset/agent for good"},
		"DNS":                             {"", func(c *ct.Cluster) { dns(c, "Deployment", inA) }, "kube-system/service/kube-dns"},
		"DNS on every node":               {"", func(c *ct.Cluster) { dns(c, "DaemonSet", oneEach) }, ""},
		"DNS that the platform runs":      {"", func(c *ct.Cluster) { dns(c, "Deployment", nil) }, ""},
	} {
		c := threeNodes()
		c.Whole()
		needs(c, "web", tc.needs)
		tc.build(c)
		web := row(forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Zone: "a"}), "web")
		want := forecast.Yes
		if tc.want == "" || tc.want == "perhaps" {
			want = map[string]forecast.Answer{"": forecast.No, "perhaps": forecast.Perhaps}[tc.want]
		}
		if got, down := cutOffBy(web), web.Meets(forecast.Condition(catalog.ImpactDown)); got != tc.want || down != want {
			t.Errorf("%s: got %q and the answer %d, want %q and %d", name, got, down, tc.want, want)
		}
	}
}

func TestAPodOnTheHostsNetworkDoesWithoutDNS(t *testing.T) {
	c := threeNodes()
	c.Deployment("host", oneEach, func(p *corev1.Pod) { p.Spec.HostNetwork = true })
	c.Deployment("asks", oneEach, func(p *corev1.Pod) { p.Spec.HostNetwork, p.Spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet })
	c.Namespace = "kube-system"
	c.Deployment("kube-dns", ct.At{"a": 1})
	c.Service("kube-dns")
	outcome := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Zone: "a"})
	if got := []string{cutOffBy(row(outcome, "host")), cutOffBy(row(outcome, "kube-dns")), cutOffBy(row(outcome, "asks"))}; !slices.Equal(got, []string{"", "", "kube-system/service/kube-dns"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyWhatLooksLikeAHostIsAHint(t *testing.T) {
	for setting, hints := range map[string]bool{
		"URL=redis://user:secret@cache:6379/0": true, "PEERS=other:1,cache:6379": true, "X=cache.shop": true, "X=cache.shop.svc.cluster.local.": true,
		"X=cache-0.cache": true, "REDIS_HOST=cache": true, "DSN=app:secret@tcp(cache)/db": true, "--redis-addr cache": true, "--backend=cache": true,
		"MODE=cache": false, "URL=https://cache.example.com": false, "X=cache.other.svc": false, "URL=redis://cache:secret@other": false, "--mode cache": false,
	} {
		c := threeNodes()
		c.Deployment("cache", ct.At{"a": 1})
		c.Service("cache")
		c.Deployment("web", oneEach)
		c.Settle()
		container := corev1.Container{Name: "app", Args: strings.Fields(setting)}
		if name, value, _ := strings.Cut(setting, "="); !strings.HasPrefix(setting, "-") {
			container = corev1.Container{Name: "app", Env: []corev1.EnvVar{{Name: name, Value: value}}}
		}
		for _, object := range c.Objects {
			if deployment, ok := object.(*appsv1.Deployment); ok {
				deployment.Spec.Template.Spec.Containers = []corev1.Container{container}
			}
		}
		snapshot := c.Store().Snapshot()
		outcome := forecaster(snapshot, forecast.Options{}).Play(forecast.Scenario{Zone: "a"})
		if web := row(outcome, "web"); (len(web.MayNeed) > 0) != hints || len(row(outcome, "cache").MayNeed) > 0 || len(web.CutOffBy) > 0 {
			t.Errorf("%s: web may need %v", setting, web.MayNeed)
		}
		if kept := dump.OneLine(snapshot.Owners); strings.Contains(kept, "secret") {
			t.Errorf("%s: the model keeps the secret", setting)
		}
	}
}

func TestThePodsThatAreLeftCarryTheLoad(t *testing.T) {
	for percent, want := range map[int32]string{90: "135 true", 67: "101 true", 66: "99 false"} {
		c := threeNodes()
		c.Deployment("web", oneEach)
		c.Autoscaler("web", 1).Status.CurrentMetrics = ct.UsesCPU(percent)
		web := row(forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Zone: "a"}), "web")
		if got := fmt.Sprint(*web.UtilizationAtOnce, web.Meets(forecast.Overloaded) == forecast.Yes); got != want {
			t.Errorf("at %d%%: got %s, want %s", percent, got, want)
		}
	}
}

// ringOfNeeds has workloads that each need the next. All are in zone a, or only the first.
func ringOfNeeds(size int, allLost bool) *model.Snapshot {
	c := threeNodes()
	for i := range size {
		name, zone := fmt.Sprint("w", i), "b"
		if i == 0 || allLost {
			zone = "a"
		}
		c.Deployment(name, ct.At{zone: 1})
		c.Annotate("Deployment", name, catalog.NeedsAnnotation, fmt.Sprint("deployment/w", (i+1)%size))
	}
	return c.Store().Snapshot()
}

func TestARingOfNeedsNamesOnlyTheNearestRoots(t *testing.T) {
	play := func(allLost bool) *forecast.Outcome {
		return forecaster(ringOfNeeds(20, allLost), forecast.Options{}).Play(forecast.Scenario{Zone: "a"})
	}
	if outcome := play(false); cutOffBy(row(outcome, "w1")) != "shop/deployment/w0" || cutOffBy(row(outcome, "w0")) != "" {
		t.Errorf("w1 is cut off by %q, and w0 by %q", cutOffBy(row(outcome, "w1")), cutOffBy(row(outcome, "w0")))
	}
	if roots := row(play(true), "w0").CutOffBy; len(roots) != forecast.MostRoots || roots[0].Name != "w1" {
		t.Errorf("w0 has %d roots, from %v", len(roots), roots[0])
	}
}

func BenchmarkRingOfNeeds(b *testing.B) {
	for _, size := range []int{500, 5000} {
		for _, allLost := range []bool{false, true} {
			snapshot := ringOfNeeds(size, allLost)
			b.Run(fmt.Sprintf("workloads=%d/allLost=%t", size, allLost), func(b *testing.B) {
				for b.Loop() {
					forecaster(snapshot, forecast.Options{}).Play(forecast.Scenario{Zone: "a"})
				}
			})
		}
	}
}
