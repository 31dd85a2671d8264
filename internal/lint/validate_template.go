package lint

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// template checks all that the scheduler reads, and the little else that no pod can do without.
func (c *checks) template(w *workload) {
	at, spec := w.template.at("spec"), w.podSpec()
	c.metadata(w.template.at("metadata"), w.spec.Template.ObjectMeta)
	oneOf(c, at.at("restartPolicy"), spec.RestartPolicy, "Always")
	c.demand(spec.ActiveDeadlineSeconds == nil, at.at("activeDeadlineSeconds"), "is only for pods that end")
	valid(c, at.at("nodeSelector"), metavalidation.ValidateLabels(spec.NodeSelector, nil))
	if spec.PriorityClassName != "" {
		valid(c, at.at("priorityClassName"), validation.IsDNS1123Subdomain(spec.PriorityClassName))
	}
	c.containers(w)
	c.constraints(w)
	for i, t := range spec.Tolerations {
		c.toleration(at.at("tolerations").item(i), t)
	}
	w.affinityTerms(func(term *corev1.PodAffinityTerm, weight *int32, at field) {
		if weight != nil {
			c.weight(field{at.object, at.path[:len(at.path)-1]}, *weight)
		}
		c.affinityTerm(w, at, term)
	})
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		c.nodeAffinity(at.at("affinity", "nodeAffinity"), spec.Affinity.NodeAffinity)
	}
}

func (c *checks) containers(w *workload) {
	spec, names := w.podSpec(), map[string]bool{}
	c.demand(len(spec.Containers) > 0, w.template.at("spec", "containers"), "must be set")
	check := func(key string, containers []corev1.Container) {
		for i, container := range containers {
			at := w.template.at("spec", key).item(i)
			valid(c, at.at("name"), validation.IsDNS1123Label(container.Name))
			c.demand(!names[container.Name], at.at("name"), "repeats that of an earlier container")
			names[container.Name] = true
			c.demand(container.Image != "", at.at("image"), "must be set")
			for j, port := range container.Ports {
				valid(c, at.at("ports").item(j).at("containerPort"), validation.IsValidPortNum(int(port.ContainerPort)))
			}
			for _, name := range slices.Sorted(maps.Keys(container.Resources.Requests)) {
				request := container.Resources.Requests[name]
				limit, limited := container.Resources.Limits[name]
				c.demand(request.Sign() >= 0 && (!limited || request.Cmp(limit) <= 0), at.at("resources", "requests", string(name)),
					"must be from 0 to its limit")
			}
		}
	}
	check("initContainers", spec.InitContainers)
	check("containers", spec.Containers)
}

func (c *checks) constraints(w *workload) {
	seen := map[[2]string]bool{}
	for i, s := range w.podSpec().TopologySpreadConstraints {
		at := w.constraints().item(i)
		hard, pair := s.WhenUnsatisfiable == corev1.DoNotSchedule, [2]string{s.TopologyKey, string(s.WhenUnsatisfiable)}
		c.demand(s.MaxSkew > 0, at.at("maxSkew"), "must be 1 or more")
		c.demand(s.TopologyKey != "", at.at("topologyKey"), "must be set")
		c.demand(hard || s.WhenUnsatisfiable == corev1.ScheduleAnyway, at.at("whenUnsatisfiable"), "must be DoNotSchedule or ScheduleAnyway")
		c.demand(!seen[pair], at.at("topologyKey"), "repeats an earlier constraint with the same whenUnsatisfiable")
		seen[pair] = true
		c.demand(s.MinDomains == nil || hard && *s.MinDomains > 0, at.at("minDomains"), "must be 1 or more, and needs DoNotSchedule")
		c.inclusionPolicy(at.at("nodeAffinityPolicy"), s.NodeAffinityPolicy)
		c.inclusionPolicy(at.at("nodeTaintsPolicy"), s.NodeTaintsPolicy)
		c.selector(at.at("labelSelector"), s.LabelSelector)
		c.labelKeys(at.at("matchLabelKeys"), s.MatchLabelKeys, s.LabelSelector)
		c.mergedOnce(w, at.at("matchLabelKeys"), s.MatchLabelKeys, s.LabelSelector)
	}
}

