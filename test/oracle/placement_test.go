package oracle

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// trial holds a placement.State against the scheduler, while the same changes are made to both.
type trial struct {
	dice
	*world
	t         *testing.T
	converter model.Converter
	state     *placement.State
	// seen counts what the comparisons have met, so that a generator that misses something is noticed.
	seen map[string]int
}

func TestPlacementEqualsTheSchedulers(t *testing.T) {
	metrics.Register()
	klog.SetLogger(logr.Discard())
	seen := map[string]int{}
	for seed := range uint64(1200) {
		d := dice{rand.New(rand.NewPCG(seed, 11))}
		tr := &trial{dice: d, world: d.world(), t: t, seen: seen}
		var newcomers []*corev1.Pod
		for i := range 6 {
			newcomers = append(newcomers, d.newcomer(tr.world, fmt.Sprint("q", i)))
		}
		tr.load()
		for round, batch := range slices.Collect(slices.Chunk(newcomers, 3)) {
			if round > 0 {
				tr.disturb()
			}
			if err := tr.compare(batch); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
	t.Log(seen)
	for _, what := range []string{
		"filter " + names.NodeUnschedulable, "filter " + names.TaintToleration,
		"filter " + names.NodeAffinity, "filter " + names.NodePorts,
		"filter " + names.NodeResourcesFit, "filter " + names.VolumeBinding,
		"filter " + names.PodTopologySpread, "filter " + names.InterPodAffinity,
		"score " + names.TaintToleration, "score " + names.NodeAffinity,
		"score " + names.InterPodAffinity, "score " + names.PodTopologySpread,
		"score " + names.NodeResourcesFit, "score " + names.NodeResourcesBalancedAllocation,
		"preemption", "preemption against a budget",
	} {
		if seen[what] < 25 {
			t.Errorf("only %d pods met the %s", seen[what], what)
		}
	}
}

func (tr *trial) load() {
	store := model.NewStore()
	add := func(object any) { store.Replace(nil, tr.converter.Convert(object)) }
	for _, node := range tr.world.nodes {
		add(node)
	}
	for _, pod := range tr.pods {
		add(pod)
	}
	for _, budget := range tr.budgets {
		add(budget)
	}
	for _, object := range tr.others {
		add(object)
	}
	snapshot := store.Snapshot()
	tr.state = placement.NewState(snapshot, placement.NewNodes(snapshot.Nodes, nil))
}

// disturb does what a scenario does, after the state has built its counters.
func (tr *trial) disturb() {
	for range 3 {
		node := pick(tr.dice, tr.world.nodes...)
		number, _ := tr.state.Nodes.Number(node.Name)
		only, pods := tr.state.Nodes.None(), tr.state.On(number)
		only.Add(number)
		switch change := tr.IntN(4); {
		case change == 0 && len(tr.world.nodes) > 1:
			tr.state.Delete(only)
			tr.world.nodes = slices.DeleteFunc(tr.world.nodes, func(n *corev1.Node) bool { return n == node })
			tr.pods = slices.DeleteFunc(tr.pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == node.Name })
		case change == 1:
			taint := corev1.Taint{Key: pick(tr.dice, taintKeys...), Value: "new", Effect: pick(tr.dice, effects...)}
			tr.state.Taint(only, taint)
			node.Spec.Taints = append(node.Spec.Taints, taint)
		case len(pods) > 0:
			pod := pick(tr.dice, pods...)
			i := slices.IndexFunc(tr.pods, func(p *corev1.Pod) bool { return p.Name == pod.Name })
			if change == 2 {
				tr.state.Terminate(pod)
				tr.pods[i].DeletionTimestamp = tr.pods[i].Status.StartTime
			} else {
				tr.state.Unbind(pod)
				tr.pods = slices.Delete(tr.pods, i, i+1)
			}
		}
	}
}

func (tr *trial) compare(newcomers []*corev1.Pod) error {
	ctx, cancel := context.WithCancel(tr.t.Context())
	defer cancel()
	theirs := newScheduler(ctx, tr.t, tr.world)
	for _, pod := range newcomers {
		ours := tr.state.NewPod(tr.converter.Convert(pod).(*model.Pod))
		feasible, resolvable, refusers := theirs.filter(pod)
		for plugin := range refusers {
			tr.seen["filter "+plugin]++
		}
		tr.seen["pods"]++
		err := tr.compareFeasible(ours, feasible)
		switch {
		case len(feasible) > 0 && pod.Spec.Resources != nil:
			// LeastAllocated overlooks the pod-level requests of the pod that it scores for. Placement does not copy that.
		case err == nil && len(feasible) > 0:
			err = tr.compareScores(ours, theirs.score(pod, feasible))
		case err == nil && !tr.miscounts(pod):
			candidates, chosen := theirs.preempt(pod, resolvable, tr.budgets)
			err = tr.comparePreemption(ours, candidates, chosen)
		}
		if err != nil {
			return fmt.Errorf("pod %s: %w\n%v", pod.Name, err, &pod.Spec)
		}
	}
	return nil
}

// miscounts says whether the scheduler's dry run of preemption may take pods off a hard constraint's count
// that were never on it: terminating ones, or any under an empty selector. Evicting those frees nothing.
func (tr *trial) miscounts(pod *corev1.Pod) bool {
	terminating := slices.ContainsFunc(tr.pods, func(p *corev1.Pod) bool {
		return p.DeletionTimestamp != nil && *p.Spec.Priority < *pod.Spec.Priority
	})
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && (terminating || c.LabelSelector != nil && c.LabelSelector.Size() == 0)
	})
}

