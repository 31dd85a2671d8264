package model

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// NodePoolObject is the part of Karpenter's NodePool that says which nodes it may add.
type NodePoolObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   NodePoolSpec   `json:"spec"`
	Status NodePoolStatus `json:"status,omitzero"`
}

// NodePoolSpec is that of a NodePoolObject.
type NodePoolSpec struct {
	Template struct {
		Metadata struct {
			Labels map[string]string `json:"labels,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
			Taints       []corev1.Taint                   `json:"taints,omitempty"`
		} `json:"spec"`
	} `json:"template"`
	Disruption struct {
		Budgets []NodePoolBudget `json:"budgets,omitempty"`
	} `json:"disruption,omitzero"`
	Limits   corev1.ResourceList `json:"limits,omitempty"`
	Weight   int                 `json:"weight,omitempty"`
	Replicas *int                `json:"replicas,omitempty"`
}

// NodePoolBudget bounds the nodes that Karpenter disrupts at once: always if it has no schedule, and for any reason if it names none.
type NodePoolBudget struct {
	Nodes    intstr.IntOrString `json:"nodes"`
	Schedule string             `json:"schedule,omitempty"`
	Reasons  []string           `json:"reasons,omitempty"`
}

func (b NodePoolBudget) forbidsDrift() bool {
	return strings.TrimSuffix(b.Nodes.String(), "%") == "0" && b.Schedule == "" && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, "Drifted"))
}

// NodePoolStatus is that of a NodePoolObject.
type NodePoolStatus struct {
	Resources  corev1.ResourceList `json:"resources,omitempty"`
	Conditions []metav1.Condition  `json:"conditions,omitempty"`
}

// DeepCopyObject lets the type stand as a Kind's Example.
func (o *NodePoolObject) DeepCopyObject() runtime.Object {
	// Neither step can fail for this type.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	copied := new(NodePoolObject)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, copied)
	return copied
}

// ResourceNodes is the limit of a pool that counts its nodes.
const ResourceNodes corev1.ResourceName = "nodes"

// NodePool is one of Karpenter's.
type NodePool struct {
	Name string
	// Requirements has the labels of its template too, and its own name.
	Requirements []corev1.NodeSelectorRequirement
	// Taints and Preferences are as in Node. Startup taints are left out, as pods need not tolerate them.
	Taints, Preferences []corev1.Taint
	// Limits may be 0, and Used is what counts against them. Both are in thousandths.
	Limits, Used map[corev1.ResourceName]int64
	Weight       int
	// Idle says that Karpenter adds no node to it for a pod: it is static, not ready or being deleted.
	Idle bool
	// Frozen says that its budgets never let Karpenter replace a node that has drifted.
	Frozen bool
}

func nodePool(o *NodePoolObject) *NodePool {
	template := &o.Spec.Template
	ready := meta.FindStatusCondition(o.Status.Conditions, "Ready")
	pool := &NodePool{
		Name: o.Name, Requirements: slices.Clip(template.Spec.Requirements), Weight: o.Spec.Weight,
		Limits: map[corev1.ResourceName]int64{}, Used: map[corev1.ResourceName]int64{},
		Idle: o.Spec.Replicas != nil || o.DeletionTimestamp != nil || ready != nil && ready.Status != metav1.ConditionTrue,
	}
	pool.Frozen = slices.ContainsFunc(o.Spec.Disruption.Budgets, NodePoolBudget.forbidsDrift)
	fixed := labels.Merge(template.Metadata.Labels, labels.Set{catalog.KarpenterPoolLabel: o.Name})
	for _, key := range slices.Sorted(maps.Keys(fixed)) {
		pool.Requirements = append(pool.Requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{fixed[key]}})
	}
	pool.Taints, pool.Preferences = byEffect(template.Spec.Taints)
	for name, limit := range o.Spec.Limits {
		pool.Limits[name], pool.Used[name] = milli(name, limit), milli(name, o.Status.Resources[name])
	}
	return pool
}

// unstructuredNodePool is for a live cluster, which has checked the object against its schema.
func unstructuredNodePool(o *unstructured.Unstructured) *NodePool {
	var typed NodePoolObject
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed); err != nil {
		return &NodePool{Name: o.GetName(), Idle: true}
	}
	return nodePool(&typed)
}

// HasKarpenterNodes says whether Karpenter made some of the nodes.
func (s *Snapshot) HasKarpenterNodes() bool {
	return slices.ContainsFunc(s.Nodes, func(node *Node) bool { return node.NodePool() != "" })
}

func (p *NodePool) put(s *Store)    { s.nodePools[p.Name] = p }
func (p *NodePool) remove(s *Store) { delete(s.nodePools, p.Name) }
