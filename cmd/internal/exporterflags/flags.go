// Package exporterflags declares the exporter's flags, for the command and for
// the page that lists them. Arguments go in; checked settings come out.
package exporterflags

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

const defaultAddress = ":19737"

// Flags are the exporter's settings.
type Flags struct {
	Kubeconfig, Context string
	FromFiles           []string
	Once, Demo          bool

	Scope             model.Scope
	WorkloadResources []schema.GroupVersionResource
	Collector         collector.Options
	LeadIn            time.Duration

	Web           *toolkit.FlagConfig
	HealthAddress string
	Profiling     bool
	Log           promslog.Config

	resources, poolZones                       []string
	leadInSet, addressSet, forecastIntervalSet bool
}

func (f *Flags) declare() *kingpin.Application {
	analysis := &f.Collector.Analysis
	app := kingpin.New("spread-exporter", "Exports how Kubernetes workloads are spread over zones, and when they have drifted.")
	app.Version(version.Print("spread-exporter")).HelpFlag.Short('h')

	app.Flag("kubeconfig", "Kubeconfig file. By default it is found as kubectl does, or the pod's service account is used.").
		PlaceHolder("FILE").StringVar(&f.Kubeconfig)
	app.Flag("context", "Kubeconfig context.").PlaceHolder("NAME").StringVar(&f.Context)
	app.Flag("from-file", "Read a saved dump, folder or archive and not a cluster; - is standard input. May be repeated.").
		PlaceHolder("FILE").StringsVar(&f.FromFiles)
	app.Flag("demo", "Replay a recorded zone incident on loopback, with no cluster.").BoolVar(&f.Demo)
	app.Flag("once", "Print the metrics and exit.").BoolVar(&f.Once)

	listFlag(app, "namespaces", "Read only these namespaces.", &f.Scope.Only, validation.IsDNS1123Label)
	listFlag(app, "namespaces-denylist", "Leave out these namespaces.", &f.Scope.Except, validation.IsDNS1123Label)
	app.Flag("zone-label", "Node label that names the zone.").Default(corev1.LabelTopologyZone).StringVar(&analysis.ZoneLabel)
	listFlag(app, "expected-zones", "Zones that count even with no nodes. Replaces --zone-memory.", &analysis.ExpectedZones, validation.IsValidLabelValue)
	app.Flag("expected-zones-for", "A node pool's own expected zones, as in pool=spot:a,b. May be repeated.").
		PlaceHolder("SELECTOR:ZONES").StringsVar(&f.poolZones)
	durationFlag(app, "zone-memory", "How long a zone that lost its nodes still counts, as down.", "24h", &f.Collector.ZoneMemory)
	listFlag(app, "passing-taints", "More taint keys that mark a node's condition and not its purpose. A trailing * matches any ending.",
		&analysis.PassingTaints, taintPattern)
	durationFlag(app, "forecast-interval", "The pause between forecasts of each zone's loss. 0 switches them off.", "1m",
		&f.Collector.ForecastInterval).IsSetByUser(&f.forecastIntervalSet)
	app.Flag("pool-label", "Node label that names a pool. By default the providers' usual ones are tried.").
		PlaceHolder("KEY").StringVar(&f.Collector.PoolLabel)
	f.Collector.PoolMax = placement.PoolMax{}
	app.Flag("pool-max", "The most nodes of a pool that cluster-autoscaler keeps, as in main=12. May be repeated.").
		PlaceHolder("NAME=NODES").SetValue(f.Collector.PoolMax)
	durationFlag(app, "counter-lead-in", "How long a new counter reads 0. Keep it above two scrape intervals.", "2m", &f.LeadIn).
		IsSetByUser(&f.leadInSet)
	listFlag(app, "workload-labels", "Workload labels to export on spread_workload_info.", &f.Collector.WorkloadLabels, validation.IsQualifiedName)
	listFlag(app, "namespace-labels", "Namespace labels to export on spread_workload_info.", &f.Collector.NamespaceLabels, validation.IsQualifiedName)
	listFlag(app, "workload-resources", "Custom workload kinds whose own labels and annotations are read, as in rollouts.v1alpha1.argoproj.io.",
		&f.resources, qualifiedResource)
	listFlag(app, "metrics-denylist", "Metric families to leave out.", &f.Collector.Denylist, func(string) []string { return nil })

	f.Web = kingpinflag.AddFlags(app, defaultAddress)
	app.GetFlag("web.listen-address").Help("Address of the metrics and the status page. May be repeated.").IsSetByUser(&f.addressSet)
	app.GetFlag("web.config.file").Help("File that switches on TLS or basic auth, in exporter-toolkit's format.").PlaceHolder("FILE")
	app.Flag("web.health-address", "Also serve /healthz and /readyz here, with no TLS or password.").PlaceHolder("ADDRESS").StringVar(&f.HealthAddress)
	app.Flag("web.enable-pprof", "Serve profiles under /debug/pprof/.").BoolVar(&f.Profiling)
	promslogflag.AddFlags(app, &f.Log)
	return app
}

