package lint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// validate holds the fields that bear on spread to the API's own rules. It checks no others.
func (l *linter) validate() {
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
	}
	for _, w := range l.workloads {
		faults := slices.Concat(w.invalidSelector(), w.invalidConstraints(), w.invalidStrategy())
		w.invalid = len(faults) > 0
		l.noteInvalid(append(faults, w.droppedFields()...))
	}
	for _, b := range l.budgets {
		l.noteInvalid(b.invalidFields())
	}
}

func (l *linter) noteInvalid(faults []fault) {
	for _, f := range faults {
		f.rule = InvalidManifest
		l.note(f)
	}
}

func labelsOf(selector *metav1.LabelSelector) string {
	return metav1.FormatLabelSelector(selector)
}

func (w *workload) invalidSelector() []fault {
	at := w.at("spec", "selector")
	selector, err := metav1.LabelSelectorAsSelector(w.spec.Selector)
	switch {
	case w.spec.Selector.Size() == 0:
		return []fault{{at: at, message: "It has no selector.", fix: "Add one. For a patch, lint what kustomize build prints."}}
	case err != nil:
		return []fault{{at: at, message: fmt.Sprintf("The selector is not valid: %v.", err)}}
	case !selector.Matches(labels.Set(w.spec.Template.Labels)):
		return []fault{{at: at, message: "The selector does not match the labels of the template."}}
	}
	return nil
}

