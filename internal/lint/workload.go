package lint

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rollout"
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
}

// workloadSpec has the fields of all three kinds.
type workloadSpec struct {
	Replicas *int32                 `json:"replicas"`
	Selector *metav1.LabelSelector  `json:"selector"`
	Template corev1.PodTemplateSpec `json:"template"`
	Strategy struct {
		appsv1.DeploymentStrategy
		Canary    *canary   `json:"canary"`
		BlueGreen *struct{} `json:"blueGreen"`
	} `json:"strategy"`

	VolumeClaimTemplates []metav1.PartialObjectMetadata             `json:"volumeClaimTemplates"`
	PodManagementPolicy  appsv1.PodManagementPolicyType             `json:"podManagementPolicy"`
	Ordinals             appsv1.StatefulSetOrdinals                 `json:"ordinals"`
	WorkloadRef          *autoscalingv1.CrossVersionObjectReference `json:"workloadRef"`

	// These are only validated.
	UpdateStrategy          appsv1.StatefulSetUpdateStrategy                       `json:"updateStrategy"`
	Retention               appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy"`
	ServiceName             string                                                 `json:"serviceName"`
	MinReadySeconds         int32                                                  `json:"minReadySeconds"`
	RevisionHistoryLimit    int32                                                  `json:"revisionHistoryLimit"`
	ProgressDeadlineSeconds *int32                                                 `json:"progressDeadlineSeconds"`
}

type canary struct {
	appsv1.RollingUpdateDeployment
	TrafficRouting     *struct{} `json:"trafficRouting"`
	DynamicStableScale bool      `json:"dynamicStableScale"`
}

func (w *workload) podSpec() *corev1.PodSpec {
	return &w.spec.Template.Spec
}

func (w *workload) constraints() field {
	return w.template.at("spec", "topologySpreadConstraints")
}

// name is as the analysis has it.
func (w *workload) name() model.Workload {
	controller := model.Reference{Group: w.Kind.Group, Kind: w.Kind.Kind, Name: w.meta.Name}
	name, _ := (&model.Template{Namespace: w.meta.Namespace, Controller: controller}).Workload(nil)
	return name
}

func (w *workload) revisionLabel() string {
	switch w.Kind.Kind {
	case statefulSet:
		return appsv1.ControllerRevisionHashLabelKey
	case argoRollout:
		return "rollouts-pod-template-hash"
	}
	return appsv1.DefaultDeploymentUniqueLabelKey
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

func (w *workload) pace(replicas int) rollout.Pace {
	update, _ := w.rollingUpdate()
	switch canary := w.spec.Strategy.Canary; {
	case w.Kind.Kind == statefulSet:
		return rollout.Pace{Unavailable: 1}
	case update == nil && w.Kind.Kind == deployment:
		return rollout.Pace{Unavailable: replicas}
	case update == nil && canary != nil && canary.DynamicStableScale:
		// The steps decide how far it overlaps, and one pod is the least.
		return rollout.Pace{Surge: 1}
	case update == nil:
		// Blue-green, and a canary behind a router, keep the whole old revision to the end.
		return rollout.Pace{Surge: replicas}
	}
	return rollout.PaceOf(model.Strategy{MaxSurge: update.MaxSurge, MaxUnavailable: update.MaxUnavailable}, replicas)
}

func (a *autoscaler) target() identity {
	return identity{a.spec.ScaleTargetRef.Kind, a.meta.Namespace, a.spec.ScaleTargetRef.Name}
}

// size works out each workload's replicas. One that names none keeps those that it has.
func (l *linter) size(base *base) error {
	type bounds struct {
		fewest, most int
		// wakes says that it scales up from zero, which an HPA leaves alone.
		wakes bool
	}
	limits := map[identity]bounds{}
	for _, a := range base.Autoscalers {
		limits[identity{a.TargetKind, a.Namespace, a.TargetName}] = bounds{fewest: a.Min, most: a.Max}
	}
	for _, a := range l.autoscalers {
		limits[a.target()] = bounds{int(ptr.Deref(a.spec.MinReplicas, 1)), int(a.spec.MaxReplicas), a.Kind.Kind == scaledObject}
	}
	total := 0
	for _, w := range l.workloads {
		limit, scaled := limits[w.identity()]
		w.replicas = max(int(ptr.Deref(w.spec.Replicas, 1)), 0)
		running := base.workloads[w.name()]
		if running != nil && w.spec.Replicas == nil {
			w.replicas = running.Replicas
		}
		w.unsized = w.spec.Replicas == nil && running == nil && !scaled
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
