// Package lint_test holds what lint foretells, and what report counts, against a real control plane.
package lint_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// plugin returns what the plugin printed as JSON, and its exit code.
func plugin[T any](t *testing.T, kubeconfig string, args ...string) (value T, code int) {
	t.Helper()
	cmd := exec.Command(lab.Build(t, "kubectl-spread"), append(args, "--kubeconfig", kubeconfig, "-o", "json")...)
	var log strings.Builder
	cmd.Stderr = &log
	output, _ := cmd.Output()
	if err := json.Unmarshal(output, &value); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &log)
	}
	return value, cmd.ProcessState.ExitCode()
}

// fixture is applied to a namespace of its own name. Its workload is called web.
type fixture struct {
	*lab.Cluster
	t          *testing.T
	name, path string
	result     lint.Result
}

func (f *fixture) foretold(rule string) bool {
	return slices.ContainsFunc(f.result.Problems, func(p lint.Problem) bool { return p.Rule == rule })
}

func (f *fixture) kubectl(args ...string) string {
	return f.Kubectl(append(args, "-n", f.name)...)
}

func (f *fixture) eventually(what string, check func() error) {
	f.t.Helper()
	lab.Eventually(f.t, f.name+": "+what, check)
}

// awaitPods waits for so many running pods, and so many that the scheduler has refused with these words.
func (f *fixture) awaitPods(running, refused int, words string) {
	f.t.Helper()
	f.eventually("its pods are placed or refused", func() error {
		var got [3]int
		for _, pod := range f.Pods(f.name, "web") {
			switch {
			case pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil:
				got[0]++
			case lab.Unschedulable(&pod, words):
				got[1]++
			default:
				got[2]++
			}
		}
		return lab.Equal("running, refused and other pods", got, [3]int{running, refused})
	})
}

func (f *fixture) restart() {
	f.kubectl("rollout", "restart", "deployment/web")
}

func (f *fixture) awaitRollout() {
	f.kubectl("rollout", "status", "deployment/web", "--timeout", lab.Patience.String())
}

// awaitFindings compares both ways, over the findings that do not depend on the scheduler's ties.
func (f *fixture) awaitFindings() {
	f.eventually("the live findings are those foretold", func() error {
		live, _ := plugin[report.Overview](f.t, f.Kubeconfig, "-n", f.name)
		var faults []error
		for _, finding := range catalog.Findings() {
			if finding.Ineffective || strings.HasPrefix(finding.Name, "pdb_") {
				holds := slices.ContainsFunc(live.Workloads[0].Findings,
					func(found report.Finding) bool { return found.Name == finding.Name })
				foretold := f.foretold(finding.Name)
				if finding == catalog.PDBClosesAtMinimum {
					// Lint judges an autoscaled workload at its minimum, where such a budget never allows.
					foretold = f.foretold(catalog.PDBNeverAllows.Name) && f.kubectl("get", "hpa", "-o=name") != ""
				}
				faults = append(faults, lab.Equal(finding.Name, holds, foretold))
			}
		}
		return errors.Join(faults...)
	})
}

// stallWords are the scheduler's, for each fixture whose rollout is to stall.
var stallWords = map[string]string{
	"apart": "anti-affinity", "no-room": "Insufficient cpu", "pod-limit": "Insufficient cpu", "host-port": "free ports",
}

func TestWhatLintForetellsHappens(t *testing.T) {
	// No node has such an address, so a request for logs fails without leaving the API server.
	cluster := lab.Start(t, lab.Options{APIServerFlags: []string{"--kubelet-preferred-address-types=ExternalDNS"}})
	cluster.AddNodes(2, lab.Zones()...)
	paths, err := filepath.Glob(filepath.Join(tools.Root(), "internal", "lint", "testdata", "*.yaml"))
	lab.Must(t, err)

	fixtures := map[string]*fixture{}
	for _, path := range paths {
		f := &fixture{Cluster: cluster, t: t, name: strings.TrimSuffix(filepath.Base(path), ".yaml"), path: path}
		cluster.CreateNamespace(f.name)
		f.result, _ = plugin[lint.Result](t, cluster.Kubeconfig, "lint", "-f", path, "-n", f.name, "--against-cluster")
		output, err := cluster.KubectlCommand("apply", "-f", path, "-n", f.name).CombinedOutput()
		lab.Must(t,
			lab.Equal(fmt.Sprintf("%s is refused (%s)", f.name, output), err != nil, f.foretold(lint.InvalidManifest.Name)))
		if err == nil {
			fixtures[f.name] = f
		}
	}
	for _, f := range fixtures {
		p := f.result.Placements[0]
		f.awaitPods(p.Placed, p.Replicas-p.Placed, stallWords[f.name])
		if f.name == "autoscaled" {
			f.kubectl("scale", "deployment/web", "--replicas", "2")
		}
		f.awaitFindings()
		lab.Must(t, lab.Equal(f.name+" is to stall", f.foretold(lint.RolloutStalls.Name), stallWords[f.name] != ""))
	}
	lab.Must(t,
		lab.Equal("where the pods land", cluster.PodsByZone("sound", "web"), fixtures["sound"].result.Placements[0].Zones))

	checkReport(t, cluster)
	checkRollouts(fixtures["apart"], fixtures["no-room"])
	fixtures["apart-by-revision"].restart()
	fixtures["apart-by-revision"].awaitRollout()
	checkZoneOutage(t, cluster, fixtures)
}

