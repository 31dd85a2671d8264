package compat

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/internal/view/summary"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

// outputs are what each command prints under -o json. A new command joins them before its first release.
var outputs = map[string]any{
	"list":              report.Overview{},
	"explain":           report.Explanation{},
	"check":             report.Check{},
	"plan":              plan.Plan{},
	"plan --policy":     descheduler.Review{},
	"drill":             drill.Record{},
	"drill .comparison": drill.Comparison{},
	"whatif":            whatif.Report{},
	"lint":              lint.Result{},
	"report":            summary.Report{},
}

func jsonFields(outputs map[string]any) surface {
	s := surface{}
	for command, value := range outputs {
		addJSON(s, command+" ", reflect.TypeOf(value))
		delete(s, command+" ")
	}
	return s
}

func addJSON(s surface, path string, t reflect.Type) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		addJSON(s, path, t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		s.add(path, t.String())
	case kind == reflect.Slice:
		s.add(path, "array")
		addJSON(s, path+"[]", t.Elem())
	case kind == reflect.Map:
		s.add(path, "object")
		addJSON(s, path+".*", t.Elem())
	case kind == reflect.Struct:
		s.add(path, "object")
		for field := range t.Fields() {
			addField(s, path, field)
		}
	case reflect.Int <= kind && kind <= reflect.Uint64:
		s.add(path, "integer")
	default:
		s.add(path, kind.String())
	}
}

func addField(s surface, parent string, field reflect.StructField) {
	tag := strings.Split(field.Tag.Get("json"), ",")
	switch {
	case tag[0] == "" && field.Anonymous:
		addJSON(s, parent, field.Type)
	case tag[0] != "-" && field.IsExported():
		path := parent + "." + cmp.Or(tag[0], field.Name)
		addJSON(s, path, field.Type)
		omitted := slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero")
		if !omitted {
			s.add(path, "always")
		}
		if omitted || field.Type.Kind() != reflect.Pointer {
			s.add(path, "not nullable")
		}
	}
}
