package forecast_test

import (
	"encoding/json"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

func meta(c *ct.Cluster, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

// template is that of the pods that clustertest makes.
func template(changes ...func(*corev1.Pod)) corev1.PodTemplateSpec {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
	pod.Labels = map[string]string{"app": "web"}
	for _, change := range changes {
		change(pod)
	}
	return corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func withSidecar(p *corev1.Pod) {
	sidecar := template(ct.Asks("3", "1Gi")).Spec.Containers[0]
	sidecar.Name = "proxy"
	p.Spec.Containers = append(p.Spec.Containers, sidecar)
}

// updated builds a StatefulSet of one pod in zone a, whose template has changed since the pod was made.
func updated(c *ct.Cluster, next corev1.PodTemplateSpec, pod ...func(*corev1.Pod)) *appsv1.StatefulSet {
	statefulSet(c, ct.At{"a": 1}, append(pod, ct.Label(appsv1.ControllerRevisionHashLabelKey, "web-old"))...)[0].Name = "web-0"
	set := settled[*appsv1.StatefulSet](c)
	set.Spec.Template, set.Spec.UpdateStrategy.Type = next, appsv1.OnDeleteStatefulSetStrategyType
	set.Status.CurrentRevision, set.Status.UpdateRevision = "web-old", "web-new"
	return set
}

func saveRevision(c *ct.Cluster, name string, was corev1.PodTemplateSpec) {
	data, _ := json.Marshal(appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: was}})
	revision := &appsv1.ControllerRevision{ObjectMeta: meta(c, name), Data: runtime.RawExtension{Raw: data}}
	revision.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}}
	ct.Add(c, "apps/v1", "ControllerRevision", revision)
}

func disk(c *ct.Cluster, pod *corev1.Pod, mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolume {
	volume := c.Pin(pod, ct.Zone, "a", "b", "c")
	volume.Spec.AccessModes, volume.Spec.CSI = []corev1.PersistentVolumeAccessMode{mode}, &corev1.CSIPersistentVolumeSource{Driver: "ebs.csi.aws.com"}
	return volume
}

func inlineDisk(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "data"}}}}
}

func addClaim(c *ct.Cluster, volume *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	return ct.Add(c, "v1", "PersistentVolumeClaim", &corev1.PersistentVolumeClaim{ObjectMeta: meta(c, volume.Spec.ClaimRef.Name)})
}

func attachesOne(c *ct.Cluster, node string) {
	driver := storagev1.CSINodeDriver{Name: "ebs.csi.aws.com", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}}
	ct.Add(c, "storage.k8s.io/v1", "CSINode", &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}},
	})
}

func reserveBAndC(c *ct.Cluster) {
	for _, object := range c.Objects {
		if node, isNode := object.(*corev1.Node); isNode && node.Name != "a0" {
			ct.Tainted("reserved")(node)
		}
	}
}

