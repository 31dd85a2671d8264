package dashboards_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/text"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/spread-exporter/spread-exporter/test/boards"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// The SDK checks the options of only those panels and queries that are registered.
func init() {
	runtime := cog.NewRuntime()
	runtime.RegisterDataqueryVariant(prometheus.VariantConfig())
	runtime.RegisterPanelcfgVariant(stat.VariantConfig())
	runtime.RegisterPanelcfgVariant(table.VariantConfig())
	runtime.RegisterPanelcfgVariant(text.VariantConfig())
	runtime.RegisterPanelcfgVariant(timeseries.VariantConfig())
}

// decodeStrictly goes down to each part itself, since the SDK decodes a panel's
// fields and queries leniently, and passes over a type that it does not know.
func decodeStrictly(content []byte) error {
	var raw struct {
		Panels []struct {
			Type        string
			FieldConfig json.RawMessage
			Targets     []json.RawMessage
		}
	}
	//nolint:staticcheck // Its successor is a format that Grafana 10 cannot import.
	problems := []error{json.Unmarshal(content, &raw), realErrors(new(dashboard.Dashboard).UnmarshalJSONStrict(content))}
	var whole struct{ Panels []json.RawMessage }
	problems = append(problems, json.Unmarshal(content, &whole))
	for i, p := range raw.Panels {
		if _, known := cog.ConfigForPanelcfgVariant(p.Type); !known {
			problems = append(problems, fmt.Errorf("no panel type is called %q", p.Type))
		}
		problems = append(problems,
			realErrors(new(dashboard.Panel).UnmarshalJSONStrict(whole.Panels[i])),
			realErrors(new(dashboard.FieldConfigSource).UnmarshalJSONStrict(p.FieldConfig)))
		for _, target := range p.Targets {
			problems = append(problems, realErrors(new(prometheus.Dataquery).UnmarshalJSONStrict(target)))
		}
	}
	return errors.Join(problems...)
}

// realErrors makes up for the SDK, which returns an empty list of errors as an error.
func realErrors(err error) error {
	if list, ok := errors.AsType[cog.BuildErrors](err); ok && len(list) == 0 {
		return nil
	}
	return err
}

func TestStrictDecoding(t *testing.T) {
	for _, board := range boards.Load(t) {
		if err := decodeStrictly(board.JSON); err != nil {
			t.Errorf("%s:\n%v", board.UID, err)
		}
	}
}

