package monitoring_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// figures are a query's values, by seriesName.
type figures map[string]float64

// shown is what a query should give.
type shown struct {
	figures
	tolerance float64
}

// truth is the state of a settled cluster, read from its API server.
type truth struct {
	*incident
	firing []string
	// pods is by workload and zone, and the rest by zone or workload.
	pods                        map[string]map[string]int
	nodesUp, nodesDown, allowed figures
	evicted                     figures
	zonesDown                   float64
	roundsUp                    bool
}

func (i *incident) truth(firing []string) truth {
	t := truth{
		incident: i, firing: firing, pods: map[string]map[string]int{},
		nodesUp: figures{}, nodesDown: figures{}, allowed: figures{}, evicted: figures{},
	}
	for name, namespace := range namespaceOf {
		t.pods[name] = i.cluster.PodsByZone(namespace, name)
	}
	for _, zone := range lab.Zones() {
		t.nodesUp[zone], t.nodesDown[zone] = 0, 0
		for _, node := range i.cluster.Nodes(zone) {
			if node.Spec.Unschedulable {
				t.nodesDown[zone]++
			} else {
				t.nodesUp[zone]++
			}
		}
		if t.nodesUp[zone] == 0 {
			t.zonesDown++
		}
	}
	budgets, err := i.cluster.Client.PolicyV1().PodDisruptionBudgets("").List(i.t.Context(), metav1.ListOptions{})
	lab.Must(i.t, err)
	for _, budget := range budgets.Items {
		t.allowed[budget.Name] = float64(budget.Status.DisruptionsAllowed)
		t.roundsUp = t.roundsUp || budget.Spec.MaxUnavailable.String() == roundedUp
	}
	for _, eviction := range i.cluster.Evictions() {
		t.evicted[eviction.Workload]++
	}
	return t
}

func (t truth) panels() map[string]shown {
	panels := t.fleet()
	maps.Copy(panels, t.workload())
	maps.Copy(panels, t.rebalancing())
	return panels
}

func (t truth) fleet() map[string]shown {
	all, loss, alerts := map[string]int{}, figures{}, figures{}
	for name, pods := range t.pods {
		for zone, count := range pods {
			all[zone] += count
		}
		loss[name] = worstShare(pods)
	}
	for _, alert := range t.firing {
		name, workload, _ := strings.Cut(alert, " ")
		alerts[name+" "+cmp.Or(workload, lab.ZoneC)+" "+runbookOf(name)] = 1
	}
	findings := figures{"pdb_missing " + mutedWorkload: 1}
	if t.roundsUp {
		findings["pdb_rounds_up web"] = 1
	}
	above := func(figure func(name string) float64) shown {
		rows := figures{}
		for name := range t.pods {
			if t.excess(name) > 0 {
				rows[name] = figure(name)
			}
		}
		return exactly(rows)
	}
	atRisk := above(t.excess).figures
	delete(atRisk, mutedWorkload)
	return map[string]shown{
		"fleet/Workloads above maxSkew/A":       one(float64(len(above(t.excess).figures))),
		"fleet/Zones with no node up/A":         one(t.zonesDown),
		"fleet/Worst zone's loss/A":             one(againstEven(all)),
		"fleet/Share in the fullest zone/A":     one(worstShare(all)),
		"fleet/Workloads down/A":                one(0),
		"fleet/All clusters/A":                  one(0),
		"fleet/All clusters/B":                  one(float64(len(atRisk))),
		"fleet/All clusters/C":                  one(0),
		"fleet/All clusters/D":                  one(t.zonesDown),
		"fleet/All clusters/E":                  one(2),
		"fleet/Ready pods by zone/A":            divided(all, 1),
		"fleet/Fleet zone skew/A":               one(float64(skew(all))),
		"fleet/Firing alerts/A":                 one(float64(len(t.firing))),
		"fleet/Healthy exporters/A":             one(2),
		"fleet/Above maxSkew/A":                 above(t.excess),
		"fleet/Above maxSkew/B":                 above(func(name string) float64 { return float64(skew(t.pods[name])) }),
		"fleet/Above maxSkew/C":                 above(func(string) float64 { return 1 }),
		"fleet/Above maxSkew/D":                 above(t.moves),
		"fleet/Above maxSkew/E":                 above(func(string) float64 { return t.zonesDown }),
		"fleet/Pods by zone/A":                  divided(all, 1),
		"fleet/Nodes up by zone/A":              exactly(t.nodesUp),
		"fleet/Nodes not up by zone/A":          exactly(t.nodesDown),
		"fleet/Alerts/A":                        exactly(alerts),
		"fleet/Findings/A":                      exactly(findings),
		"fleet/Most exposed to a zone's loss/A": exactly(loss),
		"fleet/Exporter replicas/A":             exactly(figures{"scraped": 2}),
		"fleet/Exporter replicas/B":             exactly(figures{"healthy": 2}),
	}
}

