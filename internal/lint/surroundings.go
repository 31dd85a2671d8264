package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// surrounding is a manifest that lint does not judge, but that counts as applied: new pods would meet it.
type surrounding struct {
	*object
	value runtime.Object
}

var surroundingKinds = []string{
	"Namespace", "PersistentVolumeClaim", "PriorityClass", "RuntimeClass", "ResourceQuota", "LimitRange", "Service",
	model.MutatingWebhooks, model.ValidatingWebhooks,
}

// addSurrounding says whether the object is of such a kind.
func (m *Manifests) addSurrounding(o *object) bool {
	i := slices.IndexFunc(model.Kinds, func(kind *model.Kind) bool { return kind.GroupVersionKind() == o.Kind })
	if i < 0 || !slices.Contains(surroundingKinds, o.Kind.Kind) {
		return false
	}
	value := model.Kinds[i].Example.DeepCopyObject()
	_, metaErr := decode[struct{}](o)
	if err := cmp.Or(o.Decode(value), metaErr); err != nil {
		m.skipped = append(m.skipped, NotJudged{o.File, o.Line(), o.meta.Namespace, o.Kind.Kind, o.meta.Name, fmt.Sprintf("It is not valid: %v.", err)})
		return true
	}
	if quota, ok := value.(*corev1.ResourceQuota); ok {
		// What a saved quota once counted says nothing of this cluster.
		quota.Status = corev1.ResourceQuotaStatus{}
	}
	m.surroundings = append(m.surroundings, surrounding{o, value})
	return true
}

// applySurroundings returns a copy of the cluster with them. It leaves out the webhooks, whose pods may be among the manifests.
func (l *linter) applySurroundings(cluster model.Snapshot) *model.Snapshot {
	store := model.NewStore()
	for _, s := range l.surroundings {
		s.value.(metav1.Object).SetNamespace(s.meta.Namespace)
		if namespace, ok := s.value.(*corev1.Namespace); ok && cluster.Namespaces[namespace.Name] != nil {
			// An apply keeps the labels that others have set.
			namespace.Labels = labels.Merge(cluster.Namespaces[namespace.Name].Labels, namespace.Labels)
		}
		store.Replace(nil, l.converter.Convert(s.value))
	}
	own := store.Snapshot()
	cluster.Namespaces = overlaid(cluster.Namespaces, own.Namespaces)
	// An apply changes neither the access to a claim that exists, nor that it is being deleted.
	cluster.Claims = overlaid(own.Claims, cluster.Claims)
	cluster.PriorityClasses = overlaid(cluster.PriorityClasses, own.PriorityClasses)
	cluster.RuntimeClasses = overlaid(cluster.RuntimeClasses, own.RuntimeClasses)
	cluster.ResourceQuotas = overlaid(cluster.ResourceQuotas, own.ResourceQuotas)
	cluster.LimitRanges, cluster.Services = overlaid(cluster.LimitRanges, own.LimitRanges), overlaid(cluster.Services, own.Services)
	l.webhooks = overlaid(cluster.WebhookConfigurations, own.WebhookConfigurations)
	return &cluster
}

// overlaid returns a new map with the entries of both, and those of over where they differ.
func overlaid[K comparable, V any](under, over map[K]V) map[K]V {
	both := maps.Collect(maps.All(under))
	maps.Copy(both, over)
	return both
}
