package forecast

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// MostRoots is how many lost needs are named for one workload, the nearest first. Without a limit a long cycle would cost its square.
const MostRoots = 8

// LostNeed is a workload or Service that is lost by itself, and that others need or may need.
type LostNeed struct {
	model.Need
	// Impact is how it stands at the worst moment, and Returns says that it works again by itself in every order of events.
	Impact  catalog.Impact
	Returns bool
	// Workloads are the need itself, or those behind the Service.
	Workloads []model.Workload
	// DNS says that it is the cluster's.
	DNS bool
}

// Sentence says what becomes of it.
func (n *LostNeed) Sentence() string {
	subject, state := "It", map[catalog.Impact]string{
		catalog.ImpactDown: "has no ready pod", catalog.ImpactBelowMinimum: "is below its minimum", catalog.ImpactLosesMajority: "has no majority",
	}[n.Impact]
	if n.DNS {
		subject = "It is the cluster's DNS, and"
	}
	if n.Returns {
		return fmt.Sprintf("%s %s until its pods are replaced.", subject, state)
	}
	return fmt.Sprintf("%s %s, and may not recover by itself.", subject, state)
}

// LostNeeds names those of CutOffBy.
func (w *Workload) LostNeeds() (names []string) {
	for _, need := range w.CutOffBy {
		names = append(names, need.String())
	}
	return names
}

// LostDeclaredNeeds is CutOffBy without the cluster's DNS, whose loss is told once for all.
func (w *Workload) LostDeclaredNeeds() []*LostNeed {
	return slices.DeleteFunc(slices.Clone(w.CutOffBy), func(need *LostNeed) bool { return need.DNS })
}

// Stops says whether the workload would stop working, by itself or for what it needs.
func (w *Workload) Stops() bool {
	return w.Impact.Severe() || len(w.CutOffBy) > 0
}

// StaysCutOff says that something which it needs may not work again by itself.
func (w *Workload) StaysCutOff() bool {
	return slices.ContainsFunc(w.CutOffBy, func(need *LostNeed) bool { return !need.Returns })
}

// EmptiedService has no ready pod left while its workload stays up, as when it selects a primary.
type EmptiedService struct {
	model.Key
	Workload model.Workload
}

// needsGraph has a vertex for each workload, by its number, and then one for each Service and each need that has no pod.
type needsGraph struct {
	vertices  []vertex
	byNeed    map[model.Need]int
	byHost    map[model.HostHash]int
	dns       int
	workloads int
}

type vertex struct {
	model.Need
	workload *sim.Workload
	service  *sim.Service
	// dependents need it. A Service is among those of each workload behind it, and is lost only with all of them.
	dependents []int
	// unseen says that nothing of its name was read.
	unseen bool
}

const noVertex = -1

func newNeedsGraph(snapshot *model.Snapshot, cluster *sim.Cluster) *needsGraph {
	g := &needsGraph{byNeed: map[model.Need]int{}, byHost: map[model.HostHash]int{}, dns: noVertex, workloads: len(cluster.Workloads)}
	for _, w := range cluster.Workloads {
		g.add(vertex{Need: w.AsNeed(), workload: w})
	}
	for _, key := range slices.SortedFunc(maps.Keys(cluster.Services), model.Key.Compare) {
		service := cluster.Services[key]
		number := g.add(vertex{Need: service.AsNeed(), service: service})
		g.byHost[key.HostHash()] = number
		for _, w := range service.Workloads {
			g.vertices[w.Number].dependents = append(g.vertices[w.Number].dependents, number)
		}
	}
	// Where the platform answers for DNS, its Service has no pod.
	if dns := snapshot.ClusterDNS(); dns != nil && len(cluster.Services[dns.Key].Workloads) > 0 {
		g.dns = g.byNeed[dns.AsNeed()]
	}
	exists := sync.OnceValue(snapshot.Needable)
	for _, w := range cluster.Workloads {
		if w.Subject == nil {
			continue
		}
		for _, need := range w.Subject.Needs {
			number, known := g.byNeed[need]
			if !known {
				number = g.add(vertex{Need: need, unseen: !exists()[need]})
			}
			needed := &g.vertices[number]
			if needed.dependents = append(needed.dependents, w.Number); needed.workload != nil {
				needed.workload.Needed = true
			}
		}
		if g.dns != noVertex && slices.ContainsFunc(w.Subject.Pods, func(pod *model.Pod) bool { return pod.Template.UsesDNS }) {
			g.vertices[g.dns].dependents = append(g.vertices[g.dns].dependents, w.Number)
		}
	}
	return g
}

