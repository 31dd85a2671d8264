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
	}{
		{"ordinary", catalog.ModeUnreachable, nil},
		{"anti-affinity", catalog.ModeUnreachable, []func(*corev1.Pod){ct.ApartByHost}},
		{"drained", catalog.ModeDrained, nil},
	}
	for _, shape := range shapes {
		for _, pods := range []int{15_000, 150_000} {
			b.Run(fmt.Sprint(shape.name, "/", pods), func(b *testing.B) {
				var converter model.Converter
				store := model.NewStore()
				for part := range ct.BusyFleet(pods, shape.changes...) {
					for _, object := range part.Objects {
						store.Replace(nil, converter.Convert(object))
					}
				}
				snapshot := store.Snapshot()
				runtime.GC()
				start, roomless := cpuTime(b), 0
				for b.Loop() {
					f := forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), forecast.Options{})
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
