package monitoring_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/rules"
	"github.com/spread-exporter/spread-exporter/test/boards"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// The quorum's skew waits longer than its forecast, so that it is inhibited however slow the machine is.
const forecastSettings = `
interval: 2s
slowInterval: 2s
statusPageURL: http://%s
alerts:
  SpreadWontSurviveZoneLoss: {for: 4s}
  SpreadNoRoomForZoneLoss: {for: 4s}
  SpreadSingleZone: {for: 4s}
  SpreadSingleNode: {for: 4s}
  SpreadSkewSustained: {for: 30s}
`

const shop = lab.FleetNamespace

// fragile is a pool of one 32-core node in each zone. It has three one-pod Deployments under one budget in
// zone a, a quorum in zones a and b, and a filler whose pods ask for ten cores.
type fragile struct {
	t            *testing.T
	cluster      *lab.Cluster
	exporter     *lab.Exporter
	prometheus   *lab.Prometheus
	alertmanager *lab.Alertmanager
	// quorum has the members in each zone, and fullest is the zone with two.
	quorum  map[string]int
	fullest string
}

func TestForecast(t *testing.T) {
	f := startFragile(t)
	f.awaitMissingCores(0, 0, 0)

	f.cluster.Kubectl("--namespace", shop, "scale", "deployment", "filler", "--replicas=9")
	f.cluster.Settle()
	f.awaitMissingCores(30, 30, 30)
	f.awaitFiring(catalog.AlertNoRoomForZoneLoss, 1)
	f.checkPanels()

	// A node is no help against the loss of its own zone.
	f.addNode(lab.ZoneC)
	f.awaitMissingCores(0, 0, 30)
	f.addNode(lab.ZoneB)
	f.awaitMissingCores(0, 0, 0)
	f.awaitFiring(catalog.AlertNoRoomForZoneLoss, 0)

	f.checkNotifications()
	if strings.Contains(f.prometheus.Log(), "Evaluating rule failed") {
		t.Errorf("a rule failed:\n%s", f.prometheus.Log())
	}
}

func unconstrained(name string, replicas int) *appsv1.Deployment {
	d := lab.Deployment(shop, name, replicas)
	d.Spec.Template.Spec.TopologySpreadConstraints = nil
	return d
}

func startFragile(t *testing.T) *fragile {
	f := &fragile{t: t, cluster: lab.Start(t, lab.Options{}), alertmanager: lab.StartAlertmanager(t)}
	f.cluster.CreateNamespace(shop)
	f.cluster.Kubectl("label", "namespace", shop, "team=storefront")

	// The zones come one at a time, which puts the pods where they must be with no rule that would excuse it.
	f.addNode(lab.ZoneA)
	for _, name := range []string{"mon-a", "mon-b", "mon-c"} {
		member := unconstrained("mon", 1)
		member.Name, member.Spec.Template.Labels["member"], member.Spec.Selector.MatchLabels["member"] = name, name, name
		f.cluster.Create(member)
	}
	f.cluster.Create(lab.Budget(shop, "mon", "1"))
	f.cluster.Settle()
	f.addNode(lab.ZoneB)
	quorum := lab.StatefulSet(shop, "zookeeper", 3)
	quorum.Labels["team"], quorum.Annotations = "payments", map[string]string{catalog.MinReadyAnnotation: "majority"}
	f.cluster.Create(quorum)
	f.cluster.Settle()
	f.addNode(lab.ZoneC)
	filler := unconstrained("filler", 3)
	filler.Spec.Template.Spec.Containers[0].Resources = lab.Requests(10_000)
	f.cluster.Create(filler)
	f.cluster.Settle()

	f.quorum, f.fullest = f.cluster.PodsByZone(shop, "zookeeper"), lab.ZoneA
	lab.Must(t, lab.Equal("the quorum's members by zone", counts(f.quorum), []int{0, 1, 2}))
	if f.quorum[lab.ZoneB] == 2 {
		f.fullest = lab.ZoneB
	}

	f.exporter = f.cluster.StartExporter("--workload-labels=team", "--namespace-labels=team", "--forecast-interval=5s")
	config, err := rules.Load(fmt.Appendf(nil, forecastSettings, f.exporter.Address))
	lab.Must(t, err)
	file, err := config.RuleFile()
	lab.Must(t, err)
	f.prometheus = lab.StartPrometheus(t, lab.PrometheusOptions{
		Targets:      []lab.Target{{Address: f.exporter.Address}},
		RuleFiles:    []string{lab.WriteFile(t, "rules.yaml", string(file))},
		Alertmanager: f.alertmanager,
	})
	return f
}

