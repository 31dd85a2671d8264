package forecast

import (
	"math"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// budget is a PodDisruptionBudget during a play. No workload is scaled, so it keeps the desiredHealthy of its status.
type budget struct {
	*model.Budget
	healthy int
	// keeps is how many pods must stay healthy. It repeats the model, as preemption asks for each pod of a node.
	keeps int
	// holds are the replicas whose eviction it has refused.
	holds    []*replica
	refilled bool
}

func (f *fleet) budgetAtStart(spec *model.Budget) *budget {
	b := &budget{Budget: spec, healthy: f.healthy[spec], keeps: spec.DesiredHealthy}
	if spec.SyncFailed || spec.Expected == 0 {
		b.keeps = math.MaxInt32
	}
	return b
}

func (p *play) budget(spec *model.Budget) *budget {
	return placement.Remember(p.budgets, spec, func() *budget { return p.budgetAtStart(spec) })
}

func (b *budget) allowed() int {
	return max(b.healthy-b.keeps, 0)
}

// lets says whether the Eviction API would evict a running pod under this budget alone.
func (b *budget) lets(r *replica) bool {
	if !r.ready && (b.EvictsUnhealthy || b.DesiredHealthy > 0 && b.healthy >= b.DesiredHealthy) {
		return true
	}
	return b.allowed() > 0
}

// offer asks the Eviction API for a pod on a drained node.
func (p *play) offer(r *replica) {
	budgets := r.pod.Budgets()
	switch {
	case len(budgets) == 0 || r.pod.Starting:
		p.remove(r)
	case len(budgets) > 1:
		r.fate = fate{code: catalog.ObstacleBudget, cause: severalBudgets}
	default:
		p.offerUnder(p.budget(budgets[0]), r)
	}
}

func (p *play) offerUnder(b *budget, r *replica) {
	switch {
	case r.displaced:
		// It was preempted while it was held.
	case b.lets(r):
		p.remove(r)
	default:
		r.code = catalog.ObstacleBudget
		b.holds = append(b.holds, r)
	}
}

// offerAgain asks for the pods under each budget that has gained a ready pod.
func (p *play) offerAgain() {
	refilled := p.refilled
	p.refilled = nil
	for _, b := range refilled {
		held := b.holds
		b.holds, b.refilled = held[:0], false
		for _, r := range held {
			p.offerUnder(b, r)
		}
	}
}
