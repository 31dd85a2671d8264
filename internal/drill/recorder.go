package drill

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// Options configure a Recorder.
type Options struct {
	ZoneLabel string
	// Tolerance is how far above maxSkew counts as converged.
	Tolerance workloads.Tolerance
	// Settle is how long convergence must last, with no eviction, before the drill ends.
	Settle time.Duration
	// PassGap is the pause between evictions that parts two passes.
	PassGap time.Duration
	Caps    *descheduler.Caps
	// Now is the clock; time.Now by default.
	Now func() time.Time
}

// Recorder is a model.Observer of a cluster that is read with Detail. Call Begin
// once the cluster has synced, then Sample until it says that the drill is over.
type Recorder struct {
	options Options
	tracker *eviction.Tracker

	mu      sync.Mutex
	watched watched
	ready   *readyPods
	// sampled is when the last sample was taken, or zero if a watch was broken then.
	sampled   time.Time
	forecasts map[Scenario]map[model.Workload]*Forecast
	// blind says that a watch is broken now.
	blind     bool
	record    Record
	workloads []*tracked
	// evictions outlast the tracker's hour.
	evictions   map[types.UID]eviction.Eviction
	lastEvicted time.Time
	floors      []floorAt
	down        []string
	// waiting names the workloads that have yet to converge.
	waiting []string
}

type tracked struct {
	Workload
	unreadyBefore    int
	readiness        Readiness
	belowMinimum     bool
	timeBelowMinimum time.Duration
}

func (t *tracked) id() model.Workload {
	return model.Workload{Namespace: t.Namespace, Name: t.Name, Type: t.Type}
}

type floorAt struct {
	time  time.Time
	moves int
}

// NewRecorder returns a Recorder that has seen nothing.
func NewRecorder(options Options) *Recorder {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Recorder{
		options: options, tracker: eviction.NewTracker(eviction.Options{ZoneLabel: options.ZoneLabel, Now: options.Now}),
		watched: watched{nodes: map[types.UID]string{}}, evictions: map[types.UID]eviction.Eviction{},
		ready: newReadyPods(),
	}
}

// Begin fixes the workloads to follow and their skew before. It returns those
// that are above the goal already, and fails if none has a goal.
func (r *Recorder) Begin(chosen *spread.Result, namespace string) (drifted []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record = Record{
		Kind: recordKind, FormatVersion: formatVersion, Namespace: namespace, StartedAt: r.options.Now(),
		Tolerance: r.options.Tolerance.String(), Caps: r.options.Caps, Zones: []string{},
	}
	running := chosen.Running()
	r.ready.follow(running)
	for _, w := range running {
		t := &tracked{
			Workload:      Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type, Pods: len(w.Pods), SkewBefore: w.ZoneSkew},
			unreadyBefore: w.Unready, readiness: readinessOf(w),
		}
		if standing := workloads.On(w, chosen.ZoneLabel); standing != nil {
			t.MaxSkew, t.SkewBefore = new(standing.MaxSkew), standing.Skew
			if standing.Excess() > r.options.Tolerance.Of(standing.Pods) {
				drifted = append(drifted, workloads.Name(w.Type, w.Name))
			}
		}
		t.SkewWorst, t.SkewAfter = t.SkewBefore, new(t.SkewBefore)
		r.workloads = append(r.workloads, t)
	}
	if !slices.ContainsFunc(r.workloads, func(t *tracked) bool { return t.MaxSkew != nil }) {
		return nil, errors.New("no chosen workload has a zone constraint that counts its pods, so there is nothing to converge")
	}
	return drifted, nil
}

// Sample takes the cluster as it is now, and says whether convergence has lasted.
func (r *Recorder) Sample(nodes []*model.Node, chosen *spread.Result, watches []model.Watch) (over bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, record := r.options.Now(), &r.record
	if r.noteWatches(watches, now); r.blind {
		record.ConvergedAt, r.sampled = time.Time{}, time.Time{}
		return false
	}
	r.gatherEvictions()

	current := map[model.Workload]*spread.Workload{}
	record.Unfollowed = nil
	for _, w := range chosen.Workloads {
		if len(w.Pods) > 0 {
			current[w.Workload] = w
		}
		if !r.follows(w.Workload) {
			record.Unfollowed = append(record.Unfollowed, w.Namespace+"/"+workloads.Name(w.Type, w.Name))
		}
	}
	r.noteZones(current, now)
	r.noteScenario(nodes, chosen.ZoneLabel)
	r.noteReadiness(current, now)
	r.noteSkews(current, chosen.ZoneLabel, now)
	switch {
	case record.RestoredAt.IsZero() || len(r.waiting) > 0:
		record.ConvergedAt = time.Time{}
		return false
	case record.ConvergedAt.IsZero():
		record.ConvergedAt = now
	}
	return now.Sub(record.ConvergedAt) >= r.options.Settle && now.Sub(r.lastEvicted) >= r.options.Settle
}

