package model

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Template is what the pods of one revision of a workload have in common.
type Template struct {
	Digest    Digest
	Namespace string
	// Controller is the zero Reference for a bare pod.
	Controller Reference
	Static     bool
	// RunsOnce says that the pod is meant to finish. It is treated as a Job's, whoever owns it.
	RunsOnce bool
	// Scheduler is the pod's schedulerName, or empty for the default scheduler.
	Scheduler string
	// Rules is nil for pods whose placement is not judged; see Template.spreads.
	Rules       *Rules
	Constraints []Constraint
	// Spread is Constraints, for pods whose placement is not judged too.
	Spread     []Constraint
	Scheduling *Scheduling
	// Together says that the pod has required pod affinity.
	Together bool
	// Apart says that the pod has pod anti-affinity, required or preferred.
	Apart bool
	// Affinity and AntiAffinity are the pod affinity terms, required and preferred.
	Affinity, AntiAffinity []AffinityTerm
	// PriorityClass and RuntimeClass are the names that the pods have, and UsesDNS says that they resolve names with the cluster's DNS.
	PriorityClass, RuntimeClass string
	UsesDNS                     bool
	// Defaulted says that a LimitRange filled in some of their resources.
	Defaulted bool
	// Admitted is the pods' spec as the API server took it, less their node and claims. It is empty for pods that never move.
	Admitted PodTemplate
	// Size is the same for all whose Admitted have the same requests, limits and deadline, so that a quota works out their usage once.
	Size Digest
}

// Fargate runs each of its pods on a node of its own, whose taint the pod need not tolerate.
const fargateScheduler = "fargate-scheduler"

var fargateToleration = corev1.Toleration{Key: "eks.amazonaws.com/compute-type", Value: "fargate"}

// OnFargate says whether Fargate places the pods, which it does without regard to spread constraints.
func (t *Template) OnFargate() bool {
	return t.Scheduler == fargateScheduler
}

// spreads says whether the pods are replicas that ought to be spread. Pods that run
// once or on every node are not, whichever API group defines their controller.
func (t *Template) spreads() bool {
	return !t.Static && !t.RunsOnce && !slices.Contains([]string{"", "DaemonSet", "Job", "CronJob"}, t.Controller.Kind)
}

// HardConstraint gives the DoNotSchedule constraint on a topology key, which the pods must have.
func (t *Template) HardConstraint(key string) Constraint {
	return t.Spread[slices.IndexFunc(t.Spread, func(c Constraint) bool { return c.Hard && c.TopologyKey == key })]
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
	template.RunsOnce = o.Spec.RestartPolicy == corev1.RestartPolicyNever || o.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	if o.Spec.SchedulerName != corev1.DefaultSchedulerName {
		template.Scheduler = o.Spec.SchedulerName
	}

	content := make(fingerprint, 0, 512)
	content.text(o.Namespace, template.Controller.Group, template.Controller.Kind,
		template.Controller.Name, string(template.Controller.UID), template.Scheduler)
	content.podAffinity(o.Spec.Affinity)
	// Leaving out the rules of pods that never move matters: each pod of a DaemonSet has its own node affinity.
	var rules *Rules
	var constraints []corev1.TopologySpreadConstraint
	if !template.Static && template.Controller.Kind != "DaemonSet" {
		rules, constraints = c.shareRules(&o.Spec), o.Spec.TopologySpreadConstraints
		content.admission(o)
	}
	template.Scheduling = c.shareScheduling(o, rules)
	content.text(string(template.Scheduling.Digest[:]))
	for i := range constraints {
		content.message(&constraints[i])
		for _, key := range constraints[i].MatchLabelKeys {
			content.flags(hasKey(o.Labels, key))
			content.text(o.Labels[key])
		}
	}
	content.flags(template.Static, template.RunsOnce)
	template.Digest = content.digest()

	return c.templates.get(template.Digest, func() *Template {
		built := template
		built.Affinity, built.AntiAffinity = affinityTerms(o)
		for _, spec := range constraints {
			built.Spread = append(built.Spread, constraint(spec, o.Labels))
		}
		built.fillJudged()
		if rules != nil {
			admitted := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: o.Annotations}, Spec: o.Spec}
			admitted.Spec.NodeName, admitted.Spec.Volumes, admitted.Spec.SchedulingGates = "", restrictedVolumes(o.Spec.Volumes), nil
			built.Admitted, built.UsesDNS = NewPodTemplate(&admitted), usesClusterDNS(&o.Spec)
			built.Size, built.Defaulted = sizeOf(&o.Spec), hasKey(o.Annotations, limitRangerAnnotation)
			built.PriorityClass, built.RuntimeClass = o.Spec.PriorityClassName, ptr.Deref(o.Spec.RuntimeClassName, "")
		}
		return &built
	})
}

func sizeOf(spec *corev1.PodSpec) Digest {
	var content fingerprint
	content.flags(spec.ActiveDeadlineSeconds != nil, spec.Resources != nil)
	content.resources(spec.Overhead)
	content.message(cmp.Or(spec.Resources, &corev1.ResourceRequirements{}))
	content.numbers(int64(len(spec.InitContainers)))
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		content.flags(sidecar(&container))
		content.message(&container.Resources)
	}
	return content.digest()
}

// fillJudged sets the fields that only pods whose placement is judged have.
func (t *Template) fillJudged() {
	if t.spreads() {
		t.Rules, t.Constraints = t.Scheduling.Rules, t.Spread
		t.Together = slices.ContainsFunc(t.Affinity, AffinityTerm.Required)
		t.Apart = len(t.AntiAffinity) > 0
	}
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
	rules.Tolerations = spec.Tolerations
	if spec.SchedulerName == fargateScheduler {
		rules.Tolerations = append(slices.Clip(rules.Tolerations), fargateToleration)
	}
	rules.Digest = rules.digest()

	return c.rules.get(rules.Digest, func() *Rules {
		built := rules
		built.Tolerations = nil
		for _, toleration := range rules.Tolerations {
			// How long a pod may stay has no bearing on where it may go.
			toleration.TolerationSeconds = nil
			built.Tolerations = append(built.Tolerations, toleration)
		}
		return &built
	})
}

func (r *Rules) digest() Digest {
	content := make(fingerprint, 0, 256)
	content.pairs(r.NodeSelector)
	content.flags(r.Affinity != nil)
	if r.Affinity != nil {
		content.message(r.Affinity)
	}
	for _, toleration := range r.Tolerations {
		content.flags(true)
		content.text(toleration.Key, string(toleration.Operator), toleration.Value, string(toleration.Effect))
	}
	content.flags(false)
	content.text(r.HardKeys...)
	return content.digest()
}

func hasKey(set map[string]string, key string) bool {
	_, ok := set[key]
	return ok
}
