package forecast

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// world is one control plane with all the cells, and what was forecast of them.
type world struct {
	*lab.Cluster
	t        *testing.T
	kubelets *lab.Kubelets
	plugin   string
	cells    []*cell
	// scenarios has the forecast for the lost nodes of each mode.
	scenarios map[catalog.Mode]*whatif.Scenario
}

func (w *world) build() {
	w.Create(urgent)
	for round := range late + 1 {
		for _, c := range w.cells {
			w.Create(c.rounds[round]...)
		}
		if round == groundwork {
			w.awaitNodes()
		} else {
			w.awaitScripted(round)
		}
	}
}

// awaitScripted waits for the workloads of one round. In a random cell some pods may never get a node.
func (w *world) awaitScripted(round int) {
	for _, c := range w.cells {
		for _, object := range c.rounds[round] {
			name := object.(metav1.Object).GetName()
			if want, isWorkload := c.replicas[name]; isWorkload && c.scripted {
				lab.Eventually(w.t, c.name+"/"+name+" is ready", func() error {
					ready, _ := w.observed(c, name)
					return lab.Equal("ready pods", ready, want)
				})
			}
		}
	}
}

func (w *world) awaitNodes() {
	lab.Eventually(w.t, "the nodes take pods", func() error {
		nodes, err := w.Client.CoreV1().Nodes().List(w.t.Context(), metav1.ListOptions{})
		for _, node := range nodes.Items {
			if len(node.Spec.Taints) > 0 {
				return fmt.Errorf("%s has a taint", node.Name)
			}
		}
		return err
	})
}

// whatif runs the plugin on the live cluster, and demands that exit code.
func (w *world) whatif(kubeconfig string, code int, args ...string) *whatif.Report {
	w.t.Helper()
	var printed strings.Builder
	cmd := exec.Command(w.plugin, append([]string{"whatif", "--kubeconfig", kubeconfig, "-o", "json"}, args...)...)
	cmd.Stdout = &printed
	process := lab.StartCommand(w.t, cmd)
	if got := process.Wait(); got != code {
		w.t.Fatalf("whatif %v exited with %d, want %d:\n%s", args, got, code, process.Log())
	}
	var report whatif.Report
	lab.Must(w.t, json.Unmarshal([]byte(printed.String()), &report))
	return &report
}

func (w *world) forecastFor(c *cell) map[string]*whatif.Workload {
	rows := map[string]*whatif.Workload{}
	for _, row := range w.scenarios[c.mode].Workloads {
		if row.Namespace == c.name {
			// A namespace's Jobs share a row that has no name.
			rows[cmp.Or(row.Name, "web")] = row
		}
	}
	return rows
}

func (w *world) takeAway(c *cell) {
	for i, node := range c.lost {
		switch {
		case c.evictsNothing && i == len(c.lost)-1:
			// The first nodes to fail are evicted from, until the controller sees how many there are.
			time.AfterFunc(25*time.Second, func() { w.kubelets.Silence(node) })
		case c.mode == unreachable:
			w.kubelets.Silence(node)
		case c.mode == deleted:
			lab.Must(w.t, w.Client.CoreV1().Nodes().Delete(w.t.Context(), node, metav1.DeleteOptions{}))
		}
	}
}

func (w *world) deleteLost(c *cell) {
	w.Kubectl(append([]string{"delete", "node", "--wait=false"}, c.lost...)...)
}

func (w *world) addNode(c *cell) {
	w.Create(c.newNode("b", ""))
}

func (w *world) addNodeInA(c *cell) {
	w.Create(c.newNode("a", ""))
}

// addMissingNodes adds just as many as the forecast says that the cell's pools lack.
func (w *world) addMissingNodes(c *cell) {
	for _, pool := range w.scenarios[c.mode].Pools {
		if suffix, own := strings.CutPrefix(pool.Name, c.name); own && (suffix == "" || suffix == "-gpu") {
			for range pool.MissingNodes {
				w.Create(c.newNode("b", suffix))
			}
		}
	}
}

