// Package drill records the loss and return of a zone. The cluster's changes and
// its analyses go in; a Record of how far spread and readiness suffered, and of what it took
// to mend, comes out.
package drill

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/descheduler"
)

const (
	recordKind = "SpreadDrill"
	// formatVersion changes only when an older program would misread a record. New fields keep it.
	formatVersion = 1
)

// Outcome is how a drill ended.
type Outcome string

// The outcomes.
const (
	// Running is the outcome in a record whose drill is going on, or was killed.
	Running     Outcome = "running"
	Converged   Outcome = "converged"
	TimedOut    Outcome = "timed_out"
	Interrupted Outcome = "interrupted"
)

// Record is the stored account of one drill.
type Record struct {
	Kind          string  `json:"kind"`
	FormatVersion int     `json:"formatVersion"`
	Outcome       Outcome `json:"outcome"`
	// Namespace is empty for a drill over all of them.
	Namespace string   `json:"namespace"`
	Tolerance string   `json:"tolerance"`
	Zones     []string `json:"zonesLost"`

	StartedAt time.Time `json:"startedAt"`
	// The next three are absent until they happen. RestoredAt is the last return of a zone.
	LostAt      time.Time `json:"lostAt,omitzero"`
	RestoredAt  time.Time `json:"restoredAt,omitzero"`
	ConvergedAt time.Time `json:"convergedAt,omitzero"`
	EndedAt     time.Time `json:"endedAt"`
	// SecondsToConverge runs from RestoredAt, and is nil unless the drill converged.
	SecondsToConverge *float64 `json:"secondsToConverge"`

	// Scenario is the first loss that was seen, and the one that the workloads' forecasts are for.
	Scenario *Scenario `json:"scenario,omitempty"`

	Workloads []Workload `json:"workloads"`
	// Unfollowed names the workloads that had no pod at the start, and that convergence does not wait for.
	Unfollowed []string `json:"unfollowed,omitempty"`
	// Evictions, Passes and the peaks cover every pod of the drill's namespaces.
	Evictions Evictions `json:"evictions"`
	// Floor is the fewest evictions that could have mended the chosen workloads once the zone was back.
	Floor  int    `json:"floor"`
	Passes []Pass `json:"passes"`
	// Caps is nil when the descheduler's policy was not given.
	Caps *descheduler.Caps `json:"caps"`
	// PeakPending is by phase, and so includes pods that are starting. PeakUnscheduled have no node.
	PeakPending     int `json:"peakPending"`
	PeakUnscheduled int `json:"peakUnscheduled"`

	// Gaps are the moments from which changes may have been missed. With any, counts and peaks are lower bounds.
	Gaps []time.Time `json:"gaps"`
	// EventsUnread says that Events, which name the descheduler, may not be read.
	EventsUnread bool `json:"eventsUnread"`
}

// Scenario is a zone, and how it was lost.
type Scenario struct {
	Zone string       `json:"zone"`
	Mode catalog.Mode `json:"mode"`
}

// Workload is one workload through the drill.
type Workload struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Pods      int    `json:"pods"`
	// MaxSkew is nil without a zone constraint that counts, and then convergence does not wait for the workload.
	MaxSkew    *int `json:"maxSkew"`
	SkewBefore int  `json:"skewBefore"`
	SkewWorst  int  `json:"skewWorst"`
	// SkewAfter is nil if the workload could no longer be measured.
	SkewAfter *int      `json:"skewAfter"`
	Floor     int       `json:"floor"`
	Evictions Evictions `json:"evictions"`
	// Readiness is nil in a record of the first release.
	*Readiness
	// Forecast is nil there too, and until a zone is lost.
	Forecast *Forecast `json:"forecast,omitempty"`
}

// Readiness is what became of a workload's ready pods.
type Readiness struct {
	ReadyBefore int `json:"readyBefore"`
	FewestReady int `json:"fewestReady"`
	// ReadyWithoutZone is the last count while a zone was down, and nil if none was.
	ReadyWithoutZone *int `json:"readyWithoutZone"`
	ReadyAtEnd       int  `json:"readyAtEnd"`
	// Minimum is the largest that was declared at the start, or 1.
	Minimum int `json:"minimum"`
	// SecondsBelowMinimum is the time with no ready pod, or with a declared minimum not met.
	SecondsBelowMinimum float64 `json:"secondsBelowMinimum"`
	BelowMinimumBefore  bool    `json:"belowMinimumBefore,omitempty"`
	BelowMinimumAtEnd   bool    `json:"belowMinimumAtEnd,omitempty"`
}

// Forecast is what was expected of a workload when the drill began.
type Forecast struct {
	// CutOffBy are the needs that it was to lose, as NAMESPACE/TYPE/NAME.
	CutOffBy    []string       `json:"cutOffBy,omitempty"`
	Impact      catalog.Impact `json:"impact"`
	ReadyAtOnce int            `json:"readyAtOnce"`
	// ReadyAfter is nil if not every namespace could be read.
	ReadyAfter *int              `json:"readyAfter"`
	Certainty  catalog.Certainty `json:"certainty"`
	Reason     string            `json:"reason,omitempty"`
}

// Evictions counts evicted pods, each once.
type Evictions struct {
	Total int `json:"total"`
	// Drain are calls of the eviction API that no controller claimed, from before the zone's return.
	Drain    int `json:"drain"`
	InPasses int `json:"inPasses"`
	// Other are those of other evictors, and of causes such as preemption or a lost node.
	Other int `json:"other"`
}

// Pass is one burst of the descheduler's evictions.
type Pass struct {
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt"`
	// Instance is the reportingInstance of its Events.
	Instance  string `json:"instance"`
	Evictions int    `json:"evictions"`
	// Claimed have a descheduler's Event. The rest are in the pass by their timing, as a pass can exit before it writes all.
	Claimed int `json:"claimed"`
	// Floor is the fewest moves that were left when the pass began.
	Floor int `json:"floor"`
	// CapsHit has any of "namespace", "node" and "total".
	CapsHit []string `json:"capsHit"`
}

// Whole says that the watch missed nothing.
func (r *Record) Whole() bool {
	return len(r.Gaps) == 0
}
