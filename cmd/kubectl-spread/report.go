package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/internal/view/summary"
)

type reportRun struct {
	*source
	out                 *output
	contextNames, dumps []string
	allContexts         bool
	by                  string
	parallel            int
	timeout             time.Duration
}

func newReport(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Count workloads by level across clusters and teams",
		Long: `Counts the workloads of each cluster, or of each team in it, by level, and those that the loss of one
zone would take down. It covers every namespace unless you give -n. A cluster that cannot be read gets a
row that says so; the rest are still reported, and the exit code is 2. So it is for a dump that is not whole.`,
		Example: `  kubectl spread report --all-contexts
  kubectl spread report --contexts prod-eu,prod-us --by team -o markdown
  kubectl spread report --dump eu=eu.json --dump us=us-bundle.tar.gz -o csv`,
		Args: cobra.NoArgs,
	}
	run, flags := &reportRun{source: source, out: addOutput(cmd, "table", "markdown", "csv")}, cmd.Flags()
	flags.StringSliceVar(&run.contextNames, "contexts", nil, "The kubeconfig contexts to read; by default the current one")
	flags.BoolVar(&run.allContexts, "all-contexts", false, "Read every context of the kubeconfig")
	flags.StringArrayVar(&run.dumps, "dump", nil, "A saved cluster, as NAME=FILE; may be repeated")
	flags.StringVar(&run.by, "by", "cluster", "Group by this label of the workload or else of its namespace, or by namespace")
	flags.IntVar(&run.parallel, "parallel", 4, "How many clusters to read at once")
	flags.DurationVar(&run.timeout, "timeout", 5*time.Minute, "How long the reading of one live cluster may take")
	complete(cmd, "contexts", source.contexts)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := run.check(); err != nil {
			return err
		}
		clusters, err := run.clusters(cmd)
		if err != nil {
			return err
		}
		if run.out.next = "kubectl spread -A --level risk  # with a cluster's --context or -f"; len(clusters) == 1 && len(source.files) > 0 {
			run.out.next = followUp{cmd, source}.run("-A", "--level", "risk")
		}
		return run.print(summary.New(run.by, run.readAll(cmd.Context(), clusters)))
	}
	return cmd
}

// check finds once what would otherwise fail for every cluster.
func (r *reportRun) check() error {
	if faults := validation.IsQualifiedName(r.by); len(faults) > 0 {
		return fmt.Errorf("--by: %q is not a label key: %s", r.by, faults[0])
	}
	if r.by == "cluster" {
		r.by = ""
	}
	if r.parallel < 1 || r.timeout <= 0 {
		return errors.New("--parallel and --timeout must be above 0")
	}
	r.allNamespaces = r.allNamespaces || *r.kube.Namespace == ""
	_, filterErr := r.filter(nil)
	_, optionsErr := checked(r.analysis, r.poolZones)
	if errors.Is(filterErr, errNoCluster) {
		// Dumps need none.
		filterErr = nil
	}
	return errors.Join(filterErr, optionsErr)
}

func (r *reportRun) readAll(ctx context.Context, clusters []namedSource) []summary.Reading {
	readings := make([]summary.Reading, len(clusters))
	var group errgroup.Group
	var done atomic.Int32
	group.SetLimit(r.parallel)
	notef("Reading %s...", terminal.Count(len(clusters), "cluster"))
	for i, cluster := range clusters {
		group.Go(func() error {
			readings[i] = r.read(ctx, cluster)
			outcome := "read"
			if readings[i].Err != nil {
				outcome = "could not be read"
			}
			notef("%d of %d: %s %s", done.Add(1), len(clusters), cluster.name, outcome)
			return nil
		})
	}
	_ = group.Wait()
	return readings
}

func (r *reportRun) read(ctx context.Context, cluster namedSource) summary.Reading {
	var mu sync.Mutex
	var warnings []string
	v, err := r.openInTime(ctx, cluster, func(warning string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, warning)
	})
	reading := summary.Reading{Cluster: cluster.name, Time: cluster.time()}
	if err != nil {
		// A row has room for the cause, and not for the advice on later lines.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		reading.Err = errors.New(cause)
		return reading
	}
	analysis := v.memory.Analyze(v.snapshot, v.analysis, time.Now())
	chosen := report.Select(v.snapshot, v.analysis, analysis, v.filter)
	partial := len(cluster.files) > 0 && v.filter.Namespace == "" && forecast.SeemsPartial(v.snapshot)
	options := forecast.Options{ImpactOnly: v.filter.Namespace != "" || partial}
	reading.Groups = summary.Count(chosen, analysis, r.by, options)
	reading.Incomplete = partial || len(v.lacks) > 0 && len(v.snapshot.Pods) > 0
	mu.Lock()
	defer mu.Unlock()
	_, denied := v.troubles()
	for _, gap := range forecast.NotChecked(v.snapshot, chosen.Result, forecast.Options{ImpactOnly: partial}) {
		// The source has warned of some itself.
		if !slices.Contains(denied, gap.Code) && !slices.Contains(v.lacks, gap.Lack) && (partial || summary.RestsOn(gap)) {
			warnings = append(warnings, gap.Sentence())
		}
	}
	reading.Warnings = slices.Sorted(slices.Values(warnings))
	return reading
}

// frozenView is a view whose watches have been stopped.
type frozenView struct {
	*view
	snapshot *model.Snapshot
}

// openInTime does not wait for the read itself to notice the deadline, as a credential plugin never would.
func (r *reportRun) openInTime(ctx context.Context, cluster namedSource, warn func(string)) (frozenView, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var v *view
	opened := make(chan error, 1)
	go func() {
		var err error
		v, err = cluster.open(ctx, nil, reading{quiet: true, noForecast: true, warn: warn})
		opened <- err
	}()
	var deadline <-chan time.Time
	if len(cluster.files) == 0 {
		deadline = time.After(r.timeout)
	}
	select {
	case <-deadline:
		return frozenView{}, fmt.Errorf("it took longer than the --timeout of %s", r.timeout)
	case err := <-opened:
		if err != nil {
			return frozenView{}, err
		}
	}
	if stale := model.Stale(v.data.Watches()); len(stale) > 0 {
		return frozenView{}, fmt.Errorf("the watch of %s is broken", strings.Join(stale, ", "))
	}
	return frozenView{v, v.data.Snapshot()}, nil
}

func (r *reportRun) print(page *summary.Report) (err error) {
	switch r.out.format {
	case "markdown":
		err = write(page.Markdown())
	case "csv":
		err = writeEncoded(page.CSV())
	default:
		err = r.out.print(page, func(style report.Style) string { return page.Text(style.Color) })
	}
	if err == nil && (page.Unread() > 0 || page.Incomplete) {
		return exitUnknown
	}
	return err
}
