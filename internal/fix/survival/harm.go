package survival

import (
	"math/bits"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

// Harm is a set of things that some zone's loss does to a workload. A greater one is worse.
type Harm uint8

// The harms, the least first.
const (
	// MayNotRecover holds wherever it is not certain to recover.
	MayNotRecover Harm = 1 << iota
	NotRecovered
	LosesMajority
	BelowMinimum
	// CutOff is to lose something that it needs.
	CutOff
	Down

	stops = LosesMajority | BelowMinimum | Down
)

// harmOf also counts the pods that do not come back, in the worst order of each loss.
func harmOf(fates []*forecast.Workload) (harm Harm, lostPods int) {
	for _, w := range fates {
		lostPods += max(w.Ready-w.ReadyAtWorst, 0)
		note := func(h Harm, holds bool) {
			if holds {
				harm |= h
			}
		}
		recovery := w.Meets(forecast.NotRecovered)
		note(MayNotRecover, recovery != forecast.No)
		note(NotRecovered, recovery == forecast.Yes)
		note(LosesMajority, w.Impact == catalog.ImpactLosesMajority)
		note(BelowMinimum, w.Impact.Severe() && w.Shortfall.Needed > 0 && w.Impact != catalog.ImpactLosesMajority)
		note(BelowMinimum, w.Impact == catalog.ImpactDown && len(w.Subject.Minimums) > 0 && w.Meets(belowMinimum) == forecast.Yes)
		note(CutOff, len(w.CutOffBy) > 0)
		note(Down, w.Impact == catalog.ImpactDown)
	}
	return harm, lostPods
}

const belowMinimum = forecast.Condition(catalog.ImpactBelowMinimum)

// Certain leaves out what only some orders of events bring.
func (h Harm) Certain() Harm {
	return h &^ MayNotRecover
}

func (h Harm) notCertain() bool {
	return h&(NotRecovered|MayNotRecover) == MayNotRecover
}

// Worst is the greatest of the set, or 0.
func (h Harm) Worst() Harm {
	return Harm(1 << bits.Len8(uint8(h)) >> 1)
}

// own leaves out what only a change to another workload can mend.
func (h Harm) own() Harm {
	return h &^ CutOff
}

// mendedIn gives the harms that are gone. One that is left to the luck of a race is not.
func (h Harm) mendedIn(after Harm) Harm {
	if after&MayNotRecover != 0 {
		after |= NotRecovered
	}
	return h.Certain() &^ after
}

// Counts are of the workloads that some zone's loss would leave so.
type Counts struct {
	// Down has those that are cut off too.
	Down          int `json:"down"`
	BelowMinimum  int `json:"belowMinimum"`
	LosesMajority int `json:"losesMajority"`
	NotRecovered  int `json:"notRecovered"`
	// NotCertain are the others that may not recover.
	NotCertain int `json:"notCertain"`
}

func (c *Counts) add(h Harm) {
	for count, holds := range map[*int]bool{
		&c.Down: h&(Down|CutOff) != 0, &c.BelowMinimum: h&BelowMinimum != 0, &c.LosesMajority: h&LosesMajority != 0,
		&c.NotRecovered: h&NotRecovered != 0, &c.NotCertain: h.notCertain(),
	} {
		if holds {
			*count++
		}
	}
}
