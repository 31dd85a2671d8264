package verdicts_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// verdict is a cluster, and what every surface must say of one workload in it.
// Most follow public reports from operators of Rook, Loki, CloudNativePG and Strimzi. The right answers are model-labelled.
type verdict struct {
	build func(c *ct.Cluster)
	flags []string
	// of is the workload; web by default.
	of string
	// wants is its replicas, if that is more than it has.
	wants int32
	cause catalog.SkewCause
	level catalog.Level
	// findings are all of that workload's, and alerts all of the cluster's, each as "ALERT WORKLOAD" without "Spread".
	findings, alerts []string
	// says and never are patterns for the advice of explain and plan.
	says, never string
}

const (
	outage, risk, advice, none = catalog.LevelOutage, catalog.LevelRisk, catalog.LevelAdvice, catalog.LevelNone

	addsConstraint = "topologySpreadConstraints:"
	zoneID         = "topology.k8s.aws/zone-id"
)

type changes = []func(*corev1.Pod)

func list(items ...string) []string { return items }

// guardedWeb is the Deployment web, with a sound budget.
func guardedWeb(c *ct.Cluster, at ct.At, changes ...func(*corev1.Pod)) []*corev1.Pod {
	pods := c.Deployment("web", at, changes...)
	c.Budget("web", "1", len(pods))
	return pods
}

// database is a StatefulSet with a sound budget, and a volume in the domain of the key for each pod.
func database(c *ct.Cluster, at ct.At, key string, changes ...func(*corev1.Pod)) {
	pods := c.StatefulSet("web", at, changes...)
	c.PinAll(pods, key)
	c.Budget("web", "1", len(pods))
}

// singles adds Deployments of one pod, called name-0 and so on, that are all labelled app=name.
func singles(c *ct.Cluster, name string, places []string, more ...func(*corev1.Pod)) (pods []*corev1.Pod) {
	for i, place := range places {
		pods = append(pods, c.Deployment(fmt.Sprint(name, "-", i), ct.At{place: 1}, append(changes{ct.Label("app", name)}, more...)...)...)
	}
	return pods
}

func zonesWithIDs(c *ct.Cluster) {
	for _, zone := range list("a", "b", "c") {
		c.Zones(zone, 2, ct.Labelled(zoneID, "az-"+zone))
	}
}

func ownedBy(budget *policyv1.PodDisruptionBudget, kind, name string) {
	budget.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: kind, Name: name}}
}
