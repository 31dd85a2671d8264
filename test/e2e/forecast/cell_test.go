package forecast

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// cell is a small cluster within the lab's. It has a namespace, nodes that only its pods select, and
// a region of its own, so that the node lifecycle controller judges its zones apart from the others'.
type cell struct {
	name string
	mode catalog.Mode
	// lost names the nodes that the scenario takes away: those of zone a, unless a script says otherwise.
	lost  []string
	nodes int
	// scripted cells are drained by kubectl. evictsNothing says that only most of a zone is lost.
	scripted, evictsNothing bool
	// Objects are made in rounds, each once the one before has settled.
	rounds [3][]runtime.Object
	// replicas is how many pods each workload wants.
	replicas map[string]int
}

// The rounds.
const (
	groundwork = iota
	early
	late
)

// lostLabel marks the nodes that go, with the mode.
const lostLabel = "lost"

type change = func(*corev1.Pod)

var urgent = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 1000}

func newCell(name string, mode catalog.Mode) *cell {
	c := &cell{name: name, mode: mode, replicas: map[string]int{}}
	c.add(groundwork, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	return c
}

func (c *cell) add(round int, object runtime.Object) {
	c.rounds[round] = append(c.rounds[round], object)
}

// newNode has 4 CPUs. The pool is "" for the cell's main one.
func (c *cell) newNode(zone, pool string) *corev1.Node {
	c.nodes++
	node := lab.Node(fmt.Sprintf("%s-%s%d", c.name, zone, c.nodes), zone)
	node.Labels[corev1.LabelTopologyRegion], node.Labels["pool"] = c.name, c.name+pool
	node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("4")
	node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
	}
	return node
}

// zones adds a node to the pool for each letter. Those of zone a are lost, and a capital A is one there that is not.
func (c *cell) zones(letters, pool string) {
	for _, letter := range letters {
		node := c.newNode(strings.ToLower(string(letter)), pool)
		if letter == 'a' {
			node.Labels[lostLabel] = string(c.mode)
			c.lost = append(c.lost, node.Name)
		}
		c.add(groundwork, node)
	}
}

// pod asks for a quarter of a node, and leaves an unreachable one after 5 seconds in place of 300.
func (c *cell) pod(name string, changes []change) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1"}}
	pod.Spec.NodeSelector = map[string]string{"pool": c.name}
	pod.Spec.Tolerations = []corev1.Toleration{{
		Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists,
		Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(5)),
	}}
	cpu("1")(pod)
	for _, apply := range changes {
		apply(pod)
	}
	return pod
}

func (c *cell) template(name string, changes []change) corev1.PodTemplateSpec {
	pod := c.pod(name, changes)
	return corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func (c *cell) deployment(round int, name string, replicas int, changes ...change) {
	deployment := lab.Deployment(c.name, name, replicas)
	deployment.Spec.Template = c.template(name, changes)
	c.replicas[name] = replicas
	c.add(round, deployment)
}

// statefulSet gives each pod a volume that reaches the zones of one word, such as "a" or "ab", if there are any.
func (c *cell) statefulSet(name string, replicas int, volumes []string, changes ...change) *appsv1.StatefulSet {
	set := lab.StatefulSet(c.name, name, replicas)
	set.Spec.Template = c.template(name, changes)
	for i, zones := range volumes {
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{lab.Claim("data")}
		c.rounds[early] = append(c.rounds[early],
			lab.Volume(c.name, fmt.Sprintf("data-%s-%d", name, i), strings.Split(zones, "")...)...)
	}
	c.replicas[name] = replicas
	c.add(late, set)
	return set
}

// disk adds a claim, and a volume that zones a and b can mount.
func (c *cell) disk(claim string, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolume {
	objects := lab.Volume(c.name, claim, "a", "b")
	volume := objects[0].(*corev1.PersistentVolume)
	// The claim shares this list.
	volume.Spec.AccessModes[0] = mode
	c.rounds[early] = append(c.rounds[early], objects...)
	return volume
}

func (c *cell) budget(name, app string, maxUnavailable string) *policyv1.PodDisruptionBudget {
	budget := lab.Budget(c.name, app, maxUnavailable)
	budget.Name = name
	c.add(late, budget)
	return budget
}

func (c *cell) minAvailable(name string, pods int32) {
	spec := &c.budget(name, name, "0").Spec
	spec.MaxUnavailable, spec.MinAvailable = nil, new(intstr.FromInt32(pods))
}

func inZones(zones ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: ct.Zone, Operator: corev1.NodeSelectorOpIn, Values: zones}},
	}
}

func cpu(amount string) change { return ct.Asks(amount, "1Gi") }

func isUrgent(p *corev1.Pod) { p.Spec.PriorityClassName = urgent.Name }

func toleratesForever(p *corev1.Pod) { p.Spec.Tolerations[0].TolerationSeconds = nil }

func inPool(pool string) change {
	return func(p *corev1.Pod) { p.Spec.NodeSelector["pool"] += pool }
}

func inZone(zone string) change {
	return func(p *corev1.Pod) { p.Spec.NodeSelector[ct.Zone] = zone }
}

// startsInA outweighs every other score. It must follow any change that sets pod affinity.
func startsInA(p *corev1.Pod) {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = &corev1.Affinity{}
	}
	p.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: inZones("a")}},
	}
}

// onlyPreferred follows ct.Avoids or ct.Joins, and does as fix.PreferAffinity says.
func onlyPreferred(p *corev1.Pod) {
	if a := p.Spec.Affinity.PodAffinity; a != nil {
		*a = corev1.PodAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: weighted(a.RequiredDuringSchedulingIgnoredDuringExecution[0]),
		}
	}
	if a := p.Spec.Affinity.PodAntiAffinity; a != nil {
		*a = corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: weighted(a.RequiredDuringSchedulingIgnoredDuringExecution[0]),
		}
	}
}

func weighted(term corev1.PodAffinityTerm) []corev1.WeightedPodAffinityTerm {
	return []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}}
}
