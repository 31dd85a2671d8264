// Package admission_test holds internal/admission against the real API server.
package admission_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const podsPerNamespace = 12

var admissionSeeds = flag.Uint64("namespaces", 120, "how many namespaces with random rules to try pods in")

// The API server has a namespace for each seed, with random rules. It is asked in dry runs, and admission from a dump.
func TestAdmissionAgreesWithTheAPIServer(t *testing.T) {
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	c := lab.Start(t, lab.Options{APIServerOnly: true})
	c.Create(lab.Node("only", lab.ZoneA),
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 100},
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "usual"}, Value: 1, GlobalDefault: true},
		&nodev1.RuntimeClass{
			ObjectMeta: metav1.ObjectMeta{Name: "sandbox"}, Handler: "sandbox", Overhead: &nodev1.Overhead{PodFixed: amounts("cpu=300m")},
			Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"pool": "sandbox"}},
		})
	webhooks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
	for seed := range *admissionSeeds {
		webhooks.Webhooks = append(webhooks.Webhooks, dice{rand.New(rand.NewPCG(seed, 0))}.addNamespace(t, c, fmt.Sprint("n", seed))...)
	}
	// The plugins read from caches, which have all the rest once this last rule is enforced.
	c.CreateNamespace("last")
	last := deadWebhook("last", "last")
	last.NamespaceSelector.MatchLabels, webhooks.Webhooks = map[string]string{corev1.LabelMetadataName: "last"}, append(webhooks.Webhooks, last)
	c.Create(webhooks)
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	lab.Eventually(t, "the webhooks are called", func() error {
		_, err := c.Client.CoreV1().Pods("last").Create(t.Context(), plainPod(), dryRun)
		return lab.Equal("a refusal", err != nil, true)
	})

	saved, err := dump.Open("-", strings.NewReader(c.Dump("json")), dump.Options{})
	lab.Must(t, err)
	snapshot, converter := saved.Snapshot(), new(model.Converter)
	chain, seen := admission.New(snapshot), map[string]int{}
	for seed := range *admissionSeeds {
		namespace, d := fmt.Sprint("n", seed), dice{rand.New(rand.NewPCG(seed, 1))}
		pods := c.Client.CoreV1().Pods(namespace)
		for range podsPerNamespace {
			asked := d.pod()
			template := model.NewPodTemplate(&corev1.PodTemplateSpec{ObjectMeta: asked.ObjectMeta, Spec: asked.Spec})
			pod := converter.NewPod(model.PodRequest{Namespace: namespace, Template: template}, snapshot.PriorityClasses)
			review := chain.Review(pod, nil)
			refusal := cmp.Or(review.Refusal, deadWebhookFor(chain, admission.Create, pod))
			for _, charge := range chain.Charges(review.Template) {
				refusal = cmp.Or(refusal, charge.Exceeds(charge.Spent))
			}
			stored, err := pods.Create(t.Context(), asked, dryRun)
			if seen[ptr.Deref(refusal, admission.Refusal{Kind: "admitted"}).Kind]++; (err != nil) != (refusal != nil) {
				t.Errorf("%s: the API server says %v, and admission %+v, of %s", namespace, err, refusal, asked)
			} else if err == nil {
				got, want := review.Template.Scheduling, converter.Convert(stored).(*model.Pod).Template.Scheduling
				if !slices.Equal(got.Requests, want.Requests) || got.Priority != want.Priority || !maps.Equal(got.Rules.NodeSelector, want.Rules.NodeSelector) {
					t.Errorf("%s: the API server stores %+v, and admission %+v", namespace, want, got)
				}
			}
		}
		for op, err := range otherRequests(t, c, namespace) {
			called := err != nil && strings.Contains(err.Error(), "failed calling webhook")
			if refusal := deadWebhookFor(chain, op, saved.Pod(namespace, "old")); called != (refusal != nil) || err != nil && !called {
				t.Errorf("%s, operation %d: the API server says %v, and admission %+v", namespace, op, err, refusal)
			}
			seen[fmt.Sprint("operation ", op, " refused: ", called)]++
		}
	}
	t.Log(seen)
	// Admitted, six kinds that refuse, and four operations both ways.
	if len(seen) != 15 {
		t.Errorf("some answer was never given: %v", seen)
	}
}

