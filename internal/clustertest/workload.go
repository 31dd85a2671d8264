package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// At says how many pods are in each place: a zone, whose nodes take them in turn, a node, or Pending.
type At map[string]int

// Pending is the place of pods that topology spread keeps unbound.
const Pending = ""

// Deployment adds Ready pods labelled app=name. Call it again for another revision or state.
func (c *Cluster) Deployment(name string, at At, changes ...func(*corev1.Pod)) []*corev1.Pod {
	return c.Workload("apps/v1", "Deployment", name, at, changes...)
}

// StatefulSet is Deployment for a StatefulSet.
func (c *Cluster) StatefulSet(name string, at At, changes ...func(*corev1.Pod)) []*corev1.Pod {
	return c.Workload("apps/v1", "StatefulSet", name, at, changes...)
}

// Workload is Deployment for any kind. A Deployment or Rollout gets a ReplicaSet, and a CronJob a Job.
func (c *Cluster) Workload(apiVersion, kind, name string, at At, changes ...func(*corev1.Pod)) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, place := range slices.Sorted(maps.Keys(at)) {
		for i := range at[place] {
			pod := c.pod(name, place, i)
			if kind == "Deployment" {
				Revision("1")(pod)
			}
			for _, change := range changes {
				change(pod)
			}
			owner := c.owner(apiVersion, kind, name, nil)
			switch kind {
			case "Deployment", "Rollout":
				owner = c.owner("apps/v1", "ReplicaSet", name+"-rs"+pod.Labels[revisionLabel], owner)
			case "CronJob":
				owner = c.owner("batch/v1", "Job", name+"-run", owner)
			}
			pod.OwnerReferences = owner
			pods = append(pods, Add(c, "v1", "Pod", pod))
		}
	}
	return pods
}

// Owner returns the metadata of a controller that Workload added.
func (c *Cluster) Owner(kind, name string) metav1.Object {
	return c.owners[uid(kind, c.Namespace, name)]
}

// Settle gives each Deployment and StatefulSet a spec and a status that want just the pods that it has, labelled as
// the first. Until then they are only metadata. It returns the wanted number of each by name, for a test to change.
func (c *Cluster) Settle() map[string]*int32 {
	pods, templates := map[types.UID]int32{}, map[types.UID]corev1.PodTemplateSpec{}
	for _, object := range c.Objects {
		if pod, ok := object.(*corev1.Pod); ok && len(pod.OwnerReferences) > 0 {
			top := pod.OwnerReferences[0].UID
			if owner := c.owners[top]; owner != nil && len(owner.GetOwnerReferences()) > 0 {
				top = owner.GetOwnerReferences()[0].UID
			}
			if pods[top]++; pods[top] == 1 {
				templates[top] = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(pod.Labels)}}
				delete(templates[top].Labels, revisionLabel)
			}
		}
	}
	wanted := map[string]*int32{}
	for i, object := range c.Objects {
		owner, ok := object.(*metav1.PartialObjectMetadata)
		if !ok {
			continue
		}
		replicas := pods[owner.UID]
		switch owner.Kind {
		case "Deployment":
			c.Objects[i] = &appsv1.Deployment{
				TypeMeta: owner.TypeMeta, ObjectMeta: owner.ObjectMeta,
				Spec:   appsv1.DeploymentSpec{Replicas: &replicas, Template: templates[owner.UID]},
				Status: appsv1.DeploymentStatus{UpdatedReplicas: replicas},
			}
		case "StatefulSet":
			c.Objects[i] = &appsv1.StatefulSet{
				TypeMeta: owner.TypeMeta, ObjectMeta: owner.ObjectMeta,
				Spec:   appsv1.StatefulSetSpec{Replicas: &replicas, Template: templates[owner.UID]},
				Status: appsv1.StatefulSetStatus{UpdatedReplicas: replicas},
			}
		}
		wanted[owner.Name] = &replicas
	}
	return wanted
}

