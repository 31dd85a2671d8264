package main

import (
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
	for _, flag := range changedFlags(f.cmd.Flags(), slices.Concat([]string{"kubeconfig", "context"}, analysisFlags)...) {
		name, value, _ := strings.Cut(flag, "=")
		words = append(words, name+"="+terminal.Word(value))
	}
	return strings.Join(append([]string{"kubectl spread"}, words...), " ")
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
