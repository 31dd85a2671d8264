// Package oracle holds the analysis and placement against the scheduler's own plugins.
package oracle

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/parallelize"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// handle is the little of a scheduler that the plugin uses.
type handle struct {
	fwk.Handle
	snapshot *cache.Snapshot
}

func (h handle) SnapshotSharedLister() fwk.SharedLister { return h.snapshot }
func (h handle) Parallelizer() fwk.Parallelizer         { return parallelize.NewParallelizer(1) }

// askScheduler finds a constraint's skew from Filter's verdicts alone: the fullest
// domain takes one more pod exactly when maxSkew is above the skew.
func askScheduler(t *testing.T, snapshot *cache.Snapshot, subject *corev1.Pod, key string) (skew, domains int) {
	made, err := podtopologyspread.New(t.Context(), &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting}, handle{snapshot: snapshot},
		feature.Features{
			EnableNodeInclusionPolicyInPodTopologySpread: true, EnableMatchLabelKeysInPodTopologySpread: true,
			EnableTaintTolerationComparisonOperators: true,
		})
	if err != nil {
		t.Fatal(err)
	}
	plugin := made.(*podtopologyspread.PodTopologySpread)
	nodes, _ := snapshot.NodeInfos().List()

	pod := subject.DeepCopy()
	constraints := slices.DeleteFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	pod.Spec.TopologySpreadConstraints = constraints
	for i := range constraints {
		constraints[i].MaxSkew = math.MaxInt32
	}
	asked := slices.IndexFunc(constraints, func(c corev1.TopologySpreadConstraint) bool { return c.TopologyKey == key })
	for ; ; skew++ {
		constraints[asked].MaxSkew = int32(skew + 1)
		state := framework.NewCycleState()
		if _, status := plugin.PreFilter(t.Context(), state, pod, nodes); !status.IsSuccess() {
			t.Fatal(status)
		}
		if !slices.ContainsFunc(nodes, func(node fwk.NodeInfo) bool {
			return plugin.Filter(t.Context(), state, pod, node).Code() == fwk.Unschedulable
		}) {
			counts, _ := state.Read("PreFilter" + podtopologyspread.Name)
			return skew, reflect.ValueOf(counts).Elem().FieldByName("TpValueToMatchNum").Index(asked).Len()
		}
	}
}

func TestSchedulerSkewEqualsTheSchedulers(t *testing.T) {
	metrics.Register()
	// The scheduler logs each taint that Gt cannot parse.
	klog.SetLogger(logr.Discard())
	var compared, skewed int
	for seed := range uint64(3000) {
		d := dice{rand.New(rand.NewPCG(seed, 7))}
		nodes, subject := d.nodes(), d.subject()
		neighbours := d.neighbours(nodes)

		var converter model.Converter
		store := model.NewStore()
		for _, node := range nodes {
			store.Replace(nil, converter.Convert(node))
		}
		for _, pod := range append(neighbours, subject) {
			store.Replace(nil, converter.Convert(pod))
		}
		snapshot := store.Snapshot()
		workload := spread.Analyze(snapshot, spread.Options{}).Workloads[0]
		checkAffinity(t, seed, subject, nodes, placement.NewNodes(snapshot.Nodes, nil).Fits(workload.Pods[0].Template.Rules))

		for _, c := range workload.Constraints {
			if !c.Hard {
				continue
			}
			skew, domains := askScheduler(t, cache.NewSnapshot(neighbours, nodes), subject, c.TopologyKey)
			if c.SchedulerSkew != skew || c.SchedulerDomains != domains {
				t.Fatalf("seed %d, key %s: skew %d over %d domains, but the scheduler has %d over %d",
					seed, c.TopologyKey, c.SchedulerSkew, c.SchedulerDomains, skew, domains)
			}
			if compared++; skew > 0 {
				skewed++
			}
		}
	}
	t.Logf("%d constraints compared, %d of them skewed", compared, skewed)
	if skewed < compared/4 {
		t.Error("too few random clusters have any skew for the comparison to mean much")
	}
}

func checkAffinity(t *testing.T, seed uint64, pod *corev1.Pod, nodes []*corev1.Node, fits []placement.Fit) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, fit := range fits {
		node := nodes[slices.IndexFunc(nodes, func(n *corev1.Node) bool { return n.Name == fit.Node.Name })]
		if want, _ := affinity.Match(node); want != (!fit.UnmetAffinity && len(fit.UnmetSelector) == 0) {
			t.Fatalf("seed %d, node %s: the scheduler's match is %v, but the fit is %+v", seed, node.Name, want, fit)
		}
	}
}
