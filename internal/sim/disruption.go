package sim

import (
	"math"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// budget is a PodDisruptionBudget as the disruption controller follows it. It keeps the desiredHealthy of its status.
type budget struct {
	*model.Budget
	Availability
	// keeps is how many pods must stay ready.
	keeps int
	// obstacle is that of each pod that it holds.
	obstacle Obstacle
}

func (c *Cluster) budget(spec *model.Budget) *budget {
	// Pods mostly come a workload at a time.
	if c.lastBudget == nil || c.lastBudget.Budget != spec {
		c.lastBudget = c.findBudget(spec)
	}
	return c.lastBudget
}

func (c *Cluster) findBudget(spec *model.Budget) *budget {
	return placement.Remember(c.budgets, spec, func() *budget {
		b := &budget{Budget: spec, keeps: spec.DesiredHealthy, obstacle: Obstacle{Code: catalog.ObstacleBudget, Budget: spec}}
		if spec.SyncFailed || spec.Expected == 0 {
			b.keeps = math.MaxInt32
		}
		return b
	})
}

func (b *budget) allowed() int {
	return max(b.Ready-b.keeps, 0)
}

// lets says whether the Eviction API would evict a running pod under this budget alone.
func (b *budget) lets(r *Replica) bool {
	if r.State != Ready && (b.EvictsUnhealthy || b.DesiredHealthy > 0 && b.Ready >= b.DesiredHealthy) {
		return true
	}
	return b.allowed() > 0
}

// whyHolding tells a budget that the run has spent from one that never allowed the eviction.
func (b *budget) whyHolding(r *Replica) Cause {
	switch {
	case b.SyncFailed:
		return BudgetBroken
	case b.Before > b.keeps:
		return 0
	case r.State != Ready:
		return BudgetAwaitsHealth
	}
	return BudgetClosed
}

// SyncBudget returns a budget with the status that the disruption controller would give it. The pods are all
// that it selects, finished ones too, and the live ones are taken to be healthy.
func SyncBudget(spec *model.Budget, pods []*model.Pod) *model.Budget {
	b, live, unscalable := *spec, 0, false
	for _, pod := range pods {
		if pod.Live() {
			live++
		}
		// Only the status that it had shows whether a custom kind has a scale subresource.
		owner := pod.Template.Controller
		custom := owner.Kind != "" && !owner.KeepsReplicas() && model.RevisionLabelOf(owner.Kind) == ""
		unscalable = unscalable || owner.Kind == "Job" || owner.Kind == "DaemonSet" || custom && spec.SyncFailed
	}
	b.Expected, b.DesiredHealthy = live, b.DesiredHealthyOf(live)
	needsScale := b.MaxUnavailable != nil || b.MinAvailable != nil && b.MinAvailable.Type == intstr.String
	b.SyncFailed, b.Allowed = needsScale && unscalable, max(b.Expected-b.DesiredHealthy, 0)
	if b.SyncFailed {
		b.Allowed = 0
	}
	return &b
}
