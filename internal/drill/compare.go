package drill

import (
	"math"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Two times are the same unless they differ by both of these.
const (
	noiseShare   = 0.1
	noiseSeconds = 5
)

// Comparison holds a drill against an earlier one.
type Comparison struct {
	// Convergence is "slower", "faster", "same", or "unknown" when the times cannot be compared.
	Convergence string  `json:"convergence"`
	Old         Summary `json:"old"`
	New         Summary `json:"new"`
	// Caveats are the ways in which the two drills were not alike.
	Caveats []string `json:"caveats"`
}

// Summary is the figures of one drill that are compared.
type Summary struct {
	Outcome           Outcome  `json:"outcome"`
	SecondsToConverge *float64 `json:"secondsToConverge"`
	Passes            int      `json:"passes"`
	EvictionsInPasses int      `json:"evictionsInPasses"`
	Floor             int      `json:"floor"`
	PeakPending       int      `json:"peakPending"`
	Pods              int      `json:"pods"`
	// BelowMinimum counts the workloads that fell below theirs. It is nil for a record of the first release.
	BelowMinimum *int `json:"workloadsBelowMinimum,omitempty"`
}

func (r *Record) summary() Summary {
	s := Summary{r.Outcome, r.SecondsToConverge, len(r.Passes), r.Evictions.InPasses, r.Floor, r.PeakPending, 0, nil}
	if r.HasReadiness() {
		s.BelowMinimum = new(len(r.BelowMinimum()))
	}
	for _, w := range r.Workloads {
		s.Pods += w.Pods
	}
	return s
}

// Took is the time to converge or, if exact is false, how long the drill waited in vain.
func (r *Record) Took() (seconds float64, exact bool) {
	if r.SecondsToConverge != nil {
		return *r.SecondsToConverge, true
	}
	if r.RestoredAt.IsZero() {
		return 0, false
	}
	return r.EndedAt.Sub(r.RestoredAt).Seconds(), false
}

// Compare says whether convergence has got slower since the old drill.
func (r *Record) Compare(old *Record) *Comparison {
	c := &Comparison{Convergence: "unknown", Old: old.summary(), New: r.summary(), Caveats: []string{}}
	before, beforeExact := old.Took()
	after, afterExact := r.Took()
	differs := math.Abs(after-before) > max(noiseShare*before, noiseSeconds)
	switch {
	case differs && after > before && beforeExact:
		c.Convergence = "slower"
	case differs && after < before && afterExact:
		c.Convergence = "faster"
	case beforeExact && afterExact:
		c.Convergence = "same"
	}

	if !slices.EqualFunc(r.Workloads, old.Workloads, func(a, b Workload) bool { return a.Namespace == b.Namespace && a.Name == b.Name && a.Type == b.Type }) {
		c.Caveats = append(c.Caveats, "The drills followed different workloads.")
	}
	if math.Abs(float64(c.New.Pods-c.Old.Pods)) > noiseShare*float64(c.Old.Pods) {
		c.Caveats = append(c.Caveats, "The earlier drill had "+terminal.Count(c.Old.Pods, "pod")+", and this one "+terminal.Count(c.New.Pods, "pod")+".")
	}
	if r.Tolerance != old.Tolerance {
		c.Caveats = append(c.Caveats, "The tolerance was "+old.Tolerance+", and is now "+r.Tolerance+".")
	}
	if r.Scenario != nil && old.Scenario != nil && r.Scenario.Mode != old.Scenario.Mode {
		c.Caveats = append(c.Caveats, "The zone was "+string(old.Scenario.Mode)+" then, and "+string(r.Scenario.Mode)+" now.")
	}
	if !r.Whole() || !old.Whole() {
		c.Caveats = append(c.Caveats, "A watch had a gap, so counts may be too low and times are uncertain.")
	}
	return c
}
