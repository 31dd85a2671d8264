package main

import (
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// followUp spells the command that a text ends with. It reads the same cluster as this one, in the same way.
type followUp struct {
	cmd    *cobra.Command
	source *source
}

func (f followUp) run(words ...string) string {
	for _, file := range f.source.files {
		words = append(words, "-f", terminal.Word(file))
	}
	return strings.Join(slices.Concat([]string{"kubectl spread"}, words, f.repeated("kubeconfig", "context"), f.repeated(analysisFlags...)), " ")
}

// repeated spells for a shell those of the flags that were given.
func (f followUp) repeated(names ...string) (words []string) {
	for _, flag := range changedFlags(f.cmd.Flags(), names...) {
		name, value, _ := strings.Cut(flag, "=")
		words = append(words, name+"="+terminal.Word(value))
	}
	return words
}

// on is about one workload.
func (f followUp) on(verb string, w report.Subject) string {
	return f.run(verb, "-n", terminal.Word(w.Namespace), terminal.Word(workloads.Name(w.Type, w.Name)))
}

// onSame is about the workloads that this command chose.
func (f followUp) onSame(names []string, words ...string) string {
	for _, name := range names {
		words = append(words, terminal.Word(name))
	}
	if f.source.allNamespaces {
		words = append(words, "-A")
	} else if namespace := *f.source.kube.Namespace; namespace != "" {
		words = append(words, "-n", terminal.Word(namespace))
	}
	if f.source.selector != "" {
		words = append(words, "-l", terminal.Word(f.source.selector))
	}
	if f.source.inheritLabels {
		words = append(words, "--inherit-labels")
	}
	return f.run(words...)
}

func (f followUp) afterList(overview report.Overview, names []string) string {
	switch {
	case len(overview.Workloads) == 0:
		return ""
	case overview.Outage != nil && len(overview.Outage.Stuck) > 0:
		return f.on("explain", overview.Outage.Stuck[0].Workloads[0])
	case overview.Workloads[0].Level != catalog.LevelNone:
		return f.on("explain", overview.Workloads[0].Subject())
	}
	return f.onSame(names, "whatif")
}

func (f followUp) afterExplain(e report.Explanation) string {
	switch {
	case e.Missing != nil || e.Workload.Pods.Ready == 0:
		return f.run("-A", "--level", "risk")
	case e.Workload.Cause == catalog.SkewMovable:
		return f.on("plan", e.Workload.Subject())
	}
	return f.on("whatif", e.Workload.Subject())
}

func (f followUp) afterCheck(check report.Check, names []string) string {
	problems := slices.Concat(check.Failures, check.Doubts, check.Notes)
	if i := slices.IndexFunc(problems, func(p report.Problem) bool { return p.Type != "" }); i >= 0 {
		return f.on("explain", report.Subject{Namespace: problems[i].Namespace, Name: problems[i].Name, Type: problems[i].Type})
	}
	if check.Outcome != report.Clean {
		return f.onSame(nil)
	}
	return f.onSame(names, "whatif")
}

// afterWhatif leads from harm to the changes that prevent it, and from none to a drill, which puts that to the test.
func (f followUp) afterWhatif(answer *whatif.Report, names []string) string {
	for _, s := range answer.Scenarios {
		stays := func(w *forecast.Workload) bool { return w.Impact.Severe() || !w.Recovers() || w.Held > 0 }
		harmed := s.Harmed()
		switch i := slices.IndexFunc(harmed, stays); {
		case i < 0:
		case s.Zone != "" && s.Mode != catalog.ModeDrained:
			return f.onSame(names, slices.Concat([]string{"fix"}, f.repeated("pool-label", "pool-max"))...)
		case harmed[i].Subject != nil:
			return f.on("explain", report.Subject{Namespace: harmed[i].Namespace, Name: harmed[i].Name, Type: harmed[i].Type})
		}
	}
	return "kubectl spread drill --help"
}