func (f *fragile) addNode(zone string) {
	node := lab.Node(fmt.Sprint(zone, "-", len(f.cluster.Nodes(zone))), zone)
	node.Labels["pool"] = "general"
	f.cluster.Create(node)
	f.cluster.AwaitNodes(node.Name)
}

func (f *fragile) awaitMissingCores(a, b, c int) {
	f.t.Helper()
	const query = `spread:forecast_missing_cpu_cores{pool="general"}`
	f.prometheus.Eventually("the missing cores are right", query, func(s lab.Samples) error {
		return lab.Equal("cores by lost zone", s.By("zone"), map[string]int{lab.ZoneA: a, lab.ZoneB: b, lab.ZoneC: c})
	})
}

func (f *fragile) awaitFiring(alert string, count int) {
	f.t.Helper()
	query := fmt.Sprintf(`ALERTS{alertstate="firing", alertname=%q}`, alert)
	f.prometheus.Eventually(alert+" is as expected", query, func(s lab.Samples) error { return lab.Equal("firing", len(s), count) })
}

func (f *fragile) checkNotifications() {
	f.alertmanager.Await("the quorum's skew is inhibited", func() error {
		return lab.Equal("inhibited", inhibited(f.t, f.alertmanager, "severity=warning"), []string{catalog.AlertSkewSustained})
	})
	var got []string
	for _, n := range f.alertmanager.Notifications() {
		got = append(got, fmt.Sprintf("%s %s %s: %s", n.Receiver, n.Status, n.Labels["alertname"], n.Annotations["description"]))
		for _, link := range []string{"runbook_url", "status_page_url"} {
			f.checkOpens(n.Annotations[link], n.Labels)
		}
	}
	slices.Sort(got)
	lab.Must(f.t, lab.Equal("notifications", got, []string{
		"payments firing SpreadWontSurviveZoneLoss: shop/zookeeper (statefulset) would fall below the declared minimum of " +
			"2 ready pod(s) with the loss of zone " + f.fullest + "." + nextStep("statefulset/zookeeper", f.quorum),
		"storefront firing SpreadSingleZone: shop/mon-a (deployment) has pods that stand in for each other all in one zone. " +
			"This alert also stands for deployment/mon-b, deployment/mon-c." + nextStep("deployment/mon-a", map[string]int{lab.ZoneA: 1}),
	}))
}

// checkOpens wants a page that has the link's anchor or, if it has none, that names the alert's workload.
func (f *fragile) checkOpens(link string, labels map[string]string) {
	address, anchor, anchored := strings.Cut(link, "#")
	want := labels["workload"]
	if anchored {
		want = `id="` + anchor + `"`
	}
	if page, err := lab.Get(address); err != nil || !strings.Contains(page, want) {
		f.t.Errorf("%s does not open a page with %s: %v", link, want, err)
	}
}

// nextStep is how the description of a workload's alert ends.
func nextStep(workload string, pods map[string]int) string {
	var zones []string
	for _, zone := range lab.Zones() {
		zones = append(zones, fmt.Sprint(zone, "=", pods[zone]))
	}
	return "\nPods by zone: " + strings.Join(zones, ", ") + ".\nRun: kubectl spread explain " + workload + " -n " + shop
}

