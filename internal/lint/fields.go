package lint

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// field is a place in an object.
type field struct {
	object *object
	path   []string
}

func (o *object) at(path ...string) field { return field{o, path} }

func (f field) at(path ...string) field { return field{f.object, slices.Concat(f.path, path)} }
func (f field) item(i int) field        { return f.at(strconv.Itoa(i)) }
func (f field) String() string          { return strings.Join(f.path, ".") }

const inPodSpec = "spec.template.spec, beside containers"

// homes says where each field belongs that decides how many pods run, and where.
var homes = map[string]string{
	"topologySpreadConstraints": inPodSpec, "affinity": inPodSpec, "nodeSelector": inPodSpec, "tolerations": inPodSpec,
	"priorityClassName": inPodSpec, "nodeAffinity": "affinity", "podAffinity": "affinity", "podAntiAffinity": "affinity",
	"replicas": "a workload's spec", "selector": "spec", "strategy": "a Deployment's spec", "updateStrategy": "a StatefulSet's spec",
	"rollingUpdate": "strategy or updateStrategy", "maxSurge": "a Deployment's strategy.rollingUpdate",
	"maxUnavailable": "rollingUpdate, or a budget's spec", "minAvailable": "a budget's spec",
}

// unknownFields finds the keys that the API type lacks. kubectl refuses them, and other clients have them dropped.
func unknownFields(at field, value jsontext.Value, of reflect.Type) []fault {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	var faults []fault
	var items []jsontext.Value
	var members map[string]jsontext.Value
	switch {
	case of.Kind() == reflect.Slice && json.Unmarshal(value, &items, objectfile.AsKubernetes) == nil:
		for i, item := range items {
			faults = append(faults, unknownFields(at.item(i), item, of.Elem())...)
		}
	case of.Kind() == reflect.Struct && of != reflect.TypeFor[metav1.FieldsV1]() &&
		json.Unmarshal(value, &members, objectfile.AsKubernetes) == nil:
		known := fieldsOf(of)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if known[key] != nil {
				faults = append(faults, unknownFields(at.at(key), members[key], known[key])...)
			} else {
				faults = append(faults, unknownField(at, key, known))
			}
		}
	}
	return faults
}

func fieldsOf(of reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for f := range of.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous && f.Type.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(f.Type))
		}
	}
	return fields
}

func unknownField(parent field, key string, known map[string]reflect.Type) fault {
	f := fault{at: parent.at(key), message: fmt.Sprintf("There is no field %q under %s.", key, cmp.Or(parent.String(), "the object"))}
	names := slices.Sorted(maps.Keys(known))
	placesPods := slices.ContainsFunc(parent.path, func(step string) bool { return homes[step] != "" })
	switch meant := nearest(key, names); {
	case meant != "":
		f.fix = "Write " + meant + "."
	case known["matchLabels"] != nil:
		f.fix = "Put labels under matchLabels."
	case homes[key] != "":
		f.fix = "Move it to " + homes[key] + "."
	case placesPods || len(parent.path) < 2 && parent.object.Kind.Kind == disruptionBudget:
		f.fix = "The fields there are " + strings.Join(names, ", ") + "."
	default:
		f.severity, f.fix = Advice, "Move or remove it, unless it is of a newer Kubernetes than this program knows."
	}
	return f
}
