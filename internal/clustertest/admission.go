package clustertest

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Whole adds what every cluster has, and so shows that no kind and no namespace was left out.
func (c *Cluster) Whole() {
	Add(c, "v1", "Service", &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}})
	Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}})
	c.PriorityClass("system-cluster-critical", 2_000_000_000)
	c.PriorityClass("system-node-critical", 2_000_001_000)
}

// PriorityClass adds one.
func (c *Cluster) PriorityClass(name string, value int32) *schedulingv1.PriorityClass {
	return Add(c, "scheduling.k8s.io/v1", "PriorityClass", &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value})
}

// InClass gives a pod a PriorityClass, and the priority that this had.
func InClass(name string, value int32) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.PriorityClassName, p.Spec.Priority = name, &value }
}

// Service adds one for the pods labelled app=name.
func (c *Cluster) Service(name string) *corev1.Service {
	return Add(c, "v1", "Service", &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": name}},
	})
}

// Webhook adds one that fails closed on the creation of every pod, with a Service for the pods labelled app=name.
func (c *Cluster) Webhook(name string, changes ...func(*Webhook)) *Webhook {
	c.Service(name)
	webhook := Webhook{
		Name: name + ".example.com", ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: c.Namespace, Name: name}},
	}
	On(admissionv1.Create, "pods")(&webhook)
	for _, change := range changes {
		change(&webhook)
	}
	return &Add(c, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []Webhook{webhook},
	}).Webhooks[0]
}

// Webhook is an admission webhook.
type Webhook = admissionv1.ValidatingWebhook

// On sets a webhook's one rule.
func On(operation admissionv1.OperationType, resource string) func(*Webhook) {
	return func(w *Webhook) {
		w.Rules = []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{operation},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
		}}
	}
}

// Exempts keeps a webhook from the pods of a namespace.
func Exempts(namespace string) func(*Webhook) {
	return func(w *Webhook) {
		w.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{namespace}},
		}}
	}
}

// Quota adds a ResourceQuota on one resource.
func (c *Cluster) Quota(name corev1.ResourceName, hard, used string) *corev1.ResourceQuota {
	return Add(c, "v1", "ResourceQuota", &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "team"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(hard)}},
		Status:     corev1.ResourceQuotaStatus{Used: corev1.ResourceList{name: resource.MustParse(used)}},
	})
}

// DefaultCPU adds a LimitRange that gives each container a limit and a request of CPU.
func (c *Cluster) DefaultCPU(amount string) *corev1.LimitRange {
	return Add(c, "v1", "LimitRange", &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "team"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Default: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}},
		}},
	})
}

// Enforce adds the namespace, with a level of Pod Security.
func (c *Cluster) Enforce(level string) *corev1.Namespace {
	return Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: c.Namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": level},
	}})
}
