package plan

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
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
	"names":   namesOf,
	"title":   func(g rebalance.Group) string { return terminal.Some(namesOf(g)) + " in " + g[0].Namespace },
	"count":   terminal.Count,
}).Parse(scriptText))

// Steps writes the moves by hand as a POSIX shell script, for a person to read and run.
func (p *Plan) Steps() (string, error) {
	var text strings.Builder
	err := script.Execute(&text, struct {
		Steps       []*rebalance.Steps
		Flags       []string
		TaintPrefix string
	}{p.advice.Steps, p.flags, taintPrefix})
	return text.String(), err
}

// HasSteps says whether that script moves any pod.
func (p *Plan) HasSteps() bool {
	return len(p.advice.Steps) > 0
}

// namesOf gives each workload as TYPE/NAME.
func namesOf(group rebalance.Group) (names []string) {
	for _, w := range group {
		names = append(names, workloads.Name(w.Type, w.Name))
	}
	return names
}

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// knownUID is empty for a UID that was stripped from a dump, or redacted.
func knownUID(pod *model.Pod) string {
	if !uuid.MatchString(string(pod.UID)) {
		return ""
	}
	return string(pod.UID)
}
