package main

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	// A little over the 200 that must be reached, since a late tick is lost.
	changesPerSecond = 220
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
	etcd := connectToEtcd(t, cluster)
	defer etcd.Close()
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
				if flipReadiness(t.Context(), etcd, path.Join("/registry/pods", namespace, podName(w, round%(podsPerWorkload-1)))) == nil {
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

// flipReadiness writes to the API server's storage, and the server sends the change on
// to its watchers. On two cores it cannot itself take 200 patches a second.
func flipReadiness(ctx context.Context, etcd *clientv3.Client, key string) error {
	stored, err := etcd.Get(ctx, key)
	if err != nil {
		return err
	}
	var pod corev1.Pod
	if err := runtime.DecodeInto(storage, stored.Kvs[0].Value, &pod); err != nil {
		return err
	}
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			pod.Status.Conditions[i].Status = corev1.ConditionTrue
			if condition.Status == corev1.ConditionTrue {
				pod.Status.Conditions[i].Status = corev1.ConditionFalse
			}
		}
	}
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	value, err := runtime.Encode(storage, &pod)
	if err == nil {
		_, err = etcd.Put(ctx, key, string(value))
	}
	return err
}
