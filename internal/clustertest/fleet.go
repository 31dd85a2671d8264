package clustertest

import (
	"fmt"
	"iter"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// BusyFleet yields a cluster for benchmarks, in parts: the nodes, and then each Deployment with its budget and Service.
// It has three zones, a node and a Deployment for each 30 pods, and 40 sizes of pod. Both pools have 70% of
// their CPU requested, so that room runs out when a zone is lost. Of ten Deployments one has a hard zone
// constraint and the rest a soft one, and another one has a priority that lets it preempt.
func BusyFleet(pods int, changes ...func(*corev1.Pod)) iter.Seq[*Cluster] {
	const each, perNamespace = 30, 50
	poolOf := func(i int) string { return []string{"general", "general", "general", "general", "batch"}[i%5] }
	return func(yield func(*Cluster) bool) {
		c, places := New(), map[[2]string][]string{}
		for i := range pods / each {
			name, zone := fmt.Sprintf("node-%05d", i), fmt.Sprint("zone-", i%3)
			node := c.Node(name, zone, Labelled("pool", poolOf(i)))
			// Thirty pods of the mean size, 750m, are 70% of this.
			node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("32150m")
			node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("128Gi")
			places[[2]string{poolOf(i), zone}] = append(places[[2]string{poolOf(i), zone}], name)
		}
		dice, placed := rand.New(rand.NewPCG(1, 1)), map[[2]string]int{}
		for w := 0; yield(c) && w < pods/each; w++ {
			c = New()
			c.Namespace = fmt.Sprint("team-", w/perNamespace)
			name, at := fmt.Sprint("app-", w), At{}
			for i := range each {
				place := [2]string{poolOf(w), fmt.Sprint("zone-", i%3)}
				at[places[place][placed[place]%len(places[place])]]++
				placed[place]++
			}
			spread, priority := Spread(), Priority(0)
			switch dice.IntN(10) {
			case 0:
				spread = Spread(Hard, HonorTaints)
			case 1:
				priority = Priority(1000)
			}
			asks := Asks(fmt.Sprint(300+100*dice.IntN(10), "m"), fmt.Sprint(1+dice.IntN(4), "Gi"))
			c.Deployment(name, at, append([]func(*corev1.Pod){spread, priority, asks, Selects("pool", poolOf(w))}, changes...)...)
			c.Budget(name, "10%", each)
			c.addAdmission(name, w, w%perNamespace == 0)
		}
	}
}

// addAdmission gives each workload a Service, each namespace a quota, and the first ten workloads a webhook to serve.
func (c *Cluster) addAdmission(name string, number int, firstInNamespace bool) {
	if number < 10 {
		c.Webhook(name)
	} else {
		c.Service(name)
	}
	if firstInNamespace {
		c.Quota(corev1.ResourceRequestsCPU, "4000", "1125")
	}
}

// ApartByHost gives a pod required anti-affinity to its own workload, on the hostname.
func ApartByHost(p *corev1.Pod) {
	Avoids(Host, p.Labels["app"])(p)
}
