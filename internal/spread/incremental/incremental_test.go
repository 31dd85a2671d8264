package incremental_test

import (
	"fmt"
	"k8s.io/apimachinery/pkg/api/resource"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/incremental"
)

func pick[V any](r *rand.Rand, values ...V) V {
	return values[r.IntN(len(values))]
}

func asItIs(*corev1.Pod) {}

func avoidsEverywhere(name string, byNamespaceSelector bool) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		ct.Avoids(ct.Zone, name)(p)
		term := &p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		if byNamespaceSelector {
			term.NamespaceSelector = &metav1.LabelSelector{}
		} else {
			term.Namespaces = []string{"shop", "bank"}
		}
	}
}

// randomCluster has every way in which one workload can depend on another, each rare enough to be the only one.
func randomCluster(r *rand.Rand, admits bool) *ct.Cluster {
	c := ct.New()
	if admits {
		c.Whole()
		c.PriorityClass("high", 10)
	}
	for i := range 5 {
		c.Node(fmt.Sprint("n", i), pick(r, "a", "b", "c"), ct.Labelled("pool", pick(r, "x", "y")))
	}
	anyName := func() string { return fmt.Sprint("w", r.IntN(6)) }
	anySelector := func() *metav1.LabelSelector {
		return pick(r, ct.Selector("app", anyName()), ct.Selector("tier", pick(r, "front", "back")))
	}
	for _, c.Namespace = range []string{"shop", "bank"} {
		ct.Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: c.Namespace, Annotations: map[string]string{catalog.MuteAnnotation: pick(r, "true", "false", "false")},
		}})
		for i := range 6 {
			name, kind := fmt.Sprint("w", i), pick(r, "Deployment", "Deployment", "StatefulSet", "Job")
			for revision := range 1 + r.IntN(2) {
				link := pick(r, asItIs, asItIs, asItIs, ct.Spread(ct.Over("pool"), ct.Counting(anySelector())), ct.Avoids(pick(r, ct.Zone, ct.Host), anyName()))
				if r.IntN(100) == 0 {
					link = avoidsEverywhere(anyName(), r.IntN(2) == 0)
				}
				at := ct.At{fmt.Sprint("n", r.IntN(5)): 1 + r.IntN(3), pick(r, "n0", "n1", ct.Pending): 1}
				pods := c.Workload("apps/v1", kind, name, at, ct.Revision(fmt.Sprint(revision)), ct.Spread(), link,
					pick(r, asItIs, asItIs, ct.Selects("pool", "x"), ct.Tolerates(name), ct.InClass("high", 10)))
				pick(r, asItIs, asItIs, asItIs, ct.Label("tier", "front"), ct.Label("tier", "back"))(pods[0])
				if r.IntN(4) == 0 {
					c.Pin(pods[0], ct.Zone, pick(r, "a", "b"))
				}
			}
			c.Annotate(kind, name, catalog.MinReadyAnnotation, pick(r, "", "2"))
			budget := c.Budget(name, pick(r, "0", "1"), 4)
			budget.Annotations = map[string]string{catalog.MinReadyAnnotation: pick(r, "", "majority")}
			budget.Spec.Selector = pick(r, budget.Spec.Selector, budget.Spec.Selector, budget.Spec.Selector, anySelector(), nil)
			if r.IntN(3) == 0 {
				c.Autoscaler(name, 1)
			}
		}
		// Workloads that are one pod away from having none.
		for _, name := range []string{"lone", "solo"} {
			c.StatefulSet(name, ct.At{"n0": 1}, pick(r, asItIs, ct.Label("tier", "front"), ct.Label("tier", "back")), pick(r, asItIs, ct.Terminating))
		}
		c.Deployment("unread", ct.At{"n0": 1})
		if admits {
			addAdmission(r, c, anyName)
		}
	}
	if r.IntN(3) > 0 {
		c.Settle()
	}
	// Without its ReplicaSet, only a name joins that Deployment to its pod.
	c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return o.GetName() == "unread-rs1" })
	return c
}

func addAdmission(r *rand.Rand, c *ct.Cluster, anyName func() string) {
	// A rule that refuses pods has them all judged afresh, so most of these refuse none.
	if quota := c.Quota(pick[corev1.ResourceName](r, "pods", "cpu"), "100", pick(r, "50", "100")); r.IntN(4) == 0 {
		quota.Status.Used = nil
	}
	c.NodePool("main").Spec.Template.Metadata.Labels = map[string]string{"size": pick(r, "large", "small")}
	c.Deployment("large", ct.At{"n0": 1}, ct.Selects("size", "large"))
	c.DefaultCPU(pick(r, "1", "2"))
	c.Enforce(pick(r, "privileged", "privileged", "baseline", "baseline", "baseline", "restricted"))
	service := c.Service("local")
	service.Spec.Selector = pick(r, map[string]string{"app": anyName()}, map[string]string{"tier": "front"})
	service.Spec.TrafficDistribution = new(corev1.ServiceTrafficDistributionPreferSameZone)
	c.Webhook(pick(r, "w0", "w1", "lone"), ct.Exempts(pick(r, "shop", "bank")))
	c.Annotate("Deployment", "unread", catalog.NeedsAnnotation, pick(r, "service/local", "shop/statefulset/lone", "deployment/"+anyName()))
}

