package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

func createCast(cluster *lab.Cluster) {
	cluster.CreateFleet(1, func(d *appsv1.Deployment) { d.Labels["team"] = "storefront" })
	addQuorum(cluster)
	addBystanders(cluster)
	cluster.Settle()
}

// addQuorum adds three members that need a majority, and whose volumes put two of them in zone-c.
func addQuorum(cluster *lab.Cluster) {
	ledger := lab.StatefulSet(lab.FleetNamespace, "ledger", 3)
	ledger.Labels["team"] = "payments"
	ledger.Annotations = map[string]string{catalog.MinReadyAnnotation: "majority"}
	ledger.Spec.Template.Spec.TopologySpreadConstraints = nil
	ledger.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{lab.Claim("data")}
	for member, zone := range []string{lab.ZoneB, lab.ZoneC, lab.ZoneC} {
		cluster.Create(lab.Volume(lab.FleetNamespace, fmt.Sprint("data-ledger-", member), zone)...)
	}
	cluster.Create(ledger, lab.Budget(lab.FleetNamespace, "ledger", "1"))
}

// addBystanders adds small workloads with the faults that any cluster has.
func addBystanders(cluster *lab.Cluster) {
	const namespace = "platform"
	cluster.CreateNamespace(namespace)
	cluster.Kubectl("label", "namespace", namespace, "team=platform")
	gateway := lab.Deployment(namespace, "gateway", 6)
	reports := lab.Deployment(namespace, "reports", 2)
	reports.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: lab.ZoneA}
	cluster.Create(gateway, lab.Budget(namespace, "gateway", "1"), reports)
}
