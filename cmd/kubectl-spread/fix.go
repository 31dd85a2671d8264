package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/fixes"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

type fixFlags struct {
	unsafe  bool
	folder  string
	options forecast.Options
}

func newFix(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix [WORKLOAD...]",
		Short: "Propose the changes with which workloads survive any one zone",
		Long: `Finds few changes with which the chosen workloads survive the loss of any one zone, and the nodes to add
first. They are played together, rollouts included. Nothing is done to the cluster, or to your files.`,
		Example: `  kubectl spread fix -A
  kubectl spread fix -n shop --output-dir fixes`,
		ValidArgsFunction: offer(source.workloads),
	}
	var f fixFlags
	out, flags := addOutput(cmd, "wide"), cmd.Flags()
	flags.BoolVar(&f.unsafe, "unsafe", false, "Also propose a second replica of a singleton, and to drop a rule")
	flags.StringVar(&f.folder, "output-dir", "", "Write the patches to this folder, as a kustomize Component")
	addPoolFlags(cmd, &f.options)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if flags.Changed("output-dir") && f.folder == "" {
			return errors.New("--output-dir needs a folder")
		}
		if _, err := fixes.CheckFolder(f.folder); err != nil {
			return fmt.Errorf("--output-dir: %w", err)
		}
		v, err := source.open(cmd.Context(), names, reading{everyNamespace: true})
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("no change can be proven unless every namespace may be read, since all pods take room: %w", err)
		} else if err != nil {
			return err
		}
		if len(source.files) > 0 && forecast.SeemsPartial(v.data.Snapshot()) {
			return errors.New("the dump seems to hold only some namespaces, and all pods take room; make it with -A")
		}
		answer, err := f.answer(v)
		if err != nil {
			return err
		}
		if f.folder != "" {
			if err := answer.WriteComponent(f.folder); err != nil {
				return fmt.Errorf("--output-dir: %w", err)
			}
		}
		return out.print(answer, func(style report.Style) string {
			return answer.Text(fixes.Invocation{Command: f.repeated(followUp{cmd, source}, names), Directory: f.folder, Color: style.Color, Wide: style.Wide})
		})
	}
	return cmd
}

func (f *fixFlags) answer(v *view) (*fixes.Report, error) {
	snapshot := v.data.Snapshot()
	if err := v.checkWatches(); err != nil {
		return nil, err
	}
	analysis := v.memory.Analyze(snapshot, v.analysis, time.Now())
	selection := report.Select(snapshot, v.analysis, analysis, v.filter)
	chosen := selection.Result
	switch {
	case len(selection.Unmatched) > 0:
		return nil, fmt.Errorf("no workload with pods is named %q %s", selection.Unmatched[0], v.where())
	case len(chosen.Workloads) == 0:
		return nil, fmt.Errorf("no workloads found %s", v.where())
	}
	if err := checkPools(snapshot.Nodes, f.options); err != nil {
		return nil, err
	}
	today := forecast.New(snapshot, analysis, f.options)
	if len(tidy(today.Zones())) == 0 {
		return nil, fmt.Errorf("no node has the label %s; name another with --zone-label", analysis.ZoneLabel)
	}

	progress := terminal.NewProgress(os.Stderr)
	defer progress.Clear()
	plan := survival.Find(survival.Input{
		Snapshot: snapshot, Analysis: analysis, Options: v.analysis, Today: today, Chosen: chosen.Workloads, Unsafe: f.unsafe,
		Progress: func(trial, changes int) {
			progress.Showf("Trial %d: rolling out %s, and losing each zone", trial, terminal.Count(changes, "change"))
		},
	})
	gaps := forecast.NotChecked(snapshot, chosen, f.options)
	// An autoscaler that was not read would take back the replicas that a change adds.
	if slices.ContainsFunc(plan.Changes, func(c *survival.Change) bool { return c.Pods > 0 }) {
		gaps = append(gaps, slices.DeleteFunc(slices.Clone(snapshot.Gaps), func(g model.Gap) bool { return g.Code != "horizontalpodautoscalers" })...)
	}
	return fixes.New(plan, chosen, gaps), nil
}

// repeated is this command again, less what only says where and how to write.
func (f *fixFlags) repeated(next followUp, names []string) string {
	words := []string{"fix"}
	if f.unsafe {
		words = append(words, "--unsafe")
	}
	return next.onSame(names, append(words, next.repeated("pool-label", "pool-max")...)...)
}
