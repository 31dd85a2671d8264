package lint_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// object is a manifest of a core kind.
func object(kind, name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s}, %s}\n", kind, name, fields)
}

func quota(pods string) string {
	return object("ResourceQuota", "team", "spec: {hard: {pods: "+pods+"}}")
}

func TestAQuotaCanRefuseASurge(t *testing.T) {
	c := sixNodes()
	c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1})
	full := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("3")}
	c.Objects = append(c.Objects, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "team"},
		Spec:       corev1.ResourceQuotaSpec{Hard: full}, Status: corev1.ResourceQuotaStatus{Hard: full, Used: full},
	})
	wantText(t, gated(web("Deployment", 3, 1, "", ""), c), "error: rollout_stalls", "ResourceQuota shop/team refuses", "Fix: Set maxSurge: 0")
	wantText(t, gated(web("Deployment", 4, 1, "", ""), c), "error: rollout_stalls", "Fix: Mend the object that refuses")
	wantPlacement(t, gated(web("Deployment", 3, 1, recreate, ""), c), "web replaces 3, places 3 of 3, finishes")
	wantPlacement(t, gated(web("Deployment", 3, 1, "", "")+quota("4"), c), "web replaces 3, places 3 of 3, finishes")
}

func TestAQuotaCanRefuseAMembersClaim(t *testing.T) {
	set := web("StatefulSet", 3, 1, "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast, resources: {requests: {storage: 10Gi}}}}]", "")
	for bound, stalls := range map[string]bool{
		"requests.storage: 29Gi": true, "requests.storage: 30Gi": false, "persistentvolumeclaims: 2": true, "count/persistentvolumeclaims: 2": true,
		"fast.storageclass.storage.k8s.io/requests.storage: 29Gi": true, "slow.storageclass.storage.k8s.io/persistentvolumeclaims: 0": false,
	} {
		result := gated(set+object("ResourceQuota", "team", "spec: {hard: {"+bound+"}}"), sixNodes())
		if wantFailed(t, result, stalls); stalls {
			wantText(t, result, "error: rollout_stalls", "ResourceQuota shop/team")
		}
	}
}

func TestNewPodsMeetWhatTheManifestsBring(t *testing.T) {
	const (
		restricted = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n"
		sandbox    = "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runsc}\n"
	)
	for _, c := range []struct{ podSpec, others, refusal string }{
		{"", quota("1"), "ResourceQuota shop/team"},
		{"", quota("2"), "but the next stalls"},
		{"", quota("3"), ""},
		{"", object("LimitRange", "small", "spec: {limits: [{type: Container, max: {cpu: 500m}}]}"), "LimitRange shop/small"},
		{"", restricted, "restricted"},
		{"priorityClassName: high", "", "PriorityClass high does not exist"},
		{"priorityClassName: high", highClass, ""},
		{"runtimeClassName: sandbox", "", "RuntimeClass sandbox does not exist"},
		{"runtimeClassName: sandbox", sandbox, ""},
	} {
		for _, kind := range []string{"Deployment", "StatefulSet"} {
			nodes := sixNodes()
			for _, name := range []string{"system-cluster-critical", "system-node-critical"} {
				nodes.Objects = append(nodes.Objects, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
			// A StatefulSet never surges.
			stalls := c.refusal != "" && (kind == "Deployment" || c.others != quota("2"))
			result := gated(web(kind, 2, 1, "", c.podSpec)+c.others, nodes)
			if wantFailed(t, result, stalls); stalls {
				wantText(t, result, "error: rollout_stalls", c.refusal)
			}
		}
	}
}

func TestAWebhookOfTheManifestsCanHarmNeighbours(t *testing.T) {
	c := sixNodes()
	c.Deployment("api", everyNode)
	manifests := web("Deployment", 1, 1, "", "") + object("Service", "web", "spec: {selector: {app: web}}") + `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: policy}, webhooks: [{name: policy.example.com,
  clientConfig: {service: {namespace: shop, name: web}}, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`
	result := gated(manifests, c)
	wantPlacement(t, result, "web replaces 0, places 1 of 1, finishes")
	wantText(t, result, "deployment/api in shop: not_recovered", "policy.example.com")
	wantText(t, gated(strings.Replace(manifests, "replicas: 1,", "replicas: 1, "+recreate+",", 1), c), "but the next stalls", "exempt these pods")
	daemons := "\n---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: policy}}\n"
	wantText(t, gated(strings.Replace(manifests, "replicas: 1,", "replicas: 1, "+recreate+",", 1)+daemons, c), "but the next may stall")
}

func TestAManifestIsDownWithWhatItNeeds(t *testing.T) {
	c := sixNodes()
	c.Deployment("cache", ct.At{"a": 1})
	needy := strings.Replace(fixture("sound"), "{name: web}", "{name: web, annotations: {spread-exporter/needs: deployment/cache}}", 1)
	wantRules(t, judge(t, needy, nil), "")
	wantRules(t, gated(needy, sixNodes()), "annotation_invalid")
	wantText(t, gated(needy, c, "down"), "error: down", "It is cut off by shop/deployment/cache", "Fix: Make what it needs survive")
}
