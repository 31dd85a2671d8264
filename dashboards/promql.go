package dashboards

import (
	"fmt"

	"github.com/spread-exporter/spread-exporter/collector/catalog"
)

const (
	workloadKey = "namespace, workload, workload_type"
	voluntary   = `cause="` + string(catalog.CauseEvictionAPI) + `"`
)

// scope is the matchers that a dashboard's variables come to.
type scope string

const (
	wholeCluster   scope = inCluster
	someNamespaces scope = inCluster + `, namespace=~"$namespace"`
	someWorkloads  scope = someNamespaces + `, workload=~"$workload"`
	oneWorkload    scope = inCluster + `, namespace="$namespace", workload="$workload", workload_type="$workload_type"`
)

// of selects a recorded series within the scope.
func (s scope) of(record string, matchers ...string) string {
	selector := record + "{" + string(s)
	for _, m := range matchers {
		selector += ", " + m
	}
	return selector + "}"
}

// zero is 0 while the scope's workloads are watched, and absent while they are
// not. It fills in for records that are absent at 0, without hiding an outage.
func (s scope) zero() string {
	return "0 * count(" + s.of("spread:workload_info") + ")"
}

// zeroAs is zero with one label, for a line whose legend is that label.
func (s scope) zeroAs(label, value string) string {
	return fmt.Sprintf(`label_replace(%s, %q, %q, "", "")`, s.zero(), label, value)
}

func (s scope) firingAlerts() string {
	return s.of("ALERTS", `alertname=~"Spread.+"`, `alertstate="firing"`)
}

func (s scope) evictionsByCause() panel {
	return graph("Evictions by cause", "Evicted pods, averaged over five minutes. eviction_api covers the descheduler, drains and autoscalers.", perMinute,
		query{"{{cause}}", `60 * sum by (cause) (` + s.of("spread:evictions:rate5m") + `) or ` + s.zeroAs("cause", string(catalog.CauseEvictionAPI))},
	).with(causeHues...)
}
