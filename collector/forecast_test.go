package collector_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

var everyMinute = collector.Options{ForecastInterval: time.Minute}

func lopsidedQuorum() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 1)
	c.StatefulSet("db", ct.At{"a": 2, "b": 1})
	c.Annotate("StatefulSet", "db", catalog.MinReadyAnnotation, "majority")
	c.Settle()
	return c
}

func forecastOf(t *testing.T, c *ct.Cluster, options collector.Options) metrics {
	t.Helper()
	e := newExporter(t, options).load(c)
	e.collector.Forecast()
	return e.scrape()
}

func TestAScrapeNeverForecasts(t *testing.T) {
	e := newExporter(t, everyMinute).load(lopsidedQuorum())
	e.scrape().want("workload_min_ready", 2).absent("forecast_workloads").absent("forecast_timestamp_seconds")
	e.collector.Forecast()
	e.scrape().want("forecast_workload_impact", 1, "zone=a", "impact=below_minimum").absent("forecast_workload_impact", "zone=b").
		want("forecast_workloads", 0, "zone=a", "impact=down").want("forecast_workloads", 1, "zone=c", "impact=none")

	forecastOf(t, lopsidedQuorum(), collector.Options{}).absent("forecast_workloads").absent("forecast_timestamp_seconds")
}

func TestAnOldForecastIsWithdrawn(t *testing.T) {
	e := newExporter(t, everyMinute).load(lopsidedQuorum())
	made := int(e.now.Unix())
	e.collector.Forecast()

	e.watches = []model.Watch{{Resource: "pods"}}
	e.now = e.now.Add(2 * time.Minute)
	e.collector.Forecast()
	e.scrape().want("forecast_timestamp_seconds", made).want("forecast_workload_impact", 1)

	e.now = e.now.Add(time.Minute)
	e.collector.Forecast()
	e.scrape().want("forecast_timestamp_seconds", made).
		absent("forecast_workloads").absent("forecast_workload_impact").absent("forecast_missing_cpu_cores")

	e.watches[0].Healthy = true
	e.now = e.now.Add(time.Minute)
	e.collector.Forecast()
	e.scrape().want("forecast_timestamp_seconds", made+240).want("forecast_workload_impact", 1)
}

func TestADeletedWorkloadLeavesTheForecastAtOnce(t *testing.T) {
	e := newExporter(t, everyMinute).load(lopsidedQuorum())
	e.collector.Forecast()
	e.load(twoZonesOfWeb()).scrape().absent("forecast_workload_impact").want("forecast_workloads", 0, "zone=a", "impact=none")
}

func TestAShardGivesTheImpactAndNothingAboutRoom(t *testing.T) {
	forecastOf(t, lopsidedQuorum(), collector.Options{ForecastInterval: time.Minute, Partial: true}).
		want("forecast_workload_impact", 1, "zone=a").absent("forecast_missing_cpu_cores").absent("forecast_workload_lost_pods")
}

func TestWhileAZoneIsDownTheNextIsForecast(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1)
	c.Zones("c", 1, ct.NotReady)
	for _, pod := range c.StatefulSet("db", ct.At{"a": 1, "b": 1, "c": 1}) {
		if pod.Spec.NodeName == "c0" {
			ct.Unready(pod)
		}
	}
	forecastOf(t, c, everyMinute).want("forecast_workload_impact", 1, "zone=a", "impact=loses_majority").
		want("forecast_workload_impact", 1, "zone=b", "impact=loses_majority").absent("forecast_workload_impact", "zone=c")
}

func TestRunForecastsOnItsTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &exporter{Store: lopsidedQuorum().Store()}
		c, err := collector.New(source, eviction.NewTracker(eviction.Options{}), everyMinute)
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute+time.Second)
		defer stop()
		c.Run(ctx)
		if made := c.State(0).Forecast; made == nil || time.Since(made.Time) > time.Minute {
			t.Errorf("after ten minutes the forecast is %+v", made)
		}
	})
}

func TestAnUnchangedClusterIsNotAnalysedForEachReader(t *testing.T) {
	e := newExporter(t, collector.Options{}).load(lopsidedQuorum())
	first := e.collector.State(time.Second)

	e.now = e.now.Add(5 * time.Second)
	e.apply(nil, &model.Event{})
	e.watches = []model.Watch{{Resource: "pods"}}
	if next := e.collector.State(time.Second); next.Result != first.Result || len(next.Watches) != 1 {
		t.Errorf("want the same analysis with fresh watches, got %+v", next)
	}

	e.now = e.now.Add(5 * time.Second)
	e.apply(first.Snapshot.Pods[0], nil)
	changed := e.collector.State(time.Second)
	if pods := len(changed.Result.Workloads[0].Pods); pods != 2 {
		t.Errorf("after a deletion it has %d pods", pods)
	}

	e.now = e.now.Add(time.Minute)
	if e.collector.State(time.Second).Result == changed.Result {
		t.Error("the analysis was kept so long that zone memory could not expire")
	}
}

func TestAMinimumThatSpansWorkloadsRaisesOneAlertOrNone(t *testing.T) {
	monitorsIn := func(zones ...string) metrics {
		c := ct.New()
		c.Zones("abc", 2)
		for i, zone := range zones {
			c.Deployment(fmt.Sprint("mon-", i), ct.At{zone: 1}, ct.Label("app", "mon"))
		}
		c.Budget("mon", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
		c.Settle()
		m := forecastOf(t, c, everyMinute)
		m.filter = []string{"alert=" + catalog.AlertWontSurviveZoneLoss}
		return m
	}
	spread := monitorsIn("a", "b", "c")
	for _, name := range []string{"mon-0", "mon-1", "mon-2"} {
		spread.want("workload_alert_withheld", 1, "workload="+name, "reason=exempt")
	}
	monitorsIn("a", "b", "b").absent("workload_alert_withheld", "workload=mon-0").
		want("workload_alert_peers", 1, "workload=mon-0").
		want("workload_alert_withheld", 1, "workload=mon-1", "reason=peer").
		want("workload_alert_withheld", 1, "workload=mon-2", "reason=peer")
}

func TestMissingRoomIsInFractionsOfACore(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 1, ct.Labelled("pool", "general"))
	c.Deployment("web", ct.At{"a": 1, "b": 1}, ct.Asks("4500m", "1Gi"))
	m := forecastOf(t, c, everyMinute).want("forecast_missing_memory_bytes", 1<<30, "zone=a", "pool=general").
		want("forecast_missing_nodes", 1, "zone=a").want("forecast_workload_lost_pods", 1, "zone=a", "obstacle=no_room")
	if cores := m.series("forecast_missing_cpu_cores", "zone=a")[0].GetGauge().GetValue(); cores != 4.5 {
		t.Errorf("%v cores are missing, want 4.5", cores)
	}
}

func TestWhatWasNotCheckedIsNamed(t *testing.T) {
	c := lopsidedQuorum()
	forecastOf(t, c, everyMinute).want("forecast_not_checked", 1, "code=dns")
	c.Whole()
	forecastOf(t, c, everyMinute).absent("forecast_not_checked")
	forecastOf(t, c, collector.Options{ForecastInterval: time.Minute, Partial: true}).want("forecast_not_checked", 1, "code=other_namespaces")
	c.Node("old", "")
	c.Deployment("web", ct.At{"old": 2})
	forecastOf(t, c, everyMinute).want("forecast_not_checked", 1, "code=zones")
}
