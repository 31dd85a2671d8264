package model

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Service is a name for some pods.
type Service struct {
	Key
	// Selector is nil when someone else keeps its endpoints, or it is an ExternalName.
	Selector *Selector
	// StaysInZone says that its trafficDistribution sends a client to pods of the client's own zone, however few.
	StaysInZone bool
	// ClusterDNS says that it has a name or a label by which platforms know theirs.
	ClusterDNS bool
}

var clusterDNSNames = []Key{
	{metav1.NamespaceSystem, "kube-dns"}, {metav1.NamespaceSystem, "coredns"}, {"openshift-dns", "dns-default"},
}

func service(o *corev1.Service) *Service {
	s := &Service{Key: Key{unique.Make(o.Namespace).Value(), o.Name}}
	if len(o.Spec.Selector) > 0 && o.Spec.Type != corev1.ServiceTypeExternalName {
		s.Selector = NewSelector(&metav1.LabelSelector{MatchLabels: o.Spec.Selector})
	}
	// Where both are set, the annotation wins, and it guards against overload.
	automatic := strings.EqualFold(cmp.Or(o.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints], o.Annotations[corev1.AnnotationTopologyMode]), "auto")
	s.StaysInZone = ptr.Deref(o.Spec.TrafficDistribution, "") != "" && !automatic
	s.ClusterDNS = slices.Contains(clusterDNSNames, s.Key) || o.Namespace == metav1.NamespaceSystem && o.Labels["k8s-app"] == "kube-dns"
	return s
}

// ClusterDNS gives the Service that pods resolve names with, or nil if none was read.
func (s *Snapshot) ClusterDNS() *Service {
	for _, name := range clusterDNSNames {
		if found := s.Services[name]; found != nil {
			return found
		}
	}
	var first *Service
	for _, found := range s.Services {
		if found.ClusterDNS && (first == nil || found.Name < first.Name) {
			first = found
		}
	}
	return first
}

// Shows says whether a Service or workload of the namespace would be in the snapshot, if there were one.
// Every cluster has the Service default/kubernetes, so a dump that lacks it is of some namespaces only.
func (s *Snapshot) Shows(namespace string) bool {
	whole := s.Services[Key{metav1.NamespaceDefault, "kubernetes"}] != nil || !s.Scope.Includes(metav1.NamespaceDefault)
	return whole && s.Scope.Includes(namespace) && s.Read("services")
}

// ServiceIndex finds the Services of a pod without trying every selector.
type ServiceIndex map[serviceLabel][]*Service

type serviceLabel struct {
	namespace, key, value string
}

// NewServiceIndex files each Service under the one of its labels that the fewest others ask for.
func NewServiceIndex(services map[Key]*Service) ServiceIndex {
	labelsOf := func(s *Service) (asked []serviceLabel) {
		for _, requirement := range ptr.Deref(s.Selector, Selector{}).Requirements {
			asked = append(asked, serviceLabel{s.Namespace, requirement.Key(), requirement.ValuesUnsorted()[0]})
		}
		return asked
	}
	askers, index := map[serviceLabel]int{}, ServiceIndex{}
	for _, s := range services {
		for _, label := range labelsOf(s) {
			askers[label]++
		}
	}
	for _, s := range services {
		if asked := labelsOf(s); len(asked) > 0 {
			rarest := slices.MinFunc(asked, func(a, b serviceLabel) int { return askers[a] - askers[b] })
			index[rarest] = append(index[rarest], s)
		}
	}
	return index
}

// Selecting lists the Services that select a pod, by name.
func (index ServiceIndex) Selecting(namespace string, set labels.Set) (services []*Service) {
	for key, value := range set {
		for _, s := range index[serviceLabel{namespace, key, value}] {
			if s.Selector.Matches(set) {
				services = append(services, s)
			}
		}
	}
	slices.SortFunc(services, func(a, b *Service) int { return strings.Compare(a.Name, b.Name) })
	return services
}

func (v *Service) put(s *Store)    { s.services[v.Key] = v }
func (v *Service) remove(s *Store) { delete(s.services, v.Key) }
