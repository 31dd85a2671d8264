package forecast

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	unreachable = catalog.ModeUnreachable
	deleted     = catalog.ModeDeleted
	drained     = catalog.ModeDrained
)

// script is a cell whose workload web meets a known obstacle, whatever the order of events.
type script struct {
	name  string
	mode  catalog.Mode
	build func(*cell)
	// prepare runs once the cell has settled.
	prepare func(*world, *cell)

	after    int
	obstacle catalog.Obstacle
	// fix is the change that the forecast must offer. The script named by twin has it from the start, and must recover.
	fix  string
	twin string
	// remedy is what the forecast must advise, and mend does it. Then web must be whole, and off the lost nodes.
	remedy string
	mend   func(*world, *cell)
}

// web builds one node in each of three zones, and a Deployment.
func web(replicas int, changes ...change) func(*cell) {
	return func(c *cell) {
		c.zones("abc", "")
		c.deployment(late, "web", replicas, changes...)
	}
}

func stateful(replicas int, volumes []string, changes ...change) func(*cell) {
	return func(c *cell) {
		c.zones("abc", "")
		c.statefulSet("web", replicas, volumes, changes...)
	}
}

// withCFull leaves room for only one of the two pods that zone a has, if they must be spread evenly.
func withCFull(changes ...change) func(*cell) {
	return func(c *cell) {
		web(6, append(slices.Clip(changes), cpu("500m"))...)(c)
		c.deployment(early, "a-filler", 1, inZone("a"), cpu("3"))
		c.deployment(early, "b-filler", 1, inZone("b"), cpu("2"))
		c.deployment(early, "c-filler", 1, inZone("c"), cpu("3"))
	}
}

// inOwnPool builds a pool that only zone a has.
func inOwnPool(c *cell) {
	c.zones("b", "")
	c.zones("a", "-gpu")
	c.deployment(late, "web", 2, inPool("-gpu"))
}

func closedBudget(c *cell) {
	web(1, startsInA)(c)
	c.minAvailable("web", 1)
}

var fixScripts = []script{
	{name: "hard", mode: unreachable, build: web(3, ct.Spread(ct.Hard)),
		after: 2, obstacle: catalog.ObstacleSpreadConstraint, fix: `^Set nodeTaintsPolicy: Honor on the constraint on \S+\.$`, twin: "honor"},
	{name: "hard-min", mode: unreachable, build: web(3, ct.Spread(ct.Hard, ct.MinDomains(3))),
		after: 2, obstacle: catalog.ObstacleSpreadConstraint, fix: `^Set nodeTaintsPolicy: Honor .* and remove minDomains`, twin: "honor"},
	{name: "honor", mode: unreachable, build: web(3, ct.Spread(ct.Hard, ct.HonorTaints)), after: 3},

	{name: "hard-twice", mode: unreachable, build: web(3, ct.Spread(ct.Hard), ct.Spread(ct.Hard, ct.Over(ct.Host))),
		after: 2, obstacle: catalog.ObstacleSpreadConstraint, fix: `^Set nodeTaintsPolicy: Honor on the constraints`, twin: "honor-twice"},
	{name: "honor-twice", mode: unreachable,
		build: web(3, ct.Spread(ct.Hard, ct.HonorTaints), ct.Spread(ct.Hard, ct.HonorTaints, ct.Over(ct.Host))), after: 3},
	{name: "min-twice", mode: deleted,
		build: web(3, ct.Spread(ct.Hard, ct.MinDomains(3)), ct.Spread(ct.Hard, ct.MinDomains(3), ct.Over(ct.Host))),
		after: 2, obstacle: catalog.ObstacleSpreadConstraint, fix: `ScheduleAnyway on the constraints`, twin: "soft-twice"},
	{name: "soft-twice", mode: deleted, build: web(3, ct.Spread(), ct.Spread(ct.Over(ct.Host))), after: 3},

	{name: "min-domains", mode: deleted, build: web(3, ct.Spread(ct.Hard, ct.MinDomains(3))),
		after: 2, obstacle: catalog.ObstacleSpreadConstraint, fix: `^Remove minDomains`, twin: "hard-deleted"},
	{name: "hard-deleted", mode: deleted, build: web(3, ct.Spread(ct.Hard)), after: 3},

	{name: "zone-full", mode: deleted, build: withCFull(ct.Spread(ct.Hard)),
		after: 5, obstacle: catalog.ObstacleNoRoom, fix: `ScheduleAnyway on the constraint on`, twin: "soft"},
	{name: "soft", mode: deleted, build: withCFull(ct.Spread()), after: 6},

	// A Deployment would not be offered this, since its rollout piles the new pods into the first zone that is freed.
	{name: "apart", mode: deleted, build: stateful(3, nil, ct.Avoids(ct.Zone, "web")),
		after: 2, obstacle: catalog.ObstaclePodAffinity, fix: `anti-affinity .* preferred`, twin: "rather-apart"},
	{name: "rather-apart", mode: deleted, build: stateful(3, nil, ct.Avoids(ct.Zone, "web"), onlyPreferred), after: 3},

	// The pods that are stuck on the silent node still draw their replacements to its zone.
	{name: "together", mode: unreachable, build: web(2, ct.Joins(ct.Zone, "web"), startsInA),
		after: 0, obstacle: catalog.ObstaclePodAffinity, fix: `pod affinity .* preferred`, twin: "rather-together"},
	{name: "rather-together", mode: unreachable, build: web(2, ct.Joins(ct.Zone, "web"), onlyPreferred, startsInA), after: 2},

	{name: "one-zone", mode: deleted, build: web(1, inZone("a")),
		after: 0, obstacle: catalog.ObstacleNoSuitableNode, fix: `out of the nodeSelector`, twin: "any-zone"},
	{name: "any-zone", mode: deleted, build: web(1, startsInA), after: 1},

	{name: "tolerant", mode: unreachable, build: web(1, toleratesForever, startsInA),
		after: 0, obstacle: catalog.ObstacleNeverEvicted, fix: `tolerationSeconds: 300`, twin: "patient"},
	{name: "patient", mode: unreachable, build: web(1, startsInA), after: 1},

	{name: "zonal-volume", mode: unreachable,
		build: func(c *cell) {
			stateful(1, []string{"a"})(c)
			// Other cells keep their nodes in zone a.
			term := &c.rounds[early][0].(*corev1.PersistentVolume).Spec.NodeAffinity.Required.NodeSelectorTerms[0]
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyRegion, Operator: corev1.NodeSelectorOpIn, Values: []string{c.name}})
		},
		after: 0, obstacle: catalog.ObstacleStuckTerminating, remedy: catalog.ObstacleVolume.Remedy(), twin: "regional-volume"},
	{name: "regional-volume", mode: deleted, build: stateful(1, []string{"ab"}, startsInA), after: 1},

	{name: "changed-template", mode: deleted,
		build: func(c *cell) {
			c.zones("abc", "")
			c.statefulSet("web", 1, nil, startsInA).Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
		},
		prepare: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "patch", "statefulset/web", "-p", `{"spec": {"template": {"spec": {"nodeSelector": {"pool": "retired"}}}}}`)
		},
		after: 0, obstacle: catalog.ObstacleNoSuitableNode, remedy: catalog.ObstacleNoSuitableNode.Remedy()},
	// Below its partition a pod comes back at the old revision, which still has nodes.
	{name: "partition", mode: deleted,
		build: func(c *cell) {
			c.zones("abc", "")
			c.statefulSet("web", 1, nil, startsInA).Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
		},
		prepare: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "patch", "statefulset/web", "-p", `{"spec": {"template": {"spec": {"nodeSelector": {"pool": "retired"}}}}}`)
		},
		after: 1},
}

