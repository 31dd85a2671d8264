package forecast

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/view/fixes"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

var fixCells = flag.Uint64("fix-cells", 3, "how many random clusters to fix")

// fragileCell is a random cell with some of the faults that fix is for. Each loses another zone.
func fragileCell(seed uint64) *cell {
	c, dice := randomCell(seed*uint64(len(catalog.Modes()))), rand.New(rand.NewPCG(seed, 5))
	c.mode, c.lost = unreachable, nil
	for _, object := range c.rounds[groundwork] {
		if o := object.(metav1.Object); o.GetLabels()[ct.Zone] == string("abc"[seed%3]) {
			c.lost = append(c.lost, o.GetName())
		}
	}
	small := cpu("200m")
	faults := []func(){
		func() { c.deployment(early, "single", 1, small) },
		func() { c.deployment(early, "piled", 2, small, startsInA) },
		func() { c.deployment(early, "pinned", 2, small, inZone("b"), ct.Spread()) },
		func() { c.deployment(early, "strict", 3, small, ct.Spread(ct.Hard)) },
		func() {
			c.deployment(early, "needy", 3, small, ct.Spread())
			c.rounds[early][len(c.rounds[early])-1].(metav1.Object).SetAnnotations(map[string]string{catalog.MinReadyAnnotation: "3"})
		},
		func() {
			c.deployment(early, "scaled", 1, small)
			c.add(early, &autoscalingv2.HorizontalPodAutoscaler{
				ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "scaled"},
				Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
					ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "scaled"}, MaxReplicas: 5,
				},
			})
		},
	}
	for _, i := range dice.Perm(len(faults))[:3] {
		faults[i]()
	}
	return c
}

func TestFixedClustersEndNoWorseThanPromised(t *testing.T) {
	w := &world{t: t, plugin: lab.Build(t, "kubectl-spread")}
	for i := range *fixCells {
		w.cells = append(w.cells, fragileCell(*firstSeed+i))
	}
	// The scheduler can miss the event that frees a Pending pod, and would try again only after five minutes.
	w.Cluster = lab.Start(t, lab.Options{OwnKubelets: true, SchedulerFlags: []string{"--pod-max-in-unschedulable-pods-duration=5s"}})
	w.kubelets = w.StartKubelets()
	w.build()
	w.awaitRest("the cells are built", false)

	overlay, plans, dumps := t.TempDir(), map[*cell]*fixes.Report{}, w.dumps()
	for _, c := range w.cells {
		plans[c] = w.fix(dumps[c], "--output-dir", filepath.Join(overlay, c.name))
	}
	for c, plan := range plans {
		for _, nodes := range plan.Nodes {
			for range nodes.Count {
				node := c.newNode(nodes.Zone, "")
				// The whole zone is lost, its new nodes too.
				if w.Create(node); len(c.lost) > 0 && strings.HasPrefix(c.lost[0], c.name+"-"+nodes.Zone) {
					c.lost = append(c.lost, node.Name)
				}
			}
		}
	}
	w.awaitNodes()
	w.Kubectl("replace", "-f", lab.WriteFile(t, "patched.yaml", w.kustomize(overlay)))
	w.awaitRest("the changes have rolled out", false, func() error { return w.rolledOut(plans) })

	dumps = w.dumps()
	ready, changes, nodes := map[*cell]map[string]map[string]int{}, 0, 0
	for _, c := range w.cells {
		ready[c], changes, nodes = w.readyByZone(c), changes+len(plans[c].Changes), nodes+plans[c].After.Nodes
		if again := w.fix(dumps[c]); len(again.Changes) > 0 {
			t.Errorf("%s: on the patched cluster, fix proposes for %s: %s It had left %+v", c.name, again.Changes[0].Name, again.Changes[0].Sentence, plans[c].Left)
		} else if again.After.Nodes > 0 {
			t.Errorf("%s: on the patched cluster, fix asks for the nodes %+v", c.name, again.Nodes)
		}
	}
	for _, c := range w.cells {
		w.takeAway(c)
	}
	w.awaitRest("the zones are lost", false)

	var before, promised, seen [3]int
	for _, c := range w.cells {
		plan, got := plans[c], w.checkEnding(c, plans[c], ready[c])
		for i := range got {
			before[i] += []int{plan.Before.Down, plan.Before.BelowMinimum, plan.Before.NotRecovered}[i]
			promised[i] += []int{plan.After.Down, plan.After.BelowMinimum, plan.After.NotRecovered}[i]
			seen[i] += got[i]
		}
	}
	t.Logf("%d clusters, %d patches, %d nodes. Down, below minimum and not recovered: %v before, %v promised, %v seen",
		len(w.cells), changes, nodes, before, promised, seen)
	if changes < len(w.cells) || promised[0] >= before[0] {
		t.Error("fix mended too little for this to show anything")
	}
}

