// Package monitoring_test runs the rules, the routing and the dashboards'
// queries on real Prometheus and Alertmanager.
package monitoring_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/rules"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// SpreadEvictionsNotConverging keeps its hour, as the five-minute rates that it reads cannot be shortened.
const shortened = `
interval: 2s
slowInterval: 2s
alerts:
  SpreadZoneUnavailable: {for: 4s}
  SpreadSkewSustained: {for: 20s}
  SpreadSkewMinor: {for: 20s}
  SpreadAwaitingCapacity: {for: 20s}
  SpreadPinnedByVolumes: {for: 20s}
  SpreadSingleZone: {for: 20s}
  SpreadSingleNode: {for: 20s}
  SpreadZoneImbalance: {for: 20s}
  SpreadNodeConcentration: {for: 20s}
  SpreadConstraintIneffective: {for: 20s}
  SpreadRebalanceBlockedByPDB: {for: 20s}
  SpreadEvictionsWithoutPDB: {for: 0s}
  SpreadLabelsOverwritten: {for: 0s}
  SpreadPodsBlocked: {for: 1m}
  SpreadEvictedPodsNotReplaced: {for: 2m}
  SpreadExporterDown: {for: 1m}
  SpreadExporterStale: {for: 1m}
`

// A muted workload with no budget drifts and is descheduled along with the fleet.
const mutedNamespace, mutedWorkload = "sandbox", "cache"

// roundedUp is a budget of less than one of web's pods.
const roundedUp = "1%"

var namespaceOf = map[string]string{"web": lab.FleetNamespace, "api": lab.FleetNamespace, "worker": lab.FleetNamespace, mutedWorkload: mutedNamespace}

type incident struct {
	t                 *testing.T
	cluster           *lab.Cluster
	survivor, crashed *lab.Exporter
	prometheus        *lab.Prometheus
	alertmanager      *lab.Alertmanager
	began             time.Time
	// delivered is all that the webhook should have received so far.
	delivered []string
}

func TestIncident(t *testing.T) {
	i := start(t)
	i.loseZone()
	i.restoreZone()
	i.rebalance()
	i.checkQueriesOverTime()
	i.checkVariables()
	lab.Must(t, i.prometheus.Query(`count(count_over_time(ALERTS{alertstate="firing", workload="`+mutedWorkload+`"}[1h])) or vector(0)`).Is(0))
	if strings.Contains(i.prometheus.Log(), "Evaluating rule failed") {
		t.Errorf("a rule failed:\n%s", i.prometheus.Log())
	}
}

func start(t *testing.T) *incident {
	i := &incident{t: t, cluster: lab.Start(t, lab.Options{}), alertmanager: lab.StartAlertmanager(t)}
	teams := map[string]string{"web": "storefront", "api": "payments"}
	i.cluster.CreateFleet(0.1, func(d *appsv1.Deployment) {
		if team, ok := teams[d.Name]; ok {
			d.Labels["team"] = team
		}
	})
	i.cluster.Kubectl("label", "namespace", lab.FleetNamespace, "team=payments")
	i.cluster.CreateNamespace(mutedNamespace)
	i.cluster.Create(lab.Deployment(mutedNamespace, mutedWorkload, 12))
	i.cluster.Settle()

	flags := []string{"--workload-labels=team", "--namespace-labels=team", "--counter-lead-in=20s"}
	i.survivor, i.crashed = i.cluster.StartExporter(flags...), i.cluster.StartExporter(flags...)
	i.cluster.Kubectl("--namespace", mutedNamespace, "annotate", "deployment", mutedWorkload, catalog.MuteAnnotation+"=true")

	config, err := rules.Load([]byte(shortened))
	lab.Must(t, err)
	config.RunbookURL = runbooks
	file, err := config.RuleFile()
	lab.Must(t, err)
	// An operator's scrape adds the exporter's own pod and namespace.
	target := func(e *lab.Exporter, pod string) lab.Target {
		return lab.Target{Address: e.Address, Labels: map[string]string{"namespace": "monitoring", "pod": pod}}
	}
	i.prometheus = lab.StartPrometheus(t, lab.PrometheusOptions{
		Targets:      []lab.Target{target(i.survivor, "survivor"), target(i.crashed, "crashed")},
		RuleFiles:    []string{lab.WriteFile(t, "rules.yaml", string(file))},
		Alertmanager: i.alertmanager,
		// After a pause Prometheus may evaluate twice at one timestamp, and so fail to mark a series stale.
		// That series lingers for the lookback, whose default is longer than the lab waits.
		Flags: []string{"--query.lookback-delta=" + (lab.Patience / 2).String()},
	})
	i.prometheus.Eventually("the muted workload is known", "spread:workload_muted", func(s lab.Samples) error { return s.Is(1) })
	i.began = time.Now()
	// For a while, web has a finding for its dashboard to show.
	for _, budget := range []string{roundedUp, "10%"} {
		i.setBudgets(budget, "web")
		i.awaitPanels(nil)
	}
	return i
}

func (i *incident) setBudgets(maxUnavailable string, names ...string) {
	for _, name := range names {
		i.cluster.Kubectl("--namespace", lab.FleetNamespace, "patch", "pdb", name, "--patch",
			`{"spec":{"maxUnavailable":"`+maxUnavailable+`"}}`)
	}
	i.cluster.Settle()
}

