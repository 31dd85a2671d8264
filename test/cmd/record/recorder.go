package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/source/demo"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// quietTime is how long the watches must be still before a step is taken to be over.
const quietTime = 3 * time.Second

type recorder struct {
	t lab.T

	mu         sync.Mutex
	steps      []demo.Step
	changes    []demo.Change
	latest     map[types.UID][]byte
	lastChange time.Time
}

func record(t lab.T, cluster *lab.Cluster) *recorder {
	r := &recorder{t: t, latest: map[types.UID][]byte{}, lastChange: time.Now()}
	factory := informers.NewSharedInformerFactory(cluster.Client, 0)
	for kind, informer := range map[string]cache.SharedIndexInformer{
		"Node":                       factory.Core().V1().Nodes().Informer(),
		"Pod":                        factory.Core().V1().Pods().Informer(),
		"Event":                      factory.Core().V1().Events().Informer(),
		"Namespace":                  factory.Core().V1().Namespaces().Informer(),
		"PersistentVolume":           factory.Core().V1().PersistentVolumes().Informer(),
		"Deployment.apps":            factory.Apps().V1().Deployments().Informer(),
		"StatefulSet.apps":           factory.Apps().V1().StatefulSets().Informer(),
		"ReplicaSet.apps":            factory.Apps().V1().ReplicaSets().Informer(),
		"PodDisruptionBudget.policy": factory.Policy().V1().PodDisruptionBudgets().Informer(),
	} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { r.note(kind, object, false) },
			UpdateFunc: func(_, object any) { r.note(kind, object, false) },
			DeleteFunc: func(object any) { r.note(kind, object, true) },
		})
		lab.Must(t, err)
	}
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	return r
}

func (r *recorder) note(kind string, object any, deleted bool) {
	kept := trim(object)
	if kept == nil {
		return
	}
	text, err := json.Marshal(kept)
	lab.Must(r.t, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if deleted || !bytes.Equal(text, r.latest[kept.GetUID()]) {
		r.changes = append(r.changes, demo.Change{Kind: kind, UID: kept.GetUID(), Deleted: deleted, Object: text})
		r.latest[kept.GetUID()], r.lastChange = text, time.Now()
	}
}

// trim drops what the model does not read, so that the recording stays small.
func trim(object any) metav1.Object {
	switch o := object.(type) {
	case *corev1.Pod:
		pod := &corev1.Pod{ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec, Status: corev1.PodStatus{Phase: o.Status.Phase}}
		pod.Spec.Containers = nil
		for _, container := range o.Spec.Containers {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Resources: container.Resources})
		}
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(o.Spec.Volumes), func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim == nil
		})
		pod.Status.Conditions = slices.DeleteFunc(slices.Clone(o.Status.Conditions), func(c corev1.PodCondition) bool {
			return c.Type != corev1.PodReady && c.Type != corev1.DisruptionTarget && o.Spec.NodeName != ""
		})
		return pod
	case *corev1.Node:
		node := &corev1.Node{ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec}
		node.Status.Allocatable = o.Status.Allocatable
		for _, c := range o.Status.Conditions {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: c.Type, Status: c.Status})
		}
		return node
	case *corev1.Namespace:
		return &corev1.Namespace{ObjectMeta: trimMeta(o.ObjectMeta)}
	case *corev1.PersistentVolume:
		return &corev1.PersistentVolume{ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
	case *appsv1.Deployment:
		return &appsv1.Deployment{
			ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec,
			Status: appsv1.DeploymentStatus{UpdatedReplicas: o.Status.UpdatedReplicas},
		}
	case *appsv1.StatefulSet:
		return &appsv1.StatefulSet{
			ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec,
			Status: appsv1.StatefulSetStatus{UpdatedReplicas: o.Status.UpdatedReplicas},
		}
	case *appsv1.ReplicaSet:
		return &metav1.PartialObjectMetadata{ObjectMeta: trimMeta(o.ObjectMeta)}
	case *policyv1.PodDisruptionBudget:
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: trimMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
		budget.Status.DisruptedPods, budget.Status.Conditions = nil, nil
		return budget
	case *corev1.Event:
		if o.Action == "Descheduled" {
			return &corev1.Event{
				ObjectMeta: metav1.ObjectMeta{UID: o.UID}, InvolvedObject: corev1.ObjectReference{UID: o.InvolvedObject.UID},
				Type: o.Type, Reason: o.Reason, Action: o.Action, ReportingController: o.ReportingController,
			}
		}
	}
	return nil
}

func trimMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.ManagedFields, meta.ResourceVersion, meta.Generation = nil, "", 0
	return meta
}

func (r *recorder) endStep(title string, featured []string, caption string) {
	lab.Eventually(r.t, "the cluster is still", func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if time.Since(r.lastChange) < quietTime {
			return errors.New("it is changing")
		}
		r.t.Logf("%s: %d changes", title, len(r.changes))
		r.steps = append(r.steps, demo.Step{Title: title, Caption: caption, Featured: featured, Changes: r.changes})
		r.changes = nil
		return nil
	})
}

func (r *recorder) save(path string) {
	var file bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&file, gzip.BestCompression)
	lab.Must(r.t, err)
	lab.Must(r.t, json.NewEncoder(compressed).Encode(r.steps))
	lab.Must(r.t, compressed.Close())
	lab.Must(r.t, os.WriteFile(path, file.Bytes(), 0o644))
}
