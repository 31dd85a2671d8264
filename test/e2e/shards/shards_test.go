// Package shards tests, with real Prometheus, exporters that divide a cluster or watch several.
package shards

import (
	"errors"
	"testing"

	"github.com/spread-exporter/spread-exporter/rules"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// Two clusters are alike. One is divided by namespace, and must add up to the one that is not.
func TestShardsAddUpAndClustersStayApart(t *testing.T) {
	fleet := lab.ManyWorkloads(60)
	fleet.Pods = 3
	dump := fleet.Write(t)
	var targets []lab.Target
	start := func(cluster, shard string, flags ...string) *lab.Exporter {
		exporter := lab.StartExporter(t, append(flags, "--from-file", dump)...)
		targets = append(targets, lab.Target{Address: exporter.Address, Labels: map[string]string{"cluster": cluster, "shard": shard}})
		return exporter
	}
	start("whole", "")
	start("divided", "first", "--namespaces=team-00")
	start("divided", "first", "--namespaces=team-00")
	rest := start("divided", "rest", "--namespaces-denylist=team-00")

	config, err := rules.Load([]byte("{interval: 2s, slowInterval: 2s}"))
	lab.Must(t, err)
	pack, err := config.RuleFile()
	lab.Must(t, err)
	prometheus := lab.StartPrometheus(t, lab.PrometheusOptions{Targets: targets, RuleFiles: []string{lab.WriteFile(t, "rules.yaml", string(pack))}})

	inEach := func(query string, want int) {
		t.Helper()
		prometheus.Eventually(query+" is the same in both clusters", query, func(s lab.Samples) error {
			return lab.Equal(query, s.By("cluster"), map[string]int{"whole": want, "divided": want})
		})
	}
	prometheus.Eventually("every exporter is scraped", "sum(up)", func(s lab.Samples) error { return s.Is(4) })
	inEach(`spread:fleet_zone_pods{zone="zone-a"}`, 180)
	inEach(`spread:zone_nodes{state="up"}`, 3)
	inEach(`ALERTS{alertname="SpreadSkewSustained"}`, 60)

	rest.Kill()
	prometheus.Eventually("the lost shard is missed", `ALERTS{alertname="SpreadExporterDown", shard!=""}`, func(s lab.Samples) error {
		return errors.Join(s.Is(1), s.Where("cluster", "divided", "shard", "rest").Is(1))
	})
	inEach(`ALERTS{alertname="SpreadSkewSustained"}`, 60)
}
