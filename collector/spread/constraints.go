package spread

import (
	"bytes"
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
	"github.com/spread-exporter/spread-exporter/collector/model"
)

// question is everything that a constraint's figures depend on.
type question struct {
	topologyKey, selector            string
	placement                        *placement
	maxSkew, minDomains              int
	hard, honorAffinity, honorTaints bool
}

// group is the pods of one workload that ask the same question.
type group struct {
	Standing
	placement *placement
	*reach
	// own are its live pods. The selector matches selected of them, placed run on
	// nodes that are known, and outside on nodes without the key.
	own, selected, placed, outside int
	missingLabelKey                bool
}

func (n *namespace) groupsOf(cohorts []*cohort) []*group {
	var groups []*group
	known := map[question]*group{}
	for _, c := range cohorts {
		p := n.placement(c.template.Rules)
		for i := range c.template.Constraints {
			constraint := &c.template.Constraints[i]
			q := ask(p, constraint)
			g := remember(known, q, func() *group {
				g := &group{Standing: Standing{Constraint: constraint, Template: c.template}, placement: p, reach: n.reach(p, n.topology(q.topologyKey))}
				g.Figures = remember(n.answers, q, func() *Figures { return n.measure(g) })
				groups = append(groups, g)
				return g
			})
			g.join(c, constraint)
		}
	}
	for _, g := range groups {
		// With no pod counted, a skew of 0 is true only of pods that wait for domains which exist.
		waiting := g.keyCarried && g.placed == 0 && g.Usable+g.Down > 0
		g.Measured = g.selected > 0 && (g.Pods > 0 || waiting)
	}
	return groups
}

func ask(p *placement, c *model.Constraint) question {
	q := question{
		topologyKey: c.TopologyKey, placement: p, maxSkew: c.MaxSkew, minDomains: c.MinDomains,
		hard: c.Hard, honorAffinity: c.HonorAffinity, honorTaints: c.HonorTaints,
	}
	if c.Selector != nil {
		q.selector = c.Selector.Text
	}
	return q
}

func (g *group) join(c *cohort, constraint *model.Constraint) {
	// The choice must not depend on the order that pods arrived in.
	if bytes.Compare(c.template.Digest[:], g.Template.Digest[:]) < 0 {
		g.Template, g.Constraint = c.template, constraint
	}
	g.own, g.placed = g.own+len(c.live), g.placed+len(c.nodes)
	if constraint.Selector.Matches(c.labels.Set) {
		g.selected += len(c.live)
	}
	g.missingLabelKey = g.missingLabelKey || len(constraint.MissingLabelKeys) > 0
	for _, node := range c.nodes {
		if g.topology.domainOf[node] == noDomain {
			g.outside++
		}
	}
}

func (n *namespace) measure(g *group) *Figures {
	spots := n.spotsOf(g.Selector)
	r := g.reach
	f := &Figures{Usable: r.usable.count(), Down: r.down.count() + len(r.vanished)}

	held := n.byDomain(g.topology, spots, n.countedNodes(g.placement, g.Constraint))
	all, usable := counts{domains: f.Usable + f.Down}, counts{domains: f.Usable}
	for _, domain := range held {
		f.Pods += domain.pods
		all.filled = append(all.filled, domain.pods)
		if r.usable.has(domain.node) {
			usable.filled = append(usable.filled, domain.pods)
		} else if !r.down.has(domain.node) {
			all.domains++
		}
	}
	f.Skew, f.MinMoves = all.skew(g.MinDomains), usable.minMoves(g.MaxSkew)
	if g.TopologyKey != corev1.LabelHostname && all.domains <= catalog.MaxDomainSeries {
		f.Domains = r.list(held)
	}

	view := n.schedulerView(g.placement, r, g.Constraint)
	f.SchedulerDomains, f.OffLimits = view.domains, view.offLimits
	if g.Hard {
		seen := counts{domains: view.domains}
		for _, domain := range n.byDomain(g.topology, spots, view.nodes) {
			seen.filled = append(seen.filled, domain.pods)
		}
		f.SchedulerSkew = seen.skew(g.MinDomains)
	}
	return f
}

// byDomain sums the pods on the given nodes. In the result, a spot's node is a domain.
func (a *analysis) byDomain(t *topology, spots []spot, nodes bitset) []spot {
	for _, s := range spots {
		if domain := int(t.domainOf[s.node]); domain != noDomain && nodes.has(s.node) {
			a.tally.add(domain, s.pods)
		}
	}
	return a.tally.take()
}

// worstOf picks, for each topology key and mode, the group that is furthest above
// its maxSkew, and the one with most pods on a tie.
func worstOf(groups []*group) []*Standing {
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(
			cmp.Compare(a.TopologyKey, b.TopologyKey),
			cmp.Compare(a.WhenUnsatisfiable(), b.WhenUnsatisfiable()),
			trueFirst(a.Measured, b.Measured),
			cmp.Compare(b.Excess(), a.Excess()),
			cmp.Compare(b.own, a.own),
			cmp.Compare(b.Pods, a.Pods),
			bytes.Compare(a.Template.Digest[:], b.Template.Digest[:]),
		)
	})
	var worst []*Standing
	for i, g := range groups {
		if i == 0 || g.TopologyKey != groups[i-1].TopologyKey || g.Hard != groups[i-1].Hard {
			standing := g.Standing
			worst = append(worst, &standing)
		}
	}
	return worst
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
