package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// orders is in how many ways a rollout is played.
const orders = 6

// tryOnCluster applies the workloads one after another, and returns the cluster that they leave.
func (l *linter) tryOnCluster() *trial {
	if l.Cluster.Read("persistentvolumeclaims") {
		l.markMissingClaims()
	}
	cluster := sim.New(l.before, l.analysis)
	valid := slices.DeleteFunc(slices.Clone(l.workloads), func(w *workload) bool { return w.invalid })
	for _, w := range valid {
		w.placement = &Placement{
			Namespace: w.meta.Namespace, Name: w.meta.Name, Type: w.name().Type, Replicas: w.replicas, Rollout: Finishes,
			Replaces: len(cluster.Pods(cluster.Workload(w.name()))), Zones: map[string]int{}, ZoneLoss: []ZoneLoss{},
		}
		l.result.Placements = append(l.result.Placements, w.placement)
	}

	// A workload may wait for the room that a later one frees, or for its pods to be near.
	waiting := slices.Clone(valid)
	for before := 0; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(w *workload) bool {
			rollout := l.try(w, cluster, thisRevision)
			if !rollout.MayStall() {
				w.land(cluster, rollout)
			}
			return !rollout.MayStall()
		})
	}
	if len(waiting) > 0 {
		unapplied := l.newTrial(cluster.Snapshot())
		var stalls []*proposal
		for _, w := range waiting {
			stalls = append(stalls, w.land(cluster, l.try(w, cluster, thisRevision))...)
		}
		l.prove(unapplied, stalls)
	}

	snapshot := cluster.Snapshot()
	snapshot.Owners, snapshot.WebhookConfigurations = overlaid(snapshot.Owners, nil), l.webhooks
	for _, w := range valid {
		snapshot.Owners[w.meta.UID] = w.revision(thisRevision, w.replicas).Owner
	}
	l.applyBudgets(snapshot)
	after := l.newTrial(snapshot)

	// A template that can be installed may never again be updated. A StatefulSet's new pod takes the place of its old one.
	var stalls []*proposal
	for _, w := range valid {
		if w.placement.Rollout == Finishes && w.Kind.Kind != statefulSet {
			stalls = append(stalls, w.judgeRollout(l.try(w, after.Cluster(), nextRevision), nextRevision)...)
		}
	}
	l.prove(after, stalls)
	// Each workload is judged at its minimum too, where a budget that closes is pdb_never_allows.
	l.noteFindings(after.analysis, "", func(f *catalog.Finding) bool {
		return !slices.Contains(decidedByText, f) && f != catalog.PDBClosesAtMinimum
	})
	return after
}

func (l *linter) try(w *workload, cluster *sim.Cluster, hash string) *sim.Rollout {
	rollout := cluster.TryRollout(cluster.Workload(w.name()), w.revision(hash, w.replicas), orders)
	met, unplayed := rollout.Obstacle, len(l.others) > 0
	// What the manifests' other objects make is not played, and may be the missing claim, or the pods of a webhook that they bring.
	missing := met.Refusal.Filter == placement.ClaimGone && l.Cluster.Claims[model.Key{Namespace: w.meta.Namespace, Name: met.Refusal.Subject}] == nil
	if missing && unplayed || met.Code == catalog.ObstacleWebhook && hash == nextRevision && (unplayed || l.hasDaemonSet) {
		rollout.Doubt = cmp.Or(rollout.Doubt, "Another object of the manifests, which is not played, may supply that.")
	}
	return rollout
}

