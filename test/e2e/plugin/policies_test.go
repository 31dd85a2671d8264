package plugin_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

func shipped(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(tools.Root(), "deploy", "descheduler", name))
	lab.Must(t, err)
	return string(content)
}

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	lab.Must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// installsSuspended renders the values with the descheduler's own chart.
func installsSuspended(t *testing.T, values, policy string) {
	t.Helper()
	locate := exec.Command("go", "mod", "download", "-json", "sigs.k8s.io/descheduler")
	locate.Dir = tools.ModuleDir("descheduler")
	chart := filepath.Join(decode[struct{ Dir string }](t, lab.Run(t, locate)).Dir, "charts", "descheduler")
	render := func(template string) string {
		return lab.Run(t, exec.Command(lab.Tool(t, "helm"), "template", "descheduler", chart,
			"--values", lab.WriteFile(t, "values.yaml", values), "--show-only", "templates/"+template))
	}
	job := fromYAML[batchv1.CronJob](t, render("cronjob.yaml"))
	rendered := fromYAML[corev1.ConfigMap](t, render("configmap.yaml")).Data["policy.yaml"]
	lab.Must(t, errors.Join(
		lab.Equal("schedule", job.Spec.Schedule, "*/15 * * * *"),
		lab.Equal("suspend", job.Spec.Suspend, new(true)),
		lab.Equal("policy", fromYAML[any](t, rendered), fromYAML[any](t, policy)),
	))
}

func TestPoliciesWithTheRealDescheduler(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	// Everything starts in two zones, so the third is empty without a drain.
	cluster.AddNodes(2, lab.ZoneA, lab.ZoneB)
	for _, namespace := range []string{"pilot", shop, "mixed"} {
		cluster.CreateNamespace(namespace)
	}
	optedIn, optedOut := lab.Deployment(shop, "api", 6), lab.Deployment("pilot", "opted-out", 6)
	scratch, blue, green := lab.Deployment("mixed", "scratch", 6), lab.Deployment("mixed", "pair", 6), lab.Deployment("mixed", "pair", 6)
	optedIn.Spec.Template.Labels["spread-exporter/rebalance"] = "true"
	optedOut.Spec.Template.Labels["spread-exporter/rebalance"] = "false"
	scratch.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	blue.Name, blue.Spec.Template.Labels["color"], blue.Spec.Selector.MatchLabels["color"] = "blue", "blue", "blue"
	green.Name, green.Spec.Template.Labels["color"], green.Spec.Selector.MatchLabels["color"] = "green", "green", "green"
	cluster.Create(
		lab.Deployment("pilot", "web", 6), lab.Budget("pilot", "web", "3"), lab.Deployment("pilot", "pair", 2),
		optedOut, lab.Budget("pilot", "opted-out", "3"), lab.StatefulSet("pilot", "db", 4), lab.Budget("pilot", "db", "3"),
		optedIn, lab.Budget(shop, "api", "3"), lab.Deployment("default", "silent", 6),
		scratch, lab.Budget("mixed", "scratch", "3"), blue, green, lab.Budget("mixed", "pair", "4"),
	)
	cluster.Settle()
	cluster.AddNodes(1, lab.ZoneC)
	evicted := func() []string { return slices.Sorted(maps.Keys(evictedByDescheduler(cluster))) }

	t.Run("a zone that another namespace has filled has no room", func(t *testing.T) {
		cluster := cluster.For(t)
		hog := &corev1.Pod{Spec: lab.PodTemplate("hog").Spec}
		hog.Namespace, hog.Name, hog.Spec.NodeName = "default", "hog", lab.ZoneC+"-0"
		hog.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("32")
		cluster.Create(hog)
		lab.Must(t, lab.Equal("verdicts", verdicts(t, cluster.Kubeconfig, "-n", shop), map[string]string{"api": "not_yet no_room"}))

		policy := start(t, cluster.Kubeconfig, "plan", "-n", shop, "-o", "policy").exits(1)
		installsSuspended(t, start(t, cluster.Kubeconfig, "plan", "-n", shop, "-o", "values").exits(1), policy)
		lab.Must(t, lab.Equal("evictions by an empty plan", cluster.Deschedule(policy), 0))
		lab.Must(t, lab.Equal("evictions into a full zone", cluster.Deschedule(shipped(t, "production.policy.yaml")), 0))
		cluster.Kubectl("delete", "pod", "hog", "--grace-period=0", "--force")
	})

	t.Run("the protection of pods without a PDB stops every eviction, as the review says", func(t *testing.T) {
		policy := strings.Replace(shipped(t, "pilot.policy.yaml"), "[PodsWithPVC]", "[PodsWithoutPDB]", 1)
		lab.Must(t, lab.Equal("evictions", cluster.For(t).Deschedule(policy), 0))
		review := start(t, cluster.Kubeconfig, "plan", "--offline", "--policy", lab.WriteFile(t, "policy.yaml", policy), "-o", "json")
		lab.Must(t, contains(review.exits(1), "pdb_protection"))
	})

	t.Run("the pilot keeps to its namespace, and to Deployments of three or more", func(t *testing.T) {
		installsSuspended(t, shipped(t, "pilot.values.yaml"), shipped(t, "pilot.policy.yaml"))
		cluster.For(t).Deschedule(shipped(t, "pilot.policy.yaml"))
		lab.Must(t, lab.Equal("evicted", evicted(), []string{"pilot/web"}))
	})

	t.Run("a generated policy evens out a shared constraint and, if asked, local storage", func(t *testing.T) {
		cluster := cluster.For(t)
		lab.Must(t, lab.Equal("verdicts", verdicts(t, cluster.Kubeconfig, "-n", "mixed"),
			map[string]string{"blue": "rebalance ready", "green": "rebalance ready", "scratch": "not_yet all_pods_skipped"}))
		policy := start(t, cluster.Kubeconfig, "plan", "-n", "mixed", "--evict-local-storage", "-o", "policy").exits(0)
		lab.Eventually(t, "both are even", func() error {
			cluster.Deschedule(policy)
			return lab.Equal("skew", max(skew(cluster.PodsByZone("mixed", "pair")), skew(cluster.PodsByZone("mixed", "scratch")), 2), 2)
		})
	})

	t.Run("production reaches only what has opted in", func(t *testing.T) {
		installsSuspended(t, shipped(t, "production.values.yaml"), shipped(t, "production.policy.yaml"))
		cluster.For(t).Deschedule(shipped(t, "production.policy.yaml"))
		outsideMixed := slices.DeleteFunc(evicted(), func(name string) bool { return strings.HasPrefix(name, "mixed/") })
		lab.Must(t, lab.Equal("evicted", outsideMixed, []string{"pilot/web", "shop/api"}))
	})
}
