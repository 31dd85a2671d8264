package fix

import "github.com/spread-exporter/spread-exporter/internal/sim"

// NextRollout plays the rollout after that of a change to a template, which has passed. Only then do old pods have the change too.
func (e *Evaluator) NextRollout(r *Result) (next *sim.Rollout) {
	cluster := e.today.Cluster()
	cluster.Apart(func() {
		w, revision := cluster.Workload(r.Workload), r.revision
		cluster.RollOut(w, revision, 0)
		revision.Hash, revision.Basis = changedHash+"-again", revision.Owner.Detail.Template
		next = cluster.TryRollout(w, revision, r.Rollout.Orders)
	})
	return next
}
