package fix

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// NoSurge has a rolling update remove an old pod before it makes a new one.
type NoSurge struct{}

func (NoSurge) strategy() *appsv1.DeploymentStrategy {
	update := &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
	return &appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: update}
}

func (e NoSurge) apply(d *draft) {
	update := e.strategy().RollingUpdate
	d.spec.Strategy.MaxSurge, d.spec.Strategy.MaxUnavailable = update.MaxSurge, update.MaxUnavailable
	if d.scaled == nil {
		d.patch = update
	} else if d.scaled.Autoscaler == nil {
		d.patch = specPatch[replicasPatch]{replicasPatch{Replicas: d.scaled.Replicas, Strategy: e.strategy()}}
	}
}

// Sentence says what to do.
func (NoSurge) Sentence() string {
	return "Set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way first."
}

// Recreate has a Deployment remove all its old pods before it makes a new one.
type Recreate struct{}

func (Recreate) apply(d *draft) {
	d.spec.Strategy = model.Strategy{Type: model.Recreate}
	d.patch = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
}

// Sentence says what to do.
func (Recreate) Sentence() string {
	return "Set the strategy to type: Recreate, with no rollingUpdate, so that the old pods go first."
}
