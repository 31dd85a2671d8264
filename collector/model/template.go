package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Template is what the pods of one revision of a workload have in common.
type Template struct {
	Digest    Digest
	Namespace string
	// Controller is the zero Reference for a bare pod.
	Controller Reference
	Static     bool
	// Rules is nil for pods whose placement is not judged; see Reference.spreads.
	Rules       *Rules
	Constraints []Constraint
	// Together says that the pod has required pod affinity.
	Together bool
	// Apart says that the pod has pod anti-affinity, required or preferred.
	Apart bool
}

// Rules decide which nodes suit a pod. Workloads with equal rules share one.
type Rules struct {
	Digest       Digest
	NodeSelector map[string]string
	// Affinity is the required node affinity, or nil.
	Affinity    *corev1.NodeSelector
	Tolerations []corev1.Toleration
	// HardKeys are the topology keys of the DoNotSchedule constraints, sorted.
	HardKeys []string
}

func (c *Converter) template(o *corev1.Pod) *Template {
	template := Template{Namespace: o.Namespace, Controller: controller(&o.ObjectMeta)}
	_, template.Static = o.Annotations[corev1.MirrorPodAnnotationKey]
	template.Static = template.Static || template.Controller.is("", "Node")

	content := make(fingerprint, 0, 512)
	content.text(o.Namespace, template.Controller.Group, template.Controller.Kind,
		template.Controller.Name, string(template.Controller.UID))
	// Leaving out the rules of the rest matters: each pod of a DaemonSet has its own node affinity.
	if !template.Static && template.Controller.spreads() {
		template.Rules = c.shareRules(&o.Spec)
		template.Together, template.Apart = podAffinity(o.Spec.Affinity)
		content.text(string(template.Rules.Digest[:]))
		for _, constraint := range o.Spec.TopologySpreadConstraints {
			content.message(&constraint)
			for _, key := range constraint.MatchLabelKeys {
				content.flags(hasKey(o.Labels, key))
				content.text(o.Labels[key])
			}
		}
	}
	content.flags(template.Static, template.Together, template.Apart)
	template.Digest = content.digest()

	return c.templates.get(template.Digest, func() *Template {
		built := template
		if built.Rules != nil {
			for _, spec := range o.Spec.TopologySpreadConstraints {
				built.Constraints = append(built.Constraints, constraint(spec, o.Labels))
			}
		}
		return &built
	})
}

func (c *Converter) shareRules(spec *corev1.PodSpec) *Rules {
	rules := Rules{NodeSelector: spec.NodeSelector}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		rules.Affinity = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			rules.HardKeys = append(rules.HardKeys, constraint.TopologyKey)
		}
	}
	slices.Sort(rules.HardKeys)

	content := make(fingerprint, 0, 256)
	content.pairs(rules.NodeSelector)
	content.flags(rules.Affinity != nil)
	if rules.Affinity != nil {
		content.message(rules.Affinity)
	}
	for _, toleration := range spec.Tolerations {
		content.flags(true)
		content.text(toleration.Key, string(toleration.Operator), toleration.Value, string(toleration.Effect))
	}
	content.flags(false)
	content.text(rules.HardKeys...)
	rules.Digest = content.digest()

	return c.rules.get(rules.Digest, func() *Rules {
		built := rules
		for _, toleration := range spec.Tolerations {
			// How long a pod may stay has no bearing on where it may go.
			toleration.TolerationSeconds = nil
			built.Tolerations = append(built.Tolerations, toleration)
		}
		return &built
	})
}

func podAffinity(affinity *corev1.Affinity) (together, apart bool) {
	if affinity == nil {
		return false, false
	}
	if a := affinity.PodAffinity; a != nil {
		together = len(a.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	}
	if a := affinity.PodAntiAffinity; a != nil {
		apart = len(a.RequiredDuringSchedulingIgnoredDuringExecution)+len(a.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	}
	return together, apart
}

func hasKey(set map[string]string, key string) bool {
	_, ok := set[key]
	return ok
}
