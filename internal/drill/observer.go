package drill

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// watched is what is taken from each change, because samples would miss it.
type watched struct {
	pending, unscheduled         int
	peakPending, peakUnscheduled int
	// nodes has the node of each disrupted pod, for the policy's cap per node.
	nodes map[types.UID]string
	gaps  []time.Time
}

// Observe takes one change of the cluster.
func (r *Recorder) Observe(before, after model.Object) {
	r.tracker.Observe(before, after)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ready.observe(before, after)
	w := &r.watched
	w.count(before, -1)
	w.count(after, +1)
	w.peakPending, w.peakUnscheduled = max(w.peakPending, w.pending), max(w.peakUnscheduled, w.unscheduled)
}

func (w *watched) count(object model.Object, sign int) {
	pod, ok := object.(*model.Pod)
	if !ok {
		return
	}
	if pod.Disruption != "" {
		w.nodes[pod.UID] = pod.Node
	}
	if pod.Live() && pod.Starting {
		w.pending += sign
	}
	if pod.Live() && pod.Node == "" {
		w.unscheduled += sign
	}
}

// Gap notes that changes may have been missed.
func (r *Recorder) Gap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The relist that ends an outage is the same gap as the outage.
	if !r.blind {
		r.watched.gaps = append(r.watched.gaps, r.options.Now())
	}
}
