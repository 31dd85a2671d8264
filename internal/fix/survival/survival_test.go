package survival_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func inputOf(snapshot *model.Snapshot, unsafe bool) survival.Input {
	analysis := spread.Analyze(snapshot, spread.Options{})
	return survival.Input{
		Snapshot: snapshot, Analysis: analysis, Today: forecast.New(snapshot, analysis, forecast.Options{}), Unsafe: unsafe,
		Chosen: slices.DeleteFunc(slices.Clone(analysis.Workloads), func(w *spread.Workload) bool { return w.Namespace != "shop" }),
	}
}

// told is a plan in a line for each part.
func told(plan *survival.Plan) string {
	var text strings.Builder
	for _, nodes := range plan.Nodes {
		fmt.Fprintf(&text, "add %d in %s\n", nodes.Count, nodes.Zone)
	}
	for _, c := range plan.Changes {
		fmt.Fprintf(&text, "%s %s saves %d: %s\n", map[bool]string{false: "safe", true: "unsafe"}[c.Unsafe], c.Workload.Name, len(c.Saves), c.Sentence())
	}
	for _, c := range plan.Withheld {
		fmt.Fprintf(&text, "withheld %s\n", c.Workload.Name)
	}
	for _, left := range plan.Left {
		fmt.Fprintf(&text, "left %s saves %d: %s\n", left.Name, len(left.Saves), left.Sentence)
	}
	return text.String()
}

func deployment(c *ct.Cluster, name string) *appsv1.Deployment {
	c.Settle()
	i := slices.IndexFunc(c.Objects, func(o metav1.Object) bool { _, is := o.(*appsv1.Deployment); return is && o.GetName() == name })
	return c.Objects[i].(*appsv1.Deployment)
}

func prefersA(p *corev1.Pod) {
	inA := corev1.NodeSelectorRequirement{Key: ct.Zone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
	p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
		{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{inA}}},
	}}}
}

var oneEach, piled, single = ct.At{"a": 1, "b": 1, "c": 1}, ct.At{"a": 2}, ct.At{"a": 1}

const (
	soft = `Add to topologySpreadConstraints: maxSkew 1, .*ScheduleAnyway.*app=web, with matchLabelKeys \[pod-template-hash\]\.`
	hard = `Add to topologySpreadConstraints: .*DoNotSchedule.*nodeTaintsPolicy Honor.*`
)

type scenario struct {
	unsafe bool
	build  func(*ct.Cluster)
	// want is a pattern for all that is told, and down how many are down after it.
	want string
	down int
}

func check(t *testing.T, scenarios map[string]scenario) {
	for name, tc := range scenarios {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			c.Zones("abc", 1)
			tc.build(c)
			c.Settle()
			plan := survival.Find(inputOf(c.Store().Snapshot(), tc.unsafe))
			if got := told(plan); !regexp.MustCompile(`^`+tc.want+`\n?$`).MatchString(got) || plan.After.Down != tc.down {
				t.Errorf("got %d down after\n%swant %d after\n%s", plan.After.Down, got, tc.down, tc.want)
			}
		})
	}
}

