package lint_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// web is a manifest with some more fields in its spec and in that of its pods, which ask for so many CPUs.
func web(kind string, replicas, cpus int, spec, podSpec string) string {
	apiVersion := "apps/v1"
	if kind == "Rollout" {
		apiVersion = "argoproj.io/v1alpha1"
	}
	return fmt.Sprintf(`---
{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: %d}}}], %s}}, %s}}
`, apiVersion, kind, replicas, cpus, podSpec, spec)
}

func numbered(pods []*corev1.Pod) []*corev1.Pod {
	for i, pod := range pods {
		pod.Name = fmt.Sprint("web-", i)
	}
	return pods
}

const (
	recreate  = "strategy: {type: Recreate}"
	highClass = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}\n"
)

func TestNewPodsHaveThePriorityThatTheManifestNames(t *testing.T) {
	c := sixNodes()
	c.Deployment("filler", everyNode, ct.Asks("20", "1Gi"))
	c.Deployment("web", ct.At{"a": 1}, ct.Priority(1000), func(p *corev1.Pod) { p.Spec.PriorityClassName = "high" })
	cluster := c.Store().Snapshot()
	wantPlacement(t, judge(t, web("Deployment", 1, 20, recreate, "priorityClassName: high"), cluster), "web replaces 1, places 1 of 1, finishes")
	wantPlacement(t, judge(t, web("Deployment", 1, 20, recreate, ""), cluster), "web replaces 1, places 0 of 1, stalls")
}

func TestPreemptedNeighboursAreNamed(t *testing.T) {
	c := sixNodes()
	c.Deployment("filler", everyNode, ct.Asks("20", "1Gi"))
	result := judge(t, web("Deployment", 2, 20, "", "priorityClassName: high")+highClass, c.Store().Snapshot())
	wantText(t, result, "by preempting 2 pods", "It may preempt 2 pods of deployment/filler in shop.")
	want := []lint.Preempted{{Namespace: "shop", Name: "filler", Type: "deployment", Pods: 2}}
	if got := result.Placements[0].Preempted; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASurgeCannotHaveTheOldPodsDisk(t *testing.T) {
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data-web-0}}]"
	for _, disk := range []struct {
		mode          corev1.PersistentVolumeAccessMode
		driver, words string
	}{
		{corev1.ReadWriteOncePod, "example.com", "error: rollout_stalls"},
		{corev1.ReadWriteOnce, "ebs.csi.aws.com", "volume is attached to another node"},
		{corev1.ReadWriteOnce, "example.com", "depends on the storage driver"},
	} {
		c := sixNodes()
		volume := c.Pin(numbered(c.Deployment("web", ct.At{"a": 1}, ct.Asks("1", "1Gi")))[0], ct.Zone, "a")
		volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{disk.mode}
		volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: disk.driver}
		cluster := c.Store().Snapshot()
		wantText(t, judge(t, web("Deployment", 1, 1, "", mounts), cluster), disk.words, "type: Recreate", "down to 0 ready pods")
		wantPlacement(t, judge(t, web("Deployment", 1, 1, recreate, mounts), cluster), "web replaces 1, places 1 of 1, finishes")
	}

	// A pod that is drawn to the old one's node is not sure to get it.
	c := sixNodes()
	volume := c.Pin(numbered(c.Deployment("web", ct.At{"a0": 1}))[0], ct.Zone, "a")
	volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "ebs.csi.aws.com"}
	const term = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}"
	for affinity, want := range map[string]string{
		"preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: " + term + "}]": "may_stall",
		"requiredDuringSchedulingIgnoredDuringExecution: [" + term + "]":                                  "finishes",
	} {
		result := judge(t, web("Deployment", 1, 1, "", mounts+", affinity: {podAffinity: {"+affinity+"}}"), c.Store().Snapshot())
		wantPlacement(t, result, "web replaces 1, places 1 of 1, "+want)
	}

	claim := "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-web-0}, spec: {accessModes: [ReadWriteOncePod]}}\n"
	wantText(t, judge(t, web("Deployment", 1, 1, "", mounts)+claim, sixNodes().Store().Snapshot()), "but the next stalls", "type: Recreate")
}

