package model

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// Key names an object in a namespace.
type Key struct {
	Namespace, Name string
}

// Compare orders keys by namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(strings.Compare(k.Namespace, other.Namespace), strings.Compare(k.Name, other.Name))
}

// String is NAMESPACE/NAME.
func (k Key) String() string {
	return k.Namespace + "/" + k.Name
}

// Snapshot is a cluster at one moment. Its lists are in no order.
type Snapshot struct {
	Nodes       []*Node
	NodePools   map[string]*NodePool
	Pods        []*Pod
	Budgets     []*Budget
	Volumes     []*Volume
	Autoscalers []*Autoscaler
	Owners      map[types.UID]*Owner
	Namespaces  map[string]*Namespace

	Claims              map[Key]*Claim
	CSINodes            map[string]*CSINode
	ControllerRevisions map[Key]*ControllerRevision
	PriorityClasses     map[string]*PriorityClass

	Services              map[Key]*Service
	ResourceQuotas        map[Key]*ResourceQuota
	LimitRanges           map[Key]*LimitRange
	RuntimeClasses        map[string]*RuntimeClass
	WebhookConfigurations map[string]*WebhookConfiguration

	// Scope has the namespaces that its source was to read, and Gaps what that could not.
	Scope Scope
	Gaps  []Gap
}

// WorkloadOf finds the workload of a template's pods, and the UID of its object.
func (s *Snapshot) WorkloadOf(t *Template) (Workload, types.UID) {
	return t.Workload(s.Owners[t.Controller.UID])
}

// Store keeps the latest of each object. It is safe for concurrent use. Objects
// refer to each other only by name or UID, so they may arrive in any order.
type Store struct {
	mu        sync.RWMutex
	revision  uint64
	nodes     map[string]*Node
	nodePools map[string]*NodePool
	// pods are by namespace and in the order of their names, so that a snapshot has like pods together
	// and two snapshots compare quickly.
	pods        map[string]*btree.BTree[*Pod]
	budgets     map[Key]*Budget
	volumes     map[string]*Volume
	autoscalers map[Key]*Autoscaler
	owners      map[types.UID]*Owner
	namespaces  map[string]*Namespace

	claims              map[Key]*Claim
	csiNodes            map[string]*CSINode
	controllerRevisions map[Key]*ControllerRevision
	priorityClasses     map[string]*PriorityClass

	services              map[Key]*Service
	resourceQuotas        map[Key]*ResourceQuota
	limitRanges           map[Key]*LimitRange
	runtimeClasses        map[string]*RuntimeClass
	webhookConfigurations map[string]*WebhookConfiguration
}

// NewStore returns an empty Store.
func NewStore() *Store {
	return &Store{
		nodePools: map[string]*NodePool{},
		nodes:     map[string]*Node{}, pods: map[string]*btree.BTree[*Pod]{}, budgets: map[Key]*Budget{}, volumes: map[string]*Volume{},
		autoscalers: map[Key]*Autoscaler{}, owners: map[types.UID]*Owner{}, namespaces: map[string]*Namespace{},
		claims: map[Key]*Claim{}, csiNodes: map[string]*CSINode{},
		controllerRevisions: map[Key]*ControllerRevision{}, priorityClasses: map[string]*PriorityClass{},
		services: map[Key]*Service{}, resourceQuotas: map[Key]*ResourceQuota{}, limitRanges: map[Key]*LimitRange{},
		runtimeClasses: map[string]*RuntimeClass{}, webhookConfigurations: map[string]*WebhookConfiguration{},
	}
}

// Replace applies one change: before is nil for a new object, and after for a deleted one.
// Both are given for an update, which may be another object under the same name.
func (s *Store) Replace(before, after Object) {
	// Most updates, such as a node's heartbeat, touch nothing that the model keeps.
	changed := (kept(before) || kept(after)) && !reflect.DeepEqual(before, after)
	s.mu.Lock()
	defer s.mu.Unlock()
	if changed {
		s.revision++
	}
	if before != nil {
		before.remove(s)
	}
	if after != nil {
		after.put(s)
	}
}

// kept says whether the object shows in a snapshot.
func kept(object Object) bool {
	_, isEvent := object.(*Event)
	return object != nil && !isEvent
}

// Revision rises with every change that a snapshot could show.
func (s *Store) Revision() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revision
}

// Pod returns nil if the Store has none of that name.
func (s *Store) Pod(namespace, name string) *Pod {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.pods[namespace] == nil {
		return nil
	}
	pod, _ := s.pods[namespace].Get(&Pod{Name: name})
	return pod
}

