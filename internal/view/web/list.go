package web

import (
	"net/http"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

const (
	// zoneColours is the number of zone colours in the style sheet.
	zoneColours  = 6
	cardsPerLine = 4
)

var listPage = parsePage("list", "row", "outage")

type listView struct {
	frame
	Filter filter
	// Down is nil unless a zone is.
	Down *report.Outage

	// These counts are of the whole cluster, so that a filter never makes it look healthy.
	Total, Outage, Risk, Advice int
	Denied                      []string
	Gaps                        int
	Zones                       []zoneCard

	Namespaces, Teams []string
	// Found counts the workloads that pass all of the filter but its levels, and AllLevels is the address that lists them.
	Found     int
	AllLevels string
	Levels    []levelChoice
	Rows      []row
	Pager     pager
}

type zoneCard struct {
	report.Zone
	Colour int
	// Share is the zone's part of the judged pods, from 0 to 1.
	Share float64
	// Loss is nil without a forecast.
	Loss *zoneLoss
}

// levelChoice counts the workloads at a level that pass the rest of the filter.
type levelChoice struct {
	Level  catalog.Level
	Count  int
	Chosen bool
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	v := &listView{frame: s.frame(r), Filter: readFilter(r.URL.Query())}
	if !v.Starting {
		d := s.digest(v.Status)
		v.Namespaces, v.Teams = d.namespaces, d.teams
		v.summarize(d.overview, s.losses(v.Forecast))
		v.addRows(d, r.URL.Query().Get("page"))
	}
	// The form keeps its choices while no workload has them, as during a restart.
	v.Teams = including(v.Teams, v.Filter.Team)
	if v.Starting {
		v.addRows(&digest{}, "")
	}
	s.render(w, v.code(true), listPage, v)
}

func including(sorted []string, choice string) []string {
	if i, found := slices.BinarySearch(sorted, choice); choice != "" && !found {
		return slices.Insert(slices.Clone(sorted), i, choice)
	}
	return sorted
}

func (v *listView) summarize(overview report.Overview, losses zoneLosses) {
	v.Total, v.Denied = len(overview.Workloads), model.Denied(v.Watches)
	v.Outage, v.Risk = overview.Levels[catalog.LevelOutage], overview.Levels[catalog.LevelRisk]
	v.Advice, v.Down = overview.Levels[catalog.LevelAdvice], overview.Outage
	pods := 0
	for _, zone := range overview.Zones {
		pods += zone.Pods
	}
	for i, zone := range overview.Zones {
		v.Zones = append(v.Zones, zoneCard{zone, i % zoneColours, float64(zone.Pods) / float64(max(pods, 1)), losses[zone.Name]})
	}
}

func (v *listView) addRows(d *digest, page string) {
	found := v.Filter.find(featuredFirst(d.entries, v.Origin.Featured))
	counts, withoutLevels := map[catalog.Level]int{}, v.Filter
	for _, e := range found {
		counts[e.Level]++
	}
	for _, level := range catalog.Levels() {
		v.Levels = append(v.Levels, levelChoice{level, counts[level], slices.Contains(v.Filter.Levels, level)})
	}
	withoutLevels.Levels = nil
	v.Found, v.AllLevels = len(found), "?"+withoutLevels.query().Encode()+"#list"
	if len(v.Filter.Levels) > 0 {
		found = slices.DeleteFunc(found, func(e *entry) bool { return !slices.Contains(v.Filter.Levels, e.Level) })
	}
	found, v.Pager = paginate(found, page, v.Filter.query())
	evictions := tallyEvictions(v.Evictions)
	v.Gaps = evictions.gaps()
	for _, e := range found {
		v.Rows = append(v.Rows, newRow(e, d, &v.Status, evictions))
	}
}

// featuredFirst keeps a replay's workloads in sight when they are mended.
func featuredFirst(entries []*entry, featured []string) []*entry {
	if len(featured) == 0 {
		return entries
	}
	place := func(e *entry) int {
		if i := slices.Index(featured, e.Namespace+"/"+e.Name); i >= 0 {
			return i
		}
		return len(featured)
	}
	return slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int { return place(a) - place(b) })
}

// Columns shares the cards evenly among the fewest lines: six are three and three.
func (v *listView) Columns() int {
	lines := max((len(v.Zones)+cardsPerLine-1)/cardsPerLine, 1)
	return max((len(v.Zones)+lines-1)/lines, 1)
}

// Nodes counts the zone's nodes in any state.
func (z zoneCard) Nodes() int {
	return z.Up + z.Cordoned + z.NotReady
}
