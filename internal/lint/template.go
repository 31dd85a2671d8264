package lint

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// usualZones is how many zones a cluster is taken to have when there is none to look at.
const usualZones = 3

// judgeTemplates applies the rules that are about what a template will do later.
func (l *linter) judgeTemplates(b *base) {
	samples, byNamespace := map[*workload]*model.Pod{}, map[string][]*model.Pod{}
	for _, w := range l.workloads {
		samples[w] = b.makePods(w, thisRevision, 1)[0]
		byNamespace[w.meta.Namespace] = append(byNamespace[w.meta.Namespace], samples[w])
	}
	indexes := map[string]*placement.SelectorIndex[*model.Pod]{}
	for namespace, pods := range byNamespace {
		indexes[namespace] = placement.NewSelectorIndex(pods, func(pod *model.Pod) labels.Set { return pod.Labels.Set })
	}

	for _, w := range l.workloads {
		pod := samples[w]
		w.affinityTerms(func(term *corev1.PodAffinityTerm, _ *int32, at field) {
			l.judgeKey(b, term.TopologyKey, at.at("topologyKey"))
		})
		for i, c := range w.podSpec().TopologySpreadConstraints {
			l.judgeKey(b, c.TopologyKey, w.constraints().item(i).at("topologyKey"))
		}
		if w.invalid || pod.Template.Rules == nil {
			continue
		}
		zones := usualZones
		if l.Cluster != nil {
			zones = b.zones.Domains(b.nodes.Eligibility(pod.Template.Rules).Suited).Count()
		}
		for i, c := range pod.Template.Constraints {
			at := w.constraints().item(i)
			if l.isZoneKey(b, c.TopologyKey) {
				l.judgeFailover(b, w, pod, c, at, zones)
			}
			// A revision's label would also part the pods from those of the workloads that share the constraint.
			if len(indexes[w.meta.Namespace].Selected(c.Selector)) == 1 {
				l.judgeRolloutSkew(b, w, i)
			}
		}
		if zones > 1 {
			l.judgeSpread(w, pod)
		}
	}
}

func (l *linter) isZoneKey(b *base, key string) bool {
	return b.zones.NamedBy(key) || l.Cluster == nil && slices.Contains(zoneKeys, key)
}

func (l *linter) judgeSpread(w *workload, pod *model.Pod) {
	var keys []string
	for _, c := range pod.Template.Constraints {
		keys = append(keys, c.TopologyKey)
	}
	for _, term := range pod.Template.AntiAffinity {
		if term.Selector.Matches(pod.Labels.Set) {
			keys = append(keys, term.TopologyKey)
		}
	}
	// Any key but the hostname may be this cluster's name for a zone.
	mayBeZone := func(key string) bool { return key != corev1.LabelHostname }
	if w.most < 2 || pod.Template.Together || slices.ContainsFunc(keys, mayBeZone) {
		return
	}
	message := NoSpread.Summary + "."
	if len(keys) > 0 {
		message = "The pods are kept on different nodes, but nothing asks for those to be in several zones."
	}
	fix := fmt.Sprintf("Add to topologySpreadConstraints: maxSkew 1, topologyKey %s, whenUnsatisfiable ScheduleAnyway, "+
		"and a labelSelector for %s", l.Analysis.ZoneLabel, metav1.FormatLabelSelector(w.spec.Selector))
	if w.Kind.Kind != statefulSet {
		fix += ", with matchLabelKeys [" + w.revisionLabel() + "]"
	}
	l.note(fault{rule: NoSpread, at: w.constraints(), message: message, fix: fix + "."})
}

