// Package verdicts_test holds the metrics, the rules, the page and the plugin to one story.
package verdicts_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	prom "github.com/prometheus/common/model"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

func TestEverySurfaceTellsOneStory(t *testing.T) {
	scrapes, alerts := map[string]lab.Samples{}, map[string][]string{}
	for _, cases := range []map[string]verdict{causeCases, peerCases, placementCases, annotationCases, adviceCases, levelCases} {
		for name, v := range cases {
			t.Run(name, func(t *testing.T) {
				c := ct.New()
				v.build(c)
				v.of = cmp.Or(v.of, "web")
				if wanted := c.Settle(); v.wants > 0 {
					*wanted[v.of] = v.wants
				}
				for _, alert := range v.alerts {
					alerts[name] = append(alerts[name], "Spread"+alert)
				}
				s := story{v, t, lab.WriteFile(t, "cluster.json", string(c.JSON()))}
				exporter := lab.StartExporter(t, append([]string{"--from-file", s.dump}, v.flags...)...)
				scrapes[name] = slices.DeleteFunc(exporter.Scrape(), func(sample *prom.Sample) bool {
					// The list's preview of alerts leaves the forecast aside.
					name := string(sample.Metric[prom.MetricNameLabel])
					return !strings.HasPrefix(name, "spread_") || strings.HasPrefix(name, "spread_forecast_")
				})
				s.checkMetrics(scrapes[name].Where("workload", v.of))
				s.checkPage(exporter)
				s.checkList(alerts[name])
				s.checkExplain()
				s.checkCheck()
				s.checkPlan()
				s.checkAdvice()
				s.checkEveryWorkload(exporter)
			})
		}
	}
	t.Run("the rules", func(t *testing.T) {
		rules, err := os.ReadFile(filepath.Join(tools.Root(), "rules", "spread.rules.yaml"))
		lab.Must(t, err)
		ruletest.Steady(t, lab.Tool(t, "promtool"), rules, scrapes, alerts)
	})
}

type story struct {
	verdict
	t    *testing.T
	dump string
}

// plugin returns the standard output. Exit codes 1 and 2 are answers of check.
func (s story) plugin(args ...string) string {
	output, err := exec.Command(lab.Build(s.t, "kubectl-spread"), slices.Concat(args, []string{"-f", s.dump}, s.flags)...).Output()
	if len(output) == 0 {
		s.t.Fatalf("%v printed nothing: %v", args, err)
	}
	return string(output)
}

func (s story) decode(into any, args ...string) {
	lab.Must(s.t, json.Unmarshal([]byte(s.plugin(append(args, "-o", "json")...)), into))
}

func (s story) agrees(surface string, cause catalog.SkewCause, level catalog.Level) {
	s.t.Helper()
	if cause != s.cause || level != s.level {
		s.t.Errorf("%s says cause %q and level %q, want %q and %q", surface, cause, level, s.cause, s.level)
	}
}

func (s story) checkMetrics(own lab.Samples) {
	var cause catalog.SkewCause
	for _, sample := range own.Select(catalog.ConstraintCause.Name) {
		if cause == "" || sample.Metric["topology_key"] != ct.Host {
			cause = catalog.SkewCause(sample.Metric["cause"])
		}
	}
	level := none
	for _, sample := range own.Select(catalog.WorkloadLevel.Name) {
		level = catalog.Level(sample.Metric["level"])
	}
	s.agrees("the exporter", cause, level)
	findings := slices.Sorted(maps.Keys(own.Select(catalog.WorkloadFinding.Name).By("finding")))
	if !slices.Equal(findings, slices.Sorted(slices.Values(s.findings))) {
		s.t.Errorf("the findings are %v, want %v", findings, s.findings)
	}
}

var pageRow = regexp.MustCompile(`<tbody class="(\w+)" data-cause="(\w*)" data-key="([^"]*)"`)
var ownPage = regexp.MustCompile(`(?s)<h1 class="(\w+)".*id="verdict" class="card" data-cause="(\w*)"`)

