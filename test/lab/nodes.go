package lab

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The zones of the fleet.
const (
	ZoneA = "zone-a"
	ZoneB = "zone-b"
	ZoneC = "zone-c"
)

// Zones lists the zones of the fleet.
func Zones() []string { return []string{ZoneA, ZoneB, ZoneC} }

// Node is a node with 32 CPUs and room for 110 pods, for Create.
func Node(name, zone string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("32"),
		corev1.ResourceMemory: resource.MustParse("128Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelTopologyZone: zone, corev1.LabelOSStable: "linux",
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
}

// AddNodes adds perZone nodes to each zone, named zone-a-0 and so on, and waits until they take pods.
func (c *Cluster) AddNodes(perZone int, zones ...string) {
	c.t.Helper()
	var names []string
	for _, zone := range zones {
		first := len(c.Nodes(zone))
		for i := range perZone {
			node := Node(fmt.Sprintf("%s-%d", zone, first+i), zone)
			c.Create(node)
			names = append(names, node.Name)
		}
	}
	if !c.options.APIServerOnly {
		c.AwaitNodes(names...)
	}
}

// AwaitNodes waits until the nodes have lost the not-ready taint that they are born with.
func (c *Cluster) AwaitNodes(names ...string) {
	c.t.Helper()
	for _, name := range names {
		Eventually(c.t, name+" is ready", func() error {
			node, err := c.Client.CoreV1().Nodes().Get(c.t.Context(), name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			// A node that has no condition yet loses the taint too.
			if !nodeReady(node) {
				return errors.New("it has not reported that it is")
			}
			for _, taint := range node.Spec.Taints {
				if taint.Key == corev1.TaintNodeNotReady {
					return fmt.Errorf("it has the taint %s", taint.ToString())
				}
			}
			return nil
		})
	}
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// ZoneSelector is the label selector for a zone's nodes.
func ZoneSelector(zone string) string { return corev1.LabelTopologyZone + "=" + zone }

// Nodes lists the nodes of a zone.
func (c *Cluster) Nodes(zone string) []corev1.Node {
	c.t.Helper()
	nodes, err := c.Client.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{LabelSelector: ZoneSelector(zone)})
	Must(c.t, err)
	return nodes.Items
}

// StartDrain starts kubectl drain on a zone, for a scenario that acts meanwhile.
func (c *Cluster) StartDrain(zone string) *Process {
	c.t.Helper()
	return StartCommand(c.t, c.KubectlCommand("drain", "--selector", ZoneSelector(zone), "--ignore-daemonsets"))
}

// Drain runs kubectl drain on a zone, and waits until the evicted pods are replaced.
func (c *Cluster) Drain(zone string) {
	c.t.Helper()
	c.FinishDrain(zone, c.StartDrain(zone))
}

// FinishDrain is the rest of Drain, after StartDrain.
func (c *Cluster) FinishDrain(zone string, drain *Process) {
	c.t.Helper()
	// On a busy machine, evictions that contend for one budget can time out. An operator would try again.
	for retries := 0; drain.Wait() != 0 && retries < 4; retries++ {
		drain = c.StartDrain(zone)
	}
	drain.Succeed()
	c.Settle()
}

// Uncordon returns a drained zone to service.
func (c *Cluster) Uncordon(zone string) {
	c.t.Helper()
	c.Kubectl("uncordon", "--selector", ZoneSelector(zone))
	Eventually(c.t, zone+" takes pods", func() error {
		for _, node := range c.Nodes(zone) {
			for _, taint := range node.Spec.Taints {
				if taint.Key == corev1.TaintNodeUnschedulable {
					return fmt.Errorf("%s has the taint %s", node.Name, taint.ToString())
				}
			}
		}
		return nil
	})
}
