package main

import (
	"bytes"
	_ "embed"
	"regexp"
	"strings"
	"text/template"

	"github.com/spread-exporter/spread-exporter/cmd/internal/exporterflags"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/rules"
)

//go:embed exporter.md.tmpl
var exporterTemplate string

// exporterReference renders the page of flags and endpoints.
func exporterReference() ([]byte, error) {
	page, err := template.New("exporter").Funcs(template.FuncMap{
		"flags":       exporterflags.List,
		"code":        codeList,
		"unread":      metricsThatNoRuleReads,
		"dumpCommand": func() string { return dump.Command },
		"prose":       strings.NewReplacer("*", `\*`).Replace,
	}).Parse(exporterTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, nil)
	return out.Bytes(), err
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