func TestEachHarmGetsItsMildestChange(t *testing.T) {
	check(t, map[string]scenario{
		"a sound workload": {build: func(c *ct.Cluster) { c.Deployment("web", oneEach) }},
		"all in one zone":  {build: func(c *ct.Cluster) { c.Deployment("web", piled) }, want: "safe web saves 0: " + soft},
		"a preference outweighs a soft constraint": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 3}, prefersA, ct.Spread(ct.Over(ct.Host), ct.MaxSkew(9)))
			},
			want: "safe web saves 0: " + hard,
		},
		"a soft constraint has drifted": {
			build: func(c *ct.Cluster) { c.Deployment("web", piled, ct.Spread()) },
			want:  "safe web saves 0: Set whenUnsatisfiable: DoNotSchedule and nodeTaintsPolicy: Honor and matchLabelKeys.*",
		},
		"a lax constraint": {build: func(c *ct.Cluster) { c.Deployment("web", piled, ct.Spread(ct.MaxSkew(2))) }, want: "safe web saves 0: Set maxSkew: 1 .*"},
		"a constraint that counts others": {
			build: func(c *ct.Cluster) { c.Deployment("web", piled, ct.Spread(ct.Counting(ct.Selector("app", "typo")))) },
			want:  "safe web saves 0: Set labelSelector: app=web on .*",
		},
		"a hard constraint counts the lost zone": {
			build: func(c *ct.Cluster) { c.Deployment("web", oneEach, ct.Spread(ct.Hard)) },
			want:  "safe web saves 0: Set nodeTaintsPolicy: Honor on the constraint on " + ct.Zone + ".",
		},
		"a second pod could join the first": {
			unsafe: true, build: func(c *ct.Cluster) { c.Deployment("web", single, ct.Spread(ct.Hard, ct.MaxSkew(2))) },
			want: `unsafe web saves 0: Set replicas: 2\. Set maxSkew: 1 .*`,
		},
		"the rollout could take both pods to one zone": {
			unsafe: true, build: func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 1, "b": 1}, ct.Tolerates("")) },
			want: "unsafe web saves 0: Make the first toleration .* " + soft,
		},
		"a declared minimum": {build: func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Spread())
			c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, "3")
		}, want: `safe web saves 0: Set replicas: 5\.`},
		"an autoscaler has the last word": {build: func(c *ct.Cluster) {
			c.Deployment("web", single, ct.Spread())
			c.Autoscaler("web", 1)
		}, want: `safe web saves 0: Set minReplicas: 2 on the HorizontalPodAutoscaler web\.`},
		"room is all that it lacks": {
			build: func(c *ct.Cluster) { c.Deployment("web", oneEach, ct.Spread(), ct.Asks("5", "1Gi")) }, want: "add 1 in a\nadd 1 in b",
		},
		"a full cluster lacks room for the rollouts, and then for much more": {
			build: func(c *ct.Cluster) {
				c.Zones("abc", 6)
				for i := range 18 {
					at := ct.At{fmt.Sprint("a", i/3): 1, fmt.Sprint("b", i/3): 1, fmt.Sprint("c", i/3): 1}
					c.Deployment(fmt.Sprint("web-", i), at, ct.Spread(ct.Hard), ct.Asks("2600m", "1Gi"))
				}
			},
			want: "(add . in .\n){3}(safe web-.* Set nodeTaintsPolicy: Honor.*\n){18}",
		},
		"new nodes let a Pending pod run": {unsafe: true, build: func(c *ct.Cluster) {
			c.Deployment("api", oneEach, ct.Spread(), ct.Asks("5", "1Gi"))
			c.Deployment("web", ct.At{ct.Pending: 1}, ct.Asks("4", "1Gi"))
		}, want: "(add . in .\n)+unsafe web saves 0: Set replicas: 2. " + soft},
		"new nodes let a neighbour's only pod run": {build: func(c *ct.Cluster) {
			c.Deployment("api", oneEach, ct.Spread(), ct.Asks("5", "1Gi"))
			c.Deployment("web", piled)
			c.Namespace = "other"
			c.Deployment("neighbour", ct.At{ct.Pending: 1}, ct.Asks("4", "1Gi"))
		}, want: "(add . in .\n)+safe web saves 0: " + soft},
		"a neighbour would lose its room": {unsafe: true, build: func(c *ct.Cluster) {
			c.Deployment("web", single, ct.Asks("4", "1Gi"), ct.Priority(1))
			c.Namespace = "other"
			c.Deployment("neighbour", oneEach, ct.Asks("3", "1Gi"))
		}, want: "(add 1 in .\n)+unsafe web saves 0: Set replicas: 2. " + soft},
		"a neighbour that lacks room elsewhere is not its affair": {build: func(c *ct.Cluster) {
			c.Deployment("web", oneEach)
			c.Namespace = "other"
			c.Deployment("neighbour", oneEach, ct.Asks("5", "1Gi"))
		}},
	})
}

