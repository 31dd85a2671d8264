package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// entry is a compact object under its name.
type entry struct {
	namespace, name string
	object          model.Object
}

// listItem stands for an API object while a list is being read.
type listItem interface {
	runtime.Object
	metav1.ObjectMetaAccessor
	entry() entry
}

func (e entry) item() listItem {
	if pod, ok := e.object.(*model.Pod); ok {
		return podItem{pod}
	}
	return &e
}

func (e *entry) entry() entry                     { return *e }
func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return e }

func (e *entry) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.namespace, Name: e.name}
}

// podItem takes no memory of its own, which would leave holes all over the heap when the list ends.
type podItem struct {
	pod *model.Pod
}

func (p podItem) entry() entry                     { return entry{p.pod.Namespace(), p.pod.Name, p.pod} }
func (p podItem) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (p podItem) DeepCopyObject() runtime.Object   { return p }

func (p podItem) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.pod.Namespace(), Name: p.pod.Name}
}
