package live

import (
	"bytes"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// unread names fields of a protobuf message by their numbers, which Kubernetes never
// reuses. A nil entry is dropped whole, and any other is trimmed in turn.
type unread map[protowire.Number]unread

// unreadInPod is most of a pod. Decoding it, only to collect it as garbage, would
// slow the start.
var unreadInPod = unread{
	1: { // metadata
		17: nil, // managedFields
	},
	2: { // spec
		1:  {2: {26: nil}},    // volumes[].projected
		2:  unreadInContainer, // containers
		20: unreadInContainer, // initContainers
	},
	3: { // status
		8:  nil, // containerStatuses
		10: nil, // initContainerStatuses
	},
}

// unreadInContainer leaves its name, ports, resources, restartPolicy, and what Pod Security reads.
var unreadInContainer = unread{
	2: nil, 3: nil, 4: nil, 5: nil, // image, command, args, workingDir
	7: nil, 19: nil, // env, envFrom
	9: nil, 21: nil, // volumeMounts, volumeDevices
	13: nil, 20: nil, 14: nil, // terminationMessagePath and Policy, imagePullPolicy
}

// appendTrimmed leaves what is malformed for the decoder to report.
func (u unread) appendTrimmed(kept, message []byte) []byte {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return append(kept, message...)
		}
		switch inner, named := u[number]; {
		case !named || wireType != protowire.BytesType:
			kept = append(kept, message[:size]...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			start := len(kept) + tagSize
			kept = inner.appendTrimmed(append(kept, message[:tagSize]...), value)
			kept = slices.Insert(kept, start, protowire.AppendVarint(nil, uint64(len(kept)-start))...)
		}
		message = message[size:]
	}
	return kept
}

// The fields of a pod's spec that differ within a workload: volumes, nodeName and hostname.
var ownInSpec = []protowire.Number{1, 10, 16}

const podSpec protowire.Number = 2

// usualConditions is how many a running pod has.
const usualConditions = 5

// podDecoder decodes no more of a pod than the model reads without detail. A list brings the
// pods of a workload together, so it keeps the last spec, which the next pod can mostly share.
type podDecoder struct {
	trimmed, own, common, lastCommon []byte
	last                             corev1.PodSpec
}

var podDecoders = sync.Pool{New: func() any { return new(podDecoder) }}

func decodePod(message []byte) (*corev1.Pod, error) {
	d := podDecoders.Get().(*podDecoder)
	defer podDecoders.Put(d)
	d.trimmed = unreadInPod.appendTrimmed(d.trimmed[:0], message)
	d.own, d.common = split(d.own[:0], d.common[:0], field(d.trimmed, podSpec), ownInSpec)
	if !bytes.Equal(d.common, d.lastCommon) {
		var spec corev1.PodSpec
		if err := spec.Unmarshal(d.common); err != nil {
			return nil, err
		}
		d.last, d.lastCommon = spec, append(d.lastCommon[:0], d.common...)
	}
	// Unmarshal adds to what is there.
	pod := &corev1.Pod{Spec: d.last, Status: corev1.PodStatus{Conditions: make([]corev1.PodCondition, 0, usualConditions)}}
	if err := pod.Spec.Unmarshal(d.own); err != nil {
		return nil, err
	}
	d.own, d.common = split(d.own[:0], d.common[:0], d.trimmed, []protowire.Number{podSpec})
	return pod, pod.Unmarshal(d.common)
}

// split appends the fields with those numbers to named, and the rest, with anything malformed, to others.
func split(named, others, message []byte, numbers []protowire.Number) (_, _ []byte) {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		switch {
		case size < 0:
			return named, append(others, message...)
		case slices.Contains(numbers, number):
			named = append(named, message[:size]...)
		default:
			others = append(others, message[:size]...)
		}
		message = message[size:]
	}
	return named, others
}

// field gives the bytes of a message's field, or nil if it has none that is whole.
func field(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			return value
		}
		message = message[size:]
	}
	return nil
}
