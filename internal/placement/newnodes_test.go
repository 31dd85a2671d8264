package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// scoresByName scores every feasible node for a new pod of each template.
func scoresByName(s *placement.State) map[string]placement.Score {
	all, seen := map[string]placement.Score{}, map[*model.Template]bool{}
	for id := range int32(s.Len()) {
		if pod := s.ByID(id); !seen[pod.Template] {
			seen[pod.Template] = true
			scores, _ := s.Scores(s.Successor(pod, nil), placement.Search{})
			for _, score := range scores {
				name := pod.Template.Controller.Name + " on " + s.Nodes.List[score.Node].Name
				score.Node = 0
				all[name] = score
			}
		}
	}
	return all
}

func TestAddedNodesScoreAsInAFreshStateAndAreTakenBack(t *testing.T) {
	snapshot := busyCluster().Store().Snapshot()
	s := placement.NewState(snapshot, placement.NewNodes(snapshot.Nodes, nil))
	before := scoresByName(s)
	for seed := range uint64(12) {
		random, grown := rand.New(rand.NewPCG(seed, 2)), *snapshot
		s.Fork()
		for range 10 * (seed + 1) {
			like := random.IntN(len(s.Nodes.List))
			node := s.Nodes.Copy(s.Nodes.List[like])
			s.Nodes.Zones(ct.Zone).Move(node, []string{"a", "b", "c", fmt.Sprint("d", seed%3)}[random.IntN(4)])
			switch random.IntN(6) {
			case 0:
				node.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
			case 1:
				node.Preferences = []corev1.Taint{{Key: "steer", Effect: corev1.TaintEffectPreferNoSchedule}}
			case 2:
				scoresByName(s)
			}
			s.AddNode(node, like)
			grown.Nodes = append(slices.Clip(grown.Nodes), node)
		}
		fresh := placement.NewState(&grown, placement.NewNodes(grown.Nodes, nil))
		if diff := cmp.Diff(scoresByName(fresh), scoresByName(s)); diff != "" {
			t.Fatalf("seed %d, against a fresh state:\n%s", seed, diff)
		}
		s.Revert()
		if diff := cmp.Diff(before, scoresByName(s)); diff != "" {
			t.Fatalf("seed %d, after Revert:\n%s", seed, diff)
		}
	}
}