func (g *needsGraph) add(v vertex) int {
	g.byNeed[v.Need], g.vertices = len(g.vertices), append(g.vertices, v)
	return len(g.vertices) - 1
}

// fall says of each vertex whether it is cut off, once the first are lost.
func (g *needsGraph) fall(first []int) []bool {
	lost, cutOff := make([]bool, len(g.vertices)), make([]bool, len(g.vertices))
	fallen, line := make([]int, len(g.vertices)), slices.Clone(first)
	for _, number := range first {
		lost[number] = true
	}
	for ; len(line) > 0; line = line[1:] {
		for _, number := range g.vertices[line[0]].dependents {
			fallen[number]++
			if service := g.vertices[number].service; service == nil || fallen[number] == len(service.Workloads) {
				if cutOff[number] = true; !lost[number] {
					lost[number], line = true, append(line, number)
				}
			}
		}
	}
	return cutOff
}

// rootsOf gives each vertex that is cut off the roots that it is cut off by.
func (g *needsGraph) rootsOf(roots []int, lostByItself []*LostNeed, cutOff []bool) [][]int {
	type step struct{ at, root int }
	var line []step
	for _, root := range roots {
		line = append(line, step{root, root})
	}
	found := make([][]int, len(g.vertices))
	for ; len(line) > 0; line = line[1:] {
		at, root := line[0].at, line[0].root
		for _, number := range g.vertices[at].dependents {
			// A Service that is a root stands for the lost workloads behind it, and does not cut those off.
			v, of := &g.vertices[number], &g.vertices[root]
			same := number == root || lostByItself[number] != nil &&
				(v.service != nil && at == root || v.workload != nil && slices.Contains(v.workload.Services, of.service))
			if cutOff[number] && !same && len(found[number]) < MostRoots && !slices.Contains(found[number], root) {
				found[number], line = append(found[number], root), append(line, step{number, root})
			}
		}
	}
	return found
}

// judgeNeeds completes the verdicts, which are by the workloads' numbers.
func (l *loss) judgeNeeds(outcome *Outcome, verdicts []*Workload, endings []*ending) {
	g := l.needs
	byItself := make([]*LostNeed, len(g.vertices))
	var roots, doubted []int
	// A trial may since have added a workload, which nothing needs.
	verdicts = verdicts[:g.workloads]
	for number := range g.vertices {
		v := &g.vertices[number]
		if byItself[number] = v.lostByItself(verdicts, endings); byItself[number] != nil {
			byItself[number].DNS, roots = number == g.dns, append(roots, number)
			outcome.noteEmptied(v, verdicts)
		} else if v.unseen || v.workload != nil && verdicts[number].mayStopUnseen() && !l.options.ImpactOnly {
			doubted = append(doubted, number)
		}
	}
	cutOff := g.fall(roots)
	inDoubt := g.fall(slices.Concat(roots, doubted))
	found := g.rootsOf(roots, byItself, cutOff)
	if g.dns != noVertex {
		outcome.LostDNS = byItself[g.dns]
	}
	for number, w := range verdicts {
		w.NeedsInDoubt = inDoubt[number] && !cutOff[number]
		for _, root := range found[number] {
			w.CutOffBy = append(w.CutOffBy, byItself[root])
		}
		if w.Subject == nil || w.Subject.Owner == nil || w.Subject.Owner.Detail == nil {
			continue
		}
		for _, host := range w.Subject.Owner.Detail.Hosts {
			named, known := g.byHost[host]
			if !known || slices.Contains(g.vertices[number].workload.Services, g.vertices[named].service) || g.vertices[named].service.Before == 0 {
				continue
			}
			lost := byItself[named] != nil || slices.ContainsFunc(found[named], func(root int) bool { return root != g.dns })
			if need := g.vertices[named].Need; lost && !slices.Contains(w.Subject.Needs, need) {
				w.MayNeed = append(w.MayNeed, need)
			}
		}
		slices.SortFunc(w.MayNeed, func(a, b model.Need) int { return model.Workload(a).Compare(model.Workload(b)) })
	}
}

