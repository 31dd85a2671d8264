package autoscaler

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// cell is a small cluster within the lab's. It has a namespace, NodePools that only its pods select,
// and a region of its own, so that the node lifecycle controller judges its zones apart.
type cell struct {
	name    string
	pools   []pool
	objects []runtime.Object
	// replicas is how many pods its workloads want in all.
	replicas int
}

type pool struct {
	name, machines string
	weight         int
	tainted        bool
	// headroom is how many more CPUs it may have once it is built, or unlimited.
	headroom int
}

const (
	unlimited = -1
	reserved  = "reserved"
)

type change = func(*corev1.Pod)

func newCell(name string, pools ...pool) *cell {
	for i := range pools {
		pools[i].name = fmt.Sprint(name, "-", i)
	}
	return &cell{name: name, pools: pools, objects: []runtime.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}}}
}

func (c *cell) manifests() (text string) {
	for _, p := range c.pools {
		taints := "[]"
		if p.tainted {
			taints = "[{key: " + reserved + ", effect: NoSchedule}]"
		}
		text += fmt.Sprintf(`---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  weight: %d
  disruption: {consolidateAfter: Never}
  template:
    metadata: {labels: {cell: %s, %s: "%t"}}
    spec:
      nodeClassRef: %s
      taints: %s
      requirements:
      - {key: topology.kubernetes.io/region, operator: In, values: [%[3]s]}
      - {key: node.kubernetes.io/instance-type, operator: In, values: [%[8]s]}
`, p.name, p.weight+1, c.name, reserved, p.tainted, lab.NodeClass, taints, p.machines)
	}
	return text
}

// template leaves an unreachable node after 5 seconds in place of 300.
func (c *cell) template(name string, milliCPU int, changes []change) corev1.PodTemplateSpec {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1", Resources: lab.Requests(milliCPU)}}
	pod.Spec.NodeSelector = map[string]string{"cell": c.name}
	pod.Spec.Tolerations = []corev1.Toleration{{
		Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(5)),
	}}
	for _, apply := range changes {
		apply(pod)
	}
	return corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func (c *cell) deployment(name string, replicas, milliCPU int, changes ...change) *cell {
	deployment := lab.Deployment(c.name, name, replicas)
	deployment.Spec.Template = c.template(name, milliCPU, changes)
	c.objects, c.replicas = append(c.objects, deployment), c.replicas+replicas
	return c
}

// members have a disk each, in the zones in turn.
func (c *cell) members(name string, replicas, milliCPU int, changes ...change) {
	set := lab.StatefulSet(c.name, name, replicas)
	set.Spec.Template, set.Spec.PodManagementPolicy = c.template(name, milliCPU, changes), appsv1.ParallelPodManagement
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{lab.Claim("data")}
	for i := range replicas {
		c.objects = append(c.objects, lab.Volume(c.name, fmt.Sprintf("data-%s-%d", name, i), lab.Zones()[i%3])...)
	}
	c.objects, c.replicas = append(c.objects, set), c.replicas+replicas
}

// sharedDisk adds a volume that several nodes of some zones can mount.
func (c *cell) sharedDisk(claim string, zones ...string) change {
	objects := lab.Volume(c.name, claim, zones...)
	// The claim shares this list.
	objects[0].(*corev1.PersistentVolume).Spec.AccessModes[0] = corev1.ReadWriteMany
	c.objects = append(c.objects, objects...)
	return ct.Claims(claim)
}

func (c *cell) daemonSet(milliCPU int) {
	c.objects = append(c.objects, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "agent"},
		Spec: appsv1.DaemonSetSpec{
			Selector: ct.Selector("app", "agent"), Template: c.template("agent", milliCPU, []change{ct.Tolerates(reserved)}),
		},
	})
}

func onReserved(p *corev1.Pod) {
	p.Spec.NodeSelector[reserved] = "true"
	ct.Tolerates(reserved)(p)
}

// randomCell has one to three pools, and two to four workloads that fill them.
func randomCell(seed uint64) *cell {
	random := rand.New(rand.NewPCG(seed, 4))
	newPool := func() pool {
		return pool{
			machines: []string{"m-4", "m-4", "m-8", "m-4, m-8"}[random.IntN(4)],
			headroom: []int{unlimited, unlimited, unlimited, 0, 4, 8, 16}[random.IntN(7)],
		}
	}
	pools := []pool{newPool()}
	if random.IntN(4) == 0 {
		pools[0].weight = 10
		pools = append(pools, newPool())
	}
	tainted := random.IntN(3) == 0
	if tainted {
		pools = append(pools, newPool())
		pools[len(pools)-1].tainted = true
	}
	c := newCell(fmt.Sprint("random-", seed), pools...)
	if random.IntN(2) == 0 {
		c.daemonSet(200 * (1 + random.IntN(4)))
	}
	for i := range 2 + random.IntN(3) {
		name, replicas, milliCPU := fmt.Sprint("w", i), 3+random.IntN(4), 300*(2+random.IntN(5))
		shapes := [][]change{
			nil,
			{ct.Spread()},
			{ct.Spread()},
			{ct.Spread(ct.Hard)},
			{ct.Spread(ct.Hard, ct.MaxSkew(3))},
			{ct.Spread(ct.Hard, ct.HonorTaints)},
			{ct.Spread(ct.Hard, ct.HonorTaints, ct.MaxSkew(5))},
			{ct.Spread(ct.Hard, ct.Over(ct.Host)), ct.Spread()},
			{ct.Avoids(ct.Host, name), ct.Spread()},
			{ct.HostPort(int32(8080 + i)), ct.Spread()},
			{ct.Requires(ct.Zone, corev1.NodeSelectorOpIn, lab.ZoneA, lab.ZoneB), ct.Spread()},
		}
		shape := random.IntN(len(shapes))
		changes := shapes[shape]
		if tainted && random.IntN(2) == 0 {
			changes = append(changes, onReserved)
		}
		// Disks go with the shapes that leave a pod free to run where its disk is.
		switch disks := random.IntN(3); {
		case shape <= 2 && disks == 0:
			c.members(name, replicas, milliCPU, changes...)
		case shape <= 2 && disks == 1:
			c.deployment(name, replicas, milliCPU, append(changes, c.sharedDisk(name, lab.ZoneA, lab.ZoneB))...)
		default:
			c.deployment(name, replicas, milliCPU, changes...)
		}
	}
	return c
}
