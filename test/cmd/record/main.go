// Command record plays the zone incident in the lab, and saves what the watches
// showed as the recording that the exporter's --demo replays.
package main

import (
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

const (
	passCap   = 200
	maxPasses = 4
)

func main() {
	lab.Main(func(t lab.T) {
		cluster := lab.Start(t, lab.Options{})
		cluster.CreateFleet(1)
		addBystanders(cluster)

		r := record(t, cluster)
		r.endStep("Healthy", "Three Deployments keep 1,000 pods evenly over three zones.")
		cluster.Drain(lab.ZoneC)
		r.endStep("Zone drained", "zone-c is drained. Its pods are replaced in the other two zones, and there is nowhere to move them back to.")
		cluster.Uncordon(lab.ZoneC)
		r.endStep("Zone back", "zone-c is back and every pod is Ready, but nothing moves. Without help it would stay like this.")
		for pass := 1; pass <= maxPasses; pass++ {
			evicted := cluster.Deschedule(lab.SpreadPolicy(passCap))
			if evicted == 0 {
				break
			}
			r.endStep(fmt.Sprintf("Pass %d", pass), fmt.Sprintf("The descheduler evicts %d pods, within their budgets.", evicted))
		}
		r.save(filepath.Join(tools.Root(), "collector", "demo", "incident.json.gz"))
	})
}

// addBystanders adds small workloads with the faults that any cluster has.
func addBystanders(cluster *lab.Cluster) {
	const namespace = "platform"
	cluster.CreateNamespace(namespace)

	gateway := lab.Deployment(namespace, "gateway", 6)
	gateway.Spec.Template.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels["app"] = "gate-way"
	reports := lab.Deployment(namespace, "reports", 2)
	reports.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: lab.ZoneA}
	cluster.Create(gateway, lab.Budget(namespace, "gateway", "1"), reports, lab.Budget(namespace, "reports", "1"))
	cluster.Settle()
}