// Annotate sets the one annotation of a controller that Workload added.
func (c *Cluster) Annotate(kind, name, key, value string) {
	c.Owner(kind, name).SetAnnotations(map[string]string{key: value})
}

func (c *Cluster) owner(apiVersion, kind, name string, above []metav1.OwnerReference) []metav1.OwnerReference {
	id := uid(kind, c.Namespace, name)
	if c.owners[id] == nil {
		c.owners[id] = Add(c, apiVersion, kind, &metav1.PartialObjectMetadata{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name, OwnerReferences: above},
		})
	}
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: id, Controller: new(true)}}
}

func (c *Cluster) pod(workload, place string, turn int) *corev1.Pod {
	c.pods++
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: fmt.Sprintf("%s-%d", workload, c.pods), Labels: map[string]string{"app": workload}},
		Spec:       corev1.PodSpec{NodeName: place, Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	if nodes := c.places[place]; len(nodes) > 0 {
		pod.Spec.NodeName = nodes[turn%len(nodes)]
	}
	if place == Pending {
		Because("0/4 nodes are available: 3 node(s) didn't match pod topology spread constraints.")(pod)
	}
	return pod
}

const revisionLabel = "pod-template-hash"

// Revision puts a pod in a revision of its Deployment.
func Revision(hash string) func(*corev1.Pod) {
	return Label(revisionLabel, hash)
}

// Label labels a pod.
func Label(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Labels[key] = value }
}

// Because gives the scheduler's message for a Pending pod.
func Because(message string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message},
		}}
	}
}

// Claims mounts a claim, for which the cluster has no volume.
func Claims(name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
}

// Unready fails a pod's readiness.
func Unready(p *corev1.Pod) {
	p.Status.Conditions[0].Status = corev1.ConditionFalse
}

// Then is when pods are deleted.
var Then = time.Date(2026, time.September, 28, 8, 0, 0, 0, time.UTC)

// Terminating starts a pod's deletion.
func Terminating(p *corev1.Pod) {
	p.DeletionTimestamp, p.DeletionGracePeriodSeconds = &metav1.Time{Time: Then.Add(30 * time.Second)}, new(int64(30))
}

// InPhase sets a pod's phase.
func InPhase(phase corev1.PodPhase) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Status.Phase = phase }
}

// Selects gives a pod a nodeSelector.
func Selects(key, value string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{key: value} }
}

// Requires gives a pod required node affinity.
func Requires(key string, operator corev1.NodeSelectorOperator, values ...string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: nodeSelector(key, operator, values),
		}}
	}
}

func nodeSelector(key string, operator corev1.NodeSelectorOperator, values []string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}},
	}}}
}

// Tolerates lets a pod past taints with the key.
func Tolerates(key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// Constraint is a topology spread constraint.
type Constraint = corev1.TopologySpreadConstraint

// Spread gives a pod a soft zone constraint on its own app label, with maxSkew 1.
func Spread(changes ...func(*Constraint)) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		c := Constraint{MaxSkew: 1, TopologyKey: Zone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: Selector("app", p.Labels["app"])}
		for _, change := range changes {
			change(&c)
		}
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, c)
	}
}

// Hard makes a constraint DoNotSchedule.
func Hard(c *Constraint) { c.WhenUnsatisfiable = corev1.DoNotSchedule }

// ByRevision makes a constraint count one revision.
func ByRevision(c *Constraint) { c.MatchLabelKeys = []string{revisionLabel} }

// Over sets a constraint's topology key.
func Over(key string) func(*Constraint) {
	return func(c *Constraint) { c.TopologyKey = key }
}

// MaxSkew sets a constraint's maxSkew.
func MaxSkew(n int32) func(*Constraint) {
	return func(c *Constraint) { c.MaxSkew = n }
}

// MinDomains sets a constraint's minDomains.
func MinDomains(n int32) func(*Constraint) {
	return func(c *Constraint) { c.MinDomains = &n }
}

// Counting sets a constraint's selector.
func Counting(selector *metav1.LabelSelector) func(*Constraint) {
	return func(c *Constraint) { c.LabelSelector = selector }
}
