// Command benchscheduler times the forecast of one zone's loss beside kube-scheduler, which is given
// that zone's pods to place on the nodes that are left.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const lostZone = "zone-0"

func main() {
	pods := flag.Int("pods", 15000, "the size of the fleet")
	flag.Parse()
	lab.Main(func(t lab.T) {
		if *pods < 450 || *pods > 150_000 {
			t.Fatalf("-pods: %d is not from 450 to 150000", *pods)
		}
		// The lab runs no controller here, so a pod that was preempted would not be made again.
		samePriority := func(p *corev1.Pod) { p.Spec.Priority = nil }
		var objects []metav1.Object
		for part := range ct.BusyFleet(*pods, samePriority) {
			objects = append(objects, part.Objects...)
		}
		ours, theirs := timeForecast(t, objects), timeScheduler(t, objects)
		fmt.Printf("| One zone of %d pods | CPU | Elapsed | Pods without room |\n|---|---|---|---|\n", *pods)
		fmt.Printf("| The forecast | %s |\n| kube-scheduler | %s |\n", ours, theirs)
		fmt.Printf("| Ratio | %.0f | %.0f | |\n", theirs.cpu.Seconds()/ours.cpu.Seconds(),
			theirs.elapsed.Seconds()/ours.elapsed.Seconds())
	})
}

type timing struct {
	cpu, elapsed time.Duration
	roomless     int
}

func (m timing) String() string {
	return fmt.Sprintf("%.3f s | %.3f s | %d", m.cpu.Seconds(), m.elapsed.Seconds(), m.roomless)
}

// timeForecast includes the analysis and the building of the state. It takes a mean, as CPU time comes in hundredths.
func timeForecast(t lab.T, objects []metav1.Object) timing {
	const runs = 50
	var converter model.Converter
	store := model.NewStore()
	for _, object := range objects {
		store.Replace(nil, converter.Convert(object))
	}
	snapshot, roomless := store.Snapshot(), 0
	cpu, start := lab.CPUTime(t, os.Getpid()), time.Now()
	for range runs {
		f := forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), forecast.Options{})
		for _, pool := range f.Play(forecast.Scenario{Zone: lostZone, Mode: catalog.ModeDeleted}).Pools {
			roomless += pool.MissingPods
		}
	}
	return timing{(lab.CPUTime(t, os.Getpid()) - cpu) / runs, time.Since(start) / runs, roomless / runs}
}

// timeScheduler runs from the scheduler's first verdict until every pod has had one, and so leaves its loading out.
func timeScheduler(t lab.T, objects []metav1.Object) timing {
	c := lab.Start(t, lab.Options{APIServerOnly: true})
	displaced := load(t, c, objects)
	factory := informers.NewSharedInformerFactoryWithOptions(c.Client, 0,
		informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = "displaced" }))
	lister := factory.Core().V1().Pods().Lister()
	factory.Start(t.Context().Done())
	count := func() (tried, refused int) {
		pods, _ := lister.List(labels.Everything())
		for _, pod := range pods {
			if pod.Spec.NodeName != "" {
				tried++
			} else if len(pod.Status.Conditions) > 0 {
				tried, refused = tried+1, refused+1
			}
		}
		return tried, refused
	}

	scheduler := lab.StartTool(t, "kube-scheduler", "--kubeconfig", c.Kubeconfig,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=5000", "--kube-api-burst=5000")
	await := func(pods int) {
		lab.Within(t, 15*lab.Patience, "the scheduler has tried the pods", func() error {
			tried, _ := count()
			return lab.Equal("tried", min(tried, pods), pods)
		})
	}
	await(1)
	cpu, start := lab.CPUTime(t, scheduler.PID()), time.Now()
	await(displaced)
	_, refused := count()
	return timing{lab.CPUTime(t, scheduler.PID()) - cpu, time.Since(start), refused}
}

// load creates the fleet without the lost zone's nodes, and returns how many pods that leaves unbound.
func load(t lab.T, c *lab.Cluster, objects []metav1.Object) (displaced int) {
	lost, namespaces := map[string]bool{}, map[string]bool{}
	var pods []*corev1.Pod
	for _, object := range objects {
		switch o := object.(type) {
		case *corev1.Node:
			lost[o.Name] = o.Labels[ct.Zone] == lostZone
			if !lost[o.Name] {
				c.Create(o)
			}
		case *corev1.Pod:
			if !namespaces[o.Namespace] {
				namespaces[o.Namespace] = true
				c.CreateNamespace(o.Namespace)
			}
			if lost[o.Spec.NodeName] {
				o.Spec.NodeName, o.Labels["displaced"] = "", "true"
				displaced++
			}
			pods = append(pods, o)
		}
	}
	t.Logf("creating %d pods", len(pods))
	var creating errgroup.Group
	creating.SetLimit(16)
	for _, pod := range pods {
		creating.Go(func() error {
			_, err := c.Client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
			return err
		})
	}
	lab.Must(t, creating.Wait())
	return displaced
}
