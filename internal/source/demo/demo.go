// Package demo replays a zone incident that was recorded on a real control plane.
// Its changes come out as a live cluster's would, for the real analysis and counters.
package demo

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
)

// The incident is written by `make record`.
//
//go:embed incident.json.gz
var incident []byte

// Step is one part of the recording.
type Step struct {
	Title   string `json:"title"`
	Caption string `json:"caption"`
	// Featured are the workloads that it is about, as NAMESPACE/NAME.
	Featured []string `json:"featured"`
	Changes  []Change `json:"changes"`
}

// Change is one watch event.
type Change struct {
	// Kind is the object's kind and group, as in PodDisruptionBudget.policy.
	Kind    string          `json:"kind"`
	UID     types.UID       `json:"uid"`
	Deleted bool            `json:"deleted,omitempty"`
	Object  json.RawMessage `json:"object,omitempty"`

	converted model.Object
}

// Replay is a cluster that acts out the recording. It is safe for concurrent use.
type Replay struct {
	steps   []Step
	tracker *eviction.Tracker

	mu       sync.Mutex
	current  map[types.UID]model.Object
	store    *model.Store
	revision uint64
	step     int
	// unplayed is what is left of the step's changes, and held how long it has stood since the last.
	unplayed []Change
	held     time.Duration
	paused   bool
}

// New returns a Replay that stands at the healthy cluster. It resets the tracker at each showing.
func New(tracker *eviction.Tracker) (*Replay, error) {
	r := &Replay{tracker: tracker}
	text, err := gzip.NewReader(bytes.NewReader(incident))
	if err == nil {
		err = json.NewDecoder(text).Decode(&r.steps)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the recording: %w", err)
	}
	var converter model.Converter
	for _, step := range r.steps {
		for i, change := range step.Changes {
			object, err := dump.Decode(change.Object, schema.ParseGroupKind(change.Kind))
			if err != nil {
				return nil, fmt.Errorf("reading the recording: %w", err)
			}
			step.Changes[i].Object, step.Changes[i].converted = nil, converter.Convert(object)
		}
	}
	r.rewind()
	return r, nil
}

// Snapshot copies the current state.
func (r *Replay) Snapshot() *model.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.store.Snapshot()
}

// Revision rises with every change.
func (r *Replay) Revision() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.revision
}

// Watches is empty, as a replay is not live.
func (*Replay) Watches() []model.Watch {
	return nil
}

func (r *Replay) rewind() {
	r.tracker.Reset()
	r.current, r.store = map[types.UID]model.Object{}, model.NewStore()
	r.begin(0)
	r.finishStep()
}

func (r *Replay) begin(step int) {
	r.step, r.unplayed, r.held = step, r.steps[step].Changes, 0
}

func (r *Replay) finishStep() {
	r.apply(len(r.unplayed))
}

// apply takes the step's next changes.
func (r *Replay) apply(changes int) {
	for _, change := range r.unplayed[:changes] {
		before, after := r.current[change.UID], change.converted
		if event, ok := after.(*model.Event); ok {
			// An Event claims only an eviction near it in time, and the eviction is happening now.
			event.Time = time.Now()
		}
		if change.Deleted {
			before, after = after, nil
		}
		r.current[change.UID] = after
		r.store.Replace(before, after)
		r.tracker.Observe(before, after)
		r.revision++
	}
	r.unplayed = r.unplayed[changes:]
}