// Pods copies the list of one namespace's pods, or of all for metav1.NamespaceAll.
func (s *Store) Pods(namespace string) []*Pod {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if namespace == metav1.NamespaceAll {
		return s.allPods()
	}
	if s.pods[namespace] == nil {
		return nil
	}
	return appendPods(nil, s.pods[namespace])
}

// Snapshot copies the current state.
func (s *Store) Snapshot() *Snapshot {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &Snapshot{
		NodePools: maps.Clone(s.nodePools),
		Nodes:     values(s.nodes), Pods: s.allPods(), Budgets: values(s.budgets), Volumes: values(s.volumes),
		Autoscalers: values(s.autoscalers), Owners: maps.Clone(s.owners), Namespaces: maps.Clone(s.namespaces),
		Claims: maps.Clone(s.claims), CSINodes: maps.Clone(s.csiNodes),
		ControllerRevisions: maps.Clone(s.controllerRevisions), PriorityClasses: maps.Clone(s.priorityClasses),
		Services: maps.Clone(s.services), ResourceQuotas: maps.Clone(s.resourceQuotas), LimitRanges: maps.Clone(s.limitRanges),
		RuntimeClasses: maps.Clone(s.runtimeClasses), WebhookConfigurations: maps.Clone(s.webhookConfigurations),
	}
}

func (s *Store) allPods() []*Pod {
	total := 0
	for _, byName := range s.pods {
		total += byName.Len()
	}
	pods := make([]*Pod, 0, total)
	for _, namespace := range slices.Sorted(maps.Keys(s.pods)) {
		pods = appendPods(pods, s.pods[namespace])
	}
	return pods
}

func appendPods(pods []*Pod, byName *btree.BTree[*Pod]) []*Pod {
	for pod := range byName.Ascend {
		pods = append(pods, pod)
	}
	return pods
}

const podTreeDegree = 32

func (p *Pod) put(s *Store) {
	if s.pods[p.Namespace()] == nil {
		s.pods[p.Namespace()] = btree.New(podTreeDegree, func(a, b *Pod) bool { return a.Name < b.Name })
	}
	s.pods[p.Namespace()].ReplaceOrInsert(p)
}

func (p *Pod) remove(s *Store) {
	if byName := s.pods[p.Namespace()]; byName != nil {
		if byName.Delete(p); byName.Len() == 0 {
			delete(s.pods, p.Namespace())
		}
	}
}

func values[K comparable, V any](m map[K]V) []V {
	return slices.AppendSeq(make([]V, 0, len(m)), maps.Values(m))
}

func (n *Node) put(s *Store)          { s.nodes[n.Name] = n }
func (n *Node) remove(s *Store)       { delete(s.nodes, n.Name) }
func (b *Budget) put(s *Store)        { s.budgets[Key{b.Namespace, b.Name}] = b }
func (b *Budget) remove(s *Store)     { delete(s.budgets, Key{b.Namespace, b.Name}) }
func (v *Volume) put(s *Store)        { s.volumes[v.Name] = v }
func (v *Volume) remove(s *Store)     { delete(s.volumes, v.Name) }
func (a *Autoscaler) put(s *Store)    { s.autoscalers[Key{a.Namespace, a.Name}] = a }
func (a *Autoscaler) remove(s *Store) { delete(s.autoscalers, Key{a.Namespace, a.Name}) }
func (o *Owner) put(s *Store)         { s.owners[o.UID] = o }
func (o *Owner) remove(s *Store)      { delete(s.owners, o.UID) }
func (n *Namespace) put(s *Store)     { s.namespaces[n.Name] = n }
func (n *Namespace) remove(s *Store)  { delete(s.namespaces, n.Name) }

func (c *Claim) put(s *Store)                 { s.claims[c.Key] = c }
func (c *Claim) remove(s *Store)              { delete(s.claims, c.Key) }
func (n *CSINode) put(s *Store)               { s.csiNodes[n.Name] = n }
func (n *CSINode) remove(s *Store)            { delete(s.csiNodes, n.Name) }
func (r *ControllerRevision) put(s *Store)    { s.controllerRevisions[r.Key] = r }
func (r *ControllerRevision) remove(s *Store) { delete(s.controllerRevisions, r.Key) }
func (p *PriorityClass) put(s *Store)         { s.priorityClasses[p.Name] = p }
func (p *PriorityClass) remove(s *Store)      { delete(s.priorityClasses, p.Name) }
