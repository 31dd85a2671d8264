package main

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

//go:embed metrics.md.tmpl
var metricsTemplate string

// metricsReference renders the catalog as a page.
func metricsReference() ([]byte, error) {
	page, err := template.New("metrics").Funcs(template.FuncMap{
		"metrics":  catalog.Metrics,
		"findings": catalog.Findings,
		"causes":   catalog.Causes,
		"evictors": catalog.Evictors,
		"labels":   shortLabels,
		// Markdown would take label_<name> for a tag.
		"prose": strings.NewReplacer("<", "&lt;", "|", `\|`).Replace,
	}).Parse(metricsTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, nil)
	return out.Bytes(), err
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
