package lint

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// maxPods is the most that Kubernetes supports in one cluster.
const maxPods = 150_000

type workload struct {
	*object
	spec workloadSpec
	// template is in another object for a Rollout with a workloadRef.
	template field

	// replicas is how many pods it would have at once. An autoscaler may take that from fewest to most.
	replicas, fewest, most int
	// unsized says that replicas is only the default, which an autoscaler that lint cannot see may overrule.
	unsized bool
	// invalid says that the API server would refuse it.
	invalid bool

	// owner is the workload in the model, and sample a pod of its template.
	owner  *model.Owner
	sample *model.Pod
	// placement is set against a cluster, for one that is valid.
	placement *Placement
}

// workloadSpec has the fields of all three kinds.
type workloadSpec struct {
	appsv1.StatefulSetSpec
	Strategy struct {
		appsv1.DeploymentStrategy
		Canary    *canary   `json:"canary"`
		BlueGreen argoRules `json:"blueGreen"`
	} `json:"strategy"`
	WorkloadRef             *autoscalingv1.CrossVersionObjectReference `json:"workloadRef"`
	ProgressDeadlineSeconds *int32                                     `json:"progressDeadlineSeconds"`
}

// argoRules is what both of Argo's strategies have.
type argoRules struct {
	AntiAffinity struct {
		Required *struct{} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"antiAffinity"`
}

type canary struct {
	appsv1.RollingUpdateDeployment
	argoRules
	TrafficRouting     *struct{} `json:"trafficRouting"`
	DynamicStableScale bool      `json:"dynamicStableScale"`
	Steps              []struct {
		SetWeight      *int         `json:"setWeight"`
		SetCanaryScale *canaryScale `json:"setCanaryScale"`
	} `json:"steps"`
}

// canaryScale sets the number of new pods apart from their traffic, until a later step has them match it again.
type canaryScale struct {
	Weight             int  `json:"weight"`
	Replicas           int  `json:"replicas"`
	MatchTrafficWeight bool `json:"matchTrafficWeight"`
}

func (w *workload) podSpec() *corev1.PodSpec {
	return &w.spec.Template.Spec
}

func (w *workload) constraints() field {
	return w.template.at("spec", "topologySpreadConstraints")
}

func (w *workload) reference() model.Reference {
	return model.Reference{Group: w.Kind.Group, Kind: w.Kind.Kind, Name: w.meta.Name, UID: w.meta.UID}
}

// name is as the analysis has it.
func (w *workload) name() model.Workload {
	name, _ := (&model.Template{Namespace: w.meta.Namespace, Controller: w.reference()}).Workload(nil)
	return name
}

func (w *workload) revisionLabel() string {
	return model.RevisionLabelOf(w.Kind.Kind)
}

// rollingUpdate finds the settings of a gradual rollout. It is nil for any other strategy.
func (w *workload) rollingUpdate() (*appsv1.RollingUpdateDeployment, field) {
	strategy, at := w.spec.Strategy, w.at("spec", "strategy")
	switch {
	case w.Kind.Kind == deployment && strategy.Type != appsv1.RecreateDeploymentStrategyType:
		return cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{}), at.at("rollingUpdate")
	case strategy.Canary != nil && strategy.Canary.TrafficRouting == nil:
		return &strategy.Canary.RollingUpdateDeployment, at.at("canary")
	}
	return nil, at
}

// surges says whether a rollout makes new pods while all the old are there.
func (w *workload) surges() bool {
	strategy := w.owner.Detail.Strategy
	surge, _ := strategy.Pace(w.most)
	return w.Kind.Kind != statefulSet && strategy.Type != model.Recreate && surge > 0
}

func (a *autoscaler) target() identity {
	return identity{a.spec.ScaleTargetRef.Kind, a.meta.Namespace, a.spec.ScaleTargetRef.Name}
}

// size works out each workload's replicas. One that names none keeps those that it has.
func (l *linter) size() error {
	type bounds struct {
		fewest, most int
		// wakes says that it scales up from zero, which an HPA leaves alone.
		wakes bool
	}
	limits := map[identity]bounds{}
	for _, a := range l.before.Autoscalers {
		limits[identity{a.TargetKind, a.Namespace, a.TargetName}] = bounds{fewest: a.Min, most: a.Max}
	}
	for _, a := range l.autoscalers {
		limits[a.target()] = bounds{int(ptr.Deref(a.spec.MinReplicas, 1)), int(a.spec.MaxReplicas), a.Kind.Kind == scaledObject}
	}
	running := map[model.Workload]int{}
	for _, w := range l.analysis.Workloads {
		running[w.Workload] = w.Replicas
	}
	total := 0
	for _, w := range l.workloads {
		limit, scaled := limits[w.identity()]
		w.replicas = max(int(ptr.Deref(w.spec.Replicas, 1)), 0)
		present, runs := running[w.name()]
		if runs && w.spec.Replicas == nil {
			w.replicas = present
		}
		w.unsized = w.spec.Replicas == nil && !runs && !scaled
		w.fewest, w.most = w.replicas, w.replicas
		if scaled && (w.replicas > 0 || limit.wakes) {
			w.fewest = max(limit.fewest, 1)
			w.most = max(limit.most, w.fewest)
			w.replicas = min(max(w.replicas, w.fewest), w.most)
		}
		if total += w.replicas; total > maxPods {
			return fmt.Errorf("with the %s %q, the manifests ask for more than the limit of %d pods", w.Kind.Kind,
				w.meta.Name, maxPods)
		}
	}
	return nil
}
