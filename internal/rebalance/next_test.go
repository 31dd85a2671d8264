package rebalance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func selectAll(snapshot *model.Snapshot) Input {
	return Input{Snapshot: snapshot, Chosen: spread.Analyze(snapshot, spread.Options{})}
}

// The checks may not give up on a plan that still holds, wherever the steering lets each replacement land.
func TestAnUnchangedPlanIsFollowedToItsEnd(t *testing.T) {
	followed := 0
	for seed := range uint64(150) {
		dice, c, at := rand.New(rand.NewPCG(seed, 5)), ct.New(), ct.At{}
		zones := "abcde"[:2+dice.IntN(4)]
		c.Zones(zones, 2)
		for _, zone := range zones {
			at[string(zone)] = dice.IntN(2) * dice.IntN(12)
		}
		c.Deployment("web", at, ct.Spread(ct.MaxSkew(1+dice.Int32N(2))))
		c.Settle()
		snapshot := c.Store().Snapshot()
		for _, steps := range NewPlanner(selectAll(snapshot), Options{}).Plan().Steps {
			progress := Progress{
				TopologyKey: ct.Zone, Counted: steps.Group.Gravest().Selector.Text, Replicas: steps.Replicas, Ready: steps.Ready,
				Evicted: map[string]string{}, Steer: true,
			}
			for _, stage := range steps.Stages {
				for _, pod := range stage.Evict {
					progress.Pods = append(progress.Pods, PlannedPod{pod.Name, pod.Node, string(pod.UID)})
				}
			}
			for move := range progress.Pods {
				answer := Next(selectAll(snapshot), Options{}, progress)
				if answer.Action != Evict {
					t.Fatalf("seed %d, %v, move %d: %v", seed, at, move, answer)
				}
				fields := strings.SplitN(answer.Detail, " ", 4)
				tainted, err := labels.Parse(fields[3])
				if err != nil {
					t.Fatal(err)
				}
				open := slices.DeleteFunc(slices.Clone(snapshot.Nodes), func(node *model.Node) bool { return tainted.Matches(labels.Set(node.Labels)) })
				i := slices.IndexFunc(snapshot.Pods, func(pod *model.Pod) bool { return pod.Name == fields[0] })
				replacement := *snapshot.Pods[i]
				replacement.UID, replacement.Node = types.UID(fmt.Sprint("new-", move)), open[dice.IntN(len(open))].Name
				snapshot.Pods[i], progress.Evicted[fields[0]] = &replacement, "old"
			}
			if answer := Next(selectAll(snapshot), Options{}, progress); answer.Action != Done {
				t.Fatalf("seed %d, %v, at the end: %v", seed, at, answer)
			}
			followed++
		}
	}
	if followed < 80 {
		t.Errorf("only %d cases had steps", followed)
	}
}
