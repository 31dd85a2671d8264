package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// completionPatience keeps a slow cluster from hanging the shell.
const completionPatience = 5 * time.Second

func complete(cmd *cobra.Command, flag string, choices func() []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, offer(choices)))
}

func offer(choices func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		// Shell completion scripts evaluate what they are given.
		offered := slices.DeleteFunc(slices.Clone(choices()), func(choice string) bool {
			return !strings.HasPrefix(choice, typed) || terminal.Safe(choice) != choice || strings.ContainsAny(choice, " $`'\"\\;&|<>()")
		})
		slices.Sort(offered)
		return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
	}
}

func (s *source) contexts() []string {
	config, _ := s.kube.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(config.Contexts))
}

func (s *source) namespaces() (names []string) {
	if len(s.files) > 0 {
		everywhere := *s
		everywhere.allNamespaces = true
		for _, w := range everywhere.glance() {
			names = append(names, w.Namespace)
		}
		return names
	}
	config, err := s.restConfig()
	if err != nil {
		return nil
	}
	config.Timeout = completionPatience
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil
	}
	list, err := client.Namespaces().List(context.Background(), metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

func (s *source) workloads() (names []string) {
	for _, w := range s.glance() {
		names = append(names, w.Type+"/"+w.Name)
	}
	return names
}

// glance finds the workloads to offer, or none if that fails.
func (s *source) glance() []report.Workload {
	if s.readsStdin() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), completionPatience)
	defer cancel()
	v, err := s.open(ctx, nil, reading{quiet: true, noForecast: true})
	if err != nil {
		return nil
	}
	return report.NewOverview(v.look().Result).Workloads
}
