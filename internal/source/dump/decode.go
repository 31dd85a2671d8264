package dump

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// Decode parses one object in JSON into the API type that model.Converter takes.
func Decode(raw []byte, kind schema.GroupKind) (any, error) {
	object := newObject(kind)
	return object, json.Unmarshal(raw, object, objectfile.AsKubernetes, json.MatchCaseInsensitiveNames(true))
}

func newObject(kind schema.GroupKind) metav1.Object {
	switch kind.String() {
	case "Pod":
		return &corev1.Pod{}
	case "Node":
		return &corev1.Node{}
	case "Namespace":
		return &corev1.Namespace{}
	case "PersistentVolume":
		return &corev1.PersistentVolume{}
	case "Event":
		return &corev1.Event{}
	case "PodDisruptionBudget.policy":
		return &policyv1.PodDisruptionBudget{}
	case "Deployment.apps":
		return &appsv1.Deployment{}
	case "StatefulSet.apps":
		return &appsv1.StatefulSet{}
	case "HorizontalPodAutoscaler.autoscaling":
		return &autoscalingv2.HorizontalPodAutoscaler{}
	}
	// Any other kind may own pods.
	return &metav1.PartialObjectMetadata{}
}

// decodeLess passes over most of a dump, which has no bearing on placement.
var decodeLess = json.JoinOptions(objectfile.AsKubernetes, json.WithUnmarshalers(json.JoinUnmarshalers(
	skip[[]metav1.ManagedFieldsEntry](), skip[[]corev1.EnvVar](), skip[[]corev1.EnvFromSource](), skip[*corev1.Lifecycle](),
	skip[*corev1.Probe](), skip[*corev1.SecurityContext](), skip[*corev1.PodSecurityContext](),
	skip[[]corev1.VolumeMount](), skip[[]corev1.VolumeMountStatus](), skip[*corev1.ProjectedVolumeSource](),
	skip[corev1.ContainerState](), skip[*corev1.ContainerUser](), skip[[]corev1.PodIP](), skip[[]corev1.HostIP](),
	skip[[]corev1.ContainerImage](),
)))

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *T) error {
		_, err := decoder.ReadValue()
		return err
	})
}