func (w *Workload) mayStopUnseen() bool {
	return w.ImpactUnknown || w.Subject != nil && (w.Subject.NeedsInvalid || w.Subject.InNoZone > 0)
}

// stopped says how a workload stands if that is not working, whether or not the loss is the cause.
func stopped(w *Workload) (_ catalog.Impact, stops bool) {
	switch {
	case w.lowest == 0:
		return catalog.ImpactDown, true
	case w.Subject != nil && w.Subject.Level == catalog.LevelOutage:
		return catalog.ImpactBelowMinimum, true
	}
	return w.Impact, w.Impact.Severe()
}

// lostByItself is nil for a vertex that would work if all that it needs did.
func (v *vertex) lostByItself(verdicts []*Workload, endings []*ending) *LostNeed {
	var behind []*sim.Workload
	emptied, staysEmpty := false, false
	switch {
	case v.unseen || v.service != nil && v.service.Selector == nil:
		return nil
	case v.workload != nil:
		behind = []*sim.Workload{v.workload}
	case v.service != nil:
		behind, emptied, staysEmpty = v.service.Workloads, v.service.Before == 0, v.service.Before == 0
		for _, end := range endings {
			ready, was := end.emptied[v.service]
			emptied, staysEmpty = emptied || was, staysEmpty || was && ready == 0
		}
	}
	works := func(w *sim.Workload) bool {
		_, stops := stopped(verdicts[w.Number])
		return !stops
	}
	if !emptied && slices.ContainsFunc(behind, works) {
		return nil
	}
	need := &LostNeed{Need: v.Need, Impact: catalog.ImpactDown}
	for _, played := range behind {
		w := verdicts[played.Number]
		if impact, _ := stopped(w); !emptied {
			need.Impact = impact
		}
		working := w.ReadyAtWorst >= max(w.Shortfall.Needed, 1) && (w.Subject == nil || w.Subject.Level != catalog.LevelOutage)
		need.Returns = need.Returns || working && !staysEmpty && w.Certainty != catalog.Unknown
		need.Workloads = append(need.Workloads, w.Workload)
	}
	return need
}

func (o *Outcome) noteEmptied(v *vertex, verdicts []*Workload) {
	if v.service == nil || v.service.Before == 0 {
		return
	}
	for _, w := range v.service.Workloads {
		if _, stops := stopped(verdicts[w.Number]); !stops && w.Subject != nil {
			o.EmptiedServices = append(o.EmptiedServices, EmptiedService{v.service.Key, w.Workload})
		}
	}
}

// Overloaded says that some pods are left, and that they would use more CPU than they request.
func (w *Workload) Overloaded() bool {
	return w.UtilizationAtOnce != nil && w.Meets(Overloaded) == Yes
}

// noteLoad spreads the CPU that a workload's pods use now over those that are left.
func (w *Workload) noteLoad(autoscaler *model.Autoscaler) {
	if w.loadKnown = autoscaler != nil && autoscaler.Utilization != nil; w.loadKnown && w.ReadyAtOnce > 0 {
		w.UtilizationAtOnce = new(int(math.Round(float64(*autoscaler.Utilization) * float64(w.Ready) / float64(w.ReadyAtOnce))))
	}
}
