package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// EditConstraints changes some of a template's topology spread constraints. A zero field is left as it is.
type EditConstraints struct {
	// Keys and Hard say which constraints are meant.
	Keys []string
	Hard bool

	TopologyKey       string
	MaxSkew           int32
	WhenUnsatisfiable corev1.UnsatisfiableConstraintAction
	// MinDomains of 0 removes the field, as making the constraint soft does.
	MinDomains                 *int32
	HonorAffinity, HonorTaints bool
	LabelSelector              *metav1.LabelSelector
	// MatchLabelKeys are added to those that the pods have labels for, less DropLabelKeys.
	MatchLabelKeys, DropLabelKeys []string
}

func (e EditConstraints) apply(d *draft) {
	for i := range d.template.Spec.TopologySpreadConstraints {
		c := &d.template.Spec.TopologySpreadConstraints[i]
		if !slices.Contains(e.Keys, c.TopologyKey) || e.Hard != (c.WhenUnsatisfiable == corev1.DoNotSchedule) {
			continue
		}
		c.TopologyKey, c.WhenUnsatisfiable = cmp.Or(e.TopologyKey, c.TopologyKey), cmp.Or(e.WhenUnsatisfiable, c.WhenUnsatisfiable)
		c.MaxSkew = cmp.Or(e.MaxSkew, c.MaxSkew)
		c.LabelSelector, c.MinDomains = cmp.Or(e.LabelSelector, c.LabelSelector), cmp.Or(e.MinDomains, c.MinDomains)
		if c.WhenUnsatisfiable == corev1.ScheduleAnyway || ptr.Deref(c.MinDomains, 0) == 0 {
			c.MinDomains = nil
		}
		if e.HonorAffinity {
			c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		if e.HonorTaints {
			c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		replaced := func(key string) bool {
			return slices.Contains(e.DropLabelKeys, key) || slices.Contains(e.MatchLabelKeys, key)
		}
		c.MatchLabelKeys = append(slices.DeleteFunc(c.MatchLabelKeys, replaced), e.MatchLabelKeys...)
	}
}

// Sentence says what to do.
func (e EditConstraints) Sentence() string {
	var set, removed []string
	add := func(wanted bool, field string, value any) {
		if wanted {
			set = append(set, fmt.Sprint(field, ": ", value))
		}
	}
	add(e.TopologyKey != "", "topologyKey", e.TopologyKey)
	add(e.MaxSkew > 0, "maxSkew", e.MaxSkew)
	add(e.WhenUnsatisfiable != "", "whenUnsatisfiable", e.WhenUnsatisfiable)
	add(ptr.Deref(e.MinDomains, 0) > 0, "minDomains", ptr.Deref(e.MinDomains, 0))
	add(e.HonorAffinity, "nodeAffinityPolicy", corev1.NodeInclusionPolicyHonor)
	add(e.HonorTaints, "nodeTaintsPolicy", corev1.NodeInclusionPolicyHonor)
	add(e.LabelSelector != nil, "labelSelector", metav1.FormatLabelSelector(e.LabelSelector))
	add(len(e.MatchLabelKeys) > 0, "matchLabelKeys", e.MatchLabelKeys)
	if e.MinDomains != nil && *e.MinDomains == 0 {
		removed = append(removed, "minDomains")
	}
	for _, key := range e.DropLabelKeys {
		removed = append(removed, key+" in matchLabelKeys")
	}

	which := "the constraint on " + e.Keys[0]
	if len(e.Keys) > 1 {
		which = "the constraints on " + strings.Join(e.Keys, " and ")
	}
	switch {
	case len(set) == 0:
		return fmt.Sprintf("Remove %s from %s.", strings.Join(removed, " and "), which)
	case len(removed) == 0:
		return fmt.Sprintf("Set %s on %s.", strings.Join(set, " and "), which)
	}
	return fmt.Sprintf("Set %s on %s, and remove %s.", strings.Join(set, " and "), which, strings.Join(removed, " and "))
}

// AddConstraint gives a template one more topology spread constraint.
type AddConstraint corev1.TopologySpreadConstraint

func (e AddConstraint) apply(d *draft) {
	d.template.Spec.TopologySpreadConstraints = append(d.template.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint(e))
}

// Sentence says what to do.
func (e AddConstraint) Sentence() string {
	sentence := fmt.Sprintf("Add to topologySpreadConstraints: maxSkew %d, topologyKey %s, whenUnsatisfiable %s, and a labelSelector for %s",
		e.MaxSkew, e.TopologyKey, e.WhenUnsatisfiable, metav1.FormatLabelSelector(e.LabelSelector))
	if e.NodeTaintsPolicy != nil {
		sentence += fmt.Sprint(", with nodeTaintsPolicy ", *e.NodeTaintsPolicy)
	}
	if len(e.MatchLabelKeys) > 0 {
		sentence += fmt.Sprint(", with matchLabelKeys ", e.MatchLabelKeys)
	}
	return sentence + "."
}

// Loosenings lists the edits that could let the hard constraint on a key take more pods, the mildest first.
func Loosenings(template *model.Template, key string) []Edit {
	c, own, all := template.HardConstraint(key), []string{key}, template.Scheduling.Rules.HardKeys
	var edits []Edit
	add := func(wanted bool, edit EditConstraints) {
		if edit.Hard = true; wanted {
			edits = append(edits, edit)
		}
	}
	add(!c.HonorTaints, EditConstraints{Keys: own, HonorTaints: true})
	add(c.MinDomains > 1, EditConstraints{Keys: own, MinDomains: new(int32(0))})
	add(!c.HonorTaints && c.MinDomains > 1, EditConstraints{Keys: own, HonorTaints: true, MinDomains: new(int32(0))})
	// With one constraint out of the way, the next may refuse the pods for the same reason.
	add(len(all) > 1, EditConstraints{Keys: all, HonorTaints: true})
	add(true, Soften(template, key))
	add(len(all) > 1, Soften(template, all...))
	return edits
}

// Soften makes the hard constraints on some keys ScheduleAnyway.
func Soften(template *model.Template, keys ...string) EditConstraints {
	edit := EditConstraints{Keys: keys, Hard: true, WhenUnsatisfiable: corev1.ScheduleAnyway}
	if slices.ContainsFunc(keys, func(key string) bool { return template.HardConstraint(key).MinDomains > 0 }) {
		edit.MinDomains = new(int32(0))
	}
	return edit
}
