package rules

import (
	"bytes"
	_ "embed"
	"slices"
	"text/template"

	"github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
)

//go:embed reference.md.tmpl
var referenceTemplate string

// Reference renders the page that lists the alerts, their runbooks, the records and the settings.
func Reference() ([]byte, error) {
	page, err := template.New("reference").Funcs(template.FuncMap{
		"duration": func(a alert) model.Duration { return model.Duration(a.For) },
	}).Parse(referenceTemplate)
	if err != nil {
		return nil, err
	}
	conditions := record{Name: conditionRecord, Doc: "The condition of each alert about a workload, named by the `alert` label."}
	runbooks := record{Name: runbookRecord,
		Doc: "1 for each alert that fires, with its `runbook_url` as a label for the dashboards. Absent without one."}
	records := slices.Concat(mainRecords, []record{conditions, routedConditions, runbooks}, driftRecords, slowRecords)
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		Alerts   []alert
		Guides   []runbook.Guide
		Records  []record
		Settings []setting
	}{alerts, runbook.Guides(), records, Default().settings()})
	return out.Bytes(), err
}
