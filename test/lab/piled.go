package lab

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Piled is a made-up dump, for text or sizes that a running cluster would not give.
// It has one node in each zone, and every pod is in the first.
type Piled struct {
	Zones     []string
	Workloads []metav1.ObjectMeta
	// Kind is that of the workloads, and TopologyKey that of their constraints.
	Kind, TopologyKey string
	// Pods is the number in each workload.
	Pods int
}

// ManyWorkloads has workloads of one pod, from app-0000, with 50 in each namespace from team-00.
func ManyWorkloads(count int) Piled {
	p := Piled{Zones: Zones(), Kind: "CloneSet", TopologyKey: corev1.LabelTopologyZone, Pods: 1}
	for i := range count {
		p.Workloads = append(p.Workloads, metav1.ObjectMeta{Namespace: fmt.Sprintf("team-%02d", i/50), Name: fmt.Sprintf("app-%04d", i)})
	}
	return p
}

// Write saves the dump and returns its path.
func (p Piled) Write(t T) string {
	t.Helper()
	var items []any
	for _, zone := range p.Zones {
		node := Node(zone, zone)
		node.TypeMeta, node.Labels[p.TopologyKey] = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, zone
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		items = append(items, node)
	}
	for i, workload := range p.Workloads {
		for n := range p.Pods {
			template := PodTemplate(fmt.Sprint("app-", i))
			pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Status.Phase = workload.Namespace, fmt.Sprint(i, "-", n), p.Zones[0], corev1.PodRunning
			pod.Spec.TopologySpreadConstraints[0].TopologyKey = p.TopologyKey
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: p.Kind, Name: workload.Name, Controller: new(true)}}
			items = append(items, pod)
		}
	}
	text, err := json.Marshal(items)
	Must(t, err)
	return WriteFile(t, "cluster.json", string(text))
}
