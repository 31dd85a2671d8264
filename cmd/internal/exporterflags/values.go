package exporterflags

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	commonmodel "github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// duration takes Prometheus's units, so 7d works.
type duration struct {
	name  string
	value *time.Duration
}

func durationFlag(app *kingpin.Application, name, help, preset string, value *time.Duration) *kingpin.FlagClause {
	flag := app.Flag(name, help).Default(preset)
	flag.SetValue(duration{name, value})
	return flag
}

func (d duration) Set(text string) error {
	if err := (*commonmodel.Duration)(d.value).Set(text); err != nil {
		return fmt.Errorf("--%s: %w", d.name, err)
	}
	return nil
}

func (d duration) String() string { return commonmodel.Duration(*d.value).String() }

// list is a flag that takes values apart by commas, and may be repeated.
type list struct {
	name   string
	values *[]string
	faults func(string) []string
}

func listFlag(app *kingpin.Application, name, help string, values *[]string, faults func(string) []string) {
	app.Flag(name, help).PlaceHolder("A,B").SetValue(list{name, values, faults})
}

func (l list) Set(text string) error {
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value == "" || slices.Contains(*l.values, value) {
			continue
		}
		if faults := l.faults(value); len(faults) > 0 {
			return fmt.Errorf("--%s: %q is not valid: %s", l.name, value, faults[0])
		}
		*l.values = append(*l.values, value)
	}
	return nil
}

func (l list) String() string   { return strings.Join(*l.values, ",") }
func (list) IsCumulative() bool { return true }

func taintPattern(pattern string) []string {
	if prefix, open := strings.CutSuffix(pattern, "*"); open {
		pattern = prefix + "x"
	}
	return validation.IsQualifiedName(pattern)
}

func qualifiedResource(resource string) []string {
	if gvr, _ := schema.ParseResourceArg(resource); gvr == nil || !strings.HasPrefix(gvr.Version, "v") {
		return []string{"write it as resource.version.group"}
	}
	return nil
}
