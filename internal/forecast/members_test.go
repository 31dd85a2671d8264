package forecast_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

func find(c *ct.Cluster, uid types.UID) metav1.Object {
	return c.Objects[slices.IndexFunc(c.Objects, func(o metav1.Object) bool { return o.GetUID() == uid })]
}

// Of five members, web has one in each zone and the two of another StatefulSet are gone. One more loss leaves two.
func TestAMajorityCountsMembersThatHaveNoPod(t *testing.T) {
	underBudget := func(c *ct.Cluster, minimum string) {
		budget := c.Budget("set", "1", 5)
		budget.Spec.Selector, budget.Annotations = ct.Selector("set", "x"), map[string]string{catalog.MinReadyAnnotation: minimum}
	}
	groups := map[string]struct {
		join func(*ct.Cluster, []*corev1.Pod)
		want catalog.Impact
	}{
		"a declared majority":   {func(c *ct.Cluster, _ []*corev1.Pod) { underBudget(c, "majority") }, catalog.ImpactBelowMinimum},
		"a declared percentage": {func(c *ct.Cluster, _ []*corev1.Pod) { underBudget(c, "60%") }, catalog.ImpactBelowMinimum},
		"a budget":              {func(c *ct.Cluster, _ []*corev1.Pod) { underBudget(c, "") }, catalog.ImpactLosesMajority},
		"anti-affinity": {func(_ *ct.Cluster, pods []*corev1.Pod) {
			term := corev1.PodAffinityTerm{TopologyKey: ct.Zone, LabelSelector: ct.Selector("set", "x")}
			for _, pod := range pods {
				pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
					PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}},
				}}
			}
		}, catalog.ImpactLosesMajority},
	}
	remove := func(c *ct.Cluster, pods []*corev1.Pod) {
		c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool {
			pod, _ := o.(*corev1.Pod)
			return slices.Contains(pods, pod)
		})
	}
	fates := map[string]struct {
		befall func(*ct.Cluster, []*corev1.Pod)
		wanted bool
	}{
		"terminating":                    {func(c *ct.Cluster, _ []*corev1.Pod) { c.Settle() }, true},
		"terminating, with no spec read": {func(*ct.Cluster, []*corev1.Pod) {}, true},
		"deleted": {func(c *ct.Cluster, pods []*corev1.Pod) {
			c.Settle()
			remove(c, pods)
		}, true},
		"being deleted": {func(c *ct.Cluster, pods []*corev1.Pod) {
			c.Settle()
			find(c, pods[0].OwnerReferences[0].UID).SetDeletionTimestamp(&metav1.Time{Time: ct.Then})
		}, false},
		"its StatefulSet is deleted": {func(c *ct.Cluster, pods []*corev1.Pod) {
			c.Settle()
			c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return o.GetUID() == pods[0].OwnerReferences[0].UID })
		}, false},
		"scaled to zero": {func(c *ct.Cluster, _ []*corev1.Pod) { *c.Settle()["other"] = 0 }, false},
	}
	for groupName, group := range groups {
		for fateName, fate := range fates {
			t.Run(groupName+"/"+fateName, func(t *testing.T) {
				c := threeNodes()
				group.join(c, statefulSet(c, oneEach, ct.Label("set", "x")))
				fate.befall(c, c.StatefulSet("other", ct.At{"b": 2}, ct.Label("set", "x"), ct.Terminating))
				want := catalog.ImpactDegraded
				if fate.wanted {
					want = group.want
				}
				if got := row(loseA(c, catalog.ModeUnreachable), "web").Impact; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			})
		}
	}
}

func TestAMemberThatGoesDownIsBelowMinimumOnlyIfItsGroupIs(t *testing.T) {
	for minimum, want := range map[string]forecast.Answer{"": forecast.Yes, "majority": forecast.No, "3": forecast.Yes} {
		c := threeNodes()
		for name, zone := range map[string]string{"web": "a", "second": "b", "third": "c"} {
			c.StatefulSet(name, ct.At{zone: 1}, ct.Label("app", "set"))
		}
		c.Budget("set", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: minimum}
		w := row(loseA(c, catalog.ModeUnreachable), "web")
		got, down := w.Meets(forecast.Condition(catalog.ImpactBelowMinimum)), w.Meets(forecast.Condition(catalog.ImpactDown))
		if got != want || down != forecast.Yes {
			t.Errorf("with the minimum %q it meets below_minimum as %v, want %v, and down as %v", minimum, got, want, down)
		}
	}
}

