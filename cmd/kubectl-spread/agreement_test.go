package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
)

var lastingConstraint = ct.Spread(ct.Hard, ct.HonorTaints, ct.ByRevision)

// seededShop has one node in each zone, so that pods by zone say where each is. The seed alone decides all but web's places and constraint.
func seededShop(seed uint64, web ct.At, constraint func(*corev1.Pod)) (*ct.Cluster, *appsv1.Deployment) {
	dice, c := rand.New(rand.NewPCG(seed, 1)), ct.New()
	for zone, least := range []int{6, 6, 1} {
		cores := resource.MustParse(fmt.Sprint(least + dice.IntN(5)))
		c.Zones("abc"[zone:zone+1], 1, func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = cores })
	}
	c.Deployment("neighbour", ct.At{"b": dice.IntN(2)}, ct.Asks("1", "1Gi"), ct.Selects(ct.Zone, "b"))
	pods := c.Deployment("web", web, constraint, ct.Asks("1", "1Gi"))
	c.Settle()
	i := slices.IndexFunc(c.Objects, func(o metav1.Object) bool { return o.GetUID() == c.Owner("Deployment", "web").GetUID() })
	deployment := c.Objects[i].(*appsv1.Deployment)
	deployment.Spec.Selector, deployment.Spec.Template.Spec = ct.Selector("app", "web"), *pods[0].Spec.DeepCopy()
	deployment.Spec.Template.Spec.NodeName = ""
	return c, deployment
}

// ask runs the plugin, whatever its exit code, and reads its JSON.
func ask[Answer any](t *testing.T, args ...string) (answer Answer) {
	t.Helper()
	printed, exit := exec.Command("kubectl-spread", append(args, "-o", "json")...).Output()
	if err := json.Unmarshal(printed, &answer); err != nil {
		t.Fatalf("%v: %v, after %v", args, err, exit)
	}
	return answer
}

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "objects.json")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func webAfterLosing(t *testing.T, dump string) map[string]*whatif.Workload {
	rows := map[string]*whatif.Workload{}
	for _, scenario := range ask[whatif.Report](t, "whatif", "web", "-f", dump).Scenarios {
		rows[scenario.Zone] = scenario.Workloads[0]
	}
	return rows
}

// The events are a rollout to a hard constraint, and then a zone's loss. plan plays them for its lasting fix, and lint
// for a manifest that has the constraint. whatif plays the loss, on a cluster that is as lint says the rollout leaves it.
func TestEveryCommandGivesTheSameEnding(t *testing.T) {
	stalled, whole, short := 0, 0, 0
	for seed := range uint64(20) {
		dice := rand.New(rand.NewPCG(seed, 2))
		drifted := ct.At{"a": 2 + dice.IntN(4), "b": 2 + dice.IntN(4)}
		today, _ := seededShop(seed, drifted, ct.Spread())
		_, hardened := seededShop(seed, drifted, lastingConstraint)
		manifest, err := json.Marshal(hardened)
		if err != nil {
			t.Fatal(err)
		}
		dump := saved(t, today.JSON())
		planned := ask[plan.Plan](t, "plan", "web", "-f", dump).Workloads[0]
		linted := ask[lint.Result](t, "lint", "-f", saved(t, manifest), "--against", dump).Placements[0]

		if slices.ContainsFunc(planned.Warnings, func(r rebalance.Reason) bool { return r.Code == fix.RolloutMayStall }) {
			if stalled++; linted.Rollout == lint.Finishes {
				t.Errorf("seed %d: the rollout may stall for plan, and finishes for lint", seed)
			}
			continue
		}
		lasting, layout := planned.LastingFix, fmt.Sprintf("%d/%d/%d", linted.Zones["a"], linted.Zones["b"], linted.Zones["c"])
		if lasting == nil || lasting.To != layout || linted.Rollout == lint.Stalls {
			t.Errorf("seed %d: plan gives %+v %v, and for lint the rollout %s at %s", seed, lasting, planned.Warnings, linted.Rollout, layout)
			continue
		}
		if warned := slices.ContainsFunc(planned.Warnings, func(r rebalance.Reason) bool { return r.Code == "later_rollouts" }); !warned && linted.Rollout != lint.Finishes {
			t.Errorf("seed %d: plan has no warning, and for lint the next rollout %s", seed, linted.Rollout)
		}
		rolledOut, _ := seededShop(seed, linted.Zones, lastingConstraint)
		before, after := webAfterLosing(t, dump)[lasting.Zone], webAfterLosing(t, saved(t, rolledOut.JSON()))
		got := [4]int{lasting.ReadyAfterToday, lasting.ReadyAtWorstToday, lasting.ReadyAfter, lasting.ReadyAtWorst}
		if want := [4]int{before.ReadyAfter, before.ReadyAtWorst, after[lasting.Zone].ReadyAfter, after[lasting.Zone].ReadyAtWorst}; got != want {
			t.Errorf("seed %d: without %s, plan leaves %v and whatif %v", seed, lasting.Zone, got, want)
		}
		for _, loss := range linted.ZoneLoss {
			w := after[loss.Zone]
			got := fmt.Sprint(loss.Impact, loss.ReadyAtOnce, loss.ReadyAfter, loss.Certainty, len(loss.Obstacles))
			if want := fmt.Sprint(w.Impact, w.ReadyAtOnce, w.ReadyAfter, w.Certainty, len(w.Obstacles)); got != want {
				t.Errorf("seed %d: without %s, lint gives %s and whatif %s", seed, loss.Zone, got, want)
			}
			if w.ReadyAfter < w.Ready {
				short++
			} else {
				whole++
			}
		}
	}
	if min(stalled, whole, short) < 3 {
		t.Errorf("too few of a kind: %d rollouts stalled, and %d losses ended whole and %d short", stalled, whole, short)
	}
}
