package model

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

// Reference points to a controller in the same namespace.
type Reference struct {
	Group, Kind, Name string
	UID               types.UID
}

// spreads says whether such a controller keeps replicas that ought to be spread.
// Pods that run once or on every node are not, whichever API group defines them.
func (r Reference) spreads() bool {
	return r.Kind != "" && r.Kind != "DaemonSet" && r.Kind != "Job" && r.Kind != "CronJob"
}

// Intermediate says whether the workload is this controller's own controller, if it has one.
func (r Reference) Intermediate() bool {
	return r.is("apps", "ReplicaSet") || r.is("batch", "Job")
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
	Detail          *OwnerDetail
}

// Namespace is the metadata of a namespace.
type Namespace struct {
	Name   string
	Labels map[string]string
	Muted  bool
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

// Workload finds the workload of the template's pods, and the UID of its object.
// The owner is the pods' controller, or nil when that is not known.
func (t *Template) Workload(owner *Owner) (Workload, types.UID) {
	top := t.Controller
	if owner != nil && top.Intermediate() && owner.Controller.Kind != "" {
		top = owner.Controller
	}
	workload := Workload{Namespace: t.Namespace, Name: top.Name, Type: top.Kind}
	switch {
	case t.Static:
		workload.Name, workload.Type = "", "staticpod"
	case top.Kind == "":
		workload.Type = "barepod"
	case top.is("batch", "Job"):
		workload.Name, workload.Type = "", "job"
	case top.Group == "apps":
		workload.Type = strings.ToLower(top.Kind)
	}
	return workload, top.UID
}

func (c *Converter) owner(meta *metav1.ObjectMeta, detail *OwnerDetail) *Owner {
	owner := &Owner{
		UID: meta.UID, Namespace: meta.Namespace, Name: meta.Name,
		Controller: controller(meta), Labels: c.shareLabels(meta.Labels), Muted: muted(meta),
	}
	if c.Detail {
		owner.Detail = detail
	}
	return owner
}

func controller(meta *metav1.ObjectMeta) Reference {
	ref := metav1.GetControllerOfNoCopy(meta)
	if ref == nil {
		return Reference{}
	}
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
