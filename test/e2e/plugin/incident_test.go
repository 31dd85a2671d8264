package plugin_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	// passCap is 20% of the namespace: the fleet's 100 pods and five bystanders of six.
	passCap = 26
	// fewPods is how far from even the fleet may end.
	fewPods = 3
	passGap = 10 * time.Second
)

// One incident serves several claims, because a drain is the slow part.
func TestPlanMendsAnIncidentThatDrillRecords(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.CreateFleet(0.1, byRevision)
	createBystanders(cluster)
	reader := cluster.NewUser("reader", readRules()...)
	exporter := cluster.StartExporter()
	peakPending := watchPending(t, cluster)

	start(t, reader.Kubeconfig, "check", "-n", shop, "web", "api", "worker", "--wait", "--tolerance=1").exits(0)
	before := fleetSkews(cluster)
	recordPath := filepath.Join(t.TempDir(), "drill.json")
	drilling := startDrill(t, reader.Kubeconfig, "-n", shop, "web", "api", "worker", "--record", recordPath,
		"--policy", lab.WriteFile(t, "caps.yaml", lab.SpreadPolicy(passCap)),
		fmt.Sprint("--tolerance=", fewPods-1), "--settle=10s", "--pass-gap", passGap.String())
	drilling.says("Waiting for a zone to go down")

	cluster.Drain(lab.ZoneC)
	drilling.says("Down: zone-c")
	drained, worst := cluster.EvictionsByWorkload(shop), fleetSkews(cluster)
	t.Run("while the zone is cordoned, plan says not yet", func(t *testing.T) {
		got := verdicts(t, reader.Kubeconfig, "-n", shop, "web", "api", "worker")
		lab.Must(t, lab.Equal("verdicts", got, map[string]string{
			"web": "not_yet domain_down", "api": "not_yet domain_down", "worker": "not_yet domain_down",
		}))
		lab.Must(t, contains(start(t, reader.Kubeconfig, "explain", "-n", shop, "deploy/web").exits(0), "7 nodes cordoned"))
		start(t, reader.Kubeconfig, "check", "-n", shop).exits(1)
		sameFigures(t, cluster.For(t), exporter.For(t), reader.Kubeconfig)
	})

	cluster.Uncordon(lab.ZoneC)
	drilling.says("Back: zone-c")
	t.Run("the plugin and the exporter give the same figures", func(t *testing.T) {
		sameFigures(t, cluster.For(t), exporter.For(t), reader.Kubeconfig)
	})
	lab.Must(t, lab.Equal("verdicts", verdicts(t, reader.Kubeconfig, "-n", shop), map[string]string{
		"web": "rebalance ready", "api": "rebalance ready", "worker": "rebalance ready",
		"web-canary": "leave_alone do_not_disrupt", "ledger": "leave_alone do_not_disrupt", "cache": "leave_alone stateful",
		"bare": "not_yet pdb_missing", "idle": "not_yet hpa_at_minimum",
	}))
	estimate := decode[plan.Plan](t, start(t, reader.Kubeconfig, "plan", "-n", shop, "-o", "json").exits(0)).Estimate
	lab.Must(t, errors.Join(lab.Equal("cap", estimate.Cap, passCap), lab.Equal("floor", estimate.MinMoves, 16+10+6)))
	policy := start(t, reader.Kubeconfig, "plan", "-n", shop, "-o", "policy").exits(0)
	t.Run("the chart makes the same policy of the generated values", func(t *testing.T) {
		installsSuspended(t, start(t, reader.Kubeconfig, "plan", "-n", shop, "-o", "values").exits(0), policy)
	})
	start(t, reader.Kubeconfig, "plan", "-n", shop, "--policy", lab.WriteFile(t, "policy.yaml", policy)).exits(0)

	var passes []int
	for slices.Max(slices.Collect(maps.Values(fleetSkews(cluster)))) > fewPods {
		if len(passes) == 12 {
			t.Fatalf("passes of %v left skews of %v", passes, fleetSkews(cluster))
		}
		if len(passes) > 0 {
			// Every pass here has the same instance, so only this pause parts them.
			time.Sleep(passGap + 3*time.Second)
		}
		passes = append(passes, cluster.Deschedule(policy))
	}
	t.Logf("plan estimated %+v; passes of %v left skews of %v", estimate, passes, fleetSkews(cluster))
	t.Run("the generated policy evicts nothing that plan excluded", func(t *testing.T) {
		lab.Must(t, lab.Equal("evicted workloads", slices.Sorted(maps.Keys(evictedByDescheduler(cluster))), []string{"shop/api", "shop/web", "shop/worker"}))
	})

	t.Logf("the drill printed:\n%s\nand on standard error:\n%s", drilling.exits(0), drilling.Log())
	t.Run("the drill's record agrees with the audit log", func(t *testing.T) {
		record, after, mended := readRecord(t, recordPath), fleetSkews(cluster), evictedByDescheduler(cluster)
		var recorded []int
		for i, pass := range record.Passes {
			recorded = append(recorded, pass.Evictions)
			lab.Must(t, lab.Equal(fmt.Sprint("pass ", i+1, " hit the cap"), len(pass.CapsHit) > 0, pass.Evictions == passCap))
		}
		lab.Must(t, errors.Join(
			lab.Equal("evictions", record.Evictions.Total, sum(cluster.EvictionsByWorkload(shop))),
			lab.Equal("evictions by the drain", record.Evictions.Drain, sum(drained)),
			lab.Equal("passes", recorded, slices.DeleteFunc(passes, func(n int) bool { return n == 0 })),
			lab.Equal("floor", record.Floor, estimate.MinMoves),
			lab.Equal("the first pass's floor", record.Passes[0].Floor, estimate.MinMoves),
			lab.Equal("peak of Pending pods", record.PeakPending, peakPending()),
			lab.Equal("pods were Pending", record.PeakPending > 0, true),
			lab.Equal("workloads", len(record.Workloads), 3),
		))
		for _, w := range record.Workloads {
			lab.Must(t, errors.Join(
				lab.Equal(w.Name+"'s skew before and after", []int{w.SkewBefore, *w.SkewAfter}, []int{before[w.Name], after[w.Name]}),
				lab.Equal(w.Name+"'s worst skew is at least that of the drain", w.SkewWorst >= worst[w.Name], true),
				lab.Equal(w.Name+"'s evictions", []int{w.Evictions.Drain, w.Evictions.InPasses}, []int{drained[w.Name], mended["shop/"+w.Name]}),
			))
		}
	})

	t.Run("the written PDB is accepted, and lifts the verdict", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Apply(start(t, reader.Kubeconfig, "plan", "-n", shop, "-o", "pdbs").exits(0))
		lab.Eventually(t, "bare may be rebalanced", func() error {
			return lab.Equal("verdict", verdicts(t, reader.Kubeconfig, "-n", shop, "bare")["bare"], "rebalance ready")
		})
	})

	t.Run("a policy without the plan's limits does evict the bystanders", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Deschedule(lab.SpreadPolicy(100))
		for _, name := range []string{"shop/web-canary", "shop/ledger", "shop/cache", "shop/bare", "shop/idle", "other/web"} {
			lab.Must(t, lab.Equal(name+" was evicted", evictedByDescheduler(cluster)[name] > 0, true))
		}
	})

	t.Run("the plugin only reads", func(t *testing.T) {
		verbs := map[string]bool{}
		for _, request := range cluster.For(t).Requests(reader) {
			verbs[request.Verb] = true
		}
		delete(verbs, "list")
		lab.Must(t, lab.Equal("verbs", verbs, map[string]bool{"get": true, "watch": true}))
	})
}

