package sim

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Revision is a workload as it is to be.
type Revision struct {
	// Top refers to the workload's own object, and Owner is that object, with its Detail.
	Top   model.Reference
	Owner *model.Owner
	// Hash is the value of the revision label on its pods. If it is empty, the pods stay and only their number changes.
	Hash string
	// Basis, if set, stands in for the template that the running pods were made from.
	Basis model.PodTemplate
}

// update is a rollout within one run.
type update struct {
	workload   *Workload
	revision   Revision
	spec       *model.WorkloadSpec
	controller *Controller
	// deployment plays it, unless it is a StatefulSet's.
	deployment *deploymentController
	// pod is what the new template makes, and replicas are those that the workload wants at the end.
	pod      *model.Pod
	replicas []*Replica
	// keepsClaims says that the template's volumes have not changed.
	keepsClaims bool
	// scalesOnly says that the template has not changed at all. Only a Deployment is scaled so.
	scalesOnly bool
}

// member makes a StatefulSet's pod, in place of an earlier one if that is given.
func (u *update) member(c *Cluster, ordinal int, earlier *placement.Pod) *model.Pod {
	member := c.converter.Member(u.pod, ordinal, u.spec.ClaimTemplates)
	if earlier != nil && u.keepsClaims {
		member.Claims = earlier.Claims
	}
	return member
}

// Rollout is how the rollout of a revision ends.
type Rollout struct {
	// Placed counts the pods that find a node, of the revision or kept by a partition.
	Placed int
	// Obstacle is why it stalls, Sentence says so, and Stalls counts the orders in which it does.
	Obstacle       Obstacle
	Sentence       string
	Stalls, Orders int
	// Doubt says why it is not known whether it stalls, or is empty.
	Doubt string
	// Preempted counts the pods of other workloads that have to make room, in the order in which they are most.
	Preempted map[model.Workload]int
	// Impact is how the workload stands at the worst moment, and Lowest how many ready pods it then has.
	Impact catalog.Impact
	Lowest int
	// Waits is how long old pods may keep a new one waiting, where their grace period is long.
	Waits time.Duration
}

// MayStall says that it stalls in some order. If it does in all, and nothing is in doubt, it is sure to.
func (r *Rollout) MayStall() bool {
	return r.Stalls > 0
}

// MustStall says that it is sure to stall.
func (r *Rollout) MustStall() bool {
	return r.Stalls == r.Orders && r.Doubt == ""
}

// TryRollout plays a rollout in so many orders, and changes nothing. It gives the first ending that stalls, or else the first.
func (c *Cluster) TryRollout(w *Workload, revision Revision, orders int) *Rollout {
	planned := c.planUpdate(w, revision)
	var all *Rollout
	for order := range orders {
		run := c.Start(order)
		run.Lingering, run.awayFromDisks = order%4 >= 2, order%2 == 1
		all = all.With(run.rollOut(planned)[0])
		run.Revert()
	}
	return all
}

// RollOut plays a rollout in one order, and keeps what it comes to.
func (c *Cluster) RollOut(w *Workload, revision Revision, order int) *Rollout {
	return c.RollOutTogether([]*Workload{w}, []Revision{revision}, order)[0]
}

// passingLoad is about what the pods of other rollouts move a node's score by, as they come and go at a pace that is not known.
const passingLoad = 20

// RollOutTogether is RollOut for several workloads at once, whose surges compete for room. Its time grows with the square of their number.
func (c *Cluster) RollOutTogether(workloads []*Workload, revisions []Revision, order int) []*Rollout {
	planned, repel := make([]update, len(workloads)), false
	for i, w := range workloads {
		planned[i] = c.planUpdate(w, revisions[i])
		repel = repel || slices.ContainsFunc(c.Pods(w), func(pod *placement.Pod) bool {
			return slices.ContainsFunc(pod.Template.AntiAffinity, model.AffinityTerm.Required)
		})
	}
	run := c.Start(order)
	defer run.Commit()
	// While old pods stop, their anti-affinity leaves the new ones only the domains that were freed first.
	run.Lingering = repel || order%4 >= 2
	return run.rollOut(planned...)
}

