package rollout

import (
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Pace is how many pods a rollout may add above the replicas, and lack below them.
type Pace struct{ Surge, Unavailable int }

// PaceOf reads a Deployment's strategy.
func PaceOf(strategy model.Strategy, replicas int) Pace {
	if strategy.Type == model.Recreate {
		return Pace{Unavailable: replicas}
	}
	surge, unavailable := strategy.Pace(replicas)
	return Pace{surge, unavailable}
}

// LivePace is the pace of a running workload. Where its strategy is not known, one new pod
// comes before each old one goes, which frees the least room of any gradual rollout.
func LivePace(w *spread.Workload) Pace {
	if detail := workloads.Detail(w); detail != nil && detail.Type == "deployment" {
		return PaceOf(detail.Strategy, detail.Replicas)
	}
	return Pace{Surge: 1}
}

// Harm says how a Deployment's own strategy would leave it with too few ready pods to work, or is empty.
func Harm(w *spread.Workload) string {
	detail := workloads.Detail(w)
	if detail == nil || detail.Type != "deployment" {
		return ""
	}
	lost := w.Ready - max(detail.Replicas-PaceOf(detail.Strategy, detail.Replicas).Unavailable, 0)
	breaks := func(m *spread.Minimum) bool { return m.Ready-lost < m.Pods }
	if lost <= 0 || lost < w.Ready && !slices.ContainsFunc(w.Minimums, breaks) {
		return ""
	}
	return fmt.Sprintf("Its strategy lets a rollout take %d of its %s down at once, which leaves too few for it to work.",
		lost, terminal.Count(w.Ready, "ready pod"))
}
