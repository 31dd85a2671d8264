package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/version"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

// whatifFlags are the command's own, once checked.
type whatifFlags struct {
	lose, drain []string
	mode        catalog.Mode
	conditions  []forecast.Condition
	options     forecast.Options
	baseline    *baselineFlag
	upgrade     upgradeFlags
	scaleUp     bool
	// recorded says that the output may be saved as a baseline.
	recorded bool
}

func newWhatif(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif [WORKLOAD...]",
		Short: "Forecast what the loss of a zone, a drain or an upgrade would do",
		Long: `Plays the loss of each zone in turn on a model of the scheduler and controllers: what goes down at
once, what comes back and when, what never does and why, and the room that each pool lacks. Choosing
workloads narrows the report; all pods still compete for room. Nothing is done to the cluster.

With --fail-on it exits 1 if a chosen workload meets a condition, and 2 if that cannot be told.`,
		Example: `  kubectl spread whatif -A
  kubectl spread whatif -A --lose zone-a --mode deleted
  kubectl spread whatif -A --drain karpenter.sh/nodepool=spot
  kubectl spread whatif -A --upgrade karpenter.sh/nodepool=default --surge 2
  kubectl spread whatif -n shop --fail-on down,below_minimum,not_recovered,drain_blocked`,
		ValidArgsFunction: offer(source.workloads),
	}
	f := whatifFlags{baseline: addBaseline(cmd)}
	out, flags := addOutput(cmd, "wide", "markdown"), cmd.Flags()
	flags.StringSliceVar(&f.lose, "lose", nil, "The zone to lose, or several to lose together; by default each in turn")
	flags.StringArrayVar(&f.drain, "drain", nil, "The nodes to drain, by a label selector or by their names")
	mode := flags.String("mode", "", "How the nodes go: unreachable (the default), deleted, or drained (the default with --drain)")
	failOn := flags.StringSlice("fail-on", nil,
		"Conditions that fail the check: "+strings.Join(asStrings(forecast.Conditions()), ", "))
	addPoolFlags(cmd, &f.options)
	addScaleUp(cmd, &f.scaleUp)
	f.upgrade.add(cmd)
	complete(cmd, "mode", func() []string { return asStrings(catalog.Modes()) })
	complete(cmd, "fail-on", func() []string { return asStrings(forecast.Conditions()) })

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := f.check(cmd, *mode, tidy(*failOn)); err != nil {
			return err
		}
		f.recorded = out.forScripts()
		answer, v, err := f.run(cmd.Context(), source, names)
		if err != nil {
			return err
		}
		out.next = followUp{cmd, source}.afterWhatif(answer, names)
		if out.format == "markdown" {
			err = write(answer.Markdown(source.origin(v)))
		} else {
			err = out.print(answer, func(style report.Style) string { return answer.Text(style.Color, style.Wide) })
		}
		switch {
		case err != nil || answer.Check == nil:
			return err
		case len(answer.Check.Failures) > 0:
			return exitFailed
		case len(answer.Check.Doubts) > 0:
			return exitUnknown
		}
		return nil
	}
	return cmd
}

func asStrings[S ~string](values []S) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

func (f *whatifFlags) check(cmd *cobra.Command, mode string, failOn []string) error {
	f.lose, f.mode = tidy(f.lose), catalog.ModeUnreachable
	if len(f.drain) > 0 {
		f.mode = catalog.ModeDrained
	}
	f.mode = cmp.Or(catalog.Mode(mode), f.mode)
	switch {
	case len(f.lose) > 0 && len(f.drain) > 0:
		return errors.New("give --lose or --drain, not both; --lose ZONE --mode drained drains a zone")
	case cmd.Flags().Changed("lose") && len(f.lose) == 0:
		return errors.New("--lose needs a zone")
	case cmd.Flags().Changed("fail-on") && len(failOn) == 0:
		return errors.New("--fail-on needs a condition")
	case f.baseline.known != nil && len(failOn) == 0:
		return errors.New("--baseline needs --fail-on")
	case !slices.Contains(catalog.Modes(), f.mode):
		return fmt.Errorf("--mode: there is no mode %q; choose from %s", mode, strings.Join(asStrings(catalog.Modes()), ", "))
	}
	for _, name := range failOn {
		if !slices.Contains(forecast.Conditions(), forecast.Condition(name)) {
			return fmt.Errorf("--fail-on: there is no condition %q; choose from %s", name,
				strings.Join(asStrings(forecast.Conditions()), ", "))
		}
		f.conditions = append(f.conditions, forecast.Condition(name))
	}
	return cmp.Or(f.upgrade.check(cmd), f.baseline.refuse(f.baseline.known.Suits(f.question())))
}

