package exporter_test

import (
	"errors"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestALostZoneStaysAtZeroAndDown(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(2, lab.Zones()...)
	cluster.CreateNamespace("shop")
	cluster.Create(lab.Deployment("shop", "web", 6))
	cluster.Settle()
	exporter := cluster.StartExporter()

	expect := func(exporter *lab.Exporter, what string, a, b, c, down int) {
		t.Helper()
		exporter.Eventually(what, func(s lab.Samples) error {
			return errors.Join(
				lab.Equal("pods", s.Select("spread_workload_zone_pods").By("zone"), map[string]int{lab.ZoneA: a, lab.ZoneB: b, lab.ZoneC: c}),
				lab.Equal("domains", s.Select("spread_constraint_domains").By("state"), map[string]int{"usable": 3 - down, "down": down, "off_limits": 0}),
				s.Select("spread_constraint_skew").Is(float64(a-c)),
				s.Select("spread_constraint_min_moves").Is(0),
			)
		})
	}
	expect(exporter, "all zones are usable", 2, 2, 2, 0)

	// The taint is not a passing one, so only the exporter's memory tells this zone from one never meant for the pods.
	cluster.Kubectl("taint", "nodes", "--selector", lab.ZoneSelector(lab.ZoneC), "example.com/outage=true:NoExecute")
	expect(exporter, "the tainted zone is down", 3, 3, 0, 1)

	cluster.Drain(lab.ZoneB)
	cluster.Kubectl("delete", "nodes", "--selector", lab.ZoneSelector(lab.ZoneB))
	exporter.Eventually("the deleted zone has no nodes", func(s lab.Samples) error {
		return lab.Equal("nodes", s.Select("spread_zone_nodes", "zone", lab.ZoneB).By("state"), map[string]int{"up": 0, "cordoned": 0, "not_ready": 0})
	})
	expect(exporter, "the deleted zone is down", 6, 0, 0, 2)

	newcomer := cluster.StartExporter("--expected-zones=zone-a,zone-b,zone-c")
	expect(newcomer, "an exporter with no memory takes the expected zones as down", 6, 0, 0, 2)
}
