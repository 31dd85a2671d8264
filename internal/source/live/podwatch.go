package live

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An answer is this magic number and an envelope, which has the object's type and then the object.
const (
	magic    = "k8s\x00"
	podStart = magic + "\n\x09\n\x02v1\x12\x03Pod"
)

// The fields of an envelope, a WatchEvent and a RawExtension.
const (
	envelopeObject protowire.Number = 2
	eventType      protowire.Number = 1
	eventObject    protowire.Number = 2
	extensionRaw   protowire.Number = 1
)

// trimmingSerializer is a protobuf serializer that does not decode unread fields.
type trimmingSerializer struct {
	runtime.Serializer
}

func (s trimmingSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if into == nil && bytes.HasPrefix(data, []byte(podStart)) {
		if message := field(data[len(magic):], envelopeObject); message != nil {
			pod, err := decodePod(message)
			return pod, new(corev1.SchemeGroupVersion.WithKind("Pod")), err
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

// eventSerializer leaves an event's object in the frame. client-go decodes it before it reads the next, so a copy is waste.
type eventSerializer struct {
	runtime.Serializer
}

func (s eventSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	event, isEvent := into.(*metav1.WatchEvent)
	object := field(field(data, eventObject), extensionRaw)
	if !isEvent || object == nil {
		return s.Serializer.Decode(data, defaults, into)
	}
	event.Type, event.Object.Raw = string(field(data, eventType)), object
	return event, defaults, nil
}

type trimmingCodecs struct {
	runtime.NegotiatedSerializer
}

func (c trimmingCodecs) SupportedMediaTypes() []runtime.SerializerInfo {
	infos := slices.Clone(c.NegotiatedSerializer.SupportedMediaTypes())
	for i, info := range infos {
		if info.MediaType == runtime.ContentTypeProtobuf {
			stream := *info.StreamSerializer
			stream.Serializer = eventSerializer{stream.Serializer}
			infos[i].Serializer, infos[i].StreamSerializer = trimmingSerializer{info.Serializer}, &stream
		}
	}
	return infos
}
