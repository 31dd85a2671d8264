package rebalance

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// taintPrefix starts the key of the script's taints. Each run adds an ending of its own.
const taintPrefix = "spread-exporter/steer"

//go:embed script.sh.tmpl
var scriptText string

// Text from the cluster reaches the script only through word, as one argument, or through comment.
var script = template.Must(template.New("script").Funcs(template.FuncMap{
	"word":    func(value any) string { return terminal.Word(terminal.Safe(fmt.Sprint(value))) },
	"uid":     knownUID,
	"comment": terminal.Safe,
	"count":   terminal.Count,
}).Parse(scriptText))

// Script writes the steps as a POSIX shell script, for a person to read and run.
// It passes the flags on to the plugin, which it asks before each eviction.
func Script(steps []*Steps, flags []string) (string, error) {
	var text strings.Builder
	err := script.Execute(&text, struct {
		Steps       []*Steps
		Flags       []string
		TaintPrefix string
	}{steps, flags, taintPrefix})
	return text.String(), err
}

// Namespace is that of the group.
func (s *Steps) Namespace() string {
	return s.Group.Workloads[0].Namespace
}

// Names gives each workload of the group as TYPE/NAME.
func (s *Steps) Names() (names []string) {
	for _, w := range s.Group.Workloads {
		names = append(names, workloads.Name(w.Type, w.Name))
	}
	return names
}

// Title names the group's workloads.
func (s *Steps) Title() string {
	return terminal.Some(s.Names()) + " in " + s.Namespace()
}

// Scriptable says whether the pods have names that an API server would accept. A dump can hold any.
func (s *Steps) Scriptable() bool {
	faults := validation.IsDNS1123Label(s.Namespace())
	for _, stage := range s.Stages {
		for _, pod := range stage.Evict {
			faults = slices.Concat(faults, validation.IsDNS1123Subdomain(pod.Name), validation.IsDNS1123Subdomain(pod.Node))
		}
	}
	return len(faults) == 0
}

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// knownUID is empty for a UID that was stripped from a dump, or redacted.
func knownUID(pod *model.Pod) string {
	if !uuid.MatchString(string(pod.UID)) {
		return ""
	}
	return string(pod.UID)
}
