package eviction

import (
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// An eviction is a live pod that stops being live while it bears the trace of a
// disruption. That moment comes once for each pod, and it excludes a condition
// that no deletion follows and one that a drain puts on a pod that was leaving anyway.

type trace struct {
	// reason is the first on the DisruptionTarget condition; later disruptions overwrite the pod's own.
	reason string
	left   bool
}

var causes = map[string]catalog.Cause{
	"EvictionByEvictionAPI":        catalog.CauseEvictionAPI,
	"PreemptionByScheduler":        catalog.CausePreemption,
	"PreemptionByKubeScheduler":    catalog.CausePreemption,
	"DeletionByTaintManager":       catalog.CauseTaint,
	"DeletionByDeviceTaintManager": catalog.CauseTaint,
	"DeletionByPodGC":              catalog.CauseNodeLost,
	"TerminationByKubelet":         catalog.CauseKubelet,
}

func (t *Tracker) podChanged(pod *model.Pod, seenBefore bool, now time.Time) {
	known := t.traces[pod.UID]
	switch {
	case known.left:
	case !pod.Live():
		// A pod that was gone when first seen left before this process could know why.
		if seenBefore {
			t.podLeft(pod, known.reason, now)
		}
		t.traces[pod.UID] = trace{left: true}
	case pod.Disruption == "":
		delete(t.traces, pod.UID)
	case known.reason == "":
		t.traces[pod.UID] = trace{reason: pod.Disruption}
	}
}

func (t *Tracker) podDeleted(pod *model.Pod, now time.Time) {
	if known := t.traces[pod.UID]; !known.left {
		t.podLeft(pod, known.reason, now)
	}
	delete(t.traces, pod.UID)
}

func (t *Tracker) podLeft(pod *model.Pod, reason string, now time.Time) {
	if pod.Disruption == "" {
		// The condition was withdrawn while the watch was broken.
		reason = ""
	} else if reason == "" && !pod.DisruptedLate {
		reason = pod.Disruption
	}
	cause, listed := causes[reason]
	switch {
	case t.evictions[pod.UID] != nil:
		// An API server that lags can show a deleted pod again.
		return
	case reason != "" && !listed:
		cause = catalog.CauseOther
	case reason == "" && pod.EvictedByKubelet:
		cause = catalog.CauseKubelet
	case reason == "":
		return
	}
	t.settle(unsettled{pod, cause, now}, now)
}
