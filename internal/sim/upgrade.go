package sim

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// UpgradeStrategy is how many nodes are replaced at a time. One of the numbers must be above 0.
type UpgradeStrategy struct {
	// Surge nodes are drained once their successor is up. MaxUnavailable nodes get theirs only when they are gone.
	Surge, MaxUnavailable int
	// AnyZone says that a surge node may come up in another zone.
	AnyZone bool
}

// Upgrade is nodes that are drained and replaced in turn. Its runs share it.
type Upgrade struct {
	// Outage loses each node when its turn comes, and none between runs.
	*Outage
	strategy UpgradeStrategy
	nodes    []int
	// zonesFor lists the zones in which a node's successor could come up.
	zonesFor func(node int) []string
}

// Upgrade prepares to replace nodes, and moves no pod yet. Call it within Apart.
func (c *Cluster) Upgrade(nodes placement.Set, strategy UpgradeStrategy, zonesFor func(node int) []string) *Upgrade {
	o := &Outage{cluster: c, Mode: catalog.ModeUpgraded, Lost: c.State.Nodes.None(), Silent: c.NotReady}
	for _, r := range c.records {
		if node := r.pod.At(); node != placement.NoNode && nodes.Has(node) && r.controller.Kind != DaemonSet && r.state != Terminating {
			o.LostPods++
		}
	}
	o.Moves = o.LostPods + len(c.pending)
	assign(c, &c.outage, o)
	return &Upgrade{o, strategy, slices.Collect(nodes.All()), zonesFor}
}

// Stall is a pod that keeps a node from being drained.
type Stall struct {
	Node *model.Node
	*Replica
}

// UpgradeRun is an upgrade in one order. It is the actor that stands for the cloud's tool.
type UpgradeRun struct {
	*Run
	// Stalls are in the order in which they are met. A real upgrade would end at the first.
	Stalls []Stall
	// Moves counts how often each replica has been started on another node.
	Moves map[*Replica]int

	upgrade *Upgrade
	// spentBy are the replicas that have stopped counting toward each budget, if only for a while.
	spentBy map[*model.Budget][]*Replica
}

// drain is one node's turn.
type drain struct {
	node, successor int
	// pods are those that were there at the start. As with kubectl, no later one is asked for.
	pods []*placement.Pod
}

// Play plays the upgrade to its end. Order 0 takes the nodes by name. The caller ends the run.
func (u *Upgrade) Play(order int) *UpgradeRun {
	run := &UpgradeRun{Run: u.cluster.Start(order), upgrade: u, Moves: map[*Replica]int{}, spentBy: map[*model.Budget][]*Replica{}}
	run.actors, run.Lingering = append(run.actors, run), order%8 >= 4
	run.State.OnRevert(func() { clear(u.Lost) })
	for _, id := range run.pending {
		run.scheduler.active.add(run.Replica(id))
	}
	if waiting := run.scheduler.active.noted; order > 0 {
		run.Rand.Shuffle(len(waiting), reflect.Swapper(waiting))
	}
	for batch := range slices.Chunk(run.lineUp(), u.strategy.Surge+u.strategy.MaxUnavailable) {
		run.finish(run.begin(batch))
		// Otherwise the next nodes' turn comes before the pods that waited for these are ready.
		if order%2 == 1 {
			run.Settle()
		}
	}
	run.Settle()
	for _, count := range run.moved {
		count.AtOnce = count.Lowest
	}
	return run
}

func (run *UpgradeRun) watch(r *Replica, was State) {
	if r.State == Starting && r.Replaced() {
		run.Moves[r]++
	}
	if was == Ready {
		for _, budget := range r.Pod.Budgets() {
			run.spentBy[budget] = append(run.spentBy[budget], r)
		}
	}
}

func (*UpgradeRun) sync() bool { return false }

// lineUp orders the nodes as the clouds do: some at random, and some a zone at a time.
func (run *UpgradeRun) lineUp() []int {
	nodes := slices.Clone(run.upgrade.nodes)
	if run.order > 0 {
		run.Rand.Shuffle(len(nodes), reflect.Swapper(nodes))
	}
	if run.order%5 == 2 {
		turns := map[int]int{}
		for _, node := range nodes {
			placement.Remember(turns, run.Zones.DomainOf(node), func() int { return len(turns) })
		}
		slices.SortStableFunc(nodes, func(a, b int) int { return cmp.Compare(turns[run.Zones.DomainOf(a)], turns[run.Zones.DomainOf(b)]) })
	}
	return nodes
}

