package dashboards

import (
	"fmt"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

const (
	// namespaceLabel stands for the label that holds a workload's namespace, until a dashboard is rendered.
	namespaceLabel = "<namespace>"
	workloadKey    = namespaceLabel + ", workload, workload_type"
	voluntary      = `cause="` + string(catalog.CauseEvictionAPI) + `"`
)

// scope is the matchers that a dashboard's variables come to.
type scope string

const (
	everyCluster            scope = `cluster=~".*"`
	everyClustersNamespaces scope = everyCluster + `, <namespace>=~"$namespace"`
	wholeCluster            scope = inCluster
	someNamespaces          scope = inCluster + `, <namespace>=~"$namespace"`
	someWorkloads           scope = someNamespaces + `, workload=~"$workload"`
	oneWorkload             scope = inCluster + `, <namespace>="$namespace", workload="$workload", workload_type="$workload_type"`
)

// of selects a recorded series within the scope. Where that is several workloads, it leaves out those of other teams.
// So a series of no known workload stays in view, such as the evictions of one that has been deleted.
func (s scope) of(record string, matchers ...string) string {
	if s != someNamespaces && s != someWorkloads && s != everyClustersNamespaces {
		return s.selector(record, matchers...)
	}
	// Without the brackets, VictoriaMetrics lets team!~".*" match a series with no team, and All would hide that workload.
	otherTeams := s.selector("spread:workload_team", `team!~"($team)"`)
	return fmt.Sprintf("(%s unless on (cluster, %s) %s)", s.selector(record, matchers...), workloadKey, otherTeams)
}

// selector ignores the team, as a range and a variable's query must.
func (s scope) selector(record string, matchers ...string) string {
	return record + "{" + strings.Join(append([]string{string(s)}, matchers...), ", ") + "}"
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

func (s scope) atLevel(level catalog.Level) string {
	return s.of("spread:workload_level", `level="`+string(level)+`"`)
}

// worstZoneLoss judges the fullest zone against an even share. That is rounded up, so that 2/1/1 is even.
func worstZoneLoss(pods, podsByZone string) panel {
	p := stat("Worst zone's loss", "The "+pods+" in the fullest zone, against an even share. 1 is even, and 40/280/268 is 1.43.",
		"suffix:× even", `max(`+podsByZone+`) / (ceil(avg(`+podsByZone+`)) > 0)`,
		from(0, good), from(1.15, passing), from(catalog.ZoneImbalancePercent/100.0, warning))
	p.fields.Defaults.Decimals = new(2)
	return p
}

// fullestZoneShare is red when one zone holds everything, which no even share excuses.
func fullestZoneShare(pods, ratio string) panel {
	return stat("Share in the fullest zone",
		"The share of the "+pods+" that one zone's loss could take. Three even zones give 33%.",
		share, ratio, from(1, bad))
}

func (s scope) evictionsByCause() panel {
	return graph("Evictions by cause", "Evicted pods, averaged over five minutes. eviction_api covers the descheduler, drains and autoscalers.", perMinute,
		query{"{{cause}}", `60 * sum by (cause) (` + s.of("spread:evictions:rate5m") + `) or ` + s.zeroAs("cause", string(catalog.CauseEvictionAPI))},
	).with(causeHues...)
}
