// Command lab leaves a cluster with the fleet, the exporter, Prometheus and
// Alertmanager running on loopback until it is interrupted.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"strings"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func main() {
	scale := flag.Float64("scale", 1, "size of the fleet; 1 is 1,000 pods, and 1.5 is the most that two zones hold")
	flag.Parse()
	if *scale < 0.01 || *scale > 1.5 {
		log.Fatalf("-scale must be between 0.01 and 1.5, not %v", *scale)
	}
	lab.Main(func(t lab.T) {
		t.Logf("starting the control plane")
		cluster := lab.Start(t, lab.Options{})
		t.Logf("creating 21 nodes and the fleet %v", lab.Fleet(*scale))
		cluster.CreateFleet(*scale)
		exporter := cluster.StartExporter("--workload-labels=team", "--namespace-labels=team")
		prometheus, alertmanager := monitor(t, exporter)
		printGuide(t, cluster, exporter.URL, prometheus.URL, alertmanager.URL)
		printNotifications(t, alertmanager)
	})
}

func printGuide(t lab.T, cluster *lab.Cluster, exporter, prometheus, alertmanager string) {
	path := []string{filepath.Dir(lab.Build(t, "kubectl-spread"))}
	for _, name := range []string{"kubectl", "descheduler", "helm", "promtool"} {
		path = append(path, filepath.Dir(lab.Tool(t, name)))
	}
	fmt.Printf(`
The lab runs until Ctrl-C. The exporter's status page is at %[1]s
Prometheus has its API but no web pages. Alertmanager is at %[6]s
What it sends appears here; a lost zone takes 10 minutes, and skew 30.

In another terminal:

  export KUBECONFIG=%[2]s
  export PATH=%[3]s:$PATH
  export PROMETHEUS=%[5]s

Lose a zone, bring it back, and see that nothing moves:

  kubectl drain --selector %[4]s
  kubectl uncordon --selector %[4]s
  kubectl spread -A
  promtool query instant $PROMETHEUS spread:fleet_zone_pods

docs/lab.md goes on from there to a finished rebalance.

`, exporter, cluster.Kubeconfig, strings.Join(path, ":"), lab.ZoneSelector(lab.ZoneC), prometheus, alertmanager)
}
