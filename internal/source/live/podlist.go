package live

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// podListStart runs up to the length of the list within its envelope.
const podListStart = magic + "\n\x0d\n\x02v1\x12\x07PodList\x12"

// The fields of a PodList.
const (
	listMetadata protowire.Number = 1
	listItems    protowire.Number = 2
)

// eachPod lists pods and decodes them as they arrive. client-go would first hold the whole
// answer, which is a gigabyte for the largest cluster.
func (c *clients) eachPod(
	ctx context.Context, namespace string, options metav1.ListOptions, keep func(runtime.Object),
) (metav1.ListInterface, error) {
	body, err := c.whole.Get().Namespace(namespace).Resource("pods").VersionedParams(&options, metav1.ParameterCodec).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return decodePodList(bufio.NewReaderSize(body, 64<<10), keep)
}

func decodePodList(answer *bufio.Reader, keep func(runtime.Object)) (metav1.ListInterface, error) {
	if start, _ := answer.Peek(len(podListStart)); string(start) != podListStart {
		// Some proxies speak only JSON.
		return decodeAtOnce(answer, keep)
	}
	_, _ = answer.Discard(len(podListStart))
	left, err := binary.ReadUvarint(answer)
	if err != nil {
		return nil, fmt.Errorf("the list is cut short: %w", err)
	}
	var position metav1.ListMeta
	var value bytes.Buffer
	for left > 0 {
		number, size, err := readField(answer, &value)
		if err != nil {
			return nil, fmt.Errorf("the list is cut short: %w", err)
		}
		left -= min(size, left)
		switch number {
		case listMetadata:
			err = position.Unmarshal(value.Bytes())
		case listItems:
			var pod *corev1.Pod
			if pod, err = decodePod(value.Bytes()); err == nil {
				keep(pod)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return &position, nil
}

// readField reads a field that has a length, as all of a list's do. The size includes its tag and length.
func readField(from *bufio.Reader, value *bytes.Buffer) (number protowire.Number, size uint64, err error) {
	tag, err := binary.ReadUvarint(from)
	if err != nil {
		return 0, 0, err
	}
	length, err := binary.ReadUvarint(from)
	if err != nil {
		return 0, 0, err
	}
	value.Reset()
	_, err = io.CopyN(value, from, int64(length))
	number, _ = protowire.DecodeTag(tag)
	return number, uint64(protowire.SizeVarint(tag) + protowire.SizeBytes(value.Len())), err
}

func decodeAtOnce(answer io.Reader, keep func(runtime.Object)) (metav1.ListInterface, error) {
	data, err := io.ReadAll(answer)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := runtime.DecodeInto(codecs.UniversalDeserializer(), data, &pods); err != nil {
		return nil, err
	}
	if pods.ResourceVersion == "" {
		return nil, errors.New("the list is cut short: it has no resourceVersion")
	}
	return eachOf(&pods, keep)
}
