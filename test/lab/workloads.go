package lab

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

// FleetNamespace holds the fleet.
const FleetNamespace = "shop"

// Fleet gives the replicas of the fleet's Deployments: 500, 300 and 200 at scale 1.
func Fleet(scale float64) map[string]int {
	scaled := func(replicas float64) int { return int(math.Round(replicas * scale)) }
	return map[string]int{"web": scaled(500), "api": scaled(300), "worker": scaled(200)}
}

// CreateFleet adds seven nodes to each of the Zones, then the Fleet with soft zone
// constraints and budgets of 10%, and waits until it is ready. Each change is
// applied to each Deployment before it is created. A smaller fleet has larger pods, so that
// from a scale of 0.1 it asks for 45% of the CPU, and for 67% of what a drain leaves.
func (c *Cluster) CreateFleet(scale float64, changes ...func(*appsv1.Deployment)) {
	c.t.Helper()
	c.AddNodes(7, Zones()...)
	c.CreateNamespace(FleetNamespace)
	for name, replicas := range Fleet(scale) {
		deployment := Deployment(FleetNamespace, name, replicas)
		deployment.Spec.Template.Spec.Containers[0].Resources = Requests(int(podMilliCPU / max(scale, 0.1)))
		for _, change := range changes {
			change(deployment)
		}
		c.Create(deployment, Budget(FleetNamespace, name, "10%"))
	}
	c.Settle()
}

func appSelector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// podMilliCPU is enough for free room to weigh against the constraint in the scheduler's score, as on a real cluster.
const podMilliCPU = 300

// Requests asks for some CPU, and 2Gi of memory for each core.
func Requests(milliCPU int) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(milliCPU), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(2*milliCPU)<<20, resource.BinarySI),
	}}
}

// PodTemplate is labelled app=name, and has a soft zone constraint with maxSkew 1.
func PodTemplate(name string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "app:1", Resources: Requests(podMilliCPU)}},
			TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: appSelector(name),
			}},
		},
	}
}

// Deployment runs PodTemplate, and is labelled app=name.
func Deployment(namespace, name string, replicas int) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: appSelector(name), Template: PodTemplate(name)},
	}
}

// StatefulSet runs PodTemplate, and is labelled app=name.
func StatefulSet(namespace, name string, replicas int) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name}},
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(replicas)), Selector: appSelector(name), Template: PodTemplate(name)},
	}
}

// Budget covers the pods labelled app=name. maxUnavailable is a number or a percentage.
func Budget(namespace, name, maxUnavailable string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: appSelector(name), MaxUnavailable: new(intstr.Parse(maxUnavailable))},
	}
}

// Create creates objects of built-in kinds.
func (c *Cluster) Create(objects ...runtime.Object) {
	c.t.Helper()
	client, err := dynamic.NewForConfig(c.Config)
	Must(c.t, err)
	for _, object := range objects {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		Must(c.t, err)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		Must(c.t, err)
		body := &unstructured.Unstructured{Object: fields}
		body.SetGroupVersionKind(kinds[0])
		plural, _ := meta.UnsafeGuessKindToResource(kinds[0])
		_, err = client.Resource(plural).Namespace(body.GetNamespace()).Create(c.t.Context(), body, metav1.CreateOptions{})
		Must(c.t, err)
	}
}

// CreateNamespace creates a namespace, and waits until it admits pods.
func (c *Cluster) CreateNamespace(name string) {
	c.t.Helper()
	c.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	if !c.options.APIServerOnly {
		Eventually(c.t, name+" has a ServiceAccount", func() error { return c.defaultServiceAccount(name) })
	}
}

func (c *Cluster) defaultServiceAccount(namespace string) error {
	_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(c.t.Context(), "default", metav1.GetOptions{})
	return err
}

// Pods lists the pods labelled app=name, or all of the namespace's if name is empty.
func (c *Cluster) Pods(namespace, name string) []corev1.Pod {
	c.t.Helper()
	var options metav1.ListOptions
	if name != "" {
		options.LabelSelector = "app=" + name
	}
	pods, err := c.Client.CoreV1().Pods(namespace).List(c.t.Context(), options)
	Must(c.t, err)
	return pods.Items
}

