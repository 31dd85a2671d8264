// Command lab leaves a cluster with the fleet, the exporter, Prometheus and
// Alertmanager running on loopback until it is interrupted.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"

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
		printGuide(t, cluster, exporter)
		monitor(t, exporter)
	})
}

func printGuide(t lab.T, cluster *lab.Cluster, exporter *lab.Exporter) {
	fmt.Printf(`
The lab runs until Ctrl-C. The exporter's status page is at %[1]s

In another terminal:

  export KUBECONFIG=%[2]s
  export PATH=%[3]s:%[4]s:$PATH

Lose a zone, bring it back, and see that nothing moves:

  kubectl drain --selector %[5]s
  kubectl uncordon --selector %[5]s
  curl -s %[1]s/metrics | grep -E '^spread_(workload_zone_pods|constraint_min_moves|evictions)'

Then mend it, one descheduler pass at a time:

  descheduler --kubeconfig $KUBECONFIG --secure-port 0 --policy-config-file %[6]s

`, exporter.URL, cluster.Kubeconfig,
		filepath.Dir(lab.Tool(t, "kubectl")), filepath.Dir(lab.Tool(t, "descheduler")),
		lab.ZoneSelector(lab.ZoneC), lab.WriteFile(t, "policy.yaml", lab.SpreadPolicy(200)))
}