func (c *checks) inclusionPolicy(at field, policy *corev1.NodeInclusionPolicy) {
	value := ptr.Deref(policy, corev1.NodeInclusionPolicyHonor)
	c.demand(value == corev1.NodeInclusionPolicyHonor || value == corev1.NodeInclusionPolicyIgnore, at, "must be Honor or Ignore")
}

func (c *checks) labelKeys(at field, keys []string, selector *metav1.LabelSelector) {
	c.demand(len(keys) == 0 || selector != nil, at, "needs a labelSelector")
	for _, key := range keys {
		valid(c, at, metavalidation.ValidateLabelName(key, nil))
	}
}

// mergedOnce foresees the pods' refusal: a newer API server takes the workload, and objects only once it has merged the keys.
func (c *checks) mergedOnce(w *workload, at field, keys []string, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	podLabels := labels.Merge(w.spec.Template.Labels, labels.Set{w.revisionLabel(): thisRevision})
	taken := labels.Merge(selector.MatchLabels, nil)
	for _, requirement := range selector.MatchExpressions {
		taken[requirement.Key] = ""
	}
	for _, key := range keys {
		c.demand(!podLabels.Has(key) || !taken.Has(key), at, "cannot name "+key+", which the constraint or term selects by already")
		taken[key] = ""
	}
}

func (c *checks) affinityTerm(w *workload, at field, term *corev1.PodAffinityTerm) {
	valid(c, at.at("topologyKey"), metavalidation.ValidateLabelName(term.TopologyKey, nil))
	c.selector(at.at("labelSelector"), term.LabelSelector)
	c.selector(at.at("namespaceSelector"), term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		valid(c, at.at("namespaces"), validation.IsDNS1123Label(namespace))
	}
	c.labelKeys(at.at("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	c.labelKeys(at.at("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector)
	c.mergedOnce(w, at.at("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	for _, key := range term.MismatchLabelKeys {
		c.demand(!slices.Contains(term.MatchLabelKeys, key), at.at("mismatchLabelKeys"), "and matchLabelKeys cannot both name "+key)
	}
}

func (c *checks) weight(term field, weight int32) {
	c.demand(1 <= weight && weight <= 100, term.at("weight"), "must be from 1 to 100")
}

func (c *checks) nodeAffinity(at field, affinity *corev1.NodeAffinity) {
	parses := func(at field, terms ...corev1.NodeSelectorTerm) {
		if _, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms}); err != nil {
			valid(c, at, []error{err})
		}
	}
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		c.demand(len(required.NodeSelectorTerms) > 0, at.at(requiredTerms, "nodeSelectorTerms"), "must be set")
		parses(at.at(requiredTerms, "nodeSelectorTerms"), required.NodeSelectorTerms...)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		c.weight(at.at(preferredTerms).item(i), term.Weight)
		parses(at.at(preferredTerms).item(i).at("preference"), term.Preference)
	}
}

func (c *checks) toleration(at field, t corev1.Toleration) {
	exists := t.Operator == corev1.TolerationOpExists
	if t.Key != "" {
		valid(c, at.at("key"), metavalidation.ValidateLabelName(t.Key, nil))
	}
	valid(c, at.at("value"), validation.IsValidLabelValue(t.Value))
	oneOf(c, at.at("operator"), t.Operator, "Equal", "Exists", "Lt", "Gt")
	oneOf(c, at.at("effect"), t.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
	c.demand(t.Key != "" || exists, at.at("operator"), "must be Exists where there is no key")
	c.demand(t.Value == "" || !exists, at.at("value"), "must be empty under the operator Exists")
	c.demand(t.TolerationSeconds == nil || t.Effect == corev1.TaintEffectNoExecute, at.at("tolerationSeconds"), "needs the effect NoExecute")
}
