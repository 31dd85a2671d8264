package remedy

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/fix/manifest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// withheld says why an edit of the hard constraint on a key is not to be advised, and is empty if it may be.
func (c Case) withheld(key string, edit manifest.Constraint) string {
	if !c.zones.NamedBy(edit.TopologyKey) || !forecast.OnKarpenter(c.Nodes, c.Pods) {
		return ""
	}
	if c.forecaster == nil {
		partial := c.Partial || forecast.SeemsPartial(c.snapshot)
		c.forecaster = forecast.New(c.snapshot, spread.Analyze(c.snapshot, c.options), forecast.Options{ImpactOnly: partial})
	}
	change := forecast.Change{Workload: c.Workload.Workload, Revise: func(d *model.Draft) {
		for i, constraint := range d.Constraints {
			if constraint.Hard && constraint.TopologyKey == key {
				d.Constraints[i] = edited(constraint, edit)
			}
		}
	}}
	return c.forecaster.WithheldOnKarpenter(change)[change.Workload]
}

func edited(c model.Constraint, edit manifest.Constraint) model.Constraint {
	c.TopologyKey, c.MinDomains = edit.TopologyKey, cmp.Or(edit.MinDomains, c.MinDomains)
	c.HonorAffinity, c.HonorTaints = c.HonorAffinity || edit.NodeAffinityPolicy != "", c.HonorTaints || edit.NodeTaintsPolicy != ""
	if selector, err := metav1.LabelSelectorAsSelector(edit.LabelSelector); edit.LabelSelector != nil && err == nil {
		requirements, _ := selector.Requirements()
		c.Selector = &model.Selector{Text: selector.String(), Requirements: requirements}
	}
	return c
}

// softened makes soft each edited zone constraint that may not be advised as a hard one.
func (c Case) softened(r Remedy) Remedy {
	spec, _ := r.Change.(manifest.PodSpec)
	for i, key := range r.editedKeys {
		edit := &spec.Constraints[i]
		// Naming the revision's label changes nothing in a zone's loss.
		if edit.WhenUnsatisfiable != string(corev1.DoNotSchedule) || edit.MatchLabelKeys != nil {
			continue
		}
		if why := c.withheld(key, *edit); why != "" {
			edit.WhenUnsatisfiable, edit.MinDomains = string(corev1.ScheduleAnyway), 0
			r.Advice = "Make the constraint soft, with no minDomains, and mend it as shown. " + why
		}
	}
	return r
}
