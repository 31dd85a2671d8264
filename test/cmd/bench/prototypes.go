package main

import (
	_ "embed"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

//go:embed prototypes.yaml
var prototypesYAML string

type object interface {
	metav1.Object
	runtime.Object
}

// prototypes are as an API server returned them, with its defaults and managedFields.
type prototypes struct {
	namespace, node, deployment, replicaSet, budget, pod, service, quota, webhook object
}

func makePrototypes(t lab.T) prototypes {
	var (
		namespace  = &corev1.Namespace{}
		node       = &corev1.Node{}
		deployment = &appsv1.Deployment{}
		budget     = &policyv1.PodDisruptionBudget{}
	)
	for i, document := range strings.Split(prototypesYAML, "\n---\n") {
		lab.Must(t, yaml.UnmarshalStrict([]byte(document), []any{namespace, node, deployment, budget}[i]))
	}
	cluster := lab.Start(t, lab.Options{APIServerOnly: true})
	defer cluster.StopAPIServer()
	ctx, client, team := t.Context(), cluster.Client, namespace.Name
	asController, asKubelet := metav1.CreateOptions{FieldManager: "kube-controller-manager"}, metav1.UpdateOptions{FieldManager: "kubelet"}
	// keep gives an object a UID with its name's tokens in it, so that each copy has its own.
	keep := func(o object, err error) object {
		lab.Must(t, err)
		kinds, _, err := scheme.Scheme.ObjectKinds(o)
		lab.Must(t, err)
		o.GetObjectKind().SetGroupVersionKind(kinds[0])
		o.SetUID(types.UID(kinds[0].Kind[:2] + "-" + o.GetName()))
		o.SetResourceVersion("")
		return o
	}
	ownedBy := func(o object) []metav1.OwnerReference {
		return []metav1.OwnerReference{*metav1.NewControllerRef(o, o.GetObjectKind().GroupVersionKind())}
	}

	var p prototypes
	p.namespace = keep(client.CoreV1().Namespaces().Create(ctx, namespace, asController))
	p.node = keep(client.CoreV1().Nodes().Create(ctx, node, asController))
	p.deployment = keep(client.AppsV1().Deployments(team).Create(ctx, deployment, asController))
	created, err := client.PolicyV1().PodDisruptionBudgets(team).Create(ctx, budget, asController)
	lab.Must(t, err)
	created.Status = budget.Status
	p.budget = keep(client.PolicyV1().PodDisruptionBudgets(team).UpdateStatus(ctx, created, metav1.UpdateOptions{}))

	template := deployment.Spec.Template
	p.replicaSet = keep(client.AppsV1().ReplicaSets(team).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name + "-6f7c9d8b54", Labels: template.Labels, OwnerReferences: ownedBy(p.deployment)},
		Spec:       appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: deployment.Spec.Selector, Template: template},
	}, asController))

	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.GenerateName, pod.OwnerReferences = p.replicaSet.GetName()+"-", ownedBy(p.replicaSet)
	pod.Name, pod.Spec.NodeName = pod.GenerateName+podToken, node.Name
	pod, err = client.CoreV1().Pods(team).Create(ctx, pod, asController)
	lab.Must(t, err)
	markRunning(pod)
	p.pod = keep(client.CoreV1().Pods(team).UpdateStatus(ctx, pod, asKubelet))

	p.service = keep(client.CoreV1().Services(team).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name, Labels: template.Labels},
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone, Selector: deployment.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Name: "http", Port: 443}},
		},
	}, asController))
	amounts := func(pods, cpu string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pods), corev1.ResourceRequestsCPU: resource.MustParse(cpu)}
	}
	quota, err := client.CoreV1().ResourceQuotas(team).Create(ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: team}, Spec: corev1.ResourceQuotaSpec{Hard: amounts("3000", "3000")},
	}, asController)
	lab.Must(t, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: amounts("1500", "1000")}
	p.quota = keep(client.CoreV1().ResourceQuotas(team).UpdateStatus(ctx, quota, metav1.UpdateOptions{}))
	// The benchmark creates no pod through the API, so nothing calls it.
	webhook := ct.New()
	webhook.Namespace = team
	served := *webhook.Webhook(deployment.Name)
	served.SideEffects, served.AdmissionReviewVersions = new(admissionv1.SideEffectClassNone), []string{"v1"}
	p.webhook = keep(client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: deployment.Name}, Webhooks: []ct.Webhook{served},
	}, asController))
	return p
}

func markRunning(pod *corev1.Pod) {
	now, digest := metav1.Now(), strings.Repeat("5e", 32)
	status := &pod.Status
	status.Phase, status.StartTime, status.HostIP, status.PodIP = corev1.PodRunning, &now, "192.0.2.1", "192.0.2.2"
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, ImageID: container.Image + "@sha256:" + digest, ContainerID: "containerd://" + digest,
			Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
}