var remedyScripts = []script{
	{name: "disks-zone", mode: deleted, build: stateful(1, []string{"a"}),
		after: 0, obstacle: catalog.ObstacleVolume, fix: "add a node to pool disks-zone in zone a", mend: (*world).addNodeInA},
	{name: "zone-label", mode: deleted,
		build: func(c *cell) {
			c.zones("abc", "")
			c.deployment(late, "web", 1, ct.Claims("data"))
			c.disk("data", corev1.ReadWriteOnce).Labels = map[string]string{ct.Zone: "a"}
		},
		after: 0, obstacle: catalog.ObstacleVolume, fix: "add a node to pool zone-label in zone a", mend: (*world).addNodeInA},
	{name: "one-pod-disk", mode: unreachable,
		build: func(c *cell) {
			web(1, ct.Claims("data"), startsInA)(c)
			c.disk("data", corev1.ReadWriteOncePod)
		},
		after: 0, obstacle: catalog.ObstacleVolume, remedy: catalog.ObstacleStuckTerminating.Remedy(), mend: (*world).deleteLost},
	{name: "attach-limit", mode: deleted,
		build: func(c *cell) {
			c.zones("ab", "")
			c.add(groundwork, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: c.name + "-b2"}, Spec: storagev1.CSINodeSpec{
				Drivers: []storagev1.CSINodeDriver{{Name: "disk.example.com", NodeID: "b2", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}}},
			}})
			c.disk("data", corev1.ReadWriteOnce)
			c.disk("logs", corev1.ReadWriteOnce)
			c.deployment(late, "other", 1, ct.Claims("logs"), inZone("b"))
			c.deployment(late, "web", 1, ct.Claims("data"), startsInA)
		},
		after: 0, obstacle: catalog.ObstacleVolume, remedy: catalog.ObstacleNoRoom.Remedy(), mend: (*world).addMissingNodes},
	{name: "job", mode: unreachable,
		build: func(c *cell) {
			c.zones("abc", "")
			job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "web"}}
			job.Spec.Template, job.Spec.PodReplacementPolicy = c.template("web", []change{startsInA}), new(batchv1.Failed)
			job.Spec.Template.Spec.RestartPolicy, c.replicas["web"] = corev1.RestartPolicyNever, 1
			c.add(late, job)
		},
		after: 0, obstacle: catalog.ObstacleStuckTerminating, remedy: catalog.ObstacleStuckTerminating.Remedy(), mend: (*world).deleteLost},
	{name: "crashing", mode: drained, build: closedBudget,
		prepare: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "annotate", "pods", "--all", lab.UnreadyAnnotation+"=")
		},
		after: 0, obstacle: catalog.ObstacleBudget, fix: "unhealthyPodEvictionPolicy: AlwaysAllow",
		mend: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "patch", "pdb/web", "-p", `{"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}`)
		}},
	{name: "autoscaled", mode: drained,
		build: func(c *cell) {
			closedBudget(c)
			c.add(late, &autoscalingv2.HorizontalPodAutoscaler{
				ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "web"},
				Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
					ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}, MaxReplicas: 3,
				},
			})
		},
		after: 1, obstacle: catalog.ObstacleBudget, fix: "minReplicas: 2",
		mend: func(w *world, c *cell) {
			c.replicas["web"]++
			w.Kubectl("-n", c.name, "patch", "hpa/web", "-p", `{"spec": {"minReplicas": 2}}`)
		}},
	{name: "stateful", mode: unreachable, build: stateful(1, nil, startsInA),
		after: 0, obstacle: catalog.ObstacleStuckTerminating, remedy: catalog.ObstacleStuckTerminating.Remedy(),
		mend: (*world).deleteLost},
	{name: "most-of-a-zone", mode: unreachable,
		build: func(c *cell) {
			c.evictsNothing = true
			c.zones("aaaAb", "")
			c.zones("a", "-most")
			c.deployment(late, "web", 1, inPool("-most"))
		},
		prepare: func(w *world, c *cell) { w.Create(c.newNode("b", "-most")) },
		after:   0, obstacle: catalog.ObstacleNeverEvicted, remedy: catalog.ObstacleNeverEvicted.Remedy(), mend: (*world).deleteLost},
	{name: "full", mode: deleted, build: web(3, cpu("3")),
		after: 2, obstacle: catalog.ObstacleNoRoom, remedy: catalog.ObstacleNoRoom.Remedy(), mend: (*world).addMissingNodes},
	{name: "own-pool", mode: unreachable, build: inOwnPool,
		after: 0, obstacle: catalog.ObstacleNoSuitableNode, remedy: catalog.ObstacleNoSuitableNode.Remedy(),
		mend: (*world).addMissingNodes},
	{name: "host-port", mode: deleted, build: web(3, ct.HostPort(80)),
		after: 2, obstacle: catalog.ObstacleHostPort, remedy: catalog.ObstacleHostPort.Remedy(), mend: (*world).addNode},
	{name: "shunned", mode: deleted,
		build: func(c *cell) {
			c.zones("ab", "")
			c.deployment(early, "loner", 1, inZone("b"), ct.Avoids(ct.Host, "web"))
			c.deployment(late, "web", 1)
		},
		after: 0, obstacle: catalog.ObstaclePodAffinity, remedy: catalog.ObstaclePodAffinity.Remedy(), mend: (*world).addNode},
	{name: "preempted", mode: deleted,
		build: func(c *cell) {
			web(2, cpu("3"))(c)
			c.deployment(early, "urgent", 1, isUrgent, cpu("3"), startsInA)
		},
		after: 1, obstacle: catalog.ObstaclePreempted, remedy: catalog.ObstaclePreempted.Remedy(), mend: (*world).addMissingNodes},
	{name: "earlier-pod", mode: deleted, build: stateful(2, []string{"b", "ac"}, startsInA),
		prepare: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "annotate", "pod", "web-0", lab.UnreadyAnnotation+"=")
		},
		after: 0, obstacle: catalog.ObstacleNoController, remedy: catalog.RemedyEarlierPod,
		mend: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "annotate", "pod", "web-0", lab.UnreadyAnnotation+"-")
		}},

	{name: "spent-budget", mode: drained,
		build: func(c *cell) {
			inOwnPool(c)
			c.budget("guard", "web", "1")
		},
		after: 1, obstacle: catalog.ObstacleBudget, remedy: catalog.ObstacleBudget.Remedy(), mend: (*world).addMissingNodes},
	{name: "closed-budget", mode: drained, build: closedBudget,
		after: 1, obstacle: catalog.ObstacleBudget, remedy: catalog.RemedyClosedBudget,
		mend: func(w *world, c *cell) {
			c.replicas["web"]++
			w.Kubectl("-n", c.name, "scale", "deployment/web", "--replicas=2")
		}},
	{name: "loosened-budget", mode: drained, build: closedBudget,
		after: 1, obstacle: catalog.ObstacleBudget, remedy: catalog.RemedyClosedBudget,
		mend: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "patch", "pdb/web", "-p", `{"spec": {"minAvailable": 0}}`)
		}},
	{name: "two-budgets", mode: drained,
		build: func(c *cell) {
			web(1, startsInA)(c)
			c.budget("one", "web", "1")
			c.budget("other", "web", "1")
		},
		after: 1, obstacle: catalog.ObstacleBudget, remedy: catalog.RemedySeveralBudgets,
		mend: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "delete", "pdb/other")
			w.Kubectl("-n", c.name, "annotate", "pdb/one", "touched=yes")
		}},
}
