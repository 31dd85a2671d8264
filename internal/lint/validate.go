package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// validate holds the manifests to the API server's rules. Those are not in any library, so a test compares the two.
func (l *linter) validate() {
	var c checks
	for _, o := range l.objects {
		for _, name := range o.waivers() {
			if RuleNamed(name) == nil {
				l.note(fault{
					rule:    RuleNamed(catalog.AnnotationInvalid.Name),
					at:      o.at("metadata", "annotations", WaiveAnnotation),
					detail:  name,
					message: fmt.Sprintf("%s names %q, which is no rule.", WaiveAnnotation, name),
				})
			}
		}
		c.faults = append(c.faults, o.invalidFields()...)
		c.names(o)
	}
	for _, w := range l.workloads {
		before := len(c.faults)
		c.workload(w)
		c.strategy(w)
		c.template(w)
		w.invalid = len(c.faults) > before
	}
	for _, b := range l.budgets {
		c.budget(b)
	}
	for _, a := range l.autoscalers {
		c.autoscaler(a)
	}
	for _, f := range c.faults {
		f.rule = InvalidManifest
		l.note(f)
	}
}

// checks gathers the values that the API server would refuse.
type checks struct{ faults []fault }

// demand takes a rule in words that follow the field's name.
func (c *checks) demand(holds bool, at field, rule string) {
	if !holds {
		c.faults = append(c.faults, fault{at: at, message: at.path[len(at.path)-1] + " " + rule + "."})
	}
}

// valid takes the objections of one of Kubernetes' own validators.
func valid[Objection any](c *checks, at field, objections []Objection) {
	if len(objections) > 0 {
		// Given no path, a validator prints <nil> for it.
		c.demand(false, at, fmt.Sprintf("is not valid: %.300s", strings.TrimPrefix(fmt.Sprint(objections[0]), "<nil>: ")))
	}
}

// oneOf lets an empty value pass, which stands for the default.
func oneOf[Word ~string](c *checks, at field, value Word, allowed ...string) {
	c.demand(value == "" || slices.Contains(allowed, string(value)), at, "must be "+strings.Join(allowed, " or "))
}

func (c *checks) notNegative(at field, value int32) {
	c.demand(value >= 0, at, "must be 0 or more")
}

func (c *checks) selector(at field, selector *metav1.LabelSelector) {
	valid(c, at, metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, nil))
}

func (c *checks) metadata(at field, meta metav1.ObjectMeta) {
	valid(c, at.at("labels"), metavalidation.ValidateLabels(meta.Labels, nil))
	valid(c, at.at("annotations"), apivalidation.ValidateAnnotations(meta.Annotations, nil))
}

func (c *checks) names(o *object) {
	at, rule := o.at("metadata"), apivalidation.NameIsDNSSubdomain
	if o.Kind.Kind == statefulSet {
		rule = apivalidation.NameIsDNSLabel
	}
	// A budget's name is held to almost nothing.
	if o.Kind.Kind != disruptionBudget || o.meta.Name == "" {
		valid(c, at.at("name"), rule(o.meta.Name, o.meta.Name == o.meta.GenerateName))
	}
	valid(c, at.at("namespace"), apivalidation.ValidateNamespaceName(o.meta.Namespace, false))
	c.metadata(at, o.meta)
}

