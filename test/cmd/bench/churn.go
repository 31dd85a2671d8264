package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	// A little over the 200 that must be reached, since a late tick is lost.
	changesPerSecond = 220
	churnWriters     = 16
	// churnStride is a prime, which scatters the changes over the namespaces.
	churnStride = 7919
	probes      = 30
	// probeDelay is how long after a change its scrape starts.
	probeDelay = time.Second
)

// churned is how the exporter kept up with a stream of changes.
type churned struct {
	rate float64
	seen int
}

// startChurn makes pods all over the fleet unready, and ready again. Its stop gives the changes made in a second.
func startChurn(t lab.T, cluster *lab.Cluster, f fleet) (stop func() float64) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*lab.Patience)
	etcd := connectToEtcd(t, cluster)
	tick := time.NewTicker(time.Second / changesPerSecond)
	var turn, changes atomic.Int64
	flip := func(key string) {
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
		if flipReadiness(t.Context(), etcd, key) == nil {
			changes.Add(1)
		}
	}
	var writers sync.WaitGroup
	for range churnWriters {
		writers.Go(func() {
			for ctx.Err() == nil {
				// The last pod of each workload is left for the probes.
				n := int(turn.Add(1))
				key := podKey(n*churnStride%f.workloads(), n/f.workloads()%(podsPerWorkload-1))
				flip(key)
				flip(key)
			}
		})
	}
	began := time.Now()
	return func() float64 {
		rate := float64(changes.Load()) / time.Since(began).Seconds()
		cancel()
		writers.Wait()
		tick.Stop()
		lab.Must(t, etcd.Close())
		return rate
	}
}

func podKey(w, i int) string {
	namespace, _ := workloadName(w)
	return path.Join("/registry/pods", namespace, podName(w, i))
}

// measureProbes deletes one pod at a time amid the churn, and looks for that in a single scrape.
func measureProbes(t lab.T, cluster *lab.Cluster, f fleet, exporter *lab.Exporter) churned {
	var result churned
	stop := startChurn(t, cluster, f)
	for w := range min(probes, f.workloads()) {
		namespace, name := workloadName(w)
		lab.Must(t, cluster.Client.CoreV1().Pods(namespace).Delete(t.Context(), podName(w, podsPerWorkload-1), *metav1.NewDeleteOptions(0)))
		time.Sleep(probeDelay)
		var text bytes.Buffer
		lab.Must(t, fetch(t, exporter.URL+"/metrics", &text))
		_, rest, _ := bytes.Cut(text.Bytes(), fmt.Appendf(nil, "spread_constraint_pods{namespace=%q,workload=%q", namespace, name))
		if line, _, _ := bytes.Cut(rest, []byte("\n")); bytes.HasSuffix(line, fmt.Append(nil, "} ", podsPerWorkload-1)) {
			result.seen++
		}
	}
	result.rate = stop()
	return result
}

// measureRelist restarts the API server, which then cannot resume a watch, and gives the peak of memory.
func measureRelist(t lab.T, cluster *lab.Cluster, exporter *lab.Exporter) uint64 {
	cluster.StopAPIServer()
	etcd := connectToEtcd(t, cluster)
	defer etcd.Close()
	lab.Must(t, flipReadiness(t.Context(), etcd, podKey(0, 0)))
	cluster.StartAPIServer()
	lab.Within(t, 3*lab.Patience, "the pods are listed again", func() error {
		time.Sleep(5 * time.Second)
		s := exporter.Scrape()
		listed := lab.Equal("any gap", s.Select(catalog.EvictionGaps.Name).Sum() > 0, true)
		return errors.Join(listed, s.Select(catalog.WatchHealthy.Name, "resource", "pods").Is(1))
	})
	// The list is applied a moment after the watch turns healthy.
	time.Sleep(5 * time.Second)
	return exporter.PeakMemory()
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
