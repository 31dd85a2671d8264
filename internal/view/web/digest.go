package web

import (
	"cmp"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// memoLifetime is short, since what is remembered keeps an old analysis in memory.
const memoLifetime = time.Minute

// outageAge is how long a large cluster's pages share one answer on what comes back.
const outageAge = 30 * time.Second

// memo remembers what was made from the latest key, so that any number of requests share the work.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	key    K
	value  *V
	expiry *time.Timer
}

func (m *memo[K, V]) get(key K, build func() *V) *V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.value == nil || m.key != key {
		m.key, m.value = key, build()
	}
	if m.expiry == nil {
		m.expiry = time.AfterFunc(memoLifetime, m.forget)
	}
	m.expiry.Reset(memoLifetime)
	return m.value
}

func (m *memo[K, V]) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	var none K
	m.key, m.value = none, nil
}

// digest is all that takes a pass over one analysis.
type digest struct {
	overview report.Overview
	// entries come worst first.
	entries           []*entry
	byName            map[model.Workload]*entry
	namespaces, teams []string
	shortZones        map[string]string
}

// entry is one workload of a digest.
type entry struct {
	*report.Workload
	Team   string
	judged *spread.Workload
	// explain is nil where there is nothing to explain it from.
	explain func() report.Explanation
}

func (s *Server) digest(status Status) *digest {
	return s.digests.get(status.Result, func() *digest { return s.newDigest(status) })
}

func (s *Server) newDigest(status Status) *digest {
	snapshot := cmp.Or(status.Snapshot, &model.Snapshot{})
	selection := report.Select(snapshot, status.Analysis, status.Result, report.Filter{})
	selection.AutoscalersUnread = len(snapshot.Autoscalers) == 0
	selection.Partial = status.Forecast == nil || status.Forecast.ImpactOnly
	selection.PlaysNothing = len(snapshot.Pods) > report.MostPodsToPlay
	if status.Origin.File == "" && len(status.Origin.Steps) == 0 {
		selection.Now = status.Time
	}
	if play := selection.Play; selection.PlaysNothing {
		selection.Play = func() *outage.Outage { return s.outages.get(status.Time.Truncate(outageAge), play) }
	}
	d := &digest{overview: report.NewOverview(selection.Result), byName: map[model.Workload]*entry{}}
	if status.Snapshot != nil {
		d.overview.Outage = selection.Outage()
	}
	for i := range d.overview.Workloads {
		e := &entry{Workload: &d.overview.Workloads[i]}
		d.entries = append(d.entries, e)
		d.byName[e.id()] = e
	}
	for _, w := range status.Result.Workloads {
		e := d.byName[w.Workload]
		e.judged = w
		if status.Snapshot != nil {
			e.explain = sync.OnceValue(func() report.Explanation { return report.Explain(selection, w) })
		}
	}
	d.findTeams(snapshot, teamKey(s.options.WorkloadLabels), teamKey(s.options.NamespaceLabels))

	var zones []string
	for _, zone := range d.overview.Zones {
		zones = append(zones, zone.Name)
	}
	d.shortZones = shortZoneNames(zones)
	return d
}

// teamKey is the label that names a team: "team", unless only others are exported.
func teamKey(exported []string) string {
	if len(exported) == 0 || slices.Contains(exported, "team") {
		return "team"
	}
	return exported[0]
}

// findTeams prefers a workload's label to its namespace's, as the routing of alerts does.
func (d *digest) findTeams(snapshot *model.Snapshot, workloadKey, namespaceKey string) {
	namespaces, teams := map[string]bool{}, map[string]bool{}
	for _, e := range d.entries {
		e.Team = e.judged.Label(workloadKey)
		if home := snapshot.Namespaces[e.Namespace]; home != nil {
			e.Team = cmp.Or(e.Team, home.Labels[namespaceKey])
		}
		namespaces[e.Namespace], teams[e.Team] = true, true
	}
	delete(teams, "")
	d.namespaces, d.teams = slices.Sorted(maps.Keys(namespaces)), slices.Sorted(maps.Keys(teams))
}

func (e *entry) id() model.Workload {
	return model.Workload{Namespace: e.Namespace, Name: e.Name, Type: e.Type}
}
