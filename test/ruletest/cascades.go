package ruletest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

const (
	apiNextStep = "\nPods by zone: a=1, b=1, c=1.\nRun: kubectl spread explain deployment/api -n shop"
	apiPeers    = " This alert also stands for deployment/cart, deployment/web."
	apiLabels   = `namespace="shop",workload="api",` + deployment

	gateNextStep = "\nRun: kubectl spread explain deployment/gate -n gate"
	gateLabels   = `namespace="gate",workload="gate",` + deployment
	deadWebhook  = " has no ready pod for its fail-closed webhook, so the pods that it admits would not be replaced. " +
		"This alert also stands for shop/deployment/api, shop/deployment/cart, shop/deployment/web."
)

// cascades have one root cause each. Three workloads suffer from it, and one alert must fire. One that adds nothing is in the cluster before it.
var cascades = []struct {
	cluster, alert, labels, description string
	add                                 func(*ct.Cluster)
}{
	{
		"quota", catalog.AlertCannotBeReplaced, apiLabels,
		"shop/api (deployment) in cluster quota runs, but a pod that it lost now would not be replaced." + apiPeers + apiNextStep,
		func(c *ct.Cluster) { c.Quota("pods", "8", "9") },
	},
	{
		"webhook", catalog.AlertWebhookInOneZone, gateLabels,
		"gate/gate (deployment) in cluster webhook serves a fail-closed webhook from one zone. Without that zone, the pods that it admits " +
			"would not be replaced.\nPods by zone: a=1, b=0, c=0." + gateNextStep,
		func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Deployment("gate", ct.At{"a": 1})
			c.Webhook("gate")
		},
	},
	{
		"unready-webhook", catalog.AlertCannotBeReplaced, gateLabels,
		"gate/gate (deployment) in cluster unready-webhook" + deadWebhook + "\nPods by zone: a=1, b=0, c=0." + gateNextStep,
		func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Deployment("gate", ct.At{"a": 1}, ct.Unready)
			c.Webhook("gate")
		},
	},
	{
		"podless-webhook", catalog.AlertCannotBeReplaced, gateLabels,
		"gate/gate (deployment) in cluster podless-webhook" + deadWebhook + "\nPods by zone: unknown." + gateNextStep,
		func(c *ct.Cluster) { podlessWebhook(c, "false") },
	},
	{
		"muted-webhook", catalog.AlertCannotBeReplaced, apiLabels,
		"shop/api (deployment) in cluster muted-webhook runs, but a pod that it lost now would not be replaced." + apiPeers + apiNextStep,
		func(c *ct.Cluster) { podlessWebhook(c, catalog.CannotBeReplaced.Name) },
	},
	{
		"abandoned-webhook", catalog.AlertCannotBeReplaced, apiLabels,
		"shop/api (deployment) in cluster abandoned-webhook runs, but a pod that it lost now would not be replaced." + apiPeers + apiNextStep,
		func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Webhook("gate")
		},
	},
	{
		"need", wontSurvive, `namespace="shop",workload="redis",workload_type="statefulset"`,
		"shop/redis (statefulset) in cluster need would stop working, and cut off those that need it, with the loss of zone b. " +
			"This alert also stands for deployment/api, deployment/cart, deployment/web." +
			"\nPods by zone: a=0, b=1, c=0.\nRun: kubectl spread explain statefulset/redis -n shop",
		needRedis,
	},
	{
		"two-needs", wontSurvive, `namespace="shop",workload="redis",workload_type="statefulset"`,
		"shop/redis (statefulset) in cluster two-needs" + neededIn("b", "redis", "a=0, b=1, c=0"), needBoth,
	},
	{
		"two-needs", wontSurvive, `namespace="shop",workload="db",workload_type="statefulset"`,
		"shop/db (statefulset) in cluster two-needs" + neededIn("c", "db", "a=0, b=0, c=1"), nil,
	},
	{
		"muted-need", wontSurvive, apiLabels,
		"shop/api (deployment) in cluster muted-need would stop working, or lose a need that it declares, with the loss of zone b." + apiPeers + apiNextStep,
		func(c *ct.Cluster) {
			needRedis(c)
			c.Annotate("StatefulSet", "redis", catalog.MuteAnnotation, "true")
		},
	},
	{
		"dns", catalog.AlertDNSWontSurviveZoneLoss, "",
		"The loss of one zone would take the DNS in cluster dns, and with it every pod that looks up a name.\nRun: kubectl spread whatif -A --fail-on down",
		func(c *ct.Cluster) {
			c.Namespace = "kube-system"
			c.Deployment("kube-dns", ct.At{"c": 1})
			c.Service("kube-dns")
		},
	},
}

