package model

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRevisionIgnoresUpdatesThatNoSnapshotWouldShow(t *testing.T) {
	var converter Converter
	store := NewStore()
	node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady}}}}
	var last Object
	revisionAfterUpdate := func() uint64 {
		next := converter.Convert(node.DeepCopy())
		store.Replace(last, next)
		last = next
		return store.Revision()
	}
	added := revisionAfterUpdate()
	node.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
	if revisionAfterUpdate() != added {
		t.Error("a heartbeat counts as a change")
	}
	node.Spec.Unschedulable = true
	if revisionAfterUpdate() == added {
		t.Error("a cordon does not count as a change")
	}
}