func TestAClaimMustExist(t *testing.T) {
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	cluster := sixNodes().Store().Snapshot()
	wantText(t, judge(t, web("Deployment", 1, 1, "", mounts), cluster), "error: rollout_stalls", "claim data does not exist", "Fix: Make the claim")
	wantPlacement(t, judge(t, web("Deployment", 1, 1, "", mounts)+object("PersistentVolumeClaim", "data", ""), cluster), "web replaces 0, places 1 of 1, finishes")
	// A StatefulSet puts the member's own claim in place of a volume of its template's name.
	wantPlacement(t, judge(t, web("StatefulSet", 1, 1, "volumeClaimTemplates: [{metadata: {name: data}}]", mounts), cluster), "web replaces 0, places 1 of 1, finishes")

	operated := judge(t, web("Deployment", 1, 1, "", mounts)+"---\n{apiVersion: example.com/v1, kind: Dataset, metadata: {name: data}, spec: {}}\n", cluster)
	wantText(t, operated, "advice: rollout_stalls", "may supply that")
	member := strings.ReplaceAll(web("StatefulSet", 1, 1, "volumeClaimTemplates: [{metadata: {name: data}}]", ""), "web", "db")
	wantFailed(t, judge(t, web("Deployment", 1, 1, "", strings.Replace(mounts, "claimName: data", "claimName: data-db-0", 1))+member, cluster), false)

	data := model.Key{Namespace: "shop", Name: "data"}
	cluster.Claims = map[model.Key]*model.Claim{data: {Key: data, Gone: true}}
	wantText(t, judge(t, web("Deployment", 1, 1, "", mounts)+object("PersistentVolumeClaim", "data", ""), cluster), "error: rollout_stalls")

	cluster.Claims, cluster.Gaps = nil, []model.Gap{{Code: "persistentvolumeclaims"}}
	wantPlacement(t, judge(t, web("Deployment", 1, 1, "", mounts), cluster), "web replaces 0, places 1 of 1, finishes")
}

func TestASurgeCannotShareAnInlineDisk(t *testing.T) {
	c := sixNodes()
	c.Deployment("web", ct.At{"a0": 1}, func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}}}}
	})
	manifest := web("Deployment", 1, 1, "", "nodeSelector: {"+ct.Host+": a0}, volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-1}}]")
	wantText(t, judge(t, manifest, c.Store().Snapshot()), "error: rollout_stalls", "Only one pod at a time", "type: Recreate")
	anywhere := web("Deployment", 1, 1, recreate, "volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-1}}]")
	wantText(t, judge(t, anywhere, c.Store().Snapshot()), "may pick a node in another zone")
}

