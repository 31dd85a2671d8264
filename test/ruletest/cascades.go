package ruletest

import (
	"maps"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

const (
	apiNextStep = "\nPods by zone: a=1, b=1, c=1.\nRun: kubectl spread explain deployment/api -n shop"
	apiPeers    = " This alert also stands for deployment/cart, deployment/web."
	apiLabels   = `namespace="shop",workload="api",` + deployment
)

// cascades have one root cause each. Three workloads suffer from it, and one alert must fire.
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
		"webhook", catalog.AlertWebhookInOneZone, `namespace="gate",workload="gate",` + deployment,
		"gate/gate (deployment) in cluster webhook serves a fail-closed webhook from one zone. Without that zone, the pods that it admits " +
			"would not be replaced.\nPods by zone: a=1, b=0, c=0.\nRun: kubectl spread explain deployment/gate -n gate",
		func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Deployment("gate", ct.At{"a": 1})
			c.Webhook("gate")
		},
	},
	{
		"need", wontSurvive, apiLabels,
		"shop/api (deployment) in cluster need would stop working, or lose a need that it declares, with the loss of zone b." + apiPeers + apiNextStep,
		func(c *ct.Cluster) {
			for _, name := range []string{"api", "cart", "web"} {
				c.Annotate("Deployment", name, catalog.NeedsAnnotation, "statefulset/redis")
			}
			c.StatefulSet("redis", ct.At{"b": 1})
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
	for _, cause := range cascades {
		c := threeWorkloads()
		cause.add(c)
		rule := alerts[cause.alert]
		want := wantedAlert{parseLabels(strings.TrimSuffix(`cluster="`+cause.cluster+`",`+cause.labels, ",")), maps.Clone(rule.Annotations)}
		maps.Copy(want.Labels, rule.Labels)
		want.Annotations["description"] = cause.description
		group.InputSeries = append(group.InputSeries, heldStill(cause.cluster, gather(c, true))...)
		group.Alerts = append(group.Alerts, alertTest{minutes(29), cause.alert, nil}, alertTest{minutes(30), cause.alert, []wantedAlert{want}})
	}
	play(t, promtool, testFile{[]string{rulesPath}, "1m", groupOrder, []testGroup{group}})
}
