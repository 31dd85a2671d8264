package collector_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	commonmodel "github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/collector"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
)

// exporter is a collector whose cluster and clock a test sets.
type exporter struct {
	*model.Store
	t         testing.TB
	registry  *prometheus.Registry
	collector *collector.Collector
	tracker   *eviction.Tracker
	watches   []model.Watch
	now       time.Time
}

func (e *exporter) Watches() []model.Watch { return e.watches }

// unchecked keeps registration from scraping before the test has set the cluster.
type unchecked struct{ prometheus.Collector }

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func newExporter(t testing.TB, options collector.Options) *exporter {
	t.Helper()
	e := &exporter{Store: model.NewStore(), t: t, registry: prometheus.NewRegistry(), now: ct.Then}
	options.Now = func() time.Time { return e.now }
	e.tracker = eviction.NewTracker(eviction.Options{Now: options.Now})
	c, err := collector.New(e, e.tracker, options)
	if err != nil {
		t.Fatal(err)
	}
	e.collector = c
	e.registry.MustRegister(unchecked{c.ThroughLibrary()})
	return e
}

// load goes through a dump, as --from-file does.
func (e *exporter) load(c *ct.Cluster) *exporter {
	e.t.Helper()
	saved, err := dump.Open("-", bytes.NewReader(c.JSON()), dump.Options{})
	if err != nil {
		e.t.Fatal(err)
	}
	e.Store = saved.Store
	return e
}

func (e *exporter) apply(before, after model.Object) {
	e.Replace(before, after)
	e.tracker.Observe(before, after)
}

func (e *exporter) text() string {
	e.t.Helper()
	var text strings.Builder
	if err := e.collector.WriteText(&text); err != nil {
		e.t.Fatal(err)
	}
	return text.String()
}

// scrape also holds the text that is served against what a registry, with its checks, gathers.
func (e *exporter) scrape() metrics {
	e.t.Helper()
	families, err := e.registry.Gather()
	if err != nil {
		e.t.Fatal(err)
	}
	parser := expfmt.NewTextParser(commonmodel.LegacyValidation)
	parsed, err := parser.TextToMetricFamilies(strings.NewReader(e.text()))
	if err != nil {
		e.t.Fatal(err)
	}
	if served, gathered := samples(slices.Collect(maps.Values(parsed))), samples(families); !slices.Equal(served, gathered) {
		e.t.Fatalf("the text has\n%v\nbut the registry has\n%v", served, gathered)
	}
	return metrics{e.t, families, nil}
}

func samples(families []*dto.MetricFamily) []string {
	var lines []string
	for _, family := range families {
		vector, _ := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		for _, sample := range vector {
			lines = append(lines, fmt.Sprintln(sample, family.GetType(), family.GetHelp()))
		}
	}
	slices.Sort(lines)
	return lines
}

func scrape(t *testing.T, c *ct.Cluster) metrics {
	t.Helper()
	return newExporter(t, collector.Options{}).load(c).scrape()
}

// metrics is one scrape. Names leave out the spread_ prefix, and labels are written as name=value.
type metrics struct {
	t        testing.TB
	families []*dto.MetricFamily
	filter   []string
}

func (m metrics) of(workload string) metrics {
	m.filter = []string{"workload=" + workload}
	return m
}

func (m metrics) series(name string, labels ...string) []*dto.Metric {
	var found []*dto.Metric
	for _, family := range m.families {
		if family.GetName() != "spread_"+name {
			continue
		}
		for _, metric := range family.Metric {
			lacks := func(label string) bool {
				return !slices.ContainsFunc(metric.Label, func(p *dto.LabelPair) bool { return p.GetName()+"="+p.GetValue() == label })
			}
			if !slices.ContainsFunc(slices.Concat(m.filter, labels), lacks) {
				found = append(found, metric)
			}
		}
	}
	return found
}

func (m metrics) want(name string, value int, labels ...string) metrics {
	m.t.Helper()
	found := m.series(name, labels...)
	if len(found) != 1 || found[0].GetGauge().GetValue()+found[0].GetCounter().GetValue() != float64(value) {
		m.t.Errorf("%s%v%v: want one series at %d, got %v", name, m.filter, labels, value, found)
	}
	return m
}

func (m metrics) absent(name string, labels ...string) metrics {
	m.t.Helper()
	if found := m.series(name, labels...); len(found) > 0 {
		m.t.Errorf("%s%v%v: want no series, got %v", name, m.filter, labels, found)
	}
	return m
}

// zones wants exactly these zones.
func (m metrics) zones(want ct.At) metrics {
	m.t.Helper()
	for zone, pods := range want {
		m.want("workload_zone_pods", pods, "zone="+zone)
	}
	if got := m.series("workload_zone_pods"); len(got) != len(want) {
		m.t.Errorf("%v: want the zones %v, got %v", m.filter, want, got)
	}
	return m
}

func (m metrics) figures(skew, minMoves int) metrics {
	m.t.Helper()
	return m.want("constraint_skew", skew).want("constraint_min_moves", minMoves)
}

func (m metrics) domains(usable, down, offLimits int) metrics {
	m.t.Helper()
	return m.want("constraint_domains", usable, "state=usable").want("constraint_domains", down, "state=down").
		want("constraint_domains", offLimits, "state=off_limits")
}

func (m metrics) finds(finding string) {
	m.t.Helper()
	m.want("workload_finding", 1, "finding="+finding)
}

func (m metrics) clearOf(finding string) metrics {
	m.t.Helper()
	return m.absent("workload_finding", "finding="+finding)
}
