package monitoring_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

func TestRulesOnTheOldestPrometheus(t *testing.T) {
	promtool := os.Getenv("PROMTOOL_OLDEST")
	if promtool == "" {
		if os.Getenv("CI") == "true" {
			t.Fatal("PROMTOOL_OLDEST must name the promtool of Prometheus 2.42")
		}
		t.Log("PROMTOOL_OLDEST is not set, so this runs the pinned promtool")
		promtool = lab.Tool(t, "promtool")
	}
	object, err := os.ReadFile(filepath.Join(tools.Root(), "rules", "spread.prometheusrule.yaml"))
	lab.Must(t, err)
	ruletest.Run(t, promtool, object)
}