func (r *Recorder) noteWatches(watches []model.Watch, now time.Time) {
	blind := len(model.Stale(watches)) > 0
	if slices.Contains(model.Denied(watches), catalog.EventsResource) {
		r.record.EventsUnread = true
	}
	if blind && !r.blind {
		r.watched.gaps = append(r.watched.gaps, now)
	}
	r.blind = blind
}

func (r *Recorder) gatherEvictions() {
	for _, e := range r.tracker.Recent() {
		r.evictions[e.Pod] = e
		// Elsewhere in a large cluster, evictions never stop.
		if e.Time.After(r.lastEvicted) && r.follows(e.Workload) {
			r.lastEvicted = e.Time
		}
	}
}

func (r *Recorder) follows(w model.Workload) bool {
	_, found := slices.BinarySearchFunc(r.workloads, w, func(t *tracked, w model.Workload) int { return t.id().Compare(w) })
	return found
}

func (r *Recorder) noteZones(current map[model.Workload]*spread.Workload, now time.Time) {
	down := map[string]bool{}
	for _, t := range r.workloads {
		if w := current[t.id()]; w != nil && t.MaxSkew != nil {
			for _, zone := range w.Zones {
				if zone.State == catalog.DomainDown {
					down[zone.Zone] = true
				}
			}
		}
	}
	record := &r.record
	switch r.down = slices.Sorted(maps.Keys(down)); {
	case len(down) > 0:
		record.Zones = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Zones, r.down))))
		if record.RestoredAt = (time.Time{}); record.LostAt.IsZero() {
			record.LostAt = now
		}
	case !record.LostAt.IsZero() && record.RestoredAt.IsZero():
		record.RestoredAt = now
	}
}

func (r *Recorder) noteSkews(current map[model.Workload]*spread.Workload, zoneLabel string, now time.Time) {
	r.waiting = nil
	moves, floor := map[[2]string]int{}, 0
	for _, t := range r.workloads {
		w := current[t.id()]
		var standing *spread.Standing
		if w != nil {
			standing = workloads.On(w, zoneLabel)
		}
		t.SkewAfter = nil
		switch {
		case t.MaxSkew == nil && w != nil:
			t.SkewAfter = new(w.ZoneSkew)
		case t.MaxSkew == nil:
			continue
		case standing == nil:
			// What can no longer be measured has not converged.
			r.waiting = append(r.waiting, workloads.Name(t.Type, t.Name))
			continue
		default:
			t.SkewAfter = new(standing.Skew)
			if standing.Excess() > r.options.Tolerance.Of(standing.Pods) || workloads.Unsettled(w) != "" || w.Unready > t.unreadyBefore {
				r.waiting = append(r.waiting, workloads.Name(t.Type, t.Name))
			}
			if !r.record.RestoredAt.IsZero() {
				t.Floor = max(t.Floor, standing.MinMoves)
			}
			// Workloads that share a constraint share its moves.
			moves[[2]string{t.Namespace, standing.Selector.Text}] = standing.MinMoves
		}
		t.SkewWorst = max(t.SkewWorst, *t.SkewAfter)
	}
	for _, n := range moves {
		floor += n
	}
	if len(r.floors) == 0 || r.floors[len(r.floors)-1].moves != floor {
		r.floors = append(r.floors, floorAt{now, floor})
	}
	if !r.record.RestoredAt.IsZero() {
		r.record.Floor = max(r.record.Floor, floor)
	}
}

// Record is the account so far.
func (r *Recorder) Record(outcome Outcome) *Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gatherEvictions()
	record := r.record
	record.Outcome, record.EndedAt = outcome, r.options.Now()
	record.PeakPending, record.PeakUnscheduled = r.watched.peakPending, r.watched.peakUnscheduled
	record.Gaps = append([]time.Time{}, r.watched.gaps...)
	if outcome == Converged {
		record.SecondsToConverge = new(record.ConvergedAt.Sub(record.RestoredAt).Round(time.Millisecond).Seconds())
	} else {
		record.ConvergedAt = time.Time{}
	}
	byWorkload := r.sortEvictions(&record)
	for _, t := range r.workloads {
		w := t.Workload
		w.Evictions = byWorkload[t.id()]
		w.Readiness = r.readinessSoFar(t)
		if record.Scenario != nil {
			w.Forecast = r.forecasts[*record.Scenario][t.id()]
		}
		record.Workloads = append(record.Workloads, w)
	}
	return &record
}
