//go:build unix

package forecast_test

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkEveryZone times the analysis and the loss of each of three zones, from a loaded snapshot.
func BenchmarkEveryZone(b *testing.B) {
	shapes := []struct {
		name    string
		mode    catalog.Mode
		changes []func(*corev1.Pod)
		options forecast.Options
	}{
		{"ordinary", catalog.ModeUnreachable, nil, forecast.Options{}},
		{"autoscaled", catalog.ModeUnreachable, nil, forecast.Options{PoolMax: map[string]int{"general": 9999, "batch": 9999}}},
		{"anti-affinity", catalog.ModeUnreachable, []func(*corev1.Pod){ct.ApartByHost}, forecast.Options{}},
		{"drained", catalog.ModeDrained, nil, forecast.Options{}},
	}
	for _, shape := range shapes {
		for _, pods := range []int{15_000, 150_000} {
			b.Run(fmt.Sprint(shape.name, "/", pods), func(b *testing.B) {
				snapshot := loadedFleet(pods, shape.changes...)
				start, roomless := cpuTime(b), 0
				for b.Loop() {
					f := forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), shape.options)
					for _, zone := range f.Zones() {
						roomless = 0
						for _, pool := range f.Play(forecast.Scenario{Zone: zone, Mode: shape.mode}).Pools {
							roomless += pool.MissingPods
						}
					}
				}
				b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
				b.ReportMetric(float64(roomless), "roomless-pods")
				if roomless == 0 {
					b.Error("room did not run out")
				}
			})
		}
	}
}

func loadedFleet(pods int, changes ...func(*corev1.Pod)) *model.Snapshot {
	var converter model.Converter
	store := model.NewStore()
	for part := range ct.BusyFleet(pods, changes...) {
		for _, object := range part.Objects {
			store.Replace(nil, converter.Convert(object))
		}
	}
	defer runtime.GC()
	return store.Snapshot()
}

// BenchmarkUpgrade times the analysis and the upgrade of a pool that has a fifth of the nodes, from a loaded snapshot.
func BenchmarkUpgrade(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes/5, " of ", nodes, " nodes"), func(b *testing.B) {
			snapshot := loadedFleet(30 * nodes)
			scenario := forecast.Scenario{Mode: catalog.ModeUpgraded, Strategy: sim.UpgradeStrategy{Surge: 1}}
			for _, node := range snapshot.Nodes {
				if node.Labels["pool"] == "batch" {
					scenario.Nodes = append(scenario.Nodes, node.Name)
				}
			}
			start := cpuTime(b)
			for b.Loop() {
				if outcome := forecaster(snapshot, forecast.Options{}).Play(scenario); !outcome.Upgrade.Finishes() || outcome.LostNodes != nodes/5 {
					b.Fatalf("the upgrade of %d nodes ends as %+v", outcome.LostNodes, outcome.Upgrade)
				}
			}
			b.ReportMetric((cpuTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}
