package survival

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Left is a workload that no patch mends.
type Left struct {
	model.Workload
	Harm Harm
	// Sentence says what would. It is the same for workloads that need the same.
	Sentence string
	// Saves is as in Change.
	Saves []model.Workload
}

func (s *search) left(w *subject) Left {
	return Left{Workload: w.Workload.Workload, Harm: w.harm.Certain(), Sentence: s.whatWouldMend(w)}
}

func (s *search) whatWouldMend(w *subject) string {
	c, zones := s.advisor.For(w.Workload), usableZones(w.Workload)
	if w.result != nil {
		zones = usableZones(w.result.After)
	}
	switch {
	case w.harm&stops == 0:
	case c.VolumesHoldIt():
		return "Disks hold its pods in their zones. Move or replicate the data to other zones with the application's own tools."
	case zones < 2 && !c.HeldByOwnRule():
		return "Only one zone has nodes that suit it and are up. Add such nodes in another zone, and ask again."
	case w.harm&stops == LosesMajority && zones < 3:
		return "Over two zones, one always holds half or more. Add nodes that suit it in a third zone."
	case zones > 1 && enoughReplicas(w.Workload, w.Replicas, zones) == nil:
		return fmt.Sprintf("No number of replicas keeps its minimum when one of %d zones is lost. Lower the minimum, or add a zone.", zones)
	case w.Replicas == 1 && c.SharesNoVolume():
		return "A second pod could not share its volume. Replicate the data with the application's own tools."
	}
	switch why := unchangeable(w); {
	case w.harm.Certain().own() == 0:
	case why != "":
		return why
	case w.objection.Sentence != "":
		return "The change that might mend it is not safe. " + w.objection.Sentence
	}
	// While a root cause stands, no change of its own can be seen to mend it.
	var roots []string
	for _, root := range w.roots {
		if root.harm&stops != 0 {
			roots = append(roots, root.Namespace+"/"+root.Name)
		}
	}
	if len(roots) > 0 {
		return "It depends on " + terminal.Some(roots) + ". Mend that first."
	}
	if i := slices.IndexFunc(w.fates, func(fate *forecast.Workload) bool { return len(fate.Obstacles) > 0 }); i >= 0 && w.harm.Certain() != CutOff {
		met := w.fates[i].Obstacles[0]
		if met.Code == catalog.ObstacleSpreadConstraint {
			met.Remedy = catalog.RemedyNotTheConstraint
		}
		// An edit of what refuses pods is no workload's patch, so it is given in words.
		if today := s.today[i].Find(w.Workload.Workload); met.Code == catalog.ObstacleRefused {
			if found := s.evaluator.Remedies(s.today[i], []*forecast.Workload{today})[today]; found != nil && found.Obstacle == met.Code {
				met.Remedy = found.Sentence()
			}
		}
		return met.Sentence + " " + met.Remedy
	}
	if _, err := s.advisor.Index.Selector(w.Workload); err != nil {
		return "Give its pod template a label of its own, because " + err.Error() + "."
	}
	return "No change that was tried mends it. kubectl spread whatif and explain say more of it."
}