// With adds the ending of another order.
func (r *Rollout) With(other *Rollout) *Rollout {
	if r == nil {
		return other
	}
	if other.Stalls > 0 && r.Stalls == 0 {
		r.Placed, r.Obstacle, r.Sentence = other.Placed, other.Obstacle, other.Sentence
	}
	if other.Impact.Compare(r.Impact) < 0 {
		r.Impact = other.Impact
	}
	for name, pods := range other.Preempted {
		r.Preempted[name] = max(r.Preempted[name], pods)
	}
	r.Stalls, r.Orders, r.Doubt = r.Stalls+other.Stalls, r.Orders+1, cmp.Or(r.Doubt, other.Doubt)
	r.Lowest, r.Waits = min(r.Lowest, other.Lowest), max(r.Waits, other.Waits)
	return r
}

// Revision is what the workload is now, as a start for a change. Where its own object was not read, a pod stands in for
// the template, and one new pod comes before each old one goes, which frees the least room of any gradual rollout.
func (c *Cluster) Revision(w *Workload) Revision {
	revision, owner := w.revision, model.Owner{UID: w.revision.Top.UID, Namespace: w.Namespace, Name: w.Name, Labels: &model.Labels{}}
	if revision.Owner != nil {
		owner = *revision.Owner
	}
	pods := c.Pods(w)
	spec := model.WorkloadSpec{
		Type: w.Type, Replicas: max(owner.Replicas, len(pods)),
		Strategy: model.Strategy{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))},
	}
	if owner.Detail != nil {
		spec = *owner.Detail
	} else if len(pods) > 0 && w.Type == "statefulset" {
		spec.FirstOrdinal = pods[0].Ordinal()
	}
	if revision.Basis = ""; spec.Template.Empty() && len(pods) > 0 {
		spec.Template = pods[0].AsTemplate()
		revision.Basis = spec.Template
	}
	owner.Detail, revision.Owner = &spec, &owner
	return revision
}

func (c *Cluster) planUpdate(w *Workload, revision Revision) update {
	spec, top := revision.Owner.Detail, revision.Top
	request := model.PodRequest{
		Controller: top, Template: spec.Template, RevisionLabel: model.RevisionLabelOf(top.Kind), Revision: revision.Hash,
		LikeTemplate: revision.Basis,
	}
	var earlier *placement.Pod
	viaReplicaSet := top.Kind == "Deployment" || top.Kind == "Rollout"
	if pods := c.Pods(w); len(pods) > 0 {
		// A StatefulSet's last pod is the first to be updated.
		earlier = pods[len(pods)-1]
		request.RevisionLabel = cmp.Or(request.RevisionLabel, earlier.RevisionLabel())
		viaReplicaSet = earlier.Template.Controller.Intermediate() && earlier.Template.Controller != top
		if spec.Strategy.AvoidsStable {
			request.Template = avoiding(spec.Template, request.RevisionLabel, earlier.Labels.Get(request.RevisionLabel))
		}
	}
	if viaReplicaSet {
		name := top.Name + "-" + revision.Hash
		request.Controller = model.Reference{Group: "apps", Kind: "ReplicaSet", Name: name, UID: top.UID + types.UID("/"+name)}
	}
	if revision.Hash == "" {
		return update{workload: w, revision: revision, spec: spec, pod: earlier.Pod, scalesOnly: true}
	}
	u := update{workload: w, revision: revision, spec: spec, pod: c.newPod(w, request, earlier)}
	u.keepsClaims = earlier != nil && (w.spec() == nil && spec.Claims == nil || w.spec() != nil && slices.Equal(w.spec().Claims, spec.Claims))
	if u.keepsClaims && top.Kind != "StatefulSet" {
		u.pod.Claims = earlier.Claims
	}
	return u
}

// avoiding adds the rule that Argo's required antiAffinity does.
func avoiding(template model.PodTemplate, label, stable string) model.PodTemplate {
	decoded := template.Decode()
	affinity := cmp.Or(decoded.Spec.Affinity, &corev1.Affinity{})
	apart := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{label: stable}},
	})
	affinity.PodAntiAffinity, decoded.Spec.Affinity = apart, affinity
	return model.NewPodTemplate(decoded)
}

// rollOut takes every new pod that starts to become ready.
func (run *Run) rollOut(planned ...update) (ends []*Rollout) {
	planned = slices.Clone(planned)
	for i := range planned {
		run.begin(&planned[i])
	}
	if len(planned) > 1 {
		run.unsettlePace()
	}
	run.Settle()
	for i := range planned {
		ends = append(ends, run.ending(&planned[i], len(planned) == 1))
	}
	return ends
}

