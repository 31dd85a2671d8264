package ruletest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// shape is a workload among the nodes that a replica sees.
type shape struct {
	workload
	cordoned          int
	forgot, forecasts bool
}

// series is one that the exporter gave, without the labels that name the workload.
type series struct {
	metric, labels string
	value          int
	// ofWorkload is false for the forecast's figures by zone and pool.
	ofWorkload bool
}

// exportedShapes spares the analysis of the same shape in every minute.
var exportedShapes sync.Map

// exported gives what the real exporter says of a cluster with just this workload.
func exported(w workload, r replica) []series {
	w.evicted, w.descheduled, w.tainted = nil, nil, nil
	s := shape{w, r.cordoned, r.forgot, r.forecasts}
	key := fmt.Sprint(s)
	if known, ok := exportedShapes.Load(key); ok {
		return known.([]series)
	}
	var list []series
	for _, sample := range gather(s.cluster(), s.forecasts, func(o *collector.Options) {
		if s.poolMax > 0 {
			o.PoolMax = map[string]int{catalog.UnnamedPool: s.poolMax}
		}
	}) {
		one := series{metric: string(sample.Metric[model.MetricNameLabel]), value: int(sample.Value),
			ofWorkload: sample.Metric["workload"] != ""}
		ofZoneLoss := strings.HasPrefix(one.metric, "spread_forecast_") && sample.Metric["zone"] != ""
		if !one.ofWorkload && !ofZoneLoss || sample.Metric["cause"] == model.LabelValue(catalog.CauseEvictionAPI) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(sample.Metric)) {
			if name != model.MetricNameLabel && !slices.Contains(catalog.WorkloadLabels(), string(name)) {
				one.labels += label(string(name), string(sample.Metric[name]))
			}
		}
		list = append(list, one)
	}
	exportedShapes.Store(key, list)
	return list
}

func gather(c *ct.Cluster, forecasts bool, changes ...func(*collector.Options)) lab.Samples {
	options := collector.Options{ForecastInterval: time.Duration(bit(forecasts)) * time.Hour}
	for _, change := range changes {
		change(&options)
	}
	exporter, err := collector.New(&dump.Dump{Store: c.Store()}, eviction.NewTracker(eviction.Options{}), options)
	if err != nil {
		panic(err)
	}
	exporter.Forecast()
	var text bytes.Buffer
	if err := exporter.WriteText(&text); err != nil {
		panic(err)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(&text)
	if err != nil {
		panic(err)
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	if err != nil {
		panic(err)
	}
	sort.Sort(samples)
	return lab.Samples(samples)
}

func (s shape) cluster() *ct.Cluster {
	c := ct.New()
	c.Zones("ab", nodesPerZone)
	for i := range nodesPerZone * bit(!s.forgot) {
		if node := c.Node(fmt.Sprint("c", i), "c"); i < s.cordoned {
			ct.Cordoned(node)
		}
	}
	spec := func(pod *corev1.Pod) {
		s.podSpec()(pod)
		if s.cores > 0 {
			ct.Asks(fmt.Sprint(s.cores), "1Gi")(pod)
		}
	}
	pods := c.Deployment("web", ct.At{"a0": s.piled, "a": s.zones[0] - s.piled, "b": s.zones[1], "c": s.zones[2]}, spec)
	if s.fault == catalog.VolumePinned {
		c.PinAll(pods, ct.Zone)
	}
	// As the scheduler would, it puts each unready pod in the emptiest zone.
	for range s.unready {
		emptiest := slices.Index(s.zones[:], slices.Min(s.zones[:]))
		s.zones[emptiest]++
		c.Deployment("web", ct.At{zoneNames[emptiest]: 1}, spec, ct.Unready)
	}
	c.Deployment("web", ct.At{ct.Pending: s.blocked}, spec)
	message := "0/21 nodes are available: 21 Insufficient cpu."
	if s.fault == catalog.AffinityBlocks {
		message = "0/21 nodes are available: 21 node(s) didn't match pod anti-affinity rules."
	}
	c.Deployment("web", ct.At{ct.Pending: s.unscheduled}, spec, ct.Because(message))
	if owner := c.Owner("Deployment", "web"); owner != nil {
		owner.SetAnnotations(s.annotations())
	}
	s.addBudgets(c, len(pods))
	if s.fragile {
		c.Quota("pods", "1", "9")
		c.Autoscaler("web", 1).Status.CurrentMetrics = ct.UsesCPU(90)
		c.Service("db")
		c.Annotate("Deployment", "web", catalog.NeedsAnnotation, "service/db")
		c.Namespace = "kube-system"
		c.Workload("apps/v1", "DaemonSet", "kube-dns", ct.At{"a": 1})
		c.Service("kube-dns")
	}
	if s.minReady != "" {
		// A majority is of the wanted pods.
		c.Settle()
	}
	return c
}

func (s shape) annotations() map[string]string {
	annotations := map[string]string{}
	if s.muted {
		annotations[catalog.MuteAnnotation] = "true"
	}
	if s.minReady != "" {
		annotations[catalog.MinReadyAnnotation] = s.minReady
	}
	return annotations
}

func (s shape) podSpec() func(*corev1.Pod) {
	key := ct.Over(cmp.Or(s.key, zoneKey))
	switch {
	case s.unconstrained:
		return func(*corev1.Pod) {}
	case s.fault == catalog.SelectorMissesPods:
		return ct.Spread(key, ct.Counting(nil))
	case s.fault == catalog.TooFewDomains:
		return ct.Spread(key, ct.Hard, ct.MinDomains(4))
	case s.unboundClaim:
		return ct.Claims("unbound")
	case s.fault == catalog.SingleNode:
		return ct.Selects(ct.Zone, "a")
	}
	return ct.Spread(key)
}

func (s shape) addBudgets(c *ct.Cluster, pods int) {
	switch s.fault {
	case catalog.PDBMissing:
	case catalog.PDBRoundsUp:
		c.Budget("web", "1%", pods)
	case catalog.PDBOverlap:
		c.Budget("web", "1", pods)
		c.Budget("second", "1", pods).Spec.Selector = ct.Selector("app", "web")
	default:
		c.Budget("web", "1", pods).Status.DisruptionsAllowed = int32(bit(!s.budgetSpent))
	}
}