// checkPanels looks at the full pool, with one more workload that can run nowhere.
func (f *fragile) checkPanels() {
	stuck := unconstrained("stuck", 1)
	stuck.Annotations = map[string]string{catalog.MinReadyAnnotation: "1"}
	stuck.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: "none"}
	f.cluster.Create(stuck)

	queries := func(team string) []panelQuery {
		all := panelQueries(f.t, func(board boards.Board) map[string]string {
			values := chosen(board)
			values["team"] = team
			return values
		})
		return slices.DeleteFunc(all, func(q panelQuery) bool { return !q.needsFragileCluster() })
	}
	awaitShown(f.t, f.prometheus, queries(".*"), f.panels)

	ofOneTeam := map[string]shown{
		"resilience/Would stop/A":                   one(1),
		"resilience/Workloads that would stop/A":    exactly(figures{"zookeeper " + f.fullest + " below_minimum": 1}),
		"resilience/Most often at risk this week/A": exactly(figures{"zookeeper": 1}),
		"fleet/Down now/A":                          exactly(figures{}),
	}
	some := slices.DeleteFunc(queries("payments"), func(q panelQuery) bool { return ofOneTeam[q.name].figures == nil })
	lab.Must(f.t, lab.Equal("queries to narrow by team", len(some), len(ofOneTeam)))
	awaitShown(f.t, f.prometheus, some, func() map[string]shown { return ofOneTeam })
}

func (f *fragile) panels() map[string]shown {
	byZone := func(figure func(zone string) int) shown {
		values := figures{}
		for _, zone := range lab.Zones() {
			values[zone] = float64(figure(zone))
		}
		return exactly(values)
	}
	monitors, fullest := map[string]int{lab.ZoneA: 3}, map[string]int{f.fullest: 1}
	stopped, lost := figures{"zookeeper " + f.fullest + " below_minimum": 1}, figures{}
	for _, name := range []string{"mon-a", "mon-b", "mon-c"} {
		stopped[name+" "+lab.ZoneA+" down"] = 1
	}
	missing := func(amount float64) shown {
		values := figures{}
		for _, zone := range lab.Zones() {
			values["general without "+zone] = amount
		}
		return exactly(values)
	}
	for _, zone := range lab.Zones() {
		lost["filler "+zone+" no_room"] = 3
		lost["zookeeper "+zone+" stuck_terminating"] = float64(f.quorum[zone])
	}
	maps.DeleteFunc(lost, func(_ string, pods float64) bool { return pods == 0 })

	const losses = "resilience/What each zone's loss would take/"
	return map[string]shown{
		"fleet/Down now/A":                 exactly(figures{"stuck": 1}),
		"fleet/Down now/B":                 exactly(figures{"stuck": 0}),
		"fleet/Down now/C":                 exactly(figures{"stuck": 1}),
		"resilience/Would stop/A":          one(4),
		"resilience/Would not recover/A":   one(2),
		"resilience/Not known/A":           one(0),
		"resilience/Pools short of room/A": one(1),
		"resilience/Forecast age/A":        {figures{"": 0}, 30},
		"resilience/Healthy exporters/A":   one(1),

		losses + "A": byZone(func(zone string) int { return monitors[zone] }),
		losses + "B": byZone(func(zone string) int { return fullest[zone] }),
		losses + "C": byZone(func(string) int { return 0 }),
		losses + "D": byZone(func(string) int { return 0 }),
		losses + "E": byZone(func(string) int { return 0 }),
		losses + "F": byZone(func(zone string) int { return 3 + monitors[zone] + f.quorum[zone] }),
		losses + "G": byZone(func(zone string) int { return 3 + f.quorum[zone] }),

		"resilience/Workloads that would stop, by lost zone/A": byZone(func(zone string) int {
			return monitors[zone] +
				fullest[zone]
		}),
		"resilience/Workloads that would stop/A":                exactly(stopped),
		"resilience/Workloads that would not recover/A":         exactly(lost),
		"resilience/Workloads whose recovery is not known/A":    exactly(figures{}),
		"resilience/Workloads that would be cut off/A":          exactly(figures{}),
		"resilience/Workloads that would be overloaded/A":       exactly(figures{}),
		"resilience/What would keep pods from being admitted/A": exactly(figures{}),
		"resilience/Whether each pool could scale up/A":         exactly(figures{"zone-a unknown": 1, "zone-b unknown": 1, "zone-c unknown": 1}),
		"resilience/Missing CPU/A":                              missing(30),
		"resilience/Missing memory/A":                           missing(60_000 << 20),
		"resilience/Missing nodes/A":                            missing(1),
		// The first evaluation may see the new workload before its level.
		"resilience/Most often at risk this week/A": {figures{"mon-a": 1, "mon-b": 1, "mon-c": 1, "zookeeper": 1, "stuck": 1}, 0.2},
	}
}
