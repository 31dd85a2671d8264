package spread

import (
	"bytes"
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// constraintKey is everything that a constraint's figures depend on.
type constraintKey struct {
	topologyKey, selector            string
	eligibility                      *placement.Eligibility
	maxSkew, minDomains              int
	hard, honorAffinity, honorTaints bool
}

// group is the pods of one workload that have the same constraint and rules.
type group struct {
	Standing
	eligibility *placement.Eligibility
	view        *domainView
	// own are its live pods. The selector matches selected of them, placed run on
	// nodes that are known, and outside on nodes without the key.
	own, selected, placed, outside int
	// uncounted are selected and on nodes with the key, which nodeAffinityPolicy leaves out.
	uncounted       int
	missingLabelKey bool
}

func (n *namespace) groupsOf(cohorts []*cohort) []*group {
	var groups []*group
	known := map[constraintKey]*group{}
	for _, c := range cohorts {
		e := n.eligibility(c.template.Rules)
		for i := range c.template.Constraints {
			constraint := &c.template.Constraints[i]
			key := keyOf(e, constraint)
			g := placement.Remember(known, key, func() *group {
				g := &group{Standing: Standing{Constraint: constraint, Template: c.template}, eligibility: e}
				g.view = n.domainView(e, n.nodes.Topology(constraint.TopologyKey))
				g.Figures = placement.Remember(n.figures, key, func() *Figures { return n.figuresOf(g) })
				groups = append(groups, g)
				return g
			})
			g.join(c, constraint)
		}
	}
	for _, g := range groups {
		// With no pod counted, a skew of 0 is true only of pods that wait for domains which exist.
		waiting := g.view.keyCarried && g.placed == 0 && g.Usable+g.Down > 0
		g.Measured = g.selected > 0 && (g.Pods > 0 || waiting)
		if !g.Measured && g.Cause != "" {
			// The figures are of other workloads' pods, which share them.
			unmeasured := *g.Figures
			unmeasured.Cause, g.Figures = "", &unmeasured
		}
	}
	return groups
}

func keyOf(e *placement.Eligibility, c *model.Constraint) constraintKey {
	key := constraintKey{
		topologyKey: c.TopologyKey, eligibility: e, maxSkew: c.MaxSkew, minDomains: c.MinDomains,
		hard: c.Hard, honorAffinity: c.HonorAffinity, honorTaints: c.HonorTaints,
	}
	if c.Selector != nil {
		key.selector = c.Selector.Text
	}
	return key
}

func (g *group) join(c *cohort, constraint *model.Constraint) {
	// The choice must not depend on the order that pods arrived in.
	if bytes.Compare(c.template.Digest[:], g.Template.Digest[:]) < 0 {
		g.Template, g.Constraint = c.template, constraint
	}
	g.own, g.placed = g.own+len(c.live), g.placed+len(c.nodes)
	selected, counted := constraint.Selector.Matches(c.labels.Set), g.eligibility.CountedNodes(constraint)
	if selected {
		g.selected += len(c.live)
	}
	g.missingLabelKey = g.missingLabelKey || len(constraint.MissingLabelKeys) > 0
	for _, node := range c.nodes {
		if g.view.topology.DomainOf(int(node)) == placement.NoDomain {
			g.outside++
		} else if selected && !counted.Has(int(node)) {
			g.uncounted++
		}
	}
}

func (n *namespace) figuresOf(g *group) *Figures {
	byNode, v := n.selectedByNode(g.Selector), g.view
	f := &Figures{Usable: v.Usable.Count(), Down: v.down()}

	filled := n.byDomain(v.topology, byNode, g.eligibility.CountedNodes(g.Constraint))
	all, usable := counts{domains: f.Usable + f.Down}, counts{domains: f.Usable}
	var unusable counts
	for _, domain := range filled {
		f.Pods += domain.pods
		all.filled = append(all.filled, domain.pods)
		if v.Usable.Has(domain.number) {
			usable.filled = append(usable.filled, domain.pods)
			continue
		}
		unusable.filled = append(unusable.filled, domain.pods)
		if !v.Down.Has(domain.number) {
			all.domains++
		}
	}
	f.Skew, f.MinMoves = all.skew(g.MinDomains), usable.minMoves(g.MaxSkew)
	f.domains = all.domains
	if f.Skew > g.MaxSkew {
		unusable.domains = all.domains - usable.domains
		f.Cause, f.MinMoves = n.cause(skewFacts{
			view: v, maxSkew: g.MaxSkew, usable: usable, unusable: unusable, tooFewDomains: all.domains < g.MinDomains,
			cohorts: n.selectedBy(g.Selector).cohorts, countedNodes: g.eligibility.CountedNodes(g.Constraint), usableNodes: g.eligibility.Usable(),
		})
	}
	if g.TopologyKey != corev1.LabelHostname && all.domains <= catalog.MaxDomainSeries {
		f.Domains = v.list(filled)
	}

	scheduler := v.schedulerView(g.eligibility, g.Constraint)
	f.SchedulerDomains, f.SchedulerDown, f.OffLimits = scheduler.domains, scheduler.down, scheduler.offLimits
	if g.Hard {
		seen := counts{domains: scheduler.domains}
		for _, domain := range n.byDomain(v.topology, byNode, scheduler.nodes) {
			seen.filled = append(seen.filled, domain.pods)
		}
		f.SchedulerSkew = seen.skew(g.MinDomains)
	}
	return f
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
