package rules

import (
	"fmt"
	"strings"
)

// Pieces of Prometheus's templates for the descriptions.
const (
	inCluster   = `{{ with $labels.cluster }} in cluster {{ . }}{{ end }}`
	theWorkload = `{{ $labels.namespace }}/{{ $labels.workload }} ({{ $labels.workload_type }})` + inCluster
	theExporter = `spread-exporter{{ with $labels.shard }} shard {{ . }}{{ end }}` + inCluster
	theValue    = `{{ printf "%.0f" $value }}`
)

var theSkew = theWorkload + ` has skew ` + theValue + ` over {{ $labels.topology_key }}, against maxSkew ` +
	figure("max", "spread:constraint_max_skew", constraintLabels) + "."

// figure looks up one more number about an alert's subject. As a label it would
// restart the alert whenever it changed. %q keeps names from the cluster as text.
func figure(aggregation, metric string, labels []string) string {
	var matchers, arguments []string
	for _, label := range labels {
		matchers = append(matchers, label+"=%q")
		arguments = append(arguments, "$labels."+label)
	}
	return fmt.Sprintf(
		`{{ with printf "%s(%s{%s})" %s | query }}{{ . | first | value | printf "%%.0f" }}{{ else }}unknown{{ end }}`,
		aggregation, metric, strings.Join(matchers, ","), strings.Join(arguments, " "))
}
