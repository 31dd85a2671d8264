// Package rebalance_test holds plan's remedies against the real scheduler and descheduler, on busy nodes.
package rebalance_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// site is a small cluster within the lab's: a namespace, and nodes and zones of its own. It runs the Deployment web.
type site struct {
	name string
	// load has, for each of three zones, the percentage of each node's CPU that other pods take.
	load [3][]int
	// pods are web's in each zone, each asking for milliCPU.
	pods     [3]int
	milliCPU int
	budget   string
	change   func(*appsv1.Deployment)
}

const nodeMilliCPU = 8000

// afterADrain has one zone's nodes nearly empty, and the others about 75% requested.
func afterADrain(name string, pods [3]int) site {
	return site{name: name, load: [3][]int{{5, 5, 5}, {70, 70, 70}, {70, 70, 70}}, pods: pods, milliCPU: 100, budget: "3"}
}

func (s site) zone(i int) string { return fmt.Sprintf("%s-%c", s.name, 'a'+i) }

func (s site) node(zone, i int) string { return fmt.Sprint(s.zone(zone), i) }

func (s site) replicas() int { return s.pods[0] + s.pods[1] + s.pods[2] }

// build starts the sites with their nodes cordoned, and binds each pod itself, so that every start is exact.
func build(t *testing.T, cluster *lab.Cluster, sites ...site) {
	for _, s := range sites {
		cluster.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}})
		s.eachNode(func(zone, i int) {
			node := lab.Node(s.node(zone, i), s.zone(zone))
			room := lab.Requests(nodeMilliCPU).Requests
			room[corev1.ResourcePods] = resource.MustParse("110")
			node.Labels["site"], node.Spec.Unschedulable, node.Status.Capacity, node.Status.Allocatable = s.name, true, room, room
			cluster.Create(node)
		})
	}
	for _, s := range sites {
		web := lab.Deployment(s.name, "web", s.replicas())
		web.Spec.Template.Spec.NodeSelector = map[string]string{"site": s.name}
		web.Spec.Template.Spec.Containers[0].Resources = lab.Requests(s.milliCPU)
		if s.change != nil {
			s.change(web)
		}
		cluster.Create(web, lab.Budget(s.name, "web", s.budget))
	}
	for _, s := range sites {
		s.bind(t, cluster)
		s.eachNode(func(zone, i int) {
			ballast := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: s.node(zone, i)}}
			ballast.Spec.NodeName = s.node(zone, i)
			ballast.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1", Resources: lab.Requests(s.load[zone][i] * nodeMilliCPU / 100)}}
			cluster.Create(ballast)
			_, err := cluster.Client.CoreV1().Nodes().Patch(t.Context(), s.node(zone, i), types.MergePatchType,
				[]byte(`{"spec":{"unschedulable":false}}`), metav1.PatchOptions{})
			lab.Must(t, err)
		})
	}
	lab.Eventually(t, "the nodes take pods", func() error { return lab.Equal("taints", taints(t, cluster, ""), nil) })
	cluster.Settle()
}

func (s site) eachNode(visit func(zone, i int)) {
	for zone, nodes := range s.load {
		for i := range nodes {
			visit(zone, i)
		}
	}
}

func (s site) bind(t *testing.T, cluster *lab.Cluster) {
	var pods []corev1.Pod
	lab.Eventually(t, s.name+" has its pods", func() error {
		pods = cluster.Pods(s.name, "web")
		return lab.Equal("pods", len(pods), s.replicas())
	})
	for zone, count := range s.pods {
		for i := range count {
			binding := &corev1.Binding{Target: corev1.ObjectReference{Name: s.node(zone, i%len(s.load[zone]))}}
			binding.Name, pods = pods[0].Name, pods[1:]
			lab.Must(t, cluster.Client.CoreV1().Pods(s.name).Bind(t.Context(), binding, metav1.CreateOptions{}))
		}
	}
}

func (s site) layout(cluster *lab.Cluster) [3]int {
	pods := cluster.PodsByZone(s.name, "web")
	return [3]int{pods[s.zone(0)], pods[s.zone(1)], pods[s.zone(2)]}
}

func (s site) skew(cluster *lab.Cluster) int {
	pods := s.layout(cluster)
	return slices.Max(pods[:]) - slices.Min(pods[:])
}

func (s site) unschedulable(cluster *lab.Cluster) (pods int) {
	for _, pod := range cluster.Pods(s.name, "web") {
		if lab.Unschedulable(&pod, "") {
			pods++
		}
	}
	return pods
}

// changeConstraint sets fields, given as YAML, on web's constraint. That starts a rollout.
func (s site) changeConstraint(t *testing.T, cluster *lab.Cluster, fields string) {
	web, err := cluster.Client.AppsV1().Deployments(s.name).Get(t.Context(), "web", metav1.GetOptions{})
	lab.Must(t, err)
	lab.Must(t, yaml.UnmarshalStrict([]byte(fields), &web.Spec.Template.Spec.TopologySpreadConstraints[0]))
	web.ResourceVersion = ""
	_, err = cluster.Client.AppsV1().Deployments(s.name).Update(t.Context(), web, metav1.UpdateOptions{})
	lab.Must(t, err)
}

func (s site) evictions(cluster *lab.Cluster) int {
	return cluster.EvictionsByWorkload(s.name)["web"]
}

// taints lists the key of each taint on the nodes that a selector matches.
func taints(t *testing.T, cluster *lab.Cluster, selector string) (keys []string) {
	nodes, err := cluster.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	lab.Must(t, err)
	for _, node := range nodes.Items {
		for _, taint := range node.Spec.Taints {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

func runPlan(t *testing.T, cluster *lab.Cluster, args ...string) string {
	t.Helper()
	return lab.Run(t, exec.Command(lab.Build(t, "kubectl-spread"), append([]string{"plan", "--kubeconfig", cluster.Kubeconfig}, args...)...))
}

// verdicts gives the verdict on each site's web, by the site's name.
func verdicts(t *testing.T, cluster *lab.Cluster, args ...string) map[string]*plan.Workload {
	t.Helper()
	var p plan.Plan
	lab.Must(t, json.Unmarshal([]byte(runPlan(t, cluster, append(args, "-o", "json")...)), &p))
	bySite := map[string]*plan.Workload{}
	for _, w := range p.Workloads {
		bySite[w.Namespace] = w
	}
	return bySite
}

// policyFor is a policy with no regard for what plan says, limited to some sites.
func policyFor(sites ...string) string {
	return strings.Replace(lab.SpreadPolicy(100), "      topologyBalanceNodeFit:",
		"      namespaces: {include: ["+strings.Join(sites, ", ")+"]}\n      topologyBalanceNodeFit:", 1)
}
