package plan_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

func planFor(snapshot *model.Snapshot, filter report.Filter) *plan.Plan {
	return plan.New(report.Select(snapshot, spread.Options{}, spread.Analyze(snapshot, spread.Options{}), filter), plan.Options{})
}

// A user makes one change at a time, so its price may not rest on the room that the others would free.
func TestALastingFixCostsTheSameWhateverElseIsPlanned(t *testing.T) {
	costly := 0
	for seed := range uint64(12) {
		dice, c := rand.New(rand.NewPCG(seed, 0)), ct.New()
		c.Zones("ab", 3)
		c.Zones("c", 1)
		for w := range 3 {
			c.Namespace = fmt.Sprint("team-", w)
			c.Deployment("web", ct.At{"a": 2 + dice.IntN(3), "b": 2 + dice.IntN(3)}, ct.Spread(), ct.Asks(fmt.Sprint(1000+250*dice.IntN(3), "m"), "1Mi"))
		}
		c.Settle()
		snapshot := c.Store().Snapshot()
		for _, w := range planFor(snapshot, report.Filter{}).Workloads {
			alone := planFor(snapshot, report.Filter{Namespace: w.Namespace}).Workloads[0].LastingFix
			if fmt.Sprint(w.LastingFix) != fmt.Sprint(alone) {
				t.Errorf("seed %d, %s: %+v among the others, and %+v alone", seed, w.Namespace, w.LastingFix, alone)
			}
			if alone != nil && alone.ReadyAtWorst < alone.ReadyAtWorstToday {
				costly++
			}
		}
	}
	if costly == 0 {
		t.Error("no fix had a price")
	}
}

// The three old pods that may go at first can all be those of zone a, and the next new pod must then go to b.
func TestNoLastingFixIfAFullZoneCanKeepItsOldPods(t *testing.T) {
	for cores, offered := range map[string]bool{"3": false, "5": true} {
		c := ct.New()
		c.Zones("ac", 1)
		c.Zones("b", 1, func(node *corev1.Node) { node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cores) })
		c.Deployment("web", ct.At{"a": 3, "b": 3}, ct.Spread(), ct.Asks("1", "1Mi"))
		c.Settle()
		text := planFor(c.Store().Snapshot(), report.Filter{}).Text(report.Style{})
		if strings.Contains(text, "rolls out to") != offered || strings.Contains(text, "may stall") == offered {
			t.Errorf("with %s cores in b:\n%s", cores, text)
		}
	}
}

func TestAPlanSaysWhenItsFixesArePricedTogether(t *testing.T) {
	for workloads, want := range map[int]bool{3: false, 42: true} {
		text := planFor(driftedFleet(workloads), report.Filter{}).Text(report.Style{})
		if !strings.Contains(text, "rolls out to 4/4/4") || strings.Contains(text, "suppose that you make every change") != want {
			t.Errorf("with %d workloads:\n%s", workloads, text)
		}
	}
}

// A sample of every third node, by name, would be all of one zone.
func TestAPlanSeesEveryZoneWhenNamesRotateOverThem(t *testing.T) {
	c := ct.New()
	for i := range 300 {
		c.Node(fmt.Sprintf("node-%03d", i), string("abc"[i%3]))
	}
	c.Deployment("web", ct.At{"a": 12, "b": 12}, ct.Spread())
	c.Budget("web", "2", 24)
	c.Settle()
	w := planFor(c.Store().Snapshot(), report.Filter{}).Workloads[0]
	if w.Verdict != rebalance.Rebalance || w.ByHand == nil || w.LastingFix == nil {
		t.Fatalf("a remedy is lacking: %+v", w)
	}
	if want := (rebalance.ByHand{Evictions: 8, From: "12/12/0", To: "8/8/8"}); *w.ByHand != want || w.LastingFix.To != want.To {
		t.Errorf("by hand %+v, and the lasting fix rolls out to %s", w.ByHand, w.LastingFix.To)
	}
}
