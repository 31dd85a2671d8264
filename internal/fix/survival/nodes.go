package survival

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// Nodes are some to add to a pool, in a zone where it has nodes already.
type Nodes struct {
	Pool  string `json:"pool"`
	Zone  string `json:"zone"`
	Count int    `json:"count"`
	// Like names a node that they copy.
	Like string `json:"like"`
	// Exceeds names a limit of the pool that all its new nodes together would pass.
	Exceeds corev1.ResourceName `json:"exceeds,omitempty"`
	// Karpenter keeps the pool, and may take idle nodes away again.
	Karpenter bool `json:"-"`
}

// supply is the nodes that the trials add.
type supply struct {
	today *forecast.Forecaster
	added map[*model.Node]int
	// sizes counts the nodes that there are, with those that were added.
	sizes map[place]int
	// hopeless gives the pods that a pool still lacked room for when more nodes were of no use.
	hopeless map[string]int
	targets  map[targetKey]target
}

// place is a pool's part of a zone or, with no zone, all of it.
type place struct {
	pool, zone string
}

// target is where new nodes would suit some pods: a pool, and a node to copy in each zone.
type target struct {
	pool string
	like map[string]*model.Node
}

type targetKey struct {
	rules *model.Rules
	// lost is the pool that the pods are in, and the zone that is lost.
	lost place
}

// shortage is the room that a pool lacks when a zone is lost or, with no zone, for rollouts.
type shortage struct {
	nodes, pods int
	like        map[string]*model.Node
}

func newSupply(today *forecast.Forecaster) *supply {
	s := &supply{today, map[*model.Node]int{}, map[place]int{}, map[string]int{}, map[targetKey]target{}}
	for _, node := range today.Cluster().State.Nodes.List {
		s.count(node, 1)
	}
	return s
}

func (s *supply) placeOf(node *model.Node) place {
	return place{s.today.PoolOf(node), node.Labels[s.today.Cluster().Zones.Key]}
}

func (s *supply) count(node *model.Node, more int) {
	at := s.placeOf(node)
	s.sizes[at] += more
	s.sizes[place{pool: at.pool}] += more
}

func (s *supply) sorted() []*model.Node {
	return slices.SortedFunc(maps.Keys(s.added), func(a, b *model.Node) int { return cmp.Compare(a.Name, b.Name) })
}

// likes has each node once for every copy.
func (s *supply) likes() (likes []*model.Node) {
	for _, node := range s.sorted() {
		likes = append(likes, slices.Repeat([]*model.Node{node}, s.added[node])...)
	}
	return likes
}

func (s *supply) list() []Nodes {
	list, exceeded := []Nodes{}, s.today.Exceeded(s.likes())
	for _, node := range s.sorted() {
		at := s.placeOf(node)
		list = append(list, Nodes{at.pool, at.zone, s.added[node], node.Name, exceeded[at.pool], node.NodePool() != ""})
	}
	slices.SortStableFunc(list, func(a, b Nodes) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Zone, b.Zone)) })
	return list
}

// suits says whether some node that was added could take such pods.
func (s *supply) suits(rules *model.Rules) bool {
	nodes := s.today.Cluster().State.Nodes
	return slices.ContainsFunc(s.sorted(), func(node *model.Node) bool {
		number, _ := nodes.Number(node.Name)
		return nodes.Eligibility(rules).Suited.Has(number)
	})
}

// targetOf prefers the pool that the pods are in, and its usual size of node.
func (s *supply) targetOf(rules *model.Rules, lost place, pools []forecast.Pool) target {
	return placement.Remember(s.targets, targetKey{rules, lost}, func() target {
		nodes, byPool, usual := s.today.Cluster().State.Nodes, map[string]map[string]*model.Node{}, map[string]int64{}
		for _, pool := range pools {
			usual[pool.Name] = model.Amount(pool.NodeRoom, corev1.ResourceCPU)
		}
		for number := range nodes.Eligibility(rules).Usable().Without(nodes.Virtual).All() {
			node := nodes.List[number]
			if at := s.placeOf(node); at.zone != lost.zone && at.zone != "" {
				like := placement.Remember(byPool, at.pool, func() map[string]*model.Node { return map[string]*model.Node{} })
				isUsual := func(n *model.Node) bool { return model.Amount(n.Room, corev1.ResourceCPU) == usual[at.pool] }
				if like[at.zone] == nil || !isUsual(like[at.zone]) && isUsual(node) {
					like[at.zone] = node
				}
			}
		}
		pool := lost.pool
		if byPool[pool] == nil && len(byPool) > 0 {
			pool = slices.Min(slices.Collect(maps.Keys(byPool)))
		}
		return target{pool, byPool[pool]}
	})
}

