package demo

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// playTime is how long the changes of one step take, however long they took when recorded.
	playTime = 8 * time.Second
	// holdTime is for reading a step's caption. The first and last steps play no change, and stand for longer.
	holdTime, endHoldTime = 10 * time.Second, 25 * time.Second
	frame                 = 100 * time.Millisecond
)

// Position is where a replay stands.
type Position struct {
	Step   int
	Paused bool
	// RestartIn is above 0 only at the last step.
	RestartIn time.Duration
}

// Steps returns the recording's steps.
func (r *Replay) Steps() []Step {
	return r.steps
}

// Position says where the replay stands.
func (r *Replay) Position() Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	position := Position{Step: r.step, Paused: r.paused}
	if r.atLastStep() {
		position.RestartIn = endHoldTime - r.held
	}
	return position
}

func (r *Replay) atLastStep() bool {
	return r.step == len(r.steps)-1
}

// Show pauses at the end of a step, and returns false if there is no such step.
func (r *Replay) Show(step int) bool {
	if step < 0 || step >= len(r.steps) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if step < r.step {
		r.rewind()
	}
	r.finishStep()
	for r.step < step {
		r.begin(r.step + 1)
		r.finishStep()
	}
	r.paused = true
	return true
}

// SetPaused stops Run where it is, or lets it go on.
func (r *Replay) SetPaused(paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = paused
}

// Run plays the recording over and over at a pace for people, until ctx ends.
func (r *Replay) Run(ctx context.Context) {
	wait.Until(r.playFrame, frame, ctx.Done())
}

func (r *Replay) playFrame() {
	r.mu.Lock()
	defer r.mu.Unlock()
	hold := holdTime
	if r.step == 0 || r.atLastStep() {
		hold = endHoldTime
	}
	switch {
	case r.paused:
	case len(r.unplayed) > 0:
		perFrame := 1 + len(r.steps[r.step].Changes)/int(playTime/frame)
		r.apply(min(perFrame, len(r.unplayed)))
	case r.held+frame < hold:
		r.held += frame
	case r.atLastStep():
		r.rewind()
	default:
		r.begin(r.step + 1)
	}
}
