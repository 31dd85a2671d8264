package plan_test

import (
	"fmt"
	"testing"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// driftedFleet has two nodes for each workload. Every workload is at 6/6/0, and has a toleration of its own.
func driftedFleet(workloads int) *model.Snapshot {
	c, perZone := ct.New(), 2*workloads/3
	c.Zones("abc", perZone)
	for w := range workloads {
		name, at := fmt.Sprint("app-", w), ct.At{}
		for i := range 6 {
			at[fmt.Sprint("a", (w+i*7)%perZone)]++
			at[fmt.Sprint("b", (w+i*7)%perZone)]++
		}
		c.Namespace = fmt.Sprint("team-", w/50)
		c.Deployment(name, at, ct.Spread(), ct.Asks("250m", "512Mi"), ct.Tolerates(name))
		c.Budget(name, "2", 12)
	}
	c.Settle()
	return c.Store().Snapshot()
}

// BenchmarkPlan times the analysis and the plan, after loading.
func BenchmarkPlan(b *testing.B) {
	for _, workloads := range []int{250, 2500} {
		b.Run(fmt.Sprint(workloads, " drifted workloads"), func(b *testing.B) {
			snapshot := driftedFleet(workloads)
			for b.Loop() {
				selection := report.Select(snapshot, spread.Options{}, spread.Analyze(snapshot, spread.Options{}), report.Filter{})
				if p := plan.New(selection, plan.Options{}); len(p.Workloads) != workloads || p.Descheduler.Empty() || !p.HasSteps() {
					b.Fatalf("the plan has %d verdicts and no remedy", len(p.Workloads))
				}
			}
		})
	}
}