func (l *linter) judgeRolloutSkew(b *base, w *workload, index int) {
	at := w.constraints().item(index)
	old, next := b.makePods(w, thisRevision, 1)[0], b.makePods(w, nextRevision, 1)[0]
	c := next.Template.Constraints[index]
	// With no surge each new pod fills the gap that an old one has left.
	if !c.Selector.Matches(old.Labels.Set) || w.most <= c.MaxSkew || w.pace(w.most).Surge == 0 ||
		l.has(RuleNamed(catalog.MatchLabelKeyMissing.Name), at.at("matchLabelKeys")) {
		return
	}
	l.note(fault{
		rule: RolloutSkews, at: at,
		message: "The constraint counts old and new pods together, so a rollout can end above maxSkew once the old have gone.",
		fix:     fmt.Sprintf("Add matchLabelKeys: [%s].", w.revisionLabel()),
	})
}

func (l *linter) judgeFailover(b *base, w *workload, pod *model.Pod, c model.Constraint, at field, zones int) {
	if l.Cluster == nil {
		zones = max(zones, c.MinDomains)
	}
	// A pod with a volume of its own could not leave its zone in any case.
	if !c.Hard || zones < 2 || len(w.spec.VolumeClaimTemplates) > 0 || !refusesReplacements(pod, c, w.most, zones) {
		return
	}
	f := fault{rule: BlocksFailover, at: at.at("whenUnsatisfiable")}
	f.message = fmt.Sprintf("With one of %d zones dead, the constraint refuses replacements, however much room is left.", zones)
	honoring := c
	honoring.HonorTaints = true
	withoutMinimum := honoring
	withoutMinimum.MinDomains = 0
	switch {
	case forecast.OnKarpenter(b.nodes, []*model.Pod{pod}):
		f.fix = "Set whenUnsatisfiable: ScheduleAnyway, with no minDomains. " + catalog.KarpenterAddsNoNode
	case !refusesReplacements(pod, honoring, w.most, zones):
		f.fix = "Set nodeTaintsPolicy: Honor, or whenUnsatisfiable: ScheduleAnyway. " + catalog.KarpenterCondition
	case !refusesReplacements(pod, withoutMinimum, w.most, zones):
		f.fix = "Remove minDomains, with nodeTaintsPolicy: Honor. Or remove it and set whenUnsatisfiable: ScheduleAnyway. " + catalog.KarpenterCondition
	case c.MinDomains > 0:
		f.fix = "Remove minDomains, and set whenUnsatisfiable: ScheduleAnyway."
	}
	countsDeadNodes := func(other model.Constraint) bool {
		return other.Hard && !other.HonorTaints && other.TopologyKey != c.TopologyKey
	}
	if f.fix != "" && slices.ContainsFunc(pod.Template.Constraints, countsDeadNodes) {
		f.fix += " Its other DoNotSchedule constraints count dead nodes too, so give them nodeTaintsPolicy: Honor."
	}
	l.note(f)
}

// refusesReplacements plays a zone's outage where nothing but the one constraint can be in the way.
func refusesReplacements(sample *model.Pod, c model.Constraint, replicas, zones int) bool {
	const mostZones, mostPods = 16, 1000
	snapshot := &model.Snapshot{}
	for zone := range min(zones, mostZones) {
		name := fmt.Sprint("zone-", zone)
		snapshot.Nodes = append(snapshot.Nodes,
			&model.Node{Name: name, Ready: true, Labels: map[string]string{c.TopologyKey: name}})
	}
	nodes := placement.NewNodes(snapshot.Nodes, nil)
	state := placement.NewState(snapshot, nodes)

	bare := *sample
	bare.Template = sample.Template.Revise(func(draft *model.Draft) { *draft = model.Draft{Constraints: []model.Constraint{c}} })
	bare.Template.Scheduling.HostPorts = nil
	var lost []*placement.Pod
	for i := range min(replicas, mostPods) {
		pod := state.NewPod(&bare)
		state.Bind(pod, i%len(nodes.List))
		if pod.At() == 0 {
			lost = append(lost, pod)
		}
	}

	dead := nodes.None()
	dead.Add(0)
	state.Taint(dead, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
	for _, pod := range lost {
		state.Unbind(pod)
	}
	for _, pod := range lost {
		candidates := slices.Collect(state.Candidates(pod).Without(dead).All())
		if len(candidates) == 0 {
			return true
		}
		state.Bind(pod, candidates[0])
	}
	return false
}
