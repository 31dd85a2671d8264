package ruletest

import (
	"cmp"
	"fmt"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

const (
	zoneKey     = "topology.kubernetes.io/zone"
	hostnameKey = "kubernetes.io/hostname"

	// The labels of the default workload: its identity, the rest of W, and the rest of C.
	web          = `namespace="shop",workload="web",`
	deployment   = `workload_type="deployment",`
	softZone     = deployment + `topology_key="` + zoneKey + `",when_unsatisfiable="ScheduleAnyway",`
	nodesPerZone = 7
)

var zoneNames = [3]string{"a", "b", "c"}

// workload is a Deployment with a soft constraint of maxSkew 1 and a budget.
// It is shop/web, spread by zone, unless it says otherwise. Its placement series come from
// the real exporter. Counters and health are scripted, as they depend on time and on the API server.
type workload struct {
	namespace, name               string
	zones                         [3]int
	unready, blocked, unscheduled int
	// key is the constraint's, and the zone label by default.
	key           string
	unconstrained bool
	// piled puts that many of zone a's pods on one node.
	piled int
	// fault is a finding that the cluster is built to have.
	fault              *catalog.Finding
	budgetSpent, muted bool
	// minReady is its annotation, and cores what each pod requests beside 1 GiB.
	minReady string
	cores    int
	// poolMax, if above 0, declares that cluster-autoscaler keeps the nodes.
	poolMax int
	// unboundClaim makes its forecast unknown.
	unboundClaim bool
	// fragile gives it a full quota, a busy HPA, a need that is down, and DNS in one zone.
	fragile bool
	// info is more labels for spread_workload_info.
	info string
	// The counters. Those other than evicted exist from their first count, behind a lead-in of two minutes.
	evicted, descheduled, tainted counter
}

// counter gives a count by the minute.
type counter func(minute int) int

// replica is a target of Prometheus, and what it reports.
type replica struct {
	minute int
	// target is its labels other than job.
	target string
	// brokenWatch names a resource.
	brokenWatch       string
	down, overwritten bool
	// cordoned counts nodes of zone c, and forgot leaves that zone out.
	cordoned int
	forgot   bool
	// forecasts is off in most scenarios, which saves their time.
	forecasts bool
	karpenter counter
	workloads []workload
}

// pair is two replicas that agree.
func pair(minute int, r replica, workloads ...workload) []replica {
	r.minute, r.workloads = minute, workloads
	other := r
	r.target += `instance="one",pod="one",`
	other.target += `instance="two",pod="two",`
	return []replica{r, other}
}

func always(workloads ...workload) func(int) []replica {
	return func(minute int) []replica { return pair(minute, replica{}, workloads...) }
}

// samples holds one minute's values by series.
type samples map[string]int

func (r replica) scrape(into samples) {
	target := `job="spread-exporter",` + r.target
	into["up{"+target+"}"] = bit(!r.down)
	if r.down {
		return
	}
	put := func(m *catalog.Metric, labels string, value int) { into[m.Name+"{"+target+labels+"}"] = value }
	for _, resource := range []string{"pods", "nodes", "events"} {
		put(catalog.WatchHealthy, label("resource", resource), bit(resource != r.brokenWatch))
	}
	for i, cordoned := range [3]int{0, 0, r.cordoned} {
		if zone := label("zone", zoneNames[i]); i < 2 || !r.forgot {
			put(catalog.ZoneNodes, zone+label("state", catalog.NodeUp), nodesPerZone-cordoned)
			put(catalog.ZoneNodes, zone+label("state", catalog.NodeCordoned), cordoned)
		}
	}
	if count, exists := r.karpenter.onDemand(r.minute); exists {
		put(catalog.AttributedEvictions, `namespace="shop",`+label("evictor", string(catalog.Karpenter)), count)
	}
	if r.forecasts {
		put(catalog.ForecastTimestamp, "", 60*r.minute)
	}
	evicted := 0
	for _, w := range r.workloads {
		labels := label("namespace", cmp.Or(w.namespace, "shop"))
		if r.overwritten {
			labels = `namespace="monitoring",exported_` + labels
		}
		labels += label("workload", cmp.Or(w.name, "web")) + deployment
		w.scrape(r, func(m *catalog.Metric, more string, value int) { put(m, labels+more, value) })
		// Each workload is forecast in a cluster of its own, and those add up.
		for _, s := range exported(w, r) {
			if !s.ofWorkload {
				into[s.metric+"{"+target+s.labels+"}"] += s.value
			}
		}
		evicted += w.evicted.at(r.minute)
	}
	put(catalog.ZoneEvictions, `zone="a",cause="eviction_api"`, evicted)
}

func (w workload) scrape(r replica, put func(*catalog.Metric, string, int)) {
	put(catalog.Evictions, label("cause", string(catalog.CauseEvictionAPI)), w.evicted.at(r.minute))
	if count, exists := w.tainted.onDemand(r.minute); exists {
		put(catalog.Evictions, label("cause", string(catalog.CauseTaint)), count)
	}
	if count, exists := w.descheduled.onDemand(r.minute); exists {
		put(catalog.DeschedulerEvictions, "", count)
	}
	for _, s := range exported(w, r) {
		if s.metric == catalog.WorkloadInfo.Name {
			s.labels += w.info
		}
		if s.ofWorkload {
			put(&catalog.Metric{Name: s.metric}, s.labels, s.value)
		}
	}
}

func (c counter) at(minute int) int {
	if c == nil {
		return 0
	}
	return c(minute)
}

func (c counter) onDemand(minute int) (count int, exists bool) {
	return bit(c.at(minute-2) > 0) * c.at(minute), c.at(minute) > 0
}

// once counts pods evicted in one minute.
func once(when, pods int) counter {
	return func(minute int) int { return bit(minute >= when) * pods }
}

// every counts pods evicted at the end of each period.
func every(period, pods int) counter {
	return func(minute int) int { return max(0, minute) / period * pods }
}

func during(minute, from, before int) bool { return from <= minute && minute < before }

func bit(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func label(name, value string) string { return fmt.Sprintf("%s=%q,", name, value) }
