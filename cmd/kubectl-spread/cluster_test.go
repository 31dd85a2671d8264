package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"
)

// sketch is a cluster in a few lines. Each raw field is laid over the object that it names.
type sketch struct {
	// Zones have two nodes each, with four CPUs; a, b and c by default.
	Zones     map[string]json.RawMessage
	Workloads []workloadSketch
	Objects   []json.RawMessage
	// OldCommand leaves out the PriorityClasses, which show that a dump asked for every kind.
	OldCommand bool
}

// workloadSketch is a Deployment in shop, labelled app=name, with a soft zone constraint and a PDB that allows 2.
type workloadSketch struct {
	Name, Namespace, Kind, App, Revision string
	// Pods are by zone, or "pending".
	Pods map[string]int
	// PDB is maxUnavailable, or "none". HPA is minReplicas and maxReplicas.
	PDB                             string
	HPA                             []int32
	Pod, Constraint, Object, Budget json.RawMessage
}

type dumpBuilder struct {
	ts    *testscript.TestScript
	items []any
}

// cluster SKETCH... writes the dump of the sketches, joined, to the file c.json.
func writeCluster(ts *testscript.TestScript, _ bool, args []string) {
	b := dumpBuilder{ts: ts}
	zones := map[string]json.RawMessage{"a": nil, "b": nil, "c": nil}
	classes := []string{"system-cluster-critical", "system-node-critical"}
	for _, name := range args {
		var s sketch
		ts.Check(yaml.UnmarshalStrict([]byte(ts.ReadFile(name)), &s))
		maps.Copy(zones, s.Zones)
		if s.OldCommand {
			classes = nil
		}
		for _, w := range s.Workloads {
			b.workload(w)
		}
		for _, object := range s.Objects {
			b.items = append(b.items, object)
		}
	}
	if classes != nil {
		b.add(&metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: "default"}}, nil)
		b.add(&metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}, ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kubernetes"},
		}, nil)
	}
	for _, name := range classes {
		b.add(&metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		}, nil)
	}
	for zone, overlay := range zones {
		b.node(zone, zone+"0", overlay)
		b.node(zone, zone+"1", overlay)
	}
	text, err := json.Marshal(struct {
		metav1.TypeMeta
		Items []any `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, b.items})
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("c.json"), text, 0o600))
}

func (b *dumpBuilder) overlay(object any, overlay json.RawMessage) {
	if overlay != nil {
		b.ts.Check(json.Unmarshal(overlay, object))
	}
}

func (b *dumpBuilder) add(object any, overlay json.RawMessage) {
	b.overlay(object, overlay)
	b.items = append(b.items, object)
}

func (b *dumpBuilder) node(zone, name string, overlay json.RawMessage) {
	node := &corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
	node.Name, node.Labels = name, map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelHostname: name}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourcePods: resource.MustParse("110")}
	b.add(node, overlay)
}

func (w workloadSketch) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.Namespace, Name: name, UID: types.UID(w.Namespace + "/" + name), Labels: map[string]string{"app": w.App}}
}

func (w workloadSketch) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.App}}
}

func (b *dumpBuilder) workload(w workloadSketch) {
	w.Namespace, w.Kind, w.App = cmp.Or(w.Namespace, "shop"), cmp.Or(w.Kind, "Deployment"), cmp.Or(w.App, w.Name)
	w.Revision, w.PDB = cmp.Or(w.Revision, "r1"), cmp.Or(w.PDB, "2")
	var replicas int32
	for _, n := range w.Pods {
		replicas += int32(n)
	}
	// Other kinds are read as metadata, so this shape serves for them too.
	top := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: w.Kind}, ObjectMeta: w.meta(w.Name)}
	if w.Kind == "Job" {
		top.APIVersion = "batch/v1"
	} else if w.Kind != "Deployment" && w.Kind != "StatefulSet" {
		top.APIVersion = "example.com/v1"
	}
	top.Spec.Replicas, top.Status.UpdatedReplicas = new(replicas), replicas
	top.Spec.Selector, top.Spec.Template.Labels = w.selector(), w.selector().MatchLabels
	if w.Kind == "StatefulSet" {
		set := &appsv1.StatefulSet{TypeMeta: top.TypeMeta, ObjectMeta: top.ObjectMeta}
		set.Spec.Replicas, set.Spec.Selector, set.Status.UpdatedReplicas = top.Spec.Replicas, top.Spec.Selector, replicas
		b.add(set, w.Object)
	} else {
		b.add(top, w.Object)
	}
	owner := metav1.NewControllerRef(top, top.GroupVersionKind())
	if w.Kind == "Deployment" {
		set := &appsv1.ReplicaSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ReplicaSet"}, ObjectMeta: w.meta(w.Name + "-" + w.Revision)}
		set.OwnerReferences, owner = []metav1.OwnerReference{*owner}, metav1.NewControllerRef(set, set.GroupVersionKind())
		b.add(set, nil)
	}
	for _, zone := range slices.Sorted(maps.Keys(w.Pods)) {
		for i := range w.Pods[zone] {
			b.pod(w, *owner, zone, i)
		}
	}
	if w.PDB != "none" {
		budget := &policyv1.PodDisruptionBudget{TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}, ObjectMeta: w.meta(w.Name)}
		budget.Spec.Selector, budget.Spec.MaxUnavailable = w.selector(), new(intstr.Parse(w.PDB))
		allowed, err := intstr.GetScaledValueFromIntOrPercent(budget.Spec.MaxUnavailable, int(replicas), true)
		b.ts.Check(err)
		budget.Status = policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: int32(allowed), ExpectedPods: replicas, DesiredHealthy: replicas - int32(allowed)}
		b.add(budget, w.Budget)
	}
	if w.HPA != nil {
		hpa := &autoscalingv2.HorizontalPodAutoscaler{TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"}, ObjectMeta: w.meta(w.Name)}
		hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name = w.Kind, w.Name
		hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas, hpa.Status.CurrentReplicas = &w.HPA[0], w.HPA[1], replicas
		b.add(hpa, nil)
	}
}

func (b *dumpBuilder) pod(w workloadSketch, owner metav1.OwnerReference, zone string, i int) {
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: w.meta(fmt.Sprintf("%s-%s%d", owner.Name, zone, i))}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	if w.Kind == "Deployment" {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = w.Revision
	}
	if string(w.Constraint) != `"none"` {
		c := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: w.selector()}
		b.overlay(&c, w.Constraint)
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{c}
	}
	if zone == "pending" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/6 nodes are available: 4 node(s) didn't match pod topology spread constraints.",
		}}}
	} else {
		pod.Spec.NodeName = fmt.Sprint(zone, i%2)
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	}
	b.add(pod, w.Pod)
}