// evictAll offers every pod on the cell's lost nodes to the Eviction API, and says whether one went.
func (w *world) evictAll(c *cell) (evicted bool) {
	for _, pod := range w.kubelets.Pods(c.name) {
		if slices.Contains(c.lost, pod.Spec.NodeName) && pod.DeletionTimestamp == nil {
			evicted = w.Evict(c.name, pod.Name) == nil || evicted
		}
	}
	return evicted
}

// observed counts a workload's ready pods, and those of its pods that are still on drained nodes.
func (w *world) observed(c *cell, name string) (ready, stranded int) {
	for _, pod := range w.kubelets.Pods(c.name) {
		if pod.Labels["app"] != name {
			continue
		}
		if lab.PodReady(pod) && pod.DeletionTimestamp == nil && w.kubelets.Runs(pod.Spec.NodeName) {
			ready++
		}
		if c.mode == drained && slices.Contains(c.lost, pod.Spec.NodeName) {
			stranded++
		}
	}
	return ready, stranded
}

// restless says what the controllers, the scheduler or the kubelets have plainly yet to do in a cell.
func (w *world) restless(c *cell) error {
	if w.kubelets.AwaitsDeletion(c.name) {
		return fmt.Errorf("a budget of %s is not at rest", c.name)
	}
	for _, pod := range w.kubelets.Pods(c.name) {
		_, unready := pod.Annotations[lab.UnreadyAnnotation]
		var done bool
		switch node := pod.Spec.NodeName; {
		case node == "":
			done = len(pod.Status.Conditions) > 0 && pod.Status.NominatedNodeName == "" && !awaitsClaim(pod)
		case w.kubelets.Runs(node):
			done = pod.DeletionTimestamp == nil && lab.PodReady(pod) != unready
		case c.mode == unreachable:
			done = pod.DeletionTimestamp != nil || !lab.PodReady(pod) &&
				(c.evictsNothing || pod.Spec.Tolerations[0].TolerationSeconds == nil)
		}
		if !done {
			return fmt.Errorf("%s/%s is not at rest", c.name, pod.Name)
		}
	}
	return nil
}

func awaitsClaim(pod *corev1.Pod) bool {
	message := strings.ToLower(pod.Status.Conditions[0].Message)
	return strings.Contains(message, "persistentvolumeclaim") && !strings.Contains(message, "readwriteoncepod")
}

// quietRounds outlasts the scheduler's longest back-off, which is 10 seconds. A busy machine makes rounds longer.
const quietRounds = 48

// awaitRest waits until nothing is left to do, and no pod has changed for a while. Meanwhile it can go on evicting.
func (w *world) awaitRest(what string, draining bool, more ...func() error) {
	w.t.Helper()
	rounds, quiet, last := 0, 0, ""
	lab.Within(w.t, 2*lab.Patience, what, func() error {
		var faults []error
		var pods []string
		rounds++
		for _, c := range w.cells {
			if draining && c.mode == drained && !c.scripted && rounds%8 == 0 && w.evictAll(c) {
				quiet = 0
			}
			faults = append(faults, w.restless(c))
			for _, pod := range w.kubelets.Pods(c.name) {
				pods = append(pods, fmt.Sprint(pod.UID, pod.Spec.NodeName, lab.PodReady(pod), pod.DeletionTimestamp))
			}
		}
		for _, check := range more {
			faults = append(faults, check())
		}
		// A round trip, so that time in which the API server is starved does not count.
		_, err := w.Client.CoreV1().Namespaces().Get(w.t.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
		slices.Sort(pods)
		now := strings.Join(pods, " ")
		if err = cmp.Or(append(faults, err)...); err != nil || now != last {
			quiet, last = 0, now
		}
		quiet++
		if err == nil && quiet < quietRounds {
			return errors.New("pods changed lately")
		}
		return err
	})
}
