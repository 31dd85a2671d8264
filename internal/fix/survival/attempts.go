package survival

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// edits are those that put a workload's pods in enough zones, and those that let the lost ones come back.
type edits struct {
	placing, loosening []fix.Edit
}

func (e edits) all() []fix.Edit {
	return slices.Concat(e.placing, e.loosening)
}

// propose gives each harmed subject its mildest attempt that was not tried, and says whether any has one.
func (s *search) propose() (proposed bool) {
	for _, w := range s.subjects {
		// Of a workload that was not chosen, it matters only that it goes on working.
		if w.harm.Certain().own() == 0 || !w.chosen && w.harm&stops == 0 || unchangeable(w) != "" {
			continue
		}
		for _, attempt := range s.attempts(w) {
			sentence := fix.Change{Edits: attempt.all()}.Sentence()
			if !w.tried[sentence] && s.allows(w, attempt.all()) {
				w.trying, w.tried[sentence], proposed = &attempt, true, true
				break
			}
		}
	}
	// Those that shared the blame for some harm get a trial each.
	if i := slices.IndexFunc(s.subjects, func(w *subject) bool { return w.blamed != nil && w.result == nil }); !proposed && i >= 0 && s.trialsLeft() > 0 {
		w := s.subjects[i]
		w.trying, w.blamed, proposed = w.blamed, nil, true
	}
	return proposed
}

func (s *search) attempts(w *subject) (attempts []edits) {
	costsRecovery := w.edits.placing != nil && w.harm&^w.unchanged&NotRecovered != 0
	if w.harm&stops != 0 || costsRecovery {
		for _, placing := range s.placings(w) {
			attempts = append(attempts, edits{placing, w.edits.loosening})
		}
	}
	autoscaler := s.advisor.Autoscalers.Of(w.Workload.Workload)
	for _, fate := range w.fates {
		for _, met := range fate.Obstacles {
			// New nodes are the first answer to a lack of room.
			if fate.Certainty == catalog.Unknown || met.Code == catalog.ObstacleNoRoom && s.trials == 0 && len(s.supply.added) > 0 {
				continue
			}
			guards := s.guards(w)
			// A guard that rewrites the constraint in the way may be all that it takes.
			for _, guard := range guards {
				if met.Code == catalog.ObstacleSpreadConstraint && len(guard) > 0 {
					attempts = append(attempts, edits{loosening: guard})
				}
			}
			for _, edit := range s.evaluator.EditsFor(fate, met, autoscaler) {
				for _, guard := range guards {
					if patches(edit) {
						attempts = append(attempts, edits{w.edits.placing, slices.Concat(w.edits.loosening, []fix.Edit{edit}, guard)})
					}
				}
			}
		}
	}
	return attempts
}

// guards are the ways to keep the rollout of a first edit from taking a workload's pods to one zone. One with no edit says that none is needed.
func (s *search) guards(w *subject) [][]fix.Edit {
	c := s.advisor.For(w.Workload)
	mayPileUp := c.LeavesZonesToChance(w.Replicas) || w.piledUp
	if w.result == nil && w.harm&Down == 0 && mayPileUp && !c.VolumesHoldIt() {
		if ways := slices.DeleteFunc(c.ZoneSpreads(), func(way []fix.Edit) bool { return len(way) == 0 }); len(ways) > 0 {
			return ways
		}
	}
	return [][]fix.Edit{nil}
}

// placings are the ways to leave enough ready pods outside every zone: to spread them, with more if need be.
func (s *search) placings(w *subject) (ways [][]fix.Edit) {
	c := s.advisor.For(w.Workload)
	if c.VolumesHoldIt() {
		return nil
	}
	add := func(zones int, first ...fix.Edit) {
		for _, replicas := range enoughReplicas(w.Workload, w.Replicas, zones) {
			edits := first
			if replicas > w.Replicas {
				edits = append(slices.Clip(first), fix.SetReplicas{Replicas: replicas, Autoscaler: s.advisor.Autoscalers.Of(w.Workload.Workload)})
			}
			for _, spreading := range c.ZoneSpreads() {
				if len(spreading) == 0 && c.LeavesZonesToChance(replicas) {
					continue
				}
				if way := slices.Concat(edits, spreading); len(way) > 0 && (replicas == w.Replicas || !c.SharesNoVolume()) {
					ways = append(ways, way)
					if w.surgeStalls && replicas > w.Replicas {
						ways = append(ways, append(slices.Clip(way), fix.NoSurge{}))
					}
				}
			}
		}
	}
	add(usableZones(w.Workload))
	if c.HeldByOwnRule() {
		add(len(s.today), fix.DropNodeRule{Key: s.Analysis.ZoneLabel})
	}
	for _, term := range w.Pods[0].Template.Affinity {
		if term.Required() {
			add(usableZones(w.Workload), fix.PreferAffinity{Key: term.TopologyKey})
		}
	}
	return ways
}

func usableZones(w *spread.Workload) (zones int) {
	for _, zone := range w.Zones {
		if zone.State == catalog.DomainUsable {
			zones++
		}
	}
	return zones
}

// outsideFullest counts the pods that a zone's loss leaves, if they are evenly spread.
func outsideFullest(replicas, zones int) int {
	return replicas - (replicas+zones-1)/zones
}

