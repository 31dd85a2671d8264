package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	commonmodel "github.com/prometheus/common/model"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/collector/model"
)

const defaultAddress = ":19737"

type flags struct {
	kubeconfig, context string
	fromFile            string
	once, demo          bool

	scope             model.Scope
	workloadResources []schema.GroupVersionResource
	collector         collector.Options
	leadIn            time.Duration

	web           *toolkit.FlagConfig
	healthAddress string
	profiling     bool
	log           promslog.Config
}

func parseFlags(args []string) (*flags, error) {
	var (
		f                 flags
		resources         []string
		leadInSet, webSet bool
		analysis          = &f.collector.Analysis
	)
	app := kingpin.New("spread-exporter", "Exports how Kubernetes workloads are spread over zones, and when they have drifted.")
	app.Version(version.Print("spread-exporter")).HelpFlag.Short('h')

	app.Flag("kubeconfig", "Kubeconfig file. By default it is found as kubectl does, or the pod's service account is used.").
		PlaceHolder("FILE").StringVar(&f.kubeconfig)
	app.Flag("context", "Kubeconfig context.").PlaceHolder("NAME").StringVar(&f.context)
	app.Flag("from-file", "Read a saved dump and not a cluster; - is standard input.").PlaceHolder("FILE").StringVar(&f.fromFile)
	app.Flag("demo", "Replay a recorded zone incident on loopback, with no cluster.").BoolVar(&f.demo)
	app.Flag("once", "Print the metrics and exit.").BoolVar(&f.once)

	listFlag(app, "namespaces", "Read only these namespaces.", &f.scope.Only, validation.IsDNS1123Label)
	listFlag(app, "namespaces-denylist", "Leave out these namespaces.", &f.scope.Except, validation.IsDNS1123Label)
	app.Flag("zone-label", "Node label that names the zone.").Default(corev1.LabelTopologyZone).StringVar(&analysis.ZoneLabel)
	listFlag(app, "expected-zones", "Zones that count even with no nodes. Replaces --zone-memory.", &analysis.ExpectedZones, validation.IsValidLabelValue)
	app.Flag("zone-memory", "How long a zone that lost its nodes still counts, as down.").
		Default("24h").SetValue((*duration)(&f.collector.ZoneMemory))
	listFlag(app, "passing-taints", "More taint keys that mark a node's condition and not its purpose. A trailing * matches any ending.",
		&analysis.PassingTaints, taintPattern)
	app.Flag("counter-lead-in", "How long a new counter reads 0. Keep it above two scrape intervals.").
		Default("2m").IsSetByUser(&leadInSet).SetValue((*duration)(&f.leadIn))
	listFlag(app, "workload-labels", "Workload labels to export on spread_workload_info.", &f.collector.WorkloadLabels, validation.IsQualifiedName)
	listFlag(app, "namespace-labels", "Namespace labels to export on spread_workload_info.", &f.collector.NamespaceLabels, validation.IsQualifiedName)
	listFlag(app, "workload-resources", "Custom workload kinds whose own labels and mute annotation are read, as in rollouts.v1alpha1.argoproj.io.",
		&resources, qualifiedResource)
	listFlag(app, "metrics-denylist", "Metric families to leave out.", &f.collector.Denylist, func(string) []string { return nil })

	f.web = kingpinflag.AddFlags(app, defaultAddress)
	app.GetFlag("web.listen-address").IsSetByUser(&webSet)
	app.Flag("web.health-address", "Also serve /healthz and /readyz here, with no TLS or password.").PlaceHolder("ADDRESS").StringVar(&f.healthAddress)
	app.Flag("web.enable-pprof", "Serve profiles under /debug/pprof/.").BoolVar(&f.profiling)
	promslogflag.AddFlags(app, &f.log)

	if _, err := app.Parse(attachStdin(args)); err != nil {
		return nil, fmt.Errorf("%w; try --help", err)
	}
	for _, resource := range resources {
		gvr, _ := schema.ParseResourceArg(resource)
		f.workloadResources = append(f.workloadResources, *gvr)
	}
	if f.demo && !leadInSet {
		// One showing is shorter than the usual lead-in.
		f.leadIn = 0
	}
	if f.demo && !webSet {
		*f.web.WebListenAddresses = []string{"127.0.0.1" + defaultAddress}
	}
	return &f, f.check()
}

func (f *flags) check() error {
	cluster := f.kubeconfig != "" || f.context != ""
	switch {
	case f.demo && f.fromFile != "", cluster && (f.demo || f.fromFile != ""):
		return errors.New("choose one source: a cluster (--kubeconfig, --context), --from-file or --demo")
	case len(f.scope.Only) > 0 && !slices.ContainsFunc(f.scope.Only, f.scope.Includes):
		return errors.New("--namespaces-denylist leaves out every one of --namespaces")
	}
	if faults := validation.IsQualifiedName(f.collector.Analysis.ZoneLabel); len(faults) > 0 {
		return fmt.Errorf("--zone-label: %q is not a label key: %s", f.collector.Analysis.ZoneLabel, faults[0])
	}
	return nil
}

// attachStdin lets "--from-file -" through; kingpin would take the dash for a flag.
func attachStdin(args []string) []string {
	if i := slices.Index(args, "--from-file"); i >= 0 && i+1 < len(args) && args[i+1] == "-" {
		return slices.Replace(slices.Clone(args), i, i+2, "--from-file=-")
	}
	return args
}

// duration takes Prometheus's units, so 7d works.
type duration time.Duration

func (d *duration) Set(text string) error { return (*commonmodel.Duration)(d).Set(text) }
func (d *duration) String() string        { return commonmodel.Duration(*d).String() }

// list is a flag that takes values apart by commas, and may be repeated.
type list struct {
	name   string
	values *[]string
	faults func(string) []string
}

func listFlag(app *kingpin.Application, name, help string, values *[]string, faults func(string) []string) {
	app.Flag(name, help).PlaceHolder("A,B").SetValue(list{name, values, faults})
}

func (l list) Set(text string) error {
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value == "" || slices.Contains(*l.values, value) {
			continue
		}
		if faults := l.faults(value); len(faults) > 0 {
			return fmt.Errorf("--%s: %q is not valid: %s", l.name, value, faults[0])
		}
		*l.values = append(*l.values, value)
	}
	return nil
}

func (l list) String() string   { return strings.Join(*l.values, ",") }
func (list) IsCumulative() bool { return true }

func taintPattern(pattern string) []string {
	if prefix, open := strings.CutSuffix(pattern, "*"); open {
		pattern = prefix + "x"
	}
	return validation.IsQualifiedName(pattern)
}

func qualifiedResource(resource string) []string {
	if gvr, _ := schema.ParseResourceArg(resource); gvr == nil || !strings.HasPrefix(gvr.Version, "v") {
		return []string{"write it as resource.version.group"}
	}
	return nil
}
