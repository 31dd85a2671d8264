package plugin_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// sameFigures holds the plugin's list, live and from a dump, against the exporter's metrics.
func sameFigures(t *testing.T, cluster *lab.Cluster, exporter *lab.Exporter, kubeconfig string) {
	t.Helper()
	exporter.Eventually("the plugin has the exporter's figures", func(s lab.Samples) error {
		live := start(t, kubeconfig, "-A", "-o", "json").exits(0)
		dumped := start(t, kubeconfig, "-f", lab.WriteFile(t, "cluster.json", cluster.Dump("json")), "-o", "json").exits(0)
		overview := decode[report.Overview](t, live)
		problems := []error{
			lab.Equal("the list from a dump", dumped, live),
			lab.Equal("workloads", len(overview.Workloads), len(s.Select("spread_workload_zone_skew"))),
			lab.Equal("there are workloads", len(overview.Workloads) > 0, true),
		}
		for _, zone := range overview.Zones {
			problems = append(problems, lab.Equal("nodes", s.Select("spread_zone_nodes", "zone", zone.Name).By("state"),
				map[string]int{"up": zone.Up, "cordoned": zone.Cordoned, "not_ready": zone.NotReady}))
		}
		for _, w := range overview.Workloads {
			if err := sameWorkload(w, s.Where("namespace", w.Namespace, "workload", w.Name, "workload_type", w.Type)); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", w.Name, err))
			}
		}
		return errors.Join(problems...)
	})
}

func sameWorkload(w report.Workload, s lab.Samples) error {
	pods, ready, budgets, findings, skews := map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}
	for _, zone := range w.Zones {
		pods[zone.Zone], ready[zone.Zone] = zone.Pods, zone.Ready
	}
	for _, budget := range w.Budgets {
		budgets[budget.Name] = budget.DisruptionsAllowed
	}
	for _, finding := range w.Findings {
		findings[finding.Name] = 1
	}
	var problems []error
	for _, c := range w.Constraints {
		skews[c.TopologyKey] = *c.Skew
		problems = append(problems,
			s.Select("spread_constraint_max_skew", "topology_key", c.TopologyKey).Is(float64(c.MaxSkew)),
			s.Select("spread_constraint_min_moves", "topology_key", c.TopologyKey).Is(float64(*c.MinMoves)))
	}
	return errors.Join(append(problems,
		lab.Equal("skews", skews, s.Select("spread_constraint_skew").By("topology_key")),
		lab.Equal("pods", pods, s.Select("spread_workload_zone_pods").By("zone")),
		lab.Equal("ready pods", ready, s.Select("spread_workload_zone_ready_pods").By("zone")),
		lab.Equal("budgets", budgets, s.Select("spread_pdb_disruptions_allowed").By("poddisruptionbudget")),
		lab.Equal("findings", findings, s.Select("spread_workload_finding").By("finding")),
		lab.Equal("states", s.Select("spread_workload_pods").By("state"),
			map[string]int{"ready": w.Pods.Ready, "unready": w.Pods.Unready, "blocked": w.Pods.Blocked, "unscheduled": w.Pods.Unscheduled}),
		s.Select("spread_workload_zone_skew").Is(float64(*w.ZoneSkew)),
		s.Select("spread_workload_busiest_node_pods").Is(float64(w.BusiestNodePods)),
	)...)
}
