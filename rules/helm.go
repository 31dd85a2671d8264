package rules

import (
	"fmt"
	"slices"
	"strings"
)

// helmPreamble does in Helm what Config.routingLabels does in Go.
const helmPreamble = `{{- $routingLabels := list }}
{{- range .workloadLabels }}
{{- $routingLabels = append $routingLabels (print "label_" (regexReplaceAll "[^a-zA-Z0-9]" . "_")) }}
{{- end }}
{{- range .namespaceLabels }}
{{- $routingLabels = append $routingLabels (print "namespace_label_" (regexReplaceAll "[^a-zA-Z0-9]" . "_")) }}
{{- end -}}
`

// HelmTemplate renders the pack as the body of a named Helm template that gives
// the spec of a PrometheusRule. Its dot must have every key of a settings file
// but prometheusRule, as Default has them. The chart's schema must vet the values.
func HelmTemplate() ([]byte, error) {
	values := slices.Concat(labelSets, []string{
		// Prometheus's own templates must pass through Helm's.
		"{{", `{{ "{{" }}`,
		// Three braces in a row would not parse.
		"{<selector>", `{{ "{" }}{{ .selector }}`,
		"<routingLabels>", `{{ join ", " $routingLabels }}`,
	})
	for _, s := range Default().settings() {
		values = append(values, "<"+s.Key+">", "{{ ."+s.Key+" }}")
	}
	for _, a := range alerts {
		values = append(values,
			"<"+a.Name+".for>", "{{ .alerts."+a.Name+".for }}",
			"<"+a.Name+".severity>", "{{ quote .alerts."+a.Name+".severity }}")
	}
	spec, err := render(strings.NewReplacer(values...), func(alert, text string) string {
		return fmt.Sprintf("{{- if .alerts.%s.enabled }}\n%s{{- end }}\n", alert, text)
	})
	if err != nil {
		return nil, err
	}
	return []byte(helmPreamble + spec), nil
}
