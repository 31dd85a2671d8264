package compat

import (
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	pack "github.com/spread-exporter/spread-exporter/rules"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// ruleFile is the pack with an address for the runbooks, without which no alert links one.
func ruleFile() string {
	config := pack.Default()
	config.RunbookURL = "https://wiki.example/spread"
	return string(must(config.RuleFile()))
}

func metrics() surface {
	s := surface{}
	for _, metric := range catalog.Metrics() {
		addMetric(s, *metric)
	}
	for _, finding := range catalog.Findings() {
		s.add("finding " + finding.Name)
	}
	return s
}

// addMetric makes the labels one trait, since one more label would split the series that users match one to one.
func addMetric(s surface, metric catalog.Metric) {
	s.add("metric "+metric.Name, string(metric.Type), "{"+strings.Join(slices.Sorted(slices.Values(metric.Labels)), ",")+"}")
}

type rule struct {
	Record, Alert, Expr string
	Labels, Annotations map[string]string
}

func rules(text string) surface {
	var file struct{ Groups []struct{ Rules []rule } }
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		panic(err)
	}
	var all []rule
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	s := surface{}
	for _, r := range all {
		name := "rule " + r.Record
		if r.Alert != "" {
			name = "alert " + r.Alert
			s.add(name, "severity="+r.Labels["severity"])
		}
		s.add(name, r.resultLabels(all, r.Alert, nil)...)
		for key := range r.Annotations {
			s.add(name, "annotation "+key)
		}
	}
	return s
}

// leftmost finds the grouping or the series that an expression starts with. The grouping of topk drops no label.
var leftmost = regexp.MustCompile(`(?:sum|min|max|avg|count|group) by \(([^)]*)\)|\b(spread[:_][\w:]+)`)

// resultLabels follows PromQL in taking a result's labels from its leftmost operand.
// Of the rules that share a name it follows those that feed the alert, if one is given.
func (r rule) resultLabels(all []rule, alert string, visited []string) []string {
	var labels []string
	for key := range r.Labels {
		// This one only carries a condition to its alert, which drops it.
		if key != "alert" || alert == "" {
			labels = append(labels, key)
		}
	}
	visited = append(slices.Clone(visited), r.Record)
	for _, match := range leftmost.FindAllStringSubmatch(r.Expr, -1) {
		grouping, series := match[1], match[2]
		if series == "" {
			return append(labels, strings.Fields(strings.ReplaceAll(grouping, ",", " "))...)
		}
		if slices.Contains(visited, series) {
			continue
		}
		for _, metric := range catalog.Metrics() {
			if metric.Name == series {
				labels = append(labels, metric.Labels...)
			}
		}
		for _, input := range all {
			feeds := input.Labels["alert"]
			if input.Record == series && (alert == "" || feeds == "" || feeds == alert) {
				labels = append(labels, input.resultLabels(all, alert, visited)...)
			}
		}
		break
	}
	return labels
}

func dashboardFiles() []string {
	var texts []string
	for _, path := range must(fs.Glob(os.DirFS(tools.Root()), "dashboards/*.json")) {
		texts = append(texts, source(path))
	}
	return texts
}

// dashboards lists what a saved link holds: the uid and the variables.
func dashboards(texts ...string) surface {
	s := surface{}
	for _, text := range texts {
		var board struct {
			UID        string
			Templating struct{ List []struct{ Name string } }
		}
		if err := json.Unmarshal([]byte(text), &board); err != nil {
			panic(err)
		}
		s.add("dashboard " + board.UID)
		for _, variable := range board.Templating.List {
			s.add("dashboard "+board.UID, "var-"+variable.Name)
		}
	}
	return s
}