func TestWhatMeetsLosesMajority(t *testing.T) {
	under := func(c *ct.Cluster, minimum string) {
		c.Budget("web", "1", 3).Annotations = map[string]string{catalog.MinReadyAnnotation: minimum}
	}
	inGroup := ct.Label("app", "web")
	mounts := func(claim string) []corev1.Volume {
		var pod corev1.Pod
		ct.Claims(claim)(&pod)
		return pod.Spec.Volumes
	}
	for name, tc := range map[string]struct {
		build func(*ct.Cluster)
		want  forecast.Answer
	}{
		"a quorum that goes down, though its group's minimum holds": {func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 3})
			c.Deployment("front", ct.At{"b": 4, "c": 4}, inGroup)
			under(c, "50%")
		}, forecast.Yes},
		"a minimum of none excuses nothing": {func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 1})
			under(c, "0")
		}, forecast.Yes},
		"a majority that is gone already": {func(c *ct.Cluster) {
			statefulSet(c, ct.At{"b": 1})
			statefulSet(c, ct.At{"c": 2}, ct.Unready)
		}, forecast.Perhaps},
		"a podless Deployment is no member": {func(c *ct.Cluster) {
			statefulSet(c, oneEach)
			c.Deployment("front", ct.At{"b": 2}, inGroup, ct.Terminating)
			under(c, "")
			c.Settle()
		}, forecast.No},
		"one that is a single pod with a claim is": {func(c *ct.Cluster) {
			c.Deployment("mon", ct.At{"b": 1}, inGroup, ct.Terminating)
			statefulSet(c, oneEach)
			under(c, "")
			settled[*appsv1.Deployment](c).Spec.Template.Spec.Volumes = mounts("mon")
		}, forecast.Yes},
		"but not if it shares the claim": {func(c *ct.Cluster) {
			c.Deployment("cron", ct.At{"c": 1}, inGroup, ct.Terminating)
			c.Deployment("front", ct.At{"a": 1}, inGroup, ct.Claims("files"))
			statefulSet(c, ct.At{"b": 1})
			under(c, "")
			settled[*appsv1.Deployment](c).Spec.Template.Spec.Volumes = mounts("files")
		}, forecast.No},
		"a terminating pod with no state is no member": {func(c *ct.Cluster) {
			statefulSet(c, oneEach)
			c.Workload("apps.kruise.io/v1alpha1", "CloneSet", "front", ct.At{"b": 2}, inGroup, ct.Terminating)
			under(c, "")
		}, forecast.No},
		"one with a claim is": {func(c *ct.Cluster) {
			statefulSet(c, oneEach)
			c.Workload("core.strimzi.io/v1beta2", "StrimziPodSet", "more", ct.At{"b": 1}, inGroup, ct.Terminating, ct.Claims("more"))
			under(c, "")
		}, forecast.Yes},
		"a quorum keeps its size while a finalizer holds it": {func(c *ct.Cluster) {
			statefulSet(c, oneEach)
			set := settled[*appsv1.StatefulSet](c)
			set.Spec.Replicas, set.DeletionTimestamp = new(int32(5)), &metav1.Time{Time: ct.Then}
		}, forecast.Yes},
		"a Deployment whose ReplicaSet was not read counts once": {func(c *ct.Cluster) {
			statefulSet(c, ct.At{"a": 1})
			replicaSet := c.Deployment("front", ct.At{"b": 4}, inGroup)[0].OwnerReferences[0].UID
			under(c, "majority")
			c.Settle()
			c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return o.GetUID() == replicaSet })
		}, forecast.No},
	} {
		c := threeNodes()
		tc.build(c)
		if got := row(loseA(c, catalog.ModeUnreachable), "web").Meets(forecast.Condition(catalog.ImpactLosesMajority)); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestAShareOfSomeOfAWorkloadsPodsShrinksWhileItLacksPods(t *testing.T) {
	for replicas, want := range map[int32]bool{4: false, 6: true} {
		c := threeNodes()
		statefulSet(c, oneEach, ct.Label("role", "voter"))
		statefulSet(c, ct.At{"a": 1})
		budget := c.Budget("voters", "1", 3)
		budget.Spec.Selector, budget.Annotations = ct.Selector("role", "voter"), map[string]string{catalog.MinReadyAnnotation: "majority"}
		*c.Settle()["web"] = replicas
		if got := row(loseA(c, catalog.ModeUnreachable), "web").Subject.Minimums[0].Shrinks; got != want {
			t.Errorf("with 4 pods of %d it shrinks: %v, want %v", replicas, got, want)
		}
	}
}