func otherRequests(t *testing.T, c *lab.Cluster, namespace string) map[admission.Operation]error {
	pods, dry, name := c.Client.CoreV1().Pods(namespace), []string{metav1.DryRunAll}, metav1.ObjectMeta{Namespace: namespace, Name: "old"}
	_, status := pods.Patch(t.Context(), name.Name, types.MergePatchType, []byte(`{"status":{"message":"x"}}`), metav1.PatchOptions{DryRun: dry}, "status")
	return map[admission.Operation]error{
		admission.UpdateStatus: status,
		admission.Bind:         pods.Bind(t.Context(), &corev1.Binding{ObjectMeta: name, Target: corev1.ObjectReference{Name: "only"}}, metav1.CreateOptions{DryRun: dry}),
		admission.Evict:        pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: name, DeleteOptions: &metav1.DeleteOptions{DryRun: dry}}),
		admission.Delete:       pods.Delete(t.Context(), name.Name, metav1.DeleteOptions{DryRun: dry}),
	}
}

func deadWebhookFor(chain *admission.Chain, op admission.Operation, pod *model.Pod) *admission.Refusal {
	for _, webhook := range chain.Webhooks(op) {
		if chain.Calls(webhook, op, pod, nil) == admission.Called {
			return admission.Unreachable(webhook, op)
		}
	}
	return nil
}

// deadWebhook names a Service that does not exist, so the API server fails without calling anything.
func deadWebhook(name, namespace string) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: name + ".example.com", ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "gone"}},
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}
}

func plainPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "new", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}
}

// amounts reads a list such as "cpu=1 memory=1Gi".
func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(entry, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

type dice struct {
	*rand.Rand
}

func oneOf[V any](d dice, values ...V) V {
	return values[d.IntN(len(values))]
}

func (d dice) sometimes() bool {
	return d.IntN(4) == 0
}

func (d dice) addNamespace(t *testing.T, c *lab.Cluster, name string) (webhooks []admissionv1.ValidatingWebhook) {
	c.CreateNamespace(name)
	old := plainPod()
	old.Namespace, old.Name = name, "old"
	c.Create(old)
	set := map[string]string{"team": oneOf(d, "red", "blue")}
	if d.IntN(3) == 0 {
		set["pod-security.kubernetes.io/enforce"] = oneOf(d, "baseline", "restricted")
		set["pod-security.kubernetes.io/enforce-version"] = oneOf(d, "latest", "v1.18", "v1.21", "v1.30")
	}
	_, err := c.Client.CoreV1().Namespaces().Update(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set}}, metav1.UpdateOptions{})
	lab.Must(t, err)
	if d.IntN(3) == 0 {
		c.Create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "team"}, Spec: corev1.LimitRangeSpec{Limits: d.limits()}})
	}
	for i := range d.IntN(3) {
		quota, err := c.Client.CoreV1().ResourceQuotas(name).Create(t.Context(), d.quota(fmt.Sprint("q", i)), metav1.CreateOptions{})
		lab.Must(t, err)
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
		for _, bounded := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			quota.Status.Used[bounded] = oneOf(d, resource.Quantity{}, resource.Quantity{}, quota.Spec.Hard[bounded])
		}
		_, err = c.Client.CoreV1().ResourceQuotas(name).UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
		lab.Must(t, err)
	}
	for i := range d.IntN(3) {
		webhooks = append(webhooks, d.webhook(fmt.Sprint(name, "-", i), name))
	}
	return webhooks
}

func (d dice) limits() []corev1.LimitRangeItem {
	container, pod := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer}, corev1.LimitRangeItem{Type: corev1.LimitTypePod}
	container.Default = amounts(oneOf(d, "", "cpu=300m", "cpu=500m memory=1Gi"))
	container.DefaultRequest = amounts(oneOf(d, "", "cpu=200m"))
	container.Min, container.Max = amounts(oneOf(d, "", "", "cpu=150m")), amounts(oneOf(d, "", "", "cpu=800m", "memory=1Gi"))
	container.MaxLimitRequestRatio = amounts(oneOf(d, "", "", "cpu=2500m"))
	pod.Min, pod.Max = amounts(oneOf(d, "", "", "", "cpu=300m")), amounts(oneOf(d, "", "", "cpu=1200m"))
	return []corev1.LimitRangeItem{container, pod}
}

