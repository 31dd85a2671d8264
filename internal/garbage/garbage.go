// Package garbage paces Go's garbage collector for the exporter, trading CPU for a lower peak of memory.
// It changes nothing until Pace is called.
package garbage

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// How far the heap may grow between collections. A forecast holds half as much again as
// the exporter does at rest, so these two give about the same peak.
const (
	usualPercent = 45
	tightPercent = 12
)

var paced atomic.Bool

// Pace collects garbage sooner than Go would, unless the user has set GOGC.
func Pace() {
	if os.Getenv("GOGC") == "" {
		paced.Store(true)
		debug.SetGCPercent(usualPercent)
	}
}

// Tighten collects sooner still, for work that holds much memory for a while. Call relax once that is garbage.
func Tighten() (relax func()) {
	if !paced.Load() {
		return func() {}
	}
	debug.SetGCPercent(tightPercent)
	return func() {
		// Otherwise the next goal would follow from the heap at its fullest.
		runtime.GC()
		debug.SetGCPercent(usualPercent)
	}
}
