package exporter_test

import (
	"errors"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestAStatefulSetStuckTerminatingIsAnOutage(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Options{OwnKubelets: true})
	kubelets := cluster.StartKubelets()
	cluster.AddNodes(1, lab.ZoneA)
	cluster.CreateNamespace("data")
	cluster.Create(lab.StatefulSet("data", "db", 1))
	cluster.SettleNamespace("data")
	exporter := cluster.StartExporter()
	outages := func(s lab.Samples) lab.Samples {
		return s.Select("spread_workload_level", "workload", "db", "workload_type", "statefulset", "level", "outage")
	}

	kubelets.Silence(cluster.Pods("data", "db")[0].Spec.NodeName)
	cluster.Kubectl("-n", "data", "delete", "pod", "db-0", "--wait=false")
	exporter.Eventually("it is an outage with no live pod", func(s lab.Samples) error {
		return errors.Join(outages(s).Is(1), lab.Equal("series of live pods", len(s.Select("spread_workload_pods", "workload", "db")), 0))
	})

	cluster.Kubectl("-n", "data", "scale", "statefulset/db", "--replicas=0")
	exporter.Eventually("it is no outage once it wants no pod", func(s lab.Samples) error {
		return lab.Equal("outages", len(outages(s)), 0)
	})
}

// A ReplicaSet notes how many pods its Deployment wants, but only when it is itself scaled.
func TestADeploymentWithNoPodIsAnOutageOnlyWhileItWantsSome(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(1, lab.ZoneA)
	cluster.CreateNamespace("shop")
	cluster.Create(lab.Deployment("shop", "asleep", 2))
	cluster.SettleNamespace("shop")
	for _, change := range [][]string{
		{"rollout", "restart", "deployment/asleep"},
		{"scale", "deployment/asleep", "--replicas=0"},
		{"rollout", "undo", "deployment/asleep"},
	} {
		cluster.Kubectl(append([]string{"-n", "shop"}, change...)...)
		cluster.SettleNamespace("shop")
	}
	// One that is paused from the start gets no ReplicaSet.
	paused := lab.Deployment("shop", "paused", 2)
	paused.Spec.Paused = true
	cluster.Create(paused)

	cluster.StartExporter().Eventually("only the one that wants pods is an outage", func(s lab.Samples) error {
		return lab.Equal("outages", s.Select("spread_workload_level", "level", "outage").By("workload"), map[string]int{"paused": 1})
	})
}
