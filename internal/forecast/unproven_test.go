package forecast_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// settled returns the one object of a kind, once the cluster's controllers have a spec.
func settled[O any](c *ct.Cluster) O {
	c.Settle()
	for _, object := range c.Objects {
		if found, ok := object.(O); ok {
			return found
		}
	}
	panic("there is none")
}

func TestAReplacementIsUnknownWhileNewPodsFail(t *testing.T) {
	failing := func(reason string, status corev1.ConditionStatus) func(*ct.Cluster) {
		return func(c *ct.Cluster) {
			c.Deployment("web", oneEach)
			settled[*appsv1.Deployment](c).Status.Conditions = []appsv1.DeploymentCondition{
				{Type: appsv1.DeploymentReplicaFailure, Status: status, Reason: reason},
			}
		}
	}
	rolling := func(newPod ...func(*corev1.Pod)) func(*ct.Cluster) {
		return func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 1, "b": 1}, ct.Label(appsv1.ControllerRevisionHashLabelKey, "old"))
			statefulSet(c, ct.At{"c": 1}, append(newPod, ct.Label(appsv1.ControllerRevisionHashLabelKey, "new"))...)
			settled[*appsv1.StatefulSet](c).Status.UpdateRevision = "new"
		}
	}
	short := func(last ...func(*corev1.Pod)) func(*ct.Cluster) {
		return func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 1, "b": 1})
			statefulSet(c, ct.At{"c": 1}, last...)
			*c.Settle()["web"] = 5
		}
	}
	rollout := func(replicas string) func(*ct.Cluster) {
		return func(c *ct.Cluster) {
			c.Workload("argoproj.io/v1alpha1", "Rollout", "web", oneEach, ct.Revision("1"))
			c.Annotate("ReplicaSet", "web-rs1", "rollout.argoproj.io/desired-replicas", replicas)
		}
	}
	for name, tc := range map[string]struct {
		build func(*ct.Cluster)
		want  catalog.Certainty
	}{
		"new pods are refused":     {failing("FailedCreate", corev1.ConditionTrue), catalog.Unknown},
		"they no longer are":       {failing("FailedCreate", corev1.ConditionFalse), catalog.Certain},
		"only deletions fail":      {failing("FailedDelete", corev1.ConditionTrue), catalog.Certain},
		"the new revision fails":   {rolling(ct.Unready), catalog.Unknown},
		"the new revision works":   {rolling(), catalog.Certain},
		"members are not made":     {short(), catalog.Unknown},
		"they wait for an unready": {short(ct.Unready), catalog.Certain},
		"they wait for a deletion": {short(ct.Terminating), catalog.Certain},
		"in parallel they wait for none": {func(c *ct.Cluster) {
			short(ct.Unready)(c)
			settled[*appsv1.StatefulSet](c).Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}, catalog.Unknown},
		"it is being deleted": {func(c *ct.Cluster) {
			statefulSet(c, oneEach)
			settled[*appsv1.StatefulSet](c).DeletionTimestamp = &metav1.Time{Time: ct.Then}
		}, catalog.Unknown},
		"a Rollout lacks pods": {rollout("10"), catalog.Unknown},
		"a Rollout has all":    {rollout("3"), catalog.Certain},
		"a scheduling gate": {func(c *ct.Cluster) {
			c.Deployment("web", oneEach)
			settled[*appsv1.Deployment](c).Spec.Template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
		}, catalog.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			c := threeNodes()
			tc.build(c)
			if w := row(loseA(c, catalog.ModeDeleted), "web"); w.Certainty != tc.want {
				t.Errorf("it is %s (%s), want %s", w.Certainty, w.Reason, tc.want)
			}
		})
	}
}