func TestAContainerThatIsDroppedDuringARolloutIsNoSidecar(t *testing.T) {
	c := sixNodes()
	cache := corev1.Container{Name: "cache", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20")}}}
	pods := c.Deployment("web", everyNode, func(p *corev1.Pod) { p.Spec.Containers = append(p.Spec.Containers, cache) })
	c.Settle()
	for _, o := range c.Objects {
		if running, ok := o.(*appsv1.Deployment); ok {
			running.Spec.Template.Spec.Containers, running.Status.UpdatedReplicas = pods[0].Spec.Containers, 1
		}
	}
	surging := "strategy: {rollingUpdate: {maxUnavailable: 0}}"
	wantPlacement(t, judge(t, web("Deployment", 6, 1, surging, ""), c.Store().Snapshot()), "web replaces 6, places 6 of 6, finishes")
}

func TestAnOrderedSetWaitsForItsPendingPod(t *testing.T) {
	c := sixNodes()
	numbered(slices.Concat(c.StatefulSet("web", ct.At{"a": 1, "b": 1}), c.StatefulSet("web", ct.At{ct.Pending: 1}, ct.Asks("64", "1Gi"))))
	cluster := c.Store().Snapshot()
	wantText(t, judge(t, web("StatefulSet", 3, 1, "", ""), cluster),
		"error: rollout_stalls", "0 of 3 new pods placed", "updates no pod while one is not ready", "delete the pod")
	wantPlacement(t, judge(t, web("StatefulSet", 3, 1, "podManagementPolicy: Parallel", ""), cluster), "web replaces 3, places 3 of 3, finishes")
}

func TestAPartitionKeepsTheFirstPods(t *testing.T) {
	c := sixNodes()
	numbered(c.StatefulSet("web", ct.At{"a": 1, "b": 1, "c": 1}))
	cluster, inC := c.Store().Snapshot(), "nodeSelector: {"+ct.Zone+": c}"
	wantPlacement(t, judge(t, web("StatefulSet", 3, 20, "", inC), cluster), "web replaces 3, places 2 of 3, stalls")
	wantText(t, judge(t, web("StatefulSet", 3, 20, "updateStrategy: {rollingUpdate: {partition: 2}}", inC), cluster),
		"3 of 3: 1 in a, 1 in b, 1 in c. Rollout It finishes.")
	// A new member below the partition is of the old revision too.
	wantPlacement(t, judge(t, web("StatefulSet", 4, 64, "updateStrategy: {rollingUpdate: {partition: 4}}", ""), cluster), "web replaces 3, places 4 of 4, finishes")
}

func TestRecreateWaitsForAPodOnASilentNode(t *testing.T) {
	c := sixNodes()
	c.Node("dead", "a", ct.NotReady)
	c.Deployment("web", ct.At{"b": 1})
	c.Deployment("web", ct.At{"dead": 1}, ct.Terminating)
	cluster := c.Store().Snapshot()
	wantText(t, judge(t, web("Deployment", 1, 1, recreate, ""), cluster), "error: rollout_stalls", "stays Terminating", "bring the silent node back")
	wantPlacement(t, judge(t, web("Deployment", 1, 1, "", ""), cluster), "web replaces 1, places 1 of 1, finishes")
}

func TestArgoNeedsRoomForAWholeStep(t *testing.T) {
	const (
		apart  = "antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}"
		routed = "trafficRouting: {nginx: {}}, dynamicStableScale: true, steps: "
	)
	// A node holds one pod of 20 CPUs, so four of those leave room for two more.
	for _, c := range []struct {
		replicas, cpus int
		strategy       string
		want           lint.RolloutState
	}{
		{4, 20, "blueGreen: {}", lint.Stalls},
		{3, 20, "blueGreen: {}", lint.Finishes},
		{4, 20, "canary: {}", lint.Finishes},
		{4, 20, "canary: {trafficRouting: {nginx: {}}, steps: [{setWeight: 50}]}", lint.Stalls},
		{4, 20, "canary: {" + routed + "[{setWeight: 50}, {pause: {}}]}", lint.Finishes},
		{4, 20, "canary: {" + routed + "[{setWeight: 25}]}", lint.Stalls},
		// Both revisions round up, so on the way to 30% it wants two new pods beside five old.
		{5, 20, "canary: {" + routed + "[{setWeight: 20}, {setWeight: 40}, {setWeight: 60}, {setWeight: 80}]}", lint.Finishes},
		{5, 20, "canary: {" + routed + "[{setWeight: 10}, {setWeight: 30}, {setWeight: 50}, {setWeight: 70}]}", lint.Stalls},
		{4, 20, "canary: {" + routed + "[{setCanaryScale: {weight: 100}}, {setWeight: 50}]}", lint.Stalls},
		{4, 20, "canary: {" + routed + "[{setCanaryScale: {replicas: 3}}, {setWeight: 50}]}", lint.Stalls},
		{4, 20, "canary: {" + routed + "[{setCanaryScale: {replicas: 1}}, {setCanaryScale: {matchTrafficWeight: true}}, {setWeight: 50}]}", lint.Finishes},
		{6, 4, "blueGreen: {}", lint.Finishes},
		{6, 4, "blueGreen: {" + apart + "}", lint.Stalls},
		{6, 4, "canary: {maxUnavailable: 0, " + apart + "}", lint.Stalls},
	} {
		result := judge(t, web("Rollout", c.replicas, c.cpus, "strategy: {"+c.strategy+"}", ""), sixNodes().Store().Snapshot())
		if got := result.Placements[0].Rollout; got != c.want {
			t.Errorf("%d pods under %s: got %s, want %s", c.replicas, c.strategy, got, c.want)
		}
	}
}

func TestALongTerminationIsSaidWhereItKeepsNewPodsWaiting(t *testing.T) {
	c := sixNodes()
	c.Deployment("web", everyNode, ct.Asks("20", "1Gi"), func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })
	cluster := c.Store().Snapshot()
	wantText(t, judge(t, web("Deployment", 6, 20, "", ""), cluster), "It finishes. New pods wait for old ones to stop, which may take 3600 seconds")
	if waits := judge(t, web("Deployment", 6, 1, "", ""), cluster).Placements[0].WaitsSeconds; waits != 0 {
		t.Errorf("pods that fit beside the old ones wait %d seconds", waits)
	}
}