func TestStrictDecodingRejectsBadDashboards(t *testing.T) {
	good := string(boards.Load(t)[0].JSON)
	for _, c := range []struct{ old, bad, want string }{
		{`"schemaVersion"`, `"schemaVersoin"`, "schemaVersoin"},
		{`"gridPos"`, `"gridPosition"`, "gridPosition"},
		{`"overrides": []`, `"overrides": null`, "overrides"},
		{`"type": "stat"`, `"type": "singlestat"`, "singlestat"},
		{`"colorMode"`, `"colourMode"`, "colourMode"},
		{`"lineWidth": 2`, `"lineWidth": "2"`, "lineWidth"},
		{`"legendFormat"`, `"legendFromat"`, "legendFromat"},
		{`"allValue"`, `"allFormat"`, "allFormat"},
	} {
		if err := decodeStrictly([]byte(strings.Replace(good, c.old, c.bad, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s for %s: got %v", c.bad, c.old, err)
		}
	}
}

func TestLayout(t *testing.T) {
	var uids []string
	for _, board := range boards.Load(t) {
		uids = append(uids, board.UID)
		for i, p := range board.Panels {
			if p.ID == 0 || p.Title == "" || p.Description == "" || (p.Type != "text" && p.FieldConfig.Defaults.Unit == "") {
				t.Errorf("%s: %q lacks an id, a title, a description or a unit", board.UID, p.Title)
			}
			if area(p).Empty() || area(p).Min.X < 0 || area(p).Max.X > 24 {
				t.Errorf("%s: %q is off the grid at %v", board.UID, p.Title, area(p))
			}
			for _, other := range board.Panels[:i] {
				if p.ID == other.ID || p.Title == other.Title || area(p).Overlaps(area(other)) {
					t.Errorf("%s: %q and %q share an id, a title or a place", board.UID, p.Title, other.Title)
				}
			}
		}
	}
	if want := []string{"spread-fleet", "spread-rebalancing", "spread-resilience", "spread-workload"}; !slices.Equal(uids, want) {
		t.Errorf("the uids are %v, want %v", uids, want)
	}
}

// Each of these follows from Grafana's source:
//   - Without https://github.com/grafana/grafana/pull/93062, the palette "by series name" gives every Prometheus line one colour.
//   - A data source variable takes the first source, unless its current value is default.
//   - A table shows a name such as 007 as 7, unless its unit is string.
func TestKnownPitfallsOfGrafana(t *testing.T) {
	for _, board := range boards.Load(t) {
		if strings.Contains(string(board.JSON), "palette-classic-by-name") {
			t.Errorf("%s colours by name, which older releases do by the name Value", board.UID)
		}
		source := board.Templating.List[0]
		if source.Type != "datasource" || source.Current.Text != "default" || source.Current.Value != "default" {
			t.Errorf("%s does not start with the default data source: %+v", board.UID, source)
		}
		for _, p := range board.Panels {
			if p.Type == "table" && p.FieldConfig.Defaults.Unit != "string" {
				t.Errorf("%s: %q would show the name 007 as 7", board.UID, p.Title)
			}
		}
	}
}

func area(p boards.Panel) image.Rectangle {
	return image.Rect(p.GridPos.X, p.GridPos.Y, p.GridPos.X+p.GridPos.W, p.GridPos.Y+p.GridPos.H)
}

func TestLinksSetVariablesThatExist(t *testing.T) {
	variables := map[string][]string{}
	for _, board := range boards.Load(t) {
		for _, v := range board.Templating.List {
			variables[board.UID] = append(variables[board.UID], v.Name)
		}
	}
	variable := regexp.MustCompile(`var-(\w+)=|\$\{(\w+):queryparam}`)
	for _, board := range boards.Load(t) {
		links := regexp.MustCompile(`"/d/([\w-]+)\?([^"]*)"`).FindAllStringSubmatch(string(board.JSON), -1)
		if len(links) == 0 {
			t.Errorf("%s links nowhere", board.UID)
		}
		for _, link := range links {
			for _, name := range variable.FindAllStringSubmatch(link[2], -1) {
				if !slices.Contains(variables[link[1]], name[1]+name[2]) {
					t.Errorf("%s: the link %s sets %s", board.UID, link[0], name[0])
				}
			}
		}
	}
}

var (
	selectorPattern = regexp.MustCompile(`([\w:]+)\{([^{}]*)}`)
	matcherPattern  = regexp.MustCompile(`(\w+)(?:=~|!~|!=|=)"`)
	groupingPattern = regexp.MustCompile(`(?:by|on) \(([^)]+)\)`)
)

// needs lists selectors that have a series if a query's metrics and labels
// exist. A label that it groups by or shows must be on one of its metrics.
func needs(t *testing.T, query string, shown ...string) []string {
	if strings.Contains(selectorPattern.ReplaceAllString(query, ""), "spread") {
		t.Errorf("a metric has no matcher for the cluster in %s", query)
	}
	var selectors, metrics []string
	for _, selector := range selectorPattern.FindAllStringSubmatch(query, -1) {
		metrics = append(metrics, selector[1])
		selectors = append(selectors, selector[1])
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
			selectors = append(selectors, fmt.Sprintf(`%s{%s!=""}`, selector[1], matcher[1]))
		}
	}
	for _, grouping := range groupingPattern.FindAllStringSubmatch(query, -1) {
		shown = append(shown, strings.Split(grouping[1], ", ")...)
	}
	for _, label := range shown {
		selectors = append(selectors, fmt.Sprintf(`{__name__=~%q,%s!=""}`, strings.Join(metrics, "|"), label))
	}
	return selectors
}

func TestEveryMetricAndLabelExists(t *testing.T) {
	var selectors []string
	for _, board := range boards.Load(t) {
		for _, v := range board.Templating.List {
			if v.Type == "query" {
				selector, label, err := v.LabelValues()
				if err != nil {
					t.Fatal(err)
				}
				if !strings.Contains(selector, "{") {
					selector += "{}"
				}
				selectors = append(selectors, needs(t, selector, label)...)
			}
		}
		for _, annotation := range board.Annotations.List {
			selectors = append(selectors, needs(t, annotation.Expr)...)
		}
		for _, p := range board.Panels {
			for _, target := range p.Targets {
				var shown []string
				target.Legend(func(label string) string {
					shown = append(shown, label)
					return ""
				})
				selectors = append(selectors, needs(t, target.Expr, shown...)...)
			}
		}
	}
	rules := ruletest.RuleFile(t, "runbookURL: https://wiki.example/spread")
	promtool, err := tools.Path(t.Context(), "promtool")
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(selectors)
	ruletest.Exist(t, promtool, rules, slices.Compact(selectors))
}
