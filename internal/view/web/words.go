package web

import (
	"fmt"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

var words = template.FuncMap{
	"count": countOf, "number": grouped, "percent": percent, "clock": clock, "lower": strings.ToLower, "shell": terminal.Word,
	"workloadPath": workloadPath, "zonePath": zonePath, "spans": runbook.Spans, "hasPrefix": strings.HasPrefix, "some": terminal.Some,
	"few":    someOf[report.Subject],
	"level":  func(level catalog.Level) string { return levelWords[level] },
	"impact": func(impact catalog.Impact) string { return impactWords[impact] },
}

var levelWords = map[catalog.Level]string{
	catalog.LevelOutage: "Outage", catalog.LevelRisk: "Risk", catalog.LevelAdvice: "Advice", catalog.LevelNone: "None",
}

var impactWords = map[catalog.Impact]string{
	catalog.ImpactDown:          "down",
	catalog.ImpactBelowMinimum:  "below minimum",
	catalog.ImpactLosesMajority: "without a majority",
	catalog.ImpactDegraded:      "degraded",
	catalog.ImpactNone:          "no impact",
}

var causeWords = map[catalog.Cause]string{
	catalog.CauseEvictionAPI: "by the eviction API",
	catalog.CausePreemption:  "preempted",
	catalog.CauseTaint:       "by a taint",
	catalog.CauseNodeLost:    "on lost nodes",
	catalog.CauseKubelet:     "by the kubelet",
	catalog.CauseOther:       "for other reasons",
}

var blockedBudgetWords = map[*catalog.Finding]string{
	catalog.PDBOverlap: "PDBs overlap", catalog.PDBNeverAllows: "never allows", catalog.PDBSyncFailed: "no status",
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func percent(share float64) string {
	return fmt.Sprintf("%.0f%%", 100*share)
}

// clock gives the time of day, with the date if that is not today's.
func clock(then, now time.Time) string {
	then = then.UTC()
	if then.Format(time.DateOnly) != now.UTC().Format(time.DateOnly) {
		return then.Format(time.DateTime) + " UTC"
	}
	return then.Format(time.TimeOnly) + " UTC"
}

// shortZoneNames cuts each long name to the shortest ending that tells it from the
// others, since a region's zones differ only there: "…-a" for northamerica-northeast1-a.
func shortZoneNames(names []string) map[string]string {
	const longest = 14
	endings := map[string]int{}
	for _, name := range names {
		for i, r := range name {
			if r == '-' {
				endings[name[i:]]++
			}
		}
	}
	short := map[string]string{}
	for _, name := range names {
		short[name] = name
		for i, r := range name {
			if len(name) > longest && r == '-' && endings[name[i:]] == 1 {
				short[name] = "…" + name[i:]
			}
		}
	}
	return short
}