func (i *incident) loseZone() {
	drain := i.cluster.StartDrain(lab.ZoneC)
	lab.Eventually(i.t, "the drain evicts", func() error { return lab.Equal("begun", len(i.cluster.Evictions()) > 0, true) })
	i.crashed.Kill()
	missedFrom := len(i.cluster.Evictions())
	lab.Eventually(i.t, "the drain has gone on without that replica", func() error {
		if drain.Running() && len(i.cluster.Evictions()) == missedFrom {
			return errors.New("it has evicted no more")
		}
		return nil
	})
	i.crashed.Restart()
	i.cluster.FinishDrain(lab.ZoneC, drain)

	i.awaitPanels([]string{"SpreadZoneUnavailable", "SpreadAwaitingCapacity web", "SpreadAwaitingCapacity api", "SpreadAwaitingCapacity worker"})
	i.awaitRecordedTotal()
	if counted := i.crashed.Scrape().Select("spread_evictions_total").Sum(); int(counted) >= len(i.cluster.Evictions()) {
		i.t.Errorf("the restarted replica counted all %v evictions, so the merge was not put to the test", counted)
	}
	i.alertmanager.Await("the workloads' alerts are inhibited", func() error {
		return lab.Equal("inhibited", inhibited(i.t, i.alertmanager, "severity=warning"), slices.Repeat([]string{"SpreadAwaitingCapacity"}, 3))
	})
	i.awaitDelivery("platform firing SpreadZoneUnavailable " + lab.ZoneC)
	if calls := i.alertmanager.Notifications(); len(calls) != 1 {
		i.t.Errorf("want one notification, got %v", calls)
	}
}

func (i *incident) restoreZone() {
	i.cluster.Uncordon(lab.ZoneC)
	i.awaitPanels([]string{"SpreadSkewSustained web", "SpreadSkewSustained api", "SpreadSkewSustained worker"})
	i.awaitDelivery(
		"platform resolved SpreadZoneUnavailable "+lab.ZoneC,
		"storefront firing SpreadSkewSustained web",
		"payments firing SpreadSkewSustained api",
		"payments firing SpreadSkewSustained worker",
	)
	web := i.cluster.PodsByZone(lab.FleetNamespace, "web")
	want := fmt.Sprintf("shop/web (deployment) has skew %d over topology.kubernetes.io/zone, which is above its maxSkew. Moving pods would mend it.", skew(web))
	want += nextStep("deployment/web", web)
	for _, n := range i.alertmanager.Notifications() {
		if n.Labels["workload"] == "web" {
			lab.Must(i.t, lab.Equal("description", n.Annotations["description"], want))
		}
	}
}

const mostPasses = 15

func (i *incident) rebalance() {
	// A pass leaves out what a budget refuses. With the budgets open, its size is
	// the policy's limit, however slowly replacements become ready.
	i.setBudgets("100%", "web", "api", "worker")
	evicted := i.cluster.DescheduleWithEvents(lab.SpreadPolicy(10))
	i.awaitRecorded("sum(spread:descheduler_evictions:increase1h)", evicted)

	// With Prometheus paused, this pass begins and ends between two scrapes on any machine.
	// It is not the first, since a pause may outlast the lead-in of the series that the first creates.
	i.prometheus.Signal(syscall.SIGSTOP)
	evicted = i.cluster.Deschedule(lab.SpreadPolicy(20))
	i.prometheus.Signal(syscall.SIGCONT)
	if all := len(i.cluster.Evictions()); evicted*5 < all {
		i.t.Fatalf("the pass evicted %d pods of %d, too few to be missed in the total", evicted, all)
	}
	i.awaitRecordedTotal()

	for pass := 3; evicted > 0; pass++ {
		if pass > mostPasses {
			i.t.Fatalf("the descheduler still evicts after %d passes", mostPasses)
		}
		evicted = i.cluster.Deschedule(lab.SpreadPolicy(20))
	}
	i.setBudgets("10%", "web", "api", "worker")
	i.awaitPanels(nil)
	i.awaitDelivery(
		"storefront resolved SpreadSkewSustained web",
		"payments resolved SpreadSkewSustained api",
		"payments resolved SpreadSkewSustained worker",
	)
}

func (i *incident) awaitRecordedTotal() {
	i.t.Helper()
	i.awaitRecorded("sum(spread:evictions:increase1h)", len(i.cluster.Evictions()))
}

func (i *incident) awaitRecorded(query string, evictions int) {
	i.t.Helper()
	truth := float64(evictions)
	i.prometheus.Eventually(query+" is within 10% of the audit log", query, func(s lab.Samples) error {
		if math.Abs(s.Sum()-truth) > truth/10 {
			return fmt.Errorf("%v are recorded of %v", s.Sum(), truth)
		}
		i.t.Logf("%v evictions are recorded of %v", s.Sum(), truth)
		return nil
	})
}

// awaitDelivery waits until the webhook has had these too, and nothing else
// since the start. A group is sent whole whenever it changes, so repeats are dropped.
func (i *incident) awaitDelivery(more ...string) {
	i.t.Helper()
	i.delivered = slices.Sorted(slices.Values(append(i.delivered, more...)))
	i.alertmanager.Await("the alerts are delivered", func() error {
		var got []string
		for _, n := range i.alertmanager.Notifications() {
			got = append(got, fmt.Sprintf("%s %s %s %s", n.Receiver, n.Status, n.Labels["alertname"], n.Labels["workload"]+n.Labels["zone"]))
		}
		slices.Sort(got)
		return lab.Equal("notifications", slices.Compact(got), i.delivered)
	})
}
