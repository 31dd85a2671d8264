package collector_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/spread-exporter/spread-exporter/"

// Data flows one way. Each package, with those below it, may import only these of the project's.
var mayImport = map[string][]string{
	"collector/catalog":    {},
	"collector/model":      {"catalog"},
	"collector/cluster":    {"model"},
	"collector/dump":       {"model"},
	"collector/demo":       {"model", "dump"},
	"collector/spread":     {"model", "catalog"},
	"collector/zonememory": {"model", "spread"},
	"collector/eviction":   {"model", "catalog"},
	"collector":            {"model", "catalog", "spread", "zonememory", "eviction"},
	"collector/report":     {"model", "catalog", "spread", "eviction"},
	"collector/plan":       {"model", "catalog", "spread", "eviction", "report"},
	"collector/drill":      {"model", "catalog", "spread", "eviction", "report", "plan"},
	"collector/web":        {"model", "catalog", "spread", "eviction", "report"},
	"rules":                {"catalog"},
	"dashboards":           {"catalog"},
}

func TestImportsFlowOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...", "../rules/...", "../dashboards/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		from := strings.TrimPrefix(fields[0], module)
		if strings.Contains(from, "/internal/") {
			continue
		}
		allowed, listed := mayImport[from]
		if !listed {
			t.Errorf("%s has no place in the table", from)
		}
		for _, path := range fields[1:] {
			to, ours := strings.CutPrefix(path, module)
			if ours && !strings.Contains(to, "/internal/") && !slices.Contains(allowed, strings.TrimPrefix(to, "collector/")) {
				t.Errorf("%s may not import %s", from, to)
			}
			if strings.HasPrefix(path, "k8s.io/client-go") && from != "collector/cluster" {
				t.Errorf("%s may not talk to a cluster, but imports %s", from, path)
			}
		}
	}
}