// begin adds the surge nodes, cordons the batch and asks for all of its pods.
func (run *UpgradeRun) begin(batch []int) []*drain {
	drains, cordoned := make([]*drain, len(batch)), run.State.Nodes.None()
	for i, node := range batch {
		drains[i] = &drain{node: node, successor: placement.NoNode}
		if i < run.upgrade.strategy.Surge {
			drains[i].successor = run.AddNode(run.surgeNode(node), node)
		}
	}
	if run.upgrade.strategy.Surge > 0 {
		run.Settle()
	}
	cordoned.Add(batch...)
	run.upgrade.Lost.Add(batch...)
	run.Cordon(cordoned)

	var pods []*placement.Pod
	for _, d := range drains {
		// The pods of a silent node go with it.
		d.pods = slices.DeleteFunc(run.State.On(d.node), func(pod *placement.Pod) bool {
			return run.records[pod.ID].controller.Kind == DaemonSet || pod.Leaving() || run.NotReady.Has(d.node)
		})
		pods = append(pods, d.pods...)
	}
	run.Rand.Shuffle(len(pods), reflect.Swapper(pods))
	for _, pod := range pods {
		// It may have been preempted meanwhile.
		if r := run.Replica(pod.ID); r.Pod == pod && pod.At() != placement.NoNode {
			run.Evict(r)
		}
		if run.order%3 == 2 {
			run.placeReplacements()
		}
	}
	return drains
}

// placeReplacements has them bound before the next pod is evicted. None is ready that soon.
func (run *UpgradeRun) placeReplacements() {
	for _, a := range run.actors {
		if _, startsPods := a.(*kubelet); !startsPods {
			a.sync()
		}
	}
}

// surgeNode is in the old one's zone unless it may be in any. Then some orders put each in the next zone, and some in any.
func (run *UpgradeRun) surgeNode(old int) *model.Node {
	node, zones := run.State.Nodes.Copy(run.State.Nodes.List[old]), run.upgrade.zonesFor(old)
	if own := slices.Index(zones, node.Labels[run.Zones.Key]); run.upgrade.strategy.AnyZone && own >= 0 {
		step := []int{1, run.Rand.IntN(len(zones)), 0, run.Rand.IntN(len(zones))}[run.order%4]
		run.Zones.Move(node, zones[(own+step)%len(zones)])
	}
	return node
}

// finish replaces each node once it is empty. That can give the others' pods a place to go.
func (run *UpgradeRun) finish(drains []*drain) {
	for len(drains) > 0 {
		run.Settle()
		for _, d := range drains {
			d.pods = slices.DeleteFunc(d.pods, func(pod *placement.Pod) bool { return pod.At() != d.node })
		}
		done := slices.DeleteFunc(slices.Clone(drains), func(d *drain) bool { return len(d.pods) > 0 })
		if len(done) == 0 {
			done = drains[:1]
			run.stall(drains[0])
		}
		for _, d := range done {
			run.replace(d)
		}
		drains = slices.DeleteFunc(slices.Clone(drains), func(d *drain) bool { return slices.Contains(done, d) })
	}
}

// stall notes the pods that are held. They, and the replacements that have spent their budgets, keep their obstacles to
// the end of the run: an actor tries again only those that still bear its own.
func (run *UpgradeRun) stall(d *drain) {
	for _, pod := range d.pods {
		held := run.Replica(pod.ID)
		run.Stalls = append(run.Stalls, Stall{run.State.Nodes.List[d.node], held})
		stuck := []*Replica{held}
		for _, budget := range pod.Budgets() {
			stuck = append(stuck, run.spentBy[budget]...)
			delete(run.spentBy, budget)
		}
		for _, r := range stuck {
			if r.obstacle != nil && (r == held || r.State != Ready) {
				r.obstacle = new(*r.obstacle)
			}
		}
	}
}

// replace carries the pods that are held over to the successor as they are, so that the rest of the run shows the later stalls.
func (run *UpgradeRun) replace(d *drain) {
	if d.successor == placement.NoNode {
		d.successor = run.AddNode(run.State.Nodes.Copy(run.State.Nodes.List[d.node]), d.node)
	}
	for _, pod := range d.pods {
		run.State.Bind(pod, d.successor)
	}
	run.RemoveNode(d.node)
}
