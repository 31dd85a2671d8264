package rebalance

import (
	"fmt"
	"slices"
)

// Reason is a code for scripts and a sentence for people. As an obstacle it rules out
// the descheduler and, unless its fields say otherwise, every other remedy for good.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`

	allows remedies
	ends   ending
}

// remedies is a set of the ways to move pods, other than the descheduler.
type remedies uint8

const (
	byHand remedies = 1 << iota
	byRollout
)

// ending is when an obstacle goes away by itself.
type ending uint8

const (
	never ending = iota
	withMoreNodes
	// onceSettled is for what an eviction itself causes for a while.
	onceSettled
)

// Reasonf makes a reason.
func Reasonf(code, format string, args ...any) Reason {
	return Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NoRoomf makes the reason for pods that have nowhere to go.
func NoRoomf(format string, args ...any) Reason {
	return Reasonf("no_room", format+" Add nodes first.", args...).ending(withMoreNodes)
}

func (r Reason) allowing(others remedies) Reason {
	r.allows = others
	return r
}

func (r Reason) ending(when ending) Reason {
	r.ends = when
	return r
}

// Lasts says that the obstacle stays until someone changes the workload.
func (r Reason) Lasts() bool {
	return r.ends == never
}

// against gives the obstacles that rule a remedy out.
func (w *Workload) against(remedy remedies) []Reason {
	return slices.DeleteFunc(slices.Clone(w.obstacles), func(r Reason) bool { return r.allows&remedy != 0 })
}
