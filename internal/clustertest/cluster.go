// Package clustertest builds small clusters for tests, as API objects in the form
// that an API server returns them.
//
//	c := clustertest.New()
//	c.Zones("abc", 2)
//	c.Deployment("web", clustertest.At{"a": 2, "b": 1}, clustertest.Spread())
package clustertest

import (
	"encoding/json"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// The usual topology keys.
const (
	Zone = corev1.LabelTopologyZone
	Host = corev1.LabelHostname
)

// Cluster is a list of API objects. Its methods return what they add, for a test to adjust.
type Cluster struct {
	Objects []metav1.Object
	// Namespace is where the next objects go.
	Namespace string

	places map[string][]string
	owners map[types.UID]metav1.Object
	pods   int
}

// New returns an empty cluster whose objects go in the namespace shop.
func New() *Cluster {
	return &Cluster{Namespace: "shop", places: map[string][]string{}, owners: map[types.UID]metav1.Object{}}
}

// Add adds any object, and gives it a UID.
func Add[O interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}](c *Cluster, apiVersion, kind string, object O) O {
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
	object.SetUID(uid(kind, object.GetNamespace(), object.GetName()))
	c.Objects = append(c.Objects, object)
	return object
}

func uid(kind, namespace, name string) types.UID {
	return types.UID(kind + "/" + namespace + "/" + name)
}

// Node adds a Ready node. An empty zone leaves the label out.
func (c *Cluster) Node(name, zone string, changes ...func(*corev1.Node)) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{Host: name}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	if zone != "" {
		node.Labels[Zone] = zone
		c.places[zone] = append(c.places[zone], name)
	}
	for _, change := range changes {
		change(node)
	}
	return Add(c, "v1", "Node", node)
}

// Zones adds nodes to one zone for each letter: a0, a1, b0 and so on.
func (c *Cluster) Zones(letters string, each int, changes ...func(*corev1.Node)) {
	for _, zone := range letters {
		for i := range each {
			c.Node(fmt.Sprintf("%c%d", zone, i), string(zone), changes...)
		}
	}
}

// Labelled labels a node.
func Labelled(key, value string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Labels[key] = value }
}

// Tainted gives a node a NoSchedule taint.
func Tainted(key string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

// Cordoned cordons a node.
func Cordoned(n *corev1.Node) {
	n.Spec.Unschedulable = true
	Tainted(corev1.TaintNodeUnschedulable)(n)
}

// NotReady makes a node unreachable.
func NotReady(n *corev1.Node) {
	n.Status.Conditions[0].Status = corev1.ConditionUnknown
	Tainted(corev1.TaintNodeUnreachable)(n)
}

// Budget adds a PodDisruptionBudget for the pods labelled app=name, with the status
// that it has when all of the expected pods are healthy.
func (c *Cluster) Budget(name, maxUnavailable string, expected int) *policyv1.PodDisruptionBudget {
	limit := intstr.Parse(maxUnavailable)
	allowed, err := intstr.GetScaledValueFromIntOrPercent(&limit, expected, true)
	if err != nil {
		panic(err)
	}
	return Add(c, "policy/v1", "PodDisruptionBudget", &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: Selector("app", name), MaxUnavailable: &limit},
		Status: policyv1.PodDisruptionBudgetStatus{
			DisruptionsAllowed: int32(allowed), ExpectedPods: int32(expected), CurrentHealthy: int32(expected), DesiredHealthy: int32(expected - allowed),
		},
	})
}

// Autoscaler adds a HorizontalPodAutoscaler for the Deployment of that name.
func (c *Cluster) Autoscaler(name string, fewest int32) *autoscalingv2.HorizontalPodAutoscaler {
	return Add(c, "autoscaling/v2", "HorizontalPodAutoscaler", &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: name},
			MinReplicas:    &fewest, MaxReplicas: 100,
		},
	})
}

// UsesCPU is an autoscaler's current metrics, in percent of requests.
func UsesCPU(percent int32) []autoscalingv2.MetricStatus {
	return []autoscalingv2.MetricStatus{{
		Type:     autoscalingv2.ResourceMetricSourceType,
		Resource: &autoscalingv2.ResourceMetricStatus{Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: &percent}},
	}}
}

// Pin gives the pod a volume that only nodes with one of the values of the key can mount.
func (c *Cluster) Pin(pod *corev1.Pod, key string, values ...string) *corev1.PersistentVolume {
	claim := "data-" + pod.Name
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}}
	return Add(c, "v1", "PersistentVolume", &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pv-" + pod.Name},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef:     &corev1.ObjectReference{Namespace: pod.Namespace, Name: claim},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: nodeSelector(key, corev1.NodeSelectorOpIn, values)},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	})
}

// PinAll gives each pod a volume in the domain of the key that it runs in.
func (c *Cluster) PinAll(pods []*corev1.Pod, key string) {
	for _, pod := range pods {
		i := slices.IndexFunc(c.Objects, func(o metav1.Object) bool { return o.GetUID() == uid("Node", "", pod.Spec.NodeName) })
		c.Pin(pod, key, c.Objects[i].GetLabels()[key])
	}
}

// Selector matches one label.
func Selector(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

// Store converts the cluster with all its detail.
func (c *Cluster) Store() *model.Store {
	converter, store := model.Converter{Detail: true}, model.NewStore()
	for _, object := range c.Objects {
		store.Replace(nil, converter.Convert(object))
	}
	return store
}

// JSON is the cluster as kubectl get -o json prints it.
func (c *Cluster) JSON() []byte {
	text, err := json.MarshalIndent(struct {
		APIVersion string          `json:"apiVersion"`
		Items      []metav1.Object `json:"items"`
		Kind       string          `json:"kind"`
		Metadata   metav1.ListMeta `json:"metadata"`
	}{APIVersion: "v1", Items: c.Objects, Kind: "List"}, "", "    ")
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}
