// Command record plays a zone's outage in the lab, and saves what the watches showed as the
// recording that the exporter's --demo replays. It waits out Kubernetes' default timers, for about 15 minutes.
package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

const (
	passCap   = 200
	maxPasses = 6
	// outagePatience covers the nodes' grace, the pace at which they are tainted, and the pods' five minutes.
	outagePatience = 12 * time.Minute
)

// The workloads that each half of the story is about, in the order in which the page lists them.
var (
	quorumFirst = []string{"shop/ledger", "shop/web", "shop/api", "shop/worker"}
	fleetFirst  = []string{"shop/web", "shop/api", "shop/worker", "shop/ledger"}
)

// story takes the figures of its captions from the cluster. The demo's tests hold what they say of the forecast against it.
type story struct {
	*recorder
	cluster  *lab.Cluster
	kubelets *lab.Kubelets
}

func main() {
	lab.Main(func(t lab.T) {
		cluster := lab.Start(t, lab.Options{OwnKubelets: true})
		kubelets := cluster.StartKubelets()
		createCast(cluster)
		s := story{record(t, cluster), cluster, kubelets}
		s.endStep("Forecast", quorumFirst, "Every pod is ready. But the forecast says that the loss of zone-c "+
			"would leave ledger below its majority for good, while web, api and worker would come back whole.")
		s.loseZone()
		s.restoreZone()
		s.rebalance()
		s.save(filepath.Join(tools.Root(), "internal", "source", "demo", "incident.json.gz"))
	})
}

func (s story) loseZone() {
	survivors := map[string]int{"ledger": 1}
	for name, replicas := range lab.Fleet(1) {
		survivors[name] = replicas - s.cluster.PodsByZone(lab.FleetNamespace, name)[lab.ZoneC]
	}
	for _, node := range s.cluster.Nodes(lab.ZoneC) {
		s.kubelets.Silence(node.Name)
	}
	s.awaitReady("the silent zone's pods are not ready", survivors)
	s.endStep("Zone silent", quorumFirst, fmt.Sprintf(
		"zone-c goes silent. As forecast, ledger is left with 1 of its 3 members, and web with %d of its 500 pods.",
		survivors["web"]))

	replaced := lab.Fleet(1)
	replaced["ledger"] = 1
	s.awaitReady("the fleet's pods are replaced", replaced)
	s.endStep("Replaced", quorumFirst, "After five minutes, Kubernetes replaces the lost pods in the other zones. "+
		"As forecast, web, api and worker are whole again, and ledger is not.")
}

func (s story) awaitReady(what string, want map[string]int) {
	lab.Within(s.t, outagePatience, what, func() error {
		ready := map[string]int{}
		for _, pod := range s.kubelets.Pods(lab.FleetNamespace) {
			if lab.PodReady(pod) && pod.DeletionTimestamp == nil {
				ready[pod.Labels["app"]]++
			}
		}
		return lab.Equal("ready pods", ready, want)
	})
}

func (s story) restoreZone() {
	for _, node := range s.cluster.Nodes(lab.ZoneC) {
		s.kubelets.Revive(node.Name)
	}
	s.cluster.Settle()
	lab.Eventually(s.t, "zone-c takes pods", func() error {
		for _, node := range s.cluster.Nodes(lab.ZoneC) {
			if len(node.Spec.Taints) > 0 {
				return fmt.Errorf("%s has the taints %v", node.Name, node.Spec.Taints)
			}
		}
		return nil
	})
	s.endStep("Zone back", fleetFirst, fmt.Sprintf(
		"zone-c is back and every pod is ready, but nothing moves. Without help, web would stay at %s.", s.spread("web")))
}

func (s story) rebalance() {
	evicted, passes := 0, 0
	for ; !s.even(); passes++ {
		if passes == maxPasses {
			s.t.Fatalf("%d passes of the descheduler did not even out the fleet", passes)
		}
		evicted += s.cluster.Deschedule(lab.SpreadPolicy(passCap))
		s.t.Logf("%d evictions leave %s, %s and %s", evicted, s.spread("web"), s.spread("api"), s.spread("worker"))
	}
	s.endStep("Rebalance", fleetFirst, fmt.Sprintf(
		"The descheduler evicts %d pods in %d passes, within their budgets.", evicted, passes))
	s.endStep("Mended", fleetFirst, fmt.Sprintf("The rebalance worked: web is at %s, api at %s and worker at %s. "+
		"ledger is still at risk, since its volumes hold it where it was.", s.spread("web"), s.spread("api"), s.spread("worker")))
}

// even says whether the whole fleet is within its maxSkew of 1.
func (s story) even() bool {
	for name := range lab.Fleet(1) {
		counts := slices.Collect(maps.Values(s.cluster.PodsByZone(lab.FleetNamespace, name)))
		if slices.Max(counts)-slices.Min(counts) > 1 {
			return false
		}
	}
	return true
}

func (s story) spread(name string) string {
	pods := s.cluster.PodsByZone(lab.FleetNamespace, name)
	return fmt.Sprintf("%d/%d/%d", pods[lab.ZoneA], pods[lab.ZoneB], pods[lab.ZoneC])
}
