package lint

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/rollout"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Placement is what would become of one workload on the cluster.
type Placement struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	// Replaces counts the pods that it has now. Placed is how many of its Replicas would find a node.
	Replaces int `json:"replaces"`
	Replicas int `json:"replicas"`
	Placed   int `json:"placed"`
	// Zones gives the placed pods of each zone. Those on nodes with no zone are left out.
	Zones map[string]int `json:"zones"`
	// Preempts counts the pods of lower priority that it would displace.
	Preempts int          `json:"preempts"`
	Rollout  RolloutState `json:"rollout"`
	// Reason says why the rollout is unknown.
	Reason   string     `json:"reason,omitempty"`
	ZoneLoss []ZoneLoss `json:"zoneLoss"`
}

// RolloutState says whether this rollout and the next can finish.
type RolloutState string

// The states of a rollout.
const (
	Finishes RolloutState = "finishes"
	// MayStall depends on the order in which the scheduler and the controller choose.
	MayStall RolloutState = "may_stall"
	Stalls   RolloutState = "stalls"
	Unknown  RolloutState = "unknown"
)

// orders is in how many ways a rollout is played.
const orders = 6

// trial applies the manifests to a cluster, one workload after another.
type trial struct {
	*linter
	base *base
	rollout.Stage
	landed     map[*workload][]*placement.Pod
	placements map[*workload]*Placement
}

func (l *linter) tryOnCluster(b *base) {
	t := &trial{linter: l, base: b, landed: map[*workload][]*placement.Pod{}, placements: map[*workload]*Placement{}}
	t.Stage = rollout.Stage{
		State: placement.NewState(b.Snapshot, b.nodes), Search: placement.Search{Limit: placement.SchedulerLimit(len(b.Nodes))},
		Zones: b.nodes.Topology(l.Analysis.ZoneLabel),
	}
	for _, pod := range b.Pods {
		// These are gone in moments, unless their node cannot say so.
		if node, known := b.nodes.Number(pod.Node); known && pod.Terminating && !pod.Finished && b.nodes.List[node].Ready {
			t.Unbind(t.Find(pod))
		}
	}

	// A workload may wait for the room that a later one frees, or for its pods to be near.
	valid := slices.DeleteFunc(slices.Clone(l.workloads), func(w *workload) bool { return w.invalid })
	for waiting := slices.Clone(valid); len(waiting) > 0; {
		before := len(waiting)
		if waiting = slices.DeleteFunc(waiting, t.applyIfItFinishes); len(waiting) == before {
			for _, w := range waiting {
				t.apply(w)
			}
			break
		}
	}
	for _, w := range valid {
		t.judgeNextRollout(w)
		l.result.Placements = append(l.result.Placements, t.placements[w])
	}

	after := t.outcome()
	analysis := spread.Analyze(after, l.Analysis)
	l.noteFindings(b, analysis, "", func(f *catalog.Finding) bool { return !slices.Contains(decidedByText, f) })
	t.forecastZoneLoss(after, analysis)
}

func (t *trial) running(w *workload) []*placement.Pod {
	var pods []*placement.Pod
	if running := t.base.workloads[w.name()]; running != nil {
		for _, pod := range slices.SortedFunc(slices.Values(running.Pods), byName) {
			pods = append(pods, t.Find(pod))
		}
	}
	return pods
}

// roll replaces the old pods with new ones, as the workload's controller would.
func (t *trial) roll(seed int, w *workload, old []*placement.Pod, pods []*model.Pod, pace rollout.Pace) *rollout.Ending {
	fresh := make([]*placement.Pod, len(pods))
	for i, pod := range pods {
		fresh[i] = t.NewPod(pod)
	}
	if w.Kind.Kind == statefulSet {
		return t.Shuffled(seed).InOrder(old, fresh)
	}
	return t.Shuffled(seed).AtPace(old, fresh, pace)
}

// stalls plays a rollout in several orders, changes nothing, and returns the endings that stalled.
func (t *trial) stalls(w *workload, old []*placement.Pod, revision string, pace rollout.Pace) []*stall {
	var found []*stall
	pods := t.base.makePods(w, revision, w.replicas)
	for seed := range orders {
		t.Fork()
		if end := t.roll(seed, w, old, pods, pace); end.Stalled() {
			found = append(found, &stall{end.Refusal, end.Placed()})
		}
		t.Revert()
	}
	return found
}

type stall struct {
	refusal placement.Refusal
	placed  int
}

