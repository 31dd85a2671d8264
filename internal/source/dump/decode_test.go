package dump

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// filler gives every field a value that survives JSON. Its words are also keys that are not read.
func filler(seed int64) *randfill.Filler {
	words := []string{
		"a",
		"b",
		"env",
		"uid",
		"spec",
		"metadata",
		"containers:\n- env: b\nmetadata:\n  uid: c\n",
		strings.Repeat("env: ", 40),
	}
	return randfill.NewWithSeed(seed).NilChance(0.1).NumElements(1, 2).Funcs(
		func(s *string, c randfill.Continue) { *s = words[c.Intn(len(words))] },
		func(set *map[string]string, c randfill.Continue) {
			*set = map[string]string{words[c.Intn(6)]: words[c.Intn(len(words))]}
		},
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(99), resource.DecimalSI)
		},
		func(v *intstr.IntOrString, c randfill.Continue) { *v = intstr.FromInt32(c.Int31n(9)) },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(phase *corev1.PodPhase, _ randfill.Continue) { *phase = corev1.PodRunning },
	)
}

func TestWhatIsPassedOverDoesNotReachTheModel(t *testing.T) {
	alike := cmp.Options{
		cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true }),
		cmpopts.SortSlices(func(a, b model.Request) bool { return a.Resource < b.Resource }),
	}
	for _, name := range []string{
		"Pod", "Node", "Namespace", "PersistentVolume", "PodDisruptionBudget.policy", "Deployment.apps", "StatefulSet.apps",
		"ReplicaSet.apps", "HorizontalPodAutoscaler.autoscaling",
	} {
		kind := schema.ParseGroupKind(name)
		for seed := range int64(8) {
			filled := newObject(kind)
			filler(seed).Fill(filled)
			filled.(interface{ GetObjectKind() schema.ObjectKind }).GetObjectKind().SetGroupVersionKind(kind.WithVersion("v1"))
			text := must(json.Marshal(filled))
			whole := newObject(kind)
			if err := json.Unmarshal(text, whole); err != nil {
				t.Fatal(err)
			}
			newOwners().identify(kind, whole)
			want := (&model.Converter{Detail: true}).Convert(whole)

			for _, saved := range []string{string(text), asYAML(text), asKYAML(text)} {
				less := newObject(kind)
				options := objectfile.Options{Stdin: strings.NewReader(saved)}
				err := objectfile.Read([]string{"-"}, options,
					func(o objectfile.Object) error { return o.Decode(less, withoutEnv) })
				if err != nil {
					t.Fatal(err)
				}
				newOwners().identify(kind, less)
				if diff := cmp.Diff(want, (&model.Converter{Detail: true}).Convert(less), alike); diff != "" {
					t.Fatalf("%s, seed %d, as %.12q:\n%s", name, seed, saved, diff)
				}
			}
		}
	}
}