// land keeps a rollout that has been tried. After a stall it shows where the pods would go with the old ones out of the way.
func (w *workload) land(cluster *sim.Cluster, tried *sim.Rollout) []*proposal {
	p, revision := w.placement, w.revision(thisRevision, w.replicas)
	if strategy := &revision.Owner.Detail.Strategy; tried.MayStall() {
		strategy.Type, strategy.MaxSurge, strategy.MaxUnavailable = model.RollingUpdate, new(intstr.FromInt32(0)), new(intstr.FromString("100%"))
	}
	landed := cluster.RollOut(cluster.Workload(w.name()), revision, 0)
	for name, pods := range landed.Preempted {
		p.Preempts += pods
		tried.Preempted[name] = max(tried.Preempted[name], pods)
	}
	for _, name := range slices.SortedFunc(maps.Keys(tried.Preempted), model.Workload.Compare) {
		p.Preempted = append(p.Preempted, Preempted{name.Namespace, name.Name, name.Type, tried.Preempted[name]})
	}
	for _, pod := range cluster.Pods(cluster.Workload(w.name())) {
		if pod.At() == placement.NoNode {
			continue
		}
		p.Placed++
		if zone := cluster.State.Nodes.List[pod.At()].Labels[cluster.Zones.Key]; zone != "" {
			p.Zones[zone]++
		}
	}
	return w.judgeRollout(tried, thisRevision)
}

// waitFixes are for the stalls that no node would end.
var waitFixes = map[sim.Cause]string{
	sim.AwaitsOldPods:    "First bring the silent node back.",
	sim.AwaitsUnreadyPod: "Apply the manifest, and then delete the pod that is not ready, so that it is made from the new template.",
}

// judgeRollout notes how a rollout ends, and gives its problem if it has one.
func (w *workload) judgeRollout(rollout *sim.Rollout, hash string) []*proposal {
	p := w.placement
	p.WaitsSeconds, p.Reason = max(p.WaitsSeconds, int(rollout.Waits.Seconds())), rollout.Doubt
	stall := &proposal{fault: fault{rule: RolloutStalls, at: w.at("spec", "replicas")}, workload: w, hash: hash}
	subject, verb := "The rollout", "stalls"
	if hash == nextRevision {
		subject = "This rollout finishes, but the next"
	}
	switch {
	case rollout.MustStall():
		p.Rollout = Stalls
	case rollout.Doubt != "":
		p.Rollout, stall.severity, verb = Unknown, Advice, "may stall"
	case rollout.MayStall():
		p.Rollout, stall.severity, verb = MayStall, Advice, "may stall"
	}
	if !rollout.MayStall() {
		return nil
	}
	stall.message = strings.TrimSpace(fmt.Sprintf("%s %s with %d of %s placed. %s %s",
		subject, verb, rollout.Placed, terminal.Count(w.replicas, "new pod"), rollout.Sentence, rollout.Doubt))
	if stall.obstacle = rollout.Obstacle.Code; hash == thisRevision {
		stall.unplaced = max(w.replicas-rollout.Placed, 1)
	}
	stall.fix = cmp.Or(waitFixes[rollout.Obstacle.Cause], RolloutStalls.Fix)
	switch rollout.Obstacle.Code {
	case catalog.ObstacleRefused:
		stall.fix = catalog.ObstacleRefused.Remedy()
	case catalog.ObstacleWebhook:
		stall.fix = "Keep a pod of the webhook ready throughout, or exempt these pods from it."
	}
	if rollout.Obstacle.Refusal.Filter == placement.ClaimGone {
		stall.fix = catalog.RemedyClaimGone
	}

	// The strategy is to blame only if the pods fit once the old ones have gone.
	update, at := w.rollingUpdate()
	if p.Placed < p.Replicas || w.Kind.Kind == statefulSet || w.owner.Detail.Strategy.Type == model.Recreate {
		return []*proposal{stall}
	}
	if stall.at = at; update != nil {
		stall.edits = []fix.Edit{fix.NoSurge{}}
	}
	if w.Kind.Kind == deployment {
		stall.edits = append(stall.edits, fix.Recreate{})
	}
	// Where the pods share one disk, Recreate says plainly what either change comes to.
	if rollout.Obstacle.Code == catalog.ObstacleVolume {
		slices.Reverse(stall.edits)
	}
	return []*proposal{stall}
}