func (d dice) quota(name string) *corev1.ResourceQuota {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: name}}
	quota.Spec.Hard = amounts(oneOf(d, "pods=5", "cpu=700m", "requests.memory=1Gi", "limits.cpu=1500m", "pods=5 limits.memory=2Gi"))
	scope := corev1.ScopedResourceSelectorRequirement{Operator: corev1.ScopeSelectorOpExists}
	switch d.IntN(6) {
	case 0:
		quota.Spec.Hard = amounts(oneOf(d, "count/pods=5", "requests.example.com/gpu=1", "ephemeral-storage=1Gi", "services=1"))
	case 1:
		quota.Spec.Hard, quota.Spec.Scopes = amounts("pods=5"), []corev1.ResourceQuotaScope{oneOf[corev1.ResourceQuotaScope](d, "BestEffort", "NotBestEffort")}
	case 2:
		scope.ScopeName = oneOf[corev1.ResourceQuotaScope](d, "Terminating", "NotTerminating", "CrossNamespacePodAffinity", "PriorityClass")
	case 3:
		scope.ScopeName, scope.Operator = corev1.ResourceQuotaScopePriorityClass, oneOf[corev1.ScopeSelectorOperator](d, "In", "NotIn")
		scope.Values = []string{oneOf(d, "high", "usual")}
	}
	if scope.ScopeName != "" {
		quota.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{scope}}
	}
	return quota
}

func (d dice) webhook(name, namespace string) admissionv1.ValidatingWebhook {
	webhook := deadWebhook(name, namespace)
	expression := func(key string, values ...string) []metav1.LabelSelectorRequirement {
		return []metav1.LabelSelectorRequirement{{Key: key, Operator: oneOf[metav1.LabelSelectorOperator](d, "In", "NotIn"), Values: values}}
	}
	if d.sometimes() {
		webhook.NamespaceSelector.MatchExpressions = expression("team", "red")
	}
	if d.IntN(3) == 0 {
		webhook.ObjectSelector = &metav1.LabelSelector{MatchExpressions: expression("app", "web")}
	}
	if d.IntN(8) == 0 {
		webhook.FailurePolicy = new(admissionv1.Ignore)
	}
	rule := &webhook.Rules[0]
	rule.Operations[0] = oneOf[admissionv1.OperationType](d, "CREATE", "CREATE", "UPDATE", "DELETE", "*")
	rule.APIGroups[0], rule.APIVersions[0] = oneOf(d, "", "", "*", "*", "policy"), oneOf(d, "v1", "*")
	rule.Resources[0] = oneOf(d, "pods", "*", "*/*", "pods/*", "*/status", "pods/binding", "pods/eviction", "services")
	rule.Scope = new(oneOf[admissionv1.ScopeType](d, "*", "*", "Namespaced", "Namespaced", "Cluster"))
	return webhook
}

func (d dice) pod() *corev1.Pod {
	pod, hardened := plainPod(), d.IntN(2) == 0
	spec := &pod.Spec
	pod.Labels["app"], spec.Containers = oneOf(d, "web", "api"), []corev1.Container{d.container("app", hardened)}
	spec.PriorityClassName = oneOf(d, "", "", "", "", "high", "high", "high", "gone")
	if hardened {
		spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: "RuntimeDefault"}}
	}
	for _, change := range []func(){
		func() { spec.Containers = append(spec.Containers, d.container("sidecar", hardened)) },
		func() {
			spec.InitContainers = []corev1.Container{d.container("setup", hardened)}
			spec.InitContainers[0].RestartPolicy = oneOf(d, nil, new(corev1.ContainerRestartPolicyAlways))
		},
		func() { spec.ActiveDeadlineSeconds = new(int64(60)) },
		func() {
			spec.RuntimeClassName = new(oneOf(d, "sandbox", "sandbox", "sandbox", "gone"))
			spec.NodeSelector = oneOf(d, nil, nil, map[string]string{"pool": "general"})
		},
		func() { spec.HostNetwork, spec.HostPID = d.sometimes(), d.sometimes() },
		func() {
			spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: oneOf(d,
				corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
				corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: "files", Path: "/"}})}}
		},
		func() {
			term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, Namespaces: oneOf(d, nil, []string{"other"})}
			spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
		},
	} {
		if d.sometimes() {
			change()
		}
	}
	return pod
}

func (d dice) container(name string, hardened bool) corev1.Container {
	container := corev1.Container{Name: name, Image: "app:1"}
	container.Resources.Requests = amounts(oneOf(d, "", "cpu=100m", "cpu=400m memory=256Mi", "cpu=200m memory=768Mi", "ephemeral-storage=600Mi"))
	container.Resources.Limits = amounts(oneOf(d, "", "", "cpu=400m memory=768Mi", "cpu=1 memory=1500Mi", "example.com/gpu=1"))
	if hardened {
		container.SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: oneOf(d, nil, nil, nil, []corev1.Capability{"CHOWN"}, []corev1.Capability{"NET_ADMIN"})},
		}
	}
	if name != "setup" && d.IntN(10) == 0 {
		container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "localhost", Port: intstr.FromInt32(80)}}}
	}
	return container
}
