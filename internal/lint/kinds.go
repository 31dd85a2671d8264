package lint

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// The kinds that lint reads.
const (
	deployment       = "Deployment"
	statefulSet      = "StatefulSet"
	argoRollout      = "Rollout"
	disruptionBudget = "PodDisruptionBudget"
	hpa              = "HorizontalPodAutoscaler"
	scaledObject     = "ScaledObject"
)

var (
	// apiVersions has the one to write for each kind.
	apiVersions = map[string]schema.GroupVersion{
		deployment: appsv1.SchemeGroupVersion, statefulSet: appsv1.SchemeGroupVersion,
		disruptionBudget: policyv1.SchemeGroupVersion, hpa: autoscalingv2.SchemeGroupVersion,
		argoRollout: {Group: "argoproj.io", Version: "v1alpha1"}, scaledObject: {Group: "keda.sh", Version: "v1alpha1"},
	}
	kindNames = slices.Sorted(maps.Keys(apiVersions))

	// served has the fields of each version that a cluster takes.
	served = map[string]reflect.Type{
		"apps/v1 Deployment":                     reflect.TypeFor[appsv1.Deployment](),
		"apps/v1 StatefulSet":                    reflect.TypeFor[appsv1.StatefulSet](),
		"policy/v1 PodDisruptionBudget":          reflect.TypeFor[policyv1.PodDisruptionBudget](),
		"autoscaling/v1 HorizontalPodAutoscaler": reflect.TypeFor[autoscalingv1.HorizontalPodAutoscaler](),
		"autoscaling/v2 HorizontalPodAutoscaler": reflect.TypeFor[autoscalingv2.HorizontalPodAutoscaler](),
		"argoproj.io/v1alpha1 Rollout":           reflect.TypeFor[rolloutFields](),
		"keda.sh/v1alpha1 ScaledObject":          reflect.TypeFor[any](),
	}
)

// rolloutFields leaves Argo's own fields unchecked.
type rolloutFields struct {
	metav1.PartialObjectMetadata
	Spec struct {
		appsv1.DeploymentSpec
		Strategy              any `json:"strategy"`
		Analysis              any `json:"analysis"`
		WorkloadRef           any `json:"workloadRef"`
		RollbackWindow        any `json:"rollbackWindow"`
		RestartAt             any `json:"restartAt"`
		ProgressDeadlineAbort any `json:"progressDeadlineAbort"`
	} `json:"spec"`
	Status any `json:"status"`
}

// builtIn says whether only Kubernetes itself may use the group.
func builtIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix("."+group, ".k8s.io") || strings.HasSuffix("."+group, ".kubernetes.io")
}

// meantKind keeps a slip in kind or apiVersion from passing for a kind to skip. It is empty for one that lint does not read.
func meantKind(written schema.GroupVersionKind) schema.GroupVersionKind {
	kind := nearest(written.Kind, kindNames)
	version := apiVersions[kind]
	if kind == "" || !builtIn(written.Group) && nearest(written.Group, []string{version.Group}) == "" {
		return schema.GroupVersionKind{}
	}
	return version.WithKind(kind)
}

// invalidFields holds the object's kind, and the names of its fields, to those that a cluster has.
func (o *object) invalidFields() []fault {
	if fields := served[o.written.GroupVersion().String()+" "+o.written.Kind]; fields != nil {
		return unknownFields(o.at(), o.JSON, fields)
	}
	f := fault{
		at:      o.at("kind"),
		message: fmt.Sprintf("No supported cluster has the kind %q in apiVersion %q.", o.written.Kind, o.written.GroupVersion()),
		fix:     fmt.Sprintf("Write %s and %s.", o.Kind.Kind, o.Kind.GroupVersion()),
	}
	if o.written.Kind == o.Kind.Kind {
		f.at = o.at("apiVersion")
	}
	if o.Template != "" {
		f.fix += " If the chart asks the cluster which to use, give helm template --api-versions."
	}
	return []fault{f}
}

var (
	// podless are the endings of custom kinds that only configure something.
	podless     = regexp.MustCompile(`(Monitor|Rule|Route|Policy|Secret|Certificate|Issuer|Binding|Class|Authentication)$`)
	constraints = regexp.MustCompile(`"topologySpreadConstraints"\s*:\s*\[`)
)

// mayRunPods is for a kind that lint does not read. It leaves out those that nobody asks to spread, such as a plain Job.
func mayRunPods(saved objectfile.Object) bool {
	kind := saved.Kind.Kind
	return kind == "ReplicaSet" || kind == "ReplicationController" || constraints.Match(saved.JSON) ||
		!builtIn(saved.Kind.Group) && !podless.MatchString(kind)
}
