package forecast

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// ScaleUp is whether a pool can add the nodes that a scenario needs.
type ScaleUp struct {
	Verdict catalog.ScaleUp
	// Nodes is how many it would add.
	Nodes  int
	Reason string
}

// Declined is some pods that get no new node, or may not, and why.
type Declined struct {
	Pods     int
	Sentence string
	// Blocked says that a new node would help, and that a known autoscaler does not add it.
	Blocked bool
	Reason  placement.Reason
}

// AfterScaleUp is the workload once the autoscalers have acted, or as it is if none is known.
func (w *Workload) AfterScaleUp() *Workload {
	return cmp.Or(w.ScaledUp, w)
}

// Autoscaled says whether an autoscaler is known.
func (o *Outcome) Autoscaled() bool {
	return len(o.Workloads) > 0 && o.Workloads[0].ScaledUp != nil
}

// AfterScaleUp is the outcome once the autoscalers have acted.
func (o *Outcome) AfterScaleUp() *Outcome {
	after := *o
	after.Workloads = make([]*Workload, len(o.Workloads))
	for i, w := range o.Workloads {
		after.Workloads[i] = w.AfterScaleUp()
	}
	return &after
}

// scaleUps are the plays of a loss, each taken on until the autoscalers have acted.
type scaleUps struct {
	*loss
	endings    []*ending
	verdictsOf map[*ending]map[string]*ScaleUp
	// declined are the workloads' pods that got no node in each ending.
	declined        map[*ending]map[*sim.Workload]*Declined
	asksForLostZone map[*sim.Workload]bool
}

func (l *loss) newScaleUps() *scaleUps {
	scaled := *l
	scaled.scaledUp = true
	return &scaleUps{
		loss: &scaled, asksForLostZone: map[*sim.Workload]bool{},
		verdictsOf: map[*ending]map[string]*ScaleUp{}, declined: map[*ending]map[*sim.Workload]*Declined{},
	}
}

// openZones says where new nodes can come up: in no zone that the scenario takes, or that is dead already.
func (l *loss) openZones() func(string) bool {
	known := map[string]bool{}
	return func(zone string) bool {
		return zone == "" || placement.Remember(known, zone, func() bool {
			return !slices.Contains(l.zoneNames, zone) || slices.Contains(l.readyZones, zone) && !l.takesZone(zone)
		})
	}
}

// play goes on from a run that has settled, whose ending so far is given.
func (s *scaleUps) play(run *sim.Run, before *ending) {
	if len(s.autoscaled.List) == 0 {
		return
	}
	oldNodes := run.State.Nodes.All
	autoscalers := run.ScaleUp(s.autoscaled, s.openZones())
	var end *ending
	if len(autoscalers.Added) > 0 {
		end = s.end(run)
	} else {
		end = before.clone()
	}
	s.endings = append(s.endings, end)
	s.judgeRaces(run, autoscalers, before, end)
	s.noteAnswers(run, autoscalers, end, run.State.Nodes.All.Without(oldNodes))
	s.doubtOwnPods(autoscalers, before, end)
	s.judgePools(run, autoscalers, end)
}

// doubtOwnPods is for an autoscaler that has acted in this play, and whose own pods are not sure to run.
func (s *scaleUps) doubtOwnPods(autoscalers *sim.Autoscalers, before, end *ending) {
	sure := func(w *sim.Workload) bool {
		as := before.workloads[w]
		return as == nil || as.after > as.exposed
	}
	for r, answer := range autoscalers.Answers {
		if answer.Reason != placement.Granted {
			continue
		}
		if own := s.cluster.OwnPods(sim.AutoscalerOf(answer.Pool)); len(own) > 0 && !slices.ContainsFunc(own, sure) {
			as := end.of(r.Workload)
			as.unknown = cmp.Or(as.unknown, sim.DoubtAutoscalersPods)
		}
	}
}

func (end *ending) clone() *ending {
	copied := *end
	copied.workloads = make(map[*sim.Workload]*standing, len(end.workloads))
	for w, as := range end.workloads {
		copied.workloads[w] = new(*as)
	}
	return &copied
}

