package lint

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// usualZones is how many zones a cluster is taken to have when there is none to look at.
const usualZones = 3

// judgeTemplates applies the rules that are about what a template will do later. With no cluster, after is nil.
func (l *linter) judgeTemplates(after *trial) {
	var samples []*model.Pod
	for _, w := range l.workloads {
		samples = append(samples, w.sample)
	}
	// Any number of workloads can share a selector.
	indexes, counts := indexPods(samples), map[[2]string]int{}
	selected := func(namespace string, selector *model.Selector) int {
		return placement.Remember(counts, [2]string{namespace, selector.Text}, func() int { return len(indexes[namespace].Selected(selector)) })
	}
	var proposals []*proposal
	for _, w := range l.workloads {
		if l.judgeKeys(w); w.invalid || w.sample.Template.Rules == nil {
			continue
		}
		found, zones := l.judgeTemplate(w, selected)
		if after != nil {
			proposals = append(proposals, found...)
			continue
		}
		var imagined *trial
		if slices.ContainsFunc(found, func(p *proposal) bool { return len(p.edits) > 0 }) {
			imagined, w = l.imagine(w, w.podSpec().TopologySpreadConstraints, zones)
		}
		for _, p := range found {
			p.workload = w
		}
		l.prove(imagined, found)
	}
	if after != nil {
		after.adoptRemedies(proposals)
		l.prove(after, proposals)
	}
}

// judgeTemplate also says over how many zones the pods can spread. selected counts the manifests that a selector matches.
func (l *linter) judgeTemplate(w *workload, selected func(string, *model.Selector) int) (found []*proposal, zones int) {
	template := w.sample.Template
	if zones = usualZones; l.Cluster != nil {
		zones = l.zones.Domains(l.zones.Nodes().Eligibility(template.Rules).Suited).Count()
	}
	for i, c := range template.Constraints {
		if l.Cluster == nil && l.isZoneKey(c.TopologyKey) {
			zones = max(zones, c.MinDomains)
		}
		// A pod with a volume of its own could not leave its zone in any case.
		if c.Hard && l.isZoneKey(c.TopologyKey) && zones > 1 && len(w.spec.VolumeClaimTemplates) == 0 {
			found = append(found, l.judgeFailover(w, i, zones))
		}
		// A revision's label would also part the pods from those of the workloads that share the constraint.
		if skews := l.judgeRolloutSkew(w, i); skews != nil && c.Selector != nil && selected(w.meta.Namespace, c.Selector) == 1 {
			found = append(found, skews)
		}
	}
	if zones > 1 {
		found = append(found, l.judgeSpread(w))
	}
	return slices.DeleteFunc(found, func(p *proposal) bool { return p == nil }), zones
}

func (l *linter) isZoneKey(key string) bool {
	return l.zones.NamedBy(key) || l.Cluster == nil && slices.Contains(zoneKeys, key)
}

func (l *linter) judgeSpread(w *workload) *proposal {
	var keys []string
	for _, c := range w.sample.Template.Constraints {
		keys = append(keys, c.TopologyKey)
	}
	for _, term := range w.sample.Template.AntiAffinity {
		if term.Selector.Matches(w.sample.Labels.Set) {
			keys = append(keys, term.TopologyKey)
		}
	}
	// Any key but the hostname may be this cluster's name for a zone.
	mayBeZone := func(key string) bool { return key != corev1.LabelHostname }
	if w.most < 2 || w.sample.Template.Together || slices.ContainsFunc(keys, mayBeZone) {
		return nil
	}
	f := fault{rule: NoSpread, at: w.constraints(), message: NoSpread.Summary + "."}
	if len(keys) > 0 {
		f.message = "The pods are kept on different nodes, but nothing asks for those to be in several zones."
	}
	edit := fix.AddConstraint{MaxSkew: 1, TopologyKey: l.Analysis.ZoneLabel, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: w.spec.Selector}
	if w.Kind.Kind != statefulSet {
		edit.MatchLabelKeys = []string{w.revisionLabel()}
	}
	return &proposal{fault: f, workload: w, hash: nextRevision, edits: []fix.Edit{edit}}
}

func (l *linter) judgeRolloutSkew(w *workload, index int) *proposal {
	at, c := w.constraints().item(index), l.makePods(w, nextRevision, 1)[0].Template.Constraints[index]
	// With no surge each new pod fills the gap that an old one has left.
	if !c.Selector.Matches(w.sample.Labels.Set) || w.most <= c.MaxSkew || !w.surges() ||
		l.has(RuleNamed(catalog.MatchLabelKeyMissing.Name), at.at("matchLabelKeys")) {
		return nil
	}
	const message = "The constraint counts old and new pods together, so a rollout can end above maxSkew once the old have gone."
	edit := fix.EditConstraints{Keys: []string{c.TopologyKey}, Hard: c.Hard, MatchLabelKeys: []string{w.revisionLabel()}}
	return &proposal{fault: fault{rule: RolloutSkews, at: at, message: message}, workload: w, hash: nextRevision, edits: []fix.Edit{edit}}
}
