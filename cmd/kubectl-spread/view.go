package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/zonememory"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// view is a cluster or a dump, with the user's choice of workloads.
type view struct {
	data interface {
		Snapshot() *model.Snapshot
		Watches() []model.Watch
	}
	filter   report.Filter
	analysis spread.Options
	memory   *zonememory.Memory
	// lacks says what a dump seems to be missing.
	lacks []string
	// live says that it is no dump, and partial that only one namespace was read.
	live, partial bool
}

// look analyses the cluster as it is now.
func (v *view) look() *report.Selection {
	snapshot := v.data.Snapshot()
	selection := report.Select(snapshot, v.analysis, v.memory.Analyze(snapshot, v.analysis, time.Now()), v.filter)
	if selection.Partial = v.partial; v.live {
		selection.Now = time.Now()
	}
	return selection
}

// lookStrictly fails if a workload that was asked for by name is not there.
func (v *view) lookStrictly() (*report.Selection, error) {
	selection := v.look()
	if len(selection.Unmatched) > 0 {
		return nil, fmt.Errorf("no workload with pods is named %q %s\nDaemonSets, Jobs and bare pods are not judged", selection.Unmatched[0], v.where())
	}
	return selection, nil
}

func (v *view) where() string {
	if v.filter.Namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + v.filter.Namespace
}

// troubles lists the resources whose watch is broken, and those that may not be read.
func (v *view) troubles() (broken, denied []string) {
	watches := v.data.Watches()
	return model.Stale(watches), model.Denied(watches)
}

// checkWatches refuses to answer from a cluster that may have changed unseen.
func (v *view) checkWatches() error {
	if stale := model.Stale(v.data.Watches()); len(stale) > 0 {
		return fmt.Errorf("could not tell, because the watch of %s is broken", strings.Join(stale, ", "))
	}
	return nil
}