func TestAnUnsafeChangeIsWithheldUnlessAllowed(t *testing.T) {
	for name, tc := range map[string]scenario{
		"a singleton": {build: func(c *ct.Cluster) { c.Deployment("web", single) }, want: "Set replicas: 2. " + soft, down: 1},
		"a rule on the zone": {
			build: func(c *ct.Cluster) { c.Deployment("web", piled, ct.Selects(ct.Zone, "a")) }, want: "Take " + ct.Zone + " out of .*" + soft, down: 1,
		},
		"an anti-affinity": {build: func(c *ct.Cluster) {
			c.Deployment("web", oneEach, ct.Avoids(ct.Zone, "web"))
			deployment(c, "web").Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}, want: "Make the pod anti-affinity.*"},
		"a rollout that is an outage": {build: func(c *ct.Cluster) {
			c.Deployment("web", piled)
			deployment(c, "web").Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}, want: soft, down: 1},
	} {
		check(t, map[string]scenario{
			name: {false, tc.build, "withheld web", tc.down}, name + ", allowed": {true, tc.build, "unsafe web saves 0: " + tc.want, 0},
		})
	}
}

func TestWhatNoPatchMendsIsLeftWithWhatWould(t *testing.T) {
	left := func(want string, build func(*ct.Cluster)) scenario {
		return scenario{true, build, "left web saves 0: " + want + ".*", 1}
	}
	check(t, map[string]scenario{
		"disks": left("Disks hold", func(c *ct.Cluster) { c.PinAll(c.StatefulSet("web", piled), ct.Zone) }),
		"nodes in one zone": left("Only one zone has nodes", func(c *ct.Cluster) {
			c.Node("gpu", "a", ct.Labelled("gpu", "yes"))
			c.Deployment("web", ct.At{"gpu": 2}, ct.Selects("gpu", "yes"))
		}),
		"a claim that may not be shared": left("A second pod could not", func(c *ct.Cluster) { c.Deployment("web", single, ct.Claims("data")) }),
		"crashing pods": left("Some of its pods are not ready", func(c *ct.Cluster) {
			c.Deployment("web", single)
			c.Deployment("web", ct.At{"b": 2}, ct.Unready)
		}),
		"paused": left("It is paused", func(c *ct.Cluster) {
			c.Deployment("web", piled)
			deployment(c, "web").Spec.Paused = true
		}),
		"an operator's": left("Grafana/main would undo a patch.*"+strings.TrimSuffix(soft, `\.`), func(c *ct.Cluster) {
			c.Deployment("web", piled)
			deployment(c, "web").OwnerReferences = []metav1.OwnerReference{{Kind: "Grafana", Name: "main", Controller: new(true)}}
		}),
		"an add-on": left("The add-on manager would undo", func(c *ct.Cluster) {
			c.Deployment("web", piled)
			deployment(c, "web").Labels = map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"}
		}),
		"an autoscaler with a controller": left("ScaledObject/web would undo.*minReplicas: 2", func(c *ct.Cluster) {
			c.Deployment("web", single, ct.Spread())
			c.Autoscaler("web", 1).OwnerReferences = []metav1.OwnerReference{{Kind: "ScaledObject", Name: "web", Controller: new(true)}}
		}),
		"a kind that was not read": left("No patch is written for a Rollout", func(c *ct.Cluster) { c.Workload("argoproj.io/v1alpha1", "Rollout", "web", piled) }),
	})
}