func (t *trial) applyIfItFinishes(w *workload) bool {
	if len(t.stalls(w, t.running(w), thisRevision, w.pace(w.replicas))) > 0 {
		return false
	}
	t.land(w, false)
	return true
}

func (t *trial) apply(w *workload) {
	state := t.judgeRollout(w, t.running(w), thisRevision)
	t.land(w, state == Stalls)
	t.placements[w].Rollout = state
}

// land binds the workload's pods for good. After a stall it shows where they would go with the old ones out of the way.
func (t *trial) land(w *workload, stalls bool) {
	old, pods := t.running(w), t.base.makePods(w, thisRevision, w.replicas)
	p := &Placement{
		Namespace: w.meta.Namespace, Name: w.meta.Name, Type: w.name().Type, Replaces: len(old), Replicas: w.replicas,
		Zones: map[string]int{}, Rollout: Finishes, ZoneLoss: []ZoneLoss{},
	}
	t.Fork()
	end := t.roll(0, w, old, pods, w.pace(w.replicas))
	if stalls || end.Stalled() {
		t.Revert()
		t.Fork()
		for _, pod := range old {
			t.Unbind(pod)
		}
		end = t.roll(0, w, nil, pods, rollout.Pace{})
	}
	t.Commit()
	p.Placed, p.Preempts = end.Placed(), len(end.Preempted)
	t.landed[w], t.placements[w] = end.Pods, p
}

// judgeNextRollout catches a template that can be installed and never again updated.
func (t *trial) judgeNextRollout(w *workload) {
	p := t.placements[w]
	if p.Reason = unmodelled(w); p.Reason != "" {
		p.Rollout = Unknown
	} else if p.Rollout == Finishes && w.Kind.Kind != statefulSet {
		p.Rollout = t.judgeRollout(w, t.landed[w], nextRevision)
	}
}

func unmodelled(w *workload) string {
	switch spec := w.podSpec(); {
	case cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		return "Its pods are placed by " + spec.SchedulerName + "."
	case len(spec.ResourceClaims) > 0:
		return "Its pods claim devices."
	case len(spec.SchedulingGates) > 0 || spec.SchedulingGroup != nil:
		return "Its pods wait for a scheduling gate or a group."
	case spec.NodeName != "":
		return "Its pods name their node, and so pass the scheduler by."
	}
	return ""
}

func (t *trial) judgeRollout(w *workload, old []*placement.Pod, revision string) RolloutState {
	own := w.pace(w.replicas)
	stalls := t.stalls(w, old, revision, own)
	if len(stalls) == 0 || unmodelled(w) != "" {
		return Finishes
	}
	f, state := fault{rule: RolloutStalls, at: w.at("spec", "replicas")}, Stalls
	subject, verb := "The rollout", "stalls"
	if revision == nextRevision {
		subject = "This rollout finishes, but the next"
	}
	if len(stalls) < orders {
		f.severity, state, verb = Advice, MayStall, "may stall"
	}
	f.message = fmt.Sprintf("%s %s with %d of %s placed: %s.",
		subject, verb, stalls[0].placed, terminal.Count(w.replicas, "new pod"), explain(stalls[0].refusal))

	update, strategy := w.rollingUpdate()
	switch {
	case len(old) == 0 || w.Kind.Kind == statefulSet:
	case update != nil && len(t.stalls(w, old, revision, rollout.Pace{Unavailable: 1})) == 0:
		f.at, f.fix = strategy, "Set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way first."
		if w.replicas == 1 {
			f.fix += " With one replica, that is a short outage."
		}
	case len(t.stalls(w, old, revision, rollout.Pace{Unavailable: w.replicas})) == 0:
		f.at = strategy
		f.fix = "The new pods fit only once old ones have gone. Add nodes that suit them, or let more pods be unavailable."
	}
	t.note(f)
	return state
}

func explain(refusal placement.Refusal) string {
	switch refusal.Filter {
	case placement.NodeRules:
		return "no node that is up passes their node selector, node affinity and tolerations"
	case placement.VolumeReach:
		return "no node that suits them can mount the volume of " + refusal.Subject
	case placement.TopologySpread:
		return "the constraint on " + refusal.Subject + " refuses every node"
	case placement.PodAffinity:
		return "required pod affinity on " + refusal.Subject + " leads to no node"
	case placement.PodAntiAffinity, placement.OthersAntiAffinity:
		return "required pod anti-affinity on " + refusal.Subject + " rules out every node"
	case placement.HostPorts:
		return "host port " + refusal.Subject + " is taken on every node"
	}
	return "no node that they may go to has room for another"
}