// varied is a copy of an object as it might be a moment later.
func varied(r *rand.Rand, object model.Object) model.Object {
	switch o := object.(type) {
	case *model.Pod:
		pod := *o
		pod.Ready, pod.Terminating, pod.Node = r.IntN(3) > 0, r.IntN(4) == 0, pick(r, o.Node, "n0", "n1")
		return &pod
	case *model.Budget:
		budget := *o
		budget.Allowed = r.IntN(2)
		return &budget
	case *model.ResourceQuota:
		quota := *o
		quota.Used = corev1.ResourceList{"pods": resource.MustParse(pick(r, "50", "100", "101")), "cpu": resource.MustParse(pick(r, "50", "99", "100"))}
		return &quota
	case *model.Autoscaler:
		autoscaler := *o
		autoscaler.Min, autoscaler.Utilization = pick(r, o.Min, 4), new(r.Int32N(100))
		return &autoscaler
	case *model.Owner:
		// The API server accepts a reference to an owner in another namespace.
		owner := *o
		owner.Namespace, owner.Muted = pick(r, o.Namespace, "operator", ""), r.IntN(2) == 0
		return &owner
	}
	return object
}

func TestEveryResultIsThatOfAWholeAnalysis(t *testing.T) {
	const seeds, steps = 160, 40
	shared := 0
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 1))
		var converter model.Converter
		versions, present, store := map[types.UID][]model.Object{}, map[types.UID]model.Object{}, model.NewStore()
		put := func(uid types.UID, object model.Object) {
			store.Replace(present[uid], object)
			present[uid] = object
		}
		for i, c := range []*ct.Cluster{randomCluster(r, seed%2 == 0), randomCluster(r, seed%2 == 0)} {
			for _, object := range c.Objects {
				converted := converter.Convert(object)
				if versions[object.GetUID()] = append(versions[object.GetUID()], converted); i == 0 {
					put(object.GetUID(), converted)
				}
			}
		}
		uids := slices.Sorted(maps.Keys(versions))

		var analyzer incremental.Analyzer
		var options spread.Options
		var last *spread.Result
		for step := range steps {
			for range r.IntN(5) {
				uid := pick(r, uids...)
				put(uid, pick(r, nil, pick(r, versions[uid]...), varied(r, present[uid]), varied(r, present[uid])))
			}
			if r.IntN(30) == 0 {
				options.Memory = spread.Memory{Zones: []string{pick(r, "a", "d", "e")}}
			}
			snapshot := store.Snapshot()
			got, want := analyzer.Analyze(snapshot, options), spread.Analyze(snapshot, options)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, step %d: %s", seed, step, difference(got, want))
			}
			if last != nil && slices.ContainsFunc(got.Workloads, func(w *spread.Workload) bool { return slices.Contains(last.Workloads, w) }) {
				shared++
			}
			last = got
		}
	}
	if shared < seeds*steps/3 {
		t.Errorf("only %d results kept a workload of the one before, so little was tested", shared)
	}
}

func difference(got, want *spread.Result) string {
	for i := range min(len(got.Workloads), len(want.Workloads)) {
		if !reflect.DeepEqual(got.Workloads[i], want.Workloads[i]) {
			return fmt.Sprintf("got\n%#v\nwant\n%#v", *got.Workloads[i], *want.Workloads[i])
		}
	}
	return fmt.Sprintf("got\n%+v\nwant\n%+v", *got, *want)
}

func TestAChangedPodLeavesOtherWorkloadsAlone(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 1)
	for _, name := range []string{"api", "cache", "web"} {
		c.Deployment(name, ct.At{"a": 2, "b": 1}, ct.Spread(), ct.Label("tier", "front"))
		c.Budget(name, "1", 3)
	}
	c.Deployment("worker", ct.At{"a": 1}, ct.Spread(ct.Counting(ct.Selector("app", "web"))))
	store := c.Store()
	var analyzer incremental.Analyzer
	before := analyzer.Analyze(store.Snapshot(), spread.Options{})
	store.Replace(before.Workloads[2].Pods[0], nil)

	var judged []string
	for _, w := range analyzer.Analyze(store.Snapshot(), spread.Options{}).Workloads {
		if !slices.Contains(before.Workloads, w) {
			judged = append(judged, w.Name)
		}
	}
	if want := []string{"web", "worker"}; !slices.Equal(judged, want) {
		t.Errorf("judged %v again, want %v", judged, want)
	}
}