// List describes the flags that every platform has.
func List() []*kingpin.FlagModel {
	return slices.DeleteFunc(new(Flags).declare().Model().Flags, func(flag *kingpin.FlagModel) bool {
		return flag.Hidden || flag.Name == "help" || flag.Name == "web.systemd-socket"
	})
}

// Parse reads the arguments. For --help and --version it prints and exits.
func Parse(args []string) (*Flags, error) {
	var f Flags
	if _, err := f.declare().Parse(attachStdin(args)); err != nil {
		return nil, fmt.Errorf("%w; try --help", err)
	}
	// An empty path, as from an unset variable, means no dump.
	f.FromFiles = slices.DeleteFunc(f.FromFiles, func(path string) bool { return path == "" })
	for _, resource := range f.resources {
		gvr, _ := schema.ParseResourceArg(resource)
		f.WorkloadResources = append(f.WorkloadResources, *gvr)
	}
	for _, text := range f.poolZones {
		pool, err := spread.ParsePoolZones(text)
		if err != nil {
			return nil, fmt.Errorf("--expected-zones-for: %w", err)
		}
		f.Collector.Analysis.ExpectedZonesFor = append(f.Collector.Analysis.ExpectedZonesFor, pool)
	}
	if f.Demo && !f.leadInSet {
		// One showing is shorter than the usual lead-in.
		f.LeadIn = 0
	}
	if f.Demo && !f.forecastIntervalSet {
		// The replay plays minutes in seconds.
		f.Collector.ForecastInterval = time.Second
	}
	f.Collector.Partial = len(f.Scope.Only)+len(f.Scope.Except) > 0
	if f.Demo && !f.addressSet {
		*f.Web.WebListenAddresses = []string{"127.0.0.1" + defaultAddress}
	}
	return &f, f.check()
}

func (f *Flags) check() error {
	cluster := f.Kubeconfig != "" || f.Context != ""
	switch {
	case f.Demo && len(f.FromFiles) > 0, cluster && (f.Demo || len(f.FromFiles) > 0):
		return errors.New("choose one source: a cluster (--kubeconfig, --context), --from-file or --demo")
	case f.Demo && f.Collector.Partial:
		return errors.New("--demo replays every namespace; filter on the status page")
	case len(f.Scope.Only) > 0 && !slices.ContainsFunc(f.Scope.Only, f.Scope.Includes):
		return errors.New("--namespaces-denylist leaves out every one of --namespaces")
	}
	if f.Collector.PoolLabel != "" {
		if err := checkLabelKey("pool-label", f.Collector.PoolLabel); err != nil {
			return err
		}
	}
	return checkLabelKey("zone-label", f.Collector.Analysis.ZoneLabel)
}

func checkLabelKey(flag, key string) error {
	if faults := validation.IsQualifiedName(key); len(faults) > 0 {
		return fmt.Errorf("--%s: %q is not a label key: %s", flag, key, faults[0])
	}
	return nil
}

// attachStdin lets "--from-file -" through; kingpin would take the dash for a flag.
func attachStdin(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i+1 < len(args); i++ {
		if args[i] == "--from-file" && args[i+1] == "-" {
			args = slices.Replace(args, i, i+2, "--from-file=-")
		}
	}
	return args
}