// Unschedulable says whether the scheduler has refused the pod, with a message that has these words.
func Unschedulable(pod *corev1.Pod, words string) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Reason == corev1.PodReasonUnschedulable && strings.Contains(c.Message, words)
	})
}

// PodsByZone counts the running pods labelled app=name in each zone that has a node.
func (c *Cluster) PodsByZone(namespace, name string) map[string]int {
	c.t.Helper()
	nodes, err := c.Client.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})
	Must(c.t, err)
	zoneOf, counts := map[string]string{}, map[string]int{}
	for _, node := range nodes.Items {
		zoneOf[node.Name] = node.Labels[corev1.LabelTopologyZone]
		counts[zoneOf[node.Name]] = 0
	}
	for _, pod := range c.Pods(namespace, name) {
		if running(&pod) {
			counts[zoneOf[pod.Spec.NodeName]]++
		}
	}
	return counts
}

func running(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

// Evict calls the eviction API for one pod. A refusal is the error.
func (c *Cluster) Evict(namespace, pod string) error {
	return c.Client.CoreV1().Pods(namespace).EvictV1(c.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod}})
}

// Settle waits until every Deployment and StatefulSet has rolled out with all
// its pods running, and no budget is still waiting for an evicted pod.
func (c *Cluster) Settle() {
	c.t.Helper()
	c.SettleNamespace(metav1.NamespaceAll)
}

// SettleNamespace is Settle for one namespace.
func (c *Cluster) SettleNamespace(namespace string) {
	c.t.Helper()
	// A thousand pods can outlast Patience on a busy machine, so only a standstill is held to it.
	state, since := "", time.Now()
	Within(c.t, 4*Patience, "the workloads have settled", func() error {
		err := c.settled(namespace)
		switch {
		case err == nil:
		case err.Error() != state:
			state, since = err.Error(), time.Now()
		case time.Since(since) > Patience:
			c.t.Fatalf("the workloads have stopped short of settling: %v", err)
		}
		return err
	})
}

func (c *Cluster) settled(namespace string) error {
	ctx, all := c.t.Context(), metav1.ListOptions{}
	// A status can lag behind an eviction, so the pods are counted too.
	pods, podsErr := c.Client.CoreV1().Pods(namespace).List(ctx, all)
	deployments, deploymentsErr := c.Client.AppsV1().Deployments(namespace).List(ctx, all)
	sets, setsErr := c.Client.AppsV1().StatefulSets(namespace).List(ctx, all)
	budgets, budgetsErr := c.Client.PolicyV1().PodDisruptionBudgets(namespace).List(ctx, all)
	if err := errors.Join(podsErr, deploymentsErr, setsErr, budgetsErr); err != nil {
		return err
	}
	runningPods := map[[2]string]int32{}
	for _, pod := range pods.Items {
		if running(&pod) {
			runningPods[[2]string{pod.Namespace, workloadOf(&pod.ObjectMeta)}]++
		}
	}
	var problems []error
	// While the last new pod starts, an old one makes up every other number. Only the total shows it.
	check := func(workload metav1.ObjectMeta, observed int64, want, total, updated, ready int32) {
		got := runningPods[[2]string{workload.Namespace, workload.Name}]
		if observed != workload.Generation || got != want || total != want || updated != want || ready != want {
			problems = append(problems, fmt.Errorf("%s wants %d pods and has %d: %d run, %d are up to date, %d are ready",
				workload.Name, want, total, got, updated, ready))
		}
	}
	for _, d := range deployments.Items {
		check(d.ObjectMeta, d.Status.ObservedGeneration, *d.Spec.Replicas, d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas)
	}
	for _, s := range sets.Items {
		check(s.ObjectMeta, s.Status.ObservedGeneration, *s.Spec.Replicas, s.Status.Replicas, s.Status.UpdatedReplicas, s.Status.ReadyReplicas)
	}
	for _, b := range budgets.Items {
		if b.Status.ObservedGeneration != b.Generation || len(b.Status.DisruptedPods) > 0 || b.Status.CurrentHealthy < b.Status.ExpectedPods {
			problems = append(problems, fmt.Errorf("the budget %s counts %d healthy pods of %d", b.Name, b.Status.CurrentHealthy, b.Status.ExpectedPods))
		}
	}
	return errors.Join(problems...)
}
