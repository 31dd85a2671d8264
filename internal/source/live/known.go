package live

import (
	"iter"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// known is the objects that a mirror has passed on.
type known interface {
	// find returns nil for a name that it lacks.
	find(namespace, name string) model.Object
	note(entry)
	forget(entry)
	all() iter.Seq[entry]
}

// byName holds objects by namespace and name.
type byName map[string]map[string]model.Object

func (k byName) find(namespace, name string) model.Object { return k[namespace][name] }

func (k byName) note(e entry) {
	if k[e.namespace] == nil {
		k[e.namespace] = map[string]model.Object{}
	}
	k[e.namespace][e.name] = e.object
}

func (k byName) forget(e entry) {
	if delete(k[e.namespace], e.name); len(k[e.namespace]) == 0 {
		delete(k, e.namespace)
	}
}

func (k byName) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for namespace, objects := range k {
			for name, object := range objects {
				if !yield(entry{namespace, name, object}) {
					return
				}
			}
		}
	}
}

// storedPods asks the Store, which is told of every change. Pods are too many to index twice.
type storedPods struct {
	store     *model.Store
	namespace string
}

func (storedPods) note(entry)   {}
func (storedPods) forget(entry) {}

func (k storedPods) find(namespace, name string) model.Object {
	if pod := k.store.Pod(namespace, name); pod != nil {
		return pod
	}
	return nil
}

func (k storedPods) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for _, pod := range k.store.Pods(k.namespace) {
			if !yield(entry{pod.Namespace(), pod.Name, pod}) {
				return
			}
		}
	}
}
