package placement

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Reason is why no pool adds a node for a pod. They are in the order of how near the pod came to one.
type Reason uint8

// The reasons.
const (
	// Granted means that one does.
	Granted Reason = iota
	// NoPool means that no known pool adds nodes that suit the pod.
	NoPool
	// NoNodeHelps means that the scheduler would refuse the pod on an empty node too, in any zone that is open.
	NoNodeHelps
	// PoolLacksZone means that the pool may add nodes only in zones that are closed.
	PoolLacksZone
	TooLarge
	Stopped
	AsksForClosedZone
	AtLimit
	// UnseenMachine means that only a kind of machine which the cluster does not have could take the pod.
	UnseenMachine
)

// Answer is what the pools do for a pod.
type Answer struct {
	Reason Reason
	// Pool is nil for NoPool and NoNodeHelps, and Limit is set for AtLimit.
	Pool  *Pool
	Limit corev1.ResourceName
	// Unsure says that the answer could be another: a smaller machine may be within
	// the limit, or the node may come up in a zone that is of no use to the pod.
	Unsure bool
	// InClosedZone says that Karpenter asks for a node in a closed zone, whether or not one elsewhere would help.
	InClosedZone bool
}

// Plan is the nodes that the autoscalers would ask for, for one batch of Pending pods. The state must not change meanwhile.
type Plan struct {
	// Nodes are those that it has come to.
	Nodes []*Planned
	// Stopped are the pools that add nothing.
	Stopped map[*Pool]bool
	// Smallest has it choose the smallest machine that takes a pod, where a limit makes that matter. Else it takes the pool's usual one.
	Smallest bool

	*Pools
	state  *State
	random *rand.Rand
	isOpen func(zone string) bool
	open   Set
	used   map[*Pool]map[corev1.ResourceName]int64
	// counts are the pods that it has added to each domain of the state's counters.
	counts  map[plannedDomain]int
	domains map[domainsKey][]string
	// last is the pod before, and full how many of the nodes had no room for it.
	last *size
	full int
}

// Planned is a node of a Plan.
type Planned struct {
	*Offer
	offer int
	name  string
	free  []model.Request
}

type plannedDomain struct {
	counter *counter
	value   string
}

type domainsKey struct {
	counter    *counter
	rules      *model.Rules
	karpenters bool
}

// NewPlan starts a plan. New nodes come up only in the zones that are open.
func (pools *Pools) NewPlan(state *State, isOpen func(zone string) bool, random *rand.Rand) *Plan {
	plan := &Plan{
		Pools: pools, state: state, random: random, isOpen: isOpen, open: pools.offered.None(), used: pools.usage(state),
		Stopped: map[*Pool]bool{}, counts: map[plannedDomain]int{}, domains: map[domainsKey][]string{},
	}
	for i, offer := range pools.offers {
		if isOpen(offer.Node.Labels[pools.zones.Key]) {
			plan.open.Add(i)
		}
	}
	return plan
}

// Add finds room for a pod that no node takes: on a node of the plan, or else on one more.
func (plan *Plan) Add(p *Pod) Answer {
	suited, requests := plan.suited(p), p.Template.Scheduling.Requests
	if plan.last != p.cohort.size {
		plan.last, plan.full = p.cohort.size, 0
	}
	for plan.full < len(plan.Nodes) && !holds(plan.Nodes[plan.full].free, requests) {
		plan.full++
	}
	for _, node := range plan.Nodes[plan.full:] {
		if suited.Has(node.offer) && holds(node.free, requests) && plan.schedulerTakes(p, node) && plan.karpenterTakes(p, node) {
			return plan.bind(p, node)
		}
	}
	node, answer := plan.choose(p, suited)
	if node == nil {
		return answer
	}
	node.name, node.free = fmt.Sprint("/", len(plan.Nodes)), slices.Clone(node.spare)
	plan.Nodes = append(plan.Nodes, node)
	for name := range node.Pool.limits {
		plan.used[node.Pool][name] += capacity(node.Node, name)
	}
	plan.bind(p, node)
	return answer
}

// Ask says what Add would, if the pod needed a node of its own. It changes nothing.
func (plan *Plan) Ask(p *Pod) Answer {
	_, answer := plan.choose(p, plan.suited(p))
	return answer
}

// Left is what a pool's limit leaves, in thousandths.
func (plan *Plan) Left(pool *Pool, limit corev1.ResourceName) int64 {
	return pool.limits[limit] - plan.used[pool][limit]
}

// suited gives the offers that the pod's node rules and volumes allow.
func (plan *Plan) suited(p *Pod) Set {
	eligible := plan.offered.Eligibility(nodeRules(p.Template))
	suited := eligible.Suited.And(eligible.Tolerated)
	for v := range plan.state.volumesOf(p) {
		suited.Keep(plan.offered.Selected(v.Reach))
	}
	return suited
}

func (plan *Plan) bind(p *Pod, node *Planned) Answer {
	take(node.free, p.Template.Scheduling.Requests)
	counters := slices.Clone(p.cohort.profile.holds)
	for _, selected := range p.cohort.selections {
		counters = append(counters, selected.counters...)
	}
	for _, c := range counters {
		if value, keyed := node.domain(c); keyed {
			plan.counts[plannedDomain{c, value}]++
		}
	}
	return Answer{Pool: node.Pool}
}

// choose takes the first pool that adds a node for the pod, or else gives the answer that came nearest.
func (plan *Plan) choose(p *Pod, suited Set) (*Planned, Answer) {
	nearest := Answer{Reason: NoPool}
	for _, pool := range plan.List {
		node, answer := plan.chooseIn(pool, p, suited.And(pool.offers))
		if node != nil {
			return node, answer
		}
		if answer.Reason > nearest.Reason || answer.Reason == nearest.Reason && (answer.Unsure || answer.InClosedZone) {
			nearest = answer
		}
	}
	return nil, nearest
}

