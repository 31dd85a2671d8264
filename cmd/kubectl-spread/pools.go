package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// addPoolFlags adds the flags that say how pools are named, and how far they may grow.
func addPoolFlags(cmd *cobra.Command, options *forecast.Options) {
	options.PoolMax = placement.PoolMax{}
	cmd.Flags().StringVar(&options.PoolLabel, "pool-label", "", "The node label that names a pool; by default the providers' usual ones")
	cmd.Flags().Var(options.PoolMax, "pool-max", "The most nodes of a pool that cluster-autoscaler keeps, as in main=12; may be repeated")
}

func addScaleUp(cmd *cobra.Command, scaleUp *bool) {
	cmd.Flags().BoolVar(scaleUp, "scale-up", false, "Have --fail-on count on the nodes that the known autoscalers would add")
}

// checkPools refuses a label or a name that no node has, which would otherwise match nothing in silence.
func checkPools(nodes []*model.Node, options forecast.Options) error {
	carries := func(node *model.Node) bool { return labels.Set(node.Labels).Has(options.PoolLabel) }
	if options.PoolLabel != "" && !slices.ContainsFunc(nodes, carries) {
		return fmt.Errorf("--pool-label: no node has the label %q", options.PoolLabel)
	}
	byPool := map[string]*model.Node{}
	for _, node := range nodes {
		byPool[placement.PoolOptions{PoolLabel: options.PoolLabel}.PoolOf(node)] = node
	}
	for _, name := range slices.Sorted(maps.Keys(options.PoolMax)) {
		switch node := byPool[name]; {
		case node == nil:
			return fmt.Errorf("--pool-max: no node is in the pool %q; the pools are %s", name, terminal.Some(slices.Sorted(maps.Keys(byPool))))
		case node.NodePool() != "":
			return fmt.Errorf("--pool-max: Karpenter keeps the pool %q, so its NodePool has the limits", name)
		}
	}
	return nil
}
