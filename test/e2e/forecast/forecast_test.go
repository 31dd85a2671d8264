// Package forecast asks whatif what a loss would do, then does it on a real control plane, and compares.
package forecast

import (
	"errors"
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

var (
	randomCells = flag.Uint64("cells", 24, "how many random clusters to run")
	firstSeed   = flag.Uint64("seed", 0, "the seed of the first")
)

func TestTheForecastIsBorneOut(t *testing.T) {
	w := &world{t: t, plugin: lab.Build(t, "kubectl-spread"), scenarios: map[catalog.Mode]*whatif.Scenario{}}
	scripts, cells := slices.Concat(fixScripts, remedyScripts), map[string]*cell{}
	for _, s := range scripts {
		cells[s.name] = newCell(s.name, s.mode)
		cells[s.name].scripted = true
		s.build(cells[s.name])
		w.cells = append(w.cells, cells[s.name])
	}
	for i := range *randomCells {
		w.cells = append(w.cells, randomCell(*firstSeed+i))
	}
	w.Cluster = lab.Start(t, lab.Options{OwnKubelets: true})
	w.kubelets = w.StartKubelets()
	w.build()
	for _, s := range scripts {
		if s.prepare != nil {
			s.prepare(w, cells[s.name])
		}
	}
	w.awaitNodes()
	w.awaitRest("the cells are built", false)

	for _, mode := range catalog.Modes() {
		w.scenarios[mode] = w.whatif(w.Kubeconfig, 0, "-A", "--drain", lostLabel+"="+string(mode), "--mode", string(mode)).Scenarios[0]
	}
	for _, s := range scripts {
		checkForecast(t, s, w.forecastFor(cells[s.name])["web"])
	}
	w.checkPartialView()

	w.Kubectl("cordon", "--selector", lostLabel+"="+string(drained))
	w.awaitCordons()
	drains := map[string]*lab.Process{}
	for _, c := range w.cells {
		w.takeAway(c)
		if c.scripted && c.mode == drained {
			drains[c.name] = w.drain(c)
		}
	}
	w.awaitRest("the scenarios have ended", true, func() error {
		var faults []error
		for _, s := range scripts {
			ready, _ := w.observed(cells[s.name], "web")
			faults = append(faults, lab.Equal("ready pods in "+s.name, ready, s.after))
		}
		return errors.Join(faults...)
	})
	w.compare()
	for name, drain := range drains {
		w.checkHangs(cells[name], drain)
	}

	for _, s := range remedyScripts {
		s.mend(w, cells[s.name])
	}
	// kubectl gives up on a pod under two budgets, and waits on any other.
	drains["two-budgets"] = w.drain(cells["two-budgets"])
	for _, s := range remedyScripts {
		lab.Eventually(t, "the remedy has mended "+s.name, func() error {
			ready, stranded := w.observed(cells[s.name], "web")
			return lab.Equal("ready and stranded pods", [2]int{ready, stranded}, [2]int{cells[s.name].replicas["web"], 0})
		})
	}
	for _, drain := range drains {
		drain.Succeed()
	}
}

func checkForecast(t *testing.T, s script, row *whatif.Workload) {
	if row.ReadyAfter != s.after || row.Certainty != catalog.Certain {
		t.Errorf("%s: the forecast is %+v, want a certain %d", s.name, row, s.after)
	}
	i := slices.IndexFunc(row.Obstacles, func(o whatif.Obstacle) bool { return o.Code == s.obstacle })
	switch {
	case s.obstacle == "" && len(row.Obstacles) == 0:
	case i < 0:
		t.Errorf("%s: the obstacles are %+v, want %q", s.name, row.Obstacles, s.obstacle)
	case s.fix == "" && row.Obstacles[i].Remedy != s.remedy:
		t.Errorf("%s: the remedy is %q, want %q", s.name, row.Obstacles[i].Remedy, s.remedy)
	case s.fix != "" && (row.Fix == nil || row.Fix.ReadyAfter < row.Ready || !regexp.MustCompile(s.fix).MatchString(row.Fix.Change)):
		t.Errorf("%s: the fix is %+v, want %q", s.name, row.Fix, s.fix)
	}
	if s.twin != "" {
		twin := fixScripts[slices.IndexFunc(fixScripts, func(other script) bool { return other.name == s.twin })]
		lab.Must(t, lab.Equal(s.name+": the pods that its twin must end with", twin.after, row.Ready))
	}
}

// checkPartialView asks as a user who may read nodes, and pods in one namespace.
func (w *world) checkPartialView() {
	const name, namespace = "team", "patient"
	reads := func(resources ...string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"list", "watch"}}}
	}
	w.Create(&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Rules: reads("*")})
	w.Kubectl("-n", namespace, "create", "rolebinding", name, "--role", name, "--serviceaccount", "default:"+name)
	kubeconfig := w.NewUser(name, reads("nodes")...).Kubeconfig
	row := w.whatif(kubeconfig, 2, "-n", namespace, "--lose", "a", "--fail-on", "not_recovered").Scenarios[0].Workloads[0]
	if row.Impact != catalog.ImpactDown || row.Certainty != catalog.Unknown || row.ReadyAfter != 0 {
		w.t.Errorf("with a view of one namespace, the forecast is %+v", row)
	}
}

