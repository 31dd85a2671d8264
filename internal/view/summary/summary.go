// Package summary is the report across clusters. The analysis of each goes in; rows that
// count workloads by level come out, as a table, Markdown or CSV.
package summary

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// ByNamespace groups by the namespace's name, unless there is a label called so.
const ByNamespace = "namespace"

// Report has the rows of every cluster, worst first.
type Report struct {
	// By is the label that rows are grouped by. It is empty when each cluster is one row.
	By   string `json:"by"`
	Rows []Row  `json:"rows"`
	// Incomplete says that some dump is not whole. Its warnings say how.
	Incomplete bool `json:"-"`
}

// Row is one cluster, or one group of its workloads.
type Row struct {
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
	// Group is the value of the label, and empty for workloads that lack it.
	Group string `json:"group"`
	// Counts is nil when the cluster could not be read, so that it never passes for a clean one.
	*Counts
	Error string `json:"error,omitempty"`
	// Warnings say what the cluster's figures may lack.
	Warnings []string `json:"warnings,omitempty"`
}

// Counts are numbers of workloads.
type Counts struct {
	Workloads int `json:"workloads"`
	Outage    int `json:"outage"`
	Risk      int `json:"risk"`
	Advice    int `json:"advice"`
	None      int `json:"none"`
	// The rest go by the zone whose loss would be worst for each workload, and count it once. One that would be cut off counts as down.
	ZoneLossDown int `json:"zoneLossDown"`
	// ZoneLossQuorum would keep a pod, but not its majority or its declared minimum.
	ZoneLossQuorum  int `json:"zoneLossQuorum"`
	ZoneLossUnknown int `json:"zoneLossUnknown"`
}

func (c *Counts) fields() []*int {
	return []*int{&c.Workloads, &c.Outage, &c.Risk, &c.Advice, &c.None, &c.ZoneLossDown, &c.ZoneLossQuorum, &c.ZoneLossUnknown}
}

func (c *Counts) add(level catalog.Level) {
	c.Workloads++
	switch level {
	case catalog.LevelOutage:
		c.Outage++
	case catalog.LevelRisk:
		c.Risk++
	case catalog.LevelAdvice:
		c.Advice++
	default:
		c.None++
	}
}

// Count returns the counts of the chosen workloads, by group. The analysis is of the whole snapshot.
func Count(chosen *report.Selection, analysis *spread.Result, by string, options forecast.Options) map[string]*Counts {
	groups := map[string]*Counts{}
	groupOf := func(name model.Workload, label string) *Counts {
		group := ""
		if namespace := chosen.Snapshot.Namespaces[name.Namespace]; by != "" && namespace != nil {
			group = namespace.Labels[by]
		}
		if group = cmp.Or(label, group); by == ByNamespace {
			group = cmp.Or(group, name.Namespace)
		}
		if groups[group] == nil {
			groups[group] = &Counts{}
		}
		return groups[group]
	}

	losses := worstLosses(chosen.Snapshot, analysis, options)
	for _, w := range chosen.Result.Workloads {
		counts := groupOf(w.Workload, w.Label(by))
		counts.add(w.Level)
		switch loss, played := losses[w.Workload]; {
		case w.Ready == 0:
			// It has nothing left to lose.
		case loss.impact == catalog.ImpactDown:
			counts.ZoneLossDown++
		case played && loss.impact.Severe():
			counts.ZoneLossQuorum++
		case !played || loss.unknown || forecast.InDoubt(w, counted):
			counts.ZoneLossUnknown++
		}
	}
	if len(groups) == 0 {
		groups[""] = &Counts{}
	}
	return groups
}

// counted is the mildest harm that a row counts.
const counted = forecast.Condition(catalog.ImpactLosesMajority)

// RestsOn says whether the counts may be wrong for what a gap hides.
func RestsOn(gap model.Gap) bool {
	return gap.Blocks(string(counted), string(catalog.LevelRisk), catalog.PDBMissing.Name)
}

type loss struct {
	impact  catalog.Impact
	unknown bool
}

// worstLosses is empty for a cluster whose nodes name no zone.
func worstLosses(snapshot *model.Snapshot, analysis *spread.Result, options forecast.Options) map[model.Workload]loss {
	worst := map[model.Workload]loss{}
	forecaster := forecast.New(snapshot, analysis, options)
	for _, zone := range forecaster.Zones() {
		for _, w := range forecaster.Play(forecast.Scenario{Zone: zone}).Workloads {
			known, seen := worst[w.Workload]
			if !seen || w.Impact.Compare(known.impact) < 0 {
				known.impact = w.Impact
			}
			if len(w.CutOffBy) > 0 {
				known.impact = catalog.ImpactDown
			}
			known.unknown = known.unknown || w.ImpactUnknown || w.NeedsInDoubt
			worst[w.Workload] = known
		}
	}
	return worst
}

// Reading is what came of one cluster.
type Reading struct {
	Cluster    string
	Time       time.Time
	Groups     map[string]*Counts
	Warnings   []string
	Err        error
	Incomplete bool
}

// New puts the clusters that could not be read first.
func New(by string, readings []Reading) *Report {
	r := &Report{By: by, Rows: []Row{}}
	for _, reading := range readings {
		row := Row{Cluster: reading.Cluster, Time: reading.Time.UTC().Truncate(time.Second), Warnings: reading.Warnings}
		r.Incomplete = r.Incomplete || reading.Incomplete
		if reading.Err != nil {
			row.Error = reading.Err.Error()
			r.Rows = append(r.Rows, row)
		}
		for _, group := range slices.Sorted(maps.Keys(reading.Groups)) {
			row.Group, row.Counts = group, reading.Groups[group]
			r.Rows = append(r.Rows, row)
		}
	}
	slices.SortStableFunc(r.Rows, func(a, b Row) int {
		return cmp.Or(slices.Compare(b.gravity(), a.gravity()), cmp.Compare(a.Cluster, b.Cluster))
	})
	return r
}

func (r Row) gravity() []int {
	if r.Counts == nil {
		return []int{1}
	}
	return []int{0, r.Outage, r.Risk, r.ZoneLossDown, r.ZoneLossQuorum}
}

// Unread counts the clusters that could not be read.
func (r *Report) Unread() int {
	return len(slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Counts != nil }))
}
