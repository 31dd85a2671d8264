package sim_test

import (
	"slices"
	"testing"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func clusterOf(objects *ct.Cluster) *sim.Cluster {
	snapshot := objects.Store().Snapshot()
	return sim.New(snapshot, spread.Analyze(snapshot, spread.Options{}))
}

func TestANewNodeTakesPendingPodsBesideItsDaemonSets(t *testing.T) {
	objects := ct.New()
	objects.Zones("a", 1)
	objects.Workload("apps/v1", "DaemonSet", "agent", ct.At{"a": 1}, ct.Asks("3", "1Gi"))
	objects.Deployment("web", ct.At{"a": 2}, ct.Asks("2", "1Gi"))
	objects.Deployment("cache", ct.At{"a": 1}, ct.Asks("1", "1Gi"))
	c := clusterOf(objects)
	web, before := c.Workload(model.Workload{Namespace: "shop", Name: "web", Type: "deployment"}), standing(c.Snapshot())

	run := c.Start(0)
	old := c.State.Nodes.List[0]
	run.RemoveNode(0)
	if run.Settle(); web.Ready != 0 {
		t.Errorf("with no node, %d pods are ready", web.Ready)
	}
	added := run.AddNode(c.State.Nodes.Copy(old), 0)
	if run.Settle(); web.Ready != 2 || c.State.Free(added, "cpu") != 0 {
		t.Errorf("with a new node, %d pods are ready and %dm are free", web.Ready, c.State.Free(added, "cpu"))
	}
	if run.Revert(); !slices.Equal(standing(c.Snapshot()), before) || len(c.State.Nodes.List) != 1 {
		t.Error("the run left a trace")
	}
}
