package web

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// row is a workload's figures, in the list and at the head of its own page.
type row struct {
	*entry
	Bars      []bar
	Skews     []skew
	Evictions evictions
}

type bar struct {
	report.ZonePods
	Label  string
	Colour int
	// These are shares of the longest bar: the zone's ready and unready pods, and an even spread.
	ReadyLength, UnreadyLength, Even float64
}

// skew is one constraint, with the words that tie it to the bars.
type skew struct {
	report.Constraint
	Key, Mode string
	// Counts says what it counts, if that is not what the bars show.
	Counts string
}

func newRow(e *entry, d *digest, status *Status, totals evictionTotals) row {
	r := row{entry: e, Evictions: totals.of(e.id())}
	longest, total := 1, 0
	for _, zone := range e.Zones {
		longest, total = max(longest, zone.Pods), total+zone.Pods
	}
	share := func(pods int) float64 { return float64(pods) / float64(longest) }
	for _, zone := range e.Zones {
		card, _ := slices.BinarySearchFunc(d.overview.Zones, zone.Zone, func(z report.Zone, name string) int {
			return cmp.Compare(z.Name, name)
		})
		r.Bars = append(r.Bars, bar{
			ZonePods: zone, Label: cmp.Or(d.shortZones[zone.Zone], zone.Zone), Colour: card % zoneColours,
			ReadyLength: share(zone.Ready), UnreadyLength: share(zone.Pods - zone.Ready),
			Even: share(total) / float64(len(e.Zones)),
		})
	}
	for _, c := range e.Constraints {
		r.Skews = append(r.Skews, newSkew(c, e.judged, status.Result.ZoneLabel))
	}
	return r
}

func newSkew(c report.Constraint, w *spread.Workload, zoneLabel string) skew {
	standing := w.Constraints[slices.IndexFunc(w.Constraints, func(s *spread.Standing) bool {
		return s.TopologyKey == c.TopologyKey && s.WhenUnsatisfiable() == c.WhenUnsatisfiable
	})]
	s := skew{Constraint: c, Key: c.TopologyKey, Mode: "soft"}
	if standing.Hard {
		s.Mode = "hard"
	}
	switch c.TopologyKey {
	case zoneLabel:
		s.Key, s.Counts = "zone", countsApart(standing, w)
	case corev1.LabelHostname:
		s.Key = "node"
	}
	if !standing.Measured {
		s.Counts = "counts nothing"
	}
	return s
}

// countsApart gives a zone constraint's own counts, if they differ from the workload's pods by zone.
func countsApart(s *spread.Standing, w *spread.Workload) string {
	if !s.Measured || s.Domains == nil {
		return ""
	}
	same := func(d spread.DomainPods, z spread.ZonePods) bool { return d.Domain == z.Zone && d.Pods == z.Pods }
	if slices.EqualFunc(s.Domains, w.Zones, same) {
		if len(s.Domains) < s.MinDomains {
			return "fewer zones than minDomains"
		}
		return ""
	}
	var counts []string
	for _, domain := range s.Domains {
		counts = append(counts, grouped(domain.Pods))
	}
	text := "counts " + strings.Join(counts, "/")
	namesRevision := func(r labels.Requirement) bool { return model.IsRevisionLabel(r.Key()) }
	switch {
	case slices.ContainsFunc(s.Selector.Requirements, namesRevision):
		return text + ", of one revision"
	case s.Pods > len(w.Pods):
		return text + ", with other workloads"
	}
	return text + ", unlike the bars"
}

// Wanted is how many pods ought to be ready.
func (r row) Wanted() int {
	return max(r.judged.Replicas, len(r.judged.Pods))
}

// Whole says that every pod is ready and nothing is muted. Only then may a row be green.
func (r row) Whole() bool {
	return r.Pods.Ready >= r.Wanted() && !r.Muted
}

// BudgetBlock says why its budgets refuse evictions whatever they show, and is empty if they do not.
func (r row) BudgetBlock() string {
	for _, finding := range catalog.BlockingBudgetFindings() {
		if r.judged.Has(finding) {
			return cmp.Or(blockedBudgetWords[finding], finding.Name)
		}
	}
	return ""
}

// Headroom is how many evictions its budgets would let through.
func (r row) Headroom() int {
	if r.BudgetBlock() != "" {
		return 0
	}
	tightest := slices.MinFunc(r.Budgets, func(a, b report.Budget) int { return a.DisruptionsAllowed - b.DisruptionsAllowed })
	return tightest.DisruptionsAllowed
}

// Drift says in plain words what the workload's drift calls for.
func (r row) Drift() string {
	switch r.Cause {
	case "":
		return ""
	case catalog.SkewMovable:
		return "Above maxSkew: at least " + countOf(r.MinMoves, "pod") + " must move"
	}
	return "Above maxSkew. " + r.Cause.Summary()
}
