package rebalance

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Whatever the counts, the steps are min moves, and every landing that the quotas allow ends within maxSkew.
func TestStepsTakeMinMovesWhereverTheQuotasLetPodsLand(t *testing.T) {
	drifted, twoStages := 0, 0
	for seed := range uint64(400) {
		dice := rand.New(rand.NewPCG(seed, 3))
		c, at, maxSkew := ct.New(), ct.At{}, 1+dice.IntN(2)
		zones := "abcde"[:2+dice.IntN(4)]
		c.Zones(zones, 1)
		for _, zone := range zones {
			at[string(zone)] = dice.IntN(2) * dice.IntN(14)
		}
		// With one node in each zone the hostname key has the same domains, but they go unlisted.
		key := []string{ct.Zone, ct.Host}[seed%2]
		c.Deployment("web", at, ct.Spread(ct.Over(key), ct.MaxSkew(int32(maxSkew))))
		snapshot := c.Store().Snapshot()
		judged := spread.Analyze(snapshot, spread.Options{}).Workloads
		if len(judged) == 0 || judged[0].Cause() == "" {
			continue
		}
		w := &Workload{Namespace: judged[0].Namespace, Subject: judged[0], Drifted: judged[0].Drifted()}
		trial := NewPlanner(selectAll(snapshot), Options{}).NewTrial(Group{w})
		steps := trial.newSteps(Group{w}, func(*model.Pod) bool { return true })
		if worked, noRoom := trial.rehearse(steps); !worked || len(steps.Pods()) != judged[0].MinMoves() {
			t.Fatalf("seed %d, %v: want %d moves, got %+v and %+v", seed, at, judged[0].MinMoves(), steps, noRoom)
		}
		for _, stage := range steps.Stages {
			var places []string
			for _, zone := range slices.Sorted(maps.Keys(at)) {
				quota, listed := stage.Quotas[map[string]string{ct.Zone: zone, ct.Host: zone + "0"}[key]]
				if !listed {
					quota = stage.Default
				}
				places = append(places, slices.Repeat([]string{zone}, quota)...)
			}
			dice.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
			for i, pod := range stage.Evict {
				at[pod.Node[:1]]--
				at[places[i]]++
			}
		}
		if counts := slices.Collect(maps.Values(at)); slices.Max(counts)-slices.Min(counts) > maxSkew {
			t.Fatalf("seed %d: the steps %+v can end at %v", seed, steps.Stages, at)
		}
		drifted++
		twoStages += len(steps.Stages) - 1
	}
	if drifted < 200 || twoStages < 20 {
		t.Errorf("only %d cases had drifted, and %d had two stages", drifted, twoStages)
	}
}
