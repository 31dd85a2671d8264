package dump

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// Decode parses one object in JSON into the API type that model.Converter takes.
func Decode(raw []byte, kind schema.GroupKind) (any, error) {
	object := newObject(kind)
	return object, json.Unmarshal(raw, object, objectfile.AsKubernetes, json.MatchCaseInsensitiveNames(true))
}

var knownKinds = func() map[schema.GroupKind]*model.Kind {
	kinds := map[schema.GroupKind]*model.Kind{}
	for _, kind := range model.Kinds {
		kinds[kind.GroupVersionKind().GroupKind()] = kind
	}
	return kinds
}()

func newObject(kind schema.GroupKind) metav1.Object {
	if kind.String() == "Event" {
		return &corev1.Event{}
	}
	if known := knownKinds[kind]; known != nil {
		return known.Example.DeepCopyObject().(metav1.Object)
	}
	// Any other kind may own pods.
	return &metav1.PartialObjectMetadata{}
}

// unread is most of a dump, and has no bearing on where pods run.
var unread = json.JoinUnmarshalers(
	skip[[]metav1.ManagedFieldsEntry](), skip[[]corev1.EnvFromSource](),
	skip[[]corev1.VolumeMount](), skip[[]corev1.VolumeMountStatus](), skip[*corev1.ProjectedVolumeSource](),
	skip[corev1.ContainerState](), skip[*corev1.ContainerUser](), skip[[]corev1.PodIP](), skip[[]corev1.HostIP](),
	skip[[]corev1.ContainerImage](),
)

var (
	withEnv    = json.JoinOptions(objectfile.AsKubernetes, json.WithUnmarshalers(unread))
	withoutEnv = json.JoinOptions(objectfile.AsKubernetes, json.WithUnmarshalers(json.JoinUnmarshalers(unread, skip[[]corev1.EnvVar]())))
)

// decodeOptions reads env only of a workload's own template, for the Services that it names.
func decodeOptions(object metav1.Object) json.Options {
	switch object.(type) {
	case *appsv1.Deployment, *appsv1.StatefulSet:
		return withEnv
	}
	return withoutEnv
}

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *T) error {
		_, err := decoder.ReadValue()
		return err
	})
}