func (plan *Plan) chooseIn(pool *Pool, p *Pod, suited Set) (*Planned, Answer) {
	var nodes []*Planned
	for i := range suited.And(plan.open).All() {
		nodes = append(nodes, &Planned{Offer: plan.offers[i], offer: i, name: "/"})
	}
	if len(nodes) == 0 {
		return nil, plan.withoutOffer(pool, p, suited)
	}
	noneLeft := func(keeps func(*Planned) bool) bool {
		nodes = slices.DeleteFunc(nodes, func(node *Planned) bool { return !keeps(node) })
		return len(nodes) == 0
	}
	askedFor := func(node *Planned) bool { return plan.karpenterTakes(p, node) && plan.inEmptiest(p, node, suited) }
	requests, answer := p.Template.Scheduling.Requests, Answer{Pool: pool}
	answer.InClosedZone = !slices.ContainsFunc(nodes, askedFor) && slices.ContainsFunc(nodeRules(p.Template).HardKeys, plan.zones.NamedBy)
	switch {
	case noneLeft(func(node *Planned) bool { return plan.schedulerTakes(p, node) }):
		answer.Reason, answer.Pool = NoNodeHelps, nil
	case plan.Stopped[pool]:
		answer.Reason = Stopped
	case noneLeft(askedFor):
		if answer.Reason = AsksForClosedZone; !answer.InClosedZone {
			answer.Reason = UnseenMachine
		}
	case noneLeft(func(node *Planned) bool { return holds(node.spare, requests) }):
		if answer.Reason = TooLarge; !pool.allSeen {
			answer.Reason = UnseenMachine
		}
	default:
		return plan.withinLimits(pool, p, nodes)
	}
	return nil, answer
}

// withoutOffer is for a pool of which no offer in an open zone suits the pod.
func (plan *Plan) withoutOffer(pool *Pool, p *Pod, suited Set) Answer {
	rules, reach := nodeRules(p.Template), plan.state.Reach(p)
	var reaches []*corev1.NodeSelector
	for v := range plan.state.volumesOf(p) {
		reaches = append(reaches, v.Reach)
	}
	usable := func(zone string) bool {
		return plan.isOpen(zone) && plan.zones.Allows(rules, zone) && reach.Meets(plan.state.Nodes.WithLabel(plan.zones.Key, zone))
	}
	suitsOne := plan.offered.Eligibility(rules).Suited.Meets(pool.offers)
	switch {
	case !suitsOne && pool.NodePool != nil && !pool.allSeen && !plan.Stopped[pool] &&
		compatible(pool.NodePool, rules, reaches...) && slices.ContainsFunc(pool.zones, usable):
		return Answer{Reason: UnseenMachine, Pool: pool}
	case !suitsOne:
		return Answer{Reason: NoPool}
	case !suited.Empty() && !pool.offers.Meets(plan.open) && slices.ContainsFunc(plan.zones.Names(plan.zones.Domains(reach)), usable):
		return Answer{Reason: PoolLacksZone, Pool: pool}
	}
	return Answer{Reason: NoNodeHelps}
}

// withinLimits chooses among nodes that would all take the pod.
func (plan *Plan) withinLimits(pool *Pool, p *Pod, nodes []*Planned) (*Planned, Answer) {
	answer := Answer{Pool: pool}
	zones := map[string]bool{}
	for _, node := range nodes {
		zones[node.Node.Labels[plan.zones.Key]] = true
	}
	plan.random.Shuffle(len(nodes), reflect.Swapper(nodes))
	slices.SortStableFunc(nodes, func(a, b *Planned) int {
		bySize := cmp.Compare(capacity(a.Node, corev1.ResourceCPU), capacity(b.Node, corev1.ResourceCPU))
		if plan.Smallest && len(pool.limits) > 0 || pool.NodePool == nil {
			return bySize
		}
		return cmp.Or(b.seen-a.seen, bySize)
	})
	for _, node := range nodes {
		if answer.Limit = plan.exceeded(pool, func(name corev1.ResourceName) int64 { return capacity(node.Node, name) }); answer.Limit == "" {
			answer.Unsure = plan.cannotChooseAmong(pool, zones)
			return node, answer
		}
	}
	// The smallest machine there could be has room for just the pod and the DaemonSets.
	least := func(name corev1.ResourceName) int64 {
		return capacity(nodes[0].Node, name) - model.Amount(nodes[0].spare, name) + model.Amount(p.Template.Scheduling.Requests, name)
	}
	answer.Reason, answer.Unsure = AtLimit, !pool.allSeen && plan.exceeded(pool, least) == ""
	return nil, answer
}

// exceeded names a limit that leaves less than a node's capacity, or is empty.
func (plan *Plan) exceeded(pool *Pool, capacity func(corev1.ResourceName) int64) corev1.ResourceName {
	for _, name := range slices.Sorted(maps.Keys(pool.limits)) {
		if capacity(name) > plan.Left(pool, name) {
			return name
		}
	}
	return ""
}

// cannotChooseAmong says that the pool has an open zone beyond these, and that cluster-autoscaler may get
// its node there. It only sets the size of a group. On GKE each zone of a pool is a group of its own.
func (plan *Plan) cannotChooseAmong(pool *Pool, zones map[string]bool) bool {
	for i := range pool.offers.And(plan.open).All() {
		if labels := plan.offers[i].Node.Labels; pool.NodePool == nil && !zones[labels[plan.zones.Key]] && labels["cloud.google.com/gke-nodepool"] == "" {
			return true
		}
	}
	return false
}
