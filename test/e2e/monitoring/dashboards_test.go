package monitoring_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/test/boards"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// chosen is what a user who opens the board would pick: All where that is
// offered, else shop/web. No series has a cluster label, so that variable is empty.
func chosen(board boards.Board) map[string]string {
	values := map[string]string{"__range": "1h"}
	single := map[string]string{"namespace": lab.FleetNamespace, "workload": "web", "workload_type": "deployment"}
	for _, v := range board.Templating.List {
		values[v.Name] = v.AllValue
		if v.AllValue == "" {
			values[v.Name] = single[v.Name]
		}
	}
	return values
}

// panelQuery is one query of a panel, named board/panel/id, with its variables filled in.
type panelQuery struct {
	name, expr string
	target     boards.Target
}

func panelQueries(t *testing.T, values func(boards.Board) map[string]string) []panelQuery {
	var queries []panelQuery
	for _, board := range boards.Load(t) {
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				name := strings.TrimPrefix(board.UID, "spread-") + "/" + panel.Title + "/" + target.RefID
				queries = append(queries, panelQuery{name, boards.Interpolate(t, target.Expr, values(board)), target})
			}
		}
	}
	return queries
}

// needsFragileCluster parts the queries between TestForecast and TestIncident, in which no workload is down or would be.
func (q panelQuery) needsFragileCluster() bool {
	return strings.HasPrefix(q.name, "resilience/") || strings.HasPrefix(q.name, "fleet/Down now/")
}

func (i *incident) queries() []panelQuery {
	return slices.DeleteFunc(panelQueries(i.t, chosen), panelQuery.needsFragileCluster)
}

// seriesName is a line's legend, or what tells a table's rows apart.
func (q panelQuery) seriesName(labels model.Metric) string {
	if q.target.LegendFormat != "" {
		return q.target.Legend(func(label string) string { return string(labels[model.LabelName(label)]) })
	}
	var values []string
	for _, label := range []model.LabelName{"alertname", "finding", "workload", "zone", "impact", "obstacle", "verdict", "runbook_url"} {
		values = append(values, strings.Fields(string(labels[label]))...)
	}
	return strings.Join(values, " ")
}

// awaitPanels waits until every panel shows what the cluster holds, with just these alerts firing.
func (i *incident) awaitPanels(firing []string) {
	i.t.Helper()
	awaitShown(i.t, i.prometheus, i.queries(), func() map[string]shown { return i.truth(firing).panels() })
}

func awaitShown(t *testing.T, prometheus *lab.Prometheus, queries []panelQuery, truth func() map[string]shown) {
	t.Helper()
	prometheus.Await("every panel is right", func() error {
		wanted := truth()
		var problems []error
		for _, q := range queries {
			want, ok := wanted[q.name]
			if !ok {
				t.Fatalf("nothing says what %s should show", q.name)
			}
			result, got := prometheus.Query(q.expr), figures{}
			for _, sample := range result {
				got[q.seriesName(sample.Metric)] = float64(sample.Value)
			}
			near := func(got, wanted float64) bool { return math.Abs(got-wanted) <= want.tolerance+1e-9 }
			if len(got) != len(result) || !maps.EqualFunc(got, want.figures, near) {
				problems = append(problems, fmt.Errorf("%s: want %v, got\n%v", q.name, want, result))
			}
		}
		return errors.Join(problems...)
	})
}

// checkQueriesOverTime runs each query over the whole incident, as a graph does, and so the marks of the alerts.
func (i *incident) checkQueriesOverTime() {
	queries := i.queries()
	for _, board := range boards.Load(i.t) {
		for _, marks := range board.Annotations.List {
			queries = append(queries, panelQuery{board.UID + "'s annotation", boards.Interpolate(i.t, marks.Expr, chosen(board)), marks})
		}
	}
	span := v1.Range{Start: i.began, End: time.Now(), Step: 2 * time.Second}
	for _, q := range queries {
		result, _, _, err := i.prometheus.API.QueryRange(i.t.Context(), q.expr, span)
		lab.Must(i.t, err)
		var names []string
		for _, series := range result.(model.Matrix) {
			names = append(names, q.seriesName(series.Metric))
		}
		slices.Sort(names)
		if len(names) == 0 || len(slices.Compact(slices.Clone(names))) != len(names) {
			i.t.Errorf("%s is empty or doubled over the incident: %q", q.name, names)
		}
	}
}

func (i *incident) checkVariables() {
	wanted := map[string]string{
		"cluster":                     "",
		"team":                        "payments, storefront",
		"namespace":                   "sandbox, shop",
		"workload_type":               "deployment",
		"spread-workload/workload":    "api, web, worker",
		"spread-rebalancing/workload": "api, cache, web, worker",
	}
	for _, board := range boards.Load(i.t) {
		for _, v := range board.Templating.List {
			if v.Type != "query" {
				continue
			}
			selector, label, err := v.LabelValues()
			lab.Must(i.t, err)
			matches := []string{boards.Interpolate(i.t, selector, chosen(board))}
			values, _, _, err := i.prometheus.API.LabelValues(i.t.Context(), label, matches, i.began, time.Now())
			lab.Must(i.t, err)
			var got []string
			for _, value := range values {
				got = append(got, string(value))
			}
			want, ok := wanted[v.Name]
			if !ok {
				want, ok = wanted[board.UID+"/"+v.Name]
			}
			if !ok || strings.Join(got, ", ") != want {
				i.t.Errorf("%s: $%s offers %q, want %q", board.UID, v.Name, got, want)
			}
		}
	}
}