// shortages finds the room that is lacked by the subjects, and by the neighbours that fare worse than today.
func (s *search) shortages(trial *fix.Trial) map[place]*shortage {
	cluster, found := s.Today.Cluster(), map[place]*shortage{}
	note := func(name model.Workload, rules *model.Rules, outcome *forecast.Outcome, lost string, pods int) {
		home := place{zone: lost}
		for _, pod := range cluster.Workload(name).Subject.Pods {
			if node, known := cluster.State.Nodes.Number(pod.Node); known {
				home.pool = s.Today.PoolOf(cluster.State.Nodes.List[node])
				break
			}
		}
		to := s.supply.targetOf(rules, home, outcome.Pools)
		if len(to.like) == 0 {
			return
		}
		short := placement.Remember(found, place{to.pool, lost}, func() *shortage {
			// Where only some orders of events lack room, the forecast has no figure.
			short := &shortage{nodes: 1 + s.supply.sizes[place{pool: to.pool}]/100, like: to.like}
			if i := slices.IndexFunc(outcome.Pools, func(p forecast.Pool) bool { return p.Name == to.pool }); lost != "" {
				short.nodes, short.pods = max(short.nodes, outcome.Pools[i].MissingNodes), outcome.Pools[i].MissingPods
			}
			return short
		})
		// The pods that have fewest zones to go to decide.
		if short.pods += pods; len(to.like) < len(short.like) {
			short.like = to.like
		}
	}
	eligibility, touched := cluster.State.Nodes.Eligibility, cluster.State.Nodes.None()
	for _, r := range trial.Results {
		if r.After != nil {
			touched.Include(eligibility(r.After.Pods[0].Template.Rules).Suited)
		}
	}
	for i, outcome := range trial.Outcomes {
		for _, w := range outcome.Workloads[:outcome.Judged] {
			was := s.today[i].Find(w.Workload)
			raced := w.Certainty == catalog.Contested && len(w.Obstacles) == 0 && w.ReadyAtWorst < w.Ready
			if was == nil || !raced && !fix.LacksRoom(w) {
				continue
			}
			rules, worse := w.Subject.Pods[0].Template.Rules, w.ReadyAfter < was.ReadyAfter || w.ReadyAtWorst < was.ReadyAtWorst
			if s.byName[w.Workload] != nil || worse && eligibility(rules).Suited.Meets(touched) {
				note(w.Workload, rules, outcome, outcome.Zone, max(w.Ready-w.ReadyAtWorst, 1))
			}
		}
	}
	for _, r := range trial.Results {
		if r.Rollout != nil && (lacksANode(r.Rollout.Obstacle) || len(r.Rollout.Preempted) > 0) {
			note(r.Workload, s.byName[r.Workload].Pods[0].Template.Rules, trial.Outcomes[0], "", 1)
		}
	}
	lacking := podsByPool(found)
	maps.DeleteFunc(found, func(at place, _ *shortage) bool { return lacking[at.pool] <= s.supply.hopeless[at.pool] })
	return found
}

// lacksANode says that an empty node would let a rollout past its obstacle.
func lacksANode(met sim.Obstacle) bool {
	return met.Code == catalog.ObstacleNoRoom || met.Refusal.Filter == placement.HostPorts ||
		met.Code == catalog.ObstaclePodAffinity && met.Refusal.Filter != placement.PodAffinity && met.Refusal.Subject == corev1.LabelHostname
}

func podsByPool(shortages map[place]*shortage) map[string]int {
	pods := map[string]int{}
	for at, short := range shortages {
		pods[at.pool] += short.pods
	}
	return pods
}

// add meets shortages with few nodes: each goes where it serves most of them, and else where its pool has fewest.
func (s *supply) add(shortages map[place]*shortage) {
	order := slices.SortedFunc(maps.Keys(shortages), func(a, b place) int { return cmp.Or(cmp.Compare(a.pool, b.pool), cmp.Compare(a.zone, b.zone)) })
	for {
		serves, likes := map[place]int{}, []*model.Node{}
		for _, at := range order {
			if short := shortages[at]; short.nodes > 0 {
				for _, zone := range slices.Sorted(maps.Keys(short.like)) {
					serves[place{at.pool, zone}]++
					likes = append(likes, short.like[zone])
				}
			}
		}
		if len(likes) == 0 {
			return
		}
		best := slices.MinFunc(likes, func(a, b *model.Node) int {
			return cmp.Or(serves[s.placeOf(b)]-serves[s.placeOf(a)], s.sizes[s.placeOf(a)]-s.sizes[s.placeOf(b)])
		})
		s.added[best]++
		s.count(best, 1)
		for at, short := range shortages {
			if to := s.placeOf(best); at.pool == to.pool && short.like[to.zone] != nil {
				short.nodes--
			}
		}
	}
}

// restore takes a pool back to the nodes that had been added at some time.
func (s *supply) restore(pool string, added map[*model.Node]int) {
	for node, count := range s.added {
		if s.placeOf(node).pool == pool {
			s.count(node, added[node]-count)
			if s.added[node] = added[node]; added[node] == 0 {
				delete(s.added, node)
			}
		}
	}
}

// provision plays the latest edits, and again with more nodes while those make room. Nodes that make none are taken back.
func (s *search) provision() (trial *fix.Trial, grew bool) {
	type attempt struct {
		pods, stalled, inVain int
		added                 map[*model.Node]int
	}
	before, best := maps.Clone(s.supply.added), map[string]*attempt{}
	for {
		trial = s.play(nil)
		shortages, restored := s.shortages(trial), false
		for pool, pods := range podsByPool(shortages) {
			stalled := cmp.Or(shortages[place{pool: pool}], &shortage{}).pods
			switch known := best[pool]; {
			// A rollout that no longer stalls can show that far more room is lacking.
			case known == nil || stalled < known.stalled || stalled == known.stalled && pods < known.pods:
				best[pool] = &attempt{pods: pods, stalled: stalled, added: maps.Clone(s.supply.added)}
			case known.inVain < len(s.today)-1 && s.trialsLeft() > 0:
				// The node may have been wanted in another zone or, by a rollout under a hard constraint, in each.
				known.inVain++
			default:
				s.supply.restore(pool, known.added)
				s.supply.hopeless[pool], restored = pods, true
				maps.DeleteFunc(shortages, func(at place, _ *shortage) bool { return at.pool == pool })
			}
		}
		if len(shortages) == 0 && !restored {
			return trial, !maps.Equal(before, s.supply.added)
		}
		s.supply.add(shortages)
	}
}
