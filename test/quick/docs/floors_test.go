package docs

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

const module = "github.com/spread-exporter/spread-exporter/"

// floors reads the folders of each row of the architecture page's first table, from the bottom floor.
func floors(t *testing.T) (folders [][]string) {
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for row := range strings.Lines(table) {
		var floor []string
		for _, match := range regexp.MustCompile("`([a-z/]+)`").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			floor = append(floor, match[1])
		}
		folders = append(folders, floor)
	}
	return folders
}

func within(pkg, folder string) bool {
	return pkg == folder || strings.HasPrefix(pkg, folder+"/")
}

func TestNoPackageImportsAHigherFloor(t *testing.T) {
	floors := floors(t)
	floorOf := func(pkg string) int {
		return slices.IndexFunc(floors, func(floor []string) bool {
			return slices.ContainsFunc(floor, func(folder string) bool { return within(pkg, folder) })
		})
	}
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = tools.Root()
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		from := strings.TrimPrefix(fields[0], module)
		if floorOf(from) < 0 || strings.HasPrefix(from, "collector/") {
			t.Errorf("%s has no floor", from)
		}
		for _, path := range fields[1:] {
			switch to, ours := strings.CutPrefix(path, module); {
			case ours && floorOf(to) > floorOf(from):
				t.Errorf("%s may not import %s, which is on a higher floor", from, to)
			case within(from, "cmd"):
			case within(to, "internal/source") && to != "internal/source/objectfile" && !within(from, "internal/source"):
				t.Errorf("%s imports %s, but only the commands choose where a cluster comes from", from, to)
			case strings.HasPrefix(path, "k8s.io/client-go") && from != "internal/source/live":
				t.Errorf("%s may not talk to a cluster, but imports %s", from, path)
			}
			if strings.HasPrefix(path, "k8s.io/kubernetes") {
				t.Errorf("%s imports %s, which is only the tests' oracle", from, path)
			}
		}
	}
}
