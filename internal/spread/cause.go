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
	// usable and unusable count the pods in the domains that can take one, and in the rest.
	usable, unusable counts
	// tooFewDomains says that there are fewer than minDomains, so that the emptiest counts as 0.
	tooFewDomains bool
}

// cause is the one definition of why a skew stays above its maxSkew. It also gives min moves.
func (a *analysis) cause(f skewFacts) (_ catalog.SkewCause, minMoves int) {
	minMoves = f.usable.minMoves(f.maxSkew)
	switch {
	case f.view.down() > 0:
		allowed := f.unusable.floorsBeside(f.maxSkew)
		if f.tooFewDomains {
			allowed.highest = 0
		}
		if moves, possible := f.usable.minMovesTo(allowed, f.maxSkew); possible && !a.volumesPrevent(f, allowed) {
			return catalog.SkewMovable, moves
		}
		return catalog.SkewDomainDown, minMoves
	case minMoves == 0:
		return catalog.SkewNoMoveHelps, minMoves
	case a.volumesPrevent(f, anyFloor):
		return catalog.SkewVolumePinned, minMoves
	}
	return catalog.SkewMovable, minMoves
}

// volumesPrevent says whether the evenest placement that the pods' volumes allow is still above maxSkew.
func (a *analysis) volumesPrevent(f skewFacts, allowed floors) bool {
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
	return !evenest.within(allowed, f.maxSkew)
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
