package faults

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

var buildWithRaceDetector = sync.OnceValues(func() (string, error) {
	path := filepath.Join(tools.Root(), "bin", "race", "spread-exporter")
	build := exec.Command("go", "build", "-race", "-o", path, "./cmd/spread-exporter")
	build.Dir = tools.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return string(output), err
	}
	return path, nil
})

func startWithRaceDetector(t *testing.T, flags ...string) *lab.Exporter {
	t.Helper()
	path, err := buildWithRaceDetector()
	if err != nil {
		t.Fatalf("the race detector needs a C compiler on Linux: %v\n%s", err, path)
	}
	address := lab.FreeAddress(t)
	process := lab.StartCommand(t, exec.Command(path, append([]string{"--web.listen-address", address}, flags...)...))
	exporter := &lab.Exporter{Process: process, Address: address, URL: "http://" + address}
	exporter.AwaitReady()
	return exporter
}

func stopCleanly(t *testing.T, exporter *lab.Exporter) {
	t.Helper()
	if code := exporter.Stop(); code != 0 || strings.Contains(exporter.Log(), "DATA RACE") {
		t.Errorf("the exporter ended with %d:\n%s", code, exporter.Log())
	}
}
