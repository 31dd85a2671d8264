package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// profile is a template, resolved against a State.
type profile struct {
	template *model.Template
	// holds count the template's own pods, for the host ports and affinity terms by which they bear on others.
	holds     []*counter
	holdsRead bool
	// rules are worked out when one of its pods is first placed, and again when the nodes have changed.
	rules *placementRules
}

// heldTerm is an affinity term, with the count of the pods that have it.
type heldTerm struct {
	holders *counter
	// weight is what each holder adds to the score of a pod that the term names. It is 0 for required anti-affinity.
	weight int
	// exempts is set for the exceptions to required anti-affinity: its holders do not count, under that term, against these pods.
	exempts *heldTerm
}

// difference is a count of pods, less some of them.
type difference struct {
	all    *counter
	except []*counter
}

type portKey struct {
	model.HostPort
	// anyIP counts the port's holders on whichever address.
	anyIP bool
}

// placementRules is what the filters and scores read for one template.
type placementRules struct {
	epoch  int
	access *access
	// hard and soft are its spread constraints. Soft ones may be the scheduler's defaults.
	hard, soft []spreadRule
	// softKeyed are the nodes that soft constraints score.
	softKeyed Set
	// near counts the pods that meet all its required affinity terms, over the key of each.
	near       []*counter
	nearPods   *podSet
	apart      []difference
	ports      []portRule
	attraction []weightedCounter
	preferred  []weightedSet
}

type spreadRule struct {
	*model.Constraint
	*counter
	selected *podSet
}

type portRule struct {
	port    model.HostPort
	holders *counter
}

type weightedCounter struct {
	*counter
	weight int
}

type weightedSet struct {
	Set
	weight int
}

// access is Eligibility, with the taints and deletions of the State.
type access struct {
	matching, tolerated Set
	// allowed nodes are present, matching and tolerated.
	allowed Set
	scopes  map[scopeKey]*nodeScope
}

type scopeKey struct {
	honorAffinity, honorTaints bool
	keys                       string
}

// requiredAffinityWeight is the scheduler's default for hardPodAffinityWeight.
const requiredAffinityWeight = 1

// defaultSpread is how the scheduler scores a pod of a built-in controller that has no constraint.
var defaultSpread = []model.Constraint{
	{TopologyKey: corev1.LabelHostname, MaxSkew: 3, HonorAffinity: true},
	{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, HonorAffinity: true},
}

var noRules model.Rules

func (s *State) profileOf(template *model.Template) *profile {
	return Remember(s.profiles, template, func() *profile {
		p := &profile{template: template}
		if s.indexed {
			s.holdTerms(p)
		}
		return p
	})
}

func (s *State) portHolders(key portKey) *counter {
	if key.anyIP {
		key.IP = ""
	}
	return Remember(s.ports, key, func() *counter { return newCounter(nil, nil) })
}

// holdTerms must come before any of the profile's pods is bound.
func (s *State) holdTerms(p *profile) {
	if p.holdsRead {
		return
	}
	p.holdsRead = true
	for _, port := range p.template.Scheduling.HostPorts {
		p.holds = append(p.holds, s.portHolders(portKey{port, false}), s.portHolders(portKey{port, true}))
	}
	for _, term := range p.template.Affinity {
		s.hold(p, term, max(term.Weight, requiredAffinityWeight))
	}
	for _, term := range p.template.AntiAffinity {
		s.hold(p, term, -term.Weight)
		if s.needsNamespaceLabels(term) {
			s.unsure = append(s.unsure, term)
		}
	}
}

// hold splits a term that avoids all but a few pods. Were each workload to have such a term of its
// own, every pod would be named by all of them, and each move would cost as much as there are workloads.
func (s *State) hold(p *profile, term model.AffinityTerm, weight int) {
	all, except, split := term.Split()
	held := s.heldTerm(all, weight, nil)
	p.holds = append(p.holds, held.holders)
	switch {
	case split && weight == 0:
		p.holds = append(p.holds, s.heldTerm(except, 0, held).holders)
	case split:
		p.holds = append(p.holds, s.heldTerm(except, -weight, nil).holders)
	}
}

func (s *State) heldTerm(term model.AffinityTerm, weight int, exempts *heldTerm) *heldTerm {
	named, topology := s.namedBy(term), s.Nodes.Topology(term.TopologyKey)
	for _, held := range named.terms {
		if held.weight == weight && held.holders.topology == topology && held.exempts == exempts {
			return held
		}
	}
	named.terms = append(named.terms, &heldTerm{newCounter(topology, nil), weight, exempts})
	return named.terms[len(named.terms)-1]
}

func (s *State) needsNamespaceLabels(term model.AffinityTerm) bool {
	return len(s.objects) == 0 && term.Required() && term.NamespaceSelector != nil &&
		slices.ContainsFunc(term.NamespaceSelector.Requirements, func(r labels.Requirement) bool {
			return r.Key() != corev1.LabelMetadataName
		})
}

// NeedsNamespaces says whether the pod's place depends on labels of namespaces, and the snapshot has none.
func (s *State) NeedsNamespaces(p *Pod) bool {
	return slices.ContainsFunc(p.Template.Affinity, s.needsNamespaceLabels) ||
		slices.ContainsFunc(p.Template.AntiAffinity, s.needsNamespaceLabels) ||
		slices.ContainsFunc(s.unsure, func(term model.AffinityTerm) bool { return term.Selector.Matches(p.Labels.Set) })
}