// run reads every namespace, since all pods compete for room. If that is forbidden it reads the chosen one.
func (f *whatifFlags) run(ctx context.Context, source *source, names []string) (*whatif.Report, *view, error) {
	attempt, giveUp := context.WithCancel(ctx)
	defer giveUp()
	v, err := source.open(attempt, names, reading{everyNamespace: true})
	if apierrors.IsForbidden(err) && v != nil && v.filter.Namespace != "" {
		giveUp()
		notef("Warning: Not every namespace may be read, so only the impact at once is forecast.")
		f.options.ImpactOnly = true
		v, err = source.open(ctx, names, reading{})
	}
	if err != nil {
		return nil, nil, err
	}
	if len(source.files) > 0 && forecast.SeemsPartial(v.data.Snapshot()) {
		notef("Warning: The dump seems to hold only some namespaces, so only the impact at once is forecast. Make it with -A.")
		f.options.ImpactOnly = true
	}
	answer, err := f.answer(v)
	return answer, v, err
}

func (f *whatifFlags) answer(v *view) (*whatif.Report, error) {
	snapshot := v.data.Snapshot()
	if err := v.checkWatches(); err != nil {
		return nil, err
	}
	analysis := v.memory.Analyze(snapshot, v.analysis, time.Now())
	selection := report.Select(snapshot, v.analysis, analysis, v.filter)
	if len(selection.Unmatched) > 0 {
		return nil, fmt.Errorf("no workload with pods is named %q %s", selection.Unmatched[0], v.where())
	}
	chosen := selection.Result.Names()
	forecaster := forecast.New(snapshot, analysis, f.options)
	scenarios, err := f.scenarios(snapshot.Nodes, forecaster.Zones(), analysis.ZoneLabel)
	if err != nil {
		return nil, err
	}
	evaluator := remedy.NewEvaluator(snapshot, v.analysis, forecaster)
	var played []*whatif.Scenario
	for i := range scenarios {
		scenarios[i].Mode = cmp.Or(scenarios[i].Mode, f.mode)
		outcome := evaluator.Today(scenarios[i])
		workloads := slices.DeleteFunc(slices.Clone(outcome.Workloads), func(w *forecast.Workload) bool { return !chosen[w.Workload] })
		played = append(played, whatif.NewScenario(outcome, workloads, evaluator.Remedies(outcome, workloads)))
		played[i].Lacks(append(f.gaps(snapshot, selection.Result, scenarios[i]), forecaster.KarpenterWaits(snapshot, scenarios[i])...))
		tryUsualStrategy(evaluator, scenarios[i], played[i].Upgrade)
	}
	if len(f.drain) > 0 && f.mode == catalog.ModeDrained {
		played[0].WholePool = forecaster.WholePool(scenarios[0])
	}
	answer := whatif.New(played, selection.Result)
	g := &forecast.Gate{Conditions: f.conditions, Scenarios: scenarios, Play: evaluator.Today, Chosen: selection.Result, ScaleUp: f.scaleUp}
	f.judge(answer, g, func(w model.Workload) bool { return chosen[w] || v.filter.Spans(w) })
	return answer, nil
}

func (f *whatifFlags) gaps(snapshot *model.Snapshot, chosen *spread.Result, scenario forecast.Scenario) []model.Gap {
	gaps, byNodes := forecast.NotChecked(snapshot, chosen, f.options), f.byNodes()
	if byNodes {
		gaps = slices.DeleteFunc(gaps, func(gap model.Gap) bool { return gap.Code == forecast.CodeZones })
	}
	if f.upgrade.asked() {
		// No autoscaler adds nodes in it. KarpenterWaits says where the NodePools matter all the same.
		gaps = slices.DeleteFunc(gaps, func(gap model.Gap) bool { return gap.Code == "nodepools" })
	}
	// It is usual to cordon nodes, and then to ask about their drain.
	if gap, out := forecast.OutAlready(snapshot, chosen.ZoneLabel, scenario); out && (!byNodes || scenario.Mode != catalog.ModeDrained && scenario.Mode != catalog.ModeUpgraded) {
		gaps = append(gaps, gap)
	}
	return gaps
}

func (s *source) origin(v *view) whatif.Origin {
	origin := whatif.Origin{
		Source: "the dump " + strings.Join(s.files, ", "), Chosen: v.where(), Version: version.Version, Time: time.Now(),
	}
	if len(s.files) == 0 {
		// The cluster has just been read with this configuration.
		config, _ := s.restConfig()
		origin.Source = "the cluster at " + config.Host
	}
	if len(v.filter.Names) > 0 {
		origin.Chosen = strings.Join(v.filter.Names, ", ") + ", " + origin.Chosen
	}
	if s.selector != "" {
		origin.Chosen += ", with the labels " + s.selector
	}
	return origin
}
