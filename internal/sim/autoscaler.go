package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// cluster-autoscaler's defaults.
const (
	// It does nothing while more than so many nodes, and more than this share of all, are unready.
	okUnreadyNodes    = 3
	maxUnreadyPercent = 45
	// expendablePriority is that below which a pod gets no node.
	expendablePriority = -10
)

// Autoscalers stands for Karpenter and cluster-autoscaler, which add nodes for the pods that the scheduler refuses.
// A node takes minutes, so they act once the others have settled, and every node that they ask for comes.
type Autoscalers struct {
	// Added are the nodes that have come up.
	Added []*placement.Offer
	// Answers has the last one for each replica that waited for a node.
	Answers map[*Replica]placement.Answer

	run    *Run
	pools  *placement.Pools
	isOpen func(zone string) bool
	// plan is the last, which added nothing.
	plan    *placement.Plan
	stopped map[*placement.Pool]string
	// addedAt is Run.changes when nodes were last added.
	addedAt int
}

// Pools reads the pools that an autoscaler is known to keep. Call it before any run.
func (c *Cluster) Pools(options placement.PoolOptions) *placement.Pools {
	return placement.NewPools(c.snapshot, c.State, c.Zones, options)
}

// ScaleUp goes on from a run that has settled, until no autoscaler would add more. Nodes come up only in the zones that are open.
func (run *Run) ScaleUp(pools *placement.Pools, isOpen func(zone string) bool) *Autoscalers {
	a := &Autoscalers{run: run, pools: pools, isOpen: isOpen, Answers: map[*Replica]placement.Answer{}, addedAt: -1}
	for a.sync() {
		run.Settle()
	}
	return a
}

func (a *Autoscalers) newPlan() {
	a.plan, a.stopped = a.pools.NewPlan(a.run.State, a.isOpen, a.run.Rand), map[*placement.Pool]string{}
	a.plan.Smallest = a.run.order%4 == 3
	karpenter, clusterAutoscaler := a.whyDown(Karpenter), cmp.Or(a.whyHalted(), a.whyDown(ClusterAutoscaler))
	for _, pool := range a.pools.List {
		switch {
		case pool.NodePool == nil:
			a.stopped[pool] = clusterAutoscaler
		case pool.NodePool.Idle:
			a.stopped[pool] = "The NodePool is static, not ready or being deleted, so Karpenter adds no node to it."
		default:
			a.stopped[pool] = karpenter
		}
		a.plan.Stopped[pool] = a.stopped[pool] != ""
	}
}

// sync adds the nodes for one batch of pods, and says whether that was any.
func (a *Autoscalers) sync() bool {
	a.newPlan()
	inVain := a.addedAt == a.run.changes
	for _, waiting := range a.batch() {
		var answer placement.Answer
		for _, r := range waiting.replicas {
			if r.obstacle != &waiting.obstacle {
				continue
			}
			if answer.Reason == placement.Granted {
				answer = a.ask(r, inVain)
			}
			answer.Unsure = answer.Unsure || answer.Reason == placement.Granted && a.Answers[r].Reason == placement.Granted && a.Answers[r].Unsure
			a.Answers[r] = answer
		}
	}
	for _, node := range a.plan.Nodes {
		a.run.AddNode(a.run.State.Nodes.Copy(node.Node), node.Like)
		a.Added, a.addedAt = append(a.Added, node.Offer), a.run.changes
	}
	return len(a.plan.Nodes) > 0
}

// ask gives no more nodes if the last ones took no pod, as when a DaemonSet has the pod's port.
func (a *Autoscalers) ask(r *Replica, inVain bool) placement.Answer {
	switch answer := a.Ask(r.Pod); {
	case answer.Reason == placement.NoPool:
		return answer
	case answer.Reason == placement.Granted && inVain:
		return placement.Answer{Reason: placement.NoNodeHelps}
	}
	return a.plan.Add(r.Pod)
}

// Ask says whether a pod would get one more node now.
func (a *Autoscalers) Ask(pod *placement.Pod) placement.Answer {
	answer := a.plan.Ask(pod)
	if answer.Pool != nil && answer.Pool.NodePool == nil && pod.Priority() < expendablePriority {
		return placement.Answer{Reason: placement.NoPool}
	}
	return answer
}

// Left is what a pool's limit leaves at the end, in thousandths.
func (a *Autoscalers) Left(pool *placement.Pool, limit corev1.ResourceName) int64 {
	return a.plan.Left(pool, limit)
}

