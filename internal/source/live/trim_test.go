package live

import (
	"bytes"
	"os"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

var plain = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func randomPod(seed int64) *corev1.Pod {
	var pod corev1.Pod
	randfill.NewWithSeed(seed).NilChance(0.1).NumElements(1, 2).Fill(&pod)
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	return &pod
}

func encode(t testing.TB, object runtime.Object) []byte {
	t.Helper()
	data, err := runtime.Encode(plain, object)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t testing.TB, decoder runtime.Decoder, data []byte) runtime.Object {
	t.Helper()
	object, err := runtime.Decode(decoder, data)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestTrimmingDropsTheNamedFieldsAlone(t *testing.T) {
	for seed := range int64(50) {
		whole, want := randomPod(seed), randomPod(seed)
		want.ManagedFields = nil
		for _, containers := range [][]corev1.Container{want.Spec.Containers, want.Spec.InitContainers} {
			for i, c := range containers {
				containers[i] = corev1.Container{
					Name: c.Name, Ports: c.Ports, Resources: c.Resources, ResizePolicy: c.ResizePolicy, Stdin: c.Stdin, StdinOnce: c.StdinOnce, TTY: c.TTY,
					RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules, SecurityContext: c.SecurityContext,
					LivenessProbe: c.LivenessProbe, ReadinessProbe: c.ReadinessProbe, StartupProbe: c.StartupProbe, Lifecycle: c.Lifecycle,
				}
			}
		}
		want.Status.ContainerStatuses, want.Status.InitContainerStatuses = nil, nil
		for i := range want.Spec.Volumes {
			want.Spec.Volumes[i].Projected = nil
		}
		status := &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: "Failure", Message: "too old"}
		for sent, wanted := range map[runtime.Object]runtime.Object{whole: want, status: status} {
			got := decode(t, trimmingSerializer{plain}, encode(t, sent))
			if got.GetObjectKind().SetGroupVersionKind(sent.GetObjectKind().GroupVersionKind()); !bytes.Equal(encode(t, got), encode(t, wanted)) {
				t.Fatalf("seed %d: a %T came out as %v", seed, sent, got)
			}
		}
	}
}

// This fails when the model comes to read a field that is dropped.
func TestTrimmingLeavesTheModelTheSame(t *testing.T) {
	for seed := range int64(50) {
		data := encode(t, randomPod(seed))
		want := new(model.Converter).Convert(decode(t, plain, data))
		if got := new(model.Converter).Convert(decode(t, trimmingSerializer{plain}, data)); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestPodsThatShareASpecKeepWhatIsTheirOwn(t *testing.T) {
	var got, want []model.Object
	var trimmed, whole model.Converter
	for seed := range int64(30) {
		pod, own := randomPod(seed/10), randomPod(100+seed)
		pod.ObjectMeta, pod.Status = own.ObjectMeta, own.Status
		if seed%3 != 1 {
			pod.Spec.NodeName, pod.Spec.Hostname, pod.Spec.Volumes = own.Spec.NodeName, own.Spec.Hostname, own.Spec.Volumes
		} else {
			pod.Spec.NodeName, pod.Spec.Volumes = "", nil
		}
		data := encode(t, pod)
		got = append(got, trimmed.Convert(decode(t, trimmingSerializer{plain}, data)))
		want = append(want, whole.Convert(decode(t, plain, data)))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("pod %d: got %+v, want %+v", i, got[i], want[i])
		}
	}
}

func TestTrimmingDoesNotHideACutMessage(t *testing.T) {
	raw, err := randomPod(1).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	cut := &runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Raw: raw[:len(raw)-1]}
	if _, err := runtime.Decode(trimmingSerializer{plain}, encode(t, cut)); err == nil {
		t.Error("a pod without its last byte was decoded")
	}
}

// BenchmarkDecode shows what trimming gains on a pod that an API server stored, when the pod before it is of the same workload.
func BenchmarkDecode(b *testing.B) {
	text, err := os.ReadFile("testdata/pod.json")
	if err != nil {
		b.Fatal(err)
	}
	data := encode(b, decode(b, scheme.Codecs.UniversalDeserializer(), text))
	run := func(name string, decoder runtime.Decoder) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				decode(b, decoder, data)
			}
		})
	}
	run("trimmed", trimmingSerializer{plain})
	run("whole", plain)
}