// judgeRaces settles the races for room. To lose one costs nothing if the pod then gets a node, and as much as before if it cannot.
func (s *scaleUps) judgeRaces(run *sim.Run, autoscalers *sim.Autoscalers, before, end *ending) {
	for _, w := range s.cluster.Workloads {
		was, as := before.workloads[w], end.workloads[w]
		if (was == nil || !was.raced) && (as == nil || !as.raced) {
			continue
		}
		as = end.of(w)
		switch worstAnswer(run, autoscalers, w) {
		case placement.Granted:
			as.raced, as.exposed = false, 0
		case placement.AtLimit:
		case placement.AsksForClosedZone:
			s.asksForLostZone[w] = true
			fallthrough
		default:
			if was != nil {
				as.raced, as.exposed = true, max(as.exposed, was.exposed)
			}
		}
	}
}

// worstAnswer is what the workload's pods would be told if they had to ask for a node.
func worstAnswer(run *sim.Run, autoscalers *sim.Autoscalers, w *sim.Workload) placement.Reason {
	worst, asked := placement.Granted, map[*model.Template]bool{}
	for _, pod := range run.Pods(w) {
		if asked[pod.Template] && len(pod.ClaimNames()) == 0 || run.HeldByVolume(pod) {
			continue
		}
		asked[pod.Template] = true
		switch answer := autoscalers.Ask(run.State.Successor(pod, nil)); {
		case answer.Reason == placement.AtLimit:
			worst = placement.AtLimit
		case answer.Reason != placement.Granted || answer.Unsure:
			return cmp.Or(answer.Reason, placement.UnseenMachine)
		}
	}
	return worst
}

// noteAnswers marks the pods whose fate the autoscalers leave open.
func (s *scaleUps) noteAnswers(run *sim.Run, autoscalers *sim.Autoscalers, end *ending, added placement.Set) {
	s.declined[end] = map[*sim.Workload]*Declined{}
	for _, r := range run.Touched {
		answer, asked := autoscalers.Answers[r]
		if !asked || r.Was != sim.Ready {
			continue
		}
		as, waits := end.of(r.Workload), r.State == sim.Pending
		if answer.Unsure && (waits || answer.Reason == placement.Granted) || waits && answer.Reason == placement.UnseenMachine {
			as.unknown = cmp.Or(as.unknown, autoscalers.Explain(answer))
		}
		if answer.InClosedZone {
			s.asksForLostZone[r.Workload] = true
		}
		if waits {
			declined := placement.Remember(s.declined[end], r.Workload, func() *Declined { return &Declined{} })
			if declined.Pods++; declined.Sentence == "" || !declined.Blocked && blocks(answer) {
				declined.Sentence, declined.Blocked, declined.Reason = autoscalers.Explain(answer), blocks(answer), answer.Reason
			}
		}
		// A pod that gets no node of its own may find room on one that came for another. That depends on sizes and timing.
		switch {
		case answer.Reason == placement.Granted || answer.Reason == placement.AtLimit:
		case !waits:
			as.raced, as.exposed = true, as.exposed+1
		case !as.raced && !added.Empty():
			as.raced = run.State.Candidates(r.Pod).Meets(added)
		}
	}
}

func blocks(answer placement.Answer) bool {
	return answer.Pool != nil && answer.Reason != placement.Granted && answer.Reason != placement.UnseenMachine
}