func TestAReplacementFollowsItsControllerAndItsDisks(t *testing.T) {
	const unreachable, deleted, drained = catalog.ModeUnreachable, catalog.ModeDeleted, catalog.ModeDrained
	retired := template(ct.Selects("pool", "retired"))
	for name, tc := range map[string]struct {
		mode  catalog.Mode
		build func(*ct.Cluster)
		want  string
	}{
		"OnDelete uses the new template": {deleted, func(c *ct.Cluster) { updated(c, retired) }, "1 0 0 down no_suitable_node=1"},
		"the new template may be the cure": {deleted, func(c *ct.Cluster) {
			updated(c, template(), ct.Selects(ct.Zone, "a"))
		}, "1 0 1 down"},
		"a partition keeps the old": {deleted, func(c *ct.Cluster) {
			updated(c, retired).Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
				RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))},
			}
		}, "1 0 1 down"},
		"a sidecar is injected again": {deleted, func(c *ct.Cluster) {
			updated(c, template(ct.Asks("6", "1Gi")), withSidecar)
		}, "1 0 0 down no_room=1"},
		"a container that the template has dropped is not": {deleted, func(c *ct.Cluster) {
			updated(c, template(ct.Asks("6", "1Gi")), withSidecar)
			saveRevision(c, "web-old", template(withSidecar))
		}, "1 0 1 down"},
		"a toleration that admission added comes back": {deleted, func(c *ct.Cluster) {
			reserveBAndC(c)
			updated(c, template(), ct.Tolerates("reserved"))
			saveRevision(c, "web-old", template())
		}, "1 0 1 down"},
		"one that the template has dropped does not": {deleted, func(c *ct.Cluster) {
			reserveBAndC(c)
			updated(c, template(), ct.Tolerates("reserved"))
			saveRevision(c, "web-old", template(ct.Tolerates("reserved")))
		}, "1 0 0 down no_suitable_node=1"},
		"a bare ReplicaSet whose template has changed": {deleted, func(c *ct.Cluster) {
			c.Workload("apps/v1", "ReplicaSet", "web", ct.At{"a": 1})
			ct.Add(c, "apps/v1", "ReplicaSet", &appsv1.ReplicaSet{ObjectMeta: meta(c, "web"), Spec: appsv1.ReplicaSetSpec{Template: retired}})
		}, "1 0 0 down no_suitable_node=1"},
		"one whose pods only have more than it asks": {deleted, func(c *ct.Cluster) {
			reserveBAndC(c)
			c.Workload("apps/v1", "ReplicaSet", "web", ct.At{"a": 1}, ct.Tolerates("reserved"))
			ct.Add(c, "apps/v1", "ReplicaSet", &appsv1.ReplicaSet{ObjectMeta: meta(c, "web"), Spec: appsv1.ReplicaSetSpec{Template: template()}})
		}, "1 0 1 down"},

		"an ordered quorum that loses every member": {deleted, func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 3})
			c.Settle()
		}, "3 0 2 down unknown"},
		"a parallel one": {deleted, func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 3})
			settled[*appsv1.StatefulSet](c).Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}, "3 0 3 down"},

		"a disk stays with a silent node": {unreachable, func(c *ct.Cluster) {
			disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOnce)
		}, "1 0 0 down volume=1"},
		"a disk for one pod does too": {unreachable, func(c *ct.Cluster) {
			disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOncePod)
		}, "1 0 0 down volume=1"},
		"two pods share a disk through a drain": {drained, func(c *ct.Cluster) {
			pods := c.Deployment("web", ct.At{"a": 2})
			disk(c, pods[0], corev1.ReadWriteOnce)
			pods[1].Spec.Volumes = pods[0].Spec.Volumes
			c.Budget("web", "1", 2)
		}, "2 1 1 degraded budget=1 volume=1"},
		"nodes attach one disk each": {deleted, func(c *ct.Cluster) {
			for _, pod := range c.Deployment("web", oneEach) {
				disk(c, pod, corev1.ReadWriteOnce)
				attachesOne(c, pod.Spec.NodeName)
			}
		}, "3 2 2 degraded volume=1"},
		"a zone label beside an affinity": {deleted, func(c *ct.Cluster) {
			disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOnce).Labels = map[string]string{ct.Zone: "a"}
		}, "1 0 0 down volume=1"},
		"an inline cloud disk": {deleted, web(ct.At{"a": 1}, inlineDisk), "1 0 0 down volume=1"},
		"a claim that is being deleted": {drained, func(c *ct.Cluster) {
			addClaim(c, disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOnce)).DeletionTimestamp = &metav1.Time{Time: ct.Then}
		}, "1 0 0 down volume=1"},
		"a StatefulSet makes such a claim again": {drained, func(c *ct.Cluster) {
			addClaim(c, disk(c, statefulSet(c, ct.At{"a": 1})[0], corev1.ReadWriteOnce)).DeletionTimestamp = &metav1.Time{Time: ct.Then}
		}, "1 0 0 down volume=1 unknown"},
		"but not one that its members share": {drained, func(c *ct.Cluster) {
			pod := statefulSet(c, ct.At{"a": 1})[0]
			volume := disk(c, pod, corev1.ReadWriteMany)
			volume.Spec.ClaimRef.Name, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = "shared", "shared"
			addClaim(c, volume).DeletionTimestamp = &metav1.Time{Time: ct.Then}
		}, "1 0 0 down volume=1"},
		"ephemeral volumes take the slots": {drained, func(c *ct.Cluster) {
			disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOnce)
			for _, pod := range c.Deployment("build", ct.At{"b": 1, "c": 1}) {
				addClaim(c, disk(c, pod, corev1.ReadWriteOnce)).OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, Controller: new(true)}}
				pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
				attachesOne(c, pod.Spec.NodeName)
			}
		}, "1 0 0 down volume=1"},
		"a quorum whose disks are lost waits for no majority": {deleted, func(c *ct.Cluster) {
			c.PinAll(statefulSet(c, ct.At{"a": 3}), ct.Zone)
			c.Settle()
		}, "3 0 0 down volume=3"},
		"a class that no longer preempts": {deleted, func(c *ct.Cluster) {
			c.Whole()
			c.PriorityClass("high", 10).PreemptionPolicy = new(corev1.PreemptNever)
			c.Deployment("web", ct.At{"a": 1}, ct.Asks("5", "1Gi"), ct.InClass("high", 10))
			c.Deployment("batch", ct.At{"b": 1, "c": 1}, ct.Asks("5", "1Gi"))
		}, "1 0 0 down no_room=1"},
	} {
		c := threeNodes()
		tc.build(c)
		if got := brief(row(loseA(c, tc.mode), "web")); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOnlyThePodsRulesKeepItBesideAnInlineDisk(t *testing.T) {
	for want, rules := range map[string]func(*corev1.Pod){"1 0 0 down unknown": func(*corev1.Pod) {}, "1 0 1 down": ct.Selects(ct.Zone, "a")} {
		c := ct.New()
		c.Zones("ab", 2)
		c.Deployment("web", ct.At{"a0": 1}, inlineDisk, rules)
		outcome := forecaster(c.Store().Snapshot(), forecast.Options{}).Play(forecast.Scenario{Nodes: []string{"a0"}, Mode: catalog.ModeDrained})
		if got := brief(row(outcome, "web")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAJobMayWaitForItsPodToFail(t *testing.T) {
	for policy, stuck := range map[batchv1.PodReplacementPolicy]bool{batchv1.Failed: true, batchv1.TerminatingOrFailed: false} {
		c := threeNodes()
		c.Workload("batch/v1", "Job", "train", ct.At{"a": 2})
		ct.Add(c, "batch/v1", "Job", &batchv1.Job{ObjectMeta: meta(c, "train"), Spec: batchv1.JobSpec{PodReplacementPolicy: &policy}})
		listed := loseA(c, catalog.ModeUnreachable).Workloads
		if stuck != (len(listed) == 1) || stuck && brief(listed[0]) != "2 0 0 degraded stuck_terminating=2" {
			t.Errorf("under %s, %d workloads are listed", policy, len(listed))
		}
		if listed := loseA(c, catalog.ModeDeleted).Workloads; len(listed) > 0 {
			t.Errorf("under %s, once the node is deleted: %s", policy, brief(listed[0]))
		}
	}
}

func TestWhatAReplacementWaitsFor(t *testing.T) {
	slow := func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) }
	for name, tc := range map[string]struct {
		mode  catalog.Mode
		build func(*ct.Cluster)
		by    time.Duration
	}{
		"a disk is forced off a deleted node": {catalog.ModeDeleted, func(c *ct.Cluster) {
			disk(c, c.Deployment("web", ct.At{"a": 1})[0], corev1.ReadWriteOnce)
		}, 7 * time.Minute},
		"a StatefulSet waits out a long termination": {catalog.ModeDrained, func(c *ct.Cluster) { statefulSet(c, ct.At{"a": 1}, slow) }, time.Hour},
		"a ReplicaSet does not":                      {catalog.ModeDrained, web(ct.At{"a": 1}, slow), 0},
	} {
		c := threeNodes()
		tc.build(c)
		if w := row(loseA(c, tc.mode), "web"); brief(w) != "1 0 1 down" || w.BackBy != tc.by {
			t.Errorf("%s: got %s, by %s", name, brief(w), w.BackBy)
		}
	}
}
