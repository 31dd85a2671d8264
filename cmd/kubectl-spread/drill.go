package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/descheduler"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/drillreport"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// saveInterval is the most of a drill that a crash can lose.
const saveInterval = 10 * time.Second

type drillRun struct {
	options drill.Options
	path    string
	timeout time.Duration
}

func newDrill(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill [WORKLOAD...]",
		Short: "Watch while you drain and restore a zone, and save the record",
		Long: `Start it, then drain a zone and restore it from another terminal. It ends when every chosen workload
is back within its maxSkew, prints the record and saves it as JSON, on Ctrl-C too. The record has each
workload's skew and fewest ready pods, beside what was forecast at the start.

Exits 0 if the drill converged, 1 if it timed out after the zone came back, and 2 if it ended
earlier, was interrupted, or its watch had a gap.`,
		Example: `  kubectl spread drill -n shop --policy values.yaml --record june.json
  kubectl spread drill -n shop --compare june.json
  kubectl spread drill --show july.json --compare june.json`,
		ValidArgsFunction: offer(source.workloads),
	}
	var run drillRun
	out, flags := addOutput(cmd), cmd.Flags()
	flags.StringVar(&run.path, "record", "", "Save the record here, never over an existing file (default drill-TIME.json)")
	flags.Var(&run.options.Tolerance, "tolerance", "How far above maxSkew counts as converged: pods, or a percentage of the counted pods")
	flags.DurationVar(&run.options.Settle, "settle", 30*time.Second, "How long convergence must last, with no eviction")
	flags.DurationVar(&run.options.PassGap, "pass-gap", 30*time.Second, "The pause between evictions that parts two passes")
	flags.DurationVar(&run.timeout, "timeout", 0, "End the drill after this long; 0 waits for ever")
	policyPath := flags.String("policy", "", "The descheduler's policy or Helm values, to note passes that hit a cap")
	oldPath := flags.String("compare", "", "An earlier record to compare with")
	showPath := flags.String("show", "", "Print this saved record in place of watching a cluster")

	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		// Files are read first, so that a wrong name does not show only after the drill.
		var old, record *drill.Record
		if flags.Changed("compare") {
			if old, err = readFile("record", *oldPath, drill.Read); err != nil {
				return err
			}
		}
		if flags.Changed("policy") {
			policy, err := readFile("policy", *policyPath, descheduler.ReadPolicy)
			if err != nil {
				return err
			}
			run.options.Caps = &policy.Caps
		}
		switch {
		case flags.Changed("show") && flags.Changed("record"):
			return errors.New("--show only prints a saved record, so it cannot go with --record")
		case flags.Changed("show"):
			record, err = readFile("record", *showPath, drill.Read)
		case len(source.files) > 0:
			return errors.New("a drill needs a live cluster, as a dump never changes; --show prints a saved record")
		case min(run.options.Settle, run.options.PassGap, run.timeout) < 0:
			return errors.New("--settle, --pass-gap and --timeout cannot be negative")
		default:
			record, err = run.watch(cmd.Context(), source, names)
		}
		if err != nil {
			return err
		}
		out.next = followUp{cmd, source}.onSame(nil, "plan")
		return printRecord(record, old, out)
	}
	return cmd
}

func (d *drillRun) watch(ctx context.Context, source *source, names []string) (*drill.Record, error) {
	d.options.ZoneLabel = source.analysis.ZoneLabel
	recorder := drill.NewRecorder(d.options)
	v, err := source.open(ctx, names, reading{observer: recorder})
	if err != nil {
		return nil, err
	}
	selection, err := v.lookStrictly()
	if err != nil {
		return nil, err
	}
	drifted, err := recorder.Begin(selection.Result, v.filter.Namespace)
	if err != nil {
		return nil, err
	}
	foresee(ctx, source, v, recorder)
	if d.path == "" {
		d.path = time.Now().UTC().Format("drill-20060102-150405.json")
	}
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	file, err := drill.Create(d.path, recorder.Record(drill.Running))
	if err != nil {
		return nil, err
	}
	notef("Recording workloads %s to %s. Ctrl-C ends the drill and keeps the record.", v.where(), d.path)
	if len(drifted) > 0 {
		notef("Warning: already above maxSkew, and the drill will wait for them too: %s", strings.Join(drifted, ", "))
	}

	record := recorder.Record(d.follow(ctx, v, recorder, file))
	if err := file.Save(record); err != nil {
		notef("The record could not be saved, so it follows on standard output.")
		return nil, errors.Join(err, writeEncoded(terminal.JSON(record)))
	}
	notef("Saved the record to %s.", d.path)
	return record, nil
}

// foresee reads every namespace once, since all pods compete for room. Failing that, it forecasts from the drill's own.
func foresee(ctx context.Context, source *source, v *view, recorder *drill.Recorder) {
	data, partial := v.data, false
	if v.filter.Namespace != "" {
		once, done := context.WithCancel(ctx)
		defer done()
		if whole, err := source.open(once, nil, reading{everyNamespace: true, quiet: true}); err == nil {
			data = whole.data
		} else {
			notef("Warning: Not every namespace could be read, so only the impact at once is forecast.")
			partial = true
		}
	}
	recorder.Foresee(data.Snapshot(), v.analysis, partial)
}

func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	// Ctrl-C also ends a pipe's reader, and writing to it must not end this before the record is saved.
	signal.Ignore(syscall.SIGPIPE)
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Under nohup, a drill must outlive its terminal.
	if !signal.Ignored(syscall.SIGHUP) {
		endings = append(endings, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, endings...)
}

func (d *drillRun) follow(ctx context.Context, v *view, recorder *drill.Recorder, file *drill.File) drill.Outcome {
	start := time.Now()
	saved, said := start, start
	var lastStage, lastFigures string
	for {
		if seen := v.look(); recorder.Sample(seen.Snapshot.Nodes, seen.Result, v.data.Watches()) {
			return drill.Converged
		}
		stage, figures := recorder.Progress()
		if stage != lastStage || time.Since(saved) > saveInterval {
			if err := file.Save(recorder.Record(drill.Running)); err != nil {
				notef("Warning: %v", err)
			}
			saved = time.Now()
		}
		if stage != lastStage || figures != lastFigures && time.Since(said) > progressInterval {
			notef("%7s  %s (%s)", time.Since(start).Round(time.Second), stage, figures)
			lastStage, lastFigures, said = stage, figures, time.Now()
		}
		if d.timeout > 0 && time.Since(start) > d.timeout {
			return drill.TimedOut
		}
		select {
		case <-ctx.Done():
			return drill.Interrupted
		case <-time.After(pollInterval):
		}
	}
}

func printRecord(record, old *drill.Record, out *output) error {
	printed := struct {
		*drill.Record
		Comparison *drill.Comparison `json:"comparison,omitempty"`
	}{Record: record}
	if old != nil {
		printed.Comparison = record.Compare(old)
	}
	err := out.print(printed, func(style report.Style) string {
		if old == nil {
			return drillreport.Text(record, style)
		}
		return drillreport.Text(record, style) + "\n" + drillreport.ComparisonText(printed.Comparison, style)
	})
	switch {
	case err != nil:
		return err
	case record.Whole() && record.Outcome == drill.Converged:
		return nil
	case record.Whole() && record.Outcome == drill.TimedOut && !record.RestoredAt.IsZero():
		return exitFailed
	}
	return exitUnknown
}