func (c *checks) workload(w *workload) {
	at, spec := w.at("spec"), &w.spec
	c.selector(at.at("selector"), spec.Selector)
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); spec.Selector.Size() == 0 {
		c.faults = append(c.faults, fault{
			at: at.at("selector"), message: "It has no selector.", fix: "Add one. For a patch, lint what kustomize build prints.",
		})
	} else if err == nil {
		c.demand(selector.Matches(labels.Set(spec.Template.Labels)), at.at("selector"), "does not match the labels of the template")
	}
	c.notNegative(at.at("replicas"), ptr.Deref(spec.Replicas, 0))
	c.notNegative(at.at("minReadySeconds"), spec.MinReadySeconds)
	if w.Kind.Kind != statefulSet {
		c.notNegative(at.at("revisionHistoryLimit"), ptr.Deref(spec.RevisionHistoryLimit, 0))
		c.demand(ptr.Deref(spec.ProgressDeadlineSeconds, 600) > spec.MinReadySeconds, at.at("progressDeadlineSeconds"),
			"must be above minReadySeconds, and is 600 by default")
		return
	}
	c.notNegative(at.at("ordinals", "start"), ptr.Deref(spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	oneOf(c, at.at("podManagementPolicy"), spec.PodManagementPolicy, "OrderedReady", "Parallel")
	if at, retention := at.at("persistentVolumeClaimRetentionPolicy"), spec.PersistentVolumeClaimRetentionPolicy; retention != nil {
		oneOf(c, at.at("whenDeleted"), retention.WhenDeleted, "Retain", "Delete")
		oneOf(c, at.at("whenScaled"), retention.WhenScaled, "Retain", "Delete")
	}
	if spec.ServiceName != "" {
		valid(c, at.at("serviceName"), validation.IsDNS1123Label(spec.ServiceName))
	}
}

func (c *checks) strategy(w *workload) {
	const onlyRolling = "is only for the type RollingUpdate"
	switch w.Kind.Kind {
	case statefulSet:
		at, strategy := w.at("spec", "updateStrategy"), w.spec.UpdateStrategy
		oneOf(c, at.at("type"), strategy.Type, "RollingUpdate", "OnDelete")
		if at, update := at.at("rollingUpdate"), strategy.RollingUpdate; update != nil {
			c.demand(strategy.Type != appsv1.OnDeleteStatefulSetStrategyType, at, onlyRolling)
			c.notNegative(at.at("partition"), ptr.Deref(update.Partition, 0))
			c.amount(at, "maxUnavailable", update.MaxUnavailable)
			c.demand(!isZero(update.MaxUnavailable), at.at("maxUnavailable"), "cannot be 0")
		}
	case deployment:
		at, strategy := w.at("spec", "strategy"), w.spec.Strategy
		oneOf(c, at.at("type"), strategy.Type, "RollingUpdate", "Recreate")
		if at, update := at.at("rollingUpdate"), strategy.RollingUpdate; update != nil {
			c.demand(strategy.Type != appsv1.RecreateDeploymentStrategyType, at, onlyRolling)
			c.amount(at, "maxSurge", update.MaxSurge)
			c.amount(at, "maxUnavailable", update.MaxUnavailable)
		}
	}
	if update, at := w.rollingUpdate(); update != nil {
		c.demand(!isZero(update.MaxSurge) || !isZero(update.MaxUnavailable), at.at("maxUnavailable"), "and maxSurge cannot both be 0")
	}
}

func isZero(amount *intstr.IntOrString) bool {
	return amount != nil && strings.Trim(amount.String(), "0%") == ""
}

func (c *checks) amount(parent field, key string, amount *intstr.IntOrString) {
	if amount == nil {
		return
	}
	number, _ := strconv.Atoi(strings.TrimSuffix(amount.String(), "%"))
	percent := len(validation.IsValidPercent(amount.StrVal)) == 0 && (number <= 100 || key == "maxSurge")
	c.demand(percent || amount.Type == intstr.Int && number >= 0, parent.at(key),
		fmt.Sprintf("must be a number of pods, without quotes, or a percentage. It is %q", amount.String()))
}

func (c *checks) budget(b *budget) {
	at := b.at("spec")
	c.amount(at, "minAvailable", b.spec.MinAvailable)
	c.amount(at, "maxUnavailable", b.spec.MaxUnavailable)
	c.demand(b.spec.MinAvailable == nil || b.spec.MaxUnavailable == nil, at.at("maxUnavailable"), "and minAvailable cannot both be set")
	c.selector(at.at("selector"), b.spec.Selector)
	policy := ptr.Deref(b.spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)
	c.demand(policy == policyv1.IfHealthyBudget || policy == policyv1.AlwaysAllow, at.at("unhealthyPodEvictionPolicy"),
		"must be IfHealthyBudget or AlwaysAllow")
}
