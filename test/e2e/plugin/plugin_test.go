// Package plugin_test runs kubectl-spread's binary against the lab.
package plugin_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const shop = lab.FleetNamespace

// readRules are all that the plugin's page asks for.
func readRules() []rbacv1.PolicyRule {
	return lab.ExporterRules()
}

// run is one call of the plugin. Its log is its standard error.
type run struct {
	*lab.Process
	t      *testing.T
	stdout *strings.Builder
}

func start(t *testing.T, kubeconfig string, args ...string) run {
	t.Helper()
	return startBinary(t, lab.Build(t, "kubectl-spread"), kubeconfig, args)
}

// startDrill runs the drill under the race detector, which ends it at the first race with a code that no test expects.
func startDrill(t *testing.T, kubeconfig string, args ...string) run {
	t.Helper()
	return startBinary(t, lab.BuildWithRaceDetector(t, "kubectl-spread"), kubeconfig, append([]string{"drill"}, args...))
}

func startBinary(t *testing.T, binary, kubeconfig string, args []string) run {
	t.Helper()
	cmd := exec.Command(binary, append(args, "--kubeconfig", kubeconfig)...)
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 exitcode=66")
	stdout := &strings.Builder{}
	cmd.Stdout, cmd.Dir = stdout, t.TempDir()
	return run{lab.StartCommand(t, cmd), t, stdout}
}

// exits waits for the exit code, and returns standard output.
func (r run) exits(want int) string {
	r.t.Helper()
	if got := r.Wait(); got != want {
		r.t.Fatalf("the plugin exited with %d, want %d:\n%s%s", got, want, r.stdout, r.Log())
	}
	return r.stdout.String()
}

func (r run) says(text string) {
	r.t.Helper()
	r.Await("the plugin says "+text, func() error { return contains(r.Log(), text) })
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q is not in:\n%s", part, text)
	}
	return nil
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// verdicts gives each workload's verdict, followed by the codes of its reasons.
func verdicts(t *testing.T, kubeconfig string, args ...string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, w := range decode[plan.Plan](t, start(t, kubeconfig, append([]string{"plan", "-o", "json"}, args...)...).exits(0)).Workloads {
		all[w.Name] = string(w.Verdict)
		for _, reason := range w.Reasons {
			all[w.Name] += " " + reason.Code
		}
	}
	return all
}

func skew(podsByZone map[string]int) int {
	counts := slices.Collect(maps.Values(podsByZone))
	return slices.Max(counts) - slices.Min(counts)
}

func evictedByDescheduler(cluster *lab.Cluster) map[string]int {
	counts := map[string]int{}
	for _, eviction := range cluster.Evictions() {
		if eviction.User == lab.DeschedulerUser {
			counts[eviction.Namespace+"/"+eviction.Workload]++
		}
	}
	return counts
}
