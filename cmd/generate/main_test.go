package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

func TestCommittedFilesAreFresh(t *testing.T) {
	t.Chdir("../..")
	if err := run([]string{"--check"}); err != nil {
		t.Errorf("run make generate:\n%v", err)
	}
}

func TestEveryCodeHasAMeaning(t *testing.T) {
	for _, impact := range catalog.Impacts() {
		if impact.Meaning() == "" {
			t.Errorf("the impact %s has no meaning", impact)
		}
	}
	for _, obstacle := range catalog.Obstacles() {
		if obstacle.Meaning() == "" {
			t.Errorf("the obstacle %s has no meaning", obstacle)
		}
	}
}

func TestOwnSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	generate := func(settings string, flags ...string) error {
		if err := os.WriteFile("mine.yaml", []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		return run(append(flags, "--settings", "mine.yaml", "--out", "mine"))
	}
	wantError(t, generate("interval: 17s", "--check"), "spread.rules.yaml is stale")
	if err := generate("interval: 17s"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"spread.rules.yaml", "spread.prometheusrule.yaml"} {
		if content, err := os.ReadFile(filepath.Join("mine", name)); err != nil || !strings.Contains(string(content), "interval: 17s") {
			t.Errorf("%s lacks the setting: %v", name, err)
		}
	}
	if err := generate("interval: 17s", "--check"); err != nil {
		t.Error(err)
	}
	wantError(t, generate("interval: 18s", "--check"), "spread.prometheusrule.yaml is stale")
	if err := generate("workloadNamespaceLabel: exported_namespace"); err != nil {
		t.Fatal(err)
	}
	if board, err := os.ReadFile("mine/dashboards/fleet.json"); err != nil || !strings.Contains(string(board), "exported_namespace=~") {
		t.Errorf("the dashboard lacks the setting: %v", err)
	}
	wantError(t, generate("interval: 1h"), "mine.yaml: interval:")
	wantError(t, run([]string{"--settings", "mine.yaml"}), "go together")
	wantError(t, run(nil), "top of the checkout")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