func TestARootCauseComesFirstAndIsCreditedWithWhatItSaves(t *testing.T) {
	shop := func(c *ct.Cluster, rootIn string) {
		c.Deployment("web", ct.At{"a": 4})
		c.Deployment("api", oneEach)
		c.Deployment("cart", oneEach)
		c.Namespace = rootIn
	}
	dns := func(c *ct.Cluster) {
		shop(c, "kube-system")
		c.Deployment("kube-dns", ct.At{"b": 2})
		c.Service("kube-dns")
	}
	const web = "\nsafe web saves 0: " + soft
	check(t, map[string]scenario{
		"a webhook that blocks its own return": {build: func(c *ct.Cluster) {
			shop(c, "policy")
			c.Deployment("gate", piled)
			c.Webhook("gate")
		}, want: "safe gate saves 3: Add to .*" + web},
		"DNS": {build: dns, want: "safe kube-dns saves 3: Add to .*" + web},
		"DNS that is an add-on": {build: func(c *ct.Cluster) {
			dns(c)
			deployment(c, "kube-dns").Labels = map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"}
		}, want: web[1:] + "\nleft kube-dns saves 3: The add-on manager.*", down: 3},
		"a need on one disk": {build: func(c *ct.Cluster) {
			c.Deployment("api", oneEach)
			c.Annotate("Deployment", "api", catalog.NeedsAnnotation, "data/statefulset/db")
			c.Namespace = "data"
			c.PinAll(c.StatefulSet("db", single), ct.Zone)
		}, want: "left db saves 0: Disks hold.*\nleft api saves 0: It depends on data/db.*", down: 1},
	})
}

func TestNoChangeBreaksAQuota(t *testing.T) {
	for name, changes := range map[string][]func(*corev1.Pod){"more replicas": {ct.Spread()}, "with a new template": nil} {
		check(t, map[string]scenario{name: {unsafe: true, down: 1, build: func(c *ct.Cluster) {
			c.Deployment("web", single, changes...)
			c.Quota(corev1.ResourcePods, "1", "1")
		}, want: "left web saves 0: .*not safe.*ResourceQuota.*"}})
	}
}

func TestMoreReplicasLeaveLaterRolloutsAWay(t *testing.T) {
	for pods, want := range map[string]string{"3": "", "2": " Set maxSurge: 0 and maxUnavailable: 1.*"} {
		check(t, map[string]scenario{"a quota of " + pods: {unsafe: true, build: func(c *ct.Cluster) {
			c.Deployment("web", single, ct.Spread())
			c.Quota(corev1.ResourcePods, pods, "1")
		}, want: `unsafe web saves 0: Set replicas: 2\.` + want}})
		check(t, map[string]scenario{"with a new template, a quota of " + pods: {unsafe: true, build: func(c *ct.Cluster) {
			c.Deployment("web", single)
			c.Quota(corev1.ResourcePods, pods, "1")
		}, want: `unsafe web saves 0: Set replicas: 2\. ` + soft + want}})
	}
}

func TestAnAutoscalersMinimumCanBeTooFew(t *testing.T) {
	for least, want := range map[int32]string{1: "[2]", 2: "[]"} {
		c := ct.New()
		c.Zones("abc", 1)
		c.Deployment("web", oneEach, ct.Spread())
		c.Autoscaler("web", least)
		c.Settle()
		var got []int
		for _, w := range survival.Find(inputOf(c.Store().Snapshot(), false)).TooFew {
			got = append(got, w.Replicas)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("with a minimum of %d: got %v, want %s", least, got, want)
		}
	}
}

func TestAutoscalersMinimumsCanBeTooFewTogether(t *testing.T) {
	for least, want := range map[int32]int{2: 2, 3: 0} {
		c := ct.New()
		c.Zones("abc", 1)
		for _, name := range []string{"web", "api"} {
			c.Deployment(name, oneEach, ct.Spread(), ct.Label("tier", "front"))
			c.Autoscaler(name, least)
		}
		budget := c.Budget("web", "1", 6)
		budget.Spec.Selector.MatchLabels, budget.Annotations = map[string]string{"tier": "front"}, map[string]string{catalog.MinReadyAnnotation: "4"}
		c.Settle()
		if got := survival.Find(inputOf(c.Store().Snapshot(), false)).TooFew; len(got) != want {
			t.Errorf("with minimums of %d: got %v", least, got)
		}
	}
}

