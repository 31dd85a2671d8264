package rules

import (
	"fmt"
	"strconv"
	"strings"
)

// helmPreamble does in Helm what Config's spec and its helpers do in Go.
var helmPreamble = `{{- range list "statusPageURL" "grafanaURL" }}
{{- $_ := set $ . (get $ . | trimSuffix "/") }}
{{- end }}
{{- if eq .runbookURL "` + formerRunbookURL + `" }}
{{- $_ := set . "runbookURL" "" }}
{{- end }}
{{- if and .statusPageURL (not .runbookURL) }}
{{- $_ := set . "runbookURL" (print .statusPageURL "/runbooks") }}
{{- end }}
{{- $_ := set . "` + exportedSwitch + `" (eq .workloadNamespaceLabel "` + exportedNamespaceLabel + `") }}
{{- $_ := set . "` + lagSwitch + `" (or .lagTolerant (gt (int .maxRulesPerGroup) 0)) }}
{{- $units := dict "s" 1 "m" 60 "h" 3600 "d" 86400 "w" 604800 }}
{{- $seconds := dict }}
{{- range $name, $duration := dict "interval" .interval "hold" .outageHold "minor" .alerts.SpreadSkewMinor.for }}
{{- range regexFindAll "[0-9]+[a-z]" $duration -1 }}
{{- $_ := set $seconds $name (add (get $seconds $name) (mul (regexFind "[0-9]+" . | atoi) (trunc -1 . | get $units))) }}
{{- end }}
{{- end }}
{{- $settle := mul ` + strconv.Itoa(longestChain) + ` $seconds.interval }}
{{- if .lagTolerant }}
{{- if le $seconds.hold $settle }}
{{- fail (printf "outageHold: want longer than %ds with lagTolerant or maxRulesPerGroup; got %s" $settle .outageHold) }}
{{- end }}
{{- $_ := set .alerts.SpreadSkewMinor "for" (print (add $seconds.minor $settle) "s") }}
{{- end }}
{{- $routingLabels := list }}
{{- $teamLabels := "" }}
{{- range $prefix, $keys := dict "label_" .workloadLabels "namespace_label_" .namespaceLabels }}
{{- range $i, $key := $keys }}
{{- $label := print $prefix (regexReplaceAll "[^a-zA-Z0-9]" $key "_") }}
{{- $routingLabels = append $routingLabels $label }}
{{- if eq $i 0 }}{{ $teamLabels = printf "%s, %q" $teamLabels $label }}{{ end }}
{{- end }}
{{- end -}}
`

// HelmTemplate renders the pack as the body of a named Helm template that gives
// the spec of a PrometheusRule. Its dot must have every key of a settings file
// but prometheusRule, as Default has them. The chart's schema must vet the values,
// and the chart must split the groups by maxRulesPerGroup.
func HelmTemplate() ([]byte, error) {
	values := []string{
		// Prometheus's own templates must pass through Helm's.
		"{{", `{{ "{{" }}`,
		// Three braces in a row would not parse.
		"{<selector>", `{{ "{" }}{{ .selector }}`,
		"<routingLabels>", `{{ join ", " $routingLabels }}`,
		"<teamLabels>", `{{ $teamLabels }}`,
		"<namespace>", `{{ .workloadNamespaceLabel }}`,
		"<settle>", `{{ $settle }}s`,
		"<settledHold>", `{{ add $seconds.hold $settle }}s`,
	}
	for _, s := range Default().settings() {
		values = append(values, "<"+s.Key+">", "{{ ."+s.Key+" }}")
	}
	for _, a := range alerts {
		values = append(values,
			"<"+a.Name+".for>", "{{ .alerts."+a.Name+".for }}",
			"<"+a.Name+".severity>", "{{ quote .alerts."+a.Name+".severity }}")
	}
	spec, err := render(0, strings.NewReplacer(values...), func(setting, text string) string {
		if name, negated := strings.CutPrefix(setting, "!"); negated {
			return fmt.Sprintf("{{- if not .%s }}\n%s{{- end }}\n", name, text)
		}
		return fmt.Sprintf("{{- if .%s }}\n%s{{- end }}\n", setting, text)
	})
	return []byte(helmPreamble + spec), err
}
