package whatif

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// NotChecked is model.Gap for a script.
type NotChecked struct {
	Code     string `json:"code"`
	Sentence string `json:"sentence"`
}

// Lacks notes what bears on the scenario and was not read.
func (s *Scenario) Lacks(gaps []model.Gap) {
	s.gaps = gaps
	for _, gap := range gaps {
		s.NotChecked = append(s.NotChecked, NotChecked{gap.Code, gap.Sentence()})
		if s.Upgrade != nil && s.Upgrade.Finishes && gap.Blocks(catalog.DrainBlocked) {
			s.Upgrade.Certainty = catalog.Unknown
		}
	}
}

// gaps has those of every scenario, once each.
func (r *Report) gaps() []model.Gap {
	var gaps []model.Gap
	for _, s := range r.Scenarios {
		for _, gap := range s.gaps {
			if !slices.ContainsFunc(gaps, func(other model.Gap) bool { return other.Lack == gap.Lack }) {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

func (r *Report) notChecked() string {
	return gate.NotChecked(r.gaps())
}
