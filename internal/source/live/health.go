package live

import (
	"sync"
	"time"
)

// renewalGrace is how long a source stays healthy between one watch and the next.
const renewalGrace = 5 * time.Second

// health is judged from the requests themselves, because client-go retries a
// refused connection, a 429 and an expired watch without telling its error handler.
type health struct {
	mu    sync.Mutex
	state healthState
}

type healthState struct {
	// listed and watched say whether that has ever succeeded.
	listed, watched bool
	open            bool
	// renewBy is when the next watch must be open, after one that ended in good order.
	renewBy      time.Time
	err          error
	failingSince time.Time
	refusedOnce  bool
	// receiving says that part of a list has come since the last failure.
	receiving bool
}

func (s healthState) healthy() bool {
	return s.open || time.Now().Before(s.renewBy)
}

func (h *health) read() healthState {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

func (h *health) listing() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state.open, h.state.renewBy = false, time.Time{}
}

func (h *health) received() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state.receiving = true
}

func (h *health) listed() (again bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	again, h.state.listed = h.state.listed, true
	return again
}

func (h *health) watching() (recovered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	recovered = h.state.err != nil
	h.state.watched, h.state.open, h.state.err = true, true, nil
	return recovered
}

func (h *health) ended() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state.open {
		h.state.open, h.state.renewBy = false, time.Now().Add(renewalGrace)
	}
}

func (h *health) failed(err error) (state healthState, first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if first = h.state.err == nil; first {
		h.state.failingSince = time.Now()
	}
	h.state.open, h.state.renewBy, h.state.err = false, time.Time{}, err
	h.state.refusedOnce, h.state.receiving = h.state.refusedOnce || refused(err), false
	return h.state, first
}
