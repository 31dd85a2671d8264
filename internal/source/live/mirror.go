package live

import (
	"reflect"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// mirror is the store of one source's reflector, which alone calls it. It passes each change
// straight on, where an informer would queue it and keep a key and a version for every object.
type mirror struct {
	converter *model.Converter
	apply     func(before, after model.Object)
	known     known
	synced    atomic.Bool
}

// shrink accepts items too, since the reflector hands a list's back.
func (m *mirror) shrink(item any) entry {
	if listed, ok := item.(listItem); ok {
		return listed.entry()
	}
	object := item.(metav1.Object)
	e := entry{object.GetNamespace(), object.GetName(), m.converter.Convert(item)}
	// A second list then takes memory only for what has changed.
	if known := m.known.find(e.namespace, e.name); reflect.DeepEqual(known, e.object) {
		e.object = known
	}
	return e
}

// Transformer lets the reflector shrink a streaming list as it comes.
func (m *mirror) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return m.shrink(item).item(), nil }
}

func (m *mirror) Add(item any) error { return m.Update(item) }

func (m *mirror) Update(item any) error {
	e := m.shrink(item)
	before := m.known.find(e.namespace, e.name)
	if before == e.object {
		return nil
	}
	m.known.note(e)
	m.apply(before, e.object)
	return nil
}

// Delete passes on the object's final state, which may be the only one to say why it went.
func (m *mirror) Delete(item any) error {
	m.remove(m.shrink(item))
	return nil
}

func (m *mirror) remove(e entry) {
	if m.known.find(e.namespace, e.name) != nil {
		m.known.forget(e)
		m.apply(e.object, nil)
	}
}

// Replace takes a whole list. Whatever that lacks has been deleted.
func (m *mirror) Replace(items []any, _ string) error {
	if m.synced.Load() {
		m.removeAllBut(items)
	}
	for _, item := range items {
		if err := m.Update(item); err != nil {
			return err
		}
	}
	m.synced.Store(true)
	return nil
}

func (m *mirror) removeAllBut(items []any) {
	listed := make(map[model.Key]bool, len(items))
	for _, item := range items {
		e := m.shrink(item)
		listed[model.Key{Namespace: e.namespace, Name: e.name}] = true
	}
	for e := range m.known.all() {
		if !listed[model.Key{Namespace: e.namespace, Name: e.name}] {
			m.remove(e)
		}
	}
}

func (m *mirror) Resync() error { return nil }
