package sim

import (
	"cmp"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// evictionAPI deletes a pod if its budget allows that. It also stands for the caller, who asks again while it is refused.
type evictionAPI struct {
	*Run
	// held are the replicas whose eviction each budget has refused.
	held map[*budget][]*Replica
	// recovered are replicas that are ready again, and so may have given their budget an eviction to spare.
	recovered queue
}

// Evict asks the Eviction API for a replica's pod, and goes on asking until that agrees.
func (run *Run) Evict(r *Replica) {
	if hook := cmp.Or(run.holdsDrain(r), run.admitter.blocking(r, r.Pod, admission.Evict)); hook != nil {
		obstacle := &Obstacle{Code: catalog.ObstacleWebhook, Cause: EvictionRefused, Admission: hook.refusal}
		run.admitter.hold(hook.service, r, obstacle, func() { run.Evict(r) })
		return
	}
	switch budgets := r.Pod.Budgets(); {
	case len(budgets) == 0 || r.State == Pending || r.State == NotReady && r.Pod.Starting:
		run.delete(r, Evicted)
	case len(budgets) > 1:
		r.obstacle = &Obstacle{Code: catalog.ObstacleBudget, Cause: SeveralBudgets, Budget: budgets[0]}
	case run.budget(budgets[0]).lets(r):
		run.delete(r, Evicted)
	default:
		run.evictions.hold(r, run.budget(budgets[0]))
	}
}

// holdsDrain gives a webhook that was down before the drain of a replica's node, and that keeps it from beginning or, in an upgrade, from
// ending. An eviction passes a webhook on deletion by, but the kubelet's own request does not, so the node is never empty.
func (run *Run) holdsDrain(r *Replica) *webhook {
	node := r.Pod.At()
	if node == placement.NoNode || !run.outage.Lost.Has(node) {
		return nil
	}
	var requests []admission.Operation
	if !run.State.Nodes.List[node].Cordoned {
		requests = append(requests, admission.Taint)
	}
	if run.outage.Mode == catalog.ModeUpgraded {
		requests = append(requests, admission.Delete)
	}
	for _, op := range requests {
		for i, hook := range run.webhooks[op] {
			if hook.service.Before+hook.service.Ready == 0 && run.Admission.Calls(hook.Webhook, op, r.Pod.Pod, run.State.Nodes.List[node]) == admission.Called {
				return &run.webhooks[op][i]
			}
		}
	}
	return nil
}

func (api *evictionAPI) hold(r *Replica, b *budget) {
	if api.held == nil {
		api.held = map[*budget][]*Replica{}
	}
	r.obstacle = &b.obstacle
	api.held[b] = append(api.held[b], r)
}

func (api *evictionAPI) watch(r *Replica, _ State) {
	if r.State == Ready && len(api.held) > 0 {
		api.recovered.add(r)
	}
}

func (api *evictionAPI) sync() bool {
	return api.recovered.drain(func(r *Replica) {
		for _, spec := range r.Pod.Budgets() {
			api.askAgain(api.budget(spec))
		}
	})
}

// askAgain stops at the first refusal, as those behind it wait for the same.
func (api *evictionAPI) askAgain(b *budget) {
	held := api.held[b]
	for ; len(held) > 0; held = held[1:] {
		// It may have been preempted meanwhile.
		if r := held[0]; r.obstacle == &b.obstacle {
			if !b.lets(r) {
				break
			}
			api.Evict(r)
		}
	}
	if api.held[b] = held; len(held) == 0 {
		delete(api.held, b)
	}
}