func (s *State) accessOf(rules *model.Rules) *access {
	return Remember(s.access, rules.Digest, func() *access {
		eligible := s.Nodes.Eligibility(rules)
		a := &access{matching: eligible.Matching, tolerated: slices.Clone(eligible.Tolerated), scopes: map[scopeKey]*nodeScope{}}
		for i := range s.taints {
			if !tolerates(rules, &s.taints[i].taint) {
				a.tolerated.Drop(s.taints[i].nodes)
			}
		}
		a.allowed = s.present.And(a.matching)
		a.allowed.Keep(a.tolerated)
		if !ToleratesCordon(rules) {
			a.allowed.Drop(s.cordoned)
		}
		return a
	})
}

// scopeOf gives the nodes that a constraint counts: those that pass its policies and carry all the keys.
func (s *State) scopeOf(a *access, c *model.Constraint, keys []string) *nodeScope {
	return Remember(a.scopes, scopeKey{c.HonorAffinity, c.HonorTaints, strings.Join(keys, " ")}, func() *nodeScope {
		nodes := s.withKeys(keys)
		if c.HonorAffinity {
			nodes.Keep(a.matching)
		}
		if c.HonorTaints {
			nodes.Keep(a.tolerated)
		}
		return &nodeScope{nodes, map[*Topology]int{}}
	})
}

func (s *State) withKeys(keys []string) Set {
	nodes := slices.Clone(s.present)
	for _, key := range keys {
		nodes.Keep(s.Nodes.WithKey(key))
	}
	return nodes
}

func (s *State) rulesOf(c *cohort) *placementRules {
	if known := c.profile.rules; known != nil && known.epoch == s.epoch {
		return known
	}
	r := &placementRules{epoch: s.epoch, access: s.accessOf(nodeRules(c.template))}
	s.readSpread(r, c)
	s.readAffinity(r, c.template)
	for _, port := range c.template.Scheduling.HostPorts {
		// A port on every address conflicts with that port on any.
		everyAddress := port
		everyAddress.IP = ""
		r.ports = append(r.ports,
			portRule{port, s.portHolders(portKey{port, port.IP == ""})}, portRule{port, s.portHolders(portKey{everyAddress, false})})
	}
	for _, term := range c.template.Scheduling.Preferred {
		nodes := s.Nodes.Selected(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term.Preference}})
		r.preferred = append(r.preferred, weightedSet{nodes, int(term.Weight)})
	}
	c.profile.rules = r
	return r
}

func nodeRules(template *model.Template) *model.Rules {
	return cmp.Or(template.Scheduling.Rules, &noRules)
}

func (s *State) readSpread(r *placementRules, of *cohort) {
	template := of.template
	var hardKeys, softKeys []string
	for _, c := range template.Spread {
		if c.Hard {
			hardKeys = append(hardKeys, c.TopologyKey)
		} else {
			softKeys = append(softKeys, c.TopologyKey)
		}
	}
	rule := func(c *model.Constraint, selected *podSet, keys []string) spreadRule {
		return spreadRule{c, s.counter(selected, s.Nodes.Topology(c.TopologyKey), s.scopeOf(r.access, c, keys)), selected}
	}
	for i := range template.Spread {
		c := &template.Spread[i]
		if selected := s.inNamespace(template.Namespace, c.Selector); c.Hard {
			r.hard = append(r.hard, rule(c, selected, hardKeys))
		} else {
			r.soft = append(r.soft, rule(c, selected, softKeys))
		}
	}
	if len(template.Spread) == 0 && template.Controller.KeepsReplicas() {
		for i := range defaultSpread {
			r.soft = append(r.soft, rule(&defaultSpread[i], s.siblings(of), nil))
		}
	}
	r.softKeyed = s.scopeOf(r.access, &model.Constraint{}, softKeys).Set
}

func (s *State) readAffinity(r *placementRules, template *model.Template) {
	count := func(named *podSet, term model.AffinityTerm) *counter {
		return s.counter(named, s.Nodes.Topology(term.TopologyKey), nil)
	}
	split := func(term model.AffinityTerm) difference {
		all, except, split := term.Split()
		if !split {
			return difference{all: count(s.namedBy(all), term)}
		}
		return difference{count(s.namedBy(all), term), []*counter{count(s.namedBy(except), term)}}
	}
	prefer := func(pods difference, weight int) {
		r.attraction = append(r.attraction, weightedCounter{pods.all, weight})
		for _, except := range pods.except {
			r.attraction = append(r.attraction, weightedCounter{except, -weight})
		}
	}
	var required []model.AffinityTerm
	for _, term := range template.Affinity {
		if term.Required() {
			required = append(required, term)
		} else {
			prefer(split(term), term.Weight)
		}
	}
	for _, term := range required {
		r.nearPods = s.namedBy(required...)
		r.near = append(r.near, count(r.nearPods, term))
	}
	for _, term := range template.AntiAffinity {
		if term.Required() {
			r.apart = append(r.apart, split(term))
		} else {
			prefer(split(term), -term.Weight)
		}
	}
}
