package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// PoolOptions say how pools are named, and which of them cluster-autoscaler keeps.
type PoolOptions struct {
	// PoolLabel is the node label that names a pool. By default the providers' usual ones are tried.
	PoolLabel string
	PoolMax   PoolMax
	// AssumeNodePools takes each NodePool that was not read to add nodes like those that it has, without limit.
	AssumeNodePools bool
}

// PoolMax has the most nodes of each pool that cluster-autoscaler keeps. It serves as a flag's value.
type PoolMax map[string]int

// Set adds pools that are given as NAME=NODES, apart by commas.
func (m PoolMax) Set(text string) error {
	for entry := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(strings.TrimSpace(entry), "=")
		nodes, err := strconv.ParseUint(number, 10, 31)
		if name == "" || err != nil {
			return fmt.Errorf("write --pool-max as NAME=NODES, such as main=12, not %q", entry)
		}
		m[name] = int(nodes)
	}
	return nil
}

// String is what Set takes.
func (m PoolMax) String() string {
	var entries []string
	for name, nodes := range m {
		entries = append(entries, fmt.Sprint(name, "=", nodes))
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}

// Type names the value in the plugin's help.
func (PoolMax) Type() string { return "NAME=NODES" }

// IsCumulative lets the exporter's flag be repeated.
func (PoolMax) IsCumulative() bool { return true }

// PoolOf names a node's pool.
func (o PoolOptions) PoolOf(node *model.Node) string {
	if o.PoolLabel != "" {
		return cmp.Or(node.Labels[o.PoolLabel], catalog.UnnamedPool)
	}
	for _, key := range poolLabels {
		if name := node.Labels[key]; name != "" {
			return name
		}
	}
	return catalog.UnnamedPool
}

var poolLabels = catalog.PoolLabels()

// Pools are those that a known autoscaler keeps, with the nodes that each could add.
type Pools struct {
	PoolOptions
	// List is in the order in which an autoscaler tries them.
	List []*Pool

	zones *Zones
	// offered numbers the nodes of the offers, so that a pod's rules apply to them as to any others.
	offered *Nodes
	offers  []*Offer
}

// Pool is nodes that one autoscaler adds to, up to some limits.
type Pool struct {
	Name string
	// NodePool is nil if cluster-autoscaler keeps it.
	NodePool *model.NodePool

	limits map[corev1.ResourceName]int64
	// unseen is what counts against the limits beside the nodes, such as machines that have yet to join.
	unseen map[corev1.ResourceName]int64
	zones  []string
	offers Set
	// allSeen says that it can add no kind of machine but those that it offers.
	allSeen bool
}

// Offer is a node that a pool could add. Karpenter's API lists no machines, so the kinds are those that the cluster has.
type Offer struct {
	Pool *Pool
	Node *model.Node
	// Like is the node whose DaemonSets it would run, and spare the room that those leave.
	Like  int
	spare []model.Request
	// seen counts the pool's own nodes of its kind.
	seen int
}

// NewPools must come before the state has changed.
func NewPools(snapshot *model.Snapshot, state *State, zones *Zones, options PoolOptions) *Pools {
	pools := &Pools{PoolOptions: options, zones: zones}
	specs, members := map[string]*model.NodePool{}, karpentersNodes(state.Nodes)
	if options.AssumeNodePools {
		for name, nodes := range members {
			specs[name] = assumedNodePool(state.Nodes, nodes)
		}
	}
	maps.Copy(specs, snapshot.NodePools)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		spec := specs[name]
		pools.List = append(pools.List, &Pool{Name: name, NodePool: spec, limits: spec.Limits})
	}
	slices.SortStableFunc(pools.List, func(a, b *Pool) int { return b.NodePool.Weight - a.NodePool.Weight })
	for _, name := range slices.Sorted(maps.Keys(options.PoolMax)) {
		pools.List = append(pools.List, &Pool{Name: name, allSeen: true, limits: map[corev1.ResourceName]int64{model.ResourceNodes: 1000 * int64(options.PoolMax[name])}})
	}

	var nodes []*model.Node
	byNode, used, machines := map[*model.Node]*Offer{}, pools.usage(state), karpentersMachines(state.Nodes)
	for _, pool := range pools.List {
		var offers []*Offer
		if pool.NodePool == nil {
			offers = pools.copies(pool)
		} else {
			offers, pool.unseen = pools.fromNodePool(pool, members[pool.Name], machines), map[corev1.ResourceName]int64{}
			for name, amount := range pool.NodePool.Used {
				pool.unseen[name] = max(amount-used[pool][name], 0)
			}
		}
		for _, offer := range offers {
			offer.Pool, offer.spare = pool, spareOn(state, offer.Like)
			offer.Node.Name = fmt.Sprint(pool.Name, "/offer-", len(nodes))
			offer.Node.Labels[corev1.LabelHostname] = offer.Node.Name
			nodes, byNode[offer.Node] = append(nodes, offer.Node), offer
		}
	}
	pools.offered = NewNodes(nodes, nil)
	for _, pool := range pools.List {
		pool.offers = pools.offered.None()
	}
	for i, node := range pools.offered.List {
		pools.offers = append(pools.offers, byNode[node])
		byNode[node].Pool.offers.Add(i)
	}
	return pools
}