// dumps saves each cell as the cluster that it stands for.
func (w *world) dumps() map[*cell]string {
	var all unstructured.UnstructuredList
	// Five seconds stand for five minutes here. Patches say 300, and the forecast must not take those pods to leave later than the rest.
	inMinutes := regexp.MustCompile(`("tolerationSeconds": *)5\b`).ReplaceAllString(w.Dump("json"), "${1}300")
	lab.Must(w.t, all.UnmarshalJSON([]byte(inMinutes)))
	paths := map[*cell]string{}
	for _, c := range w.cells {
		own := all
		own.Items = slices.DeleteFunc(slices.Clone(all.Items), func(o unstructured.Unstructured) bool {
			return o.GetNamespace() != c.name && !strings.HasPrefix(o.GetName()+"-", c.name+"-") && o.GetKind() != "PriorityClass"
		})
		text, err := own.MarshalJSON()
		lab.Must(w.t, err)
		paths[c] = lab.WriteFile(w.t, c.name+".json", string(text))
	}
	return paths
}

func (w *world) fix(dump string, args ...string) *fixes.Report {
	w.t.Helper()
	args = append([]string{"fix", "-f", dump, "--unsafe", "-o", "json"}, args...)
	var report fixes.Report
	lab.Must(w.t, json.Unmarshal([]byte(lab.Run(w.t, exec.Command(w.plugin, args...))), &report))
	return &report
}

// kustomize lays each cell's Component over the manifests that its workloads were made from.
func (w *world) kustomize(overlay string) string {
	var base []byte
	kustomization := "resources: [base.yaml]\ncomponents:\n"
	for _, c := range w.cells {
		kustomization += "- " + c.name + "\n"
		for _, object := range slices.Concat(c.rounds[early], c.rounds[late]) {
			kinds, _, err := scheme.Scheme.ObjectKinds(object)
			lab.Must(w.t, err)
			if kinds[0].Group == appsv1.GroupName || kinds[0].Group == autoscalingv2.GroupName {
				object.GetObjectKind().SetGroupVersionKind(kinds[0])
				text, err := json.Marshal(object)
				lab.Must(w.t, err)
				base = fmt.Appendf(base, "---\n%s\n", text)
			}
		}
	}
	lab.Must(w.t, os.WriteFile(filepath.Join(overlay, "base.yaml"), base, 0o600))
	lab.Must(w.t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(kustomization), 0o600))
	// As for every pod here, five seconds stand for five minutes.
	return strings.ReplaceAll(w.Kubectl("kustomize", overlay), "tolerationSeconds: 300", "tolerationSeconds: 5")
}

// rolledOut says which changed workload does not yet have just the ready pods that its patches ask for.
func (w *world) rolledOut(plans map[*cell]*fixes.Report) error {
	var faults []error
	for c, plan := range plans {
		for _, change := range plan.Changes {
			var patch struct {
				Spec struct{ Replicas, MinReplicas int }
			}
			lab.Must(w.t, json.Unmarshal(change.Patch, &patch))
			c.replicas[change.Name] = max(c.replicas[change.Name], patch.Spec.Replicas, patch.Spec.MinReplicas)
			revisions := map[string]bool{}
			for _, pod := range w.kubelets.Pods(c.name) {
				if pod.Labels["app"] == change.Name {
					revisions[pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]+pod.Labels[appsv1.ControllerRevisionHashLabelKey]] = true
				}
			}
			ready, _ := w.observed(c, change.Name)
			faults = append(faults, lab.Equal(c.name+"/"+change.Name+": ready pods and revisions", [2]int{ready, len(revisions)}, [2]int{c.replicas[change.Name], 1}))
		}
	}
	return errors.Join(faults...)
}

// readyByZone counts each workload's ready pods in each zone, and in all under the empty name.
func (w *world) readyByZone(c *cell) map[string]map[string]int {
	ready := map[string]map[string]int{}
	for _, pod := range w.kubelets.Pods(c.name) {
		if name := pod.Labels["app"]; lab.PodReady(pod) && pod.DeletionTimestamp == nil {
			if ready[name] == nil {
				ready[name] = map[string]int{}
			}
			ready[name][strings.TrimPrefix(pod.Spec.NodeName, c.name+"-")[:1]]++
			ready[name][""]++
		}
	}
	return ready
}

// checkEnding counts the workloads that are down, below their minimum and not recovered. Where its pods were shows the first
// two for every zone, and the zone that was lost shows the last. The plan must have named each, or have counted it as not certain.
func (w *world) checkEnding(c *cell, plan *fixes.Report, before map[string]map[string]int) (seen [3]int) {
	uncertain := plan.After.NotCertain
	for name, zones := range before {
		after, _ := w.observed(c, name)
		left := zones[""] - max(zones["a"], zones["b"], zones["c"], zones["d"])
		conditions := []string{string(catalog.ImpactDown), string(catalog.ImpactBelowMinimum), catalog.NotRecovered}
		for i, holds := range []bool{left == 0, name == "needy" && left < 3, after < zones[""]} {
			if !holds {
				continue
			}
			seen[i]++
			switch {
			case slices.ContainsFunc(plan.Left, func(l fixes.Left) bool { return l.Name == name && slices.Contains(l.Conditions, conditions[i]) }):
			case conditions[i] == catalog.NotRecovered && uncertain > 0:
				uncertain--
			default:
				w.t.Errorf("%s/%s is %s, with %d ready after %v. The plan was %+v, leaving %+v", c.name, name, conditions[i], after, zones, plan.After, plan.Left)
			}
		}
	}
	return seen
}
