package collector_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/view/web"
)

const benchNodes = 5000

// shape is a fleet on 5,000 nodes in three zones. Every workload has a zone constraint and a budget.
type shape struct {
	name, kind              string
	workloads, perNamespace int
	pods                    func(workload int) int
	change                  func(workload int, pod *corev1.Pod)
	// sharedLabel makes every budget select every pod of its namespace.
	sharedLabel bool
}

func thirty(int) int { return 30 }

func nodeName(i int) string { return fmt.Sprint("node-", i%benchNodes) }
func zoneName(i int) string { return fmt.Sprint("zone-", i%3) }

// All but the first turn quadratic in a naive analysis.
var shapes = []shape{
	{name: "ordinary", workloads: 5000, perNamespace: 50, pods: thirty},
	{name: "hostname constraints", workloads: 5000, perNamespace: 50, pods: thirty, change: func(_ int, p *corev1.Pod) {
		ct.Spread(ct.Over(ct.Host), ct.Hard)(p)
	}},
	{name: "own affinity", workloads: 5000, perNamespace: 50, pods: thirty, change: func(w int, p *corev1.Pod) {
		ct.Requires(ct.Host, corev1.NodeSelectorOpNotIn, nodeName(w))(p)
	}},
	{name: "one namespace", workloads: 5000, perNamespace: 5000, pods: thirty},
	{name: "one workload of 20000", kind: "StatefulSet", workloads: 1, perNamespace: 1, pods: func(int) int { return 20000 }, change: func(_ int, p *corev1.Pod) {
		ct.Label("statefulset.kubernetes.io/pod-name", p.Name)(p)
		ct.Spread(ct.Over(ct.Host))(p)
	}},
	{name: "2500 budgets on one label", workloads: 2500, perNamespace: 2500, pods: thirty, sharedLabel: true, change: func(_ int, p *corev1.Pod) {
		ct.Label("release", "all")(p)
	}},
	{name: "20000 small workloads", workloads: 20000, perNamespace: 50, pods: func(w int) int { return 1 + w%2 }},
}

func addNodes(e *exporter, converter *model.Converter) {
	c := ct.New()
	for i := range benchNodes {
		e.apply(nil, converter.Convert(c.Node(nodeName(i), zoneName(i), ct.Labelled("pool", "general"), ct.Labelled(corev1.LabelOSStable, "linux"))))
	}
}

func (s shape) workload(w int) []metav1.Object {
	c, name, at := ct.New(), fmt.Sprint("app-", w), ct.At{}
	c.Namespace = fmt.Sprint("team-", w/s.perNamespace)
	for i := range s.pods(w) {
		at[nodeName(w*30+i)]++
	}
	c.Workload("apps/v1", cmp.Or(s.kind, "Deployment"), name, at, ct.Spread(), func(p *corev1.Pod) {
		// The API server copies the zone to a bound pod, since Kubernetes 1.35.
		number, _ := strconv.Atoi(strings.TrimPrefix(p.Spec.NodeName, "node-"))
		ct.Label(ct.Zone, zoneName(number))(p)
		if s.change != nil {
			s.change(w, p)
		}
	})
	if budget := c.Budget(name, "1", s.pods(w)); s.sharedLabel {
		budget.Spec.Selector = ct.Selector("release", "all")
	}
	return c.Objects
}

func (s shape) exporter(b *testing.B) *exporter {
	var converter model.Converter
	e := newExporter(b, collector.Options{ZoneMemory: 24 * time.Hour})
	addNodes(e, &converter)
	for w := range s.workloads {
		for _, object := range s.workload(w) {
			e.apply(nil, converter.Convert(object))
		}
	}
	return e
}

// BenchmarkExposition shows what WriteText gains over a registry.
func BenchmarkExposition(b *testing.B) {
	e := shapes[0].exporter(b)
	throughRegistry := func(w io.Writer) error {
		families, err := e.registry.Gather()
		for _, family := range families {
			_, failed := expfmt.MetricFamilyToText(w, family)
			err = errors.Join(err, failed)
		}
		return err
	}
	run := func(name string, write func(io.Writer) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := write(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("direct", e.collector.WriteText)
	run("registry", throughRegistry)
}

// BenchmarkScrape times a whole scrape, from the request to the compressed answer, after changes of three sizes.
func BenchmarkScrape(b *testing.B) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			e := s.exporter(b)
			server := web.New(web.Options{Metrics: e.collector.WriteText})
			server.SetReady()
			request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
			request.Header.Set("Accept-Encoding", "gzip")
			scrape := func(b *testing.B) {
				answer := httptest.NewRecorder()
				if server.Handler().ServeHTTP(answer, request); answer.Code != http.StatusOK {
					b.Fatal(answer.Body)
				}
			}
			after := func(name string, change func()) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					// The first scrapes fill zone memory, and find which workloads depend on each other.
					for range 4 {
						change()
						scrape(b)
					}
					for b.Loop() {
						b.StopTimer()
						change()
						b.StartTimer()
						scrape(b)
					}
				})
			}
			r, snapshot := rand.New(rand.NewPCG(1, 1)), e.Snapshot()
			flip := func(pods int) func() {
				return func() {
					for range pods {
						i := r.IntN(len(snapshot.Pods))
						flipped := *snapshot.Pods[i]
						flipped.Ready = !flipped.Ready
						e.apply(snapshot.Pods[i], &flipped)
						snapshot.Pods[i] = &flipped
					}
				}
			}
			after("a node", func() {
				node := *snapshot.Nodes[0]
				node.Cordoned = !node.Cordoned
				e.apply(snapshot.Nodes[0], &node)
				snapshot.Nodes[0] = &node
			})
			after("200 pods", flip(200))
			after("6000 pods", flip(6000))
		})
	}
}

func heapInUse() uint64 {
	// Shared values are forgotten by cleanups that run between collections.
	for range 4 {
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// Each hour 500 workloads with rules of their own come, and those of the hour before are evicted and go.
func TestMemoryIsFlatAfterAMillionPods(t *testing.T) {
	const hours, perHour = 100, 500
	churn := shapes[2]
	churn.pods = func(int) int { return 20 }
	churn.change = func(w int, p *corev1.Pod) { ct.Tolerates(fmt.Sprint("team-", w))(p) }

	var converter model.Converter
	e := newExporter(t, collector.Options{ZoneMemory: 3 * time.Hour})
	addNodes(e, &converter)
	var living []model.Object
	var early uint64
	for hour := range hours {
		for _, object := range living {
			if pod, ok := object.(*model.Pod); ok {
				pod.Disruption = "EvictionByEvictionAPI"
			}
			e.apply(object, nil)
		}
		living = nil
		for w := range perHour {
			for _, object := range churn.workload(hour*perHour + w) {
				living = append(living, converter.Convert(object))
				e.apply(nil, living[len(living)-1])
			}
		}
		e.now = e.now.Add(time.Hour)
		e.collector.State(0)
		if hour == 10 {
			early = heapInUse()
		}
	}
	late := heapInUse()
	t.Logf("the heap holds %d KiB after 100,000 pods, and %d KiB after a million", early>>10, late>>10)
	if late > early+early/5 {
		t.Error("memory grew by more than a fifth")
	}
	if evicted := len(e.tracker.Recent()); evicted != 20*perHour {
		t.Errorf("the last hour had %d evictions", evicted)
	}
}
