package lint

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// Revisions of the pods that lint makes. No real hash has a vowel, so these are never those of running pods.
const (
	thisRevision = "applied"
	nextRevision = "later"
)

// convert gives the workload as the model would have it from a cluster.
func (w *workload) convert(converter *model.Converter) *model.Owner {
	spec := w.spec.DeepCopy()
	// A lower one is reported as invalid, and the analysis could not work with it.
	for i, c := range spec.Template.Spec.TopologySpreadConstraints {
		spec.Template.Spec.TopologySpreadConstraints[i].MaxSkew = max(c.MaxSkew, 1)
	}
	switch w.Kind.Kind {
	case statefulSet:
		return converter.Convert(&appsv1.StatefulSet{ObjectMeta: w.meta, Spec: *spec}).(*model.Owner)
	case deployment:
		own := appsv1.DeploymentSpec{Selector: spec.Selector, Template: spec.Template, Strategy: w.spec.Strategy.DeploymentStrategy}
		return converter.Convert(&appsv1.Deployment{ObjectMeta: w.meta, Spec: own}).(*model.Owner)
	}
	owner := converter.Convert(&metav1.PartialObjectMetadata{ObjectMeta: w.meta}).(*model.Owner)
	owner.Detail = model.NewWorkloadSpec(w.name().Type, &w.meta, nil, spec.Selector, &spec.Template)
	owner.Detail.Strategy = w.argoStrategy()
	return owner
}

func (w *workload) argoStrategy() model.Strategy {
	// Blue-green, and a canary behind a router, keep the whole old revision to the end.
	strategy, canary := model.Strategy{Type: model.InSteps}, w.spec.Strategy.Canary
	if canary == nil {
		strategy.AvoidsStable = w.spec.Strategy.BlueGreen.AntiAffinity.Required != nil
		return strategy
	}
	if canary.TrafficRouting == nil {
		strategy = model.Strategy{MaxSurge: canary.MaxSurge, MaxUnavailable: canary.MaxUnavailable}
	}
	traffic, scale := 0, canaryScale{MatchTrafficWeight: true}
	for _, step := range canary.Steps {
		traffic, scale = ptr.Deref(step.SetWeight, traffic), ptr.Deref(step.SetCanaryScale, scale)
		if scale.MatchTrafficWeight {
			scale.Weight = traffic
		}
		if canary.DynamicStableScale {
			strategy.Steps = append(strategy.Steps, model.Step{Traffic: traffic, Percent: scale.Weight, Pods: min(scale.Replicas, maxPods)})
		}
	}
	strategy.AvoidsStable = canary.AntiAffinity.Required != nil
	return strategy
}

// revision is the workload with so many replicas. The caller may change its Owner and that one's Detail.
func (w *workload) revision(hash string, replicas int) sim.Revision {
	owner, spec := *w.owner, *w.owner.Detail
	spec.Replicas, spec.WorkloadStatus = replicas, model.WorkloadStatus{}
	owner.Replicas, owner.Detail = replicas, &spec
	return sim.Revision{Top: w.reference(), Owner: &owner, Hash: hash}
}

// makePods returns pods as the controller would create them and the API server complete them, with no node.
// They belong straight to the workload, since a ReplicaSet between would change no finding.
func (l *linter) makePods(w *workload, hash string, count int) []*model.Pod {
	spec := w.owner.Detail
	pod := l.converter.NewPod(model.PodRequest{
		Namespace: w.meta.Namespace, Controller: w.reference(), Template: spec.Template, RevisionLabel: w.revisionLabel(), Revision: hash,
	}, l.before.PriorityClasses)
	pods := make([]*model.Pod, count)
	for i := range pods {
		if w.Kind.Kind == statefulSet {
			pods[i] = l.converter.Member(pod, spec.FirstOrdinal+i, spec.ClaimTemplates)
		} else {
			pods[i] = new(*pod)
			pods[i].Name = fmt.Sprint(w.meta.Name, "-", i)
		}
	}
	return pods
}
