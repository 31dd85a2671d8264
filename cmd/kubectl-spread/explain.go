package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

func newExplain(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TYPE/NAME",
		Short: "Say what is wrong with one workload, and what would mend it",
		Example: `  kubectl spread explain deploy/web
  kubectl spread explain sts db -n shop -o wide`,
		ValidArgsFunction: offer(source.workloads),
	}
	out := addOutput(cmd, "wide")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.Join(args, "/")
		if len(args) == 0 || len(args) > 2 || len(args) == 2 && strings.Count(name, "/") > 1 {
			return errors.New("name one workload, as in: kubectl spread explain deploy/web")
		}
		v, err := source.openWhole(cmd.Context(), []string{name}, reading{})
		if err != nil {
			return err
		}
		selection, err := v.lookStrictly()
		if err != nil {
			return err
		}
		workloads := selection.Result.Workloads
		if len(workloads) > 1 {
			var all []string
			for _, w := range workloads {
				all = append(all, terminal.Safe(w.Type+"/"+w.Name+" in "+w.Namespace))
			}
			return fmt.Errorf("%q could be %s; give its type and -n", name, strings.Join(all, " or "))
		}
		explanation := report.Explain(selection, workloads[0])
		explanation.AddSurvival(selection, workloads[0])
		out.next = followUp{cmd, source}.afterExplain(explanation)
		return out.print(explanation, explanation.Text)
	}
	return cmd
}
