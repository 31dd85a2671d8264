package rollout

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Pace is how many pods a rollout may add above the replicas, and lack below them.
type Pace struct{ Surge, Unavailable int }

// PaceOf reads a Deployment's strategy.
func PaceOf(strategy appsv1.DeploymentStrategy, replicas int) Pace {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return Pace{Unavailable: replicas}
	}
	update := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	pace := Pace{podsIn(update.MaxSurge, replicas, true), podsIn(update.MaxUnavailable, replicas, false)}
	if pace == (Pace{}) {
		pace.Unavailable = 1
	}
	return pace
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

// podsIn reads a setting of a rolling update. Argo also takes a whole number in quotes.
func podsIn(setting *intstr.IntOrString, replicas int, roundUp bool) int {
	amount := intstr.Parse(cmp.Or(setting, new(intstr.FromString("25%"))).String())
	pods, _ := intstr.GetScaledValueFromIntOrPercent(&amount, replicas, roundUp)
	return pods
}
