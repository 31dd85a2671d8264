package dashboards

import "github.com/grafana-tools/sdk"

// panel holds the parts of a modern panel that the SDK has no field for.
type panel struct {
	kind, title, description string
	targets                  []target
	options                  any
	fields                   fieldConfig
	transformations          []transformation
}

// target is the SDK's, with the key that stops Grafana from running an instant query as a range too.
type target struct {
	sdk.Target
	Range bool `json:"range"`
}

// query is PromQL and the name of what it gives: a legend, or a column's heading.
type query struct {
	name, expr string
}

func (p panel) build() *sdk.Panel {
	custom := sdk.CustomPanel{"options": p.options}
	common := sdk.CommonPanel{OfType: sdk.CustomType, Type: p.kind, Title: p.title, Description: &p.description}
	if len(p.targets) > 0 {
		common.Datasource = dataSource
		// Grafana fails to load a panel whose overrides are null.
		p.fields.Overrides = append([]override{}, p.fields.Overrides...)
		custom["targets"], custom["fieldConfig"] = p.targets, p.fields
	}
	if len(p.transformations) > 0 {
		custom["transformations"] = p.transformations
	}
	return &sdk.Panel{CommonPanel: common, CustomPanel: &custom}
}

func refID(index int) string { return string(rune('A' + index)) }

func (p panel) with(overrides ...override) panel {
	p.fields.Overrides = append(p.fields.Overrides, overrides...)
	return p
}

func note(title, description, markdown string) panel {
	type options struct {
		Mode    string `json:"mode"`
		Content string `json:"content"`
	}
	return panel{kind: "text", title: title, description: description, options: options{"markdown", markdown}}
}

// stat shows one present figure. Without one it is grey, never green.
func stat(title, description, unit, expr string, steps ...step) panel {
	type reduce struct {
		Calcs []string `json:"calcs"`
	}
	type options struct {
		ColorMode              string `json:"colorMode"`
		GraphMode              string `json:"graphMode"`
		JustifyMode            string `json:"justifyMode"`
		TextMode               string `json:"textMode"`
		Orientation            string `json:"orientation"`
		PercentChangeColorMode string `json:"percentChangeColorMode"`
		ShowPercentChange      bool   `json:"showPercentChange"`
		WideLayout             bool   `json:"wideLayout"`
		ReduceOptions          reduce `json:"reduceOptions"`
	}
	return panel{
		kind: "stat", title: title, description: description,
		targets: []target{{Target: sdk.Target{RefID: refID(0), Expr: expr, Instant: true}}},
		options: options{
			ColorMode: "value", GraphMode: "none", JustifyMode: "center", TextMode: "value", Orientation: "auto",
			PercentChangeColorMode: "standard", WideLayout: true, ReduceOptions: reduce{[]string{"lastNotNull"}},
		},
		fields: fieldConfig{Defaults: defaults{
			Unit: unit, Decimals: new(0), Color: &color{Mode: "thresholds"},
			Thresholds: &thresholds{"absolute", append([]step{{Color: neutral}}, steps...)},
		}},
	}
}

// graph draws lines from 0. A gap stays a gap, since it means that nothing was known.
func graph(title, description, unit string, queries ...query) panel {
	type legend struct {
		ShowLegend  bool     `json:"showLegend"`
		DisplayMode string   `json:"displayMode"`
		Placement   string   `json:"placement"`
		Calcs       []string `json:"calcs"`
	}
	type tooltip struct {
		Mode string `json:"mode"`
		Sort string `json:"sort"`
	}
	type options struct {
		Legend  legend  `json:"legend"`
		Tooltip tooltip `json:"tooltip"`
	}
	type lines struct {
		DrawStyle         string `json:"drawStyle"`
		LineInterpolation string `json:"lineInterpolation"`
		LineWidth         int    `json:"lineWidth"`
		FillOpacity       int    `json:"fillOpacity"`
		SpanNulls         bool   `json:"spanNulls"`
		AxisSoftMax       int    `json:"axisSoftMax"`
	}
	p := panel{
		kind: "timeseries", title: title, description: description,
		options: options{legend{true, "list", "bottom", []string{}}, tooltip{"multi", "desc"}},
		fields: fieldConfig{Defaults: defaults{
			Unit: unit, Min: new(0), Color: &color{Mode: "palette-classic"},
			Custom: lines{DrawStyle: "line", LineInterpolation: "stepAfter", LineWidth: 2, FillOpacity: 8, AxisSoftMax: 1},
		}},
	}
	for i, q := range queries {
		p.targets = append(p.targets, target{sdk.Target{RefID: refID(i), Expr: q.expr, LegendFormat: q.name}, true})
	}
	return p
}