// unsettlePace lets rollouts overtake each other. A StatefulSet is slowest, as it waits for its pod to stop, and a rival's surge can take that room.
func (run *Run) unsettlePace() {
	run.slack = passingLoad
	for _, a := range run.actors {
		lag := 0.0
		switch a.(type) {
		case *deploymentController:
			lag = 0.8 * run.Rand.Float64()
		case *statefulSetController:
			lag = 0.8
		}
		run.lags = append(run.lags, lag)
	}
}

func (run *Run) begin(u *update) {
	w := u.workload
	assign(run.Cluster, &w.revision, u.revision)
	assign(run.Cluster, &w.revised, true)
	u.controller = run.newController(w, run.State.Successor(&placement.Pod{}, u.pod), nil)
	if u.controller.Kind == StatefulSet {
		run.statefulSets.roll(u)
	} else {
		u.deployment = run.newDeploymentController(u)
		run.actors = slices.Insert(run.actors, 0, actor(u.deployment))
	}
	for _, id := range w.replicas {
		if run.records[id].state == Pending && !run.Pod(id).Gated {
			run.scheduler.active.add(run.Replica(id))
		}
	}
}

func (run *Run) ending(u *update, alone bool) *Rollout {
	w := u.workload
	end := &Rollout{Orders: 1, Doubt: cmp.Or(u.controller.Doubt, specDoubt(u.spec)), Preempted: map[model.Workload]int{}, Lowest: w.Lowest}
	end.Impact, _ = w.Impact()
	for _, r := range u.replicas {
		if r.Unknown == doubtQuotaRival || r.Unknown == doubtInlineDisk {
			end.Doubt = cmp.Or(end.Doubt, r.Unknown)
		}
		outdated := r.Controller != u.controller && r.Pod.Ordinal() >= u.spec.FirstOrdinal+u.spec.Strategy.Partition
		if r.Pod.At() != placement.NoNode && r.State != Terminating && (u.scalesOnly || !outdated) {
			end.Placed++
		}
	}
	for _, r := range run.Touched {
		// An old pod that stops after the last new one is ready has kept none waiting.
		if r.Workload == w && r.By <= run.lastReady {
			end.Waits = max(end.Waits, r.By)
		} else if r.Workload != w && r.Disruption == Preempted && (alone || u.mayHavePreempted(r)) {
			end.Preempted[r.Workload.Workload]++
		}
	}
	if obstacle, r := run.stall(u); obstacle != (Obstacle{}) {
		end.Stalls, end.Obstacle, end.Sentence = 1, obstacle, run.Explain(obstacle, r.Pod)
		if end.Doubt == doubtNewVolume {
			// Such a volume can only rule out more nodes.
			end.Doubt = specDoubt(u.spec)
		}
		end.Doubt = cmp.Or(end.Doubt, r.Unknown)
	}
	return end
}

func (u *update) mayHavePreempted(victim *Replica) bool {
	return slices.ContainsFunc(u.replicas, func(r *Replica) bool {
		return r.Pod.At() == victim.Home && r.Pod.Priority() > victim.Original.Priority()
	})
}

// stall says what keeps a rollout from finishing, and gives a replica that has met it.
func (run *Run) stall(u *update) (Obstacle, *Replica) {
	if obstacle, r := run.refusedBeside(u); r != nil {
		return obstacle, r
	}
	if u.controller.Kind == StatefulSet {
		set := run.statefulSets.setOf(u.workload)
		switch r := cmp.Or(run.statefulSets.holdsUpdate(set), set.firstUnready()); {
		case r == nil:
		case r.Disruption == Updated || r.Was == Missing || r.State == Terminating:
			return run.Obstacle(r), r
		case len(set.outdated) > 0 || slices.ContainsFunc(set.members, func(r *Replica) bool { return r.State == Missing }):
			if r.State == NotReady {
				r.Unknown = doubtUnreadyPod
			}
			return Obstacle{Code: cmp.Or(run.Obstacle(r).Code, catalog.ObstacleNoController), Cause: AwaitsUnreadyPod}, r
		}
		return Obstacle{}, nil
	}
	if i := slices.IndexFunc(u.replicas, func(r *Replica) bool { return r.State != Ready }); i >= 0 {
		return run.Obstacle(u.replicas[i]), u.replicas[i]
	}
	if pod := u.deployment.old.stillLeaving(); pod != nil && !u.scalesOnly && len(u.replicas) < u.spec.Replicas {
		return Obstacle{Code: catalog.ObstacleStuckTerminating, Cause: AwaitsOldPods}, run.Replica(pod.ID)
	}
	return Obstacle{}, nil
}