func (w *workload) invalidConstraints() []fault {
	var faults []fault
	seen := map[[2]string]bool{}
	for i, c := range w.podSpec().TopologySpreadConstraints {
		demand := func(holds bool, key, message string) {
			if !holds {
				faults = append(faults, fault{at: w.constraints().item(i).at(key), message: key + " " + message + "."})
			}
		}
		hard, pair := c.WhenUnsatisfiable == corev1.DoNotSchedule, [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
		demand(c.MaxSkew > 0, "maxSkew", "must be 1 or more")
		demand(c.TopologyKey != "", "topologyKey", "must be set")
		soft := c.WhenUnsatisfiable == corev1.ScheduleAnyway
		demand(hard || soft, "whenUnsatisfiable", "must be DoNotSchedule or ScheduleAnyway")
		demand(!seen[pair], "topologyKey", "repeats an earlier constraint with the same whenUnsatisfiable")
		demand(c.MinDomains == nil || hard && *c.MinDomains > 0, "minDomains", "must be 1 or more, and needs DoNotSchedule")
		demand(validPolicy(c.NodeAffinityPolicy), "nodeAffinityPolicy", "must be Honor or Ignore")
		demand(validPolicy(c.NodeTaintsPolicy), "nodeTaintsPolicy", "must be Honor or Ignore")
		seen[pair] = true
	}
	return faults
}

func validPolicy(policy *corev1.NodeInclusionPolicy) bool {
	return policy == nil || *policy == corev1.NodeInclusionPolicyHonor || *policy == corev1.NodeInclusionPolicyIgnore
}

func (w *workload) invalidStrategy() []fault {
	update, at := w.rollingUpdate()
	if update == nil {
		return nil
	}
	isZero := func(amount *intstr.IntOrString) bool {
		return amount != nil && amount.String() == "0" || amount.String() == "0%"
	}
	if isZero(update.MaxSurge) && isZero(update.MaxUnavailable) {
		return []fault{{at: at.at("maxUnavailable"), message: "maxSurge and maxUnavailable cannot both be 0."}}
	}
	// Argo also takes a whole number in quotes.
	if w.Kind.Kind == argoRollout {
		return nil
	}
	return append(invalidAmount(at, "maxSurge", update.MaxSurge), invalidAmount(at, "maxUnavailable", update.MaxUnavailable)...)
}

func invalidAmount(parent field, key string, amount *intstr.IntOrString) []fault {
	if amount == nil {
		return nil
	}
	number, _ := strconv.Atoi(strings.TrimSuffix(amount.String(), "%"))
	percent := amount.Type == intstr.String
	if number < 0 || percent && (len(validation.IsValidPercent(amount.StrVal)) > 0 || number > 100 && key != "maxSurge") {
		message := fmt.Sprintf("%s must be a number of pods, without quotes, or a percentage. It is %q.", key, amount.String())
		return []fault{{at: parent.at(key), message: message}}
	}
	return nil
}

func (b *budget) invalidFields() []fault {
	at := b.at("spec")
	faults := invalidAmount(at, "minAvailable", b.spec.MinAvailable)
	faults = append(faults, invalidAmount(at, "maxUnavailable", b.spec.MaxUnavailable)...)
	if b.spec.MinAvailable != nil && b.spec.MaxUnavailable != nil {
		faults = append(faults, fault{
			at:      at.at("maxUnavailable"),
			message: "minAvailable and maxUnavailable cannot both be set.",
			fix:     "Remove one.",
		})
	}
	if _, err := metav1.LabelSelectorAsSelector(b.spec.Selector); err != nil {
		faults = append(faults, fault{at: at.at("selector"), message: fmt.Sprintf("The selector is not valid: %v.", err)})
	}
	faults = append(faults, misspelt(at, "selector", "minAvailable", "maxUnavailable")...)
	return append(faults, strayLabels(at.at("selector"))...)
}

// droppedFields finds the keys that the API does not know, and that were meant to spread the pods.
// Other unknown keys pass, since they may be of a newer Kubernetes.
func (w *workload) droppedFields() []fault {
	podSpec := w.template.at("spec")
	faults := misspelt(podSpec, "topologySpreadConstraints", "affinity")
	for i := range w.podSpec().TopologySpreadConstraints {
		at := w.constraints().item(i)
		optional := []string{"labelSelector", "matchLabelKeys", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"}
		faults = append(faults, misspelt(at, optional...)...)
		faults = append(faults, strayLabels(at.at("labelSelector"))...)
	}
	wrongParents := []field{w.at("spec"), w.template, podSpec.at("affinity")}
	for i := range w.podSpec().Containers {
		wrongParents = append(wrongParents, podSpec.at("containers").item(i))
	}
	for _, parent := range wrongParents {
		if slices.Contains(parent.keys(), "topologySpreadConstraints") {
			faults = append(faults, fault{
				at:      parent.at("topologySpreadConstraints"),
				message: fmt.Sprintf("topologySpreadConstraints means nothing under %s.", parent),
				fix:     "Move it to spec.template.spec, beside containers.",
			})
		}
	}
	return faults
}

func misspelt(parent field, known ...string) []fault {
	var faults []fault
	for _, key := range parent.keys() {
		if meant := nearest(key, known); meant != "" && meant != key {
			faults = append(faults, fault{
				at: parent.at(key), message: fmt.Sprintf("There is no field %q.", key), fix: "Write " + meant + ".",
			})
		}
	}
	return faults
}

// strayLabels finds labels that stand directly in a selector, as they would in that of a Service.
func strayLabels(selector field) []fault {
	for _, key := range selector.keys() {
		if key != "matchLabels" && key != "matchExpressions" {
			return []fault{
				{
					at:      selector.at(key),
					message: fmt.Sprintf("A selector has no field %q.", key),
					fix:     "Put labels under matchLabels.",
				},
			}
		}
	}
	return nil
}

// keys lists those that the manifest has under the field, known to the API or not.
func (f field) keys() []string {
	value := f.object.JSON
	for _, step := range f.path {
		var items []jsontext.Value
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items, objectfile.AsKubernetes) == nil {
			value = items[index]
		} else {
			value = members(value)[step]
		}
	}
	return slices.Sorted(maps.Keys(members(value)))
}

// members is empty for anything but an object.
func members(value jsontext.Value) map[string]jsontext.Value {
	var found map[string]jsontext.Value
	_ = json.Unmarshal(value, &found, objectfile.AsKubernetes)
	return found
}
