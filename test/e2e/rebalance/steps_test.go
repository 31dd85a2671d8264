package rebalance_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// startScript runs a script as from a terminal: in a process group, with kubectl and the plugin on the path.
func startScript(t *testing.T, cluster *lab.Cluster, script string, env ...string) *lab.Process {
	kubectl, plugin := cluster.KubectlCommand(), lab.Build(t, "kubectl-spread")
	cmd := exec.Command("sh", lab.WriteFile(t, "steps.sh", script))
	cmd.Env = slices.Concat(kubectl.Env, []string{"PATH=" + filepath.Dir(plugin) + ":" + filepath.Dir(kubectl.Path) + ":" + os.Getenv("PATH")}, env)
	// In the background or under nohup these are ignored, and a child would inherit that unless they are caught.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGHUP)
	defer signal.Stop(caught)
	return lab.StartCommand(t, cmd)
}

// kubectlWith gives a PATH on which kubectl runs a shell command before each eviction. In it, $real is kubectl itself.
func kubectlWith(t *testing.T, cluster *lab.Cluster, command string) string {
	wrapper := lab.WriteFile(t, "kubectl", fmt.Sprintf("#!/bin/sh\nreal=%s\ncase $* in *' create --raw '*) %s ;; esac\nexec $real \"$@\"\n",
		cluster.KubectlCommand().Path, command))
	lab.Must(t, os.Chmod(wrapper, 0o700))
	return "PATH=" + filepath.Dir(wrapper) + ":" + filepath.Dir(lab.Build(t, "kubectl-spread")) + ":" + os.Getenv("PATH")
}

func stops(t *testing.T, script *lab.Process, reason string) {
	t.Helper()
	if code := script.Wait(); code != 1 || !strings.Contains(script.Log(), reason) {
		t.Fatalf("want exit code 1 and %q, got %d:\n%s", reason, code, script.Log())
	}
}

