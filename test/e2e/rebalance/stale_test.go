package rebalance_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// drifted is at 6/6/0, on one idle node in each zone.
func drifted(name string) site {
	return site{name: name, load: [3][]int{{5}, {5}, {5}}, pods: [3]int{6, 6, 0}, milliCPU: 100, budget: "1"}
}

func endsWith(t *testing.T, script *lab.Process, code int, line string) {
	t.Helper()
	if got := script.Wait(); got != code || !strings.HasSuffix("\n"+script.Log(), "\n"+line+"\n") {
		t.Fatalf("want exit code %d and the last line %q, got %d:\n%s", code, line, got, script.Log())
	}
}

// leaveOneReady marks as not ready all of web's pods but the first that the script would evict.
func leaveOneReady(t *testing.T, cluster *lab.Cluster, s site, script string) {
	_, planned, _ := strings.Cut(script, "--pod=")
	for _, pod := range cluster.Pods(s.name, "web") {
		if !strings.HasPrefix(planned, pod.Name+",") {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
			_, err := cluster.Client.CoreV1().Pods(s.name).UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
			lab.Must(t, err)
		}
	}
}

func TestStepsOnAClusterThatHasMovedOn(t *testing.T) {
	lab.Build(t, "kubectl-spread")
	cluster := lab.Start(t, lab.Options{})
	// Each change is kubectl's arguments, in which SITE is the name of the site.
	changes := []struct{ site, change, reason string }{
		{"opted-out", "annotate pods -l app=web karpenter.sh/do-not-disrupt=true", "karpenter.sh/do-not-disrupt asks"},
		{"minimum", "annotate deployment web spread-exporter/min-ready=12", "declared minimum is 12"},
		{"cordoned", "cordon SITE-c0", "SITE-c"},
		{"tainted", "taint node SITE-c0 dedicated=db:NoSchedule", "no longer above its maxSkew"},
		{"full", `run big --image=app:1 --override-type=strategic --overrides={"spec":{"nodeName":"SITE-c0","containers":[{"name":"big","resources":{"requests":{"cpu":"7400m"}}}]}}`,
			"4 pods must move to SITE-c, and there is room for 2"},
		{"closed", `patch pdb web -p {"spec":{"maxUnavailable":0}}`, "PodDisruptionBudget"},
		{"rolling", `patch deployment web -p {"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":0}},"template":{"spec":{"nodeSelector":{"site":"none"}}}}}`,
			"has not settled"},
	}
	evened, bare, midway, returning := drifted("evened"), drifted("bare"), drifted("midway"), drifted("returning")
	scaled, unchanged, steered := drifted("scaled"), drifted("unchanged"), afterADrain("steered", [3]int{12, 9, 9})
	stuck := drifted("stuck")
	sites := []site{stuck, evened, bare, midway, returning, scaled, unchanged, steered}
	for _, c := range changes {
		sites = append(sites, drifted(c.site))
	}
	build(t, cluster, sites...)
	stepsFor := func(t *testing.T, s site) string { return runPlan(t, cluster, "-n", s.name, "-o", "steps") }
	skips := func(t *testing.T, s site, script *lab.Process, evictions int, reason string) {
		t.Helper()
		stops(t, script, reason)
		endsWith(t, script, 1, fmt.Sprintf("Incomplete. Mended 0 of 1. Pods evicted: %d. Skipped: deployment/web in %s.", evictions, s.name))
		lab.Must(t, lab.Equal("evictions", s.evictions(cluster.For(t)), evictions))
	}

	t.Run("without a plugin that can read the cluster nothing is evicted", func(t *testing.T) {
		cluster, script := cluster.For(t), stepsFor(t, unchanged)
		reader := cluster.NewUser("reader", lab.ExporterRules("horizontalpodautoscalers")...)
		for env, reason := range map[string]string{
			"PATH=" + filepath.Dir(cluster.KubectlCommand().Path) + ":/usr/bin:/bin": `unknown command "spread"`,
			"CONTEXT=missing":                 `"missing"`,
			"KUBECONFIG=" + reader.Kubeconfig: "cannot read the horizontalpodautoscalers",
		} {
			running := startScript(t, cluster, script, env)
			stops(t, running, reason)
			endsWith(t, running, 1, "Incomplete. Mended 0 of 1. Pods evicted: 0. Not finished: 1.")
		}
		lab.Must(t, lab.Equal("evictions", unchanged.evictions(cluster), 0))
	})

	t.Run("a workload that was scaled is skipped and the next is mended in min moves", func(t *testing.T) {
		cluster := cluster.For(t)
		for _, s := range []site{scaled, unchanged} {
			cluster.Kubectl("-n", s.name, "label", "deployment/web", "chosen=yes")
		}
		script := runPlan(t, cluster, "-A", "-l", "chosen=yes", "-o", "steps")
		cluster.Kubectl("-n", scaled.name, "scale", "deployment/web", "--replicas=13")
		running := startScript(t, cluster, script)
		stops(t, running, "Skipped deployment/web in scaled. It has been scaled from 12 to 13")
		endsWith(t, running, 1, "Incomplete. Mended 1 of 2. Pods evicted: 4. Skipped: deployment/web in scaled.")
		lab.Must(t, errors.Join(
			lab.Equal("evictions of the scaled", scaled.evictions(cluster), 0),
			lab.Equal("evictions of the unchanged", unchanged.evictions(cluster), 4),
			lab.Equal("pods", unchanged.layout(cluster), [3]int{4, 4, 4}),
		))
	})

	t.Run("it has become even", func(t *testing.T) {
		cluster, script := cluster.For(t), stepsFor(t, evened)
		// The pods that go are not the planned ones, so all of those are still there.
		for zone := range 2 {
			deleted := 0
			for _, pod := range cluster.Pods(evened.name, "web") {
				if pod.Spec.NodeName == evened.node(zone, 0) && deleted < 2 && !strings.Contains(script, pod.Name) {
					cluster.Kubectl("-n", evened.name, "delete", "pod", pod.Name)
					cluster.SettleNamespace(evened.name)
					deleted++
				}
			}
		}
		lab.Must(t, lab.Equal("pods", evened.layout(cluster), [3]int{4, 4, 4}))
		skips(t, evened, startScript(t, cluster, script), 0, "no longer above its maxSkew")
	})

	t.Run("the last ready pod has no budget", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Kubectl("-n", bare.name, "delete", "pdb", "web")
		script := stepsFor(t, bare)
		leaveOneReady(t, cluster, bare, script)
		skips(t, bare, startScript(t, cluster, script), 0, "It has 1 ready pod, and had 12")
	})

	t.Run("an opt-out between two evictions stops the second and the taints come off", func(t *testing.T) {
		cluster := cluster.For(t)
		path := kubectlWith(t, cluster, "$real -n midway annotate deployment web karpenter.sh/do-not-disrupt=true </dev/null")
		running := startScript(t, cluster, stepsFor(t, midway), path, "STEER=always")
		skips(t, midway, running, 1, "karpenter.sh/do-not-disrupt asks")
		stops(t, running, "Tainting")
		lab.Must(t, lab.Equal("taints", taints(t, cluster, "site=midway"), nil))
	})

	t.Run("a replacement that returns is the last", func(t *testing.T) {
		cluster := cluster.For(t)
		// Zone c is closed just while the replacement is placed.
		path := kubectlWith(t, cluster, `$real cordon returning-c0 </dev/null; sleep 1; $real "$@"; sleep 3; $real uncordon returning-c0; exec sleep 2`)
		skips(t, returning, startScript(t, cluster, stepsFor(t, returning), path), 1, "Pods are not where the plan expects them")
	})

	t.Run("a replacement that does not run stops the script and the taints come off", func(t *testing.T) {
		cluster := cluster.For(t)
		path := kubectlWith(t, cluster, "$real cordon -l site=stuck; sleep 1")
		running := startScript(t, cluster, stepsFor(t, stuck), path, "STEER=always", "PATIENCE=1")
		stops(t, running, "Stopped. Waited 1s for a replacement")
		endsWith(t, running, 1, "Incomplete. Mended 0 of 1. Pods evicted: 1. Not finished: 1.")
		lab.Must(t, lab.Equal("evictions", stuck.evictions(cluster), 1))
		lab.Must(t, lab.Equal("steering", strings.Contains(fmt.Sprint(taints(t, cluster, "site=stuck")), "steer"), false))
	})

	t.Run("steering on Karpenter's nodes needs room on the untainted ones", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Kubectl("label", "nodes", "-l", "site=steered", "karpenter.sh/nodepool=main")
		script := stepsFor(t, steered)
		for i := range 3 {
			filler := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: steered.name, Name: fmt.Sprint("filler", i), Labels: map[string]string{"app": "filler"}}}
			filler.Spec.NodeName = steered.node(2, i)
			filler.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1", Resources: lab.Requests(2100)}}
			cluster.Create(filler)
		}
		running := startScript(t, cluster, script, "STEER=always")
		skips(t, steered, running, 0, "room")
		lab.Must(t, lab.Equal("it tainted", strings.Contains(running.Log(), "Tainting"), false))

		cluster.Kubectl("-n", steered.name, "delete", "pods", "-l", "app=filler")
		endsWith(t, startScript(t, cluster, script), 0, "Done. Mended 1 of 1. Pods evicted: 2.")
		lab.Must(t, errors.Join(
			lab.Equal("pods", steered.layout(cluster), [3]int{10, 10, 10}),
			lab.Equal("taints", taints(t, cluster, "site=steered"), nil),
		))
	})

	for _, c := range changes {
		t.Run(c.site, func(t *testing.T) {
			cluster, s := cluster.For(t), drifted(c.site)
			script := stepsFor(t, s)
			cluster.Kubectl(strings.Fields(strings.ReplaceAll("-n SITE "+c.change, "SITE", s.name))...)
			skips(t, s, startScript(t, cluster, script), 0, strings.ReplaceAll(c.reason, "SITE", s.name))
		})
	}
}
