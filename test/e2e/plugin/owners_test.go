package plugin_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const rolloutDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// With no controllers, objects stay just as the test makes them.
func TestLiveOwnersAndMissingNodes(t *testing.T) {
	cluster := lab.Start(t, lab.Options{APIServerOnly: true})
	cluster.CreateNamespace(shop)
	for _, zone := range lab.Zones() {
		node := lab.Node(zone, zone)
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		cluster.Create(node)
	}
	cluster.Apply(rolloutDefinition)
	cluster.Kubectl("wait", "--for=condition=Established", "--timeout=4m", "crd/rollouts.argoproj.io")
	lab.Eventually(t, "a Rollout is accepted", func() error {
		return cluster.KubectlCommand("apply", "-f", lab.WriteFile(t, "rollout.yaml", `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout",
			"metadata": {"name": "web", "namespace": "shop", "labels": {"team": "storefront"}, "annotations": {"spread-exporter/mute": "true"}}}`)).Run()
	})
	controller := func(apiVersion, kind, name string) []metav1.OwnerReference {
		uid := types.UID(cluster.Kubectl("-n", shop, "get", kind, name, "-o", "jsonpath={.metadata.uid}"))
		return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: uid, Controller: new(true)}}
	}
	addPods := func(app string, owner []metav1.OwnerReference, nodes ...string) {
		for i, node := range nodes {
			template := lab.PodTemplate(app)
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.Name, pod.OwnerReferences, pod.Spec.NodeName = shop, fmt.Sprint(app, i), owner, node
			cluster.Create(pod)
		}
	}
	set := lab.Deployment(shop, "web", 1).Spec
	cluster.Create(
		&appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "web-1", OwnerReferences: controller("argoproj.io/v1alpha1", "Rollout", "web")},
			Spec:       appsv1.ReplicaSetSpec{Selector: set.Selector, Template: set.Template},
		},
		&corev1.ReplicationController{
			ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "old-7", OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "apps.openshift.io/v1", Kind: "DeploymentConfig", Name: "old", UID: "old", Controller: new(true)},
			}},
			Spec: corev1.ReplicationControllerSpec{Template: new(lab.PodTemplate("old"))},
		})
	addPods("web", controller("apps/v1", "ReplicaSet", "web-1"), lab.ZoneA, lab.ZoneA, lab.ZoneA)
	addPods("old", controller("v1", "ReplicationController", "old-7"), append(lab.Zones(), slices.Repeat([]string{"deleted"}, 9)...)...)

	t.Run("a Rollout's own labels and mute annotation are read", func(t *testing.T) {
		listed := decode[report.Overview](t, start(t, cluster.Kubeconfig, "-n", shop, "-l", "team=storefront", "-o", "json").exits(0)).Workloads
		if len(listed) != 1 || listed[0].Type != "Rollout" || !listed[0].Muted {
			t.Errorf("want the muted Rollout, got %+v", listed)
		}
	})

	t.Run("without permission for Rollouts it warns and goes on", func(t *testing.T) {
		listing := start(t, cluster.For(t).NewUser("reader", readRules()...).Kubeconfig, "-n", shop)
		lab.Must(t, errors.Join(contains(listing.exits(0), "Rollout/web"), contains(listing.Log(), "rollouts.argoproj.io is forbidden")))
	})

	t.Run("pods on a deleted node are no all-clear", func(t *testing.T) {
		lab.Must(t, contains(start(t, cluster.Kubeconfig, "check", "-n", shop, "DeploymentConfig/old").exits(2), "the nodes of 9 pods do not exist"))
	})

	t.Run("the exporter names a ReplicationController's owner too", func(t *testing.T) {
		lab.Must(t, cluster.For(t).StartExporter().Scrape().Select("spread_workload_info", "workload", "old", "workload_type", "DeploymentConfig").Is(1))
	})
}