func (s story) checkPage(exporter *lab.Exporter) {
	page, err := lab.Get(exporter.URL + "/?namespace=shop&name=" + s.of)
	lab.Must(s.t, err)
	row := pageRow.FindStringSubmatch(page)
	if row == nil {
		s.t.Fatalf("the page has no row:\n%s", page)
	}
	s.agrees("the page", catalog.SkewCause(row[2]), catalog.Level(row[1]))
	own, err := lab.Get(exporter.URL + "/" + row[3])
	lab.Must(s.t, err)
	verdict := ownPage.FindStringSubmatch(own)
	if verdict == nil {
		s.t.Fatalf("the workload's page has no verdict:\n%s", own)
	}
	s.agrees("the workload's page", catalog.SkewCause(verdict[2]), catalog.Level(verdict[1]))
	if strings.Contains(page+own, "must move") && s.cause != catalog.SkewMovable {
		s.t.Errorf("the page says that pods must move, though the cause is %q", s.cause)
	}
}

// checkList also holds the list's preview against the alerts that the rules must raise.
func (s story) checkList(alerts []string) {
	var overview report.Overview
	s.decode(&overview)
	var preview []string
	for _, w := range overview.Workloads {
		if w.Name == s.of {
			s.agrees("the list", w.Cause, w.Level)
		}
		for _, alert := range w.Alerts {
			if alert.CarriedBy == "" {
				preview = append(preview, alert.Name+" "+w.Name)
			}
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(preview)), slices.Sorted(slices.Values(alerts))) {
		s.t.Errorf("the list foresees %v, want %v", preview, alerts)
	}
	if row := strings.Fields(strings.ReplaceAll(s.plugin(s.of), ",", " ")); !slices.Contains(row, string(s.level)) || s.cause != "" && !slices.Contains(row, string(s.cause)) {
		s.t.Errorf("the table lacks the cause or the level: %v", row)
	}
}

func (s story) checkExplain() {
	var explanation report.Explanation
	s.decode(&explanation, "explain", s.of)
	s.agrees("explain", explanation.Workload.Cause, explanation.Workload.Level)
}

func (s story) checkCheck() {
	var check report.Check
	s.decode(&check, "check", s.of, "--fail-on", "risk")
	if mustFail := s.cause != "" || s.level.Rank() <= risk.Rank(); mustFail != (check.Outcome == report.Failed) {
		s.t.Errorf("check's outcome is %s: %v", check.Outcome, check.Failures)
	}
	if len(check.Failures) > 0 {
		s.agrees("check", check.Failures[0].Cause, check.Failures[0].Level)
	}
}

func (s story) checkPlan() {
	var p plan.Plan
	s.decode(&p, "plan", s.of)
	if len(p.Workloads) == 0 && s.cause != "" {
		s.t.Error("plan has no verdict on it")
	}
	for _, w := range p.Workloads {
		s.agrees("plan", w.Cause, w.Level)
		if w.Verdict == rebalance.Rebalance && s.cause != catalog.SkewMovable {
			s.t.Errorf("plan would rebalance it, though the cause is %q", s.cause)
		}
	}
}

func (s story) checkAdvice() {
	text := strings.Join(strings.Fields(s.plugin("explain", s.of)+s.plugin("plan", s.of)+s.plugin("plan", s.of, "-o", "json")), " ")
	if !regexp.MustCompile(s.says).MatchString(text) {
		s.t.Errorf("the advice lacks /%s/: %s", s.says, text)
	}
	// No case is helped by a restart.
	never := regexp.MustCompile("restart the|rolling restart|rollout restart|" + cmp.Or(s.never, "restart it"))
	if said := never.FindString(text); said != "" {
		s.t.Errorf("the advice says %q: %s", said, text)
	}
}