func (w *world) awaitCordons() {
	for _, c := range w.cells {
		if c.mode != drained {
			continue
		}
		for _, name := range c.lost {
			lab.Eventually(w.t, name+" has the cordon's taint", func() error {
				node, err := w.Client.CoreV1().Nodes().Get(w.t.Context(), name, metav1.GetOptions{})
				if err == nil && len(node.Spec.Taints) == 0 {
					return errors.New("it has none")
				}
				return err
			})
		}
	}
}

func (w *world) drain(c *cell) *lab.Process {
	return lab.StartCommand(w.t, w.KubectlCommand(append([]string{"drain"}, c.lost...)...))
}

// checkHangs demands that kubectl drain is held up, and that the API server blames the budget that the forecast named.
func (w *world) checkHangs(c *cell, drain *lab.Process) {
	obstacles := w.forecastFor(c)["web"].Obstacles
	budgets := obstacles[slices.IndexFunc(obstacles, func(o whatif.Obstacle) bool {
		return o.Code == catalog.ObstacleBudget
	})].Budgets
	if len(budgets) > 1 {
		if drain.Wait() == 0 || !strings.Contains(drain.Log(), "more than one PodDisruptionBudget") {
			w.t.Errorf("%s: the drain was not refused:\n%s", c.name, drain.Log())
		}
		return
	}
	drain.Await("kubectl is refused", func() error {
		return lab.Equal("a refusal in its log", strings.Contains(drain.Log(), "would violate the pod's disruption budget"), true)
	})
	pods := w.kubelets.Pods(c.name)
	held := pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return slices.Contains(c.lost, p.Spec.NodeName) })]
	cause, _ := apierrors.StatusCause(w.Evict(c.name, held.Name), policyv1.DisruptionBudgetCause)
	if !strings.Contains(cause.Message, "budget "+budgets[0]+" ") {
		w.t.Errorf("%s: the forecast names the budget %s, but the API server says %q", c.name, budgets[0], cause.Message)
	}
}

// score counts workloads. One is harmed if it ends with fewer ready pods, or with some that cannot leave.
type score struct {
	workloads, harmed, exact, certain, certainExact, falseHopes int
}

// compare holds every forecast against what happened. The random cells allow for a few surprises,
// since the scheduler's own dice decide where their pods start and end.
func (w *world) compare() {
	scores := map[catalog.Mode]*score{unreachable: {}, deleted: {}, drained: {}}
	var all score
	for _, c := range w.cells {
		for name, row := range w.forecastFor(c) {
			ready, stranded := w.observed(c, name)
			held := 0
			for _, obstacle := range row.Obstacles {
				if obstacle.Code == catalog.ObstacleBudget {
					held += obstacle.Count
				}
			}
			exact := ready == row.ReadyAfter && stranded == held
			if !exact {
				w.t.Logf("%s/%s (%s) ended with %d ready and %d held, against a %s %d and %d",
					c.name, name, c.mode, ready, stranded, row.Certainty, row.ReadyAfter, held)
			}
			if !c.scripted {
				scores[c.mode].add(row, exact, ready < row.Ready || stranded > 0)
				all.add(row, exact, ready < row.Ready || stranded > 0)
			} else if !exact && name == "web" {
				w.t.Fail()
			}
		}
	}
	for _, mode := range catalog.Modes() {
		w.t.Logf("%s: %+v", mode, *scores[mode])
	}
	if 100*all.certainExact < 95*all.certain || 100*all.certain < 50*all.workloads ||
		100*all.falseHopes > 3*all.workloads || all.harmed == 0 {
		w.t.Errorf("the forecast was not borne out: %+v", all)
	}
}

func (s *score) add(row *whatif.Workload, exact, harmed bool) {
	certain := row.Certainty == catalog.Certain
	for count, holds := range map[*int]bool{
		&s.workloads: true, &s.harmed: harmed, &s.exact: exact, &s.certain: certain, &s.certainExact: certain && exact,
		&s.falseHopes: certain && harmed && len(row.Obstacles) == 0,
	} {
		if holds {
			*count++
		}
	}
}
