package install_test

import (
	"maps"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// permissions asks the API server what the user may do in a namespace, as "verb resource".
func permissions(t *testing.T, user lab.User, namespace string) map[string]bool {
	t.Helper()
	_, client := lab.Connect(t, user.Kubeconfig)
	review, err := client.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(),
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
	lab.Must(t, err)
	allowed := map[string]bool{}
	for _, rule := range review.Status.ResourceRules {
		for _, verb := range rule.Verbs {
			for _, resource := range rule.Resources {
				allowed[verb+" "+resource] = true
			}
		}
	}
	return allowed
}

// granted lists the user's permissions beyond those that every ServiceAccount has.
func granted(t *testing.T, cluster *lab.Cluster, user lab.User, namespace string) []string {
	t.Helper()
	allowed := permissions(t, user, namespace)
	for permission := range permissions(t, cluster.ServiceAccount("default", "default"), namespace) {
		delete(allowed, permission)
	}
	return slices.Sorted(maps.Keys(allowed))
}

func listAndWatch(resources ...string) []string {
	var all []string
	for _, resource := range resources {
		all = append(all, "list "+resource, "watch "+resource)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// expectLeastPrivilege holds a running exporter's permissions against what the audit log shows it to use.
func expectLeastPrivilege(t *testing.T, cluster *lab.Cluster, user lab.User) {
	t.Helper()
	var watched []string
	for _, request := range cluster.Requests(user) {
		if request.Verb == "watch" {
			watched = append(watched, request.Resource)
		}
	}
	lab.Must(t, lab.Equal("permissions", granted(t, cluster, user, lab.FleetNamespace), listAndWatch(watched...)))

	_, client := lab.Connect(t, user.Kubeconfig)
	ctx, core := t.Context(), client.CoreV1()
	pod := cluster.Pods(lab.FleetNamespace, "web")[0]
	_, getSecret := core.Secrets(lab.FleetNamespace).Get(ctx, "any", metav1.GetOptions{})
	_, listSecrets := core.Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	_, createEvent := core.Events(lab.FleetNamespace).Create(ctx, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Name: "any"}}, metav1.CreateOptions{})
	_, cordon := core.Nodes().Patch(ctx, pod.Spec.NodeName, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	for what, err := range map[string]error{
		"read a Secret":  getSecret,
		"list Secrets":   listSecrets,
		"write an Event": createEvent,
		"cordon a node":  cordon,
		"delete a pod":   core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}),
		"evict a pod":    core.Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("the token should be forbidden to %s; got %v", what, err)
		}
	}
}
