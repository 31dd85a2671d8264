package spread

import (
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// skewFacts are what the cause of a skew depends on.
type skewFacts struct {
	view    *domainView
	maxSkew int
	// cohorts have the counted pods, which are those on the counted nodes.
	cohorts      []*cohort
	countedNodes placement.Set
	// usableNodes are where a moved pod can go.
	usableNodes placement.Set
	minMoves    int
}

// cause is the one definition of why a skew stays above its maxSkew.
func (a *analysis) cause(f skewFacts) catalog.SkewCause {
	switch {
	case f.view.down() > 0:
		return catalog.SkewDomainDown
	case f.minMoves == 0:
		return catalog.SkewNoMoveHelps
	case a.volumesPrevent(f):
		return catalog.SkewVolumePinned
	}
	return catalog.SkewMovable
}

// volumesPrevent says whether the evenest placement that the pods' volumes allow is still above maxSkew.
func (a *analysis) volumesPrevent(f skewFacts) bool {
	t := f.view.topology
	evenest := newLeveller(f.view.Usable.Count())
	for _, c := range f.cohorts {
		for _, pod := range c.live {
			node, known := a.nodes.Number(pod.Node)
			if !known || !f.countedNodes.Has(node) || t.DomainOf(node) == placement.NoDomain || !f.view.Usable.Has(t.DomainOf(node)) {
				continue
			}
			if mountable := a.mountable(pod); mountable == nil {
				evenest.addFree()
			} else {
				domains := t.Domains(mountable.And(f.usableNodes))
				domains.Add(t.DomainOf(node))
				evenest.addHeld(domains)
			}
		}
	}
	return !evenest.within(f.maxSkew)
}

// mountable gives the nodes that can mount all of a pod's volumes, or nil if no volume limits it.
func (a *analysis) mountable(pod *model.Pod) placement.Set {
	var nodes placement.Set
	for _, claim := range pod.Claims {
		volume := a.volumes[model.Key{Namespace: pod.Namespace(), Name: claim}]
		switch {
		case volume == nil:
		case nodes == nil:
			nodes = a.nodes.Selected(volume.Reach)
		default:
			nodes = nodes.And(a.nodes.Selected(volume.Reach))
		}
	}
	return nodes
}
