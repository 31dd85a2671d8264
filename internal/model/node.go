package model

import (
	"cmp"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Node is what placement depends on.
type Node struct {
	Name   string
	Labels map[string]string
	// Taints holds those that keep pods away: NoSchedule and NoExecute.
	Taints []corev1.Taint
	// Preferences holds the PreferNoSchedule taints.
	Preferences []corev1.Taint
	// Room is what it offers to pods, sorted by resource.
	Room []Request
	// Capacity is what it counts for against the limits of a NodePool.
	Capacity []Request
	Ready    bool
	Cordoned bool
	// OutSince is when it stopped being ready or, if it is ready, was cordoned. It is zero if the node does not say.
	OutSince time.Time
	// Virtual says that a virtual kubelet stands for many machines.
	Virtual bool
	// DoNotDisrupt asks Karpenter to leave it in place.
	DoNotDisrupt bool

	// name keeps the one copy of Name that its pods share.
	name unique.Handle[string]
}

func node(o *corev1.Node) *Node {
	name := unique.Make(o.Name)
	node := &Node{Name: name.Value(), name: name, Labels: interned(o.Labels), Cordoned: o.Spec.Unschedulable, Room: amounts(o.Status.Allocatable)}
	node.Virtual = o.Labels["type"] == "virtual-kubelet"
	for _, taint := range o.Spec.Taints {
		node.Virtual = node.Virtual || taint.Key == "virtual-kubelet.io/provider"
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			node.OutSince = taint.TimeAdded.UTC()
		}
	}
	node.Taints, node.Preferences = byEffect(o.Spec.Taints)
	if node.NodePool() != "" {
		node.Capacity, node.DoNotDisrupt = amounts(o.Status.Capacity), o.Annotations["karpenter.sh/do-not-disrupt"] == "true"
	}
	for _, condition := range o.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			if node.Ready = condition.Status == corev1.ConditionTrue; !node.Ready {
				node.OutSince = condition.LastTransitionTime.UTC()
			}
		}
	}
	return node
}

func byEffect(all []corev1.Taint) (taints, preferences []corev1.Taint) {
	for _, taint := range all {
		taint.TimeAdded = nil
		switch taint.Effect {
		case corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute:
			taints = append(taints, taint)
		case corev1.TaintEffectPreferNoSchedule:
			preferences = append(preferences, taint)
		}
	}
	return taints, preferences
}

// NodePool names the pool in which Karpenter made the node, or is empty.
func (n *Node) NodePool() string {
	return cmp.Or(n.Labels[catalog.KarpenterPoolLabel], n.Labels[catalog.KarpenterProvisionerLabel])
}
