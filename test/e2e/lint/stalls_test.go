package lint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// cell is a namespace with two nodes of its own, in a control plane that others share.
type cell struct {
	fixture
	kubelets *lab.Kubelets
}

// manifest has some more fields in its spec and in that of its pods, which ask for so many of a node's 32 CPUs.
func (c *cell) manifest(kind, name string, replicas, cpus int, spec, podSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s, namespace: %[3]s}, spec: {replicas: %[4]d, selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {nodeSelector: {cell: %[3]s},
    containers: [{name: app, image: app, resources: {requests: {cpu: %[5]d}}}], %[7]s}}, %[6]s}}
`, kind, name, c.name, replicas, cpus, spec, podSpec)
}

// rollOut asks lint about a manifest, and then applies it.
func (c *cell) rollOut(manifest string, want lint.RolloutState) {
	c.t.Helper()
	c.result, _ = plugin[lint.Result](c.t, c.Kubeconfig, "lint", "-f", lab.WriteFile(c.t, "web.yaml", manifest), "--against-cluster")
	lab.Must(c.t, lab.Equal(fmt.Sprintf("the rollout, with the problems %v", c.result.Problems), c.result.Placements[0].Rollout, want))
	c.Apply(manifest)
}

func (c *cell) wantFix(words string) {
	c.t.Helper()
	if !slices.ContainsFunc(c.result.Problems, func(p lint.Problem) bool { return strings.Contains(p.Fix, words) }) {
		c.t.Fatalf("no fix says %q: %v", words, c.result.Problems)
	}
}

// await waits for kubectl get to print some words.
func (c *cell) await(words string, get ...string) {
	c.t.Helper()
	c.eventually(words, func() error {
		if got := c.Kubectl(slices.Concat([]string{"get", "-n", c.name}, get)...); !strings.Contains(got, words) {
			return fmt.Errorf("got %q", got)
		}
		return nil
	})
}

const (
	recreate = "strategy: {type: Recreate, rollingUpdate: null}"
	mounts   = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	messages = "-o=jsonpath={.items[*].message}"
)

func (c *cell) createDisk(mode corev1.PersistentVolumeAccessMode) {
	objects := lab.Volume(c.name, "data", lab.ZoneA)
	volume, claim := objects[0].(*corev1.PersistentVolume), objects[1].(*corev1.PersistentVolumeClaim)
	volume.Spec.AccessModes[0], claim.Spec.AccessModes[0], volume.Spec.CSI.Driver = mode, mode, "ebs.csi.aws.com"
	c.Create(objects...)
}

var stalls = map[string]func(*cell){
	"disk-for-one-pod": func(c *cell) {
		c.createDisk(corev1.ReadWriteOncePod)
		c.Apply(c.manifest("Deployment", "web", 1, 1, "", mounts))
		c.awaitRollout()
		c.rollOut(c.manifest("Deployment", "web", 1, 2, "", mounts), lint.Stalls)
		c.awaitPods(1, 1, "ReadWriteOncePod")
		c.wantFix("type: Recreate")
		c.rollOut(c.manifest("Deployment", "web", 1, 2, recreate, mounts), lint.Finishes)
		c.awaitRollout()
	},
	"disk-for-one-node": func(c *cell) {
		c.createDisk(corev1.ReadWriteOnce)
		for _, node := range []string{c.name + "-0", c.name + "-1"} {
			c.Kubectl("annotate", "node", node, lab.AttachDetachAnnotation+"=true")
		}
		c.Apply(c.manifest("Deployment", "web", 1, 20, "", mounts))
		c.await(c.name+"-data", "volumeattachments")
		c.Kubectl("patch", strings.TrimSpace(c.Kubectl("get", "volumeattachments", "-o=name")), "--subresource=status", "-p", `{"status":{"attached":true}}`)
		c.awaitRollout()
		c.rollOut(c.manifest("Deployment", "web", 1, 21, "", mounts), lint.Stalls)
		c.await("Volume is already used by pod(s) web-", "events", messages)
		c.await("2 pods, 1 updated, 1 ready", "deployment/web",
			"-o=jsonpath={.status.replicas} pods, {.status.updatedReplicas} updated, {.status.readyReplicas} ready")
	},
	"ordered-set": func(c *cell) {
		c.Apply(c.manifest("StatefulSet", "web", 3, 20, "", ""))
		c.awaitPods(2, 1, "Insufficient cpu")
		c.rollOut(c.manifest("StatefulSet", "web", 3, 1, "", ""), lint.Stalls)
		c.await("generation 2, updated none", "statefulset/web",
			`-o=go-template=generation {{.status.observedGeneration}}, updated {{or .status.updatedReplicas "none"}}`)
		c.awaitPods(2, 1, "Insufficient cpu")
		c.wantFix("delete the pod")
		c.kubectl("delete", "pod/web-2")
		c.kubectl("rollout", "status", "statefulset/web", "--timeout", lab.Patience.String())
	},
	"partition": func(c *cell) {
		c.Apply(c.manifest("StatefulSet", "web", 3, 1, "", ""))
		c.awaitPods(3, 0, "")
		c.rollOut(c.manifest("StatefulSet", "web", 3, 20, "updateStrategy: {rollingUpdate: {partition: 1}}", ""), lint.Finishes)
		c.kubectl("rollout", "status", "statefulset/web", "--timeout", lab.Patience.String())
		c.awaitPods(3, 0, "")
		c.rollOut(c.manifest("StatefulSet", "web", 3, 20, "updateStrategy: {rollingUpdate: {partition: 0}}", ""), lint.Stalls)
		c.awaitPods(2, 1, "Insufficient cpu")
	},
	"silent-node": func(c *cell) {
		c.Apply(c.manifest("Deployment", "web", 1, 1, recreate, ""))
		c.awaitRollout()
		node := c.Pods(c.name, "web")[0].Spec.NodeName
		c.kubelets.Silence(node)
		// This is what the node lifecycle controller would write after its grace period.
		c.Kubectl("patch", "node", node, "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"Unknown"}]}}`)
		c.rollOut(c.manifest("Deployment", "web", 1, 2, recreate, ""), lint.Stalls)
		c.await("Terminating", "pods")
		c.await("from 1 to 0", "events", messages)
		lab.Must(c.t, lab.Equal("its pods", len(c.Pods(c.name, "web")), 1))
		c.wantFix("bring the silent node back")
		c.kubelets.Revive(node)
		c.awaitRollout()
	},
	"priority": func(c *cell) {
		const high = "priorityClassName: high"
		c.Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")
		c.Apply(c.manifest("Deployment", "filler", 2, 20, "", "") + c.manifest("Deployment", "web", 1, 1, recreate, high))
		c.SettleNamespace(c.name)
		c.rollOut(c.manifest("Deployment", "web", 1, 20, recreate, ""), lint.Stalls)
		c.awaitPods(0, 1, "Insufficient cpu")
		c.rollOut(c.manifest("Deployment", "web", 1, 20, recreate, high), lint.Finishes)
		c.awaitRollout()
		lab.Must(c.t, lab.Equal("the preempted", c.result.Placements[0].Preempted, []lint.Preempted{{Namespace: c.name, Name: "filler", Type: "deployment", Pods: 1}}))
		c.await("1/2", "deployment/filler")
	},
	"quota": func(c *cell) {
		quota := fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: %s}, spec: {hard: {pods: 2}}}", c.name)
		c.Apply(c.manifest("Deployment", "web", 2, 1, "", ""))
		c.awaitRollout()
		// A pod that is made before a quota's first count can be missed until the controller's next, five minutes on.
		c.Apply(quota)
		c.await("2", "quota/team", "-o=jsonpath={.status.used.pods}")
		c.rollOut(c.manifest("Deployment", "web", 2, 2, "", ""), lint.Stalls)
		c.await("exceeded quota", "deployment/web", "-o=jsonpath={.status.conditions[*].message}")
		c.wantFix("maxSurge: 0 and maxUnavailable: 1")
		c.rollOut(c.manifest("Deployment", "web", 2, 2, "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}", ""), lint.Finishes)
		c.awaitRollout()
	},
	"missing-class": func(c *cell) {
		c.rollOut(c.manifest("Deployment", "web", 1, 1, "", "priorityClassName: absent"), lint.Stalls)
		c.await("no PriorityClass with name absent", "deployment/web", "-o=jsonpath={.status.conditions[*].message}")
	},
	"finished-job": func(c *cell) {
		c.Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: %[1]s}, spec: {template: {metadata: {labels: {app: web}},
  spec: {restartPolicy: Never, nodeSelector: {cell: %[1]s}, containers: [{name: app, image: app}]}}}}`, c.name))
		c.awaitPods(1, 0, "")
		pod := c.Pods(c.name, "web")[0]
		c.kubectl("patch", "pod", pod.Name, "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)
		c.await("Complete", "job/migrate")
		c.rollOut(c.manifest("Deployment", "web", 2, 1, "", "")+fmt.Sprintf(`---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: %s}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}`,
			c.name), lint.Finishes)
		lab.Must(c.t, lab.Equal("pdb_sync_failed is foretold", c.foretold("pdb_sync_failed"), true))
		c.await("SyncFailed", "pdb/web", "-o=jsonpath={.status.conditions[*].reason}")
	},
}

func TestEachStallHappensAsForetold(t *testing.T) {
	cluster := lab.Start(t, lab.Options{OwnKubelets: true})
	kubelets := cluster.StartKubelets()
	for name, play := range stalls {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &cell{fixture{Cluster: cluster.For(t), t: t, name: name}, kubelets}
			c.CreateNamespace(name)
			for i := range 2 {
				node := lab.Node(fmt.Sprint(name, "-", i), lab.ZoneA)
				metav1.SetMetaDataLabel(&node.ObjectMeta, "cell", name)
				c.Create(node)
			}
			c.AwaitNodes(name+"-0", name+"-1")
			play(c)
		})
	}
}
