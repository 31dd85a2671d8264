package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// namedSource is one cluster of a report.
type namedSource struct {
	name string
	*source
}

// time is now or, for a dump, when its newest file was written.
func (s namedSource) time() time.Time {
	var newest time.Time
	for _, path := range s.files {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	return cmp.Or(newest, time.Now())
}

// oneClusterFlags would send one cluster's credentials to the others, or give every context the same server.
var oneClusterFlags = []string{
	"context", "cluster", "server", "user", "token", "client-certificate", "client-key", "certificate-authority",
	"insecure-skip-tls-verify", "tls-server-name",
}

func (r *reportRun) clusters(cmd *cobra.Command) ([]namedSource, error) {
	clusters, err := r.savedClusters()
	if err != nil {
		return nil, err
	}
	several := r.allContexts || cmd.Flags().Changed("contexts")
	if !several && len(clusters) > 0 && *r.kube.Context == "" {
		return clusters, nil
	}
	for _, flag := range oneClusterFlags {
		if several && cmd.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s is for one cluster, and does not go with --contexts or --all-contexts", flag)
		}
	}
	live, err := r.liveClusters(several)
	for _, cluster := range live {
		if slices.ContainsFunc(clusters, func(saved namedSource) bool { return saved.name == cluster.name }) {
			return nil, fmt.Errorf("%q names both a context and a dump", cluster.name)
		}
	}
	return append(clusters, live...), err
}

// savedClusters merges the files that are given one name.
func (r *reportRun) savedClusters() ([]namedSource, error) {
	paths := map[string][]string{}
	if len(r.files) > 0 {
		paths[objectfile.DisplayName(strings.Join(r.files, ","))] = r.files
	}
	for _, text := range r.dumps {
		name, path, _ := strings.Cut(text, "=")
		if name == "" || len(splitPaths(path)) == 0 {
			return nil, fmt.Errorf("--dump: write %q as NAME=FILE", text)
		}
		paths[name] = append(paths[name], splitPaths(path)...)
	}
	var clusters []namedSource
	stdinTaken := false
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		saved := r.readingFrom(paths[name])
		if saved.readsStdin() && stdinTaken {
			return nil, errors.New("standard input can hold only one of the dumps")
		}
		stdinTaken = stdinTaken || saved.readsStdin()
		clusters = append(clusters, namedSource{name, saved})
	}
	return clusters, nil
}

func (r *reportRun) liveClusters(several bool) ([]namedSource, error) {
	config, err := r.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	if !several {
		rest, err := r.restConfig()
		if err != nil {
			return nil, err
		}
		name := cmp.Or(*r.kube.APIServer, *r.kube.Context, config.CurrentContext, rest.Host)
		return []namedSource{{name, r.readingFrom(nil)}}, nil
	}
	names := slices.Clone(r.contextNames)
	if r.allContexts {
		names = slices.AppendSeq(names, maps.Keys(config.Contexts))
	}
	// A context's name may have spaces inside it.
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	slices.Sort(names)
	var clusters []namedSource
	for _, name := range slices.Compact(names) {
		if name != "" {
			clusters = append(clusters, namedSource{name, r.inContext(name)})
		}
	}
	if len(clusters) == 0 {
		return nil, errors.New("there is no context to read; name some in --contexts, or set KUBECONFIG")
	}
	return clusters, nil
}

func (s *source) inContext(name string) *source {
	other := s.readingFrom(nil)
	other.kube = newSource().kube
	to, from := other.kube, s.kube
	to.Context, to.KubeConfig, to.Namespace = &name, from.KubeConfig, from.Namespace
	to.Impersonate, to.ImpersonateUID = from.Impersonate, from.ImpersonateUID
	to.ImpersonateGroup, to.ImpersonateUserExtra = from.ImpersonateGroup, from.ImpersonateUserExtra
	to.ProxyURL, to.DisableCompression = from.ProxyURL, from.DisableCompression
	return other
}
