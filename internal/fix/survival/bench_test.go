//go:build unix

package survival_test

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// company has teams of five workloads and 20 pods, of which three need a change, on nodes that are 75% full.
func company(workloads int) *model.Snapshot {
	c, dice, nodes := ct.New(), rand.New(rand.NewPCG(1, 1)), workloads/15
	c.Zones("abc", nodes, func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("27") })
	placed := map[rune]int{}
	at := func(zones string) ct.At {
		at := ct.At{}
		for _, zone := range zones {
			at[fmt.Sprintf("%c%d", zone, placed[zone]%nodes)]++
			placed[zone]++
		}
		return at
	}
	for team := range workloads / 5 {
		c.Namespace = fmt.Sprint("team-", team)
		home, asks := string(rune('a'+team%3)), ct.Asks(fmt.Sprint(800+100*dice.IntN(5), "m"), "1Gi")
		c.Deployment("admin", at(home), asks)
		c.Deployment("worker", at(home+home), asks)
		c.Deployment("api", at("abc"), asks, ct.Spread(ct.Hard))
		c.Deployment("cache", at("abc"+home+home), asks, ct.ApartByHost)
		c.Deployment("frontend", at("abcabcabc"), asks, ct.Spread())
	}
	c.Settle()
	return c.Store().Snapshot()
}

// BenchmarkFind times the analysis, the forecast and the search, from a loaded snapshot.
func BenchmarkFind(b *testing.B) {
	for _, unsafe := range []bool{true, false} {
		for _, workloads := range []int{500, 5000} {
			b.Run(fmt.Sprint("unsafe=", unsafe, "/", workloads), func(b *testing.B) {
				snapshot := company(workloads)
				start, trials := cpuTime(b), 0
				var plan *survival.Plan
				for b.Loop() {
					in := inputOf(snapshot, unsafe)
					in.Chosen, in.Progress = in.Analysis.Workloads, func(trial, _ int) { trials = trial }
					plan = survival.Find(in)
				}
				b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
				b.ReportMetric(float64(trials), "trials")
				if got := len(plan.Changes) + len(plan.Withheld); got != 3*workloads/5 || len(plan.Left) > 0 || len(plan.Nodes) == 0 {
					b.Errorf("%d changes and the nodes %v leave %d workloads: %+v", got, plan.Nodes, len(plan.Left), plan.After)
				}
			})
		}
	}
}