func (tr *trial) compareFeasible(pod *placement.Pod, theirs []fwk.NodeInfo) error {
	want := tr.state.Nodes.None()
	for _, node := range theirs {
		number, _ := tr.state.Nodes.Number(node.Node().Name)
		want.Add(number)
	}
	got, refusal := tr.state.Feasible(pod)
	if !slices.Equal(got, want) || want.Empty() != (refusal.Filter != placement.Passed) {
		return fmt.Errorf("nodes %v pass (%+v), but for the scheduler %v do",
			slices.Collect(got.All()), refusal, slices.Collect(want.All()))
	}
	return nil
}

func (tr *trial) compareScores(pod *placement.Pod, theirs []fwk.NodePluginScores) error {
	scores, _ := tr.state.Scores(pod, placement.Search{})
	ours := map[string]placement.Score{}
	for _, score := range scores {
		ours[tr.state.Nodes.List[score.Node].Name] = score
	}
	telling := map[string]bool{}
	for _, node := range theirs {
		if got := ours[node.Name]; int64(got.Total()) != node.TotalScore {
			return fmt.Errorf("node %s scores %+v, but the scheduler's weighted scores are %v", node.Name, got, node.Scores)
		}
		for i, plugin := range node.Scores {
			if plugin != theirs[0].Scores[i] {
				telling[plugin.Name] = true
			}
		}
	}
	for plugin := range telling {
		tr.seen["score "+plugin]++
	}
	tr.seen["nodes scored"] += len(theirs)
	return nil
}

func (tr *trial) comparePreemption(pod *placement.Pod, candidates []preemption.Candidate, chosen preemption.Candidate) error {
	ours := tr.state.Preempt(pod, placement.Search{}, func(b *model.Budget) int { return b.Allowed })
	if ours == nil || chosen == nil {
		if ours != nil || chosen != nil {
			return fmt.Errorf("the preemption is %+v, but the scheduler's is %+v", ours, chosen)
		}
		return nil
	}
	node := tr.state.Nodes.List[ours.Node].Name
	i := slices.IndexFunc(candidates, func(c preemption.Candidate) bool { return c.Name() == node })
	// Among nodes that tie, the scheduler goes by the victims' start times.
	if i < 0 || harm(candidates[i]) != harm(chosen) {
		return fmt.Errorf("it preempts on %s, but the scheduler does on %s", node, chosen.Name())
	}
	var got, want []string
	for _, victim := range ours.Victims {
		got = append(got, victim.Name)
	}
	for _, victim := range candidates[i].Victims().Pods {
		want = append(want, victim.Name)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return fmt.Errorf("on %s it preempts %v, but the scheduler does %v", node, got, want)
	}
	tr.seen["preemption"]++
	if ours.Violations > 0 {
		tr.seen["preemption against a budget"]++
	}
	return nil
}

// harm is what the scheduler ranks candidates by, before start times.
func harm(c preemption.Candidate) [4]int64 {
	victims := c.Victims()
	var sum int64
	for _, pod := range victims.Pods {
		sum += int64(*pod.Spec.Priority)
	}
	return [4]int64{victims.NumPDBViolations, int64(*victims.Pods[0].Spec.Priority), int64(len(victims.Pods)), sum}
}
