package main

import (
	"context"
	"fmt"
	"github.com/spread-exporter/spread-exporter/internal/outage"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

func newList(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubectl-spread [WORKLOAD...]",
		Short: "Show how each workload's pods are spread over zones",
		Long: `With no command, says what is wrong now: it lists the workloads, worst first. While a zone is
down it leads with what that took, what is coming back, what is stuck and what to do first.

It only reads the cluster, and takes kubectl's connection flags. To save a cluster for -f:

  ` + dump.Command + ` > cluster.yaml
  ` + dump.NodePoolsCommand + ` > nodepools.yaml   # only with Karpenter`,
		Example: `  kubectl spread -A --level risk
  kubectl spread -n shop -l tier=front -o wide
  kubectl spread -f cluster.yaml`,
		Args:                       cobra.ArbitraryArgs,
		ValidArgsFunction:          offer(source.workloads),
		SuggestionsMinimumDistance: 2,
	}
	out := addOutput(cmd, "wide")
	level := cmd.Flags().String("level", "", "List only workloads at this level or worse: outage, risk or advice")
	complete(cmd, "level", func() []string { return []string{"outage", "risk", "advice"} })
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *level != "" && catalog.Level(*level).Rank() < 0 {
			return fmt.Errorf("--level: there is no level %q; choose outage, risk or advice", *level)
		}
		v, err := source.openForList(cmd.Context(), names)
		if err != nil {
			return err
		}
		v.filter.Level = catalog.Level(*level)
		selection, err := v.lookStrictly()
		if err != nil {
			if near := cmd.SuggestionsFor(names[0]); len(near) > 0 {
				return fmt.Errorf("%q is neither a command nor a workload %s; did you mean %q?", names[0], v.where(), near[0])
			}
			return err
		}
		switch {
		case len(selection.Result.Workloads) > 0:
		case *level != "":
			notef("No workloads at level %s or worse found %s.", *level, v.where())
		default:
			notef("No workloads with pods found %s.", v.where())
		}
		overview := report.NewOverview(selection.Result)
		overview.Outage = selection.Outage()
		out.next = followUp{cmd, source}.afterList(overview, names)
		return out.print(overview, func(style report.Style) string {
			return report.Table(selection, v.filter.Namespace == "", style)
		})
	}
	return cmd
}

// openForList reads little of a live cluster, unless a zone is down: what comes back then depends on all of it.
func (s *source) openForList(ctx context.Context, names []string) (*view, error) {
	if len(s.files) > 0 {
		return s.openWhole(ctx, names, reading{})
	}
	first, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, stop)
	v, err := s.open(first, names, reading{noForecast: true})
	if err != nil {
		return v, err
	}
	if seen := v.look(); len(outage.Down(seen.Snapshot, seen.Result)) == 0 {
		return v, nil
	}
	stop()
	return s.openWhole(ctx, names, reading{quiet: true})
}
