// Package outage says what becomes of the pods that are missing now, as while a zone is down. A snapshot and
// its analysis go in; what comes back and when, and what is stuck and why, come out. It reads no clock.
package outage

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Options say what is known of the snapshot.
type Options struct {
	// Partial says that some pods are out of sight, so that nothing is known of room.
	Partial bool
	// Now is zero for a dump.
	Now time.Time
}

// Outage is the workloads that lack pods. It keeps no snapshot alive.
type Outage struct {
	// Workloads are in the order of the analysis.
	Workloads []*Workload
	// CutOffBy has, for any workload, the lost needs at the root of its chain.
	CutOffBy map[model.Workload][]model.Need
}

// Zone has no node up.
type Zone struct {
	spread.Zone
	// Since is when its last node went. It is zero if the nodes do not say.
	Since time.Time
}

// Workload lacks pods. Each is Returning, Starting or Stuck.
type Workload struct {
	model.Workload
	Level catalog.Level
	// OfZone says that a zone which is down may be why.
	OfZone bool
	// Starting pods have a node that is up, and have yet to run.
	Returning, Starting int
	// The last of the Returning is made Within that long of its node going silent, which is at By if that is known.
	Within time.Duration
	By     time.Time
	Stuck  []Stuck
}

// Stuck is some pods of one workload that do not come back by themselves.
type Stuck struct {
	Cause
	Pods int
	// Terminating names those that are.
	Terminating []string
}

// Root is one cause, with all that it holds up.
type Root struct {
	Cause
	Pods int
	// Workloads has the worst first, and InOutage counts those at that level.
	Workloads []*Workload
	InOutage  int
}

// Down lists the zones that have no node up.
func Down(snapshot *model.Snapshot, analysis *spread.Result) []Zone {
	var down []Zone
	for _, counted := range analysis.Zones {
		if counted.Up > 0 {
			continue
		}
		zone := Zone{Zone: counted}
		for _, node := range snapshot.Nodes {
			if node.Labels[analysis.ZoneLabel] == zone.Name && node.OutSince.After(zone.Since) {
				zone.Since = node.OutSince
			}
		}
		down = append(down, zone)
	}
	return down
}

// Find returns nil for a workload that lacks no pod.
func (o *Outage) Find(name model.Workload) *Workload {
	if i, found := slices.BinarySearchFunc(o.Workloads, name, (*Workload).Compare); found {
		return o.Workloads[i]
	}
	return nil
}

// Lacks counts its pods that are missing.
func (w *Workload) Lacks() int {
	pods := w.Returning + w.Starting
	for _, stuck := range w.Stuck {
		pods += stuck.Pods
	}
	return pods
}

func (w *Workload) hold(cause Cause, pods int, terminating ...string) {
	if pods <= 0 {
		return
	}
	i := slices.IndexFunc(w.Stuck, func(s Stuck) bool { return s.Cause == cause })
	if i < 0 {
		i, w.Stuck = len(w.Stuck), append(w.Stuck, Stuck{Cause: cause})
	}
	w.Stuck[i].Pods, w.Stuck[i].Terminating = w.Stuck[i].Pods+pods, append(w.Stuck[i].Terminating, terminating...)
}

// Roots groups what is stuck by its cause, in the order in which to deal with them.
func Roots(workloads []*Workload) []*Root {
	var roots []*Root
	byCause := map[Cause]*Root{}
	for _, w := range slices.SortedStableFunc(slices.Values(workloads), func(a, b *Workload) int { return a.Level.Rank() - b.Level.Rank() }) {
		for _, stuck := range w.Stuck {
			if byCause[stuck.Cause] == nil {
				byCause[stuck.Cause] = &Root{Cause: stuck.Cause}
				roots = append(roots, byCause[stuck.Cause])
			}
			root := byCause[stuck.Cause]
			if root.Pods, root.Workloads = root.Pods+stuck.Pods, append(root.Workloads, w); w.Level == catalog.LevelOutage {
				root.InOutage++
			}
		}
	}
	slices.SortStableFunc(roots, func(a, b *Root) int {
		return cmp.Or(a.precedence()-b.precedence(), b.InOutage-a.InOutage, b.Pods-a.Pods)
	})
	return roots
}
