package main

import (
	"bytes"
	"embed"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/spread-exporter/spread-exporter/cmd/internal/exporterflags"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/rules"
)

//go:embed *.md.tmpl
var templateFiles embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"flags":       exporterflags.List,
	"unread":      metricsThatNoRuleReads,
	"levels":      catalog.Levels,
	"skewCauses":  catalog.SkewCauses,
	"impacts":     catalog.Impacts,
	"obstacles":   catalog.Obstacles,
	"poolLabels":  catalog.PoolLabels,
	"kinds":       func() []*model.Kind { return model.Kinds },
	"lintRules":   rulesOfManifests,
	"lintErrors":  findingsThatFailLint,
	"metrics":     catalog.Metrics,
	"findings":    catalog.Findings,
	"causes":      catalog.Causes,
	"evictors":    catalog.Evictors,
	"labels":      shortLabels,
	"code":        codeList,
	"escapeStars": strings.NewReplacer("*", `\*`).Replace,
	// Markdown would take label_<name> for a tag.
	"prose": strings.NewReplacer("<", "&lt;", "|", `\|`).Replace,
}).ParseFS(templateFiles, "*"))

// page is a reference page under docs, made from the template of its name.
func page(name string) output {
	return output{"docs/" + name, func() ([]byte, error) {
		var out bytes.Buffer
		err := pages.ExecuteTemplate(&out, name+".tmpl", nil)
		return out.Bytes(), err
	}}
}

func metricsThatNoRuleReads() ([]string, error) {
	pack, err := rules.Default().RuleFile()
	var unread []string
	for _, metric := range catalog.Metrics() {
		if !strings.HasPrefix(metric.Name, "spread_exporter_") && !regexp.MustCompile(`\b`+metric.Name+`\b`).Match(pack) {
			unread = append(unread, metric.Name)
		}
	}
	return unread, err
}

// rulesOfManifests are lint's own rules, without the findings and conditions that it shares.
func rulesOfManifests() []*lint.Rule {
	return slices.DeleteFunc(lint.Rules(), func(rule *lint.Rule) bool {
		return rule.IsCondition || slices.ContainsFunc(catalog.Findings(), func(f *catalog.Finding) bool { return f.Name == rule.Name })
	})
}

func findingsThatFailLint() []string {
	var names []string
	for _, finding := range catalog.Findings() {
		if lint.RuleNamed(finding.Name).Severity == lint.Error {
			names = append(names, finding.Name)
		}
	}
	return names
}

// shortLabels lists labels as code, with C and W for the two sets that most metrics share.
func shortLabels(labels []string) string {
	return strings.NewReplacer(
		codeList(catalog.ConstraintLabels()), "C",
		codeList(catalog.WorkloadLabels()), "W",
	).Replace(codeList(labels))
}

func codeList(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}