func TestANewVolumeDoesNotExcuseAStall(t *testing.T) {
	const scratch = "volumes: [{name: scratch, ephemeral: {}}]"
	cluster := sixNodes().Store().Snapshot()
	wantPlacement(t, judge(t, web("Deployment", 7, 20, "", scratch), cluster), "web replaces 0, places 6 of 7, stalls")
	wantPlacement(t, judge(t, web("Deployment", 1, 20, "", scratch), cluster), "web replaces 0, places 1 of 1, unknown")
}

func TestAFinishedJobsPodBreaksANewBudget(t *testing.T) {
	c := sixNodes()
	c.Workload("batch/v1", "Job", "migrate", ct.At{"a": 1}, ct.Label("app", "web"), ct.InPhase(corev1.PodSucceeded))
	cluster := c.Store().Snapshot()
	wantRules(t, judge(t, fixture("soft"), cluster), "pdb_sync_failed")
	wantRules(t, judge(t, edited("soft", "maxUnavailable: 1", "minAvailable: 2"), cluster), "")
}

func TestABudgetThatACustomKindBreaksStaysBroken(t *testing.T) {
	for reason, want := range map[string]string{policyv1.SyncFailedReason: "pdb_sync_failed", policyv1.SufficientPodsReason: ""} {
		c := sixNodes()
		c.Workload("example.com/v1", "PodSet", "broker", ct.At{"a": 1}, ct.Label("app", "web"))
		c.Budget("web", "1", 1).Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: reason}}
		wantRules(t, judge(t, fixture("soft"), c.Store().Snapshot()), want)
	}
}

func TestTheFixForFailoverIsThatOfWhatif(t *testing.T) {
	for _, c := range []struct {
		label, cpus, want string
	}{
		{"pool", "1", "Set nodeTaintsPolicy: Honor on"},
		{catalog.KarpenterPoolLabel, "1", "Set nodeTaintsPolicy: Honor on"},
		// The zones that are left have room for one more pod between them, and not for two.
		{catalog.KarpenterPoolLabel, "3", "Set whenUnsatisfiable: ScheduleAnyway on"},
	} {
		nodes := ct.New()
		nodes.Zones("abc", 1, ct.Labelled(c.label, "main"))
		nodes.Node("spare", "b", ct.Labelled(c.label, "main"), func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1") })
		pod := nodes.Deployment("web", everyNode, ct.Asks(c.cpus, "1Gi"), ct.Spread(ct.Hard, ct.ByRevision))[0]
		manifest := &appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(6)), Selector: ct.Selector("app", "web")},
		}
		manifest.Spec.Template.Labels, manifest.Spec.Template.Spec = map[string]string{"app": "web"}, *pod.Spec.DeepCopy()
		manifest.Spec.Template.Spec.NodeName, manifest.Spec.Strategy.Type = "", appsv1.RecreateDeploymentStrategyType
		manifest.Spec.Template.Spec.TopologySpreadConstraints[0].LabelSelector = ct.Selector("app", "web")
		nodes.Settle()
		for _, o := range nodes.Objects {
			if running, ok := o.(*appsv1.Deployment); ok {
				running.Spec = manifest.Spec
			}
		}
		cluster := nodes.Store().Snapshot()

		today := forecast.New(cluster, spread.Analyze(cluster, spread.Options{}), forecast.Options{})
		outcome := today.Play(forecast.Scenario{Zone: "a"})
		remedy := fix.NewEvaluator(cluster, spread.Options{}, today).Remedies(outcome, outcome.Workloads)[outcome.Workloads[0]]
		if remedy.Result == nil || !strings.HasPrefix(remedy.Sentence(), c.want) {
			t.Fatalf("%+v: whatif's remedy is %+v", c, remedy)
		}
		wantText(t, judge(t, string(must(json.Marshal(manifest))), cluster), "blocks_failover", "Fix: "+remedy.Sentence())
	}
}

func TestAChangeIsWithheldWhereItsRolloutWouldStall(t *testing.T) {
	result := judge(t, web("Deployment", 7, 20, "", ""), sixNodes().Store().Snapshot())
	wantText(t, result, "several zones. Fix: None is offered. Its rollout may stall.")
	wantText(t, judge(t, web("Deployment", 7, 20, "", ""), nil), "Fix: Add to topologySpreadConstraints: maxSkew 1")
}
