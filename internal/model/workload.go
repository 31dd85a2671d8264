package model

import (
	"cmp"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Reference points to a controller in the same namespace.
type Reference struct {
	Group, Kind, Name string
	UID               types.UID
}

// Intermediate says whether the workload is this controller's own controller, if it has one.
func (r Reference) Intermediate() bool {
	return r.is("apps", "ReplicaSet") || r.is("", "ReplicationController") || r.is("batch", "Job")
}

// KeepsReplicas says whether the controller is a ReplicaSet, ReplicationController or StatefulSet.
func (r Reference) KeepsReplicas() bool {
	return r.is("apps", "ReplicaSet") || r.is("", "ReplicationController") || r.is("apps", "StatefulSet")
}

func (r Reference) is(group, kind string) bool {
	return r.Group == group && r.Kind == kind
}

// Owner is the metadata of an object that controls pods, directly or not.
type Owner struct {
	UID             types.UID
	Namespace, Name string
	Controller      Reference
	Labels          *Labels
	Muted           bool
	// Mute, MinReady and Needs are the annotations, as written.
	Mute, MinReady, Needs string
	// Replicas is how many pods its workload wants, or 0 when that is not known.
	Replicas int
	// Template is that of a ReplicaSet with no controller. Only such a one's can have changed since its pods were made.
	Template PodTemplate
	// AwaitsFailure says that a Job replaces a pod only once that has failed, and not when its deletion starts.
	AwaitsFailure bool
	// Detail is nil for an object of which only the metadata was read.
	Detail *WorkloadSpec
}

// WantsPods gives the workload of a Deployment or StatefulSet that was read whole and wants a pod or more.
func (o *Owner) WantsPods() (Workload, bool) {
	if o.Detail == nil || o.Detail.Replicas == 0 || o.Detail.Deleting {
		return Workload{}, false
	}
	return Workload{Namespace: o.Namespace, Name: o.Name, Type: o.Detail.Type}, true
}

// Namespace is the metadata of a namespace.
type Namespace struct {
	Name   string
	Labels map[string]string
	Muted  bool
	// Mute is the annotation, as written.
	Mute string
}

// Workload names a workload as the metrics' labels do.
type Workload struct {
	Namespace string
	// Name is empty where pods are summed per namespace: one-off Jobs, bare and static pods.
	Name string
	Type string
}

// Compare orders workloads by namespace, name and type.
func (w Workload) Compare(other Workload) int {
	switch {
	case w.Namespace != other.Namespace:
		return strings.Compare(w.Namespace, other.Namespace)
	case w.Name != other.Name:
		return strings.Compare(w.Name, other.Name)
	}
	return strings.Compare(w.Type, other.Type)
}

// TopController is the pods' controller or, for a ReplicaSet or the like, the controller of that.
// The owner is as for Workload.
func (t *Template) TopController(owner *Owner) Reference {
	if owner != nil && t.Controller.Intermediate() && owner.Controller.Kind != "" {
		return owner.Controller
	}
	return t.Controller
}

// NamesakeDeployment is the Deployment that would have given the pods' ReplicaSet its name. Only the ReplicaSet can confirm it.
func (t *Template) NamesakeDeployment() (Workload, bool) {
	dash := strings.LastIndexByte(t.Controller.Name, '-')
	if dash < 0 || !t.Controller.is("apps", "ReplicaSet") {
		return Workload{}, false
	}
	return Workload{Namespace: t.Namespace, Name: t.Controller.Name[:dash], Type: "deployment"}, true
}

// Workload finds the workload of the template's pods, and the UID of its object.
// The owner is the pods' controller, or nil when that is not known.
func (t *Template) Workload(owner *Owner) (Workload, types.UID) {
	top := t.TopController(owner)
	workload := Workload{Namespace: t.Namespace, Name: top.Name, Type: top.Kind}
	switch {
	case t.Static:
		workload.Name, workload.Type = "", "staticpod"
	case top.Kind == "":
		workload.Type = "barepod"
	case top.is("batch", "Job"), t.RunsOnce && !t.Controller.is("batch", "Job") && top.Kind != "CronJob":
		workload.Name, workload.Type = "", "job"
	case top.Group == "apps":
		workload.Type = strings.ToLower(top.Kind)
	}
	return workload, top.UID
}

func (c *Converter) owner(meta *metav1.ObjectMeta, detail *WorkloadSpec) *Owner {
	owner := &Owner{
		UID: meta.UID, Namespace: meta.Namespace, Name: meta.Name,
		Controller: controller(meta), Labels: c.shareLabels(meta.Labels), Muted: muted(meta),
		Mute: meta.Annotations[catalog.MuteAnnotation], MinReady: meta.Annotations[catalog.MinReadyAnnotation],
		Needs: meta.Annotations[catalog.NeedsAnnotation], Replicas: desiredReplicas(meta), Detail: detail,
	}
	if detail != nil {
		owner.Replicas = detail.Replicas
	}
	return owner
}

func (c *Converter) replicaSet(o *appsv1.ReplicaSet) *Owner {
	owner := c.owner(&o.ObjectMeta, nil)
	if owner.Controller.Kind == "" && len(o.Spec.Template.Spec.Containers) > 0 {
		owner.Template = NewPodTemplate(&o.Spec.Template)
	}
	return owner
}

func (c *Converter) job(o *batchv1.Job) *Owner {
	owner := c.owner(&o.ObjectMeta, nil)
	owner.AwaitsFailure = o.Spec.PodFailurePolicy != nil || ptr.Deref(o.Spec.PodReplacementPolicy, "") == batchv1.Failed
	return owner
}

func controller(meta *metav1.ObjectMeta) Reference {
	ref := metav1.GetControllerOfNoCopy(meta)
	if ref == nil {
		return Reference{}
	}
	return reference(ref)
}

func reference(ref *metav1.OwnerReference) Reference {
	// The API server does not validate these two, and they become label values.
	return Reference{
		Group: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group,
		Kind:  strings.ToValidUTF8(ref.Kind, "\uFFFD"),
		Name:  strings.ToValidUTF8(ref.Name, "\uFFFD"),
		UID:   ref.UID,
	}
}

func muted(meta *metav1.ObjectMeta) bool {
	return meta.Annotations[catalog.MuteAnnotation] == "true"
}

// desiredReplicas reads what a Deployment or Argo Rollout notes on its ReplicaSets, so that metadata is enough.
func desiredReplicas(meta *metav1.ObjectMeta) int {
	replicas, _ := strconv.Atoi(cmp.Or(
		meta.Annotations["deployment.kubernetes.io/desired-replicas"], meta.Annotations["rollout.argoproj.io/desired-replicas"]))
	return replicas
}
