package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// standing lists each pod of a snapshot by its workload, revision, node and readiness.
func standing(snapshot *model.Snapshot) (pods []string) {
	for _, pod := range snapshot.Pods {
		w, _ := snapshot.WorkloadOf(pod.Template)
		pods = append(pods, fmt.Sprint(w.Name, pod.Revision(), pod.Node, pod.Ready))
	}
	slices.Sort(pods)
	return pods
}

// Runs of every kind are committed within a trial, and the trial must leave nothing behind.
func TestATrialIsTakenBackWhole(t *testing.T) {
	all := ct.New()
	for part := range ct.BusyFleet(900) {
		all.Objects = append(all.Objects, part.Objects...)
	}
	snapshot := all.Store().Snapshot()
	c := sim.New(snapshot, spread.Analyze(snapshot, spread.Options{}))
	loseZone := func() (ready []int) {
		c.Apart(func() {
			defer c.Lose(c.State.Nodes.WithLabel(ct.Zone, "zone-1"), catalog.ModeDrained).Play(2).Revert()
			for _, w := range c.Workloads {
				ready = append(ready, w.Before, w.Lowest, w.Ready)
			}
		})
		return ready
	}
	before, lostBefore := standing(c.Snapshot()), loseZone()
	for seed := range uint64(5) {
		chance := rand.New(rand.NewPCG(seed, 0))
		c.Apart(func() {
			for step := range 6 {
				w := c.Workloads[chance.IntN(len(c.Workloads))]
				revision := c.Revision(w)
				revision.Hash, revision.Owner.Detail.Replicas = fmt.Sprint("new", step), 20+chance.IntN(20)
				c.RollOut(w, revision, step)

				run := c.Start(step)
				run.Lingering = step%2 == 0
				run.Evict(run.Replica(c.Pods(w)[0].ID))
				run.Settle()
				run.Commit()
			}
			if slices.Equal(standing(c.Snapshot()), before) {
				t.Fatal("the runs changed nothing")
			}
		})
		if !slices.Equal(standing(c.Snapshot()), before) || !slices.Equal(loseZone(), lostBefore) {
			t.Fatalf("seed %d left a trace", seed)
		}
	}
}