func TestRemediesOnBusyNodes(t *testing.T) {
	lab.Build(t, "kubectl-spread")
	cluster := lab.Start(t, lab.Options{})
	restarted, returning := afterADrain("restarted", [3]int{16, 8, 6}), afterADrain("returning", [3]int{12, 9, 9})
	looping, interrupted := afterADrain("looping", returning.pods), afterADrain("interrupted", returning.pods)
	drained, hardened := afterADrain("drained", [3]int{0, 15, 15}), afterADrain("hardened", [3]int{0, 15, 15})
	overshooting := afterADrain("overshooting", drained.pods)
	three := site{name: "three", load: [3][]int{{70, 70}, {5, 5}, {70, 70}}, pods: [3]int{0, 2, 1}, milliCPU: 100, budget: "1"}
	hosts := site{name: "hosts", load: [3][]int{{5}, {70, 70}, {70}}, pods: [3]int{6, 0, 0}, milliCPU: 100, budget: "1"}
	hosts.change = func(d *appsv1.Deployment) {
		d.Spec.Template.Spec.TopologySpreadConstraints[0].TopologyKey = corev1.LabelHostname
	}
	// Zone b is full in both. A ReplicaSet first gives up the pods that share a node: b's in one, a's in the other.
	freed := site{name: "freed", load: [3][]int{{5, 5, 5}, {40}, {5}}, pods: [3]int{3, 6, 0}, milliCPU: 800, budget: "1"}
	stalled := site{name: "stalled", load: [3][]int{{5}, {90, 90, 90}, {5}}, pods: [3]int{6, 3, 0}, milliCPU: 800, budget: "1"}
	build(t, cluster, restarted, returning, looping, interrupted, drained, hardened, overshooting, three, hosts, freed, stalled)
	cluster.Kubectl("-n", three.name, "autoscale", "deployment/web", "--min=3", "--max=9")
	stepsFor := func(t *testing.T, s site) string { return runPlan(t, cluster, "-n", s.name, "-o", "steps") }

	t.Run("the descheduler loops where plan says that pods return", func(t *testing.T) {
		cluster := cluster.For(t)
		lab.Must(t, lab.Equal("reason", verdicts(t, cluster, "-n", looping.name)[looping.name].Reasons[0].Code, "pods_return"))
		for pass := range 5 {
			if evicted := cluster.Deschedule(policyFor(looping.name)); evicted == 0 || looping.skew(cluster) <= 1 {
				t.Fatalf("pass %d evicted %d pods and left %v", pass+1, evicted, looping.layout(cluster))
			}
		}
		t.Logf("five passes evicted %d pods and left %v", looping.evictions(cluster), looping.layout(cluster))
	})

	for s, minMoves := range map[*site]int{&restarted: 6, &returning: 2, &three: 1, &drained: 10, &hosts: 4} {
		t.Run(fmt.Sprint("the steps mend ", s.name, " in min moves"), func(t *testing.T) {
			cluster, script := cluster.For(t), stepsFor(t, *s)
			startScript(t, cluster, script).Succeed()
			lab.Must(t, errors.Join(
				lab.Equal("evictions", s.evictions(cluster), minMoves),
				lab.Equal("drifted", len(verdicts(t, cluster, "-n", s.name)), 0),
				lab.Equal("taints", taints(t, cluster, "site="+s.name), nil),
			))
			t.Logf("%v became %v", s.pods, s.layout(cluster))
			stops(t, startScript(t, cluster, script), "the plan is old")
		})
	}

	t.Run("the script touches nothing in another cluster with the same names", func(t *testing.T) {
		cluster := cluster.For(t)
		script := regexp.MustCompile(`,[0-9a-f]{8}(-[0-9a-f-]{27})`).ReplaceAllString(stepsFor(t, interrupted), ",00000000$1")
		stops(t, startScript(t, cluster, script), "This is another cluster")
		lab.Must(t, lab.Equal("evictions", interrupted.evictions(cluster), 0))
	})

	t.Run("every way out removes its own taints and no other", func(t *testing.T) {
		cluster := cluster.For(t)
		const anothers = "spread-exporter/steer-1-1"
		own, script := "site="+interrupted.name, stepsFor(t, interrupted)
		cluster.Kubectl("taint", "node", interrupted.node(0, 0), anothers+":PreferNoSchedule")
		// With every eviction refused the script waits, its taints in place.
		refusing := kubectlWith(t, cluster, `echo "Error from server (TooManyRequests)" >&2; exit 1`)
		for _, ending := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			running := startScript(t, cluster, script, refusing)
			running.Await("the nodes are tainted", func() error { return lab.Equal("tainted", len(taints(t, cluster, own)) > 1, true) })
			lab.Must(t, syscall.Kill(-running.PID(), ending))
			lab.Must(t, errors.Join(
				lab.Equal("it failed", running.Wait() != 0, true),
				lab.Equal("taints after "+ending.String(), taints(t, cluster, own), []string{anothers}),
			))
		}
		stops(t, startScript(t, cluster, script, refusing, "PATIENCE=0"), "Waited 0s")
		lab.Must(t, lab.Equal("taints after giving up", taints(t, cluster, own), []string{anothers}))
	})

	t.Run("a restart overshoots", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Kubectl("-n", overshooting.name, "rollout", "restart", "deployment/web")
		cluster.SettleNamespace(overshooting.name)
		t.Logf("%v became %v", overshooting.pods, overshooting.layout(cluster))
		lab.Must(t, lab.Equal("still drifted", overshooting.skew(cluster) > 1, true))
	})

	t.Run("the lasting fix evens the pods out, and keeps them so through a restart", func(t *testing.T) {
		cluster := cluster.For(t)
		fix := verdicts(t, cluster, "-n", hardened.name)[hardened.name].LastingFix
		lab.Must(t, lab.Equal("foreseen", fix.To, "10/10/10"))
		hardened.changeConstraint(t, cluster, fix.Change)
		for range 2 {
			cluster.SettleNamespace(hardened.name)
			lab.Must(t, lab.Equal("pods", hardened.layout(cluster), [3]int{10, 10, 10}))
			cluster.Kubectl("-n", hardened.name, "rollout", "restart", "deployment/web")
		}
	})

	// This comes last, as the cluster never settles again.
	t.Run("the lasting fix is offered for a full zone only if its old pods make room", func(t *testing.T) {
		cluster := cluster.For(t)
		both := verdicts(t, cluster, "-A")
		fix := both[freed.name].LastingFix
		if fix == nil {
			t.Fatalf("no fix is offered: %v", both[freed.name].Warnings)
		}
		mayStall := func(warning rebalance.Reason) bool { return warning.Code == "rollout_may_stall" }
		lab.Must(t, errors.Join(
			lab.Equal("foreseen", fix.To, "3/3/3"),
			lab.Equal("withheld", both[stalled.name].LastingFix, nil),
			lab.Equal("warned", slices.ContainsFunc(both[stalled.name].Warnings, mayStall), true),
		))

		freed.changeConstraint(t, cluster, fix.Change)
		cluster.SettleNamespace(freed.name)
		lab.Must(t, lab.Equal("pods", freed.layout(cluster), [3]int{3, 3, 3}))

		// The strategy allows no fewer than 7 ready pods and no more than 12 in all, so nothing can follow this state.
		stalled.changeConstraint(t, cluster, fix.Change)
		lab.Eventually(t, "the rollout stalls", func() error {
			return errors.Join(
				lab.Equal("pods", stalled.layout(cluster), [3]int{3, 3, 1}),
				lab.Equal("unschedulable pods", stalled.unschedulable(cluster), 5),
			)
		})
	})
}
