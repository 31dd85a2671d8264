package eviction

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// claimWindow is how far apart an Event and its eviction may be. The cluster
// autoscaler writes its Event before it tries, and may never succeed.
const claimWindow = 10 * time.Minute

type claim struct {
	evictor  catalog.Evictor
	instance string
	time     time.Time
}

// evictorOf recognises the Events by which controllers claim an eviction. Anyone may use
// the same reasons, so the writer counts too. EKS Auto Mode runs Karpenter under another name.
func evictorOf(e *model.Event) catalog.Evictor {
	switch {
	case !e.Normal:
		// The descheduler's failures and the kubelet's own "Evicted" are warnings.
		return ""
	case e.Controller == "sigs.k8s.io.descheduler" && e.Action == "Descheduled":
		return catalog.Descheduler
	case e.Reason == "Evicted" && (e.Controller == "karpenter" || e.Controller == "eks-auto-mode/compute"):
		return catalog.Karpenter
	case e.Reason == "ScaleDown" && e.Controller == "cluster-autoscaler":
		return catalog.ClusterAutoscaler
	case e.Reason == "EvictedByVPA" && e.Controller == "vpa-updater":
		return catalog.VPA
	}
	return ""
}

func (t *Tracker) eventSeen(e *model.Event) {
	evictor := evictorOf(e)
	if evictor == "" {
		return
	}
	// The latest claim is the likeliest to have succeeded.
	if earlier, ok := t.claims[e.Pod]; !ok || !e.Time.Before(earlier.time) {
		t.claims[e.Pod] = claim{evictor, e.Instance, e.Time}
	}
	t.attribute(e.Pod, t.options.Now())
}

// attribute joins a pod's eviction and its claim, whichever came first. A claim alone counts nothing.
func (t *Tracker) attribute(pod types.UID, now time.Time) {
	e := t.evictions[pod]
	c, claimed := t.claims[pod]
	if e == nil || !claimed || e.Evictor != "" || e.Cause != catalog.CauseEvictionAPI || e.Time.Sub(c.time).Abs() > claimWindow {
		return
	}
	e.Evictor, e.Instance = c.evictor, c.instance
	t.counter(Series{Metric: catalog.AttributedEvictions, Workload: model.Workload{Namespace: e.Workload.Namespace}, Evictor: c.evictor}, now).total++
	if c.evictor == catalog.Descheduler {
		t.counter(Series{Metric: catalog.DeschedulerEvictions, Workload: e.Workload}, now).total++
	}
}
