package main

import (
	"context"
	"errors"
	"fmt"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/live"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/zonememory"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

const (
	// slowAfter is how long reading may take before the user is told.
	slowAfter = 2 * time.Second
	// zoneMemory outlasts any one command.
	zoneMemory = 365 * 24 * time.Hour
)

// source holds the flags that say which cluster to read, and which part of it.
type source struct {
	kube          *genericclioptions.ConfigFlags
	files         filenames
	allNamespaces bool
	selector      string
	inheritLabels bool
	poolZones     []string
	analysis      spread.Options
}

func newSource() *source {
	kube := genericclioptions.NewConfigFlags(false)
	// Watches have their own timeouts, and nothing is cached.
	kube.Timeout, kube.CacheDir = nil, nil
	return &source{kube: kube}
}

func (s *source) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	s.kube.AddFlags(flags)
	// These work as in kubectl, and would bury the plugin's own in its help.
	for _, name := range []string{
		"as-group", "as-uid", "as-user-extra", "certificate-authority", "client-certificate", "client-key", "cluster",
		"disable-compression", "insecure-skip-tls-verify", "server", "tls-server-name", "token", "user",
	} {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	flags.VarP(&s.files, "filename", "f",
		"Read a dump, a folder or an archive in place of a cluster; - is standard input; may be repeated")
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Choose workloads in every namespace")
	flags.StringVarP(&s.selector, "selector", "l", "", "Choose workloads by their labels, or those that all their pods share")
	flags.BoolVar(&s.inheritLabels, "inherit-labels", false,
		"Let -l fall back on the labels of the namespace, as the routing of alerts does")
	flags.StringVar(&s.analysis.ZoneLabel, "zone-label", corev1.LabelTopologyZone, "The node label that names a zone")
	flags.StringSliceVar(&s.analysis.ExpectedZones, "expected-zones", nil,
		"Zones that count as down, not as absent, when they have no node")
	flags.StringArrayVar(&s.poolZones, "expected-zones-for", nil,
		"A node pool's own expected zones, as in pool=spot:a,b; may be repeated")
	flags.StringSliceVar(&s.analysis.PassingTaints, "passing-taints", nil,
		"More taint keys that mark a node's condition; a trailing * matches any ending")
	complete(root, "context", s.contexts)
	complete(root, "namespace", s.namespaces)
}

// reading is what a command needs beyond the chosen namespace's state.
type reading struct {
	everyNamespace bool
	// noForecast is for a command that plays no scenario to its end.
	noForecast bool
	observer   model.Observer
	quiet      bool
	// warn, if set, takes the warnings that quiet would drop.
	warn func(string)
}

func (s *source) open(ctx context.Context, names []string, r reading) (*view, error) {
	filter, err := s.filter(names)
	if err != nil {
		return nil, err
	}
	v := &view{filter: filter, memory: zonememory.New(zoneMemory)}
	if v.analysis, err = checked(s.analysis, s.poolZones); err != nil {
		return nil, err
	}
	var scope model.Scope
	if filter.Namespace != "" && !r.everyNamespace {
		scope.Only, v.partial = []string{filter.Namespace}, true
	}
	logger := slog.New(warnings{})
	if r.warn != nil {
		logger = slog.New(warnings{r.warn})
	} else if r.quiet {
		logger = slog.New(slog.DiscardHandler)
	}
	if len(s.files) > 0 {
		saved, err := openDump(s.files, scope, r.quiet)
		if err != nil {
			return nil, err
		}
		for _, warning := range saved.Warnings {
			logger.Warn(warning)
		}
		v.data, v.lacks = saved, saved.Warnings
		return v, v.checkZones()
	}
	slow := time.AfterFunc(slowAfter, func() {
		if !r.quiet {
			notef("Reading the cluster...")
		}
	})
	defer slow.Stop()
	config, err := s.restConfig()
	if err != nil {
		return nil, err
	}
	owners, err := discoverKinds(*config)
	if err != nil {
		return nil, err
	}
	live, err := live.New(config,
		live.Options{Scope: scope, Detail: true, NoForecast: r.noForecast, OwnerKinds: owners, Observer: r.observer, Logger: logger})
	if err != nil {
		return nil, err
	}
	v.data, v.live = live, true
	if err := live.Start(ctx); err != nil {
		return v, err
	}
	return v, v.checkZones()
}

// discoverKinds makes no request until it is asked. It has a timeout, since its requests take no context.
func discoverKinds(config rest.Config) (meta.RESTMapper, error) {
	config.Timeout, config.QPS = live.ReachTimeout, -1
	client, err := discovery.NewDiscoveryClientForConfig(&config)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for %s: %w", config.Host, err)
	}
	return restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client)), nil
}