func (t truth) workload() map[string]shown {
	const constraint = "topology.kubernetes.io/zone (ScheduleAnyway)"
	pods, alerts := t.pods["web"], figures{}
	for _, alert := range t.firing {
		if name, ok := strings.CutSuffix(alert, " web"); ok {
			alerts[name+" "+runbookOf(name)] = 1
		}
	}
	findings := figures{}
	if t.roundsUp {
		findings["pdb_rounds_up"] = 1
	}
	within := t.prometheus.Query(`avg_over_time((spread_constraint_skew{pod="survivor", workload="web"} <= bool 1)[1h:2s])`).Sum()
	return map[string]shown{
		"workload/Above maxSkew by/A":          one(t.excess("web")),
		"workload/Moves needed/A":              one(t.moves("web")),
		"workload/Domains down/A":              one(t.zonesDown),
		"workload/Worst zone's loss/A":         one(againstEven(pods)),
		"workload/Share in the fullest zone/A": one(worstShare(pods)),
		"workload/Week survivable/A":           one(1),
		"workload/Ready pods by zone/A":        divided(pods, 1),
		"workload/Day within maxSkew/A":        {figures{"": within}, 0.1},
		"workload/Evicted in the last hour/A":  {figures{"": t.evicted["web"]}, t.evicted["web"] / 10},
		"workload/Pods by zone/A":              divided(pods, 1),
		"workload/Share by zone/A":             divided(pods, total(pods)),
		"workload/Skew against maxSkew/A":      exactly(figures{"skew " + constraint: float64(skew(pods))}),
		"workload/Skew against maxSkew/B":      exactly(figures{"maxSkew " + constraint: 1}),
		"workload/Min moves/A":                 exactly(figures{constraint: t.moves("web")}),
		"workload/Pods by state/A":             exactly(figures{"ready": total(pods), "unready": 0, "blocked": 0, "unscheduled": 0}),
		"workload/PDB headroom/A":              exactly(figures{"web": t.allowed["web"]}),
		"workload/Evictions by cause/A":        roughly(figures{"eviction_api": t.perMinute("spread_evictions_total", `workload="web"`)}),
		"workload/Alerts/A":                    exactly(alerts),
		"workload/Findings/A":                  exactly(findings),
	}
}

func (t truth) rebalancing() map[string]shown {
	moves, excess, headroom, byZone := figures{}, figures{}, figures{}, figures{}
	for name := range t.evicted {
		legend := namespaceOf[name] + "/" + name
		moves[legend], excess[legend] = t.moves(name), t.excess(name)
		if allowed, ok := t.allowed[name]; ok {
			headroom[legend] = allowed
		}
	}
	for zone := range t.survivor.Scrape().Select("spread_zone_evictions_total").By("zone") {
		byZone[zone] = t.perMinute("spread_zone_evictions_total", `zone="`+zone+`"`)
	}
	all, descheduled := t.perMinute("spread_evictions_total", ""), t.perMinute("spread_descheduler_evictions_total", "")
	claimed := t.perMinute("spread_attributed_evictions_total", "")
	return map[string]shown{
		"rebalancing/Evictions by evictor/A":  roughly(figures{"descheduler": claimed}),
		"rebalancing/Evictions by evictor/B":  {figures{"no Event": all - claimed}, all / 10},
		"rebalancing/Min moves/A":             exactly(moves),
		"rebalancing/Skew above maxSkew/A":    exactly(excess),
		"rebalancing/Descheduler evictions/A": roughly(figures{"descheduler": descheduled}),
		"rebalancing/PDB headroom/A":          exactly(headroom),
		"rebalancing/Unbound pods/A":          exactly(figures{"blocked": 0, "unscheduled": 0}),
		"rebalancing/Evictions by cause/A":    roughly(figures{"eviction_api": all}),
		"rebalancing/Evictions by zone/A":     roughly(byZone),
	}
}

// perMinute is a counter's rate by the one replica that saw everything, which the API server cannot give.
func (t truth) perMinute(counter, matcher string) float64 {
	return 60 * t.prometheus.Query(`rate(`+counter+`{pod="survivor",`+matcher+`}[5m])`).Sum()
}

func (t truth) excess(name string) float64 { return float64(max(0, skew(t.pods[name])-1)) }

func (t truth) moves(name string) float64 {
	usable := maps.Clone(t.pods[name])
	maps.DeleteFunc(usable, func(zone string, _ int) bool { return t.nodesUp[zone] == 0 })
	return float64(minMoves(usable))
}

func counts(pods map[string]int) []int { return slices.Sorted(maps.Values(pods)) }

func skew(pods map[string]int) int { return slices.Max(counts(pods)) - slices.Min(counts(pods)) }

func worstShare(pods map[string]int) float64 { return float64(slices.Max(counts(pods))) / total(pods) }

func againstEven(pods map[string]int) float64 {
	return float64(slices.Max(counts(pods))) / math.Ceil(total(pods)/float64(len(pods)))
}

const runbooks = "https://wiki.example/spread"

func runbookOf(alert string) string { return runbooks + "#" + strings.ToLower(alert) }

func total(pods map[string]int) (sum float64) {
	for _, count := range pods {
		sum += float64(count)
	}
	return sum
}

func minMoves(pods map[string]int) (moves int) {
	for c := counts(pods); c[len(c)-1]-c[0] > 1; slices.Sort(c) {
		c[0]++
		c[len(c)-1]--
		moves++
	}
	return moves
}

func exactly(f figures) shown { return shown{figures: f} }

func one(value float64) shown { return exactly(figures{"": value}) }

// roughly allows for a rate's extrapolation, and is still far from allowing double.
func roughly(f figures) shown {
	s := shown{figures: f}
	for _, value := range f {
		s.tolerance = max(s.tolerance, value/10)
	}
	return s
}

func divided(pods map[string]int, by float64) shown {
	f := figures{}
	for zone, count := range pods {
		f[zone] = float64(count) / by
	}
	return exactly(f)
}
