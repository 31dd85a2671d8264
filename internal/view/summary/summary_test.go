package summary

import (
	"encoding/csv"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

func wantCounts(t *testing.T, c *ct.Cluster, by string, want map[string]Counts) {
	t.Helper()
	snapshot := c.Store().Snapshot()
	analysis := spread.Analyze(snapshot, spread.Options{})
	got := map[string]Counts{}
	for group, counts := range Count(report.Select(snapshot, spread.Options{}, analysis, report.Filter{}), analysis, by, forecast.Options{}) {
		got[group] = *counts
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("by %q: got %+v, want %+v", by, got, want)
	}
}

func TestWorkloadsAreCountedByLevelAndGroup(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 2)
	ct.Add(c, "v1", "Namespace",
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "retail"}}})
	c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Spread())
	c.Budget("web", "1", 3)
	c.Deployment("api", ct.At{"a": 1, "b": 1}, ct.Spread())
	c.Deployment("piled", ct.At{"a": 2}, func(pod *corev1.Pod) { pod.Labels["team"] = "search" })
	c.Namespace = "data"
	c.Workload("apps/v1", "StatefulSet", "db", ct.At{"a": 2, "b": 1})
	c.Deployment("dead", ct.At{"a": 1}, func(pod *corev1.Pod) { pod.Status.Conditions = nil })

	wantCounts(t, c, "",
		map[string]Counts{"": {Workloads: 5, Outage: 1, Risk: 2, Advice: 1, None: 1, ZoneLossDown: 1, ZoneLossQuorum: 1}})
	data := Counts{Workloads: 2, Outage: 1, Risk: 1, ZoneLossQuorum: 1}
	wantCounts(t, c, "team", map[string]Counts{
		"retail": {Workloads: 2, Advice: 1, None: 1}, "search": {Workloads: 1, Risk: 1, ZoneLossDown: 1}, "": data,
	})
	wantCounts(t, c, ByNamespace,
		map[string]Counts{"shop": {Workloads: 3, Risk: 1, Advice: 1, None: 1, ZoneLossDown: 1}, "data": data})
}

func TestNoZonesIsNotSafety(t *testing.T) {
	c := ct.New()
	c.Zones("a", 1, func(node *corev1.Node) { delete(node.Labels, ct.Zone) })
	c.Deployment("web", ct.At{"a": 1})
	wantCounts(t, c, "", map[string]Counts{"": {Workloads: 1, None: 1, ZoneLossUnknown: 1}})
}

func TestTextStaysTextInEveryFormat(t *testing.T) {
	for _, name := range []string{"=1+1", "+1", "-1", "@SUM(1)", " =1", "\t=1", "\r=1", "a;=1", `a;"=1`, "＝1", "a|b\n<b>\x1b[31m"} {
		page := New("team", []Reading{
			{Cluster: name, Time: time.Unix(0, 0), Err: errors.New(name)},
			{Cluster: "eu", Groups: map[string]*Counts{name: {}}, Warnings: []string{name}},
		})
		text, _ := page.CSV()
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || len(records) != 3 {
			t.Fatalf("%v in %q", err, text)
		}
		for _, record := range records {
			for part := range strings.SplitSeq(strings.Join(record, ";"), ";") {
				if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝\t\r") == 0 {
					t.Errorf("%q can run as a formula", part)
				}
			}
		}
		if all := text + page.Text(false) + page.Markdown(); strings.ContainsAny(all, "\x1b\r\t") {
			t.Errorf("a control character is in %q", all)
		}
		if markdown := page.Markdown(); strings.Contains(markdown, "a|b") || strings.Contains(markdown, "<b>") {
			t.Errorf("markup is in %q", markdown)
		}
	}
}
