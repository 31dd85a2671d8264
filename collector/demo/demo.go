// Package demo replays a zone incident that was recorded on a real control plane.
// Its changes come out as a live cluster's would, for the real analysis and counters.
package demo

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/collector/dump"
	"github.com/spread-exporter/spread-exporter/collector/model"
)

// The incident is written by `make record`.
//
//go:embed incident.json.gz
var incident []byte

const (
	// playTime is how long the changes of one step take, however long they took when recorded.
	playTime = 10 * time.Second
	holdTime = 8 * time.Second
	frame    = 100 * time.Millisecond
)

// Step is one stage of the recording.
type Step struct {
	Title   string   `json:"title"`
	Caption string   `json:"caption"`
	Changes []Change `json:"changes"`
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

// Counter is the eviction tracker, which starts afresh with each showing.
type Counter interface {
	model.Observer
	Reset()
}

// Replay is a cluster that acts out the recording.
type Replay struct {
	steps   []Step
	counter Counter
	current map[types.UID]model.Object
	store   atomic.Pointer[model.Store]
	step    atomic.Int32
}

// New returns a Replay that stands at the healthy cluster.
func New(counter Counter) (*Replay, error) {
	r := &Replay{counter: counter}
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
	return r.store.Load().Snapshot()
}

// Watches is empty, as a replay is not live.
func (*Replay) Watches() []model.Watch {
	return nil
}

// Steps returns the recording's steps and the index of the current one.
func (r *Replay) Steps() ([]Step, int) {
	return r.steps, int(r.step.Load())
}

// Advance plays the next step at once, and returns false if there is none.
func (r *Replay) Advance() bool {
	if int(r.step.Load()) == len(r.steps)-1 {
		return false
	}
	r.apply(r.store.Load(), r.steps[r.step.Add(1)].Changes)
	return true
}

// Run plays the recording over and over at a pace for people, until ctx ends.
func (r *Replay) Run(ctx context.Context) {
	for pause(ctx, holdTime) {
		if int(r.step.Load()) == len(r.steps)-1 {
			if pause(ctx, holdTime) {
				r.rewind()
			}
			continue
		}
		changes := r.steps[r.step.Add(1)].Changes
		for perFrame := 1 + len(changes)/int(playTime/frame); len(changes) > 0 && pause(ctx, frame); {
			n := min(perFrame, len(changes))
			r.apply(r.store.Load(), changes[:n])
			changes = changes[n:]
		}
	}
}

func (r *Replay) rewind() {
	r.counter.Reset()
	r.current = map[types.UID]model.Object{}
	store := model.NewStore()
	r.apply(store, r.steps[0].Changes)
	r.store.Store(store)
	r.step.Store(0)
}

func (r *Replay) apply(store *model.Store, changes []Change) {
	for _, change := range changes {
		before, after := r.current[change.UID], change.converted
		if event, ok := after.(*model.Event); ok {
			// An Event claims only an eviction near it in time, and the eviction is happening now.
			event.Time = time.Now()
		}
		if change.Deleted {
			before, after = after, nil
		}
		r.current[change.UID] = after
		store.Replace(before, after)
		r.counter.Observe(before, after)
	}
}

func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
