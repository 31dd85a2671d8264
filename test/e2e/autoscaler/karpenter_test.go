// Package autoscaler asks whatif what Karpenter would make of a zone's loss, then takes the zone from the real one, and compares.
package autoscaler

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

var (
	randomCells = flag.Uint64("cells", 4, "how many random clusters to run")
	firstSeed   = flag.Uint64("seed", 0, "the seed of the first")
)

// scripts have six pods that fill a node in each zone. Each remedy that whatif prints has a twin here that has taken it.
var scripts = []struct {
	name       string
	headroom   int
	constraint change
	after      int
	verdict    catalog.ScaleUp
}{
	{"soft", unlimited, ct.Spread(), 6, catalog.ScaleUpPossible},
	{"honor", unlimited, ct.Spread(ct.Hard, ct.HonorTaints), 4, catalog.ScaleUpBlocked},
	{"at-limit", 0, ct.Spread(), 4, catalog.ScaleUpBlocked},
	{"limit-raised", 4, ct.Spread(), 6, catalog.ScaleUpPossible},
}

type world struct {
	*lab.Cluster
	t         *testing.T
	kubelets  *lab.Kubelets
	karpenter *lab.Process
	cells     []*cell
}

func TestKarpenterBearsTheForecastOut(t *testing.T) {
	plugin, w := lab.Build(t, "kubectl-spread"), &world{t: t}
	for _, s := range scripts {
		w.cells = append(w.cells, newCell(s.name, pool{machines: "m-4", headroom: s.headroom}).deployment("web", 6, 1500, s.constraint))
	}
	for i := range *randomCells {
		w.cells = append(w.cells, randomCell(*firstSeed+i))
	}
	w.Cluster = lab.Start(t, lab.Options{OwnKubelets: true})
	w.kubelets = w.StartKubelets()
	w.karpenter = w.StartKarpenter(4, 8)
	w.build()

	// The forecast is made from a dump, so that it can run while the zone goes.
	var printed strings.Builder
	cmd := exec.Command(plugin, "whatif", "-A", "--lose", lab.ZoneA, "-o", "json", "-f", lab.WriteFile(t, "cluster.json", w.Dump("json")),
		"-f", lab.WriteFile(t, "nodepools.yaml", w.Kubectl(strings.Fields(dump.NodePoolsCommand)[1:]...)))
	cmd.Stdout = &printed
	forecast := lab.StartCommand(t, cmd)
	live := lab.Run(t, exec.Command(plugin, "whatif", "-n", "soft", "--lose", lab.ZoneA, "-o", "json", "--kubeconfig", w.Kubeconfig))
	if !strings.Contains(live, `"readyAfterScaleUp": 6`) {
		t.Errorf("from the live cluster, the forecast is %s", live)
	}

	w.Kubectl("annotate", "nodepools", "--all", lab.LostZoneAnnotation+"="+lab.ZoneA)
	for _, node := range w.Nodes(lab.ZoneA) {
		w.kubelets.Silence(node.Name)
	}
	w.awaitRest("the loss has played out", quietAfterLoss, false)
	forecast.Succeed()
	var report whatif.Report
	lab.Must(t, json.Unmarshal([]byte(printed.String()), &report))
	w.checkScripts(report.Scenarios[0])
	w.compare(report.Scenarios[0])
}

// build has Karpenter make the nodes, and then limits each pool to those and its headroom.
func (w *world) build() {
	var manifests string
	for _, c := range w.cells {
		manifests += c.manifests()
	}
	w.Apply(manifests)
	w.Kubectl("wait", "nodepools", "--all", "--for=condition=Ready", "--timeout="+lab.Patience.String())
	for _, c := range w.cells {
		w.Create(c.objects...)
	}
	w.awaitRest("the cells are built", quietAfterBuild, true)
	cpus := map[string]int{}
	for _, node := range w.nodes() {
		cpus[node.Labels[catalog.KarpenterPoolLabel]] += int(node.Status.Capacity.Cpu().Value())
	}
	for _, c := range w.cells {
		for _, p := range c.pools {
			if p.headroom != unlimited {
				patch := fmt.Sprintf(`{"spec": {"limits": {"cpu": %d}}}`, cpus[p.name]+p.headroom)
				lab.Must(w.t, w.Client.Discovery().RESTClient().Patch("application/merge-patch+json").
					AbsPath("/apis/karpenter.sh/v1/nodepools", p.name).Body([]byte(patch)).Do(w.t.Context()).Error())
			}
		}
	}
}

func (w *world) nodes() []corev1.Node {
	nodes, err := w.Client.CoreV1().Nodes().List(w.t.Context(), metav1.ListOptions{})
	lab.Must(w.t, err)
	return nodes.Items
}

func (w *world) ready(namespace, app string) (ready int) {
	for _, pod := range w.kubelets.Pods(namespace) {
		if pod.Labels["app"] == app && lab.PodReady(pod) && pod.DeletionTimestamp == nil && w.kubelets.Runs(pod.Spec.NodeName) {
			ready++
		}
	}
	return ready
}

// These are rounds of polling, which a busy machine makes longer. After the loss they outlast
// Karpenter's ten seconds between tries, its ten for a batch, and the scheduler's longest back-off.
const (
	quietAfterBuild = 12
	quietAfterLoss  = 100
)

