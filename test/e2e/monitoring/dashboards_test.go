package monitoring_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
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

// eachQuery visits every query of every panel, named board/panel/id, with its variables filled in.
func (i *incident) eachQuery(visit func(name, expr string, target boards.Target)) {
	for _, board := range boards.Load(i.t) {
		for _, panel := range board.Panels {
			for _, target := range panel.Targets {
				name := strings.TrimPrefix(board.UID, "spread-") + "/" + panel.Title + "/" + target.RefID
				visit(name, boards.Interpolate(i.t, target.Expr, chosen(board)), target)
			}
		}
	}
}

// seriesName is a line's legend, or what tells a table's rows apart.
func seriesName(target boards.Target, labels model.Metric) string {
	if target.LegendFormat != "" {
		return target.Legend(func(label string) string { return string(labels[model.LabelName(label)]) })
	}
	return strings.Join(strings.Fields(fmt.Sprint(labels["alertname"], " ", labels["finding"], " ", labels["workload"])), " ")
}

// awaitPanels waits until every panel shows what the cluster holds, with just these alerts firing.
func (i *incident) awaitPanels(firing []string) {
	i.t.Helper()
	i.prometheus.Await("every panel is right", func() error {
		wanted := i.truth(firing).panels()
		var problems []error
		i.eachQuery(func(name, expr string, target boards.Target) {
			want, ok := wanted[name]
			if !ok {
				i.t.Fatalf("nothing says what %s should show", name)
			}
			result, got := i.prometheus.Query(expr), figures{}
			for _, sample := range result {
				got[seriesName(target, sample.Metric)] = float64(sample.Value)
			}
			near := func(got, wanted float64) bool { return math.Abs(got-wanted) <= want.tolerance+1e-9 }
			if len(got) != len(result) || !maps.EqualFunc(got, want.figures, near) {
				problems = append(problems, fmt.Errorf("%s: want %v, got\n%v", name, want, result))
			}
		})
		if len(problems) > 0 {
			time.Sleep(time.Second) // Sixty queries in a tight loop would starve the lab.
		}
		return errors.Join(problems...)
	})
}

// checkQueriesOverTime runs each query over the whole incident, as a graph does.
func (i *incident) checkQueriesOverTime() {
	span := v1.Range{Start: i.began, End: time.Now(), Step: 2 * time.Second}
	i.eachQuery(func(name, expr string, target boards.Target) {
		result, _, _, err := i.prometheus.API.QueryRange(i.t.Context(), expr, span)
		lab.Must(i.t, err)
		var names []string
		for _, series := range result.(model.Matrix) {
			names = append(names, seriesName(target, series.Metric))
		}
		slices.Sort(names)
		if len(names) == 0 || len(slices.Compact(slices.Clone(names))) != len(names) {
			i.t.Errorf("%s is empty or doubled over the incident: %q", name, names)
		}
	})
}

func (i *incident) checkVariables() {
	wanted := map[string]string{
		"cluster":                     "",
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
