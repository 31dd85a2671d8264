package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

var manifestFormats = []string{"steps", "pdbs", "policy", "values"}

func newPlan(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [WORKLOAD...]",
		Short: "Say which drifted workloads to rebalance, and write the steps, the PDBs or the policy",
		Long: `Plays the moves on a model of the scheduler, and gives each drifted workload a verdict: rebalance,
not yet, or leave alone. With -o it prints a script that moves pods by hand, the missing
PodDisruptionBudgets, or a descheduler policy or Helm values for the workloads that passed.
It applies nothing.

With --policy it reviews an existing policy by the same rules, and exits 1 if it finds a problem.`,
		Example: `  kubectl spread plan -n shop
  kubectl spread plan -n shop deploy/web -o steps > steps.sh
  kubectl spread plan -n shop -o pdbs > pdbs.yaml
  kubectl spread plan -n shop -o values > values.yaml
  kubectl spread plan -A --policy policy.yaml`,
		ValidArgsFunction: offer(source.workloads),
	}
	var options plan.Options
	out, flags := addOutput(cmd, manifestFormats...), cmd.Flags()
	flags.IntVar(&options.CapPercent, "cap-percent", descheduler.MaxCapPercent, "Share of a namespace's pods that one pass may evict, from 10 to 20")
	flags.BoolVar(&options.EvictLocalStorage, "evict-local-storage", false, "Let the steps and the policy evict pods with emptyDir or hostPath volumes")
	policyPath := flags.String("policy", "", "Review this policy, its ConfigMap or the Helm values that hold it; - is standard input")
	offline := flags.Bool("offline", false, "With --policy, review its text and read no cluster")

	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		var policy *descheduler.Policy
		switch reviewing := flags.Changed("policy"); {
		case options.CapPercent < descheduler.MinCapPercent || options.CapPercent > descheduler.MaxCapPercent:
			return fmt.Errorf("--cap-percent must be from %d to %d", descheduler.MinCapPercent, descheduler.MaxCapPercent)
		case *offline && !reviewing:
			return errors.New("--offline needs --policy")
		case reviewing && slices.Contains(manifestFormats, out.format):
			return fmt.Errorf("--policy reviews a policy, so it cannot go with -o %s", out.format)
		case *policyPath == "-" && source.readsStdin():
			return errors.New("only one of --policy and -f can be standard input")
		case reviewing:
			if policy, err = readFile("policy", *policyPath, descheduler.ReadPolicy); err != nil {
				return err
			}
		}
		var selection *report.Selection
		if !*offline {
			if selection, options.Unread, err = source.selectForPlan(cmd.Context(), names); errors.Is(err, errNoCluster) && policy != nil {
				return fmt.Errorf("%w\nPass --offline to review only the policy's text", err)
			} else if err != nil {
				return err
			}
		}
		if policy == nil {
			options.Flags, options.NoLastingFixes = verdictFlags(flags), slices.Contains(manifestFormats, out.format)
			return printPlan(plan.New(selection, options), out)
		}
		var cluster *rebalance.Input
		if selection != nil {
			cluster = new(plan.Input(selection))
		}
		review := policy.Review(cluster, options.Options)
		if err := out.print(review, func(style report.Style) string { return plan.ReviewText(review, style) }); err != nil || len(review.Problems) == 0 {
			return err
		}
		return exitFailed
	}
	return cmd
}

// openForPlan reads every namespace if it may, since all pods take room on nodes.
func (s *source) openForPlan(ctx context.Context, names []string) (v *view, unread []string, err error) {
	attempt, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, stop)
	v, err = s.open(attempt, names, reading{everyNamespace: true, quiet: len(s.files) > 0})
	if apierrors.IsForbidden(err) && !s.allNamespaces {
		stop()
		unread = append(unread, "Other namespaces may not be read, so nodes may have less room than this plan assumes.")
		v, err = s.open(ctx, names, reading{})
	}
	if err == nil {
		v.filter.Running = true
	}
	return v, unread, err
}

func (s *source) selectForPlan(ctx context.Context, names []string) (selection *report.Selection, unread []string, err error) {
	v, unread, err := s.openForPlan(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	if selection, err = v.lookStrictly(); err != nil {
		return nil, nil, err
	}
	if len(selection.Result.Workloads) == 0 {
		return nil, nil, fmt.Errorf("no workloads with pods found %s", v.where())
	}
	selection.Partial = len(unread) > 0
	_, denied := v.troubles()
	for _, resource := range slices.DeleteFunc(denied, selection.Snapshot.CanForecastWithout) {
		unread = append(unread, fmt.Sprintf("The %s may not be read, so no verdict takes them into account.", resource))
	}
	for _, lack := range v.lacks {
		unread = append(unread, lack+".")
	}
	if len(s.files) > 0 && len(selection.Snapshot.Budgets) == 0 {
		unread = append(unread, "The dump has no PodDisruptionBudget. If it was made without pdb, those written here may clash with real ones.")
	}
	return selection, unread, nil
}

func printPlan(p *plan.Plan, out *output) error {
	manifest := map[string]func() (string, error){
		"steps": p.Steps, "pdbs": p.Budgets, "policy": p.Descheduler.Policy, "values": p.Descheduler.Values,
	}[out.format]
	if manifest == nil {
		return out.print(p, p.Text)
	}
	for _, warning := range p.Warnings {
		notef("Warning: %s", warning)
	}
	// Even an empty plan is printed: given an empty file, Helm would install the chart's own policy, running.
	if err := writeEncoded(manifest()); err != nil {
		return err
	}
	switch {
	case out.format == "pdbs" && len(p.MissingBudgets) == 0:
		notef("There is no PodDisruptionBudget to write.")
	case out.format == "steps" && !p.HasSteps():
		notef("No workload can be moved by hand, so this script does nothing. Run plan without -o for the reasons.")
		return exitFailed
	case (out.format == "policy" || out.format == "values") && p.Descheduler.Empty():
		notef("No workload is ready to rebalance, so this policy evicts nothing. Run plan without -o for the reasons.")
		return exitFailed
	}
	return nil
}

// readFile reads a file, or standard input for "-".
func readFile[T any](what, path string, read func(io.Reader) (*T, error)) (*T, error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the %s: %w", what, err)
		}
		defer opened.Close()
		file, name = opened, path
	}
	value, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s from %s: %w", what, name, err)
	}
	return value, nil
}
