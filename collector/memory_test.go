package collector_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func twoZonesOfWeb() *ct.Cluster {
	c := ct.New()
	c.Zones("ab", 2)
	c.Deployment("web", ct.At{"a": 5, "b": 5}, ct.Spread(ct.Hard))
	return c
}

func TestLostZoneStaysDownUntilMemoryExpires(t *testing.T) {
	for name, leave := range map[string]func(*ct.Cluster){
		"deleted": func(*ct.Cluster) {},
		"tainted": func(c *ct.Cluster) { c.Zones("c", 2, ct.Tainted("maintenance")) },
	} {
		t.Run(name, func(t *testing.T) {
			before, after := twoZonesOfWeb(), twoZonesOfWeb()
			before.Zones("c", 2)
			leave(after)
			e := newExporter(t, collector.Options{ZoneMemory: 24 * time.Hour})
			e.load(before).scrape().figures(5, 3)

			e.now = e.now.Add(23 * time.Hour)
			m := e.load(after).scrape().zones(ct.At{"a": 5, "b": 5, "c": 0}).figures(5, 0).domains(2, 1, 0).clearOf("off_limits_domain")
			if name == "deleted" {
				m.want("zone_nodes", 0, "zone=c", "state=up")
			}

			e.now = e.now.Add(2 * time.Hour)
			if m = e.scrape().zones(ct.At{"a": 5, "b": 5}).figures(0, 0); name == "deleted" {
				m.absent("zone_nodes", "zone=c")
			}
		})
	}
}

func TestMemoryFollowsPlacementRulesAndNotWorkloads(t *testing.T) {
	before, after := twoZonesOfWeb(), twoZonesOfWeb()
	before.Zones("c", 2)
	before.Node("gpu", "d", ct.Tainted("gpu"))
	after.Deployment("newcomer", ct.At{"a": 1, "b": 1}, ct.Spread(ct.Hard))
	e := newExporter(t, collector.Options{ZoneMemory: time.Hour})
	e.load(before).scrape()
	e.load(after).scrape().want("zone_nodes", 0, "zone=d", "state=up").of("newcomer").zones(ct.At{"a": 1, "b": 1, "c": 0})
}

func TestExpectedZones(t *testing.T) {
	c := twoZonesOfWeb()
	c.Deployment("pair", ct.At{"a": 3, "b": 3}, ct.Spread(), ct.Requires(ct.Zone, corev1.NodeSelectorOpNotIn, "c"))
	c.Deployment("pinned", ct.At{"a": 3}, ct.Selects(ct.Zone, "a"))
	c.Deployment("by-host", ct.At{"a0": 1}, ct.Selects(ct.Host, "a0"))
	withD := twoZonesOfWeb()
	withD.Zones("d", 1)

	e := newExporter(t, collector.Options{ZoneMemory: time.Hour, Analysis: spread.Options{ExpectedZones: []string{"a", "b", "c"}}})
	e.load(withD).scrape().zones(ct.At{"a": 5, "b": 5, "c": 0, "d": 0})
	m := e.load(c).scrape().want("zone_nodes", 0, "zone=c", "state=up").absent("zone_nodes", "zone=d")
	m.of("web").zones(ct.At{"a": 5, "b": 5, "c": 0}).figures(5, 0).domains(2, 1, 0).want("constraint_scheduler_skew", 0)
	m.of("pair").zones(ct.At{"a": 3, "b": 3})
	m.of("pinned").zones(ct.At{"a": 3})
	m.of("by-host").zones(ct.At{"a": 1, "b": 0, "c": 0})
}