func TestNewNodesAreHeldAgainstTheirPoolsLimit(t *testing.T) {
	for limit, want := range map[string]corev1.ResourceName{"24": "cpu", "1000": ""} {
		c := ct.New()
		c.Zones("abc", 1, ct.InNodePool("default"))
		c.NodePool("default").Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(limit)}
		c.Deployment("web", ct.At{"a": 3, "b": 3, "c": 3}, ct.Spread(), ct.Asks("2", "1Gi"))
		c.Settle()
		if nodes := survival.Find(inputOf(c.Store().Snapshot(), false)).Nodes; len(nodes) == 0 || nodes[0].Exceeds != want {
			t.Errorf("under a limit of %s: got %+v", limit, nodes)
		}
	}
}

func TestOnlyTheChangeThatHarmsANeighbourIsRefused(t *testing.T) {
	check(t, map[string]scenario{"an anti-affinity": {unsafe: true, down: 1, build: func(c *ct.Cluster) {
		c.Deployment("web", piled)
		// With a pod of api in b or c, the loss of the other leaves the neighbour nowhere to go.
		c.Deployment("api", single)
		c.Deployment("neighbour", ct.At{"b": 1, "c": 1}, ct.Avoids(ct.Zone, "api"))
		deployment(c, "neighbour").Spec.Paused = true
	}, want: "safe web saves 0: " + soft + "\nleft api saves 0: .*not safe.*"}})
}

// Karpenter takes idle nodes away, and adds none under a hard constraint.
func TestNewNodesAreNoGroundForAHardConstraintOnKarpenter(t *testing.T) {
	check(t, map[string]scenario{"a full pool": {build: func(c *ct.Cluster) {
		for _, node := range c.Objects {
			node.GetLabels()[catalog.KarpenterPoolLabel] = "default"
		}
		c.Deployment("web", ct.At{"a": 3, "b": 3, "c": 3}, ct.Spread(ct.Hard), ct.Asks("2", "1Gi"))
	}, want: "(add 1 in .\n)+safe web saves 0: Set whenUnsatisfiable: ScheduleAnyway.*"}})
}

func randomCluster(seed uint64) *ct.Cluster {
	dice, c := rand.New(rand.NewPCG(seed, 7)), ct.New()
	c.Zones("abc", 2)
	for i := range 6 {
		name := fmt.Sprint("w", i)
		shapes := []func(*corev1.Pod){
			func(*corev1.Pod) {}, ct.Spread(), ct.Spread(ct.Hard, ct.MaxSkew(2)), ct.Spread(ct.Hard), ct.Priority(1), ct.Avoids(ct.Host, name), prefersA,
			ct.Spread(ct.Hard, ct.HonorTaints, ct.MinDomains(3)), ct.Tolerates(corev1.TaintNodeUnreachable),
		}
		at := []ct.At{single, {"b": 1}, {"c": 2}, {"b": 2}, oneEach, {"a": 2, "b": 1, "c": 1}}[dice.IntN(6)]
		c.Deployment(name, at, shapes[dice.IntN(len(shapes))], ct.Asks(fmt.Sprint(300+200*dice.IntN(6), "m"), "1Gi"))
	}
	c.Settle()
	return c
}

