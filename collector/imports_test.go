package collector_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/spread-exporter/spread-exporter/"

// Data flows one way. The floors are listed from the bottom, and a package may import only those on lower ones.
var floors = [][]string{
	{"internal/catalog", "internal/terminal", "internal/source/objectfile", "internal/garbage"},
	{"internal/model", "internal/catalog/runbook", "dashboards"},
	{"rules", "internal/source/live", "internal/source/dump", "internal/eviction", "internal/placement", "internal/clustertest"},
	{"internal/spread", "internal/source/demo"},
	{"internal/spread/incremental", "internal/spread/workloads"},
	{"internal/spread/zonememory", "internal/forecast", "internal/rollout"},
	{"internal/fix/manifest", "internal/view/whatif", "internal/forecast/outlook", "internal/lint"},
	{"internal/fix/remedy", "internal/rebalance"},
	{"collector", "internal/view/report"},
	{"internal/view/plan", "internal/view/web", "internal/view/summary"},
	{"internal/drill"},
}

// Only the commands choose where a cluster comes from.
var sources = []string{"internal/source/live", "internal/source/dump", "internal/source/demo"}

func floorOf(pkg string) int {
	return slices.IndexFunc(floors, func(floor []string) bool { return slices.Contains(floor, pkg) })
}

func TestImportsFlowOneWay(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = ".."
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		from := strings.TrimPrefix(fields[0], module)
		if strings.HasPrefix(from, "cmd/") {
			continue
		}
		if floorOf(from) < 0 {
			t.Errorf("%s has no floor", from)
		}
		for _, path := range fields[1:] {
			to, ours := strings.CutPrefix(path, module)
			if ours && (floorOf(to) >= floorOf(from) || slices.Contains(sources, to) && !slices.Contains(sources, from)) {
				t.Errorf("%s may not import %s", from, to)
			}
			if strings.HasPrefix(path, "k8s.io/client-go") && from != "internal/source/live" {
				t.Errorf("%s may not talk to a cluster, but imports %s", from, path)
			}
			if strings.HasPrefix(path, "k8s.io/kubernetes") {
				t.Errorf("%s imports %s, which is only the tests' oracle", from, path)
			}
		}
	}
}