func byRevision(d *appsv1.Deployment) {
	d.Spec.Template.Spec.TopologySpreadConstraints[0].MatchLabelKeys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
}

// createBystanders adds workloads that drift with the fleet and must not be evicted.
// A policy for the namespace, or for the label app=web, would evict them.
func createBystanders(cluster *lab.Cluster) {
	// The second annotation takes a pod past every filter of the descheduler's evictor.
	tempting := map[string]string{"karpenter.sh/do-not-disrupt": "true", "descheduler.alpha.kubernetes.io/evict": "true"}
	canary, ledger := lab.Deployment(shop, "web", 6), lab.Deployment(shop, "ledger", 6)
	canary.Name, canary.Spec.Template.Labels["track"], canary.Spec.Selector.MatchLabels["track"] = "web-canary", "canary", "canary"
	canary.Spec.Template.Annotations, ledger.Spec.Template.Annotations = tempting, tempting
	byRevision(canary)
	cluster.CreateNamespace("other")
	cluster.Create(
		canary,
		ledger, lab.Budget(shop, "ledger", "3"),
		// A budget can take two minutes to forget an evicted pod whose name has come back, so this has none.
		lab.StatefulSet(shop, "cache", 6),
		lab.Deployment(shop, "bare", 6),
		lab.Deployment(shop, "idle", 6), lab.Budget(shop, "idle", "3"),
		&autoscalingv2.HorizontalPodAutoscaler{
			ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "idle"},
			Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
				ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "idle"},
				MinReplicas:    new(int32(6)), MaxReplicas: 12,
			},
		},
		lab.Deployment("other", "web", 6), lab.Budget("other", "web", "3"),
	)
	cluster.Settle()
}

// fleetSkews counts from the API, and leaves the canary out of web.
func fleetSkews(cluster *lab.Cluster) map[string]int {
	skews := map[string]int{}
	for name := range lab.Fleet(1) {
		skews[name] = skew(cluster.PodsByZone(shop, name+",!track"))
	}
	return skews
}

// watchPending keeps its own peak of the namespace's Pending pods.
func watchPending(t *testing.T, cluster *lab.Cluster) (peak func() int) {
	var mu sync.Mutex
	now, most := 0, 0
	pending := func(object any) int {
		if pod, ok := object.(*corev1.Pod); ok && pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil {
			return 1
		}
		return 0
	}
	change := func(before, after any) {
		mu.Lock()
		defer mu.Unlock()
		now += pending(after) - pending(before)
		most = max(most, now)
	}
	factory := informers.NewSharedInformerFactoryWithOptions(cluster.Client, 0, informers.WithNamespace(shop))
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { change(nil, pod) }, UpdateFunc: change, DeleteFunc: func(pod any) { change(pod, nil) },
	})
	lab.Must(t, err)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return most
	}
}

func readRecord(t *testing.T, path string) *drill.Record {
	t.Helper()
	file, err := os.Open(path)
	lab.Must(t, err)
	defer file.Close()
	record, err := drill.Read(file)
	lab.Must(t, err)
	return record
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