func checkRollouts(stalling ...*fixture) {
	for _, f := range stalling {
		// Now the manifest would replace running pods.
		result, code := plugin[lint.Result](f.t, f.Kubeconfig, "lint", "-f", f.path, "-n", f.name, "--against-cluster")
		replicas := result.Placements[0].Replicas
		lab.Must(f.t,
			lab.Equal("the exit code and the pods replaced", []int{code, result.Placements[0].Replaces}, []int{1, replicas}))
		f.restart()
		f.awaitPods(replicas, 1, stallWords[f.name])

		if fix := result.Problems[0].Fix; !strings.Contains(fix, "maxSurge: 0 and maxUnavailable: 1") {
			f.t.Fatalf("%s: the fix is %q", f.name, fix)
		}
		f.kubectl("patch", "deployment/web", "-p", `{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}`)
		f.awaitRollout()
	}
}

// checkZoneOutage keeps a zone's nodes in the cluster, tainted and without their pods, as an outage does.
func checkZoneOutage(t *testing.T, cluster *lab.Cluster, fixtures map[string]*fixture) {
	const blocked = "topology spread constraints"
	cluster.Kubectl("taint", "nodes", "--selector", lab.ZoneSelector(lab.ZoneC), "lab/dead:NoExecute")
	for _, name := range []string{"sound", "soft", "skews", "failover", "min-domains"} {
		f := fixtures[name]
		p := f.result.Placements[0]
		loss := p.ZoneLoss[slices.IndexFunc(p.ZoneLoss, func(z lint.ZoneLoss) bool { return z.Zone == lab.ZoneC })]
		f.eventually("its pods have left the zone",
			func() error { return lab.Equal("pods", f.PodsByZone(name, "web")[lab.ZoneC], 0) })
		f.awaitPods(loss.ReadyAfter, p.Replicas-loss.ReadyAfter, blocked)
		lab.Must(t, lab.Equal(name+" blocks failover", f.foretold(lint.BlocksFailover.Name), loss.ReadyAfter < p.Replicas))
	}
	// These are the fixes that lint gives.
	const constraint = "/spec/template/spec/topologySpreadConstraints/0"
	for name, patch := range map[string]string{
		"failover":    `[{"op":"add","path":"` + constraint + `/nodeTaintsPolicy","value":"Honor"}]`,
		"min-domains": `[{"op":"remove","path":"` + constraint + `/minDomains"}]`,
	} {
		fixtures[name].kubectl("patch", "deployment/web", "--type", "json", "-p", patch)
		fixtures[name].awaitRollout()
	}

	// The two differ only in matchLabelKeys, and start from 3/3/0.
	cluster.Kubectl("taint", "nodes", "--selector", lab.ZoneSelector(lab.ZoneC), "lab/dead-")
	fixtures["sound"].restart()
	fixtures["skews"].restart()
	for _, f := range []*fixture{fixtures["sound"], fixtures["skews"]} {
		f.awaitRollout()
		f.awaitPods(6, 0, "")
		counts := slices.Collect(maps.Values(f.PodsByZone(f.name, "web")))
		lab.Must(
			t,
			lab.Equal(fmt.Sprint(f.name, " is skewed at ", counts), slices.Max(counts)-slices.Min(counts) > 1,
				f.foretold(lint.RolloutSkews.Name)),
		)
	}
}
