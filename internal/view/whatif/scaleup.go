package whatif

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// ScaleUp is forecast.ScaleUp for a script.
type ScaleUp struct {
	Verdict catalog.ScaleUp `json:"verdict"`
	Nodes   int             `json:"nodes"`
	Reason  string          `json:"reason"`
}

// ScaledUp says how far a workload's readyAfterScaleUp can be relied on.
type ScaledUp struct {
	ReadyAtWorst int               `json:"readyAtWorst"`
	Certainty    catalog.Certainty `json:"certainty"`
	// Reason says why it is not certain, or else why some pods get no node.
	Reason string `json:"reason,omitempty"`
}

const (
	scaleUpTitle   = "After scale-up"
	capacityCaveat = "Scale-up supposes that the cloud has the machines, which no one can know beforehand."
)

func (s ScaleUp) sentence() string {
	if s.Verdict == catalog.ScaleUpBlocked {
		return "Scale-up is blocked. " + s.Reason
	}
	return s.Reason
}

func (w *Workload) noteScaleUp(remedy *fix.Remedy) {
	scaled := w.forecast.ScaledUp
	if scaled == nil {
		return
	}
	w.ReadyAfterScaleUp, w.ScaleUp = &scaled.ReadyAfter, &ScaledUp{scaled.ReadyAtWorst, scaled.Certainty, scaled.Reason}
	if scaled.Declined != nil {
		w.ScaleUp.Reason = cmp.Or(scaled.Reason, scaled.Declined.Sentence)
	}
	if w.Fix != nil {
		w.Fix.ReadyAfterScaleUp = &remedy.Played.AfterScaleUp().ReadyAfter
	}
}

// needsNewNodes says that an autoscaler brings back pods, or frees some, that could be lost or held without it.
func (w *Workload) needsNewNodes() bool {
	scaled := w.forecast.AfterScaleUp()
	return min(scaled.ReadyAtWorst, w.Ready) > w.ReadyAtWorst || scaled.HeldAtWorst < w.forecast.HeldAtWorst
}

func (s *Scenario) addsNodes() bool {
	return slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.ScaleUp.Nodes > 0 })
}

func (s *Scenario) blockedPools() (names []string) {
	for _, p := range s.Pools {
		if p.ScaleUp.Verdict == catalog.ScaleUpBlocked {
			names = append(names, "pool "+p.Name)
		}
	}
	return names
}

// scaleUps groups the workloads that are not whole on today's nodes by what the autoscalers do for them.
func (s *Scenario) scaleUps() groups {
	var whole, others groups
	for _, w := range s.where(func(w *Workload) bool { return w.ScaleUp != nil && (!w.returns() || w.needsNewNodes()) }) {
		scaled, into := w.forecast.ScaledUp, &others
		member := fmt.Sprintf("%s (%d of %d ready)", w.label(), scaled.ReadyAfter, w.Ready)
		var heading, sentence string
		switch declined := scaled.Declined; {
		case scaled.Meets(forecast.NotRecovered) == forecast.No:
			into, heading, sentence = &whole, "Whole only with new nodes", ""
			member = fmt.Sprintf("%s (%s)", w.label(), terminal.Count(max(w.Ready-w.ReadyAtWorst, w.forecast.HeldAtWorst), "pod"))
		case w.Certainty == catalog.Unknown:
			continue
		case declined != nil && declined.Blocked:
			heading, sentence = "Gets too few nodes", declined.Sentence
		case declined != nil && declined.Reason == placement.NoPool:
			heading, sentence = "In no known pool", declined.Sentence
		case scaled.Certainty == catalog.Unknown || scaled.Recovers():
			heading, sentence = "Not certain", scaled.Reason
		default:
			heading = "No new node would help"
		}
		g := into.of(heading, sentence, "")
		g.members = append(g.members, member)
	}
	if len(whole) > 0 {
		nodes := 0
		for _, p := range s.Pools {
			nodes += p.ScaleUp.Nodes
		}
		whole[0].sentence = fmt.Sprintf("That is %s. The pools would add %s in all.", terminal.Count(len(whole[0].members), "workload"), terminal.Count(nodes, "node"))
	}
	return append(whole, others...)
}