// batch has the largest pods first, as Karpenter packs them. In every other order they come as they may, since pods wait for no batch.
func (a *Autoscalers) batch() []*twins {
	batch := slices.Clone(a.run.scheduler.unschedulable)
	batch = slices.DeleteFunc(batch, func(t *twins) bool { return len(t.replicas) == 0 })
	if a.run.order%2 == 1 {
		a.run.Rand.Shuffle(len(batch), reflect.Swapper(batch))
		return batch
	}
	cpu := func(t *twins) int64 {
		return model.Amount(t.replicas[0].Pod.Template.Scheduling.Requests, corev1.ResourceCPU)
	}
	slices.SortStableFunc(batch, func(a, b *twins) int { return cmp.Compare(cpu(b), cpu(a)) })
	return batch
}

func (a *Autoscalers) whyHalted() string {
	nodes := a.run.State.Present()
	if unready := a.run.outage.Silent.And(nodes).Count(); unready > okUnreadyNodes && 100*unready > maxUnreadyPercent*nodes.Count() {
		return fmt.Sprintf("cluster-autoscaler halts while over %d%% of all nodes are unready, and %d of %d are.", maxUnreadyPercent, unready, nodes.Count())
	}
	return ""
}

// The autoscalers.
const (
	Karpenter         = "Karpenter"
	ClusterAutoscaler = "cluster-autoscaler"
)

// AutoscalerOf names the one that keeps a pool.
func AutoscalerOf(pool *placement.Pool) string {
	if pool.NodePool != nil {
		return Karpenter
	}
	return ClusterAutoscaler
}

// OwnPods lists the workloads that run an autoscaler, by the labels that its charts give. With none, it runs outside the cluster.
func (c *Cluster) OwnPods(autoscaler string) []*Workload {
	if c.autoscalers == nil {
		c.autoscalers = map[string][]*Workload{}
		for _, w := range c.Workloads {
			if w.Subject == nil || len(w.Subject.Pods) == 0 {
				continue
			}
			labels := w.Subject.Pods[0].Labels
			switch name := cmp.Or(labels.Get("app.kubernetes.io/name"), labels.Get("app"), labels.Get("k8s-app")); {
			case name == "karpenter":
				c.autoscalers[Karpenter] = append(c.autoscalers[Karpenter], w)
			case strings.HasSuffix(name, ClusterAutoscaler):
				c.autoscalers[ClusterAutoscaler] = append(c.autoscalers[ClusterAutoscaler], w)
			}
		}
	}
	return c.autoscalers[autoscaler]
}

func (a *Autoscalers) whyDown(autoscaler string) string {
	own := a.run.OwnPods(autoscaler)
	runs := func(w *Workload) bool { return w.Ready > 0 }
	works := func(w *Workload) bool { return runs(w) && (!w.Subject.Pods[0].Template.UsesDNS || !a.run.dnsIsDown()) }
	switch {
	case len(own) == 0 || slices.ContainsFunc(own, works):
		return ""
	case slices.ContainsFunc(own, runs):
		return autoscaler + " needs the cluster's DNS to reach the cloud, and that has no ready pod left."
	}
	return fmt.Sprintf("%s has no ready pod left (%s/%s), so it adds no node.", autoscaler, own[0].Namespace, own[0].Name)
}

// dnsIsDown is false where the platform answers for DNS, since its Service then has no pod.
func (c *Cluster) dnsIsDown() bool {
	dns := c.snapshot.ClusterDNS()
	return dns != nil && len(c.Services[dns.Key].Workloads) > 0 && c.Services[dns.Key].Ready == 0
}

// Explain words an answer. It is empty for a pod that gets its node for sure.
func (a *Autoscalers) Explain(answer placement.Answer) string {
	switch answer.Reason {
	case placement.NoPool:
		return "No autoscaler is known to add nodes for these pods."
	case placement.NoNodeHelps:
		return "No new node would help."
	case placement.PoolLacksZone:
		return "The pool adds nodes only in what is lost."
	case placement.TooLarge:
		return "No node of the pool has room for such a pod beside its DaemonSets."
	case placement.Stopped:
		return a.stopped[answer.Pool]
	case placement.AsksForClosedZone:
		return "Under a hard zone constraint Karpenter asks for a node only in the emptiest zone, which is the lost one."
	case placement.UnseenMachine:
		return doubtUnseenMachine
	case placement.AtLimit:
		sentence := fmt.Sprintf("The pool reaches its limit on %s, toward which lost nodes count until they are deleted.", answer.Limit)
		if answer.Unsure {
			sentence += " " + doubtSmallerMachine
		}
		return sentence
	}
	if answer.Unsure {
		return doubtZoneOfNode
	}
	return ""
}
