// Package model holds a cluster as compact values. API objects go in through a
// Converter; a Store keeps the results and hands out Snapshots.
//
// Values are never changed once made, so they are shared freely between pods,
// snapshots and goroutines.
package model

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Object is the compact form of an API object.
type Object interface {
	put(*Store)
	remove(*Store)
}

// Converter turns API objects into Objects. It is safe for concurrent use, and
// its zero value keeps only what the metrics need.
type Converter struct {
	// Detail also keeps what plans need of bound pods.
	Detail bool

	labels     shared[Labels]
	rules      shared[Rules]
	templates  shared[Template]
	scheduling shared[Scheduling]
}

// Convert returns the compact form of an API object, or nil for a type that the
// model has no use for. The result may share memory with the object.
func (c *Converter) Convert(object any) Object {
	switch o := object.(type) {
	case *corev1.Pod:
		return c.pod(o)
	case *corev1.Node:
		return node(o)
	case *NodePoolObject:
		return nodePool(o)
	case *unstructured.Unstructured:
		return unstructuredNodePool(o)
	case *corev1.Namespace:
		return &Namespace{Name: o.Name, Labels: o.Labels, Muted: muted(&o.ObjectMeta), Mute: o.Annotations[catalog.MuteAnnotation]}
	case *corev1.PersistentVolume:
		return volume(o)
	case *corev1.Event:
		return event(o)
	case *policyv1.PodDisruptionBudget:
		return budget(o)
	case *metav1.PartialObjectMetadata:
		return c.owner(&o.ObjectMeta, nil)
	case *appsv1.Deployment:
		return c.owner(&o.ObjectMeta, deploymentSpec(o))
	case *appsv1.StatefulSet:
		return c.owner(&o.ObjectMeta, statefulSetSpec(o))
	case *appsv1.ReplicaSet:
		return c.replicaSet(o)
	case *batchv1.Job:
		return c.job(o)
	case *appsv1.ControllerRevision:
		return controllerRevision(o)
	case *corev1.PersistentVolumeClaim:
		return claim(o)
	case *storagev1.CSINode:
		return csiNode(o)
	case *schedulingv1.PriorityClass:
		return priorityClass(o)
	case *corev1.Service:
		return service(o)
	case *corev1.ResourceQuota:
		return resourceQuota(o)
	case *corev1.LimitRange:
		return NewLimitRange(Key{o.Namespace, o.Name}, o.Spec)
	case *nodev1.RuntimeClass:
		return runtimeClass(o)
	case *admissionv1.MutatingWebhookConfiguration:
		return mutatingWebhooks(o)
	case *admissionv1.ValidatingWebhookConfiguration:
		return validatingWebhooks(ValidatingWebhooks, o.Name, o.Webhooks)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return autoscaler(o)
	}
	return nil
}
