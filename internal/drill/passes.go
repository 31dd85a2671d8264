package drill

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// sortEvictions fills in the record's evictions and passes, and returns each workload's share.
func (r *Recorder) sortEvictions(record *Record) map[model.Workload]Evictions {
	byWorkload := map[model.Workload]Evictions{}
	var bursts [][]eviction.Eviction
	instance := ""
	for _, e := range slices.SortedFunc(maps.Values(r.evictions), func(a, b eviction.Eviction) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Pod, b.Pod))
	}) {
		kind := classify(e, record)
		record.Evictions, byWorkload[e.Workload] = record.Evictions.plus(kind), byWorkload[e.Workload].plus(kind)
		if kind.InPasses == 0 {
			continue
		}
		// A CronJob's passes have different instances. A Deployment's are told apart only by the pause.
		last := len(bursts) - 1
		if last < 0 || e.Time.Sub(bursts[last][len(bursts[last])-1].Time) > r.options.PassGap || e.Instance != "" && instance != "" && e.Instance != instance {
			bursts, last, instance = append(bursts, nil), last+1, ""
		}
		bursts[last], instance = append(bursts[last], e), cmp.Or(instance, e.Instance)
	}
	record.Passes = []Pass{}
	for _, burst := range bursts {
		record.Passes = append(record.Passes, r.pass(burst))
	}
	return byWorkload
}

func classify(e eviction.Eviction, record *Record) Evictions {
	switch {
	case e.Evictor == catalog.Descheduler:
		return Evictions{Total: 1, InPasses: 1}
	case e.Evictor != "" || e.Cause != catalog.CauseEvictionAPI:
		return Evictions{Total: 1, Other: 1}
	case record.RestoredAt.IsZero() || e.Time.Before(record.RestoredAt):
		return Evictions{Total: 1, Drain: 1}
	}
	return Evictions{Total: 1, InPasses: 1}
}

func (e Evictions) plus(other Evictions) Evictions {
	return Evictions{e.Total + other.Total, e.Drain + other.Drain, e.InPasses + other.InPasses, e.Other + other.Other}
}

func (r *Recorder) pass(burst []eviction.Eviction) Pass {
	p := Pass{StartedAt: burst[0].Time, EndedAt: burst[len(burst)-1].Time, Evictions: len(burst), CapsHit: []string{}}
	if i := sort.Search(len(r.floors), func(i int) bool { return !r.floors[i].time.Before(p.StartedAt) }); i > 0 {
		p.Floor = r.floors[i-1].moves
	}
	byNamespace, byNode := map[string]int{}, map[string]int{}
	for _, e := range burst {
		byNamespace[e.Workload.Namespace]++
		byNode[r.watched.nodes[e.Pod]]++
		if e.Evictor != "" {
			p.Claimed, p.Instance = p.Claimed+1, e.Instance
		}
	}
	if caps := r.options.Caps; caps != nil {
		note := func(name string, limit *int, most int) {
			if limit != nil && most >= *limit {
				p.CapsHit = append(p.CapsHit, name)
			}
		}
		note("namespace", caps.PerNamespace, slices.Max(slices.Collect(maps.Values(byNamespace))))
		note("node", caps.PerNode, slices.Max(slices.Collect(maps.Values(byNode))))
		note("total", caps.Total, len(burst))
	}
	return p
}