// enoughReplicas gives the fewest that keep the workload's own minimum outside the fullest zone, if any number does.
// For a minimum that it shares with others, one more is tried too.
func enoughReplicas(w *spread.Workload, least, zones int) []int {
	shared := func(m *spread.Minimum) bool { return len(m.Among) > len(w.Pods) }
	most := 2*w.Replicas + zones
	for _, m := range w.Minimums {
		most += 2 * m.Pods
	}
	for replicas := least; zones > 1 && replicas <= most; replicas++ {
		left := outsideFullest(replicas, zones)
		switch {
		case left == 0 || slices.ContainsFunc(w.Minimums, func(m *spread.Minimum) bool { return !shared(m) && left < m.Of(replicas) }):
		case slices.ContainsFunc(w.Minimums, shared):
			return []int{replicas, replicas + 1}
		default:
			return []int{replicas}
		}
	}
	return nil
}

// unchangeable says why no change to a workload can be proven, or is empty.
func unchangeable(w *subject) string {
	switch spec := workloads.Detail(w.Workload); {
	case len(w.Pods) == 0 || w.Unready > 0:
		return "Some of its pods are not ready, so new ones may not be. Mend that, and ask again."
	case spec == nil:
	case spec.Deleting:
		return "It is being deleted."
	case spec.Held:
		return "It is paused, partitioned or updated on delete, so a change would not roll out."
	}
	return ""
}

// allows is for an attempt that is yet to be played.
func (s *search) allows(w *subject, edits []fix.Edit) bool {
	risky := slices.ContainsFunc(edits, func(edit fix.Edit) bool { return unsafeEdit(w, edit) })
	allowed := s.anything || (s.Unsafe || !risky) && keeperOfEdits(w, edits) == ""
	s.barred = s.barred || !allowed
	return allowed
}

// bears says whether a change that was played may be proposed, whatever it gains.
func (s *search) bears(w *subject, r *fix.Result) bool {
	objection := r.Objection
	switch {
	case !r.Passed():
	case r.Rollout != nil && r.Rollout.Doubt != "":
		objection = fix.Objection{Code: fix.RolloutMayStall, Sentence: "Whether its new pods would run cannot be told. " + r.Rollout.Doubt}
	case s.restsOnSpareNodes(w, r):
		objection = fix.Objection{Code: fix.KarpenterAddsNoNode, Sentence: catalog.KarpenterAddsNoNode}
	case r.Outage() != "" && !s.Unsafe && !s.anything:
		s.barred = true
		w.outages = append(w.outages, r.Sentence())
		return false
	default:
		// That an earlier attempt changed nothing was no fault of the template's.
		if w.objection.Code == fix.NoEffect {
			w.objection = fix.Objection{}
		}
		return true
	}
	w.objection, w.piledUp = objection, w.piledUp || objection.Code == fix.PilesUp
	refused := objection.Code == fix.RolloutMayStall && w.Type == "deployment" && r.Rollout.Obstacle.Code == catalog.ObstacleRefused
	w.surgeStalls = w.surgeStalls || refused || objection.Code == fix.LaterRolloutsMayStall
	return false
}

// restsOnSpareNodes is for a hard zone constraint that passed with nodes added, which Karpenter may take away while they are idle.
func (s *search) restsOnSpareNodes(w *subject, r *fix.Result) bool {
	cluster := s.Today.Cluster()
	hard := func(c *spread.Standing) bool { return c.Hard && cluster.Zones.NamedBy(c.TopologyKey) }
	patch, _ := r.Patch.(fix.PodSpecPatch)
	return len(patch.Constraints) > 0 && slices.ContainsFunc(r.After.Constraints, hard) &&
		fix.OnKarpenter(cluster.State.Nodes, w.Pods) && s.supply.suits(w.Pods[0].Template.Rules)
}

// patches says whether an edit is of a workload's replicas or rules on placement.
func patches(edit fix.Edit) bool {
	switch edit.(type) {
	case fix.SetReplicas, fix.AddConstraint, fix.EditConstraints, fix.PreferAffinity, fix.DropNodeRule, fix.LeaveSilentNodes:
		return true
	}
	return false
}

// unsafe says whether the application may not bear a change, in a way that no simulation shows, or would stop while it rolls out.
func unsafe(w *subject, r *fix.Result) bool {
	return r.Outage() != "" || slices.ContainsFunc(r.Edits, func(edit fix.Edit) bool { return unsafeEdit(w, edit) })
}

func unsafeEdit(w *subject, edit fix.Edit) bool {
	switch e := edit.(type) {
	case fix.AddConstraint, fix.EditConstraints, fix.NoSurge:
		return false
	case fix.SetReplicas:
		_, safe := fix.OneMoreReplica(w.Workload, e.Autoscaler)
		return !safe
	}
	return true
}

// keeperOfEdits says where to make edits that no patch can, or is empty.
func keeperOfEdits(w *subject, edits []fix.Edit) string {
	for _, edit := range edits {
		var keeper model.Keeper
		if scale, _ := edit.(fix.SetReplicas); scale.Autoscaler != nil {
			keeper = scale.Autoscaler.Keeper
		} else if spec := workloads.Detail(w.Workload); spec != nil && (w.Type == "deployment" || w.Type == "statefulset") {
			keeper = spec.Keeper
		} else {
			return "No patch is written for a " + w.Type + " whose manifest was not read. Make this change there:"
		}
		switch {
		case keeper.Controller != "":
			return keeper.Controller + " would undo a patch. Make this change in its settings:"
		case keeper.Addon:
			return "The add-on manager would undo a patch. Make this change in your provider's settings for the add-on:"
		}
	}
	return ""
}
