package plugin_test

import (
	"errors"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// drillHiddenOutage needs a node in each zone. The pods of pinned have one zone, so its skew reads 0 while none of them runs.
func drillHiddenOutage(t *testing.T, cluster *lab.Cluster) {
	const namespace = "outage"
	cluster.CreateNamespace(namespace)
	pinned := lab.Deployment(namespace, "pinned", 4)
	pinned.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: lab.ZoneC}
	cluster.Create(pinned, lab.Deployment(namespace, "web", 6), lab.Budget(namespace, "web", "1"))
	cluster.Settle()
	inZone := cluster.PodsByZone(namespace, "web")[lab.ZoneC]

	path := filepath.Join(t.TempDir(), "drill.json")
	drilling := startDrill(t, cluster.Kubeconfig, "-n", namespace, "--record", path, "--tolerance=6", "--settle=1s")
	drilling.says("Waiting for a zone to go down")
	cluster.StartDrain(lab.ZoneC).Succeed()
	// A saved record shows that the drill has seen this much, however slow the machine is.
	lab.Eventually(t, "the drill has seen the drain's end", func() error {
		w := readRecord(t, path).Workloads
		return lab.Equal("seen", w[0].SecondsBelowMinimum > 0 && w[1].Evictions.Total == inZone && w[1].ReadyAtEnd == 6, true)
	})
	cluster.Uncordon(lab.ZoneC)
	t.Logf("the drill printed:\n%s", drilling.exits(0))

	cluster.Kubectl("-n", namespace, "delete", "deployments,pdb", "--all", "--cascade=foreground")

	record := readRecord(t, path)
	down, web := record.Workloads[0], record.Workloads[1]
	lab.Must(t, errors.Join(
		lab.Equal("scenario", record.Scenario, &drill.Scenario{Zone: lab.ZoneC, Mode: catalog.ModeDrained}),
		lab.Equal("pinned's worst skew", down.SkewWorst, 0),
		lab.Equal("pinned's ready pods", []int{down.ReadyBefore, down.FewestReady, down.ReadyAtEnd}, []int{4, 0, 4}),
		lab.Equal("pinned's forecast", []any{down.Forecast.Impact, *down.Forecast.ReadyAfter}, []any{catalog.ImpactDown, 0}),
		lab.Equal("web's fewest, under its budget", web.FewestReady, 5),
		lab.Equal("web's time below its minimum", web.SecondsBelowMinimum, 0),
		lab.Equal("web's forecast and what followed", []int{*web.Forecast.ReadyAfter, *web.ReadyWithoutZone}, []int{6, 6}),
	))
}