// Keeping gives the pool that a node counts against, or nil if no autoscaler is known to keep it.
func (pools *Pools) Keeping(node *model.Node) *Pool {
	name, karpenters := node.NodePool(), node.NodePool() != ""
	if !karpenters {
		name = pools.PoolOf(node)
	}
	if i := slices.IndexFunc(pools.List, func(p *Pool) bool { return p.Name == name && karpenters == (p.NodePool != nil) }); i >= 0 {
		return pools.List[i]
	}
	return nil
}

// usage sums the capacity of each pool's nodes. A dead one counts until it is deleted.
func (pools *Pools) usage(state *State) map[*Pool]map[corev1.ResourceName]int64 {
	used := map[*Pool]map[corev1.ResourceName]int64{}
	for _, pool := range pools.List {
		used[pool] = map[corev1.ResourceName]int64{}
		maps.Copy(used[pool], pool.unseen)
	}
	if len(pools.List) == 0 {
		return used
	}
	for number := range state.present.All() {
		node := state.Nodes.List[number]
		if pool := pools.Keeping(node); pool != nil {
			for name := range pool.limits {
				used[pool][name] += capacity(node, name)
			}
		}
	}
	return used
}

// Exceeded names the limit that each pool would pass with a copy of each of these nodes. Those that stay within theirs are left out.
func (pools *Pools) Exceeded(state *State, like []*model.Node) map[*Pool]corev1.ResourceName {
	used, exceeded := pools.usage(state), map[*Pool]corev1.ResourceName{}
	for _, node := range like {
		pool := pools.Keeping(node)
		if pool == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(pool.limits)) {
			if used[pool][name] += capacity(node, name); used[pool][name] > pool.limits[name] {
				exceeded[pool] = cmp.Or(exceeded[pool], name)
			}
		}
	}
	return exceeded
}

func capacity(node *model.Node, name corev1.ResourceName) int64 {
	if name == model.ResourceNodes {
		return 1000
	}
	return max(model.Amount(node.Capacity, name), model.Amount(node.Room, name))
}

func spareOn(state *State, node int) []model.Request {
	spare := slices.Clone(state.Nodes.List[node].Room)
	for _, pod := range state.on[node] {
		if scheduling := pod.Template.Scheduling; scheduling.Rules == nil && !pod.leaving {
			take(spare, scheduling.Requests)
		}
	}
	return spare
}

func take(room, requests []model.Request) {
	for i := range room {
		room[i].Milli -= model.Amount(requests, room[i].Resource)
	}
}

func holds(room, requests []model.Request) bool {
	return !slices.ContainsFunc(requests, func(asked model.Request) bool { return asked.Milli > model.Amount(room, asked.Resource) })
}

// kindOf tells machines apart. It goes by CPU, since like machines differ a little in the memory that they report.
func kindOf(node *model.Node) string {
	return fmt.Sprint(model.Amount(node.Room, corev1.ResourceCPU), " ",
		node.Labels[corev1.LabelInstanceTypeStable], " ", node.Labels[corev1.LabelArchStable], " ", node.Labels["karpenter.sh/capacity-type"])
}

// copies are what cluster-autoscaler expects: nodes like those that the pool has, in their zones.
func (pools *Pools) copies(pool *Pool) (offers []*Offer) {
	nodes, byKind := pools.zones.nodes, map[[2]string]*Offer{}
	for i, node := range nodes.List {
		if zone := node.Labels[pools.zones.Key]; pools.Keeping(node) == pool && !node.Virtual {
			Remember(byKind, [2]string{zone, kindOf(node)}, func() *Offer {
				offers = append(offers, &Offer{Node: nodes.Copy(node), Like: i})
				return offers[len(offers)-1]
			}).seen++
		}
	}
	return offers
}