func podlessWebhook(c *ct.Cluster, mute string) {
	c.Namespace = "gate"
	c.Deployment("gate", ct.At{"a": 1})
	c.Annotate("Deployment", "gate", catalog.MuteAnnotation, mute)
	c.Settle()
	c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool {
		_, isPod := o.(*corev1.Pod)
		return isPod && o.GetNamespace() == "gate"
	})
	c.Webhook("gate")
}

func needRedis(c *ct.Cluster) {
	for _, name := range []string{"api", "cart", "web"} {
		c.Annotate("Deployment", name, catalog.NeedsAnnotation, "statefulset/redis")
	}
	c.StatefulSet("redis", ct.At{"b": 1})
}

func needBoth(c *ct.Cluster) {
	c.Annotate("Deployment", "api", catalog.NeedsAnnotation, "statefulset/redis,statefulset/db")
	c.StatefulSet("redis", ct.At{"b": 1})
	c.StatefulSet("db", ct.At{"c": 1})
}

func neededIn(zone, name, pods string) string {
	return " would stop working, and cut off those that need it, with the loss of zone " + zone + ". This alert also stands for deployment/api." +
		"\nPods by zone: " + pods + ".\nRun: kubectl spread explain statefulset/" + name + " -n shop"
}

func threeWorkloads() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 2)
	for _, name := range []string{"api", "cart", "web"} {
		c.Deployment(name, ct.At{"a": 1, "b": 1, "c": 1})
	}
	return c
}

// nearlyCascades has the makings of each, and must raise none.
func nearlyCascades() *ct.Cluster {
	c, twoZones := threeWorkloads(), ct.At{"a": 1, "b": 1}
	c.Quota("pods", "9", "9")
	c.Annotate("Deployment", "web", catalog.NeedsAnnotation, "deployment/api")
	c.Namespace = "kube-system"
	c.Deployment("gate", twoZones)
	c.Webhook("gate")
	c.Deployment("kube-dns", twoZones)
	c.Service("kube-dns")
	return c
}

func playCascades(t *testing.T, promtool, rulesPath string, alerts map[string]alertRule) {
	group := testGroup{Interval: "1m", InputSeries: heldStill("sound", gather(nearlyCascades(), true))}
	wanted := map[string][]wantedAlert{}
	for _, cause := range cascades {
		if c := threeWorkloads(); cause.add != nil {
			cause.add(c)
			group.InputSeries = append(group.InputSeries, heldStill(cause.cluster, gather(c, true))...)
		}
		rule := alerts[cause.alert]
		want := wantedAlert{parseLabels(strings.TrimSuffix(`cluster="`+cause.cluster+`",`+cause.labels, ",")), maps.Clone(rule.Annotations)}
		maps.Copy(want.Labels, rule.Labels)
		want.Annotations["description"] = cause.description
		wanted[cause.alert] = append(wanted[cause.alert], want)
	}
	for alert, want := range wanted {
		group.Alerts = append(group.Alerts, alertTest{minutes(29), alert, nil}, alertTest{minutes(30), alert, want})
	}
	play(t, promtool, testFile{[]string{rulesPath}, "1m", groupOrder, []testGroup{group}})
}
