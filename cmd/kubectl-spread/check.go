package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

const (
	pollInterval = 500 * time.Millisecond
	// progressInterval is the least time between two lines that only update figures.
	progressInterval = 5 * time.Second
)

func newCheck(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [WORKLOAD...]",
		Short: "Exit 0 if spread is as asked, 1 if not, 2 if it cannot be told",
		Long: `Exits 0 when every chosen workload is within its maxSkew, and 1 when one is above it or has a chosen
finding. Exits 2 when it could not tell: nothing matched, a constraint counts nothing, pods are
still to be placed, or the answer rests on something that could not be read.`,
		Example: `  kubectl spread check deploy/web --wait
  kubectl spread check -A --tolerance 2% --fail-on single_zone,pdb_missing`,
		ValidArgsFunction: offer(source.workloads),
	}
	var criteria report.Criteria
	out, baseline, flags := addOutput(cmd), addBaseline(cmd), cmd.Flags()
	flags.Var(&criteria.Tolerance, "tolerance", "How far above maxSkew is still clean: pods, or a percentage of the counted pods")
	flags.BoolVar(&criteria.SkipMuted, "skip-muted", false, "Skip workloads and findings that "+catalog.MuteAnnotation+" silences")
	failOn := flags.StringSlice("fail-on", nil, "Findings that fail the check too, or all; or a level, outage or risk")
	wait := flags.Bool("wait", false, "Wait until rollouts have ended and every pod has a node")
	timeout := flags.Duration("timeout", 5*time.Minute, "How long --wait waits")
	complete(cmd, "fail-on", findingNames)

	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		switch {
		case *wait && len(source.files) > 0:
			return errors.New("--wait needs a live cluster, as a dump never changes")
		case flags.Changed("timeout") && !*wait:
			return errors.New("--timeout needs --wait")
		}
		chosen := tidy(*failOn)
		if criteria.Findings, err = chosenFindings(chosen); err != nil {
			return err
		}
		for _, level := range failingLevels {
			if slices.Contains(chosen, string(level)) {
				criteria.Level = level
			}
		}
		// Another namespace can hold the webhook that refuses a workload's pods, or what it needs.
		open := source.open
		if criteria.Level != "" || slices.Contains(criteria.Findings, catalog.CannotBeReplaced) || slices.Contains(criteria.Findings, catalog.AnnotationInvalid) {
			open = source.openWhole
		}
		v, err := open(cmd.Context(), names, reading{noForecast: true})
		if err != nil {
			return err
		}
		selection := v.look()
		if *wait {
			selection = v.awaitSettled(*timeout, criteria.SkipMuted)
		}
		if broken, _ := v.troubles(); len(broken) > 0 {
			return fmt.Errorf("could not tell, because the watch of %s is broken", strings.Join(broken, ", "))
		}
		criteria.EachMustCount, criteria.Baseline, criteria.Filter = len(names) > 0, baseline.known, v.filter
		check := report.NewCheck(selection, criteria)
		out.next = followUp{cmd, source}.afterCheck(check, names)
		if err := out.print(check, check.Text); err != nil {
			return err
		}
		return map[report.Outcome]error{report.Failed: exitFailed, report.Unknown: exitUnknown}[check.Outcome]
	}
	return cmd
}

// awaitSettled returns the cluster once it has settled, or as it is when time runs out.
func (v *view) awaitSettled(timeout time.Duration, skipMuted bool) *report.Selection {
	deadline := time.Now().Add(timeout)
	var said time.Time
	// One calm look is not enough, as one watch can be a moment ahead of another.
	for calm := 0; ; {
		selection := v.look()
		waits := selection.Unsettled(skipMuted)
		if broken, _ := v.troubles(); len(broken) > 0 {
			waits = []string{"the watch of " + strings.Join(broken, ", ") + " to recover"}
		}
		calm++
		if len(waits) > 0 {
			calm = 0
		}
		switch {
		case calm == 2:
			return selection
		case time.Now().After(deadline):
			notef("Gave up waiting after %s.", timeout)
			return selection
		case len(waits) > 0 && time.Since(said) > progressInterval:
			said = time.Now()
			if len(waits) > 1 {
				waits[0] += fmt.Sprintf(" (and %d more)", len(waits)-1)
			}
			notef("Waiting for %s", waits[0])
		}
		time.Sleep(pollInterval)
	}
}

// failingLevels are listed worst first, so that the widest one chosen wins.
var failingLevels = []catalog.Level{catalog.LevelOutage, catalog.LevelRisk}

func findingNames() []string {
	names := []string{"all"}
	for _, level := range failingLevels {
		names = append(names, string(level))
	}
	for _, finding := range catalog.Findings() {
		names = append(names, finding.Name)
	}
	return names
}

func chosenFindings(names []string) ([]*catalog.Finding, error) {
	for _, name := range names {
		if slices.Contains(forecast.Conditions(), forecast.Condition(name)) {
			return nil, fmt.Errorf("--fail-on: check judges the cluster as it is now; for %s, give whatif the same --fail-on", name)
		}
		if !slices.Contains(findingNames(), name) {
			return nil, fmt.Errorf("--fail-on: there is no finding %q; choose from %s", name, strings.Join(findingNames(), ", "))
		}
	}
	return slices.DeleteFunc(catalog.Findings(), func(finding *catalog.Finding) bool {
		return !slices.Contains(names, finding.Name) && !slices.Contains(names, "all")
	}), nil
}
