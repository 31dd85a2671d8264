package model

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Constraint is a topology spread constraint with its defaults filled in.
type Constraint struct {
	TopologyKey string
	// Hard is true for DoNotSchedule and false for ScheduleAnyway.
	Hard    bool
	MaxSkew int
	// MinDomains is 0 when the constraint does not set it.
	MinDomains    int
	HonorAffinity bool
	HonorTaints   bool
	// Selector has matchLabelKeys merged in. It is nil when the result is absent or
	// empty, as the scheduler counts nothing for either.
	Selector *Selector
	// MissingLabelKeys are the matchLabelKeys that the pod has no label for.
	MissingLabelKeys []string
}

// WhenUnsatisfiable is the constraint's mode as the API spells it.
func (c *Constraint) WhenUnsatisfiable() string {
	if c.Hard {
		return string(corev1.DoNotSchedule)
	}
	return string(corev1.ScheduleAnyway)
}

// Selector is a label selector in normal form.
type Selector struct {
	// Text is equal for selectors with the same requirements, and empty for one that matches everything.
	Text         string
	Requirements labels.Requirements
}

// Matches says whether the labels meet every requirement. A nil Selector matches nothing.
func (s *Selector) Matches(set labels.Set) bool {
	if s == nil {
		return false
	}
	for i := range s.Requirements {
		if !s.Requirements[i].Matches(set) {
			return false
		}
	}
	return true
}

func constraint(spec corev1.TopologySpreadConstraint, podLabels map[string]string) Constraint {
	c := Constraint{
		TopologyKey:   spec.TopologyKey,
		Hard:          spec.WhenUnsatisfiable == corev1.DoNotSchedule,
		MaxSkew:       int(spec.MaxSkew),
		HonorAffinity: spec.NodeAffinityPolicy == nil || *spec.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		HonorTaints:   spec.NodeTaintsPolicy != nil && *spec.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
	if spec.MinDomains != nil {
		c.MinDomains = int(*spec.MinDomains)
	}
	// Newer API servers have merged these already; the normal form drops the repeats.
	merged := spec.LabelSelector.DeepCopy()
	for _, key := range spec.MatchLabelKeys {
		value, ok := podLabels[key]
		if !ok {
			c.MissingLabelKeys = append(c.MissingLabelKeys, key)
		} else if merged != nil {
			merged.MatchExpressions = append(merged.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
	}
	if s := NewSelector(merged); s != nil && len(s.Requirements) > 0 {
		c.Selector = s
	}
	return c
}

// NewSelector gives nil for a selector that is absent or not valid: neither matches a pod.
func NewSelector(spec *metav1.LabelSelector) *Selector {
	parsed, err := metav1.LabelSelectorAsSelector(spec)
	if spec == nil || err != nil {
		return nil
	}
	requirements, _ := parsed.Requirements()
	return normalSelector(requirements)
}

func normalSelector(requirements labels.Requirements) *Selector {
	var normal Selector
	var texts []string
	for _, requirement := range requirements {
		text := requirement.String()
		if values := requirement.ValuesUnsorted(); requirement.Operator() == selection.In && len(values) == 1 {
			text = fmt.Sprintf("%s=%s", requirement.Key(), values[0])
		}
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
			normal.Requirements = append(normal.Requirements, requirement)
		}
	}
	slices.Sort(texts)
	normal.Text = strings.Join(texts, ",")
	return &normal
}
