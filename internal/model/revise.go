package model

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Draft is a copy of what a remedy may change in a template.
type Draft struct {
	Constraints            []Constraint
	Affinity, AntiAffinity []AffinityTerm
	NodeSelector           map[string]string
	// NodeAffinity is the required node affinity, or nil.
	NodeAffinity       *corev1.NodeSelector
	UnreachableSeconds int64
}

// Revise returns the template as it would be after a change. The result is for trials: it is
// shared with no pod, and neither it nor its Scheduling has a digest.
func (t *Template) Revise(change func(*Draft)) *Template {
	revised, scheduling, rules := *t, *t.Scheduling, *cmp.Or(t.Scheduling.Rules, &Rules{})
	draft := Draft{
		Constraints: slices.Clone(t.Spread), Affinity: slices.Clone(t.Affinity), AntiAffinity: slices.Clone(t.AntiAffinity),
		NodeSelector: maps.Clone(rules.NodeSelector), NodeAffinity: rules.Affinity.DeepCopy(),
		UnreachableSeconds: scheduling.UnreachableSeconds,
	}
	change(&draft)

	rules.NodeSelector, rules.Affinity, rules.HardKeys = draft.NodeSelector, draft.NodeAffinity, nil
	for _, c := range draft.Constraints {
		if c.Hard {
			rules.HardKeys = append(rules.HardKeys, c.TopologyKey)
		}
	}
	slices.Sort(rules.HardKeys)
	rules.Digest = rules.digest()
	scheduling.Digest, scheduling.Rules, scheduling.UnreachableSeconds = Digest{}, &rules, draft.UnreachableSeconds
	revised.Digest, revised.Scheduling = Digest{}, &scheduling
	revised.Spread, revised.Affinity, revised.AntiAffinity = draft.Constraints, draft.Affinity, draft.AntiAffinity
	revised.fillJudged()
	return &revised
}