// judgePools gives the verdict on each pool that added nodes, or was asked in vain.
func (s *scaleUps) judgePools(run *sim.Run, autoscalers *sim.Autoscalers, end *ending) {
	verdicts := map[string]*ScaleUp{}
	of := func(name string) *ScaleUp {
		return placement.Remember(verdicts, name, func() *ScaleUp { return &ScaleUp{Verdict: catalog.ScaleUpPossible} })
	}
	for _, offer := range autoscalers.Added {
		pool := of(s.autoscaled.PoolOf(offer.Node))
		pool.Nodes++
		pool.Reason = fmt.Sprintf("%s would add %s.", sim.AutoscalerOf(offer.Pool), terminal.Count(pool.Nodes, "node"))
	}
	wanted := map[placement.Answer]int64{}
	for _, r := range run.Touched {
		answer := autoscalers.Answers[r]
		if answer.Pool == nil || r.Was != sim.Ready || r.State != sim.Pending && (!answer.Unsure || answer.Reason != placement.Granted) {
			continue
		}
		// A smaller machine might take some of the pods, but none takes more than the limit leaves.
		wanted[answer] += model.Amount(r.Pod.Template.Scheduling.Requests, answer.Limit)
		verdict := catalog.ScaleUpUnknown
		if blocks(answer) && (!answer.Unsure || wanted[answer] > autoscalers.Left(answer.Pool, answer.Limit)) {
			verdict = catalog.ScaleUpBlocked
		}
		name := answer.Pool.Name
		if r.Home != placement.NoNode && s.autoscaled.Keeping(run.State.Nodes.List[r.Home]) == answer.Pool {
			name = s.pools.of[r.Home].name
		}
		if pool := of(name); verdict.Compare(pool.Verdict) < 0 {
			pool.Verdict, pool.Reason = verdict, autoscalers.Explain(answer)
		}
	}
	s.verdictsOf[end] = verdicts
}

// finish adds to the outcome what the autoscalers make of it.
func (s *scaleUps) finish(outcome *Outcome) {
	if len(s.endings) == 0 {
		outcome.Pools = s.withVerdicts(outcome.Pools, nil)
		return
	}
	usual := s.mostUsual(s.endings)
	var scaled Outcome
	s.judge(&scaled, s.endings, func(played *sim.Workload) *Workload { return s.verdict(played, s.endings, usual) })
	for i, w := range outcome.Workloads {
		played := s.cluster.Workload(w.Workload)
		if i < outcome.Judged {
			w.ScaledUp = scaled.Workloads[i]
		} else {
			w.ScaledUp = s.verdict(played, s.endings, usual)
		}
		w.ScaledUp.Declined = s.declined[usual][played]
		w.ScaledUp.AsksForLostZone = s.asksForLostZone[played] && w.ScaledUp.ReadyAtWorst < w.Ready
		if w.Certainty == catalog.Certain && w.ScaledUp.Certainty == catalog.Contested && !s.options.AssumeNodePools {
			w.Certainty, w.Reason = catalog.Contested, "How many of its pods find room on new nodes depends on the order of scheduling."
		}
	}
	verdicts := s.verdictsOf[usual]
	for _, end := range s.endings {
		for name, other := range s.verdictsOf[end] {
			if own := verdicts[name]; other.Verdict != catalog.ScaleUpPossible && (own == nil || own.Verdict == catalog.ScaleUpPossible) {
				verdicts[name] = &ScaleUp{catalog.ScaleUpUnknown, other.Nodes, "In some orders of events it cannot add enough. " + other.Reason}
			}
		}
	}
	outcome.Pools = s.withVerdicts(outcome.Pools, verdicts)
}

// withVerdicts also lists the pools that have no node yet, if they have a verdict.
func (s *scaleUps) withVerdicts(pools []Pool, verdicts map[string]*ScaleUp) []Pool {
	for i, p := range s.pools.sorted {
		switch example := s.cluster.State.Nodes.List[p.example]; {
		case verdicts[p.name] != nil:
			pools[i].ScaleUp = *verdicts[p.name]
			delete(verdicts, p.name)
		case s.autoscaled.Keeping(example) != nil:
			pools[i].ScaleUp = ScaleUp{Verdict: catalog.ScaleUpPossible, Reason: "No pod waits for a node that it could add."}
		case example.NodePool() != "":
			pools[i].ScaleUp = ScaleUp{Verdict: catalog.ScaleUpUnknown, Reason: "Its NodePool was not read."}
		default:
			pools[i].ScaleUp = ScaleUp{Verdict: catalog.ScaleUpUnknown, Reason: "No autoscaler is known to keep it. If cluster-autoscaler does, give --pool-max."}
		}
	}
	for name, verdict := range verdicts {
		pools = append(pools, Pool{Name: name, ScaleUp: *verdict})
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools
}