// openWhole reads every namespace, since all pods compete for room. If that is forbidden it reads the chosen one.
func (s *source) openWhole(ctx context.Context, names []string, r reading) (*view, error) {
	attempt, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, stop)
	r.everyNamespace = true
	v, err := s.open(attempt, names, r)
	if apierrors.IsForbidden(err) && v != nil && v.filter.Namespace != "" {
		stop()
		r.everyNamespace = false
		return s.open(ctx, names, r)
	}
	return v, err
}

// checkZones refuses more zones than any cluster has, since every workload is weighed against each of them.
func (v *view) checkZones() error {
	const maxZones = 200
	zones := sets.New(v.analysis.ExpectedZones...)
	for _, node := range v.data.Snapshot().Nodes {
		zones.Insert(node.Labels[v.analysis.ZoneLabel])
	}
	if count := zones.Delete("").Len(); count > maxZones {
		return fmt.Errorf("there are %d zones under the label %s, past the limit of %d; give --zone-label the label that names a zone",
			count, v.analysis.ZoneLabel, maxZones)
	}
	return nil
}

// checked refuses what no cluster could hold, which would otherwise match nothing in silence.
func checked(o spread.Options, poolZones []string) (spread.Options, error) {
	o.ExpectedZones, o.PassingTaints = tidy(o.ExpectedZones), tidy(o.PassingTaints)
	var faults []error
	note := func(flag, value string, reasons []string) {
		if len(reasons) > 0 {
			faults = append(faults, fmt.Errorf("--%s: %q is not valid: %s", flag, value, reasons[0]))
		}
	}
	note("zone-label", o.ZoneLabel, validation.IsQualifiedName(o.ZoneLabel))
	for _, zone := range o.ExpectedZones {
		note("expected-zones", zone, validation.IsValidLabelValue(zone))
	}
	for _, pattern := range o.PassingTaints {
		key, open := strings.CutSuffix(pattern, "*")
		if open {
			key += "x"
		}
		note("passing-taints", pattern, validation.IsQualifiedName(key))
	}
	for _, text := range poolZones {
		pool, err := spread.ParsePoolZones(text)
		if err != nil {
			faults = append(faults, fmt.Errorf("--expected-zones-for: %w", err))
		}
		o.ExpectedZonesFor = append(o.ExpectedZonesFor, pool)
	}
	return o, errors.Join(faults...)
}

// tidy forgives the spaces and empty entries of a list typed by hand.
func tidy(list []string) []string {
	return strings.Fields(strings.Join(list, " "))
}

func (s *source) filter(names []string) (filter report.Filter, err error) {
	filter.Names, filter.InheritLabels = names, s.inheritLabels
	if s.selector != "" {
		if filter.Labels, err = labels.Parse(s.selector); err != nil {
			return filter, fmt.Errorf("the selector %q is not valid: %w", s.selector, err)
		}
	}
	switch {
	case s.allNamespaces:
	case len(s.files) > 0:
		// The current context has nothing to do with a dump.
		filter.Namespace = *s.kube.Namespace
	default:
		filter.Namespace, _, err = s.kube.ToRawKubeConfigLoader().Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errNoCluster
	}
	return filter, err
}

var errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, pass --kubeconfig or --context, or read a dump with -f")

func (s *source) restConfig() (*rest.Config, error) {
	config, err := s.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoCluster
	} else if err != nil {
		return nil, err
	}
	// With nothing configured, the loader falls back to a port on this machine.
	if config.Host == clientcmd.ClusterDefaults.Server && *s.kube.APIServer == "" && *s.kube.Context == "" {
		if raw, err := s.kube.ToRawKubeConfigLoader().RawConfig(); err == nil && raw.CurrentContext == "" {
			return nil, errNoCluster
		}
	}
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}
