package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

// upgradeFlags are whatif's flags for an upgrade.
type upgradeFlags struct {
	nodes     []string
	strategy  sim.UpgradeStrategy
	surgeZone string
}

var usualStrategy = sim.UpgradeStrategy{Surge: 1}

func (u *upgradeFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&u.nodes, "upgrade", nil, "The nodes to replace in turn, by a label selector or by their names")
	flags.IntVar(&u.strategy.Surge, "surge", usualStrategy.Surge, "How many nodes at a time get their successor before they are drained")
	flags.IntVar(&u.strategy.MaxUnavailable, "max-unavailable", 0, "How many more at a time are drained first, and replaced after")
	flags.StringVar(&u.surgeZone, "surge-zone", whatif.SameZone, "Where a surge node comes up: same, or any of its pool's zones")
	complete(cmd, "surge-zone", func() []string { return []string{whatif.SameZone, whatif.AnyZone} })
}

func (u *upgradeFlags) asked() bool {
	return len(u.nodes) > 0
}

func (u *upgradeFlags) check(cmd *cobra.Command) error {
	changed, s := cmd.Flags().Changed, &u.strategy
	s.AnyZone = u.surgeZone == whatif.AnyZone
	switch {
	case !u.asked() && slices.ContainsFunc([]string{"surge", "max-unavailable", "surge-zone"}, changed):
		return errors.New("--surge, --max-unavailable and --surge-zone need --upgrade")
	case u.asked() && slices.ContainsFunc([]string{"lose", "drain", "mode", "scale-up", "pool-max"}, changed):
		return errors.New("--upgrade cannot go with --lose, --drain, --mode, --scale-up or --pool-max")
	case min(s.Surge, s.MaxUnavailable) < 0 || max(s.Surge, s.MaxUnavailable) == 0:
		return errors.New("--surge or --max-unavailable must be above 0, and neither can be negative")
	case u.surgeZone != whatif.SameZone && !s.AnyZone:
		return fmt.Errorf("--surge-zone: there is no choice %q; choose from same, any", u.surgeZone)
	case s.AnyZone && s.Surge == 0:
		return errors.New("--surge-zone any needs a --surge above 0")
	}
	return nil
}

func (u *upgradeFlags) scenarios(nodes []*model.Node, options forecast.Options) ([]forecast.Scenario, error) {
	if options.ImpactOnly {
		return nil, errors.New("--upgrade needs the pods of every namespace, as any of them can stall it")
	}
	scenarios, err := nodeScenario("--upgrade", nodes, u.nodes)
	if err != nil {
		return nil, err
	}
	// No more can go at a time than there are.
	most := len(scenarios[0].Nodes)
	scenarios[0].Mode, scenarios[0].Strategy = catalog.ModeUpgraded, u.strategy
	scenarios[0].Strategy.Surge, scenarios[0].Strategy.MaxUnavailable = min(u.strategy.Surge, most), min(u.strategy.MaxUnavailable, most)
	return scenarios, nil
}

// tryUsualStrategy sees whether the pace is all that stalls an upgrade.
func tryUsualStrategy(evaluator *fix.Evaluator, scenario forecast.Scenario, answer *whatif.Upgrade) {
	if scenario.Strategy = usualStrategy; answer != nil && !answer.Finishes {
		answer.FinishesWithSurge = evaluator.Today(scenario).Upgrade.Finishes()
	}
}