func TestEachChangeIsNeededAndNoneHarms(t *testing.T) {
	changed := 0
	for seed := range uint64(12) {
		in := inputOf(randomCluster(seed).Store().Snapshot(), true)
		plan := survival.Find(in)
		var like []*model.Node
		for _, nodes := range plan.Nodes {
			node := in.Snapshot.Nodes[slices.IndexFunc(in.Snapshot.Nodes, func(n *model.Node) bool { return n.Name == nodes.Like })]
			like = append(like, slices.Repeat([]*model.Node{node}, nodes.Count)...)
		}
		var all []fix.Change
		for _, change := range plan.Changes {
			all = append(all, change.Change)
		}
		patched := fix.NewEvaluator(in.Snapshot, in.Options, in.Today).EvaluateTogether(like, all, 100).After
		if again := survival.Find(inputOf(patched, true)); len(again.Changes) > 0 {
			t.Errorf("seed %d: after\n%sit goes on to propose\n%s", seed, told(plan), told(again))
		}
		// harmed plays all the changes but one, with luck that the search has not seen.
		harmed := func(without int) (down, notRecovered int) {
			changes := all
			if without >= 0 {
				changes = slices.Delete(slices.Clone(all), without, without+1)
			}
			outcomes := fix.NewEvaluator(in.Snapshot, in.Options, in.Today).EvaluateTogether(like, changes, 100).Outcomes
			for i := range in.Chosen {
				if slices.ContainsFunc(outcomes, func(o *forecast.Outcome) bool { return o.Workloads[i].Impact == catalog.ImpactDown }) {
					down++
				}
				if slices.ContainsFunc(outcomes, func(o *forecast.Outcome) bool { return o.Workloads[i].ReadyAtWorst < o.Workloads[i].Ready }) {
					notRecovered++
				}
			}
			return down, notRecovered
		}
		down, notRecovered := harmed(-1)
		if down > plan.After.Down || notRecovered > plan.After.NotRecovered+plan.After.NotCertain {
			t.Errorf("seed %d: %d are down and %d do not recover, against %+v with\n%s", seed, down, notRecovered, plan.After, told(plan))
		}
		for i, change := range plan.Changes {
			if d, n := harmed(i); d <= down && n <= notRecovered {
				t.Errorf("seed %d: %s does as well with no change, in\n%s", seed, change.Workload.Name, told(plan))
			}
		}
		if again := survival.Find(in); told(again) != told(plan) {
			t.Errorf("seed %d: a second search gives\n%s\nand the first\n%s", seed, told(again), told(plan))
		}
		changed += len(plan.Changes)
	}
	if changed < 24 {
		t.Errorf("only %d changes were proposed", changed)
	}
}

// On a real control plane, a Pending pod of web took the room of store's pod while that was being replaced, and store stalled.
func TestARolloutCanLoseItsRoomToAnother(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 2)
	everyNode := ct.At{"a": 2, "b": 2, "c": 2}
	for i, pod := range c.StatefulSet("store", everyNode, ct.Asks("1600m", "1Gi"), ct.HostPort(8080)) {
		pod.Name = fmt.Sprint("store-", i)
	}
	c.Deployment("web", everyNode, ct.Asks("2400m", "1Gi"), ct.Avoids(ct.Host, "web"))
	c.Settle()
	in := inputOf(c.Store().Snapshot(), true)
	evaluator := fix.NewEvaluator(in.Snapshot, in.Options, in.Today)
	constraint := fix.AddConstraint{MaxSkew: 1, TopologyKey: ct.Zone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: ct.Selector("app", "store")}
	store := fix.Change{Workload: in.Chosen[0].Workload, Edits: []fix.Edit{constraint}}
	web := fix.Change{Workload: in.Chosen[1].Workload, Edits: []fix.Edit{fix.PreferAffinity{Key: ct.Host, Anti: true}}}
	stalls := func(changes ...fix.Change) (trials int) {
		for luck := range 24 {
			if evaluator.EvaluateTogether(nil, changes, luck).Results[0].Objection.Code == fix.RolloutMayStall {
				trials++
			}
		}
		return trials
	}
	if alone, together := stalls(store), stalls(store, web); alone > 0 || together == 0 {
		t.Errorf("store stalls in %d trials alone, and in %d beside web", alone, together)
	}
}
