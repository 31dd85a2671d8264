package main

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	changesPerSecond = 200
	churnWriters     = 16
	probes           = 30
	// probeDelay is how long after a change its scrape starts.
	probeDelay = time.Second
)

// churned is how the exporter kept up with a stream of changes.
type churned struct {
	rate       float64
	seen       int
	peakMemory uint64
}

// measureChurn flips the readiness of pods all over the fleet. Meanwhile it deletes
// one pod at a time, and looks for that in a single scrape.
func measureChurn(t lab.T, cluster *lab.Cluster, f fleet, exporter *lab.Exporter) churned {
	ctx, stop := context.WithTimeout(t.Context(), lab.Patience)
	defer stop()
	tick := time.NewTicker(time.Second / changesPerSecond)
	defer tick.Stop()
	var turn, changes atomic.Int64
	var writers sync.WaitGroup
	for range churnWriters {
		writers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-tick.C:
				}
				// The last pod of each workload is left for the probes.
				n := int(turn.Add(1))
				w, round := n%f.workloads(), n/f.workloads()
				namespace, _ := workloadName(w)
				patch := fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, []string{"False", "True"}[round%2])
				if _, err := cluster.Client.CoreV1().Pods(namespace).Patch(t.Context(), podName(w, round/2%(podsPerWorkload-1)),
					types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status"); err == nil {
					changes.Add(1)
				}
			}
		})
	}

	var result churned
	began := time.Now()
	for w := range min(probes, f.workloads()) {
		namespace, name := workloadName(w)
		lab.Must(t, cluster.Client.CoreV1().Pods(namespace).Delete(ctx, podName(w, podsPerWorkload-1), *metav1.NewDeleteOptions(0)))
		time.Sleep(probeDelay)
		var text bytes.Buffer
		lab.Must(t, fetch(t, exporter.URL+"/metrics", &text))
		_, rest, _ := bytes.Cut(text.Bytes(), fmt.Appendf(nil, "spread_constraint_pods{namespace=%q,workload=%q", namespace, name))
		if line, _, _ := bytes.Cut(rest, []byte("\n")); bytes.HasSuffix(line, fmt.Append(nil, "} ", podsPerWorkload-1)) {
			result.seen++
		}
	}
	result.rate = float64(changes.Load()) / time.Since(began).Seconds()
	stop()
	writers.Wait()
	result.peakMemory = exporter.PeakMemory()
	return result
}
