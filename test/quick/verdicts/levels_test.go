package verdicts_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

var levelCases = map[string]verdict{
	"a lone pod that its disk holds": {
		build: func(c *ct.Cluster) { c.Zones("abc", 2); database(c, ct.At{"a": 1}, ct.Zone) },
		level: risk, findings: list("no_failover"),
	},
	"a lone pod that its disk holds, and that may wait": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			database(c, ct.At{"a": 1}, ct.Zone)
			c.Annotate("StatefulSet", "web", catalog.MuteAnnotation, "no_failover")
		},
		level: none, findings: list("no_failover"),
	},
	"a lone pod that comes back elsewhere": {
		build: func(c *ct.Cluster) { c.Zones("abc", 2); c.Deployment("web", ct.At{"a": 1}) },
		level: none,
	},
	"one member in each zone by design": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			for _, zone := range list("a", "b", "c") {
				c.PinAll(c.StatefulSet("ring-"+zone, ct.At{zone: 1}, ct.Label("app", "ring"), ct.Selects(ct.Zone, zone)), ct.Zone)
			}
			c.Budget("ring", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		},
		of: "ring-a", level: none,
	},
	"an even spread that cannot spare a zone": {
		build: func(c *ct.Cluster) {
			c.Zones("abc", 2)
			guardedWeb(c, ct.At{"a": 2, "b": 2, "c": 2}, ct.Spread())
			c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, "5")
		},
		level: risk,
	},
	"no pod is ready, and nothing else is wrong": {
		build: func(c *ct.Cluster) { c.Zones("abc", 2); guardedWeb(c, ct.At{"a": 1, "b": 1}, ct.Spread(), ct.Unready) },
		level: outage,
	},
}

func TestEveryWorkloadOfTheExample(t *testing.T) {
	s := story{t: t, dump: filepath.Join(tools.Root(), "examples", "shop.json.gz")}
	s.checkEveryWorkload(lab.StartExporter(t, "--from-file", s.dump))
}

type forecastRow struct {
	Namespace, Name, Type string
	Impact                catalog.Impact
	ReadyAfter            int
}

// checkEveryWorkload holds each level of the list against the metrics, the workload's page and the forecast.
func (s story) checkEveryWorkload(exporter *lab.Exporter) {
	var overview report.Overview
	var forecast struct {
		Scenarios []struct{ Workloads []forecastRow }
	}
	s.decode(&overview)
	if len(overview.Zones) > 0 {
		s.decode(&forecast, "whatif")
	}
	levels := exporter.Scrape().Select(catalog.WorkloadLevel.Name)
	for _, w := range overview.Workloads {
		exported := none
		for _, sample := range levels.Where("namespace", w.Namespace).Where("workload", w.Name).Where("workload_type", w.Type) {
			exported = catalog.Level(sample.Metric["level"])
		}
		page, err := lab.Get(exporter.URL + "/workloads/" + w.Namespace + "/" + w.Type + "/" + w.Name)
		lab.Must(s.t, err)
		if shown := catalog.Level(ownPage.FindStringSubmatch(page)[1]); exported != w.Level || shown != w.Level {
			s.t.Errorf("%s is %s in the list, %s in the metrics and %s on its page", w.Name, w.Level, exported, shown)
		}
		if w.Status == report.OK && w.Level != none {
			s.t.Errorf("%s is both ok and %s", w.Name, w.Level)
		}

		staysDown, belowMinimum, stops := false, false, false
		for _, scenario := range forecast.Scenarios {
			for _, row := range scenario.Workloads {
				if row.Namespace == w.Namespace && row.Name == w.Name && row.Type == w.Type {
					staysDown = staysDown || row.Impact == catalog.ImpactDown && row.ReadyAfter == 0
					belowMinimum, stops = belowMinimum || row.Impact == catalog.ImpactBelowMinimum, stops || row.Impact.Severe()
				}
			}
		}
		noFailover := slices.ContainsFunc(w.Findings, func(f report.Finding) bool { return f.Name == catalog.NoFailover.Name })
		if noFailover && !staysDown || w.MinimumBrokenBy() != "" && !stops {
			s.t.Errorf("the forecast does not bear out the risk of %s", w.Name)
		}
		if belowMinimum && !w.Muted && w.Level.Rank() > risk.Rank() {
			s.t.Errorf("a zone's loss breaks the minimum of %s, and its level is %s", w.Name, w.Level)
		}
	}
}
