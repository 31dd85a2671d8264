package rules

import (
	"fmt"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// causedBy selects the grave skews whose cause raises the alert.
func causedBy(alert string) string {
	var causes []string
	for _, cause := range catalog.SkewCauses() {
		if cause.Alert() == alert {
			causes = append(causes, string(cause))
		}
	}
	return fmt.Sprintf(`spread:constraint_cause:grave{cause=~%q}`, strings.Join(causes, "|"))
}

func skewCausing(alert string) string {
	return `spread:constraint_skew:above and on (<constraint>) ` + causedBy(alert)
}

var skewSustained = alert{
	Name: catalog.AlertSkewSustained, Severity: "warning", For: 30 * time.Minute,
	Condition:   skewCausing(catalog.AlertSkewSustained),
	Description: theSkew + " Moving pods would mend it." + andPeers(catalog.AlertSkewSustained),
}

var awaitingCapacity = alert{
	Name: catalog.AlertAwaitingCapacity, Severity: "warning", For: 30 * time.Minute,
	Condition:   skewCausing(catalog.AlertAwaitingCapacity),
	Description: theSkew + " It needs nodes in another domain before a rebalance can mend that." + andPeers(catalog.AlertAwaitingCapacity),
}

var pinnedByVolumes = alert{
	Name: catalog.AlertPinnedByVolumes, Severity: "warning", For: 30 * time.Minute,
	Condition:   skewCausing(catalog.AlertPinnedByVolumes),
	Description: theSkew + " Volumes hold its pods where they are, so eviction cannot mend that." + andPeers(catalog.AlertPinnedByVolumes),
}

// Its timer runs whichever way the skew is classed, so a workload that wavers
// between two of the alerts above, and restarts both, is still reported.
var skewMinor = alert{
	Name: catalog.AlertSkewMinor, Severity: "info", For: 30 * time.Minute,
	Condition: `spread:constraint_skew:above`,
	Expr: routed(catalog.AlertSkewMinor) + `
		unless on (<constraint>)
		ALERTS{alertstate="firing", alertname=~"` + skewSustained.Name + "|" + awaitingCapacity.Name + "|" + pinnedByVolumes.Name + `"}`,
	Description: theSkew,
	// It is pending beside every warning about skew, and nobody is sent it.
	Brief: true,
}
