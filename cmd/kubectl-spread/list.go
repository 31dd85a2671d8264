package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/collector/report"
)

func newList(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubectl-spread [WORKLOAD...]",
		Short: "Show how each workload's pods are spread over zones",
		Long: `Lists workloads, worst first: pods by zone, skew against maxSkew, the fewest moves that would mend
it, the share of ready pods that the loss of one zone would take, PDB headroom and findings.

It only reads the cluster, and takes kubectl's connection flags.`,
		Example: `  kubectl spread -A
  kubectl spread -n shop -l tier=front -o wide
  kubectl spread -f cluster.yaml`,
		Args:                       cobra.ArbitraryArgs,
		ValidArgsFunction:          offer(source.workloads),
		SuggestionsMinimumDistance: 2,
	}
	out := addOutput(cmd, "wide")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		v, err := source.open(cmd.Context(), names, reading{})
		if err != nil {
			return err
		}
		selection, err := v.lookStrictly()
		if err != nil {
			if near := cmd.SuggestionsFor(names[0]); len(near) > 0 {
				return fmt.Errorf("%q is neither a command nor a workload %s; did you mean %q?", names[0], v.where(), near[0])
			}
			return err
		}
		if len(selection.Result.Workloads) == 0 {
			notef("No workloads with pods found %s.", v.where())
		}
		return out.print(report.NewOverview(selection.Result), func(style report.Style) string {
			return report.Table(selection, v.filter.Namespace == "", style)
		})
	}
	return cmd
}