// awaitRest waits until nothing is plainly left to do, and no pod has changed for a while.
func (w *world) awaitRest(what string, quietRounds int, allRun bool) {
	w.t.Helper()
	quiet, last := 0, ""
	lab.Within(w.t, 3*lab.Patience, what, func() error {
		if !w.karpenter.Running() {
			w.t.Fatalf("Karpenter exited:\n%s", w.karpenter.Log())
		}
		seen, err := w.look(allRun)
		if err == nil && quiet+1 >= quietRounds {
			err = w.nodesJoined()
		}
		if err != nil || seen != last {
			quiet, last = 0, seen
		}
		if quiet++; err == nil && quiet < quietRounds {
			return errors.New("pods changed lately")
		}
		return err
	})
}

// nodesJoined says whether every machine that Karpenter asked for has its Node.
func (w *world) nodesJoined() error {
	var claims struct {
		Items []struct{ Status struct{ NodeName string } }
	}
	body, err := w.Client.Discovery().RESTClient().Get().AbsPath("/apis/karpenter.sh/v1/nodeclaims").DoRaw(w.t.Context())
	if err := errors.Join(err, json.Unmarshal(body, &claims)); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		if claim.Status.NodeName == "" {
			return errors.New("a node has yet to register")
		}
	}
	return nil
}

// look sums up where the pods are.
func (w *world) look(allRun bool) (string, error) {
	// A round trip, so that time in which the API server is starved does not count.
	if _, err := w.Client.CoreV1().Namespaces().Get(w.t.Context(), metav1.NamespaceDefault, metav1.GetOptions{}); err != nil {
		return "", err
	}
	var seen []string
	for _, c := range w.cells {
		live := 0
		for _, pod := range w.kubelets.Pods(c.name) {
			node, daemon := pod.Spec.NodeName, pod.Labels["app"] == "agent"
			switch {
			case daemon:
			case node == "" && (allRun || len(pod.Status.Conditions) == 0), w.kubelets.Runs(node) && !lab.PodReady(pod),
				node != "" && !w.kubelets.Runs(node) && pod.DeletionTimestamp == nil:
				return "", fmt.Errorf("%s/%s is not at rest", c.name, pod.Name)
			default:
				live++
			}
			seen = append(seen, fmt.Sprint(pod.UID, node))
		}
		if live < c.replicas {
			return "", fmt.Errorf("%s lacks pods", c.name)
		}
	}
	slices.Sort(seen)
	return strings.Join(seen, " "), nil
}

func (w *world) checkScripts(scenario *whatif.Scenario) {
	for _, s := range scripts {
		row := scenario.Workloads[slices.IndexFunc(scenario.Workloads, func(row *whatif.Workload) bool { return row.Namespace == s.name })]
		pool := scenario.Pools[slices.IndexFunc(scenario.Pools, func(p whatif.Pool) bool { return p.Name == s.name+"-0" })]
		if ready := w.ready(s.name, "web"); ready != *row.ReadyAfterScaleUp || row.ScaleUp.Certainty != catalog.Certain {
			w.t.Errorf("%s ended with %d ready, against %d and %+v", s.name, ready, *row.ReadyAfterScaleUp, row.ScaleUp)
		}
		// Karpenter's batches decide how the pods start. If they left room, the pool is not asked.
		if row.ReadyAfter == 4 && (*row.ReadyAfterScaleUp != s.after || pool.ScaleUp.Verdict != s.verdict) {
			w.t.Errorf("%s: the forecast is %d and %+v, want %d and %s", s.name, *row.ReadyAfterScaleUp, pool.ScaleUp, s.after, s.verdict)
		}
	}
}

func (w *world) compare(scenario *whatif.Scenario) {
	for _, node := range w.nodes() {
		unreachable := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable }
		if w.kubelets.Runs(node.Name) && slices.ContainsFunc(node.Spec.Taints, unreachable) {
			w.t.Fatalf("the lease of %s lapsed, so the machine is too busy for this test", node.Name)
		}
	}
	var score struct{ workloads, exact, helped, notRecovered, certain, certainExact, falseHopes, belowWorst int }
	for _, row := range scenario.Workloads {
		if !strings.HasPrefix(row.Namespace, "random-") {
			continue
		}
		ready, forecast, certain := w.ready(row.Namespace, row.Name), *row.ReadyAfterScaleUp, row.ScaleUp.Certainty == catalog.Certain
		if ready != forecast {
			w.t.Logf("%s/%s ended with %d of %d ready, against %d and %+v", row.Namespace, row.Name, ready, row.Ready, forecast, *row.ScaleUp)
		}
		for count, holds := range map[*int]bool{
			&score.workloads: true, &score.exact: ready == forecast, &score.helped: ready > row.ReadyAfter, &score.notRecovered: ready < row.Ready,
			&score.certain: certain, &score.certainExact: certain && ready == forecast,
			&score.falseHopes: certain && forecast >= row.Ready && ready < row.Ready, &score.belowWorst: ready < row.ScaleUp.ReadyAtWorst,
		} {
			if holds {
				*count++
			}
		}
	}
	w.t.Logf("%d random clusters: %+v", *randomCells, score)
	// One surprise is 2% of a long run's first fifty, and a short run is allowed it too.
	if missed := score.certain - score.certainExact; missed > max(score.certain/50, 1) || score.falseHopes > 0 || 3*score.certain < score.workloads {
		w.t.Error("the forecast was not borne out")
	}
}
