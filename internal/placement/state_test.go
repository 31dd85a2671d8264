package placement_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

func stateOf(c *ct.Cluster) *placement.State {
	snapshot := c.Store().Snapshot()
	return placement.NewState(snapshot, placement.NewNodes(snapshot.Nodes, nil))
}

func bestNames(s *placement.State, p *placement.Pod) []string {
	best, _ := s.Best(p, placement.Search{})
	var names []string
	for _, node := range best {
		names = append(names, s.Nodes.List[node].Name)
	}
	return names
}

func TestAnEmptyNodeOutscoresASoftConstraintUntilItIsTainted(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 1)
	c.Deployment("web", ct.At{"a": 12, "b": 9, "c": 9}, ct.Spread(), ct.Asks("10m", "10Mi"))
	c.Deployment("load", ct.At{"b": 1, "c": 1}, ct.Asks("7", "28Gi"))
	s := stateOf(c)
	evicted := s.On(0)[0]
	s.Unbind(evicted)
	if got := bestNames(s, evicted); !slices.Equal(got, []string{"a0"}) {
		t.Errorf("the replacement goes to %v", got)
	}
	s.Taint(s.Nodes.WithLabel(ct.Zone, "a"), corev1.Taint{Key: "steer", Effect: corev1.TaintEffectPreferNoSchedule})
	if got := bestNames(s, evicted); !slices.Equal(got, []string{"b0", "c0"}) {
		t.Errorf("with the taint, the replacement goes to %v", got)
	}
}

func busyCluster() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 30)
	at := ct.At{"a": 20, "b": 20, "c": 20}
	c.Deployment("hard", at, ct.Spread(ct.Hard, ct.HonorTaints), ct.Asks("3", "1Gi"))
	c.Deployment("apart", at, ct.Avoids(ct.Host, "apart"), ct.Asks("2", "8Gi"))
	c.Deployment("plain", at, ct.HostPort(80), ct.Asks("3", "1Gi"))
	return c
}

func TestRevertTakesEveryChangeBack(t *testing.T) {
	s := stateOf(busyCluster())
	look := func(s *placement.State) (scores [][]placement.Score) {
		for _, pod := range s.On(0) {
			got, _ := s.Scores(s.Successor(pod, nil), placement.Search{})
			scores = append(scores, got)
		}
		return scores
	}
	want := look(stateOf(busyCluster()))
	for seed := range uint64(30) {
		dice := rand.New(rand.NewPCG(seed, 1))
		s.Fork()
		for range 200 {
			pod, node := s.ByID(dice.Int32N(int32(s.Len()))), s.Nodes.None()
			node.Add(dice.IntN(len(s.Nodes.List)))
			switch dice.IntN(20) {
			case 0:
				s.Delete(node)
			case 1:
				s.Taint(node, corev1.Taint{Key: fmt.Sprint(seed), Effect: corev1.TaintEffectNoSchedule})
			case 2:
				s.Taint(node, corev1.Taint{Key: fmt.Sprint(seed), Effect: corev1.TaintEffectPreferNoSchedule})
			case 3, 4:
				s.Terminate(pod)
			case 5, 6, 7:
				s.Unbind(pod)
			default:
				successor := s.Successor(pod, nil)
				feasible, _ := s.Feasible(successor)
				s.Place(successor, placement.Search{Limit: 3, Rand: dice})
				if placed := successor.At() != placement.NoNode; placed == feasible.Empty() || placed && !feasible.Has(successor.At()) {
					t.Fatalf("seed %d: a limited search chose node %d, of %d feasible", seed, successor.At(), feasible.Count())
				}
			}
		}
		s.Revert()
		if got := look(s); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the scores differ after Revert", seed)
		}
	}
}

func TestALimitedSearchLooksInEveryZone(t *testing.T) {
	s := stateOf(busyCluster())
	pod := s.Successor(s.On(0)[1], nil)
	scores, _ := s.Scores(pod, placement.Search{Limit: 6})
	zones := map[string]bool{}
	for _, score := range scores {
		zones[s.Nodes.List[score.Node].Labels[ct.Zone]] = true
	}
	if len(zones) != 3 || len(scores) > 12 {
		t.Errorf("%d nodes were scored, in the zones %v", len(scores), zones)
	}
}
