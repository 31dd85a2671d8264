package exporter_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// A stage is a namespace, a zone and a node of one name, with the one pod of
// the Deployment "victim" on it. Scenarios on different stages cannot meet.
type stage struct {
	*lab.Cluster
	name string
}

func newStage(cluster *lab.Cluster, name string) stage {
	s := stage{cluster, name}
	s.Create(lab.Node(name, name))
	s.CreateNamespace(name)
	victim := lab.Deployment(name, "victim", 1)
	s.fillNode(&victim.Spec.Template.Spec)
	s.Create(victim)
	s.SettleNamespace(name)
	return s
}

func (s stage) fillNode(pod *corev1.PodSpec) {
	pod.NodeSelector = map[string]string{corev1.LabelHostname: s.name}
	pod.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("20")
}

func (s stage) preempt() {
	urgent := lab.Deployment(s.name, "urgent", 1)
	s.fillNode(&urgent.Spec.Template.Spec)
	urgent.Spec.Template.Spec.PriorityClassName = "urgent"
	s.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 1000}, urgent)
}

func (s stage) taint() {
	s.Kubectl("taint", "node", s.name, "example.com/repair=true:NoExecute")
}

func (s stage) deleteNode() {
	s.Kubectl("delete", "node", s.name)
}

// The lab has no kubelet, so these two write the status that a kubelet writes.
func (s stage) evictForNodePressure() {
	s.failPod(`{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: memory.",
		"conditions":[{"type":"DisruptionTarget","status":"True","reason":"TerminationByKubelet"}]}}`)
}

func (s stage) evictForStorageLimit() {
	s.failPod(`{"status":{"phase":"Failed","reason":"Evicted","message":"Usage of EmptyDir volume exceeds the limit."}}`)
}

// failPod also deletes the failed pod, as the garbage collector would, which must not count again.
func (s stage) failPod(status string) {
	pod := s.Pods(s.name, "victim")[0].Name
	s.Kubectl("-n", s.name, "patch", "pod", pod, "--subresource=status", "-p", status)
	s.Kubectl("-n", s.name, "delete", "pod", pod)
}

func TestEachEvictionCountsOnceUnderItsCause(t *testing.T) {
	t.Parallel()
	scenarios := []struct {
		name, cause string
		evict       func(stage)
	}{
		// First, because the pod garbage collector waits about a minute.
		{"deleted-node", "node_lost", stage.deleteNode},
		{"preemption", "preemption", stage.preempt},
		{"no-execute-taint", "taint", stage.taint},
		{"node-pressure", "kubelet", stage.evictForNodePressure},
		{"storage-limit", "kubelet", stage.evictForStorageLimit},
	}
	cluster := lab.Start(t, lab.Options{})
	exporter := cluster.StartExporter(exactCounts)
	victims := map[string]string{}
	for _, scenario := range scenarios {
		stage := newStage(cluster, scenario.name)
		victims[stage.name] = stage.Pods(stage.name, "victim")[0].Name
		exporter.Eventually("the victim is seen", func(s lab.Samples) error {
			return s.Select("spread_workload_zone_ready_pods", "namespace", stage.name, "zone", stage.name).Is(1)
		})
		scenario.evict(stage)
	}
	for namespace, pod := range victims {
		cluster.Kubectl("-n", namespace, "wait", "--for=delete", "--timeout", lab.Patience.String(), "pod/"+pod)
	}

	// This comes last: once it is counted, all that happened to the victims has been seen.
	t.Run("a StatefulSet's pod evicted twice counts twice", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.AddNodes(1, lab.ZoneA)
		cluster.CreateNamespace("data")
		cluster.Create(lab.StatefulSet("data", "db", 1))
		for range 2 {
			cluster.SettleNamespace("data")
			lab.Must(t, cluster.Evict("data", "db-0"))
		}
		cluster.SettleNamespace("data")
		exporter.For(t).Eventually("both are counted", func(s lab.Samples) error {
			return s.Select("spread_evictions_total", "namespace", "data").NonZero().
				Where("workload", "db", "workload_type", "statefulset", "cause", "eviction_api").Is(2)
		})
	})

	s := exporter.Scrape()
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			byWorkload := s.Select("spread_evictions_total", "namespace", scenario.name).NonZero()
			byZone := s.Select("spread_zone_evictions_total", "zone", scenario.name).NonZero()
			lab.Must(t, errors.Join(
				byWorkload.Is(1),
				byWorkload.Where("workload", "victim", "workload_type", "deployment", "cause", scenario.cause).Is(1),
				lab.Equal("evictions from the zone", byZone.By("cause"), map[string]int{scenario.cause: 1}),
			))
		})
	}
}
