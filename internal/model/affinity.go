package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// AffinityTerm is one term of pod affinity or anti-affinity.
type AffinityTerm struct {
	TopologyKey string
	// Selector is nil when the term selects no pod. The API server has merged matchLabelKeys into it.
	Selector *Selector
	// Namespaces has the pod's own when the term names none and has no NamespaceSelector.
	Namespaces        []string
	NamespaceSelector *Selector
	// NamesNamespaces says that the term gives either of those itself.
	NamesNamespaces bool
	// Weight is 0 for a required term.
	Weight int
}

// Required says whether the scheduler filters nodes by the term, and does not only score them.
func (t AffinityTerm) Required() bool {
	return t.Weight == 0
}

// Covers says whether the term looks at the pods of a namespace.
func (t AffinityTerm) Covers(namespace string, namespaceLabels labels.Set) bool {
	return slices.Contains(t.Namespaces, namespace) || t.NamespaceSelector.Matches(namespaceLabels)
}

// Split gives a term that names all but a few pods as two: the same without its NotIn, and one for just the exceptions.
func (t AffinityTerm) Split() (all, except AffinityTerm, split bool) {
	if t.Selector == nil {
		return t, t, false
	}
	i := slices.IndexFunc(t.Selector.Requirements, func(r labels.Requirement) bool { return r.Operator() == selection.NotIn })
	if i < 0 {
		return t, t, false
	}
	notIn, rest := t.Selector.Requirements[i], slices.Delete(slices.Clone(t.Selector.Requirements), i, i+1)
	// Its key and values have been found valid.
	in, _ := labels.NewRequirement(notIn.Key(), selection.In, notIn.ValuesUnsorted())
	all, except = t, t
	all.Selector, except.Selector = normalSelector(rest), normalSelector(append(slices.Clip(rest), *in))
	return all, except, true
}

func affinityTerms(o *corev1.Pod) (affinity, antiAffinity []AffinityTerm) {
	if o.Spec.Affinity == nil {
		return nil, nil
	}
	if a := o.Spec.Affinity.PodAffinity; a != nil {
		affinity = terms(o.Namespace, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := o.Spec.Affinity.PodAntiAffinity; a != nil {
		antiAffinity = terms(o.Namespace, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return affinity, antiAffinity
}

func terms(namespace string, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) []AffinityTerm {
	var list []AffinityTerm
	add := func(spec corev1.PodAffinityTerm, weight int32) {
		term := AffinityTerm{
			TopologyKey: spec.TopologyKey, Selector: NewSelector(spec.LabelSelector), Weight: int(weight),
			Namespaces: spec.Namespaces, NamespaceSelector: NewSelector(spec.NamespaceSelector),
		}
		if term.NamesNamespaces = len(spec.Namespaces) > 0 || spec.NamespaceSelector != nil; !term.NamesNamespaces {
			term.Namespaces = []string{namespace}
		}
		list = append(list, term)
	}
	for _, spec := range required {
		add(spec, 0)
	}
	for _, spec := range preferred {
		add(spec.PodAffinityTerm, max(spec.Weight, 1))
	}
	return list
}

func (f *fingerprint) podAffinity(affinity *corev1.Affinity) {
	present := affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
	f.flags(present)
	if present {
		f.message(&corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity})
	}
}
